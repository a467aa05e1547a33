"""The incremental decoder for files and live input. It detects the format from the content."""

from collections.abc import Sequence

import numpy as np

from capture_agent.formats.atheros import AtherosReader, BigEndianAtherosReader
from capture_agent.formats.clock import TimestampUnwrapper
from capture_agent.formats.datagrams import DatagramReader
from capture_agent.formats.esp32_text import Esp32TextReader
from capture_agent.formats.feitcsi import FeitCsiReader
from capture_agent.formats.intel import Intel5300Reader, LittleEndianIntel5300Reader
from capture_agent.formats.pcap import NexmonPcapReader
from capture_agent.formats.picoscenes import PicoScenesReader
from capture_agent.formats.records import Batch, CaptureError, DecoderOptions, Ints, Reader, RecordCounts
from capture_agent.formats.ruview import RuViewClock
from capture_agent.packets import Packets

READERS: list[type[Reader]] = [
    NexmonPcapReader,
    Esp32TextReader,
    PicoScenesReader,
    Intel5300Reader,
    LittleEndianIntel5300Reader,
    AtherosReader,
    BigEndianAtherosReader,
    FeitCsiReader,
]
INITIAL_PROBE_BYTES = 4096
MAX_PROBE_BYTES = 1 << 20
KNOWN_FORMATS = "ESP32 text, Nexmon, Intel 5300, Atheros, FeitCSI, PicoScenes and .npz"
TEXT_ADVICE = "; check the baud rate of a serial port, or that no spreadsheet has changed a file's columns or numbers"
ORDER_ADVICE = "; without a header, each row must start with CSI_DATA and keep its columns in the firmware's order"
UNSUPPORTED_FORMATS = {
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"MATLAB": "a MATLAB file; save its time and csi arrays as .npz",
    b"\x89HDF": "an HDF5 file; save its time and csi arrays as .npz",
    b"\x93NUMPY": "a single NumPy array; save time and csi arrays together as .npz",
}


