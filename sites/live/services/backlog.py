"""The backfill queue: periods whose CSI was not tracked on arrival, and is tracked later from storage."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.live.estimates import get_current_time_us
from sites.live.models import Backlog
from sites.plans.models import Site
from sites.tenants.services.clock import get_retention_cutoff

# Long enough for live tracking to finish, and for adjacent chunks to arrive.
BACKFILL_DELAY = timedelta(seconds=20)
WARM_UP_US = 20 * MICROSECONDS_PER_SECOND
LOOK_AHEAD_US = 2 * MICROSECONDS_PER_SECOND
TAIL_US = 10 * MICROSECONDS_PER_SECOND
MAX_ENTRY_AGE = timedelta(days=1)
MAX_PERIOD_US = 300 * MICROSECONDS_PER_SECOND
MAX_BATCH_ROWS = 900

Period = tuple[int, int]


def enqueue_period(site: Site, start_us: int, end_us: int) -> None:
    _build_entry(site, start_us, end_us).save(force_insert=True)


def enqueue_trailing_period(site: Site, run_id: UUID, closed_us: int, newest_us: int) -> None:
    """Queue from `closed_us` to `TAIL_US` after `newest_us`, so that open frames are still tracked if uploads stop.

    Each call replaces the earlier entry of `run_id`, so none becomes due while uploads continue.
    """
    entry = _build_entry(site, closed_us, newest_us + TAIL_US)
    entry.pk = run_id
    Backlog.objects.bulk_create(
        [entry], update_conflicts=True, unique_fields=["id"], update_fields=["start_us", "end_us", "due_at"]
    )


def _build_entry(site: Site, start_us: int, end_us: int) -> Backlog:
    due_at = datetime.fromtimestamp(max(get_current_time_us(), end_us) / MICROSECONDS_PER_SECOND, UTC) + BACKFILL_DELAY
    # The frames just before a gap were never emitted, because their look-ahead packets were missing.
    return Backlog(site=site, start_us=start_us - LOOK_AHEAD_US, end_us=end_us, due_at=due_at)


@contextmanager
def process_next_period(site: Site) -> Iterator[Period | None]:
    """Yield the earliest due period, up to `MAX_PERIOD_US` long, or None. It is dequeued if the body succeeds."""
    due_entries = Backlog.objects.filter(site=site, due_at__lte=timezone.now())
    entries = list(due_entries.order_by("start_us")[:MAX_BATCH_ROWS])
    if not entries:
        yield None
        return
    start_us, end_us = merge_periods((entry.start_us, entry.end_us) for entry in entries)[0]
    end_us = min(end_us, start_us + MAX_PERIOD_US)
    yield start_us, end_us
    started_entries = due_entries.filter(pk__in=[entry.pk for entry in entries if entry.start_us < end_us])
    with transaction.atomic():
        started_entries.filter(end_us__lte=end_us).delete()
        started_entries.update(start_us=end_us)


def get_earliest_required_us(site: Site) -> int:
    """Return the time from which backfill still needs the site's chunks."""
    entries = Backlog.objects.filter(site=site)
    earliest_us: int = entries.aggregate(start=Min("start_us", default=get_current_time_us()))["start"]
    return earliest_us - WARM_UP_US


def delete_expired_entries(site: Site) -> None:
    """Delete entries overdue by `MAX_ENTRY_AGE`, so that a failing backfill does not retain raw CSI forever."""
    Backlog.objects.filter(site=site, due_at__lt=get_retention_cutoff(MAX_ENTRY_AGE)).delete()


def merge_periods(periods: Iterable[Period]) -> list[Period]:
    """Merge periods at most `WARM_UP_US` apart: tracking across such a gap costs no more than a new warm-up."""
    merged: list[Period] = []
    for start_us, end_us in sorted(periods):
        if merged and start_us <= merged[-1][1] + WARM_UP_US:
            merged[-1] = merged[-1][0], max(merged[-1][1], end_us)
        else:
            merged.append((start_us, end_us))
    return merged
