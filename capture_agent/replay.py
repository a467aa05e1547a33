"""Uploads a recording in real time, as if its radios were live."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import TypeVar
from uuid import uuid4

from capture_agent import chunks
from capture_agent.chunks import Block, Chunk
from capture_agent.client import Client
from capture_agent.errors import UnavailableError
from capture_agent.health import REPORT_INTERVAL_S, LinkMonitor, Status
from capture_agent.packets import MICROSECONDS_PER_SECOND

logger = logging.getLogger(__name__)
T = TypeVar("T")

_LIVE_SPAN_US = MICROSECONDS_PER_SECOND // 2
_BACKLOG_SPAN_US = 10 * MICROSECONDS_PER_SECOND
_RETRY_TIMEOUT_S = 120


class _StoppedError(Exception):
    pass


def replay_recording(
    client: Client,
    recording: Iterable[Block],
    start_us: int | None = None,
    stop: threading.Event | None = None,
    on_start: Callable[[int], None] = lambda start_us: None,
) -> int:
    """Upload each packet at its recorded time, and return the recording's start in server time.

    The recording's clock starts at 0. By default the start is the next whole second, so that the server's frames
    contain the same packets as those of `locate`. If `start_us` is in the past, overdue packets are uploaded
    immediately.
    """
    stop = stop or threading.Event()
    server_us = client.fetch_server_time_us()
    if start_us is None:
        start_us = (server_us // MICROSECONDS_PER_SECOND + 1) * MICROSECONDS_PER_SECOND
    on_start(start_us)
    uploader = _ReplayUploader(
        client, start_us, time.monotonic() + (start_us - server_us) / MICROSECONDS_PER_SECOND, stop
    )
    try:
        uploader.run(recording)
    except _StoppedError:
        logger.info("The replay was stopped.")
    return start_us


class _ReplayUploader:
    def __init__(self, client: Client, start_us: int, start_monotonic_s: float, stop: threading.Event) -> None:
        self._client = client
        self._start_us = start_us
        self._start_monotonic_s = start_monotonic_s
        self._stop_event = stop
        self._boot = uuid4()
        self._sequence = count()
        self._monitors: dict[str, LinkMonitor] = {}
        self._next_report_s = 0.0

    def run(self, recording: Iterable[Block]) -> None:
        pending_blocks: list[Block] = []
        for blocks in chunks.split_by_time(recording, _LIVE_SPAN_US):
            pending_blocks += blocks
            end_us = max(int(packets.time_us[-1]) for _, packets in blocks)
            is_backlog = end_us < self._get_position_us() - _BACKLOG_SPAN_US
            if is_backlog and end_us - pending_blocks[0][1].time_us[0] < _BACKLOG_SPAN_US:
                continue
            self._wait_unless_stopped((end_us - self._get_position_us()) / MICROSECONDS_PER_SECOND)
            self._upload_blocks(pending_blocks)
            pending_blocks = []
            if not is_backlog:
                self._report_health(blocks)
        self._upload_blocks(pending_blocks)

    def _get_position_us(self) -> int:
        return round((time.monotonic() - self._start_monotonic_s) * MICROSECONDS_PER_SECOND)

    def _wait_unless_stopped(self, duration_s: float) -> None:
        if self._stop_event.wait(max(0, duration_s)):
            raise _StoppedError

    def _upload_blocks(self, blocks: list[Block]) -> None:
        for part in chunks.split_by_size(blocks):
            body = chunks.encode(Chunk(self._boot, next(self._sequence), part))
            self._retry_request(partial(self._client.upload_chunk, body, self._start_us))

    def _report_health(self, blocks: list[Block]) -> None:
        for receiver, packets in blocks:
            self._monitors.setdefault(receiver, LinkMonitor(receiver)).add_packets(packets)
        if time.monotonic() >= self._next_report_s:
            self._next_report_s = time.monotonic() + REPORT_INTERVAL_S
            status = Status(
                [
                    monitor.build_report(self._get_position_us(), "a replayed recording")
                    for monitor in self._monitors.values()
                ]
            )
            self._retry_request(partial(self._client.send_status, status))

    def _retry_request(self, request: Callable[[], T]) -> T:
        deadline = time.monotonic() + _RETRY_TIMEOUT_S
        failure_count = 0
        while True:
            try:
                return request()
            except UnavailableError as error:
                if time.monotonic() > deadline:
                    raise
                if not failure_count:
                    logger.warning("%s Trying again.", error)
                self._wait_unless_stopped(error.get_retry_delay_s(failure_count))
                failure_count += 1
