"""Heat maps: the time spent in each grid cell of the plan."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import shapely

from sites.occupancy.daily_arrays import CELL_SIZE_M, read_heat
from sites.occupancy.models import Day
from sites.occupancy.services.aggregation import Period
from sites.plans.models import Site

_INDEX_RANGE = 2**20  # floor and cell indices lie within ±_INDEX_RANGE / 2


@dataclass(frozen=True)
class HeatMap:
    """The field names are those of the API response."""

    cells: list[list[float]]  # floor, x and y of the centre, seconds
    kept_from: date | None  # first day of the period whose positions are still retained
    kept_days: int
    cell_size: float = CELL_SIZE_M


def build_heat_map(site: Site, period: Period) -> HeatMap:
    """Zones that are private now are excluded, even for days on which they were public."""
    zones = list(site.zones.all())
    public_zone_ids = {zone.id.hex for zone in zones if not zone.private}
    counted_mask = period.get_counted_mask(site)
    days = Day.objects.filter(site=site, date__range=period.utc_dates).exclude(heat=b"").order_by("date")
    keys, seconds, first_retained_day = [np.empty(0, np.int64)], [np.empty(0, np.int32)], None
    for day, rooms, compressed in days.values_list("date", "rooms", "heat").iterator():
        heat = read_heat(compressed)
        quarter_mask = counted_mask[(day - period.utc_dates[0]).days]
        row_mask = np.array([room in public_zone_ids for room in rooms.split()])
        quarters, rows = heat[:, 0], heat[:, 1]
        is_counted = quarter_mask[quarters] & row_mask[rows]
        heat = heat[is_counted]
        if len(heat):
            first_retained_day = first_retained_day or max(day, period.start)
            # Entries are stored sorted by cell, so each day can be reduced without sorting.
            key = np.ravel_multi_index(tuple(heat[:, 2:5].T + _INDEX_RANGE // 2), (_INDEX_RANGE,) * 3, mode="clip")
            group_starts = np.flatnonzero(np.diff(key, prepend=-1))
            keys.append(key[group_starts])
            seconds.append(np.add.reduceat(heat[:, 5], group_starts))
    cell_keys, cell_indices = np.unique(np.concatenate(keys), return_inverse=True)
    floor, x, y = np.array(np.unravel_index(cell_keys, (_INDEX_RANGE,) * 3)) - _INDEX_RANGE // 2
    cell_rows = np.column_stack(
        [floor, (x + 0.5) * CELL_SIZE_M, (y + 0.5) * CELL_SIZE_M, np.bincount(cell_indices, np.concatenate(seconds))]
    )
    for zone in zones:
        if zone.private and zone.polygon:  # the zone may have been split from a public one since
            inside = shapely.intersects_xy(shapely.Polygon(zone.polygon), cell_rows[:, 1:3])
            cell_rows = cell_rows[~(inside & np.isin(cell_rows[:, 0], zone.levels))]
    return HeatMap(cell_rows.tolist(), first_retained_day, site.position_retention_days)
