"""The geometry of a plan: room polygons, doorways and wall segments."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import shapely

from localization.arrays import Doubles
from localization.data.plan import OUTSIDE, Plan, Point
from localization.errors import InputError

DOOR_WIDTH_M = 0.9
MAX_WALL_GAP_M = 0.3  # polygons up to this far apart share a wall


@dataclass(frozen=True)
class Doorway:
    rooms: tuple[int, int]  # indices of zones, ascending; -1 is outside
    level: int
    position: Point


class Building:
    def __init__(self, plan: Plan) -> None:
        if not plan.zones or not all(zone.polygon for zone in plan.zones):
            raise InputError("The simulator needs rooms, each with its outline.")
        self.plan = plan
        self.rooms = [shapely.Polygon(zone.polygon) for zone in plan.zones]
        self.room_levels = [
            {zone.floor, zone.floor if zone.top_floor is None else zone.top_floor} for zone in plan.zones
        ]
        self.levels = sorted(set().union(*self.room_levels))
        self.elevations = np.array([plan.get_elevation(level) for level in self.levels])
        self.doorways = self._find_doorways()

    def get_wall_segments(self, level: int) -> Doubles:
        """Return the walls of `level` without their doorways, as segments × endpoints × (x, y)."""
        outlines = [room.exterior for room, levels in zip(self.rooms, self.room_levels, strict=True) if level in levels]
        openings = [
            shapely.Point(door.position).buffer(DOOR_WIDTH_M / 2) for door in self.doorways if door.level == level
        ]
        wall_geometry = shapely.union_all(outlines).difference(shapely.union_all(openings))
        lines = [shapely.get_coordinates(line) for line in shapely.get_parts(wall_geometry)]
        return np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])

    def compute_floor_heights(self, room: int, points: Doubles) -> Doubles:
        """Return the floor height at `points` in `room`. Stairs rise linearly from the lowest door to the highest."""
        doors = sorted((door for door in self.doorways if room in door.rooms), key=lambda door: door.level)
        if not doors or doors[0].level == doors[-1].level:
            return np.full(len(points), self.plan.get_elevation(self.plan.zones[room].floor))
        bottom_distance, top_distance = (
            np.linalg.norm(points - door.position, axis=1) for door in (doors[0], doors[-1])
        )
        heights = [self.plan.get_elevation(door.level) for door in (doors[0], doors[-1])]
        return np.interp(bottom_distance / (bottom_distance + top_distance + 1e-9), [0.1, 0.9], heights)

    def _find_doorways(self) -> list[Doorway]:
        """Return the plan's doors. If it has no interior door, add one at the midpoint of every shared wall."""
        index_by_name = {OUTSIDE: -1} | {zone.name: index for index, zone in enumerate(self.plan.zones)}
        candidates = [(sorted(index_by_name[name] for name in door.between), door.position) for door in self.plan.doors]
        if all(-1 in rooms for rooms, _ in candidates):
            candidates += [(list(pair), None) for pair in combinations(range(len(self.rooms)), 2)]
        doorways = []
        for (first, second), position in candidates:
            levels = self.room_levels[second] & self.room_levels[second if first < 0 else first]
            if levels and (position := position or self._find_shared_wall_midpoint(first, second, min(levels))):
                doorways.append(Doorway((first, second), min(levels), position))
        return doorways

    def _find_shared_wall_midpoint(self, first: int, second: int, level: int) -> Point | None:
        if first < 0:
            level_rooms = [room for room, levels in zip(self.rooms, self.room_levels, strict=True) if level in levels]
            neighbour = shapely.union_all(level_rooms).boundary
        else:
            neighbour = self.rooms[first]
        shared_walls = shapely.line_merge(self.rooms[second].exterior.intersection(neighbour.buffer(MAX_WALL_GAP_M)))
        longest = max(shapely.get_parts(shared_walls), key=lambda line: line.length, default=None)
        if longest is None or longest.length < DOOR_WIDTH_M:
            return None
        midpoint = longest.interpolate(0.5, normalized=True)
        return midpoint.x, midpoint.y
