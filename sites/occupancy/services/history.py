"""Occupancy history: recording frames, aggregating them into days, export and retention."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import batched, groupby

import numpy as np
from django.db import models, transaction
from django.db.models.functions import Length

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.io.tables import escape_csv_formula
from sites.live.estimates import FrameEstimate, PersonEstimate
from sites.occupancy.daily_arrays import CELL_SIZE_M, DailyOccupancyArrays
from sites.occupancy.models import Day, PendingOccupancy
from sites.occupancy.schedule import DAY_S, QUARTER_HOUR_S, from_epoch_day
from sites.occupancy.timeline import VISIT_CONTEXT_S, find_runs
from sites.plans.models import Site
from sites.tenants.services.clock import get_retention_cutoff

MAX_SECONDS_PER_ROW = 600
MAX_ROWS_PER_TRANSACTION = 120  # keeps transactions short, because on SQLite they block uploads

StoredPerson = tuple[str | None, int | None, float | None, float | None]  # zone id, floor, x, y


def sample_known_seconds(frames: Sequence[FrameEstimate]) -> list[FrameEstimate]:
    """Return the first frame of each second, if its state is known."""
    return [frame for frame in frames if frame.starts_second and frame.is_known]


def record_occupancy(site: Site, frames: Sequence[FrameEstimate]) -> None:
    """Stage the room states of `frames`. Order is irrelevant, and an observed second never changes."""

    def encode_person(person: PersonEstimate) -> StoredPerson:
        person = person if site.position_retention_days else person.redact_position()
        return person.zone_id.hex if person.zone_id else None, person.floor, person.x, person.y

    groups = groupby(sample_known_seconds(frames), key=lambda frame: (frame.known_zone_ids, frame.occupied_zone_ids))
    for zone_lists, group in groups:
        sensed, occupied = ([zone_id.hex for zone_id in zone_ids] for zone_ids in zone_lists)
        rows = ((frame.second, [encode_person(person) for person in frame.people]) for frame in group)
        for seconds in batched(rows, MAX_SECONDS_PER_ROW, strict=False):
            PendingOccupancy.objects.create(site=site, sensed=sensed, occupied=occupied, seconds=seconds)


def aggregate_pending_rows(site: Site) -> None:
    """Merge the site's `PendingOccupancy` rows into its `Day` rows, and delete them."""
    pending = PendingOccupancy.objects.filter(site=site).order_by("created_at")
    while True:
        with transaction.atomic():
            if not Site.objects.select_for_update(no_key=True, of=["self"]).filter(id=site.id).values_list("id"):
                return
            pending_rows = list(pending[:MAX_ROWS_PER_TRANSACTION])
            _merge_into_days(site, pending_rows)
            PendingOccupancy.objects.filter(id__in=[pending_row.id for pending_row in pending_rows]).delete()
        if len(pending_rows) < MAX_ROWS_PER_TRANSACTION:
            return


