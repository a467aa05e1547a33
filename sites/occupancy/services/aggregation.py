"""Aggregates the stored quarter-hour sums of many sites over a period, in three queries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import batched, groupby
from operator import itemgetter
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
from django.db.models import OuterRef, Q, Subquery, TextField
from django.db.models.functions import Cast
from django.utils import timezone
from numpy.typing import NDArray

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.occupancy.daily_arrays import read_sums
from sites.occupancy.models import Day, Pause, PendingOccupancy
from sites.occupancy.schedule import DAY_S, QUARTER_HOUR_S, WeeklySchedule, compute_local_times, to_epoch_day
from sites.occupancy.timeline import SumIndex
from sites.plans.models import Site, Zone

BATCH_SIZE_DAYS = 32  # small enough for the CPU cache, and for the batch's sums to fit in uint16


@dataclass(frozen=True)
class Period:
    """An inclusive range of dates in each site's local calendar."""

    start: date
    end: date
    working_hours: bool = True

    @property
    def utc_dates(self) -> tuple[date, date]:
        """The range of UTC dates that can overlap the period in any time zone."""
        return self.start - timedelta(days=1), self.end + timedelta(days=1)

    def get_local_times(self, timezone_info: ZoneInfo) -> NDArray[np.int64]:
        return compute_local_times(timezone_info, *map(to_epoch_day, self.utc_dates))

    def get_counted_mask(self, site: Site) -> NDArray[np.bool_]:
        """Return the mask of the quarter hours of `utc_dates` that the report counts for `site`."""
        return _compute_counted_mask(
            self, site.tzinfo, get_working_schedule(site) if self.working_hours else WeeklySchedule()
        )


@lru_cache(maxsize=32)  # most sites of a report share one schedule
def _compute_counted_mask(period: Period, timezone_info: ZoneInfo, schedule: WeeklySchedule) -> NDArray[np.bool_]:
    local_times = period.get_local_times(timezone_info)
    return (
        (local_times >= to_epoch_day(period.start) * DAY_S)
        & (local_times < (to_epoch_day(period.end) + 1) * DAY_S)
        & schedule.compute_mask(local_times)
    )


def get_working_schedule(site: Site) -> WeeklySchedule:
    holidays = tuple(map(date.fromisoformat, site.holidays))
    return WeeklySchedule(tuple(site.working_days), site.working_start, site.working_end, holidays)


