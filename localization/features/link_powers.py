"""Each link's motion power by delay tap, in absolute units.

Powers of people who move independently add up. Scaling by the received power, and dropping the phase, makes them depend
little on the static channel, which moved furniture changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from localization.arrays import EPSILON, Floats, Indices
from localization.features.framing import Frames
from localization.features.preprocessing import PATH_RATES_M_PER_S, Link

CURRENT_FRAME_WEIGHT = np.float32(0.6)  # in the fast features; the previous frame has the remainder
# Faster than arm movements, and below the first alias of slow motion at 20 packets/s.
_IS_WALKING_RATE = (np.abs(PATH_RATES_M_PER_S) > 0.55) & (np.abs(PATH_RATES_M_PER_S) < 1.3)
_WALKING_BAND = (_IS_WALKING_RATE / _IS_WALKING_RATE.sum()).astype(np.float32)
NOISE_QUANTILE = 0.02  # of all frames, as the noise floor of a site without an empty recording
MAX_SHADOWING_DB = 12
MIN_NOISE_RATIO = np.float32(0.3)  # lower powers are clipped: the noise floor has dropped since training


@dataclass(frozen=True)
class LinkPowers:
    """The feature columns: fast power by link and tap, Doppler power of walking by link, slow power by link and tap."""

    links: Sequence[Link]
    noise: Floats  # by column

    @classmethod
    def fit(cls, links: Sequence[Link], frames: Frames, is_empty: NDArray[np.bool_]) -> Self:
        """Estimate the noise floor from the frames with `is_empty`, or else from the quietest frames."""
        noise = []
        for column in compute_link_powers(links, frames).T:
            empty, valid = column[is_empty & (column > 0)], column[column > 0]
            noise.append(np.median(empty) if len(empty) else np.quantile(valid, NOISE_QUANTILE) if len(valid) else 1)
        return cls(links, np.array(noise, np.float32))

    @cached_property
    def tap_link(self) -> Indices:
        """The link index of each column in the fast block, and likewise in the slow block."""
        return np.repeat(np.arange(len(self.links)), [link.tap_count for link in self.links])

    @cached_property
    def column_link(self) -> Indices:
        return np.r_[self.tap_link, np.arange(len(self.links)), self.tap_link]

    def split_blocks(self, powers: Floats) -> list[Floats]:
        """Return views of the fast, the walking and the slow columns."""
        return np.split(powers, [len(self.tap_link), len(self.tap_link) + len(self.links)], axis=-1)

    def scale_inputs(self, powers: Floats, shadowing_db: Floats) -> Floats:
        """Return network inputs: log ratios to the noise, shadowing, and a flag per link. A power of 0 is missing."""
        log_ratios = np.log(np.maximum(powers / self.noise, MIN_NOISE_RATIO)) / 2 - 1
        is_missing = self.split_blocks(powers)[1] == 0
        shadowing = shadowing_db.clip(-MAX_SHADOWING_DB, MAX_SHADOWING_DB) / 2
        return np.concatenate([log_ratios * (powers > 0), shadowing * ~is_missing, is_missing], axis=1)

    def compute_inputs(self, frames: Frames) -> Floats:
        return self.scale_inputs(compute_link_powers(self.links, frames), stack_shadowing(frames))


def stack_shadowing(frames: Frames) -> Floats:
    return np.stack([link.shadowing_db for link in frames.links], axis=1)


def count_inputs(links: Sequence[Link]) -> int:
    """Return the width of `LinkPowers.compute_inputs`."""
    return sum(2 * link.tap_count + 3 for link in links)


def compute_link_powers(links: Sequence[Link], frames: Frames) -> Floats:
    """Return frames × columns, for consecutive frames. A link's columns are 0 until it has a slow covariance."""
    fast, walking, slow = [], [], []
    for link, features in zip(links, frames.links, strict=True):
        gain = (features.gain * (features.noise[:, 1] > 0))[:, None]
        shape = len(frames), link.chain_count, link.tap_count
        fast.append(features.fast_covariance[:, : link.signal_count].real.reshape(shape).sum(axis=1) * gain)
        slow.append(features.slow_covariance[:, : link.signal_count].real.reshape(shape).sum(axis=1) * gain)
        walking.append((features.doppler @ _WALKING_BAND + EPSILON)[:, None] * gain * link.chain_count)
    current = np.concatenate([*fast, *walking], axis=1)
    previous = np.concatenate([current[:1], current[:-1]])
    smoothed = CURRENT_FRAME_WEIGHT * current + (1 - CURRENT_FRAME_WEIGHT) * previous
    return np.concatenate([np.where((current > 0) & (previous > 0), smoothed, current), *slow], axis=1)
