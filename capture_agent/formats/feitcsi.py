"""FeitCSI's records, for the Intel AX200 and AX210."""

import numpy as np

from capture_agent.formats.framing import FramedReader
from capture_agent.formats.records import (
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
    to_complex,
)
from capture_agent.formats.tones import (
    HE20,
    HE_SPACING_HZ,
    HT20,
    HT40,
    LEGACY,
    SPACING_HZ,
    VHT80,
    Layout,
    Tones,
    make_symmetric_tones,
    mirror_tones,
    shift_tones,
)
from capture_agent.packets import Stream

HEADER_SIZE = 272
CLOCK_OFFSET = 88
HE_FORMAT = 4
MAX_TONES = 1992


def _build_layout_without_pilots(tones: Tones, pilots: Tones, spacing_hz: float, centres: Tones = (0,)) -> Layout:
    stored = shift_tones(tones, *centres)
    return Layout.from_stored_order(stored, set(stored) - set(shift_tones(mirror_tones(*pilots), *centres)), spacing_hz)


_VHT80 = VHT80, (11, 39, 75, 103), SPACING_HZ
_HE80 = make_symmetric_tones(3, 500), (24, 92, 158, 226, 266, 334, 400, 468), HE_SPACING_HZ
LAYOUTS = {  # by the number of stored subcarriers, and whether the frame is 802.11ax
    (52, False): _build_layout_without_pilots(LEGACY, (7, 21), SPACING_HZ),
    (56, False): _build_layout_without_pilots(HT20, (7, 21), SPACING_HZ),
    (114, False): _build_layout_without_pilots(HT40, (11, 25, 53), SPACING_HZ),
    (242, False): _build_layout_without_pilots(*_VHT80),
    (484, False): _build_layout_without_pilots(*_VHT80, centres=(-128, 128)),
    (242, True): _build_layout_without_pilots(HE20, (22, 48, 90, 116), HE_SPACING_HZ),
    (484, True): _build_layout_without_pilots(
        make_symmetric_tones(3, 244), (10, 36, 78, 104, 144, 170, 212, 238), HE_SPACING_HZ
    ),
    (996, True): _build_layout_without_pilots(*_HE80),
    (1992, True): _build_layout_without_pilots(*_HE80, centres=(-512, 512)),
}


def unpack_csi(data: Bytes, offsets: Ints, tx: int, rx: int, tones: int, layout: Layout) -> Csi:
    """Unpack the 16-bit CSI values at `offsets`, which are stored by antenna, then by spatial stream."""
    stream, antenna, position = np.ix_(np.arange(tx), np.arange(rx), layout.positions)
    words = read_slices(data, offsets, 4 * tx * rx * tones).view("<u4")
    return to_complex(np.take(words, (antenna * tx + stream) * tones + position, axis=1)[..., None].view("<i2"))


class FeitCsiReader(FramedReader):
    name = "feitcsi"
    header_size = 56

    def find_records(self, data: Bytes) -> tuple[Ints, Ints]:
        is_antenna_count = data - np.uint8(1) < 2
        is_antenna_count[:-1] &= is_antenna_count[1:]
        offsets = self.find_header_offsets(is_antenna_count, 46)
        tones, sizes = read_integers(data, "<u4", offsets + 52), read_integers(data, "<u4", offsets)
        is_consistent = (
            (tones >= len(LEGACY))
            & (tones <= MAX_TONES)
            & (sizes == 4 * tones * data[offsets + 46] * data[offsets + 47])
        )
        return offsets[is_consistent], sizes[is_consistent] + HEADER_SIZE

    def decode_records(self, data: Bytes, starts: Ints) -> Batch | None:
        return self.decode_with_times(data, starts, read_integers(data, "<u4", starts + CLOCK_OFFSET))

    def decode_with_times(self, data: Bytes, starts: Ints, times: Ints) -> Batch | None:
        attenuation = read_slices(data, starts + 60, 8).view("<u4")
        power = np.where(attenuation > 0, 10 ** (attenuation / -10), 0).sum(axis=1)
        rssi = 10 * np.log10(np.where(power > 0, power, np.nan))
        groups = []
        for (mac, rx, tx, tones, is_he), rows in group_rows(
            read_macs(data, starts + 68),
            data[starts + 46],
            data[starts + 47],
            read_integers(data, "<u4", starts + 52),
            data[starts + 93] & 7 == HE_FORMAT,
        ):
            if (tones, is_he) not in LAYOUTS:
                self.reject_records(len(rows), f"no known FeitCSI layout has {tones} subcarriers")
                continue
            layout = self.select_layout(LAYOUTS[tones, bool(is_he)], tones)
            stream = Stream(format_mac(mac), tx, tuple(range(rx)), layout.tones, layout.spacing_hz)
            self.counts.add_records(len(rows), (tx, rx, tones))
            groups.append(
                PacketGroup(
                    stream, rows, unpack_csi(data, starts[rows] + HEADER_SIZE, tx, rx, tones, layout), rssi[rows]
                )
            )
        return build_batch(times, groups)
