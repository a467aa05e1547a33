"""The default network's input: each link's fast and slow motion statistics, which are additive over people."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh

from localization.arrays import EPSILON, Complexes, Floats, Tensors
from localization.features.framing import Frames, LinkFeatures
from localization.features.labelled_frames import LabelledFrames
from localization.features.preprocessing import PATH_RATES_M_PER_S, Link
from localization.serialization import dump_attributes, load_attributes

MAX_COMPONENT_COUNT = 64
RATE_BIN_COUNT = 18
CURRENT_FRAME_WEIGHT = np.float32(0.6)  # in the fast covariance; the previous frame has the remainder
_RATE_BINNING = np.eye(RATE_BIN_COUNT, dtype=np.float32)[
    np.arange(len(PATH_RATES_M_PER_S)) * RATE_BIN_COUNT // len(PATH_RATES_M_PER_S)
]
_ATTRIBUTE_BY_KEY = {
    "usual_powers": "power_mean",
    "power_scale": "power_scale",
    "basis": "basis",
    "usual_angles": "angle_mean",
}


class MotionFeatures(NamedTuple):
    """One link's features, a row per sample. A row of zeros is missing: no packets, or no walking."""

    fast: Complexes  # covariances within a frame
    slow: Complexes  # covariances over `SLOW_WINDOW_FRAMES`
    doppler: Floats

    @classmethod
    def from_link_features(cls, features: LinkFeatures) -> Self:
        previous = np.concatenate([features.fast_covariance[:1], features.fast_covariance[:-1]])
        fast = CURRENT_FRAME_WEIGHT * features.fast_covariance + (1 - CURRENT_FRAME_WEIGHT) * previous
        return cls(fast * features.is_valid[:, None], features.slow_covariance, features.doppler)


def get_block_sizes(link: Link) -> list[int]:
    """Return the sizes of (validity flag, powers, angles). A link has them for both covariances, and then Doppler."""
    angle_count = 2 * (len(link.pair_indices[0]) - link.signal_count)
    return [1, link.tap_count + link.chain_count, min(MAX_COMPONENT_COUNT, angle_count)]


@dataclass(frozen=True)
class Whitener:
    """Standardises one link's motion features: log powers, angles between signals, and the Doppler spectrum."""

    link: Link
    power_mean: Floats
    power_scale: Floats
    basis: Floats  # principal components of the angles
    angle_mean: Floats  # in that basis

    @classmethod
    def fit(cls, link: Link, covariances: Complexes) -> Self:
        is_valid = covariances[:, 0].real > 0
        powers, angles = _split_covariances(link, covariances[is_valid] if is_valid.sum() > 1 else covariances)
        angle_count, centred = angles.shape[1], angles - angles.mean(axis=0)
        index_range = (angle_count - get_block_sizes(link)[2], angle_count - 1)
        variances, basis = eigh(centred.T @ centred / np.float32(len(angles)), subset_by_index=index_range)
        basis = np.ascontiguousarray(basis / np.sqrt(variances.mean() + EPSILON))
        power_scale = powers.std(axis=0).mean(keepdims=True) + np.float32(1e-3)
        return cls(link, powers.mean(axis=0), power_scale, basis, angles.mean(axis=0) @ basis)

    def transform_covariances(self, covariances: Complexes) -> tuple[Floats, Floats]:
        """Return the standardised log powers, and the angles' principal components."""
        powers, angles = _split_covariances(self.link, covariances)
        return (powers - self.power_mean) / self.power_scale, angles @ self.basis - self.angle_mean

    def transform(self, features: MotionFeatures) -> Floats:
        covariances = np.concatenate([features.fast, features.slow])
        is_valid = covariances[:, :1].real > 0
        blocks = np.concatenate([is_valid, *self.transform_covariances(covariances)], axis=1) * is_valid
        rates, row_count = features.doppler @ _RATE_BINNING, len(features.fast)
        rates = 2 * np.sqrt(RATE_BIN_COUNT * rates / (rates.sum(axis=1, keepdims=True) + EPSILON)) - 1.5
        return np.concatenate([blocks[:row_count], blocks[row_count:], rates * is_valid[:row_count]], axis=1)

    def to_tensors(self) -> Tensors:
        return dump_attributes(self, _ATTRIBUTE_BY_KEY)

    @classmethod
    def from_tensors(cls, link: Link, tensors: Tensors) -> Self:
        return cls(link, **load_attributes(tensors, _ATTRIBUTE_BY_KEY))


def fit_whiteners(links: Sequence[Link], labelled: LabelledFrames) -> list[Whitener]:
    """Fit one whitener per link, on the frames with walking."""
    return [
        Whitener.fit(link, MotionFeatures.from_link_features(features).fast[labelled.is_walking])
        for link, features in zip(links, labelled.frames.links, strict=True)
    ]


def whiten_features(whiteners: Sequence[Whitener], features_by_link: Iterable[MotionFeatures]) -> Floats:
    pairs = zip(whiteners, features_by_link, strict=True)
    return np.concatenate([whitener.transform(features) for whitener, features in pairs], axis=1)


def whiten_frames(whiteners: Sequence[Whitener], frames: Frames) -> Floats:
    return whiten_features(whiteners, map(MotionFeatures.from_link_features, frames.links))


def _split_covariances(link: Link, covariances: Complexes) -> tuple[Floats, Floats]:
    """Return the log powers by tap and by chain, and the correlation coefficients ("angles") as real pairs."""
    power = covariances[:, : link.signal_count].real + EPSILON
    by_chain, scale = power.reshape(-1, link.chain_count, link.tap_count), 1 / np.sqrt(power)
    first, second = (scale.take(indices[link.signal_count :], axis=1) for indices in link.pair_indices)
    powers = np.log(np.concatenate([by_chain.sum(axis=1), by_chain.sum(axis=2)], axis=1))
    return powers, (covariances[:, link.signal_count :] * (first * second)).view(np.float32)
