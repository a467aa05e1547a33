"""Backfills occupancy history and positions from CSI that was not tracked live. Raises no alerts."""

import time

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.live.services import backlog, positions, tracking
from sites.occupancy.services import find_unobserved_periods, record_occupancy
from sites.plans.models import Site
from sites.training.services.activation import iter_active_periods

TIME_BUDGET_S = 5  # per task, so that alerts and other sites are not starved


def backfill_site(site: Site) -> None:
    deadline = time.monotonic() + TIME_BUDGET_S
    while time.monotonic() < deadline:
        with backlog.process_next_period(site) as period:
            if period is None:
                return
            for gap in backlog.merge_periods(find_unobserved_periods(site, *period)):
                _backfill_gap(site, *gap)


def _backfill_gap(site: Site, start_us: int, end_us: int) -> None:
    """Idempotent: the position and history stores ignore timestamps that they already hold."""
    start_us -= MICROSECONDS_PER_SECOND  # history samples each second's first frame, so later positions may be missing
    for model, *period in iter_active_periods(site, start_us, end_us):
        frames = tracking.track_stored_period(site, model, *period)
        positions.store_frames(site, frames)
        record_occupancy(site, frames)
