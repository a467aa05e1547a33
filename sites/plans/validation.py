"""Validates a site's zones, with messages and positions for the plan editor.

The rules for a single zone are those of `localization.data.plan`. Unique names and overlaps are checked here.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from uuid import UUID

import shapely

from localization.data.names import normalise_name
from localization.data.plan import (
    Point,
    PolygonDefect,
    find_polygon_defect,
    is_reserved_zone_name,
    is_valid_floor_range,
)

from .models import Zone

MIN_ZONE_AREA_M2 = 1e-4
OVERLAP_TOLERANCE_M2 = 0.05  # hand-traced zones overlap slightly along shared walls


@dataclass(frozen=True)
class ZoneError:
    message: str
    zones: tuple[UUID, ...]
    position: Point | None = None


def find_zone_errors(zones: Sequence[Zone]) -> list[ZoneError]:
    errors = list(_find_name_errors(zones))
    polygons: dict[Zone, shapely.Polygon] = {}
    for zone in zones:
        if not is_valid_floor_range(zone.floor, zone.top_floor):
            errors.append(ZoneError(f"“{zone}” must lead up to a higher floor than it starts on.", (zone.id,)))
        if zone.polygon:
            if defect := find_polygon_defect(zone.polygon, MIN_ZONE_AREA_M2):
                errors.append(_make_polygon_error(zone, defect))
            else:
                polygons[zone] = shapely.Polygon(zone.polygon)
    return [*errors, *_find_overlaps(polygons)]


def _find_name_errors(zones: Sequence[Zone]) -> Iterator[ZoneError]:
    zones_by_name: dict[str, Zone] = {}
    for zone in zones:
        first_zone = zones_by_name.setdefault(normalise_name(zone.name), zone)
        if is_reserved_zone_name(zone.name):
            yield ZoneError(f"“{zone}” has a meaning of its own in labels. Give the room another name.", (zone.id,))
        elif first_zone is not zone:
            yield ZoneError(f"Two rooms are called “{zone}”. Give each its own name.", (zone.id, first_zone.id))


def _make_polygon_error(zone: Zone, defect: PolygonDefect) -> ZoneError:
    if defect.intersection is None:
        return ZoneError(f"“{zone}” has no area. It needs three corners that are not in a line.", (zone.id,))
    message = f"The walls of “{zone}” cross each other. Move a corner until they no longer do."
    return ZoneError(message, (zone.id,), defect.intersection)


def _find_overlaps(polygons: dict[Zone, shapely.Polygon]) -> Iterator[ZoneError]:
    zones = list(polygons)
    tree = shapely.STRtree(list(polygons.values()))
    for index, zone in enumerate(zones):
        for other in (zones[other_index] for other_index in sorted(tree.query(polygons[zone])) if other_index < index):
            if max(zone.floor, other.floor) >= min(zone.levels.stop, other.levels.stop):
                continue
            overlap = polygons[zone].intersection(polygons[other])
            if overlap.area > OVERLAP_TOLERANCE_M2:
                point = overlap.representative_point()
                yield ZoneError(
                    f"“{other}” and “{zone}” overlap by {overlap.area:.1f} m². A person can be in only one room: "
                    "move their corners apart.",
                    (zone.id, other.id),
                    (point.x, point.y),
                )
                break  # one error per zone avoids quadratic time when many zones coincide
