"""Logs of the Atheros CSI Tool."""

from typing import ClassVar

import numpy as np

from capture_agent.formats.framing import FramedReader
from capture_agent.formats.records import (
    NO_MAC,
    Batch,
    Bytes,
    Csi,
    Ints,
    PacketGroup,
    RecordCounts,
    build_batch,
    extract_bit_fields,
    format_mac,
    group_rows,
    read_integers,
    read_macs,
    read_slices,
)
from capture_agent.formats.tones import HT20, HT40
from capture_agent.packets import Stream

TONES = {len(HT20): HT20, len(HT40): HT40}
NOISE_FLOOR_DBM = -95  # the driver reports RSSI relative to this


def unpack_csi(data: Bytes, offsets: Ints, tx: int, rx: int, tone_count: int) -> Csi:
    """Unpack the 10-bit CSI values of the payloads at `offsets`."""
    stream, chain, tone = np.ogrid[:tx, :rx, :tone_count]
    rows = read_slices(data, offsets, (20 * tx * rx * tone_count + 7) // 8)
    fields = extract_bit_fields(rows, 20 * ((tone * tx + stream) * rx + chain)).view(np.int32)
    csi = np.empty(fields.shape, np.complex64)
    csi.real = fields << 12 >> 22  # the arithmetic shift extends the sign
    csi.imag = fields << 22 >> 22
    return csi


class AtherosReader(FramedReader):
    name = "atheros"
    header_size = 27
    byte_order: ClassVar[str] = "<"

    @classmethod
    def detect_format(cls, head: bytes) -> int | None:
        """Also match a leading non-CSI record, because a whole file may consist of those."""
        data, size = np.frombuffer(head, np.uint8), cls.header_size + 1
        if len(data) >= size and cls(RecordCounts()).get_non_csi_sizes(data, np.arange(2)).any():
            return size
        return super().detect_format(head)

    def get_preamble_size(self, data: Bytes) -> int:
        """Some builds write a leading byte order marker."""
        return int(
            len(data) > self.header_size and data[0] in (0, 0xFF) and self._get_record_sizes(data, np.array([1]))[0] > 0
        )

    def find_records(self, data: Bytes) -> tuple[Ints, Ints]:
        offsets = self.find_header_offsets((data == len(HT20)) | (data == len(HT40)), 18)
        offsets = offsets[(data[offsets + 19] - 1 < 3) & (data[offsets + 20] - 1 < 3)]
        bits = 20 * data[offsets + 18].astype(np.int64) * data[offsets + 19] * data[offsets + 20]
        spare_bits = 8 * self._read_uint16(data, offsets + 10) - bits
        sizes = self._get_record_sizes(data, offsets)
        is_consistent = (sizes > 0) & (spare_bits >= 0) & (spare_bits < 32)
        return offsets[is_consistent], sizes[is_consistent]

    def get_non_csi_sizes(self, data: Bytes, offsets: Ints) -> Ints:
        return np.where(self._read_uint16(data, offsets + 10) == 0, self._get_record_sizes(data, offsets), 0)

    def decode_records(self, data: Bytes, starts: Ints) -> Batch | None:
        has_mac = self._read_uint16(data, starts + 25) >= 16
        frame_offsets = starts + self.header_size + self._read_uint16(data, starts + 10)
        transmitters = np.full(len(starts), NO_MAC)
        transmitters[has_mac] = read_macs(data, frame_offsets[has_mac] + 10)
        rssi = read_integers(data, "i1", starts + 21) + NOISE_FLOOR_DBM
        groups = []
        for (mac, mhz, tone_count, rx, tx), rows in group_rows(
            transmitters, self._read_uint16(data, starts + 12), data[starts + 18], data[starts + 19], data[starts + 20]
        ):
            stream = Stream(format_mac(mac), tx, tuple(range(rx)), TONES[tone_count], carrier_hz=mhz * 1e6 or None)
            self.counts.add_records(len(rows), stream.shape)
            groups.append(
                PacketGroup(
                    stream, rows, unpack_csi(data, starts[rows] + self.header_size, tx, rx, tone_count), rssi[rows]
                )
            )
        return build_batch(read_integers(data, self.byte_order + "u8", starts + 2), groups)

    def _read_uint16(self, data: Bytes, offsets: Ints) -> Ints:
        return read_integers(data, self.byte_order + "u2", offsets)

    def _get_record_sizes(self, data: Bytes, offsets: Ints) -> Ints:
        lengths = self._read_uint16(data, offsets)
        return np.where(
            lengths == 25 + self._read_uint16(data, offsets + 10) + self._read_uint16(data, offsets + 25),
            lengths + 2,
            0,
        )


class BigEndianAtherosReader(AtherosReader):
    byte_order = ">"
