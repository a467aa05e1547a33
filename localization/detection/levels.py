"""The statistics that presence is detected from. A level is a motion power over the link's noise power.

The fast level is Doppler power at walking rates. The slow level is the variance of the static channel over a few
seconds, which breathing raises too. A signature is the static channel's frequency profile in the delay domain, averaged
over a block of frames; the distance between two signatures is a level as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from localization.arrays import EPSILON, Complexes, Floats
from localization.detection.config import count_frames
from localization.features.framing import Frames
from localization.features.outliers import compute_frequency_profiles
from localization.features.preprocessing import PATH_RATES_M_PER_S, Link

_WALKING_BINS = (np.abs(PATH_RATES_M_PER_S) > 0.3) & (np.abs(PATH_RATES_M_PER_S) < 3)
_BREATHING_BINS = np.abs(PATH_RATES_M_PER_S) < 0.2
BREATHING_LEAKAGE = 0.02  # spectral leakage of strong breathing into the walking bins
WALKING_BIN_WEIGHTS = (
    _WALKING_BINS / _WALKING_BINS.sum() - BREATHING_LEAKAGE * _BREATHING_BINS / _BREATHING_BINS.sum()
).astype(np.float32)
BLOCK_FRAMES = count_frames(2)


@dataclass(frozen=True)
class Powers:
    """Every array is frames × links. All but `fast` are 0 until a link has a noise estimate, and without packets."""

    fast: Floats  # averaged with the previous frame's
    slow: Floats
    noise: Floats
    slow_noise_fraction: Floats
    gain: Floats
    shadowing_db: Floats

    @classmethod
    def from_frames(cls, links: Sequence[Link], frames: Frames) -> Self:
        noise, slow_noise_fraction = np.stack([features.noise.T for features in frames.links], axis=2)
        fast = np.stack([features.doppler for features in frames.links], axis=1) @ WALKING_BIN_WEIGHTS
        slow = [
            features.slow_covariance[:, : link.signal_count].real.sum(axis=1) / link.signal_count
            for link, features in zip(links, frames.links, strict=True)
        ]
        gain, shadowing_db = np.array([(features.gain, features.shadowing_db) for features in frames.links]).transpose(
            1, 2, 0
        )
        fast = (fast + np.concatenate([fast[:1], fast[:-1]])) / 2
        return cls(fast, np.stack(slow, axis=1), noise, slow_noise_fraction, gain, shadowing_db)

    def __getitem__(self, index: slice | NDArray[Any]) -> Self:
        return type(self)(*(array[index] for array in vars(self).values()))

    @property
    def is_valid(self) -> NDArray[np.bool_]:
        return self.slow_noise_fraction > 0

    def compute_levels(self, noise: Floats) -> Floats:
        """Return frames × links × (fast, slow), or -1 where a link is not valid."""
        levels = np.stack([self.fast / (noise + EPSILON), self.slow / (noise * self.slow_noise_fraction + EPSILON)], 2)
        levels[~self.is_valid] = -1
        return levels


@dataclass(frozen=True)
class Block:
    """The static channel during up to `BLOCK_FRAMES` frames. A link without valid frames has NaN."""

    signature: Complexes  # the links' signals, concatenated
    noise: Floats  # by link, the noise power of one frame's static channel

    @classmethod
    def from_magnitudes(cls, links: Sequence[Link], magnitudes: Sequence[Floats], static_noise: Floats) -> Self:
        """`magnitudes` is frames × chains × bands by link. `static_noise` is frames × links, and 0 where invalid."""
        valid_counts = (static_noise > 0).sum(axis=0, dtype=np.float32)
        mask = np.where(valid_counts > 0, np.float32(1), np.float32(np.nan))
        signals = []
        for link, link_magnitudes, link_mask in zip(links, magnitudes, mask, strict=True):
            profile = compute_frequency_profiles(link_magnitudes.sum(axis=0))
            signals.append(link.transform_to_delay_domain(profile.astype(np.complex64)) * link_mask)
        # Missing frames make the mean noisier.
        noise = static_noise.sum(axis=0) * BLOCK_FRAMES / np.square(valid_counts * mask)
        return cls(np.concatenate(signals), noise)

    def compute_distances(self, links: Sequence[Link], signature: Complexes) -> Floats:
        """Return each link's mean squared distance from `signature`, over `noise`."""
        counts = np.array([link.signal_count for link in links])
        sums: Floats = np.add.reduceat(np.abs(self.signature - signature) ** 2, counts.cumsum() - counts)
        return sums / (counts.astype(np.float32) * self.noise)
