"""Drains the spool to the server: live chunks first, then the backlog, oldest first."""

import logging
import threading
import time

from capture_agent.client import Client
from capture_agent.clock import ServerClock, get_uptime_us
from capture_agent.errors import ChunkRejectedError, ServerError, UnreachableError
from capture_agent.health import REPORT_INTERVAL_S, LinkReport, Status
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.spool import Spool, SpoolEntry

logger = logging.getLogger(__name__)

_MAX_LIVE_AGE_US = 3 * MICROSECONDS_PER_SECOND
_BACKLOG_INTERVAL_S = 0.04  # half the server's rate limit, so that live chunks are not throttled
_IDLE_TIMEOUT_S = 0.5


class Uploader:
    def __init__(self, client: Client, spool: Spool, clock: ServerClock) -> None:
        self._client = client
        self._spool = spool
        self._clock = clock
        self._links: list[LinkReport] = []
        self._problems: list[str] = []
        self._next_report_s = 0.0
        self._next_backlog_s = 0.0
        self._failed_entry_count = 0  # leading backlog entries whose upload failed
        self._last_error = ""

    def get_status(self) -> Status:
        spool = self._spool
        return Status(self._links, self._problems, self._clock.wall_error_s, spool.packet_count, spool.dropped_packets)

    def set_health(self, links: list[LinkReport], problems: list[str]) -> None:
        self._links, self._problems = links, problems

    def request_report(self) -> None:
        self._next_report_s = 0

    def run(self, stop_event: threading.Event) -> None:
        failure_count = 0
        while not stop_event.is_set():
            try:
                self._spool.chunk_added.clear()
                has_sent = self.upload_next()
            except ServerError as error:
                self._log_error_once(error)
                self._next_report_s = 0  # after an outage, the clock is measured before anything is sent
                self._clock.update_wall_clock_estimate()
                stop_event.wait(error.get_retry_delay_s(failure_count))
                failure_count += 1
                continue
            if has_sent:
                failure_count = 0
            else:
                self._spool.chunk_added.wait(_BACKLOG_INTERVAL_S if self._spool.packet_count else _IDLE_TIMEOUT_S)

    def upload_next(self) -> bool:
        """Send the status if it is due, then upload one chunk. Return whether a chunk was uploaded."""
        if time.monotonic() >= self._next_report_s:
            request_us = get_uptime_us()
            server_us = self._client.send_status(self.get_status())
            self._clock.add_measurement(request_us, server_us, get_uptime_us())
            self._next_report_s = time.monotonic() + REPORT_INTERVAL_S
        if live_entry := self._spool.get_oldest_since(self._clock.boot, get_uptime_us() - _MAX_LIVE_AGE_US):
            self._send_entry(live_entry, backlog=False)
            return True
        return time.monotonic() >= self._next_backlog_s and self._send_backlog()

    def _send_backlog(self) -> bool:
        """Upload the oldest chunk. A failing chunk is skipped, so that it blocks no other chunk."""
        entry = self._spool.get_oldest(self._failed_entry_count)
        if entry is None:
            self._failed_entry_count = 0
            return False
        self._next_backlog_s = time.monotonic() + _BACKLOG_INTERVAL_S
        try:
            self._send_entry(entry, backlog=True)
        except UnreachableError:
            raise
        except ServerError as error:
            self._next_backlog_s = time.monotonic() + error.get_retry_delay_s(self._failed_entry_count)
            if error.retry_after_s is None:
                self._log_error_once(error)
                self._failed_entry_count += 1
            return False
        return True

    def _send_entry(self, entry: SpoolEntry, *, backlog: bool) -> None:
        offset_us, is_estimated = self._clock.get_offset_us(entry.boot, entry.sequence)
        try:
            self._client.upload_chunk(self._spool.read_entry(entry), offset_us, estimated=is_estimated, backlog=backlog)
        except (ChunkRejectedError, OSError) as error:
            logger.error("Dropped %d packets. %s", entry.packet_count, error)
            self._spool.drop_entry(entry)
            return
        self._spool.remove_entry(entry)
        if self._last_error and not self._failed_entry_count:
            logger.info("The server accepts uploads again.")
            self._last_error = ""

    def _log_error_once(self, error: ServerError) -> None:
        if str(error) != self._last_error:
            logger.warning("%s. Packets wait in the spool.", str(error).rstrip("."))
        self._last_error = str(error)
