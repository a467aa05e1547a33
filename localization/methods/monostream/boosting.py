"""Joint boosting (Torralba, Murphy and Freeman, 2004): one classifier per location, built from shared decision stumps.

Each stump thresholds a Haar-like feature: the difference between two columns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from localization.arrays import Floats, Indices, Tensors
from localization.methods.base import ProgressCallback
from localization.serialization import dump_attributes, load_attributes

CANDIDATES_PER_ROUND = 1500  # random stumps, instead of an exhaustive search over pairs and thresholds

_ATTRIBUTE_BY_KEY = {"pairs": "pairs", "thresholds": "thresholds", "votes": "votes", "bias": "bias"}


@dataclass(frozen=True)
class Stumps:
    pairs: NDArray[np.int64]  # rounds × 2 column indices
    thresholds: Floats
    votes: Floats  # rounds × locations: added above the threshold; 0 for locations that do not share the stump
    bias: Floats  # by location

    def compute_scores(self, features: Floats) -> Floats:
        """Return samples × locations. A score above 0 is a positive classification."""
        is_above = features[:, self.pairs[:, 0]] - features[:, self.pairs[:, 1]] > self.thresholds
        return is_above.astype(np.float32) @ self.votes + self.bias

    def to_tensors(self) -> Tensors:
        return dump_attributes(self, _ATTRIBUTE_BY_KEY)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(**load_attributes(tensors, _ATTRIBUTE_BY_KEY))


def fit_stumps(
    features: Floats,
    locations: Indices,
    round_count: int,
    rng: np.random.Generator,
    progress: ProgressCallback = lambda fraction: None,
) -> Stumps:
    """GentleBoost: each round fits one stump, and the subset of locations that share it, by weighted least squares."""
    columns = np.ascontiguousarray(features.T)
    location_count = int(locations.max()) + 1
    targets = np.where(locations == np.arange(location_count)[:, None], 1, -1).astype(np.float32)  # locations × samples
    scores = np.zeros_like(targets)
    stumps = Stumps(
        np.zeros((round_count, 2), np.int64),
        np.zeros(round_count, np.float32),
        np.zeros((round_count, location_count), np.float32),
        np.zeros(location_count, np.float32),
    )
    for round_index in range(round_count):
        pairs = rng.integers(len(columns), size=(CANDIDATES_PER_ROUND, 2))
        values = columns[pairs[:, 0]] - columns[pairs[:, 1]]
        thresholds = values[np.arange(CANDIDATES_PER_ROUND), rng.integers(len(locations), size=CANDIDATES_PER_ROUND)]
        is_above = (values > thresholds[:, None]).astype(np.float32)

        margins = targets * scores
        weights = np.exp(np.maximum(margins.min() - margins, -25))  # the lower bound avoids slow denormal arithmetic
        statistics = np.stack([weights, weights * targets])  # sufficient for least squares, once summed
        total_sums = statistics.sum(axis=2)
        upper_sums = (statistics.reshape(2 * location_count, -1) @ is_above.T).reshape(2, location_count, -1)
        best, is_sharing = _select_shared_stump(upper_sums, total_sums)

        upper_mean = _compute_mean_target(upper_sums[:, is_sharing, best].sum(axis=1))
        lower_mean = _compute_mean_target((total_sums - upper_sums[:, :, best])[:, is_sharing].sum(axis=1))
        bias = np.where(is_sharing, lower_mean, _compute_mean_target(total_sums))
        stumps.pairs[round_index], stumps.thresholds[round_index] = pairs[best], thresholds[best]
        stumps.votes[round_index] = is_sharing * (upper_mean - lower_mean)
        stumps.bias[:] += bias
        scores += np.outer(stumps.votes[round_index], is_above[best]) + bias[:, None]
        progress((round_index + 1) / round_count)
    return stumps


def _select_shared_stump(upper_sums: Floats, total_sums: Floats) -> tuple[int, NDArray[np.bool_]]:
    """Greedy forward selection of locations, reselecting the stump at each size. Return the best stump and subset."""
    constant_gains = _compute_gain(total_sums)  # of a location that does not share the stump
    remaining = np.arange(upper_sums.shape[1])
    shared_upper, shared_total = np.zeros_like(upper_sums[:, :1]), np.zeros_like(total_sums[:, :1, None])
    is_sharing, forgone_gain = np.zeros(len(remaining), bool), 0.0
    best_gain, best = -np.inf, (0, is_sharing)
    while len(remaining):
        upper, total = shared_upper + upper_sums[:, remaining], shared_total + total_sums[:, remaining, None]
        gains = _compute_gain(upper) + _compute_gain(total - upper) - constant_gains[remaining, None]
        added, stump = divmod(int(gains.argmax()), gains.shape[1])
        is_sharing[remaining[added]] = True
        if gains[added, stump] - forgone_gain > best_gain:
            best_gain, best = gains[added, stump] - forgone_gain, (stump, is_sharing.copy())
        shared_upper, shared_total = upper[:, added, None], total[:, added, None]
        forgone_gain += constant_gains[remaining[added]]
        remaining = np.delete(remaining, added)
    return best


def _compute_mean_target(sums: Floats) -> Floats:
    return np.asarray(np.clip(sums[1] / (np.abs(sums[0]) + 1e-12), -1, 1))


def _compute_gain(sums: Floats) -> Floats:
    """Return the reduction in weighted squared error from predicting the mean target."""
    return np.asarray(sums[1] * _compute_mean_target(sums))
