"""CSI that arrives over UDP: RuView and ESPectre, and the records of Nexmon, FeitCSI and ESP32 text."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from capture_agent.formats import esp32_text, feitcsi, nexmon, ruview
from capture_agent.formats.esp32_buffer import BufferMetadata, decode_buffers
from capture_agent.formats.records import (
    Batch,
    Ints,
    PacketGroup,
    Reader,
    build_batch,
    concatenate_records,
    group_rows,
    read_slices,
)

RUVIEW_HEADER = struct.Struct("<4xxBHI4xb3x")  # antennas, subcarriers, MHz, RSSI
ESPECTRE_MAGIC = struct.pack("<H", 0x4353)
ESPECTRE_HEADER = struct.Struct("<5xH")  # subcarriers


def _detect_datagram_format(data: bytes) -> str | None:
    if data.startswith(ruview.CSI_MAGIC):
        return "ruview"
    if data.startswith(ESPECTRE_MAGIC):
        return "espectre"
    if data.startswith(nexmon.MAGIC) and len(data) >= nexmon.HEADER_SIZE:
        return "nexmon"
    if int.from_bytes(data[:4], "little") == len(data) - feitcsi.HEADER_SIZE:
        return "feitcsi"
    return "esp32" if esp32_text.MARKER in data else None


@dataclass
class DatagramReader(Reader):
    """Decodes datagrams, and stamps the packets with their arrival times."""

    def __post_init__(self) -> None:
        self.format: str | None = None
        self._nexmon = nexmon.NexmonFrameAssembler(self)
        self._feitcsi = feitcsi.FeitCsiReader(self.counts, self.options)
        self._text = esp32_text.Esp32TextReader(self.counts, self.options)

    def decode_datagrams(self, datagrams: Sequence[bytes], arrivals_us: Ints) -> list[Batch]:
        by_format = defaultdict(list)
        for index, data in enumerate(datagrams):
            by_format[_detect_datagram_format(data)].append(index)
        self.counts.other += len(by_format.pop(None, ()))
        batches = []
        for self.format, indices in by_format.items():
            selected, times_us = [datagrams[index] for index in indices], arrivals_us[indices]
            match self.format:
                case "nexmon":
                    sizes = np.array([len(data) for data in selected])
                    batches.append(
                        self._nexmon.decode_payloads(nexmon.Payloads(*concatenate_records(selected), times_us), sizes)
                    )
                case "feitcsi":
                    batches.append(self._decode_feitcsi(selected, times_us))
                case "esp32":
                    batches.append(self._decode_text(selected, times_us))
                case _:
                    batches.append(self._decode_buffers(selected, times_us))
        self.rejection_reason = self._feitcsi.rejection_reason or self._text.rejection_reason or self.rejection_reason
        return [batch for batch in batches if batch]

    def flush(self) -> Batch | None:
        return self._nexmon.flush()

    def _decode_feitcsi(self, datagrams: list[bytes], times_us: Ints) -> Batch | None:
        data, starts = concatenate_records(datagrams)
        is_intact = np.isin(starts, self._feitcsi.find_records(data)[0])
        self.counts.skipped += int((~is_intact).sum())
        return (
            self._feitcsi.decode_with_times(data, starts[is_intact], times_us[is_intact]) if is_intact.any() else None
        )

    def _decode_text(self, datagrams: list[bytes], times_us: Ints) -> Batch | None:
        lines = [data.replace(b'"', b"") + b"\n" for data in datagrams]
        return self._text.decode_lines(b"".join(lines), np.repeat(times_us, [text.count(b"\n") for text in lines]))

    def _decode_buffers(self, datagrams: list[bytes], times_us: Ints) -> Batch | None:
        header = RUVIEW_HEADER if self.format == "ruview" else ESPECTRE_HEADER
        fields = np.array([header.unpack_from(data.ljust(header.size, b"\0")) for data in datagrams]).T
        if header is RUVIEW_HEADER:
            antennas, pairs, mhz, rssi = fields
        else:
            antennas, pairs, mhz, rssi = np.broadcast_arrays(1, fields[0], 0, np.nan)
        data, starts = concatenate_records(datagrams)
        groups: list[PacketGroup] = []
        for (rx, pair_count, megahertz, size), rows in group_rows(
            antennas, pairs, mhz, np.diff(starts, append=len(data))
        ):
            if not (rx and pair_count) or size != header.size + 2 * rx * pair_count:
                self.reject_records(
                    len(rows), f"{self.format} datagrams of {size} bytes are cut, or of an unknown version"
                )
                continue
            values = (
                read_slices(data, starts[rows] + header.size, 2 * rx * pair_count)
                .view(np.int8)
                .reshape(-1, rx, pair_count, 2)
            )
            metadata = BufferMetadata(("any", False), True, "", megahertz * 1e6 or None)
            groups += decode_buffers(self, metadata, rows, values, rssi[rows])
        return build_batch(times_us, groups)
