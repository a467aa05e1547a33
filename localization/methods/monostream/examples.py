"""Samples MonoStream's training windows from labelled frames."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from localization.arrays import Floats, Indices
from localization.features.labelled_frames import LabelledFrames

MAX_EXAMPLE_COUNT = 1400
MAX_GAP_FRAMES = 16  # a longer gap is an interruption of the recording, not a pause between bursts
LEAD_IN_FRAMES = 6  # how far a window may start before its label: the approach path is informative


@dataclass(frozen=True)
class Examples:
    labelled: LabelledFrames
    location: Indices  # by frame, or -1
    dwell_frames: Indices  # by frame, the time since the person arrived at that location

    @classmethod
    def from_labelled_frames(cls, labelled: LabelledFrames, location: Indices) -> Self:
        is_arrival = np.r_[True, (np.diff(location) != 0) | (np.diff(labelled.recording_index) != 0)]
        return cls(
            labelled, location, labelled.frame_index - labelled.frame_index[is_arrival][is_arrival.cumsum() - 1] + 1
        )

    @property
    def typical_dwell_frames(self) -> int:
        """Twice the median of `dwell_frames`, since a frame lies on average halfway through its visit."""
        return int(2 * np.median(self.dwell_frames[self.location >= 0]))

    @property
    def has_long_dwells(self) -> bool:
        """Whether the person remained at each location, as opposed to passing through."""
        return self.typical_dwell_frames > 3 * LEAD_IN_FRAMES

    @property
    def is_mostly_walking(self) -> bool:
        return bool(self.labelled.is_walking[self.location >= 0].mean() > 0.5)

    @property
    def valid_frame_fraction(self) -> float:
        """Below 1 for radios that send in bursts."""
        steps = np.diff(self.labelled.frame_index)[np.diff(self.labelled.recording_index) == 0]
        steps = steps[steps <= MAX_GAP_FRAMES]
        return 1 / float(steps.mean()) if len(steps) else 1.0

    def sample_windows(self, window_frames: int, rng: np.random.Generator) -> tuple[list[slice], Indices]:
        """Return windows of 50% to 100% of `window_frames`, and the location at the end of each."""
        recording_index, frame_index = self.labelled.recording_index, self.labelled.frame_index
        location_count = int(self.location.max()) + 1
        max_count = MAX_EXAMPLE_COUNT // location_count
        ends = np.concatenate(
            [self._select_end_frames(location, window_frames, max_count) for location in range(location_count)]
        )
        min_length = max(window_frames // 2, min(window_frames, LEAD_IN_FRAMES))
        lengths = np.minimum(
            rng.integers(min_length, window_frames + 1, len(ends)), self.dwell_frames[ends] + LEAD_IN_FRAMES
        )
        # Invalid frames are absent from the rows, so search on a time axis that also separates the recordings.
        timeline = recording_index * (frame_index.max() + window_frames + 1) + frame_index
        starts = np.searchsorted(timeline, timeline[ends] - lengths, side="right")
        return [slice(start, end + 1) for start, end in zip(starts, ends, strict=True)], self.location[ends]

    def _select_end_frames(self, location: int, window_frames: int, max_count: int) -> Indices:
        """Return evenly spaced frames of `location`, excluding those soon after the arrival."""
        frames = np.flatnonzero(self.location == location)
        if window_frames > LEAD_IN_FRAMES:
            dwell_frames = self.dwell_frames[frames]
            frames = frames[dwell_frames >= min(window_frames // 3, np.median(dwell_frames))]
        return frames[np.linspace(0, len(frames) - 1, min(max_count, len(frames))).astype(np.intp)]


def compute_feature_means(features: Floats) -> Floats:
    """Return each column's mean, ignoring NaN; 0 if it is all NaN."""
    return np.nansum(features, axis=0) / (~np.isnan(features)).sum(axis=0, dtype=np.float32).clip(1)


def impute_missing(features: Floats, means: Floats) -> Floats:
    return np.where(np.isnan(features), means, features)
