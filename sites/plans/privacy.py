"""Private zones, inside which positions must not be stored or sent."""

from collections.abc import Iterable
from uuid import UUID

import shapely

from .models import Zone


class PrivateZones:
    def __init__(self, zones: Iterable[Zone]) -> None:
        private_zones = [zone for zone in zones if zone.private]
        self._zone_ids = {zone.pk for zone in private_zones}
        self._polygons = [(zone.levels, shapely.Polygon(zone.polygon)) for zone in private_zones if zone.polygon]

    def contains_position(self, zone_id: UUID | None, floor: int | None, x: float | None, y: float | None) -> bool:
        """Match by zone ID or by polygon: a private zone may have been drawn inside a zone that the model was trained
        on.
        """
        if zone_id in self._zone_ids:
            return True
        if x is None or y is None:
            return False
        return any(
            (floor or 0) in levels and shapely.intersects_xy(polygon, x, y) for levels, polygon in self._polygons
        )
