"""Kernel ridge regression from features to locations. Unlike stumps, it interpolates smoothly between locations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from localization.arrays import EPSILON, Floats, Indices, Tensors
from localization.methods.monostream.examples import compute_feature_means, impute_missing
from localization.serialization import dump_attributes, load_attributes

REGULARISATION = 0.3

_ATTRIBUTE_BY_KEY = {"centre": "feature_means", "samples": "samples", "coefficients": "coefficients"}


@dataclass(frozen=True)
class KernelRidge:
    feature_means: Floats
    samples: Floats  # centred
    coefficients: Floats  # samples × locations

    @classmethod
    def fit(cls, features: Floats, locations: Indices) -> Self:
        """Fit with balanced class weights, so that a location's influence does not depend on its sample count."""
        means = compute_feature_means(features)
        samples = impute_missing(features, means) - means
        counts = np.bincount(locations)
        targets = np.eye(len(counts), dtype=np.float32)[locations] - np.float32(1 / len(counts))
        kernel = cls(means, samples, targets)._compute_kernel(samples)
        kernel[np.diag_indices_from(kernel)] += REGULARISATION * counts[locations] / counts.mean()
        return cls(
            means, samples, np.ascontiguousarray(linalg.solve(kernel, targets, assume_a="pos", overwrite_a=True))
        )

    def transform(self, features: Floats) -> Floats:
        """Impute and centre `features`."""
        return impute_missing(features, self.feature_means) - self.feature_means

    def compute_scores(self, centred_features: Floats) -> Floats:
        """Return rows × locations: probability minus the uniform prior. It tends to 0 far from all samples."""
        return self._compute_kernel(centred_features) @ self.coefficients

    def to_tensors(self) -> Tensors:
        return dump_attributes(self, _ATTRIBUTE_BY_KEY)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(**load_attributes(tensors, _ATTRIBUTE_BY_KEY))

    @cached_property
    def _squared_norms(self) -> Floats:
        return np.vecdot(self.samples, self.samples)

    def _compute_kernel(self, features: Floats) -> Floats:
        """The Gaussian kernel, with the samples' mean squared norm as its bandwidth."""
        squared_distances = np.vecdot(features, features)[:, None] + self._squared_norms - 2 * features @ self.samples.T
        return np.exp(-(squared_distances / (self._squared_norms.mean() + EPSILON)).clip(0, 50))
