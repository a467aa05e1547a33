"""PicoScenes files, from the Intel 5300, the Intel AX200 and the Atheros QCA9300."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from capture_agent.formats import atheros, feitcsi, intel
from capture_agent.formats.framing import FramedReader
from capture_agent.formats.records import (
    NO_MAC,
    Batch,
    Bytes,
    Csi,
    Ints,
    PacketGroup,
    build_batch,
    format_mac,
    group_rows,
    read_integers,
    read_macs,
    read_slices,
)
from capture_agent.formats.tones import HE_SPACING_HZ, shift_tones
from capture_agent.packets import Stream

MAGIC = 0x20150315
FRAME_VERSION = 1
MAX_FRAME_BYTES = 1 << 20
MAX_SEGMENTS = 16
PADDING_BYTES = 128  # lets the fields of a truncated segment be read before it is rejected
INTEL_5300, QCA_9300, AX200 = 0x5300, 0x9300, 0x2000
NOISE_OFFSETS = {1: 21, 2: 23, 3: 27}  # in RxSBasic, by version; the RSSI follows
CHAINS_AS_STORED = 0b100100


class CsiOffsets(NamedTuple):
    width: int  # followed by carrier, sampling rate, spacing, tones, streams, antennas and extra streams
    selection: int  # followed by the subcarrier offset, the data size and the data

    @property
    def data(self) -> int:
        return self.selection + 7


CSI_OFFSETS = {2: CsiOffsets(3, 30), 4: CsiOffsets(4, 33)}  # by version


class Segment(NamedTuple):
    """One named segment of each frame. All three fields are 0 for a frame that lacks it."""

    version: Ints
    body: Ints
    size: Ints


def _find_segments(data: Bytes, starts: Ints, ends: Ints, *names: bytes) -> tuple[list[Segment], Ints]:
    """Return the segments called `names`, and each frame's end of segments, which exceeds `ends` on overrun."""
    segments = [Segment(*np.zeros((3, len(starts)), np.int64)) for _ in names]
    offsets, segment_counts = starts + 11, data[starts + 10]
    for index in range(int(segment_counts.max())):
        rows = np.flatnonzero((index < segment_counts) & (offsets <= ends))
        segment_starts = offsets[rows]
        offsets[rows] = segment_starts + 4 + read_integers(data, "<u4", segment_starts)
        labels, label_sizes = read_slices(data, segment_starts + 5, 8).view("S8")[:, 0], data[segment_starts + 4]
        for name, segment in zip(names, segments, strict=True):
            is_match = np.strings.startswith(labels, name) & (label_sizes - len(name) <= 1)  # with a NUL or without
            body = segment_starts[is_match] + label_sizes[is_match] + 7
            segment.version[rows[is_match]] = read_integers(data, "<u2", body - 2)
            segment.body[rows[is_match]] = body
            segment.size[rows[is_match]] = offsets[rows[is_match]] - body
    return segments, offsets


