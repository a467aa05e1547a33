"""A method's training set: the concatenated frames of all recordings, with per-frame labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from localization.arrays import Floats, Indices
from localization.data.dataset import Dataset
from localization.data.plan import EMPTY, Plan
from localization.features.framing import Frames
from localization.features.timing import FRAME_S

UNLABELLED_ZONE_INDEX = -1
EMPTY_ZONE_INDEX = -2


@dataclass(frozen=True)
class LabelledFrames:
    """Every array has one row per frame."""

    plan: Plan
    frames: Frames
    recording_index: Indices  # into `Dataset.recordings`
    frame_index: Indices  # within the recording
    zone_index: Indices  # into `plan.zones`, or `UNLABELLED_ZONE_INDEX` or `EMPTY_ZONE_INDEX`
    point: Floats  # frames × (x, y); NaN without a point label
    is_walking: NDArray[np.bool_]

    def __len__(self) -> int:
        return len(self.zone_index)

    def __getitem__(self, index: NDArray[np.bool_] | slice) -> Self:
        columns: list[NDArray[Any]] = [
            self.recording_index,
            self.frame_index,
            self.zone_index,
            self.point,
            self.is_walking,
        ]
        return type(self)(self.plan, self.frames[index], *(column[index] for column in columns))

    @property
    def segments(self) -> list[slice]:
        """The ranges of consecutive frames."""
        return self.split_segments(1)

    def split_segments(self, max_step_frames: int) -> list[slice]:
        """Split at each recording boundary, and wherever `frame_index` increases by more than `max_step_frames`."""
        is_boundary = (np.diff(self.recording_index) != 0) | (np.diff(self.frame_index) > max_step_frames)
        boundaries = np.flatnonzero(is_boundary) + 1
        return [slice(start, end) for start, end in pairwise([0, *boundaries.tolist(), len(self)]) if end > start]

    @classmethod
    def from_dataset(cls, dataset: Dataset, frames_by_recording: Sequence[Frames]) -> Self:
        """Apply `dataset.labels` to the frames, and drop the frames in which no link has packets."""
        frame_counts = [len(frames) for frames in frames_by_recording]
        recording_index = np.repeat(np.arange(len(frame_counts)), frame_counts)
        frame_index = np.concatenate([np.arange(count) for count in frame_counts])
        zone_index = np.full(len(frame_index), UNLABELLED_ZONE_INDEX)
        point = np.full((len(frame_index), 2), np.nan, np.float32)
        index_by_recording = {recording.name: index for index, recording in enumerate(dataset.recordings)}
        index_by_zone = {zone.name: index for index, zone in enumerate(dataset.plan.zones)} | {
            EMPTY: EMPTY_ZONE_INDEX,
            None: UNLABELLED_ZONE_INDEX,
        }
        for label in dataset.labels:
            # A label shorter than one frame applies to the nearest frame.
            start, end = label.start / FRAME_S - 0.5, max(label.end / FRAME_S - 0.5, label.start / FRAME_S + 0.5)
            mask = (
                (recording_index == index_by_recording[label.recording]) & (frame_index >= start) & (frame_index < end)
            )
            zone_index[mask] = index_by_zone[
                label.zone or (label.point and dataset.plan.find_nearest_zone(label.point))
            ]
            point[mask] = label.point or np.nan
        frames, is_occupied = Frames.concatenate(frames_by_recording), zone_index != EMPTY_ZONE_INDEX
        labelled = cls(dataset.plan, frames, recording_index, frame_index, zone_index, point, is_walking=is_occupied)
        return labelled[frames.is_valid.max(axis=1)]