class SiteAggregate:
    """One site's sums over `period`, up to `cutoff_s`. A room counts from the quarter hour in which it was added.

    Uptime counts from `history_start_s`, and outside `pauses`, which holds (start, end) pairs in Unix seconds.
    """

    def __init__(
        self,
        site: Site,
        zones: Sequence[Zone],
        period: Period,
        pauses: Iterable[tuple[int, int]],
        history_start_s: int | None,
        cutoff_s: int,
    ) -> None:
        self.site, self.zones, self.period = site, zones, period
        self.counted_mask = period.get_counted_mask(site)
        self._start_s = to_epoch_day(period.utc_dates[0]) * DAY_S
        starts = self._start_s + QUARTER_HOUR_S * np.flatnonzero(self.counted_mask)

        def count_seconds_before(time_s: int) -> NDArray[np.int64]:
            return np.clip(min(time_s, cutoff_s) - starts, 0, QUARTER_HOUR_S)

        def count_installed_seconds(start_s: int, end_s: int) -> int:
            start_s = max(start_s, history_start_s or cutoff_s)
            return max(int((count_seconds_before(end_s) - count_seconds_before(start_s)).sum()), 0)

        paused_seconds = sum(count_installed_seconds(*pause) for pause in pauses)
        self.installed_seconds = max(count_installed_seconds(0, cutoff_s) - paused_seconds, 0)
        self.up_seconds = 0
        self.room_sums = np.zeros((len(SumIndex), len(zones)), np.int64)
        self._room_starts_s = np.array([zone.created_at.timestamp() for zone in zones], np.int64)
        self._quarter_sums = np.zeros((4, *self.counted_mask.shape), np.int32)
        self._quarter_sums[0][self.counted_mask] = count_seconds_before(cutoff_s)

        # A carried-over visit counts only where the counted hours resume. Elsewhere its start was already counted.
        resume_mask = self.counted_mask & ~np.roll(self.counted_mask, 1)
        self._weights = np.stack([self.counted_mask] * (len(SumIndex) - 1) + [resume_mask], axis=1, dtype=np.uint16)
        self._columns = {zone.id.hex: column for column, zone in enumerate(zones)}

    def add_days(self, rooms: str, days: Iterable[tuple[int, bytes]]) -> None:
        """Add `days`, (`Day.first_second`, `Day.sums`) pairs whose `Day.rooms` equals `rooms`."""
        pairs = [(row, self._columns[room]) for row, room in enumerate(rooms.split()) if room in self._columns]
        rows, columns = np.array(pairs, np.intp).reshape(-1, 2).T
        first_day = to_epoch_day(self.period.utc_dates[0])
        counted_indices = set(np.flatnonzero(self.counted_mask.any(axis=1)).tolist())
        counted_days = (
            (day, compressed) for second, compressed in days if (day := second // DAY_S - first_day) in counted_indices
        )
        for batch in map(dict, batched(counted_days, BATCH_SIZE_DAYS, strict=False)):
            indices = list(batch)
            sums = read_sums(batch.values()) * self._weights[indices, :, None]
            totals = sums.sum(axis=0, dtype=np.uint16).sum(axis=2, dtype=np.int64)
            self.up_seconds += int(totals[SumIndex.OBSERVED, 0])
            self.room_sums[:, columns] += totals[:, rows]
            self._quarter_sums[1, indices] = sums[:, SumIndex.OBSERVED, 0]
            self._quarter_sums[2:, indices] = sums[:, :2, rows].sum(axis=2, dtype=np.int32).swapaxes(0, 1)
            # History from before a room's `created_at` means that the clock was wrong, so the whole period counts.
            first_day_end_s = self._start_s + (indices[0] + 1) * DAY_S
            self._room_starts_s[columns[self._room_starts_s[columns] >= first_day_end_s]] = 0

    @property
    def room_existed_mask(self) -> NDArray[np.bool_]:
        """Whether each room was added before the period ended."""
        period_end = datetime.combine(self.period.end + timedelta(days=1), time(), self.site.tzinfo)
        return self._room_starts_s < period_end.timestamp()

    @property
    def room_counted_and_up_seconds(self) -> NDArray[np.int64]:
        """The site's counted and up seconds since each room was added, with shape (2, rooms)."""
        seconds = self._quarter_sums[:2].reshape(2, -1)
        first_quarters, indices = np.unique(self._get_first_quarters(), return_inverse=True)
        sums = [seconds[:, quarter:].sum(axis=1) for quarter in first_quarters]
        return np.array(sums, np.int64).reshape(-1, 2)[indices].T

    @property
    def quarter_sums(self) -> NDArray[np.int64]:
        """Counted, up, observed and used seconds per quarter hour over all rooms. Unsensed rooms add no uptime."""
        first_quarters, quarter_count = self._get_first_quarters(), self.counted_mask.size
        sums = self._quarter_sums.astype(np.int64)
        for plane, quarters in enumerate([first_quarters, first_quarters[self.room_sums[SumIndex.OBSERVED] > 0]]):
            room_counts = np.bincount(quarters, minlength=quarter_count)[:quarter_count].cumsum()
            sums[plane] *= room_counts.reshape(self.counted_mask.shape)
        return sums

    def _get_first_quarters(self) -> NDArray[np.int64]:
        """Return the flat index of each room's first quarter hour, or the number of quarters if it lies later."""
        return np.clip((self._room_starts_s - self._start_s) // QUARTER_HOUR_S, 0, self.counted_mask.size)


def iter_site_aggregates(sites: Sequence[Site], zones: Sequence[Zone], period: Period) -> Iterator[SiteAggregate]:
    """Yield one aggregate per site, in arbitrary order."""
    zones_by_site = defaultdict(list)
    for zone in zones:
        zones_by_site[zone.site_id].append(zone)
    now = timezone.now()
    sites_by_id = {site.id: site for site in sites}
    bounds = Site.objects.filter(id__in=sites_by_id).values_list(
        "id",
        Subquery(Day._base_manager.filter(site=OuterRef("id")).order_by("date").values("first_second")[:1]),
        Subquery(
            PendingOccupancy._base_manager.filter(site=OuterRef("id")).order_by("created_at").values("created_at")[:1]
        ),
    )
    # Pending rows are not an outage, so the period is cut off at the oldest one.
    bounds_by_site = {
        site_id: (history_start_s, int((oldest_pending_at or now).timestamp()))
        for site_id, history_start_s, oldest_pending_at in bounds
    }

    pauses_by_site = _load_pauses(sites, period, int(now.timestamp()))

    def create_aggregate(site_id: UUID) -> SiteAggregate:
        site, bounds = sites_by_id[site_id], bounds_by_site.pop(site_id)
        return SiteAggregate(site, zones_by_site[site_id], period, pauses_by_site[site_id], *bounds)

    # With a tenant filter SQLite picks the wrong index. IDs are cast to text because that is faster to read.
    days = Day._base_manager.filter(site__in=list(bounds_by_site), date__range=period.utc_dates)
    days = days.order_by("site_id", "date")
    rows = days.values_list(Cast("site", TextField()), "rooms", "first_second", "sums").iterator(chunk_size=500)
    for site_id, site_rows in groupby(rows, key=itemgetter(0)):
        aggregate = create_aggregate(UUID(site_id))
        for rooms, group in groupby(site_rows, key=itemgetter(1)):
            aggregate.add_days(rooms, map(itemgetter(2, 3), group))
        yield aggregate
    yield from map(create_aggregate, list(bounds_by_site))


def _load_pauses(sites: Sequence[Site], period: Period, now_s: int) -> defaultdict[UUID, list[tuple[int, int]]]:
    """Return each site's pauses that end after `period` starts, in Unix seconds. A current one ends at `now_s`."""
    period_start_us = to_epoch_day(period.utc_dates[0]) * DAY_S * MICROSECONDS_PER_SECOND
    pauses = Pause.objects.filter(Q(end_us=None) | Q(end_us__gt=period_start_us), site__in=sites)
    pauses_by_site = defaultdict(list)
    for site_id, start_us, end_us in pauses.values_list("site", "start_us", "end_us"):
        end_s = now_s if end_us is None else end_us // MICROSECONDS_PER_SECOND
        pauses_by_site[site_id].append((start_us // MICROSECONDS_PER_SECOND, end_s))
    return pauses_by_site
