"""Derives visits and per-quarter-hour sums from per-second occupancy masks."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sites.occupancy.schedule import QUARTER_HOUR_S

MAX_VISIT_GAP_S = 30  # a longer absence ends a visit
MIN_VISIT_DURATION_S = 10  # shorter use counts as transit
VISIT_CONTEXT_S = 60  # whether a second is part of a visit depends only on this much context

SecondMask = NDArray[np.bool_]  # shape (rooms, seconds)


class SumIndex(IntEnum):
    """Indices along the first axis of an array of sums."""

    OBSERVED = 0
    USED = 1
    VISIT_SECONDS = 2
    VISITS_STARTED = 3
    VISITS_CARRIED_OVER = 4  # 1 if a visit continues from the previous quarter hour


def find_runs(mask: NDArray[np.bool_]) -> NDArray[np.int64]:
    """Return the (start, end) indices of each run of True in `mask`."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def compute_visit_mask(used: SecondMask) -> SecondMask:
    """Return the mask of the seconds that are part of a visit."""
    visits = np.zeros_like(used)
    for room in np.flatnonzero(used.any(axis=1)):
        starts, ends = find_runs(used[room]).T
        is_visit_gap = starts[1:] - ends[:-1] > MAX_VISIT_GAP_S
        for start, end in zip(starts[np.r_[True, is_visit_gap]], ends[np.r_[is_visit_gap, True]], strict=True):
            visits[room, start:end] = end - start >= MIN_VISIT_DURATION_S
    return visits


def sum_quarters(observed: SecondMask, used: SecondMask) -> NDArray[np.uint16]:
    """Return shape (sums, rooms, quarters). The masks span whole quarter hours plus `VISIT_CONTEXT_S` per side."""

    def split_quarters(mask: SecondMask) -> NDArray[np.bool_]:
        return mask[:, VISIT_CONTEXT_S:-VISIT_CONTEXT_S].reshape(len(mask), -1, QUARTER_HOUR_S)

    visits = compute_visit_mask(used)
    in_visit, was_in_visit = split_quarters(visits), split_quarters(np.roll(visits, 1, axis=1))
    planes = [
        split_quarters(observed),
        split_quarters(used),
        in_visit,
        in_visit & ~was_in_visit,
        (in_visit & was_in_visit)[..., :1],
    ]
    return np.stack([plane.sum(axis=2, dtype=np.uint16) for plane in planes])