class Decoder:
    """Decodes one receiver's bytes, or its datagrams. The result does not depend on how they are split."""

    def __init__(self, chip: str | None = None, frame_type: str | None = None, *, as_stored: bool = False) -> None:
        self.counts = RecordCounts()
        self._options = DecoderOptions(chip, frame_type, as_stored)
        self._head = b""
        self._unrecognised_head = b""  # the start of discarded input
        self._reader: Reader | None = None
        self._datagram_reader = DatagramReader(self.counts, self._options)
        self._ruview_clock = RuViewClock()
        self._unwrapper: TimestampUnwrapper | None = None
        self._pending_batch: Batch | None = None  # a record whose timestamp may be an outlier
        self._latest_arrival_us = np.iinfo(np.int64).min
        self._has_packets = False

    @property
    def format(self) -> str | None:
        return self._reader.name if self._reader else self._datagram_reader.format

    @property
    def shared_clock(self) -> bool:
        """Whether times are Unix time. Otherwise their origin is unknown."""
        return bool(self._reader and self._reader.shared_clock)

    @property
    def is_local_time(self) -> bool:
        """Whether a shared clock lacks its time zone or date."""
        return bool(self._reader and self._reader.is_local_time)

    @property
    def problem(self) -> str | None:
        """A sentence that explains why the input so far yields little or no CSI, or None."""
        cause = self._describe_problem()
        return cause and f"{cause[0].upper()}{cause[1:]}."

    def feed(self, data: bytes) -> list[Packets]:
        """Return the packets that `data` completes, in single-stream blocks sorted by first packet."""
        return self._decode_bytes(data, final=False)

    def feed_datagrams(self, datagrams: Sequence[tuple[int, bytes]]) -> list[Packets]:
        """Like `feed`, for datagrams with their times of arrival, which become the packets' times."""
        return self._decode_datagrams(self._ruview_clock.correct_times(datagrams))

    def _decode_datagrams(self, datagrams: Sequence[tuple[int, bytes]]) -> list[Packets]:
        arrivals_us = np.maximum.accumulate([self._latest_arrival_us, *(arrival for arrival, _ in datagrams)])
        self._latest_arrival_us = arrivals_us[-1]
        batches = self._datagram_reader.decode_datagrams([data for _, data in datagrams], arrivals_us[1:])
        return [packets for batch in batches for packets in self._build_packets(batch, batch.clock_us)]

    def finish(self) -> list[Packets]:
        """Flush the buffered packets. Raises `CaptureError` if the input contained no CSI."""
        packets = self._decode_bytes(b"", final=True) + self._decode_datagrams(self._ruview_clock.flush())
        if batch := self._datagram_reader.flush():
            packets += self._build_packets(batch, batch.clock_us)
        if not self._has_packets:
            fallback_message = (
                f"there is no CSI in this {self.format} capture" if self.format else "the capture is empty"
            )
            raise CaptureError(self._describe_problem() or fallback_message + ORDER_ADVICE * (self.format == "esp32"))
        return packets

    def _describe_problem(self) -> str | None:
        counts, rejection_reason = self.counts, (self._reader or self._datagram_reader).rejection_reason
        if self._has_packets and counts.skipped <= counts.records:
            return None
        if rejection_reason and not self._has_packets:
            return rejection_reason
        if counts.skipped:
            return counts.describe_damage() + (TEXT_ADVICE if self.format == "esp32" else "")
        if not self.format and counts.other:
            return "datagrams arrive, but none holds CSI in a known format"
        head = self._unrecognised_head or self._head[:INITIAL_PROBE_BYTES]
        return _describe_unknown_format(head) if head and not self.format else None

    def _decode_bytes(self, data: bytes, final: bool) -> list[Packets]:
        if self._reader is None:
            self._head += data
            self._reader = self._detect_reader()
            if self._reader is None:
                return []
            data, self._head = self._head, b""
        batch = self._reader.read(data, final)
        self._unwrapper = self._unwrapper or (TimestampUnwrapper(self._reader.clock_wraps) if batch else None)
        return self._assign_times(self._unwrapper, batch, final) if self._unwrapper else []

    def _detect_reader(self) -> Reader | None:
        """Return a reader for the format that matches earliest in the input, or None if more input is needed."""
        for size in (INITIAL_PROBE_BYTES, MAX_PROBE_BYTES):
            head = self._head[:size]
            matches = {
                reader: match_size for reader in READERS if (match_size := reader.detect_format(head)) is not None
            }
            if matches:
                return min(matches, key=matches.__getitem__)(self.counts, self._options)
            if len(self._head) <= size:
                return None
        self._unrecognised_head, self._head = self._head[:INITIAL_PROBE_BYTES], b""
        raise CaptureError(_describe_unknown_format(self._unrecognised_head))

    def _assign_times(self, unwrapper: TimestampUnwrapper, batch: Batch | None, final: bool) -> list[Packets]:
        packets = []
        if self._pending_batch and (batch or final):
            packets += self._build_packets(
                self._pending_batch,
                unwrapper.unwrap_readings(self._pending_batch.clock_us, int(batch.clock_us[0]) if batch else None),
            )
            self._pending_batch = None
        if batch and not final and len(batch.clock_us) > 1 and unwrapper.has_trailing_jump(batch.clock_us):
            leading_batch, batch = (
                batch.get_slice(0, len(batch.clock_us) - 1),
                batch.get_slice(len(batch.clock_us) - 1, len(batch.clock_us)),
            )
            packets += self._build_packets(
                leading_batch, unwrapper.unwrap_readings(leading_batch.clock_us, int(batch.clock_us[0]))
            )
        if batch and not final and unwrapper.has_trailing_jump(batch.clock_us):
            self._pending_batch = batch
        elif batch:
            packets += self._build_packets(batch, unwrapper.unwrap_readings(batch.clock_us))
        return packets

    def _build_packets(self, batch: Batch, times_us: Ints) -> list[Packets]:
        self._has_packets = True
        return [
            Packets(group.stream, times_us[group.rows], group.csi, group.rssi.astype(np.float32))
            for group in sorted(batch.groups, key=lambda group: group.rows[0])
        ]


def _describe_unknown_format(head: bytes) -> str:
    for magic, description in UNSUPPORTED_FORMATS.items():
        if head.startswith(magic):
            return f"this is {description}"
    if sum(byte >= 0x80 for byte in head) < len(head) / 10 and head.count(0) < len(head) * 0.6:
        return f"there is no CSI in this text: no CSI_DATA rows or csi column; the known formats are {KNOWN_FORMATS}"
    return f"unknown format; the known ones are {KNOWN_FORMATS}. On a serial port, check the baud rate"
