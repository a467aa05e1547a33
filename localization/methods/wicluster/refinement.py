"""Refines a grid trajectory in continuous coordinates, by iteratively reweighted least squares.

The grid resolves zones, but quantises every displacement. In continuous coordinates each displacement can match its
Doppler shifts to a few centimetres, while doors, walls and loop closures bound the accumulated error.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import cg

from localization.arrays import EPSILON, Doubles, Floats, Indices
from localization.data.plan import Plan
from localization.features.labelled_frames import LabelledFrames
from localization.features.preprocessing import PATH_RATES_M_PER_S
from localization.features.timing import FRAME_S
from localization.geometry.motion_model import compute_path_gradients, compute_rate_likelihood

REFINEMENT_ITERATION_COUNT = 8
LOOP_CLOSURES_PER_FRAME = 5
LOOP_CLOSURE_OUTLIER_M = 0.35  # scale of the Cauchy weight
WALL_MARGIN_M = 0.25  # half a body's width
# Standard deviations of the residuals.
RATE_SIGMA_M_PER_S = 0.15
SMOOTHNESS_SIGMA_M = 0.15  # of the second difference
LOOP_CLOSURE_SIGMA_M = 0.7
GRID_SIGMA_M = 3.0  # large, since the grid's errors are correlated over hundreds of frames
DOOR_SIGMA_M = 0.2
WALL_SIGMA_M = 0.2
POINT_SIGMA_M = 0.3

# Weighted linear equations in the flattened (x, y) of all frames: matrix, right-hand side, weights.
Equations = tuple[sparse.csr_array, NDArray[Any], NDArray[Any]]


def refine_trajectory(
    labelled: LabelledFrames, endpoints: Floats, zone: Indices, position: Floats, neighbours: Indices
) -> Floats:
    optimiser = _TrajectoryOptimiser(labelled, endpoints, zone, position, neighbours)
    for iteration in range(REFINEMENT_ITERATION_COUNT):
        optimiser.run_iteration(rate_bandwidth=max(0.3, 0.8 * 0.7**iteration))
    return np.where(np.isnan(position), np.nan, optimiser.position).astype(np.float32)


class _TrajectoryOptimiser:
    def __init__(
        self, labelled: LabelledFrames, endpoints: Floats, zone: Indices, position: Floats, neighbours: Indices
    ) -> None:
        self.endpoints, self.position = endpoints, np.nan_to_num(position).astype(float)
        self.identity = identity = sparse.eye_array(len(zone), format="csr")
        has_position = ~np.isnan(position[:, 0])
        is_connected = has_position[1:] & has_position[:-1]  # each frame to the next
        is_connected[[segment.start - 1 for segment in labelled.segments[1:]]] = False

        self.interior_frames = interior = np.flatnonzero(is_connected[1:] & is_connected[:-1]) + 1
        self.velocity_operator = (identity[interior + 1] - identity[interior - 1]) / (2 * FRAME_S)
        doppler = np.stack([link.doppler[interior] for link in labelled.frames.links], axis=1)
        self.rate_likelihood = compute_rate_likelihood(doppler, exponent=2, outlier_fraction=0)
        nearest = neighbours[:, :LOOP_CLOSURES_PER_FRAME]
        rows, ranks = np.nonzero((nearest >= 0) & has_position[:, None] & has_position[nearest])
        self.loop_closure_operator = identity[rows] - identity[nearest[rows, ranks]]

        crossings = np.flatnonzero(is_connected & (zone[1:] != zone[:-1]))
        is_in_doorway = np.isin(np.arange(len(zone)), crossings[:, None] + np.arange(-4, 5))
        self.confined_frames = np.flatnonzero(has_position & ~is_in_doorway)
        outlines = [shapely.Polygon(plan_zone.polygon) for plan_zone in labelled.plan.zones]
        insets = shapely.buffer(outlines, -WALL_MARGIN_M)
        self.confining_polygons = np.where(shapely.is_empty(insets), outlines, insets)[zone[self.confined_frames]]

        door_frames, door_positions = self._match_doors(labelled.plan, zone, crossings)
        point_frames = np.flatnonzero(has_position & ~np.isnan(labelled.point[:, 0]))
        second_difference = identity[interior + 1] + identity[interior - 1] - 2 * identity[interior]
        self.constant_equations = [
            _expand_to_xy(second_difference, 0, SMOOTHNESS_SIGMA_M**-2),
            _expand_to_xy(identity, self.position[:, :2], GRID_SIGMA_M**-2),
            _expand_to_xy((identity[door_frames] + identity[door_frames + 1]) / 2, door_positions, DOOR_SIGMA_M**-2),
            _expand_to_xy(identity[point_frames], labelled.point[point_frames], POINT_SIGMA_M**-2),
        ]

    def run_iteration(self, rate_bandwidth: float) -> None:
        """Linearise at the current positions, and solve the normal equations by preconditioned conjugate gradients."""
        matrices, targets, weights = zip(
            *self.constant_equations,
            self._build_loop_closure_equations(),
            self._build_wall_equations(),
            *self._build_doppler_equations(rate_bandwidth),
            strict=True,
        )
        matrix = sparse.vstack(matrices, format="csr")
        weighted = matrix.T @ sparse.diags_array(np.concatenate(weights))
        normal = (weighted @ matrix).tocsr()
        initial, preconditioner = self.position[:, :2].ravel(), sparse.diags_array(1 / normal.diagonal())
        solution, _ = cg(normal, weighted @ np.concatenate(targets), initial, rtol=1e-6, maxiter=400, M=preconditioner)
        self.position[:, :2] = solution.reshape(-1, 2)

    def _build_loop_closure_equations(self) -> Equations:
        distance = np.linalg.norm(self.loop_closure_operator @ self.position, axis=1)
        weight = LOOP_CLOSURE_SIGMA_M**-2 / LOOP_CLOSURES_PER_FRAME / (1 + (distance / LOOP_CLOSURE_OUTLIER_M) ** 2)
        return _expand_to_xy(self.loop_closure_operator, 0, weight)

    def _build_doppler_equations(self, bandwidth: float) -> Iterator[Equations]:
        """Target each path rate at the nearest spectral peak (one mean-shift step), weighted by its prominence."""
        gradients = compute_path_gradients(self.endpoints, self.position[self.interior_frames].astype(np.float32))[
            ..., :2
        ]
        velocity = self.velocity_operator @ self.position[:, :2]
        for gradient, likelihood in zip(gradients.swapaxes(0, 1), self.rate_likelihood.swapaxes(0, 1), strict=True):
            if np.isnan(gradient).any():
                continue
            window = np.exp(-0.5 * ((PATH_RATES_M_PER_S - np.vecdot(gradient, velocity)[:, None]) / bandwidth) ** 2)
            mass = np.vecdot(window, likelihood) + EPSILON
            posterior = window * likelihood / mass[:, None]
            rate = posterior @ PATH_RATES_M_PER_S
            variance = posterior @ PATH_RATES_M_PER_S**2 - rate**2
            confidence = mass / (mass + 0.5 * window.sum(axis=1)) * np.clip(1 - variance / bandwidth**2, 0, 1)
            x_term, y_term = (
                sparse.kron(sparse.diags_array(gradient[:, axis]) @ self.velocity_operator, np.eye(2)[[axis]])
                for axis in (0, 1)
            )
            yield (x_term + y_term).tocsr(), rate, confidence / (RATE_SIGMA_M_PER_S**2 + variance)

    def _build_wall_equations(self) -> Equations:
        """Target each position outside its zone's inset outline at its projection onto that outline."""
        xy = self.position[self.confined_frames, :2]
        projection = shapely.get_coordinates(shapely.shortest_line(self.confining_polygons, shapely.points(xy)))[::2]
        is_outside = np.linalg.norm(projection - xy, axis=1) > 1e-3
        return _expand_to_xy(self.identity[self.confined_frames[is_outside]], projection[is_outside], WALL_SIGMA_M**-2)

    def _match_doors(self, plan: Plan, zone: Indices, crossings: Indices) -> tuple[Indices, Doubles]:
        """Return the `crossings` between zones that share a door with a position, and the nearest such position."""
        frames, positions = [], []
        for frame in crossings:
            zone_names = {plan.zones[index].name for index in zone[frame : frame + 2]}
            doors = [door.position for door in plan.doors if door.position and set(door.between) == zone_names]
            if doors:
                frames.append(frame)
                positions.append(doors[np.linalg.norm(doors - self.position[frame, :2], axis=1).argmin()])
        return np.array(frames, np.intp), np.reshape(positions, (-1, 2))


def _expand_to_xy(matrix: sparse.csr_array, target: NDArray[Any] | float, weight: NDArray[Any] | float) -> Equations:
    """Apply equations over frames to the x and y coordinates independently."""
    row_count = matrix.shape[0]
    targets, weights = np.broadcast_to(target, (row_count, 2)).ravel(), np.broadcast_to(weight, row_count).repeat(2)
    return sparse.kron(matrix, sparse.eye_array(2), format="csr"), targets, weights
