"""MonoStream's implementation of the `Method` protocol."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from localization.arrays import Complexes, Floats, Indices, Tensors
from localization.data.dataset import Dataset
from localization.errors import InputError
from localization.features.framing import Frames
from localization.features.labelled_frames import LabelledFrames
from localization.methods.base import Measurement, MethodContext, Preset, ProgressCallback
from localization.methods.monostream.context_filters import ContextFilters
from localization.methods.monostream.default import DefaultEstimator
from localization.methods.monostream.examples import Examples
from localization.methods.monostream.features import extract_snapshots
from localization.methods.monostream.locations import Locations
from localization.methods.monostream.paper import PaperEstimator
from localization.serialization import add_key_prefix, select_key_prefix

ESTIMATOR_CLASSES: dict[Preset, type[DefaultEstimator] | type[PaperEstimator]] = {
    "default": DefaultEstimator,
    "paper": PaperEstimator,
}


@dataclass
class MonoStream:
    context: MethodContext
    filters: ContextFilters | None  # only for the paper preset
    estimator: DefaultEstimator | PaperEstimator | None = None
    window_frames: int = 1
    locates_stationary: bool = True
    radius_scale: float = 1.0
    training_zones: Indices | None = None

    @classmethod
    def from_dataset(cls, context: MethodContext, dataset: Dataset) -> Self:
        rng = np.random.default_rng(context.seed)
        return cls(
            context, ContextFilters.from_dataset(context.links, dataset, rng) if context.preset == "paper" else None
        )

    def extract_features(self, link_index: int, window: Complexes) -> Floats:
        return self.filters.count_packets(link_index, window) if self.filters else extract_snapshots(window)

    def fit(self, labelled: LabelledFrames, device: str, progress: ProgressCallback, quick: bool = False) -> Self:
        if not (labelled.zone_index >= 0).any():
            raise InputError("MonoStream needs labels that name a zone, or a point in an outlined zone.")
        locations, location = Locations.from_labelled_frames(labelled, self.context.grid)
        examples = Examples.from_labelled_frames(labelled, location)
        estimator = ESTIMATOR_CLASSES[self.context.preset].fit(self.context, locations, examples, progress, quick)
        return replace(
            self,
            estimator=estimator,
            window_frames=estimator.window_frames,
            locates_stationary=examples.has_long_dwells,
        )

    def predict(self, frames: Frames, is_walking: bool) -> Measurement:
        assert self.estimator
        return self.estimator.predict(frames, is_walking)

    def to_tensors(self) -> Tensors:
        assert self.estimator
        settings = {"window": np.array([self.window_frames]), "reads_standing": np.array([self.locates_stationary])}
        filters = self.filters.to_tensors() if self.filters else {}
        return settings | add_key_prefix(filters=filters, reader=self.estimator.to_tensors())

    @classmethod
    def from_tensors(cls, context: MethodContext, tensors: Tensors) -> Self:
        filters = (
            ContextFilters.from_tensors(select_key_prefix("filters", tensors)) if context.preset == "paper" else None
        )
        window_frames = tensors["window"].item()
        estimator = ESTIMATOR_CLASSES[context.preset].from_tensors(
            context, window_frames, select_key_prefix("reader", tensors)
        )
        return cls(context, filters, estimator, window_frames, tensors["reads_standing"].item())