class PicoScenesReader(FramedReader):
    name = "picoscenes"
    header_size = 11

    def find_records(self, data: Bytes) -> tuple[Ints, Ints]:
        is_marker = data == 0x15
        is_marker[:-2] &= is_marker[2:]
        offsets = self.find_header_offsets(is_marker, 4)
        lengths = read_integers(data, "<u4", offsets)
        is_consistent = (
            (read_integers(data, "<u4", offsets + 4) == MAGIC) & (lengths >= 7) & (lengths <= MAX_FRAME_BYTES)
        )
        is_consistent &= data[offsets + 10] <= MAX_SEGMENTS
        return offsets[is_consistent], lengths[is_consistent] + 4

    def decode_records(self, data: Bytes, starts: Ints) -> Batch | None:
        data = np.append(data, np.zeros(PADDING_BYTES, np.uint8))
        ends = starts + 4 + read_integers(data, "<u4", starts)
        (basic, csi, extra), frame_offsets = _find_segments(data, starts, ends, b"RxSBasic", b"CSI", b"MVMExtra")
        # The AX200 often leaves the RxSBasic clock at 0, but has a clock in its MVM header, which FeitCSI also stores.
        has_mvm_clock = extra.size >= 6 + feitcsi.CLOCK_OFFSET
        clock = read_integers(data, "<u4", np.where(has_mvm_clock, extra.body + feitcsi.CLOCK_OFFSET, basic.body) + 2)
        transmitters = np.where(
            frame_offsets + 16 <= ends, read_macs(data, np.minimum(frame_offsets, ends) + 10), NO_MAC
        )
        groups: list[PacketGroup] = []
        for (version, basic_version, csi_version, is_within_frame), rows in group_rows(
            read_integers(data, "<u2", starts + 8), basic.version, csi.version, frame_offsets <= ends
        ):
            if version != FRAME_VERSION:
                self.reject_records(len(rows), f"unknown PicoScenes frame version {version}")
            elif not (is_within_frame and basic_version and csi_version):
                self.reject_records(len(rows), "the PicoScenes frames lack a whole RxSBasic or CSI segment")
            elif basic_version not in NOISE_OFFSETS:
                self.reject_records(len(rows), f"unknown PicoScenes RxSBasic version {basic_version}")
            elif csi_version not in CSI_OFFSETS:
                self.reject_records(len(rows), f"unknown PicoScenes CSI version {csi_version}")
            else:
                noise, level = (
                    read_integers(data, "i1", basic.body[rows] + NOISE_OFFSETS[basic_version] + i) for i in (0, 1)
                )
                rssi = np.where(level < 0, level, noise + level)  # older cards report relative to the noise floor
                for stream, selected, values in self._decode_streams(
                    data, csi.body[rows], csi.size[rows], transmitters[rows], CSI_OFFSETS[csi_version]
                ):
                    groups.append(PacketGroup(stream, rows[selected], values, rssi[selected]))
        return build_batch(clock, groups)

    def _decode_streams(
        self, data: Bytes, offsets: Ints, sizes: Ints, transmitters: Ints, field_offsets: CsiOffsets
    ) -> Iterator[tuple[Stream, Ints, Csi]]:
        fields, selections = offsets + field_offsets.width, read_integers(data, "u1", offsets + field_offsets.selection)
        if self.options.as_stored:
            selections[:] = CHAINS_AS_STORED
        for (mac, device, size, width, carrier_hz, spacing_hz, tones, tx, rx, selection, shift), rows in group_rows(
            transmitters,
            read_integers(data, "<u2", offsets),
            sizes - field_offsets.data,
            read_integers(data, "<u2", fields),
            read_integers(data, "<i8", fields + 2),
            read_integers(data, "<u4", fields + 18),
            read_integers(data, "<u2", fields + 22),
            read_integers(data, "u1", fields + 24) + data[fields + 26],
            data[fields + 25],
            selections,
            read_integers(data, "<i2", offsets + field_offsets.selection + 1),
        ):
            starts, antennas = offsets[rows] + field_offsets.data, tuple(range(rx))
            is_valid = 0 < tx <= 3 and 0 < rx <= 3 and spacing_hz > 0
            layout = feitcsi.LAYOUTS.get((tones, spacing_hz == HE_SPACING_HZ))
            if is_valid and device == INTEL_5300 and tones == 30 and size >= intel.get_payload_size(tx * rx):
                antennas = intel.decode_antenna_mask(intel.ANTENNA_MASKS[rx, selection])
                valid_tones = intel.TONES_40 if width == 40 else intel.TONES_20
                values = intel.unpack_csi(data, starts, tx, rx, selections[rows])
            elif is_valid and device == QCA_9300 and tones in atheros.TONES and 8 * size >= 20 * tx * rx * tones:
                valid_tones, values = atheros.TONES[tones], atheros.unpack_csi(data, starts, tx, rx, tones)
            elif is_valid and device == AX200 and layout and size >= 4 * tx * rx * tones:
                layout = self.select_layout(layout, tones)
                valid_tones, values = layout.tones, feitcsi.unpack_csi(data, starts, tx, rx, tones, layout)
            else:
                is_known_device = device in (INTEL_5300, QCA_9300, AX200)
                description = (
                    f"CSI of {tx} x {rx} x {tones} values in {size} bytes"
                    if is_known_device
                    else f"device 0x{device:04x}"
                )
                self.reject_records(len(rows), f"unknown PicoScenes {description}")
                continue
            self.counts.add_records(len(rows), (tx, rx, tones))
            carrier = float(carrier_hz) if carrier_hz > 0 else None
            yield (
                Stream(format_mac(mac), tx, antennas, shift_tones(valid_tones, shift), float(spacing_hz), carrier),
                rows,
                values,
            )