def _merge_into_days(site: Site, pending_rows: list[PendingOccupancy]) -> None:
    seconds_by_day = defaultdict(list)
    for pending_row in pending_rows:
        for second, people in pending_row.seconds:
            seconds_by_day[second // DAY_S].append((second, people, pending_row))

    for epoch_day, seconds in seconds_by_day.items():
        times = [second for second, *_ in seconds]
        start_s, end_s = min(times) - VISIT_CONTEXT_S, max(times) + 1 + VISIT_CONTEXT_S
        date_range = (
            from_epoch_day((start_s - QUARTER_HOUR_S) // DAY_S),
            from_epoch_day((end_s + QUARTER_HOUR_S) // DAY_S),
        )
        arrays_by_date = {
            day.date: DailyOccupancyArrays(day) for day in Day.objects.filter(site=site, date__range=date_range)
        }
        if (date := from_epoch_day(epoch_day)) not in arrays_by_date:
            arrays_by_date[date] = DailyOccupancyArrays(Day(site=site, date=date))
        _mark_seconds(arrays_by_date[date], seconds)
        for arrays in arrays_by_date.values():
            if start_s < arrays.start_s + DAY_S and arrays.start_s < end_s:
                arrays.update_sums(start_s, end_s, arrays_by_date.values())
                arrays.save()


def _mark_seconds(
    arrays: DailyOccupancyArrays, seconds: list[tuple[int, list[StoredPerson], PendingOccupancy]]
) -> None:
    arrays.add_rooms(sorted({room for row in {row for *_, row in seconds} for room in row.sensed}))
    heat: list[tuple[int, ...]] = []
    offsets_by_row = defaultdict(list)
    for second, people, pending_row in seconds:
        offset_s = second - arrays.start_s
        if arrays.observed[0, offset_s]:
            continue
        arrays.observed[0, offset_s] = True
        offsets_by_row[pending_row].append(offset_s)
        for room, floor, x, y in people:
            if room and room in pending_row.occupied and x is not None and y is not None:
                cell = math.floor(x / CELL_SIZE_M), math.floor(y / CELL_SIZE_M)
                heat.append((offset_s // QUARTER_HOUR_S, arrays.rows[room], floor or 0, *cell, 1))
    for pending_row, offsets_s in offsets_by_row.items():
        for mask, rooms in ((arrays.observed, pending_row.sensed), (arrays.used, pending_row.occupied)):
            for room in rooms:
                mask[arrays.rows[room], offsets_s] = True
    arrays.add_heat(heat)


def find_unobserved_periods(site: Site, start_us: int, end_us: int) -> list[tuple[int, int]]:
    """Return the intervals within [`start_us`, `end_us`) in which the site's state is unknown."""
    aggregate_pending_rows(site)
    start_s, end_s = start_us // MICROSECONDS_PER_SECOND, -(-end_us // MICROSECONDS_PER_SECOND)
    midnight_s = start_s // DAY_S * DAY_S
    known = np.zeros((end_s // DAY_S + 1) * DAY_S - midnight_s, bool)
    date_range = from_epoch_day(start_s // DAY_S), from_epoch_day(end_s // DAY_S)
    for day in Day.objects.filter(site=site, date__range=date_range):
        arrays = DailyOccupancyArrays(day)
        known[arrays.start_s - midnight_s :][:DAY_S] = arrays.observed[0]
    gaps = (find_runs(~known[start_s - midnight_s : end_s - midnight_s]) + start_s) * MICROSECONDS_PER_SECOND
    return [(max(gap_start_us, start_us), min(gap_end_us, end_us)) for gap_start_us, gap_end_us in gaps.tolist()]


def iter_history_rows(site: Site) -> Iterator[Sequence[str]]:
    """Yield a CSV header, then each used or empty interval per room, split at midnight UTC. Gaps are unknown."""
    aggregate_pending_rows(site)
    names = {zone.id.hex: escape_csv_formula(zone.name) for zone in site.zones.all()}
    yield "room", "state", "start", "end"
    for day in Day.objects.filter(site=site).order_by("date").iterator(chunk_size=10):
        arrays = DailyOccupancyArrays(day)
        intervals = [
            (start_s, end_s, names[room], state)
            for room, row in arrays.rows.items()
            if room in names
            for state, mask in (("used", arrays.used[row]), ("empty", arrays.observed[row] & ~arrays.used[row]))
            for start_s, end_s in (find_runs(mask) + arrays.start_s).tolist()
        ]
        for start_s, end_s, name, state in sorted(intervals):
            yield name, state, *(datetime.fromtimestamp(second, site.tzinfo).isoformat() for second in (start_s, end_s))


def delete_expired_history(site: Site) -> None:
    """Delete days older than the history retention. Heat data derives from positions, and expires with them."""
    history_cutoff = get_retention_cutoff(timedelta(days=site.history_retention_days))
    heat_cutoff = get_retention_cutoff(timedelta(days=site.position_retention_days))
    days = Day.objects.filter(site=site)
    days.filter(date__lt=history_cutoff.date()).only("id").delete()
    days.filter(date__lte=heat_cutoff.date()).exclude(heat=b"").update(heat=b"")


def get_stored_bytes(site: Site) -> int:
    size = models.Sum(Length("sums") + Length("heat") + Length("seconds"), default=0)
    return int(Day.objects.filter(site=site).aggregate(size=size)["size"])
