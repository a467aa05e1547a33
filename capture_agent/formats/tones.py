"""802.11 subcarrier (tone) sets, their storage order in records, and channel frequencies."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SPACING_HZ = 312_500.0
HE_SPACING_HZ = 78_125.0

Tones = tuple[int, ...]


def mirror_tones(*tones: int) -> Tones:
    return tuple(sorted({*tones, *(-tone for tone in tones)}))


def make_symmetric_tones(first: int, last: int) -> Tones:
    return mirror_tones(*range(first, last + 1))


def shift_tones(tones: Tones, *centres: int) -> Tones:
    """Return one copy of `tones` around each of `centres`."""
    return tuple(centre + tone for centre in centres for tone in tones)


def make_ascending_order(bin_count: int) -> Tones:
    return tuple(range(-(bin_count // 2), bin_count - bin_count // 2))


def make_fft_order(bin_count: int) -> Tones:
    return (*range(bin_count - bin_count // 2), *range(-(bin_count // 2), 0))


LEGACY = make_symmetric_tones(1, 26)
HT20 = make_symmetric_tones(1, 28)
HT40 = make_symmetric_tones(2, 58)
VHT80 = make_symmetric_tones(2, 122)
HE20 = make_symmetric_tones(2, 122)


class Layout(NamedTuple):
    """Valid subcarriers in frequency order, and the position of each among a record's values."""

    tones: Tones
    positions: NDArray[np.intp]
    spacing_hz: float = SPACING_HZ

    @classmethod
    def from_stored_order(
        cls, stored: Sequence[int | None], valid: Iterable[int], spacing_hz: float = SPACING_HZ
    ) -> "Layout":
        """`stored` gives the subcarrier at each position of a record, or None for an unusable value."""
        positions = {tone: position for position, tone in enumerate(stored)}
        tones = tuple(sorted(tone for tone in valid if tone in positions))
        return cls(tones, np.array([positions[tone] for tone in tones]), spacing_hz)


def get_carrier_hz(channel: int) -> float | None:
    if not 0 < channel < 200:
        return None
    if channel == 14:
        return 2484e6
    return (2407 if channel < 14 else 5000) * 1e6 + channel * 5e6
