"""Discretises a plan into grid cells, and the transitions that are possible within one frame."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from localization.arrays import Doubles, Floats, Indices, Tensors
from localization.data.plan import OUTSIDE, Plan, Zone
from localization.features.timing import FRAME_S
from localization.serialization import dump_attributes, load_attributes

TARGET_CELL_COUNT = 1600  # sets the spacing, within the bounds below
MIN_SPACING_M = 0.2
MAX_SPACING_M = 0.6
MAX_SPEED_M_PER_S = 2.4
DOOR_RADIUS_M = 0.7
EXIT_RADIUS_M = 2.0
TORSO_HEIGHT_M = 1.1
WALL_CLEARANCE_M = 0.4
NEAR_WALL_WEIGHT = 0.5  # of a transition that ends within `WALL_CLEARANCE_M` of a wall
WALL_WEIGHT = 1e-4  # of a transition through a wall; nonzero because the plan may omit a door
UNKNOWN_DOOR_WEIGHT = 0.5  # of a transition between adjacent zones whose door has no position
NO_OUTLINE_WEIGHT = 0.02  # probability per frame of entering or leaving a zone that has no outline
GAUSSIAN_CELL_COUNT = 256  # a Gaussian covers at most this many cells, which keeps its cost independent of the area
MIN_GAUSSIAN_WEIGHT = 1e-3  # relative to the peak
ZONE_SEPARATION_M = 1e4  # along an extra axis, so that nearest neighbours lie in the same zone

_ATTRIBUTE_BY_KEY = {
    "spacing": "spacing",
    "position": "position",
    "zone": "zone",
    "floor": "floor",
    "patch": "patch",
    "by_exit": "exit_mask",
    "source": "source",
    "target": "target",
    "offset": "offset",
    "ease": "transition_weight",
}


@dataclass(frozen=True)
class Grid:
    """Square cells over every outlined zone, and one cell without a position for every other zone.

    Blocks of 2 × 2 cells form patches, for quantities that vary slowly in space.
    """

    spacing: Floats  # one element, in metres
    position: Floats  # cells × (x, y, floor elevation); NaN without an outline
    zone: Indices
    floor: Indices
    patch: Indices
    exit_mask: NDArray[np.bool_]  # cells from which a person can leave the site within a few steps
    # By transition, sorted by `source`. `offset` indexes `offsets`, or is `len(offsets)` if a cell has no position.
    source: Indices
    target: Indices
    offset: Indices
    transition_weight: Floats

    def __len__(self) -> int:
        return len(self.zone)

    @cached_property
    def offsets(self) -> Indices:
        """The displacements (dx, dy) of one frame, in cells."""
        return _compute_offsets(self.spacing.item())

    @cached_property
    def has_position(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.position[:, 0])

    @cached_property
    def known_positions(self) -> Floats:
        return self.position[self.has_position]

    @cached_property
    def patch_position(self) -> Floats:
        sums = np.stack([np.bincount(self.patch, axis) for axis in self.position.T], axis=1)
        return (sums / np.bincount(self.patch)[:, None]).astype(np.float32)

    @cached_property
    def patch_zone(self) -> Indices:
        return self.zone[np.unique(self.patch, return_index=True)[1]]

    @cached_property
    def patch_one_hot(self) -> csr_array:
        """Cells × patches."""
        return csr_array((np.ones(len(self), np.float32), (np.arange(len(self)), self.patch)))

    @cached_property
    def zone_one_hot(self) -> Floats:
        """Cells × zones."""
        return np.eye(self.zone.max() + 1, dtype=np.float32)[self.zone]

    def compute_gaussians(self, positions: Floats, sigma_m: float) -> Floats:
        """Return positions × cells: normalised Gaussians. A position without a height covers every floor."""
        differences = positions[:, None] - self.position[:, : positions.shape[1]]
        squared_distance = np.nan_to_num((differences**2).sum(axis=2), nan=np.inf)
        weights = np.exp((squared_distance.min(axis=1, keepdims=True) - squared_distance) / np.float32(2 * sigma_m**2))
        return weights / weights.sum(axis=1, keepdims=True)

    def compute_zone_gaussians(self, positions: Floats, zones: Indices, sigma_m: Floats | float) -> csr_array:
        """Return positions × cells: normalised Gaussians, each truncated to its zone, which may have no outline."""
        count = min(GAUSSIAN_CELL_COUNT, len(self))
        tree = KDTree(np.c_[np.nan_to_num(self.position), ZONE_SEPARATION_M * self.zone])
        distance, cells = tree.query(np.c_[np.nan_to_num(positions), ZONE_SEPARATION_M * zones], range(1, count + 1))
        weights = np.exp((distance[:, :1] ** 2 - distance**2) / (2 * np.square(sigma_m)).reshape(-1, 1))
        weights[weights < MIN_GAUSSIAN_WEIGHT] = 0
        weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
        gaussians = csr_array(
            (weights.ravel(), cells.ravel(), count * np.arange(len(positions) + 1)), shape=(len(positions), len(self))
        )
        gaussians.eliminate_zeros()
        return gaussians

    def to_tensors(self) -> Tensors:
        return dump_attributes(self, _ATTRIBUTE_BY_KEY)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(**load_attributes(tensors, _ATTRIBUTE_BY_KEY))

    @classmethod
    def from_plan(cls, plan: Plan, min_spacing_m: float = MIN_SPACING_M) -> Self:
        outlines = [shapely.Polygon(zone.polygon) for zone in plan.zones]
        area = sum(outline.area for outline in outlines)
        spacing = float(np.clip(np.sqrt(area / TARGET_CELL_COUNT), min_spacing_m, MAX_SPACING_M))
        cells_by_zone = [_rasterise_outline(outline, spacing) for outline in outlines]
        cell_zone = np.repeat(np.arange(len(outlines)), [len(cells) for cells in cells_by_zone])
        cells = np.concatenate(cells_by_zone)
        xy = (cells + 0.5) * spacing
        level = np.concatenate(
            [_compute_levels(plan, zone, xy[cell_zone == index]) for index, zone in enumerate(plan.zones)]
        )
        floors = np.arange(np.floor(level.min()), np.ceil(level.max()) + 1).astype(int)
        elevation = np.interp(level, floors, [plan.get_elevation(floor) for floor in floors])
        position = np.c_[xy, np.where(np.isnan(xy[:, 0]), np.nan, elevation)].astype(np.float32)
        patch = np.unique(np.c_[cell_zone, np.nan_to_num(cells) // 2], axis=0, return_inverse=True)[1]
        floor = np.round(level).astype(np.intp)
        exit_mask = _compute_exit_mask(plan, cell_zone, xy)
        transitions = _build_transitions(plan, cell_zone, cells, position, floor, spacing)
        return cls(np.array([spacing], np.float32), position, cell_zone, floor, patch, exit_mask, *transitions)


def _compute_offsets(spacing: float) -> Indices:
    max_offset = int(np.ceil(MAX_SPEED_M_PER_S * FRAME_S / spacing))
    return np.mgrid[-max_offset : max_offset + 1, -max_offset : max_offset + 1].reshape(2, -1).T


def _rasterise_outline(outline: shapely.Polygon, spacing: float) -> Doubles:
    """Return the integer coordinates of the cells whose centres lie in `outline`: at least one, NaN if it is empty."""
    if outline.is_empty:
        return np.full((1, 2), np.nan)
    left, bottom, right, top = np.floor(np.array(outline.bounds) / spacing)
    cells = np.mgrid[left : right + 1, bottom : top + 1].reshape(2, -1).T
    inside = cells[shapely.contains_xy(outline, (cells + 0.5) * spacing)]
    return inside if len(inside) else np.floor(shapely.get_coordinates(outline.representative_point()) / spacing)


def _compute_levels(plan: Plan, zone: Zone, xy: Doubles) -> Doubles:
    """Return each cell's fractional floor. Stairs rise from their lower door to their upper one, level near both."""
    if zone.top_floor is None:
        return np.full(len(xy), float(zone.floor))
    floor_by_name = {other.name: other.floor for other in plan.zones if other is not zone}
    door_by_floor = {
        floor_by_name.get(name): np.array(door.position)
        for door in plan.doors
        for name in door.between
        if zone.name in door.between and door.position
    }
    rise = np.full(len(xy), 0.5)
    if zone.polygon and zone.floor in door_by_floor and zone.top_floor in door_by_floor:
        to_lower, to_upper = (
            np.linalg.norm(xy - door_by_floor[floor], axis=1) for floor in (zone.floor, zone.top_floor)
        )
        rise = np.clip(0.5 + 0.75 * (to_lower - to_upper) / (to_lower + to_upper + 1e-9), 0, 1)
    return zone.floor + rise * (zone.top_floor - zone.floor)


