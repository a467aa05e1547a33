"""Link health. The agent measures it, and both the agent and the server diagnose it.

The field names of `StreamReport`, `LinkReport` and `Status` are the JSON keys of `POST agent/status/`, and the server
stores them: do not rename them.
"""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from capture_agent.foreign_senders import estimate_foreign_share, get_profiles
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from capture_agent.stream_selection import select_main_stream

State = Literal["good", "poor", "silent", "offline"]
STATES = get_args(State)

REPORT_INTERVAL_S = 5
MAX_TEXT_LENGTH = 500
MAX_RECEIVERS = 100  # per agent
MAX_PROBLEMS = 10
MAX_STREAMS = 32  # per receiver, highest packet rate first
_WINDOW_US = 10 * MICROSECONDS_PER_SECOND
_STALL_TIMEOUT_S = 3
_MIN_PACKET_RATE_HZ = 15  # a mesh link sends 20, and loses some
_MIN_DELIVERY_FRACTION = 0.75
_MAX_FOREIGN_FRACTION = 0.05
_MAX_GAP_S = 1
_MIN_RSSI_DBM = -85
_MAX_SKIPPED_FRACTION = 0.1


@dataclass
class StreamReport:
    transmitter: str
    shape: tuple[int, int, int]
    channel: int | None
    packet_rate: float
    longest_gap_s: float
    rssi: float | None
    silent_s: float = 0  # since this stream's last packet
    expected_rate: float | None = None  # the planned rate of a mesh link
    foreign_share: float = 0  # estimated fraction of packets from other senders, if `transmitter` is blank


@dataclass
class LinkReport:
    """One receiver's statistics over the last `_WINDOW_US`."""

    hardware_id: str
    source: str = ""
    problem: str = ""  # why the source yields no CSI, if known
    silent_s: float | None = None  # None before the first packet
    skipped: int = 0  # records, since the agent started
    skipped_share: float = 0
    streams: list[StreamReport] = field(default_factory=list)
    mac: str = ""  # a mesh board's own address, which names it as a transmitter

    def get_main_stream(self, transmitter: str = "") -> StreamReport | None:
        """Return the stream with the highest packet rate among those that can come from `transmitter`."""
        return select_main_stream(self.streams, transmitter)


@dataclass
class Status:
    links: list[LinkReport]
    problems: list[str] = field(default_factory=list)  # source errors that belong to no receiver
    clock_error_s: float | None = None  # the agent's wall clock minus the server's
    spooled_packets: int = 0
    dropped_packets: int = 0


def get_channel_number(carrier_hz: float | None) -> int | None:
    if carrier_hz is None:
        return None
    carrier_mhz = round(carrier_hz / 1e6)
    band_start_mhz = 2407 if carrier_mhz < 3000 else 5000 if carrier_mhz < 5950 else 5950
    return 14 if carrier_mhz == 2484 else round((carrier_mhz - band_start_mhz) / 5)


def diagnose_link(link: LinkReport, transmitter: str = "") -> tuple[State, str]:
    """Diagnose the stream from `transmitter`. Without one: the main stream, or all links of a mesh board together."""
    if link.silent_s is None or link.silent_s > _STALL_TIMEOUT_S or not link.streams:
        if link.problem:
            return "silent", link.problem
        if link.silent_s is None:
            return "silent", "No CSI has arrived yet. Check the radio's firmware, and that the transmitter is sending."
        if not link.mac or link.silent_s > _STALL_TIMEOUT_S:
            return "silent", "The radio has stalled. Restart it, and check that the transmitter is still sending."
    if link.mac and not transmitter:
        return _diagnose_mesh_board(link)
    if stream := link.get_main_stream(transmitter):
        return diagnose_stream(link, stream)
    if link.mac:
        return "silent", f"The board {transmitter} is not heard. It is offline, or out of range."
    return "silent", f"The pinned transmitter {transmitter} is not heard, though others are. Check its channel."


def diagnose_stream(link: LinkReport, stream: StreamReport) -> tuple[State, str]:
    if stream.silent_s > _STALL_TIMEOUT_S or (stream.expected_rate and not stream.packet_rate):
        return "silent", "No packets arrive from this transmitter. Check its power, and that it is in range."
    if link.skipped_share > _MAX_SKIPPED_FRACTION:
        advice = "Run `roomwave-agent check`." if link.mac else "Try a shorter cable or fewer packets a second."
        return "poor", f"{link.skipped_share:.0%} of the records are damaged. {advice}"
    if stream.foreign_share > _MAX_FOREIGN_FRACTION:
        return "poor", (
            f"Several transmitters are mixed: about {stream.foreign_share:.0%} of the packets come from others. "
            "Pin the radio to one, as `roomwave-agent flash --firmware ruview --bssid` does."
        )
    if stream.expected_rate and stream.packet_rate < _MIN_DELIVERY_FRACTION * stream.expected_rate:
        return "poor", (
            f"Only {stream.packet_rate:.0f} of {stream.expected_rate:.0f} packets a second arrive. "
            "Move the boards nearer to each other or to the access point, or use a quieter channel."
        )
    if not stream.expected_rate and stream.packet_rate < _MIN_PACKET_RATE_HZ:
        return "poor", (
            f"Too few packets: {stream.packet_rate:.0f} a second. Make the transmitter send 30 or more. "
            "If pings give no CSI, send UDP to the receiver instead."
        )
    if stream.longest_gap_s > _MAX_GAP_S:
        return "poor", f"Packets pause for up to {stream.longest_gap_s:.1f} s. Make the transmitter send steadily."
    if stream.rssi is not None and stream.rssi < _MIN_RSSI_DBM:
        return "poor", f"The signal is weak: {stream.rssi:.0f} dBm. Move the receiver nearer to the transmitter."
    return "good", "Packets arrive steadily."


