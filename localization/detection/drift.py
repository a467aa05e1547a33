"""Detects drift of the static channel, by correlating its frequency profile with that of the training data.

People change the static channel too. A walker's shadow averages out, but that of seated people does not, so a mismatch
counts only while somebody walks or the site is vacant. A single link is blamed only on the evidence of a vacant site.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from localization.arrays import Floats
from localization.detection.presence import UNDECIDED_PROBABILITY, VACANT_PROBABILITY, Activity
from localization.features.framing import Frames
from localization.features.outliers import compute_frequency_profiles

# Moved furniture leaves most links above 0.8, and another building gives about 0.3.
DRIFT_CORRELATION = 0.6
OUT_OF_DISTRIBUTION_CORRELATION = 0.45
# Regularises the correlation. Fading this shallow is mostly the person's reflection, so two such profiles match.
FLAT_FADING_DEPTH = 0.03
AVERAGING_OBSERVATIONS = 60
MIN_OBSERVATIONS = 3
MIN_UNCORRELATED_FRACTION = 0.1  # of the links; in a mesh, furniture alone decorrelates a few


def compute_channel_profiles(frames: Frames) -> list[Floats]:
    """Return, by link, the frequency profile of the static channel's mean magnitudes; 0 without packets."""
    return [compute_frequency_profiles(np.abs(link.static).sum(axis=0)) for link in frames.links]


@dataclass
class _MovingAverages:
    """One moving average per link index."""

    means: dict[int, float] = field(default_factory=dict)
    counts: dict[int, int] = field(default_factory=dict)  # saturate at `AVERAGING_OBSERVATIONS`

    def add_value(self, link_index: int, value: float) -> None:
        self.counts[link_index] = min(self.counts.get(link_index, 0) + 1, AVERAGING_OBSERVATIONS)
        mean = self.means.get(link_index, value)
        self.means[link_index] = mean + (value - mean) / self.counts[link_index]

    def decay_weight(self, link_index: int) -> None:
        """Reduce the link's count by one, and forget the link at zero."""
        if self.counts.get(link_index, 0) > 1:
            self.counts[link_index] -= 1
        elif link_index in self.counts:
            del self.counts[link_index], self.means[link_index]

    @property
    def is_established(self) -> bool:
        return max(self.counts.values(), default=0) >= MIN_OBSERVATIONS


@dataclass
class DriftDetector:
    correlations: _MovingAverages = field(default_factory=_MovingAverages)
    vacant_correlations: _MovingAverages = field(default_factory=_MovingAverages)

    def update_correlations(self, training_profiles: Sequence[Floats], frames: Frames, activity: Activity) -> None:
        is_walking = activity.is_walking and activity.probability > UNDECIDED_PROBABILITY
        profile_pairs = zip(training_profiles, compute_channel_profiles(frames), strict=True)
        for link_index, (reference, current) in enumerate(profile_pairs):
            if not (norm := np.linalg.norm(reference) * np.linalg.norm(current)):
                self.correlations.decay_weight(link_index)
                self.vacant_correlations.decay_weight(link_index)
                continue
            regulariser = reference.size * FLAT_FADING_DEPTH**2
            correlation = float((np.vdot(reference, current) + regulariser) / (norm + regulariser))
            is_unshadowed = correlation >= DRIFT_CORRELATION or activity.probability < VACANT_PROBABILITY
            if is_unshadowed:
                self.vacant_correlations.add_value(link_index, correlation)
            if is_unshadowed or is_walking:
                self.correlations.add_value(link_index, correlation)

    @property
    def is_out_of_distribution(self) -> bool:
        """Whether no link resembles the training data."""
        return self.correlations.is_established and (
            max(self.correlations.means.values()) < OUT_OF_DISTRIBUTION_CORRELATION
        )

    def compute_decorrelation(self, max_per_link: float) -> float:
        """Return the mean over links of `1 - correlation`, with each term capped at `max_per_link`."""
        means = self.correlations.means
        return sum(min(1 - correlation, max_per_link) for correlation in means.values()) / max(len(means), 1)

    def find_drifted_links(self) -> list[int]:
        """Return link indices; none while the links match on average, since the model tolerates one mild change."""
        if self.is_out_of_distribution:
            return sorted(self.correlations.means)
        if not self.vacant_correlations.is_established:
            return []
        means = self.vacant_correlations.means
        values = np.array(list(means.values()))
        uncorrelated_fraction = np.mean(values < OUT_OF_DISTRIBUTION_CORRELATION / 2)
        if uncorrelated_fraction < MIN_UNCORRELATED_FRACTION and values.mean() >= DRIFT_CORRELATION:
            return []
        return sorted(index for index, correlation in means.items() if correlation < DRIFT_CORRELATION)
