"""The classes that the labels define, and the paper's discrete and continuous estimators over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from localization.arrays import Floats, Indices, Tensors
from localization.features.labelled_frames import LabelledFrames
from localization.geometry.grid import Grid
from localization.serialization import dump_attributes, load_attributes

MAX_POINT_COUNT = 80  # boosting is quadratic in this; further points merge with the nearest
MERGE_RADIUS_M = 0.15
FLOOR_TOLERANCE_M = 1.5  # vertical
AVERAGED_POINT_COUNT = 6  # the paper's k
ZONE_SEPARATION_M = 1e3  # artificial offset that prevents merging across zones

_ATTRIBUTE_BY_KEY = {"zone": "zone", "position": "position"}


@dataclass(frozen=True)
class Locations:
    """Every labelled point, and every zone that has labels without a point."""

    zone: Indices
    position: Floats  # locations × (x, y, floor elevation); NaN for a whole zone

    def __len__(self) -> int:
        return len(self.zone)

    @classmethod
    def from_labelled_frames(cls, labelled: LabelledFrames, grid: Grid) -> tuple[Self, Indices]:
        """Return the locations, and each frame's location index or -1."""
        has_zone = labelled.zone_index >= 0
        zone, elevation = labelled.zone_index[has_zone], grid.position[grid.zone_one_hot.argmax(axis=0), 2]
        position = np.c_[labelled.point[has_zone], elevation[zone]]
        position[np.isnan(position).any(axis=1)] = np.nan
        points = np.c_[zone * ZONE_SEPARATION_M, np.nan_to_num(position[:, :2], nan=ZONE_SEPARATION_M)]
        selected, nearest = _sample_farthest_points(points, MAX_POINT_COUNT + len(elevation))
        location = np.full(len(labelled), -1)
        location[has_zone] = nearest
        centroids = [position[nearest == index].mean(axis=0) for index in range(len(selected))]
        return cls(zone[selected], np.array(centroids, np.float32)), location

    @cached_property
    def sigma_m(self) -> float:
        """The width of a point's Gaussian, proportional to the median nearest-neighbour distance."""
        points = self.position[~np.isnan(self.position[:, 0])]
        if len(points) < 2:
            return 1.0
        return 0.7 * float(np.median(np.sort(np.linalg.norm(points[:, None] - points, axis=2))[:, 1]))

    def compute_cell_weights(self, grid: Grid) -> Floats:
        """Return locations × cells, normalised by row: a Gaussian around a point, or uniform over a zone."""
        weights = (grid.zone_one_hot / grid.zone_one_hot.sum(axis=0)).T[self.zone]
        if (is_point := ~np.isnan(self.position[:, 0])).any():
            weights[is_point] = self.compute_floor_gaussians(grid, self.position[is_point])
        return weights

    def compute_floor_gaussians(self, grid: Grid, positions: Floats) -> Floats:
        """Return positions × cells: normalised Gaussians, each truncated to its floor."""
        is_same_floor = np.abs(grid.position[:, 2] - positions[:, 2:]) < FLOOR_TOLERANCE_M
        weights = grid.compute_gaussians(positions, self.sigma_m) * is_same_floor
        return weights / weights.sum(axis=1, keepdims=True)

    def to_tensors(self) -> Tensors:
        return dump_attributes(self, _ATTRIBUTE_BY_KEY)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(**load_attributes(tensors, _ATTRIBUTE_BY_KEY))


def compute_probabilities(scores: Floats) -> Floats:
    """Normalise the positive `scores`. If there are none, the highest gets all the mass."""
    confidence = scores.clip(0) if scores.max() > 0 else (scores == scores.max()).astype(np.float32)
    return confidence / confidence.sum()


def estimate_location(probabilities: Floats) -> int:
    """The discrete estimator."""
    return int(probabilities.argmax())


def estimate_position(probabilities: Floats, positions: Floats) -> Floats:
    """The continuous estimator: the weighted mean of the most probable points on the discrete estimate's floor.

    The discrete estimate must be a point.
    """
    same_floor = np.flatnonzero(positions[:, 2] == positions[estimate_location(probabilities), 2])
    best = same_floor[np.argsort(-probabilities[same_floor], kind="stable")[:AVERAGED_POINT_COUNT]]
    return probabilities[best] @ positions[best] / probabilities[best].sum()


def _sample_farthest_points(points: Floats, max_count: int) -> tuple[list[int], Indices]:
    """Farthest-point sampling. Return the selected rows, and for each row the index of its nearest selection."""
    selected: list[int] = []
    min_distance, nearest = np.full(len(points), np.inf), np.zeros(len(points), np.intp)
    while len(selected) < max_count and min_distance.max() > MERGE_RADIUS_M:
        selected.append(int(min_distance.argmax()))
        distance = np.linalg.norm(points - points[selected[-1]], axis=1)
        nearest[distance < min_distance] = len(selected) - 1
        min_distance = np.minimum(min_distance, distance)
    return selected, nearest