def _diagnose_mesh_board(link: LinkReport) -> tuple[State, str]:
    """A board is good while at least half of its links are, as any mesh has some at the limit of their range."""
    if link.problem:
        return "poor", link.problem
    if not link.streams:
        return "good", "The board transmits, and other boards measure its links."
    diagnoses = [diagnose_stream(link, stream) for stream in link.streams]
    faults = [diagnosis for diagnosis in diagnoses if diagnosis[0] != "good"]
    if 2 * len(faults) <= len(diagnoses):
        return "good", f"Packets arrive steadily on {len(diagnoses) - len(faults)} of {len(diagnoses)} links."
    return ("silent" if all(state == "silent" for state, _ in diagnoses) else "poor"), faults[0][1]


class _BlockSummary(NamedTuple):
    stream: Stream
    times_us: NDArray[np.int64]
    rssi: NDArray[np.float32]
    profiles: NDArray[np.float32] | None  # only where the transmitter is unknown


class LinkMonitor:
    """Sliding-window statistics of one receiver's packets."""

    def __init__(self, hardware_id: str) -> None:
        self._hardware_id = hardware_id
        self._recent_blocks: deque[_BlockSummary] = deque()
        self._recent_skips: deque[tuple[int, int]] = deque()
        self._skipped_count = 0
        self._first_us = 0
        self._last_us: int | None = None

    def add_packets(self, packets: Packets) -> None:
        if self._last_us is None:
            self._first_us = self._last_us = int(packets.time_us[0])
        self._last_us = max(self._last_us, int(packets.time_us[-1]))
        self._recent_blocks.append(_BlockSummary(packets.stream, packets.time_us, packets.rssi, get_profiles(packets)))
        self._prune_window(self._last_us)

    def record_skipped(self, record_count: int, now_us: int) -> None:
        self._skipped_count += record_count
        self._recent_skips.append((now_us, record_count))
        self._prune_window(now_us)

    def build_report(self, now_us: int, source: str, problem: str = "") -> LinkReport:
        self._prune_window(now_us)
        blocks_by_stream: defaultdict[Stream, list[_BlockSummary]] = defaultdict(list)
        for block in self._recent_blocks:
            blocks_by_stream[block.stream].append(block)
        streams = [self._build_stream_report(blocks, now_us) for blocks in blocks_by_stream.values()]
        recent_skipped_count = sum(record_count for _, record_count in self._recent_skips)
        return LinkReport(
            self._hardware_id,
            source[-MAX_TEXT_LENGTH:],
            problem[:MAX_TEXT_LENGTH],
            silent_s=None if self._last_us is None else max(0, now_us - self._last_us) / MICROSECONDS_PER_SECOND,
            skipped=self._skipped_count,
            skipped_share=recent_skipped_count
            / max(1, recent_skipped_count + sum(len(block.times_us) for block in self._recent_blocks)),
            streams=sorted(streams, key=lambda stream: -stream.packet_rate)[:MAX_STREAMS],
        )

    def _build_stream_report(self, blocks: list[_BlockSummary], now_us: int) -> StreamReport:
        stream = blocks[0].stream
        times = np.concatenate([block.times_us for block in blocks])
        rssi = np.concatenate([block.rssi for block in blocks])
        profiles = [block.profiles for block in blocks if block.profiles is not None]
        span_us = max(1, (self._last_us or 0) - max(self._first_us, int(self._recent_blocks[0].times_us[0])))
        finite_rssi = rssi[np.isfinite(rssi)]
        return StreamReport(
            stream.transmitter,
            stream.shape,
            get_channel_number(stream.carrier_hz),
            packet_rate=round((len(times) - 1) * MICROSECONDS_PER_SECOND / span_us, 1),
            longest_gap_s=int(np.diff(times).max(initial=0)) / MICROSECONDS_PER_SECOND,
            rssi=round(float(finite_rssi.mean()), 1) if len(finite_rssi) else None,
            silent_s=max(0, now_us - int(times[-1])) / MICROSECONDS_PER_SECOND,
            foreign_share=round(estimate_foreign_share(np.concatenate(profiles)), 2) if profiles else 0,
        )

    def _prune_window(self, now_us: int) -> None:
        while self._recent_blocks and self._recent_blocks[0].times_us[-1] < now_us - _WINDOW_US:
            self._recent_blocks.popleft()
        while self._recent_skips and self._recent_skips[0][0] < now_us - _WINDOW_US:
            self._recent_skips.popleft()
