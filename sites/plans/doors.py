"""Derives the zones that a door connects from its position. The plan editor applies the same rules to its draft."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely

from .models import Door, Zone

MAX_WALL_THICKNESS_M = 0.6
MAX_PASSAGE_LENGTH_M = 1.5  # a door stays connected to a zone at up to this distance, if no zone lies across its wall
TIE_TOLERANCE_M = 0.01
PROBE_DEPTHS_M = (0.05, -0.05, 0.3, -0.3, MAX_WALL_THICKNESS_M, -MAX_WALL_THICKNESS_M)  # along the wall's normal


class DoorLocator:
    def __init__(self, zones: Sequence[Zone]) -> None:
        self._polygons = {zone: shapely.Polygon(zone.polygon) for zone in zones if zone.polygon}
        self._zones = list(self._polygons)
        self._tree = shapely.STRtree(list(self._polygons.values()))

    def find_zones(self, position: Sequence[float], level: int) -> list[Zone]:
        """Return the zone of the wall at `position` and any zone across it. Without a wall, the list is empty."""
        point = shapely.Point(position)
        indices = self._tree.query(point, "dwithin", 2 * MAX_WALL_THICKNESS_M)
        nearby_zones = [self._zones[index] for index in sorted(indices) if level in self._zones[index].levels]
        zone = min(nearby_zones, key=lambda zone: self._get_max_distance([zone], point), default=None)
        if zone is None or self._get_max_distance([zone], point) > MAX_WALL_THICKNESS_M / 2:
            return []
        edges = [edge for edge in pairwise(self._polygons[zone].exterior.coords) if edge[0] != edge[1]]
        walls = shapely.linestrings(edges)
        wall_index = int(np.argmin(shapely.distance(walls, point)))
        closest_point = np.array(shapely.shortest_line(walls[wall_index], point).coords[0])
        (x1, y1), (x2, y2) = edges[wall_index]
        normal = np.array([y1 - y2, x2 - x1]) / walls[wall_index].length
        for depth_m in PROBE_DEPTHS_M:
            for other in nearby_zones:
                if other != zone and shapely.intersects_xy(self._polygons[other], *closest_point + depth_m * normal):
                    return [zone, other]
        return [zone]

    def reconnect_door(self, door: Door) -> None:
        """Save `door` with the zones at its position, unless its zones fit as well or one of them has no outline."""
        current_zones = [zone for zone in (door.zone, door.other_zone) if zone]
        if not door.position or not all(zone.polygon for zone in current_zones):
            return
        if not (located_zones := self.find_zones(door.position, door.floor)):
            return
        point = shapely.Point(door.position)
        max_distance_m = (
            MAX_PASSAGE_LENGTH_M
            if len(current_zones) > len(located_zones)
            else self._get_max_distance(located_zones, point) + TIE_TOLERANCE_M
        )
        if len(current_zones) < len(located_zones) or self._get_max_distance(current_zones, point) > max_distance_m:
            door.level = door.floor
            door.zone, door.other_zone = located_zones[0], next(iter(located_zones[1:]), None)
            door.save()

    def _get_max_distance(self, zones: Sequence[Zone], point: shapely.Point) -> float:
        return float(max(self._polygons[zone].exterior.distance(point) for zone in zones))