def _compute_exit_mask(plan: Plan, cell_zone: Indices, xy: Doubles) -> NDArray[np.bool_]:
    """Mark the cells within `EXIT_RADIUS_M` of an entrance, or all cells if the plan has no entrance."""
    entrances = [door for door in plan.doors if OUTSIDE in door.between]
    mask = np.full(len(cell_zone), not entrances)
    for door in entrances:
        is_in_zone = np.array([zone.name in door.between for zone in plan.zones])[cell_zone]
        is_distant = np.linalg.norm(xy - door.position, axis=1) > EXIT_RADIUS_M if door.position else False
        mask |= is_in_zone & ~np.asarray(is_distant)
    return mask


def _build_transitions(
    plan: Plan, cell_zone: Indices, cells: Doubles, position: Floats, floor: Indices, spacing: float
) -> tuple[Indices, Indices, Indices, Floats]:
    """Return `Grid.source`, `Grid.target`, `Grid.offset` and `Grid.transition_weight`."""
    offsets = _compute_offsets(spacing)
    max_offset, positioned = offsets.max(), np.flatnonzero(~np.isnan(cells[:, 0]))
    neighbourhoods = shapely.box(*(cells[positioned] - max_offset).T, *(cells[positioned] + max_offset).T)
    source, target = positioned[shapely.STRtree(shapely.points(cells[positioned])).query(neighbourhoods)]
    offset = ((cells[target] - cells[source] + max_offset) @ [2 * max_offset + 1, 1]).astype(np.intp)
    midpoint = (position[source, :2] + position[target, :2]) / 2
    weight = _compute_crossing_weights(plan, cell_zone[source], cell_zone[target], midpoint)
    walls = shapely.boundary([shapely.Polygon(zone.polygon) for zone in plan.zones])[cell_zone]
    wall_distance = shapely.distance(walls, shapely.points(np.nan_to_num(position[:, :2])))
    weight *= np.where(wall_distance < WALL_CLEARANCE_M, NEAR_WALL_WEIGHT, 1)[target]

    # Floors connect only through stairs. Stairs of unknown direction connect to both floors everywhere.
    is_flat_stairs = np.zeros(len(cell_zone), bool)
    for index, zone in enumerate(plan.zones):
        is_flat_stairs[cell_zone == index] = zone.top_floor is not None and np.ptp(position[cell_zone == index, 2]) == 0
    is_allowed = (cell_zone[source] == cell_zone[target]) | (floor[source] == floor[target])
    is_allowed |= (is_flat_stairs[source] | is_flat_stairs[target]) & (np.abs(floor[source] - floor[target]) == 1)

    off_grid = _build_off_grid_transitions(plan, cell_zone, np.flatnonzero(np.isnan(cells[:, 0])), len(offsets))
    columns = zip((source, target, offset, weight), off_grid, strict=True)
    source, target, offset, weight = (np.r_[column[is_allowed], extra] for column, extra in columns)
    order = np.argsort(source, kind="stable")
    return source[order], target[order], offset[order], weight[order].astype(np.float32)


