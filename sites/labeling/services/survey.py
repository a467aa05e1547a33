"""Survey point generation, for single-link sites that cannot be trained from a walk."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely

from sites.plans.models import Site, Zone

from .coverage import get_coverage

POINT_TARGET_S = 20
MIN_SPACING_M = 1.5
TARGET_POINT_COUNT = 60  # the spacing grows on large sites to stay near this
POINT_TOLERANCE_M = 0.3


@dataclass(frozen=True)
class SurveyPoint:
    zone: Zone
    x: float
    y: float
    duration_s: float

    @property
    def is_complete(self) -> bool:
        return self.duration_s >= 0.9 * POINT_TARGET_S


def generate_survey_points(site: Site) -> list[SurveyPoint]:
    """Return a grid of points per zone, in serpentine order so that consecutive points are adjacent."""
    coverage = get_coverage(site)
    polygons = {room.zone: shapely.Polygon(room.zone.polygon) for room in coverage.rooms if room.zone.polygon}
    spacing_m = max(MIN_SPACING_M, math.sqrt(sum(polygon.area for polygon in polygons.values()) / TARGET_POINT_COUNT))
    durations_by_zone = defaultdict(list)
    for total in coverage.label_totals:
        if total.x is not None and total.y is not None:
            durations_by_zone[total.zone_id].append(((total.x, total.y), total.duration_s))
    points = []
    for zone, polygon in polygons.items():
        for grid_point in _generate_grid(polygon, spacing_m) if zone.top_floor is None else ():
            duration_s = sum(
                duration_s
                for point, duration_s in durations_by_zone[zone.pk]
                if math.dist(point, grid_point) <= POINT_TOLERANCE_M
            )
            points.append(SurveyPoint(zone, *grid_point, round(duration_s, 3)))
    return points


def _generate_grid(polygon: shapely.Polygon, spacing_m: float) -> list[tuple[float, float]]:
    left, bottom, right, top = polygon.bounds
    columns, rows = _compute_cell_centres(left, right, spacing_m), _compute_cell_centres(bottom, top, spacing_m)
    grid = np.array([(x, y) for row, y in enumerate(rows) for x in (columns[::-1] if row % 2 else columns)])
    interior_points = grid[shapely.contains_xy(polygon.buffer(-POINT_TOLERANCE_M), grid)]
    points = interior_points if len(interior_points) else shapely.get_coordinates(polygon.representative_point())
    return [(round(x, 2), round(y, 2)) for x, y in points.tolist()]


def _compute_cell_centres(low: float, high: float, spacing_m: float) -> list[float]:
    cell_count = min(max(1, round((high - low) / spacing_m)), TARGET_POINT_COUNT)
    return [low + (high - low) * (index + 0.5) / cell_count for index in range(cell_count)]
