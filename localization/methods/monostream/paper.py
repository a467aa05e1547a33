"""The paper preset: context filters over 500 packets, 700 rounds of joint boosting, and the mean of six points."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from localization.arrays import Floats, Tensors
from localization.features.framing import Frames
from localization.methods.base import Measurement, MethodContext, ProgressCallback
from localization.methods.monostream.boosting import Stumps, fit_stumps
from localization.methods.monostream.context_filters import WINDOW_PACKETS, compute_filter_values
from localization.methods.monostream.examples import Examples, compute_feature_means, impute_missing
from localization.methods.monostream.locations import (
    Locations,
    compute_probabilities,
    estimate_location,
    estimate_position,
)
from localization.serialization import add_key_prefix, select_key_prefix

ROUND_COUNT = 700
QUICK_ROUND_COUNT = 80
MAX_WINDOW_FRAMES = 240  # at any packet rate


@dataclass(frozen=True)
class PaperEstimator:
    context: MethodContext
    window_frames: int
    locations: Locations
    feature_means: Floats  # imputed for a link without packets
    stumps: Stumps

    @classmethod
    def fit(
        cls, context: MethodContext, locations: Locations, examples: Examples, progress: ProgressCallback, quick: bool
    ) -> Self:
        rng, frames = np.random.default_rng(context.seed), examples.labelled.frames
        packets_per_frame = min(link.packet_count.mean() for link in frames.links) * examples.valid_frame_fraction / 2
        window_frames = int(np.ceil(WINDOW_PACKETS / max(packets_per_frame, WINDOW_PACKETS / MAX_WINDOW_FRAMES)))
        spans, targets = examples.sample_windows(window_frames, rng)
        features = np.array([compute_filter_values(frames[span]) for span in spans])
        means = compute_feature_means(features)
        round_count = QUICK_ROUND_COUNT if quick else ROUND_COUNT
        stumps = fit_stumps(impute_missing(features, means), targets, round_count, rng, progress)
        return cls(context, window_frames, locations, means, stumps)

    def predict_probabilities(self, frames: Frames) -> Floats:
        features = impute_missing(compute_filter_values(frames), self.feature_means)
        return compute_probabilities(self.stumps.compute_scores(features[None])[0])

    def predict(self, frames: Frames, is_walking: bool) -> Measurement:
        probabilities = self.predict_probabilities(frames)
        if np.isnan(self.locations.position[estimate_location(probabilities), 0]):
            return Measurement(probabilities @ self._cell_weights, is_aggregated=True)
        position = estimate_position(probabilities, self.locations.position)
        return Measurement(
            self.locations.compute_floor_gaussians(self.context.grid, position[None])[0], is_aggregated=True
        )

    @cached_property
    def _cell_weights(self) -> Floats:
        return self.locations.compute_cell_weights(self.context.grid)

    def to_tensors(self) -> Tensors:
        return {"usual": self.feature_means} | add_key_prefix(
            locations=self.locations.to_tensors(), stumps=self.stumps.to_tensors()
        )

    @classmethod
    def from_tensors(cls, context: MethodContext, window_frames: int, tensors: Tensors) -> Self:
        locations = Locations.from_tensors(select_key_prefix("locations", tensors))
        stumps = Stumps.from_tensors(select_key_prefix("stumps", tensors))
        return cls(context, window_frames, locations, tensors["usual"], stumps)
