"""Soft spatial gating: which part of an intensity map can belong to a track."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from localization.arrays import Floats
from localization.geometry.grid import ZONE_SEPARATION_M, Grid
from localization.geometry.motion_model import normalise_weights

CROSS_ZONE_DISTANCE_FACTOR = 1.5


class GatingKernel:
    """Weights that are 1 within `radius_m` and fall to 0 at twice that, sooner across walls and floors."""

    def __init__(self, grid: Grid, radius_m: float) -> None:
        cells, patches = (
            # Cells without a position lie far from all others, and near only their own patch.
            np.where(np.isnan(position), -ZONE_SEPARATION_M * (zone[:, None] + 1), position * [1, 1, 2])
            for position, zone in ((grid.position, grid.zone), (grid.patch_position, grid.patch_zone))
        )
        pairs = KDTree(cells).sparse_distance_matrix(KDTree(patches), 2 * radius_m, output_type="ndarray")
        cell, patch = pairs["i"], pairs["j"]
        distance = pairs["v"] * np.where(grid.zone[cell] == grid.patch_zone[patch], 1, CROSS_ZONE_DISTANCE_FACTOR)
        weights = np.clip(2 - distance / radius_m, 0, 1).astype(np.float32)
        self._patch = grid.patch
        self._weights = csr_array((weights, (cell, patch)), shape=(len(cells), len(patches)))

    def compute_gate(self, weights: Floats) -> Floats:
        """Return, by cell, the kernel-weighted sum of `weights` in its neighbourhood."""
        return self._weights @ np.bincount(self._patch, weights).astype(np.float32)

    def extract_peak(self, intensity: Floats) -> Floats:
        """Return a belief: `intensity`, gated around its densest neighbourhood and normalised."""
        density = self.compute_gate(intensity) * (intensity > 0)
        return normalise_weights(intensity * self.compute_gate((density == density.max()).astype(np.float32)))
