"""The agent's main loop: it polls the sources into the spool, while a second thread uploads."""

import logging
import threading
import time
from collections.abc import Sequence

from capture_agent import chunks
from capture_agent.chunks import Block, Chunk
from capture_agent.client import Client
from capture_agent.clock import BOOT_ID, ServerClock, get_uptime_us
from capture_agent.console import HealthLogger
from capture_agent.health import MAX_PROBLEMS, MAX_RECEIVERS, MAX_TEXT_LENGTH
from capture_agent.sources import Source
from capture_agent.spool import Spool
from capture_agent.uploader import Uploader

logger = logging.getLogger(__name__)

_CHUNK_INTERVAL_S = 0.5
_HEALTH_CHECK_INTERVAL_S = 1
_SHUTDOWN_TIMEOUT_S = 2
_DRAIN_STALL_TIMEOUT_S = 20


class Agent:
    def __init__(self, sources: Sequence[Source], spool: Spool, client: Client) -> None:
        self._sources = sources
        self._spool = spool
        self._uploader = Uploader(
            client, spool, ServerClock(spool.directory / "clock.json", spool.get_last_sequences())
        )
        self._health_logger = HealthLogger()
        self._sequence = 0

    def run(self, stop_event: threading.Event) -> None:
        """Run until `stop_event` is set or all sources have ended. Chunks not uploaded by then stay spooled."""
        for source in self._sources:
            for blocks in source.read_backlog(dict(self._spool.checkpoints)):
                self._store_blocks(blocks, [source])
        uploader_stop_event = threading.Event()
        upload_thread = threading.Thread(target=self._uploader.run, args=[uploader_stop_event], daemon=True)
        upload_thread.start()
        try:
            self._run_capture_loop(stop_event, upload_thread)
            self._store_blocks([block for source in self._sources for block in source.close()], self._sources)
            self._await_uploads(stop_event)
        finally:
            uploader_stop_event.set()
        if self._spool.packet_count:
            logger.warning("%d packets stay in the spool until the next run.", self._spool.packet_count)

    def _run_capture_loop(self, stop_event: threading.Event, upload_thread: threading.Thread) -> None:
        next_check_s = time.monotonic() + _HEALTH_CHECK_INTERVAL_S
        while not stop_event.is_set() and not all(source.has_ended for source in self._sources):
            start_s = time.monotonic()
            self._store_blocks([block for source in self._sources for block in source.poll_blocks()], self._sources)
            if start_s >= next_check_s:
                next_check_s = start_s + _HEALTH_CHECK_INTERVAL_S
                self._check_health()
            if not upload_thread.is_alive():
                raise RuntimeError("The uploader has failed.")
            stop_event.wait(start_s + _CHUNK_INTERVAL_S - time.monotonic())

    def _store_blocks(self, blocks: list[Block], polled_sources: Sequence[Source]) -> None:
        new_chunks = []
        for part in chunks.split_by_size(blocks):
            # Using uptime as the sequence number avoids a persistent counter, and timestamps the chunk.
            self._sequence = max(self._sequence + 1, get_uptime_us())
            new_chunks.append(Chunk(BOOT_ID, self._sequence, part))
        new_checkpoints = {
            path: checkpoint for source in polled_sources for path, checkpoint in source.get_checkpoints().items()
        }
        self._spool.add_chunks(new_chunks, self._spool.checkpoints | new_checkpoints)

    def _check_health(self) -> None:
        links = [report for source in self._sources for report in source.build_reports()]
        problems = [problem[:MAX_TEXT_LENGTH] for source in self._sources for problem in source.get_problems()]
        self._uploader.set_health(links[:MAX_RECEIVERS], problems[:MAX_PROBLEMS])
        if self._health_logger.log_status(self._uploader.get_status()):
            self._uploader.request_report()

    def _await_uploads(self, stop_event: threading.Event) -> None:
        """Wait for an empty spool, at most `_DRAIN_STALL_TIMEOUT_S` without progress.

        Once `stop_event` is set, the limit is `_SHUTDOWN_TIMEOUT_S`, and progress no longer extends it.
        """
        remaining_count, last_progress_s = self._spool.packet_count, time.monotonic()
        while self._spool.packet_count and time.monotonic() - last_progress_s < (
            _SHUTDOWN_TIMEOUT_S if stop_event.is_set() else _DRAIN_STALL_TIMEOUT_S
        ):
            time.sleep(0.05)
            if self._spool.packet_count < remaining_count and not stop_event.is_set():
                remaining_count, last_progress_s = self._spool.packet_count, time.monotonic()
