"""Decodes the CSI records of DATA datagrams."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from capture_agent.formats.records import to_complex
from capture_agent.formats.tones import LEGACY, get_carrier_hz
from capture_agent.mesh.firmware import wire
from capture_agent.packets import Packets, Stream

# The first four bytes of a buffer may be invalid. No layout has these subcarriers there, so a link is one stream.
SUBCARRIERS = tuple(tone for tone in LEGACY if tone != 1)
# The HT training field has 64 bins, or 57 without the guard bins. A buffer of twice the size holds two copies.
BIN_COUNTS_BY_SIZE = {128: 64, 256: 64, 114: 57, 228: 57}
# The bins that are guard bins in one order of 64 and carry data in the other.
_FFT_ORDER_NULLS = [29, 30, 31, 33, 34, 35]
_CENTRED_ORDER_NULLS = [2, 3, 61, 62, 63]
_RECORD_HEADER = struct.Struct(wire.RECORD_FORMAT)


class Record(NamedTuple):
    sender: str
    time_us: int  # on the receiver's clock
    rssi: int
    channel: int
    buffer: bytes

    @property
    def is_decodable(self) -> bool:
        return len(self.buffer) in BIN_COUNTS_BY_SIZE


def parse_records(body: bytes) -> list[Record] | None:
    """Return the records of a DATA body, with their raw 32-bit times, or None if it is malformed."""
    records, offset = [], 0
    while offset + _RECORD_HEADER.size <= len(body):
        sender, time_us, rssi, channel, size = _RECORD_HEADER.unpack_from(body, offset)
        offset += _RECORD_HEADER.size + size
        records.append(Record(sender.hex(":"), time_us, rssi, channel, body[offset - size : offset]))
    return records if records and offset == len(body) else None


def decode_records(records: Sequence[Record]) -> Packets:
    """Decode decodable `records` of one sender and channel, which are sorted by time."""
    buffers = b"".join(_pad_to_64_bins(record.buffer) for record in records)
    bins = to_complex(np.frombuffer(buffers, np.int8).reshape(-1, 64, 2)[..., ::-1])  # stored imaginary part first
    magnitudes = np.abs(bins)
    is_centred = magnitudes[:, _CENTRED_ORDER_NULLS].mean(axis=1) < magnitudes[:, _FFT_ORDER_NULLS].mean(axis=1)
    indices = (np.array(SUBCARRIERS) + 32 * is_centred[:, None]) % 64
    return Packets(
        Stream(records[0].sender, 1, (0,), SUBCARRIERS, carrier_hz=get_carrier_hz(records[0].channel)),
        np.array([record.time_us for record in records], np.int64),
        np.take_along_axis(bins, indices, axis=1)[:, None, None],
        np.array([record.rssi for record in records], np.float32),
    )


def _pad_to_64_bins(buffer: bytes) -> bytes:
    if BIN_COUNTS_BY_SIZE[len(buffer)] == 64:
        return buffer[:128]
    return bytes(8) + buffer[:114] + bytes(6)  # 57 bins are always centred
