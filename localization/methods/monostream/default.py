"""The default preset: an ensemble of joint boosting and kernel ridge regression, on features of the dynamic channel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from localization.arrays import Floats, Tensors
from localization.features.framing import Frames
from localization.features.gait import has_gait
from localization.methods.base import Measurement, MethodContext, ProgressCallback
from localization.methods.monostream.boosting import Stumps, fit_stumps
from localization.methods.monostream.examples import LEAD_IN_FRAMES, Examples
from localization.methods.monostream.features import FeatureExtractor, FeatureSet
from localization.methods.monostream.locations import Locations
from localization.methods.monostream.ridge import KernelRidge
from localization.serialization import add_key_prefix, select_key_prefix

MAX_WINDOW_VALID_FRAMES = 60
ROUND_COUNT = 300
QUICK_ROUND_COUNT = 40
STUMPS_WEIGHT = 0.5
STUMPS_INVERSE_TEMPERATURE = 0.3
INTENSITY_EXPONENT = 3.5
WALKING_WINDOW_FRAMES = 8
WALKING_MEASUREMENT_WEIGHT = 0.15

_KEY_BY_FEATURE_SET = {"slow_covariance": "sway", "fast_covariance": "stir", "doppler": "doppler", "profile": "profile"}


@dataclass(frozen=True)
class EnsembleWeights:
    by_feature_set: dict[FeatureSet, float]  # the stumps use the first
    measurement_weight: float


# By kind of survey: standing at each point, moving within each zone, or walking through each point.
STATIC_POINT = EnsembleWeights({"slow_covariance": 1.0, "profile": 0.15}, 0.5)
ZONE = EnsembleWeights({"slow_covariance": 0.6, "fast_covariance": 0.4, "profile": 0.15}, 0.1)
TRAJECTORY = EnsembleWeights({"doppler": 1.0, "fast_covariance": 0.5, "profile": 0.3}, 1.0)
ENSEMBLES = (STATIC_POINT, ZONE, TRAJECTORY)  # model files store an index into this


@dataclass(frozen=True)
class DefaultEstimator:
    context: MethodContext
    window_frames: int
    weights: EnsembleWeights
    locations: Locations
    extractor: FeatureExtractor
    regressors: dict[FeatureSet, KernelRidge]
    stumps: Stumps

    @classmethod
    def fit(
        cls, context: MethodContext, locations: Locations, examples: Examples, progress: ProgressCallback, quick: bool
    ) -> Self:
        rng, weights, window_frames = np.random.default_rng(context.seed), TRAJECTORY, LEAD_IN_FRAMES
        if examples.has_long_dwells:
            weights = ZONE if examples.is_mostly_walking else STATIC_POINT
            max_window_frames = round(MAX_WINDOW_VALID_FRAMES / examples.valid_frame_fraction)
            window_frames = min(examples.typical_dwell_frames // 2, max_window_frames)
        spans, targets = examples.sample_windows(window_frames, rng)
        windows = [examples.labelled.frames[span] for span in spans]
        extractor = FeatureExtractor.fit(context.links, windows[:: len(windows) // 200 + 1])
        regressors = {}
        for name in _list_feature_sets(weights):
            features = [extractor.apply_gain_jitter(rng).extract_features(name, window) for window in windows]
            regressors[name] = KernelRidge.fit(np.array(features), targets)
        samples = regressors[next(iter(weights.by_feature_set))].samples
        stumps = fit_stumps(samples, targets, QUICK_ROUND_COUNT if quick else ROUND_COUNT, rng, progress)
        return cls(context, window_frames, weights, locations, extractor, regressors, stumps)

    def predict(self, frames: Frames, is_walking: bool) -> Measurement:
        # A walker leaves before a long window fills, but gives a fast covariance like a person swaying at that point.
        if self.weights is STATIC_POINT and is_walking and has_gait(frames[-3 * WALKING_WINDOW_FRAMES :]):
            covariance = self._extract_centred_features("fast_covariance", frames[-WALKING_WINDOW_FRAMES:])
            scores = self.regressors["fast_covariance"].compute_scores(covariance)
            return Measurement(self._compute_intensity(scores), WALKING_MEASUREMENT_WEIGHT)
        weights = self.weights.by_feature_set
        features = {name: self._extract_centred_features(name, frames) for name in weights}
        stump_scores = self.stumps.compute_scores(next(iter(features.values())))
        scores = STUMPS_WEIGHT * softmax(STUMPS_INVERSE_TEMPERATURE * stump_scores)
        scores += sum(weight * self.regressors[name].compute_scores(features[name]) for name, weight in weights.items())
        return Measurement(
            self._compute_intensity(scores),
            self.weights.measurement_weight,
            is_aggregated=self.weights is not TRAJECTORY,
        )

    def _extract_centred_features(self, feature_set: FeatureSet, frames: Frames) -> Floats:
        return self.regressors[feature_set].transform(self.extractor.extract_features(feature_set, frames)[None])

    def _compute_intensity(self, scores: Floats) -> Floats:
        intensity = (scores[0] + 1 / len(self.locations)) @ self._cell_weights
        intensity = (intensity / intensity.max()).clip(1e-3) ** INTENSITY_EXPONENT
        return intensity / intensity.sum()

    @cached_property
    def _cell_weights(self) -> Floats:
        return self.locations.compute_cell_weights(self.context.grid)

    def to_tensors(self) -> Tensors:
        return {"blend": np.array([ENSEMBLES.index(self.weights)])} | add_key_prefix(
            locations=self.locations.to_tensors(),
            modes={str(index): basis for index, basis in enumerate(self.extractor.bases)},
            stumps=self.stumps.to_tensors(),
            **{_KEY_BY_FEATURE_SET[name]: regressor.to_tensors() for name, regressor in self.regressors.items()},
        )

    @classmethod
    def from_tensors(cls, context: MethodContext, window_frames: int, tensors: Tensors) -> Self:
        weights = ENSEMBLES[tensors["blend"].item()]
        locations = Locations.from_tensors(select_key_prefix("locations", tensors))
        extractor = FeatureExtractor(context.links, [tensors[f"modes.{index}"] for index in range(len(context.links))])
        regressors = {
            name: KernelRidge.from_tensors(select_key_prefix(_KEY_BY_FEATURE_SET[name], tensors))
            for name in _list_feature_sets(weights)
        }
        stumps = Stumps.from_tensors(select_key_prefix("stumps", tensors))
        return cls(context, window_frames, weights, locations, extractor, regressors, stumps)


def _list_feature_sets(weights: EnsembleWeights) -> list[FeatureSet]:
    """Return the feature sets that need a regressor. `STATIC_POINT` has an extra one for walkers."""
    return [*weights.by_feature_set, "fast_covariance"] if weights is STATIC_POINT else [*weights.by_feature_set]
