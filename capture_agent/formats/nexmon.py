"""Assembles Nexmon's UDP payloads into frames. Each payload holds one cell: a pair of antenna and spatial stream."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capture_agent.formats.records import (
    Batch,
    Bytes,
    Csi,
    Ints,
    PacketGroup,
    Reader,
    build_batch,
    format_mac,
    group_rows,
    read_integers,
    read_macs,
    read_slices,
    to_complex,
)
from capture_agent.formats.tones import (
    HT40,
    LEGACY,
    VHT80,
    Layout,
    get_carrier_hz,
    make_fft_order,
    mirror_tones,
    shift_tones,
)
from capture_agent.packets import MICROSECONDS_PER_SECOND, Stream

MAGIC = b"\x11\x11"
HEADER_SIZE = 18
CHIP_IDS = {
    "bcm4339": (0x0001,),
    "bcm43455c0": (0x0065, 0xA6DC),
    "bcm4358": (0x0003, 0xDEAD),
    "bcm4366c0": (0x006A,),
}
NEXMON_CHIPS = tuple(CHIP_IDS)
FLOAT_BITS = {"bcm4358": (9, 5), "bcm4366c0": (12, 6)}  # bit widths of each mantissa and of the shared exponent
FRAME_TYPES = ("management", "control", "data")
BEACON_FRAME_CONTROL = 0x80
BIN_COUNTS = np.array([0, 0, 64, 128, 256, 0, 0, 0])  # indexed by the chanspec's bandwidth field
SUBCHANNEL_BINS = 64  # bins of 20 MHz
NOISE_POWER_RATIO = 0.03  # relative to the strongest subchannel: signal has 0.05 or more, noise up to 0.02
OVERWRITTEN_TONES = (0, 1, 2, -122, -121)  # contain the firmware's status words

Words = NDArray[np.uint32]


def _decode_values(words: Words, chip: str) -> Csi:
    if chip not in FLOAT_BITS:
        return to_complex(words[..., None].view("<i2"))
    bits, exponent_bits = FLOAT_BITS[chip]
    # Assemble the bits of the float32 `sign * 2 ** exponent`.
    scale = ((words.view(np.int32) << 32 - exponent_bits >> 32 - exponent_bits) + 127 << 23).view(np.uint32)
    csi = np.empty(words.shape, np.complex64)
    for target, first_bit in ((csi.imag, exponent_bits), (csi.real, exponent_bits + bits)):
        magnitude = (words >> first_bit & (1 << bits - 1) - 1).view(np.int32).astype(np.float32)
        np.multiply(magnitude, (words << 32 - first_bit - bits & 1 << 31 | scale).view(np.float32), out=target)
    return csi


def _get_subchannel_centres(bins: int) -> range:
    return range((SUBCHANNEL_BINS - bins) // 2, bins // 2, SUBCHANNEL_BINS)


@cache
def _get_probe_bins(bins: int) -> Ints:
    """Return twelve bins per subchannel that every frame type occupies."""
    return np.array(shift_tones(mirror_tones(4, 8, 12, 16, 20, 24), *_get_subchannel_centres(bins))) % bins


@cache
def _get_layout(bins: int, first: int, width: int, is_legacy: bool) -> Layout:
    """Return the layout for `width` subchannels. At 20 MHz, use the legacy subcarriers, which all frames share."""
    centres = _get_subchannel_centres(bins)[first : first + width]
    if is_legacy or width == 1:
        tones = shift_tones(LEGACY, *centres)
    else:
        tones = shift_tones(HT40 if width == 2 else VHT80, sum(centres) // width)
    return Layout.from_stored_order(
        make_fft_order(bins), [tone for tone in tones if bins == SUBCHANNEL_BINS or tone not in OVERWRITTEN_TONES]
    )


def _detect_occupied_bands(words: Words, chip: str, is_beacon: NDArray[np.bool_]) -> tuple[Ints, Ints]:
    """Return each frame's first subchannel and subchannel count. The chanspec gives only the receiver's width."""
    frames, cells, bins = words.shape
    parts = (
        _decode_values(np.take(words, _get_probe_bins(bins), axis=2), chip)
        .view(np.float32)
        .reshape(frames, cells, -1, 24)
    )
    power = np.einsum("fcsp,fcsp->fs", parts, parts)
    strongest = power.argmax(axis=1)
    occupied = power >= NOISE_POWER_RATIO * power.max(axis=1, keepdims=True)
    max_index_distance = (occupied * (np.arange(power.shape[1]) ^ strongest[:, None])).max(axis=1)
    widths = np.where(is_beacon, 1, np.array([1, 2, 4, 4])[max_index_distance])
    return strongest // widths * widths, widths


class Payloads(NamedTuple):
    data: Bytes
    starts: Ints
    clock_us: Ints


class NexmonFrameAssembler:
    """Buffers each frame until a payload of the next frame arrives."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._pending: Payloads | None = None
        self._previous_frame = (-1, 0)  # the last frame's identity and cells

    def decode_payloads(self, payloads: Payloads, sizes: Ints) -> Batch | None:
        payloads = self._filter_payloads(payloads, sizes)
        if not len(payloads.starts):
            return None
        if self._pending:
            data, starts, clock_us = self._pending
            payloads = Payloads(
                np.append(data, payloads.data),
                np.append(starts, payloads.starts + len(data)),
                np.append(clock_us, payloads.clock_us),
            )
        return self._assemble_frames(payloads, final=False)

    def flush(self) -> Batch | None:
        if not self._pending:
            return None
        self._reader.counts.last_frame_us = int(
            np.clip(self._pending.clock_us[-1] - self._pending.clock_us[0], 0, MICROSECONDS_PER_SECOND)
        )
        return self._assemble_frames(self._pending, final=True)

    def _resolve_chip(self, chip_id: int) -> str | None:
        return self._reader.options.chip or next((chip for chip, ids in CHIP_IDS.items() if chip_id in ids), None)

    def _filter_payloads(self, payloads: Payloads, sizes: Ints) -> Payloads:
        data, starts, clock_us = payloads
        reader, frame_type = self._reader, self._reader.options.frame_type
        is_accepted = np.zeros(len(starts), bool)
        bins = BIN_COUNTS[data[starts + 15] >> 3 & 7]
        for (chip_id, bin_count, size), rows in group_rows(read_integers(data, "<u2", starts + 16), bins, sizes):
            if not self._resolve_chip(chip_id):
                chips = ", ".join(NEXMON_CHIPS)
                reader.reject_records(
                    len(rows), f"unknown Nexmon chip id 0x{chip_id:04x}; name the chip with --chip ({chips})"
                )
            elif not bin_count or not 0 <= size - HEADER_SIZE - 4 * bin_count <= 4:
                reader.reject_records(len(rows), f"Nexmon payloads of {size} bytes do not fit their channel's width")
            else:
                if frame_type:
                    matches = _read_frame_types(data, starts[rows]) == FRAME_TYPES.index(frame_type)
                    reader.counts.other += int((~matches).sum())
                    reader.rejection_reason = f"no Nexmon payload is marked as a {frame_type} frame"
                    rows = rows[matches]
                is_accepted[rows] = True
                if len(rows):
                    reader.counts.add_records(len(rows), (1, 1, bin_count))
        return Payloads(data, starts[is_accepted], clock_us[is_accepted])

    def _assemble_frames(self, payloads: Payloads, final: bool) -> Batch | None:
        data, starts, clock_us = payloads
        first_indices, cell_masks = self._split_frames(data, starts, final)
        first, last = first_indices[:-1], first_indices[-1]
        self._pending = None
        if not final:
            size = HEADER_SIZE + 4 * BIN_COUNTS[data[starts[last] + 15] >> 3 & 7]
            pending_bytes = read_slices(data, starts[last:], size)
            self._pending = Payloads(pending_bytes.ravel(), size * np.arange(len(pending_bytes)), clock_us[last:])
        offsets = starts[first]
        groups: list[PacketGroup] = []
        for (mac, cell_mask, chanspec_and_chip), rows in group_rows(
            read_macs(data, offsets + 4), cell_masks, read_integers(data, "<u4", offsets + 14)
        ):
            shape = _get_frame_shape(cell_mask)
            if shape is None:
                self._reader.rejection_reason = "every Nexmon frame lacks the payload of some antenna or stream"
                continue
            members = first[rows, None] + np.arange(shape[0] * len(shape[1]))
            members = np.take_along_axis(members, np.argsort(_read_cell_indices(data, starts[members]), axis=1), axis=1)
            stream = Stream(format_mac(mac), *shape, (), carrier_hz=get_carrier_hz(chanspec_and_chip & 0xFF))
            groups += self._build_groups(data, starts[members], rows, stream, chanspec_and_chip)
        return build_batch(clock_us[first], groups)

    def _split_frames(self, data: Bytes, starts: Ints, final: bool) -> tuple[Ints, Ints]:
        """Return each frame's first payload index, and each closed frame's cell mask.

        The sequence number alone cannot delimit frames, because it may be constant.
        """
        bits = 1 << _read_cell_indices(data, starts)
        identities = read_integers(data, "<i8", starts + 4) ^ read_integers(data, "<u4", starts + 14)
        previous_identity, previous_cells = self._previous_frame
        if not final and previous_cells in (0, 1) and (bits == 1).all():  # one antenna, as on a Pi
            if len(starts) > 1:
                self._previous_frame = int(identities[-2]), 1
            return np.arange(len(starts)), bits[:-1]
        first_indices, cell_masks = [0], []
        identity, cells = int(identities[0]), 0
        payloads = zip(identities.tolist() + [None] * final, bits.tolist() + [1] * final, strict=True)
        for index, (next_identity, bit) in enumerate(payloads):
            # With a constant sequence number, cell 0 resynchronises the frames after a loss.
            if next_identity != identity or cells & bit or (bit == 1 and cells and identity == previous_identity):
                has_lost_cells = cells != previous_cells and cells | previous_cells == previous_cells
                self._reader.counts.incomplete_frames += has_lost_cells or not _get_frame_shape(cells)
                cell_masks.append(cells)
                first_indices.append(index)
                previous_identity, previous_cells, identity, cells = identity, cells, next_identity, 0
            cells |= bit
        self._previous_frame = previous_identity, previous_cells
        return np.array(first_indices), np.array(cell_masks, np.int64)

    def _build_groups(
        self, data: Bytes, offsets: Ints, rows: Ints, stream: Stream, chanspec_and_chip: int
    ) -> Iterator[PacketGroup]:
        """`offsets` has the shape (frames, cells)."""
        chip, bins = self._resolve_chip(chanspec_and_chip >> 16) or "", int(BIN_COUNTS[chanspec_and_chip >> 11 & 7])
        words = read_slices(data, offsets + HEADER_SIZE, 4 * bins).view("<u4")
        offsets = offsets[:, 0]
        types = _read_frame_types(data, offsets)
        rssi = np.where(types < 0, np.nan, data[offsets + 2].view(np.int8))
        first, widths = _detect_occupied_bands(words, chip, data[offsets + 3] == BEACON_FRAME_CONTROL)
        for (*band, is_legacy), selected in group_rows(first, widths, types == FRAME_TYPES.index("control")):
            layout = self._reader.select_layout(_get_layout(bins, *band, bool(is_legacy)), bins)
            valid_words = np.take(words if len(selected) == len(words) else words[selected], layout.positions, axis=2)
            band_stream = replace(stream, subcarriers=layout.tones)
            yield PacketGroup(
                band_stream,
                rows[selected],
                _decode_values(valid_words, chip).reshape(-1, *band_stream.shape),
                rssi[selected],
            )


def _read_cell_indices(data: Bytes, offsets: Ints) -> Ints:
    """Return `antenna + 8 * spatial_stream`. Some builds swap the field's bytes."""
    fields = read_integers(data, "<u2", offsets + 12)
    return np.where(fields > 63, fields >> 8, fields) & 63


def _read_frame_types(data: Bytes, offsets: Ints) -> Ints:
    """Return indices into `FRAME_TYPES`, or -1 for the old header, which has neither type nor RSSI."""
    return np.where(
        read_integers(data, "<u2", offsets + 2) == 0x1111, -1, read_integers(data, "u1", offsets + 3) >> 2 & 3
    )


@lru_cache(maxsize=256)
def _get_frame_shape(cell_mask: int) -> tuple[int, tuple[int, ...]] | None:
    """Return the spatial stream count and the antennas, or None unless `cell_mask` has every combination."""
    antennas = tuple(antenna for antenna in range(8) if cell_mask >> antenna & 1)
    cells = cell_mask % (1 << 64)
    streams = (cells.bit_length() + 7) // 8
    is_complete = cells.to_bytes(streams, "little") == bytes([cells & 0xFF]) * streams
    return (streams, antennas) if antennas and is_complete else None
