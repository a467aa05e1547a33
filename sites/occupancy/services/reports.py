"""Usage metrics per room, site and building. docs/reports.md defines each term."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import groupby
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from django.db import models
from numpy.typing import NDArray

from sites.occupancy.schedule import DAY_S, HOUR_S, get_iso_weekday, to_epoch_day
from sites.occupancy.services.aggregation import Period, SiteAggregate, iter_site_aggregates
from sites.plans.models import Site, Zone

MIN_RANKED_OBSERVED_FRACTION = 0.7
# A room that is mostly uncertain is observed mainly while in use, which would bias its utilisation.
MIN_KNOWN_FRACTION = 0.5


class UnrankedReason(models.TextChoices):
    INSUFFICIENT_OBSERVATION = "badly_sensed", "Observed too little"
    STAIRS = "stairs", "Stairs"


def _compute_fraction(numerator: float, denominator: float) -> float | None:
    return min(numerator / denominator, 1.0) if denominator else None


def _compute_utilisation(up_s: float, observed_s: float, used_s: float) -> float | None:
    return _compute_fraction(used_s, observed_s) if observed_s >= MIN_KNOWN_FRACTION * up_s else None


@dataclass(frozen=True)
class UsageMetrics:
    """Every field is additive, from rooms to a site and from sites to a building."""

    counted_seconds: int = 0
    observed_seconds: int = 0
    used_seconds: int = 0
    visit_seconds: int = 0
    visits: int = 0
    up_seconds: int = 0  # the site's state was known; 0 for a room that was never sensed

    @property
    def observed_share(self) -> float | None:
        return _compute_fraction(self.observed_seconds, self.counted_seconds)

    @property
    def utilisation(self) -> float | None:
        return _compute_utilisation(self.up_seconds, self.observed_seconds, self.used_seconds)

    @property
    def dwell_seconds(self) -> float | None:
        return self.visit_seconds / self.visits if self.visits else None


def _sum_metrics(parts: Iterable[UsageMetrics]) -> UsageMetrics:
    return UsageMetrics(*map(sum, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass
class RoomUsage:
    zone: Zone
    site: Site
    metrics: UsageMetrics
    rank: int | None = None  # 1 is the least used

    @property
    def unranked_reason(self) -> UnrankedReason | None:
        if self.zone.top_floor is not None:
            return UnrankedReason.STAIRS
        if (self.metrics.observed_share or 0) < MIN_RANKED_OBSERVED_FRACTION:
            return UnrankedReason.INSUFFICIENT_OBSERVATION
        return None


@dataclass(frozen=True)
class SiteUsage:
    site: Site
    rooms: list[RoomUsage]
    up_seconds: int
    installed_seconds: int

    @property
    def metrics(self) -> UsageMetrics:
        return _sum_metrics(room.metrics for room in self.rooms)

    @property
    def uptime(self) -> float | None:
        return _compute_fraction(self.up_seconds, self.installed_seconds)


@dataclass(frozen=True)
class DayUsage:
    date: date
    counted_seconds: int
    up_seconds: int
    observed_seconds: int
    used_seconds: int

    @property
    def utilisation(self) -> float | None:
        return _compute_utilisation(self.up_seconds, self.observed_seconds, self.used_seconds)


@dataclass(frozen=True)
class Report:
    period: Period
    sites: list[SiteUsage]
    days: list[DayUsage]
    week: list[list[float | None]]  # utilisation by weekday, from Monday, and hour

    @property
    def rooms(self) -> list[RoomUsage]:
        return [room for site in self.sites for room in site.rooms]

    @property
    def metrics(self) -> UsageMetrics:
        return _sum_metrics(site.metrics for site in self.sites)

    @property
    def uptime(self) -> float | None:
        return _compute_fraction(
            sum(site.up_seconds for site in self.sites), sum(site.installed_seconds for site in self.sites)
        )

    @property
    def months(self) -> list[DayUsage]:
        return [
            DayUsage(month_start, *np.sum([list(vars(day).values())[1:] for day in days], axis=0).tolist())
            for month_start, days in groupby(self.days, key=lambda day: day.date.replace(day=1))
        ]

    @property
    def simulated(self) -> bool:
        return any(usage.site.simulated for usage in self.sites)


def build_report(sites: Sequence[Site], period: Period, room: Zone | None = None) -> Report:
    """Return the usage of all rooms of `sites` that existed in `period`, or of `room` alone."""
    all_zones = Zone.objects.filter(site__in=sites).only("site", "name", "floor", "top_floor", "created_at")
    zones = [room] if room else list(all_zones)
    usage_by_site, quarter_sums = {}, defaultdict[ZoneInfo, Any](np.int64)
    for aggregate in iter_site_aggregates(sites, zones, period):
        usage_by_site[aggregate.site.id] = _build_site_usage(aggregate, include_later_rooms=room is not None)
        quarter_sums[aggregate.site.tzinfo] += aggregate.quarter_sums
    report = Report(
        period,
        [usage_by_site[site.id] for site in sites if site.id in usage_by_site],
        *_group_by_day_and_hour(period, quarter_sums),
    )
    ranked = sorted(
        (room for room in report.rooms if not room.unranked_reason), key=lambda room: room.metrics.utilisation or 0
    )
    for rank, usage in enumerate(ranked, start=1):
        usage.rank = rank
    return report


def _group_by_day_and_hour(
    period: Period, quarter_sums: dict[ZoneInfo, NDArray[np.int64]]
) -> tuple[list[DayUsage], list[list[float | None]]]:
    """`quarter_sums` maps each time zone to its counted, up, observed and used seconds per quarter hour."""
    day_count = (period.end - period.start).days + 1
    by_day, by_hour = np.zeros((4, day_count)), np.zeros((3, 7 * 24))
    for timezone, seconds in quarter_sums.items():
        counted_mask = seconds.any(axis=0)
        local_times, seconds = period.get_local_times(timezone)[counted_mask], seconds[:, counted_mask]
        day_indices = local_times // DAY_S - to_epoch_day(period.start)
        hour_indices = (get_iso_weekday(local_times) - 1) * 24 + local_times % DAY_S // HOUR_S
        by_day += [np.bincount(day_indices, weights, day_count) for weights in seconds]
        by_hour += [np.bincount(hour_indices, weights, 7 * 24) for weights in seconds[1:]]
    return (
        [
            DayUsage(period.start + timedelta(days=index), *day)
            for index, day in enumerate(by_day.T.astype(int).tolist())
        ],
        [[_compute_utilisation(*hour) for hour in day] for day in by_hour.T.reshape(7, 24, 3).tolist()],
    )


def _build_site_usage(aggregate: SiteAggregate, include_later_rooms: bool) -> SiteUsage:
    rooms = []
    for zone, existed, (counted, up), (observed, used, visit_seconds, started_visits, carried_over_visits) in zip(
        aggregate.zones,
        aggregate.room_existed_mask.tolist(),
        aggregate.room_counted_and_up_seconds.T.tolist(),
        aggregate.room_sums.T.tolist(),
        strict=True,
    ):
        if existed or include_later_rooms:
            visit_count = started_visits + carried_over_visits
            metrics = UsageMetrics(counted, observed, used, visit_seconds, visit_count, up if observed else 0)
            rooms.append(RoomUsage(zone, aggregate.site, metrics))
    return SiteUsage(aggregate.site, rooms, aggregate.up_seconds, aggregate.installed_seconds)
