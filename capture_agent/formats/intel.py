"""Logs of the Linux 802.11n CSI Tool, for the Intel 5300."""

from typing import TypeVar

import numpy as np

from capture_agent.formats.framing import FramedReader
from capture_agent.formats.records import (
    NO_MAC,
    Batch,
    Bytes,
    Csi,
    Ints,
    PacketGroup,
    build_batch,
    extract_bit_fields,
    format_mac,
    group_rows,
    read_integers,
    read_macs,
    read_slices,
    to_complex,
)
from capture_agent.packets import Stream

Size = TypeVar("Size", int, Ints)

CSI_CODE = 0xBB
FRAME_CODE = 0xC1
MAX_RECORD_BYTES = 4096  # the logger's buffer
TONES_20 = (*range(-28, 0, 2), -1, *range(1, 28, 2), 28)
TONES_40 = tuple(range(-58, 59, 4))
POWER_BY_RSSI = np.append(0, 10 ** (np.arange(1, 256) / 10))  # an RSSI of 0 marks an absent antenna


def get_payload_size(antenna_pair_count: Size) -> Size:
    return 60 * antenna_pair_count + 12


def _build_antenna_table() -> Ints:
    """Return each chain's antenna, by chain count and selection byte. Invalid selections get the identity."""
    table = np.tile(np.arange(3), (4, 256, 1))
    for chains in (1, 2, 3):
        for selection in range(256):
            antennas = [selection >> 2 * chain & 3 for chain in range(chains)]
            if len(set(antennas) - {3}) == chains:
                table[chains, selection, :chains] = antennas
    return table


ANTENNA_OF_CHAIN = _build_antenna_table()
ANTENNA_MASKS = np.array([(1 << ANTENNA_OF_CHAIN[chains, :, :chains]).sum(axis=1) for chains in range(4)])


def decode_antenna_mask(antenna_mask: int) -> tuple[int, ...]:
    return tuple(antenna for antenna in range(3) if antenna_mask >> antenna & 1)


def unpack_csi(data: Bytes, offsets: Ints, tx: int, rx: int, selections: Ints) -> Csi:
    """Unpack the payloads at `offsets`, with antennas in physical order."""
    stream, chain, tone = np.ogrid[:tx, :rx, :30]
    first_bits = 3 * (tone + 1) + 16 * ((tone * rx + chain) * tx + stream)
    pairs = np.empty((len(offsets), tx, rx, 30), "<u2")
    for (selection,), rows in group_rows(selections):
        chains = np.argsort(ANTENNA_OF_CHAIN[rx, selection, :rx])
        pairs[rows] = extract_bit_fields(
            read_slices(data, offsets[rows], get_payload_size(tx * rx)), first_bits[:, chains]
        )
    return to_complex(pairs[..., None].view(np.int8))


class Intel5300Reader(FramedReader):
    name = "intel5300"
    length_dtype = ">u2"
    header_size = 23
    lookbehind_size = MAX_RECORD_BYTES + 2

    def find_records(self, data: Bytes) -> tuple[Ints, Ints]:
        offsets = self.find_header_offsets(data == CSI_CODE, 2)
        offsets = offsets[(data[offsets + 11] - 1 < 3) & (data[offsets + 12] - 1 < 3)]
        payload = get_payload_size(data[offsets + 11].astype(np.int64) * data[offsets + 12])
        is_consistent = (read_integers(data, self.length_dtype, offsets) == payload + 21) & (
            read_integers(data, "<u2", offsets + 19) == payload
        )
        return offsets[is_consistent], payload[is_consistent] + self.header_size

    def get_non_csi_sizes(self, data: Bytes, offsets: Ints) -> Ints:
        lengths = read_integers(data, self.length_dtype, offsets)
        return np.where((lengths > 0) & (lengths <= MAX_RECORD_BYTES) & (data[offsets + 2] != CSI_CODE), lengths + 2, 0)

    def decode_records(self, data: Bytes, starts: Ints) -> Batch | None:
        header = read_slices(data, starts + 3, 20)
        chains, selections = header[:, 8], header[:, 15].astype(np.int64)
        power = POWER_BY_RSSI[header[:, 10]] + POWER_BY_RSSI[header[:, 11]] + POWER_BY_RSSI[header[:, 12]]
        rssi = 10 * np.log10(np.where(power > 0, power, np.nan)) - 44 - header[:, 14]
        groups = []
        for (mac, tx, antenna_mask, is_40_mhz), rows in group_rows(
            self._read_transmitters(data, starts), header[:, 9], ANTENNA_MASKS[chains, selections], header[:, 19] & 8
        ):
            stream = Stream(format_mac(mac), tx, decode_antenna_mask(antenna_mask), TONES_40 if is_40_mhz else TONES_20)
            csi = unpack_csi(data, starts[rows] + self.header_size, tx, len(stream.antennas), selections[rows])
            self.counts.add_records(len(rows), stream.shape)
            groups.append(PacketGroup(stream, rows, csi, rssi[rows]))
        return build_batch(read_integers(data, "<u4", starts + 3), groups)

    def _read_transmitters(self, data: Bytes, starts: Ints) -> Ints:
        """Return each record's transmitter MAC, from the 802.11 frame logged directly before it, if any."""
        transmitters = np.full(len(starts), NO_MAC)
        frame_offsets = self.find_header_offsets(data == FRAME_CODE, 2)
        lengths = read_integers(data, self.length_dtype, frame_offsets)
        next_indices = np.minimum(np.searchsorted(starts, frame_offsets), len(starts) - 1)
        is_adjacent = (
            (frame_offsets + lengths + 2 == starts[next_indices]) & (lengths > 16) & (lengths <= MAX_RECORD_BYTES)
        )
        if is_adjacent.any():  # exclude false frame headers that lie inside the preceding CSI record
            is_adjacent &= ~np.isin(starts[next_indices], np.add(*self.find_records(data)))
        transmitters[next_indices[is_adjacent][::-1]] = read_macs(data, frame_offsets[is_adjacent][::-1] + 13)
        return transmitters


class LittleEndianIntel5300Reader(Intel5300Reader):
    """Reads logs whose writer left each record's length in the host's byte order."""

    length_dtype = "<u2"