def _build_off_grid_transitions(
    plan: Plan, cell_zone: Indices, unpositioned: Indices, offset: int
) -> tuple[Indices, Indices, Indices, Doubles]:
    """Connect each cell without a position to every cell, in both directions."""
    source, target = (axis.ravel() for axis in np.meshgrid(unpositioned, np.arange(len(cell_zone))))
    source, target = np.unique(np.c_[np.r_[source, target], np.r_[target, source]], axis=0).T
    midpoint = np.full((len(source), 2), np.nan)
    weight = NO_OUTLINE_WEIGHT * _compute_crossing_weights(plan, cell_zone[source], cell_zone[target], midpoint)
    weight = np.where(source == target, 1, weight / np.bincount(cell_zone)[cell_zone[target]])
    return source, target, np.full(len(source), offset), weight


def _compute_crossing_weights(
    plan: Plan, source_zone: Indices, target_zone: Indices, midpoint: NDArray[np.floating]
) -> Doubles:
    """Return each transition's weight from the zones that it connects, and the doors near its `midpoint`."""
    index_by_name = {zone.name: index for index, zone in enumerate(plan.zones)}
    doors = [
        ([index_by_name[name] for name in door.between], door) for door in plan.doors if OUTSIDE not in door.between
    ]
    has_door = np.isin(np.arange(len(index_by_name)), [index for zones, _ in doors for index in zones])
    weight = np.where(has_door[source_zone] & has_door[target_zone], WALL_WEIGHT, UNKNOWN_DOOR_WEIGHT)
    for zones, door in doors:
        uses_door = np.isin(source_zone, zones) & np.isin(target_zone, zones)
        if door.position:
            uses_door &= ~(np.linalg.norm(midpoint - door.position, axis=1) > DOOR_RADIUS_M)
        weight[uses_door] = 1 if door.position else UNKNOWN_DOOR_WEIGHT
    return np.where(source_zone == target_zone, 1, weight)
