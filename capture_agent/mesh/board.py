"""The agent's state for one board: its session, its clock and the health of the links that it receives."""

import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from capture_agent.clock import RadioClock
from capture_agent.health import LinkMonitor, LinkReport, StreamReport
from capture_agent.mesh.firmware import wire
from capture_agent.mesh.records import SUBCARRIERS, Record, decode_records
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets

_OFFLINE_TIMEOUT_US = 4 * MICROSECONDS_PER_SECOND
_CLOCK_PERIOD_US = 2**32
_DUPLICATE_WINDOW_US = 2000  # a retransmitted frame can give a second record
_HELLO_BODY = struct.Struct(wire.HELLO_FORMAT)


class Hello(NamedTuple):
    channel: int
    is_rate_accepted: bool
    dropped_record_count: int
    connection_count: int


def parse_hello(body: bytes) -> Hello | None:
    return Hello(*_HELLO_BODY.unpack(body)) if len(body) == _HELLO_BODY.size else None


class Board:
    def __init__(self, mac: str) -> None:
        self.mac = mac
        self.hardware_id = f"mesh:{mac}"
        self.address = ""
        self.hello = Hello(0, False, 0, 0)
        self.last_seen_us = 0
        self.session_count = 0
        self.reconnect_token = 0
        self.nonces = (b"", b"")
        self.record_counts: Counter[tuple[str, int]] = Counter()  # by sender and buffer size
        self._sequences: dict[int, int] = {}  # the last accepted, by kind
        self._clock = RadioClock()
        self._last_batch: tuple[int, int] | None = None  # the last record's unwrapped time, and its arrival
        self._last_times_us: dict[str, int] = {}  # by sender
        self._pending_records: list[Record] = []
        self._monitors: dict[str, LinkMonitor] = {}  # by sender

    def is_online(self, now_us: int) -> bool:
        return now_us - self.last_seen_us < _OFFLINE_TIMEOUT_US

    def start_session(self, header: wire.Header) -> None:
        self.session_count += 1
        self.nonces = header.board_nonce, header.agent_nonce
        self._sequences = {}
        self._clock.reset_offset()  # the board may have rebooted
        self._last_batch = None

    def accept_header(self, header: wire.Header, arrival_us: int) -> bool:
        """Return whether `header` belongs to the session and is no replay, and if so record it."""
        if (header.board_nonce, header.agent_nonce) != self.nonces:
            return False
        if header.sequence <= self._sequences.get(header.kind, -1):
            return False
        self._sequences[header.kind], self.last_seen_us = header.sequence, arrival_us
        return True

    def add_records(self, records: list[Record], arrival_us: int, senders: Collection[str]) -> list[Record]:
        """Convert the times of `records` to uptime. Queue and return those from `senders`, without duplicates."""
        times_us = self._unwrap_times([record.time_us for record in records], arrival_us)
        offset_us = self._clock.update_offset(max(times_us), arrival_us)
        accepted = []
        for record, time_us in zip(records, times_us, strict=True):
            uptime_us = time_us + offset_us
            last_us = self._last_times_us.get(record.sender)
            if record.sender in senders and (last_us is None or uptime_us - last_us > _DUPLICATE_WINDOW_US):
                self._last_times_us[record.sender] = uptime_us
                self.record_counts[record.sender, len(record.buffer)] += 1
                accepted.append(record._replace(time_us=uptime_us))
        self._pending_records += accepted
        return accepted

    def take_packets(self, senders: Collection[str], now_us: int) -> list[Packets]:
        """Decode the queued records from `senders`, and discard the others."""
        self._monitors = {sender: self._monitors.get(sender) or LinkMonitor(self.hardware_id) for sender in senders}
        groups: defaultdict[tuple[str, int], list[Record]] = defaultdict(list)
        for record in self._pending_records:
            if record.sender in senders and record.is_decodable:
                groups[record.sender, record.channel].append(record)
            elif record.sender in senders:
                self._monitors[record.sender].record_skipped(1, now_us)
        self._pending_records = []
        batch = [decode_records(records) for records in groups.values()]
        for packets in batch:
            self._monitors[packets.stream.transmitter].add_packets(packets)
        return batch

    def build_report(self, now_us: int, expected_rate_hz: float, problem: str) -> LinkReport:
        reports = {sender: monitor.build_report(now_us, "") for sender, monitor in sorted(self._monitors.items())}
        return LinkReport(
            self.hardware_id,
            f"{self.address} in the mesh",
            problem,
            silent_s=max(0, now_us - self.last_seen_us) / MICROSECONDS_PER_SECOND,
            skipped=sum(report.skipped for report in reports.values()),
            skipped_share=sum(report.skipped_share for report in reports.values()) / max(1, len(reports)),
            streams=[replace(stream, expected_rate=expected_rate_hz) for stream in self._select_streams(reports)],
            mac=self.mac,
        )

    def _select_streams(self, reports: Mapping[str, LinkReport]) -> list[StreamReport]:
        """Return each sender's latest stream, or an empty one."""
        return [
            min(report.streams, key=lambda stream: stream.silent_s)
            if report.streams
            else StreamReport(sender, (1, 1, len(SUBCARRIERS)), self.hello.channel, 0, 0, None)
            for sender, report in reports.items()
        ]

    def _unwrap_times(self, readings_us: list[int], arrival_us: int) -> list[int]:
        """Unwrap each reading to the value nearest to what the arrival time predicts, which survives any outage."""
        last_us, last_arrival_us = self._last_batch or (readings_us[-1], arrival_us)
        earliest_us = last_us + arrival_us - last_arrival_us - _CLOCK_PERIOD_US // 2
        times_us = [earliest_us + (reading_us - earliest_us) % _CLOCK_PERIOD_US for reading_us in readings_us]
        self._last_batch = times_us[-1], arrival_us
        return times_us
