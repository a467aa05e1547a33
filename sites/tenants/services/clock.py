"""Retention cutoffs that distrust a jump of the wall clock.

The heartbeat task records the clock every few seconds. A step above `MAX_STEP` between two readings is a jump, and is
added to an offset that retention subtracts. Downtime is indistinguishable from a forward jump, so an offset up to
`MAX_AUTOMATIC_OFFSET` is confirmed once it has lasted for `CONFIRMATION_DELAY`. A larger one needs `confirm_clock`.
"""

from datetime import datetime, timedelta

from django.utils import timezone

from sites.tenants.models import ClockState

MAX_STEP = timedelta(minutes=5)
MAX_AUTOMATIC_OFFSET = timedelta(days=14)
CONFIRMATION_DELAY = timedelta(hours=1)
_STATE_ID = 1


def get_retention_cutoff(retention: timedelta) -> datetime:
    """Return the time before which data is older than `retention`. Every deletion by age must use this."""
    state = read_clock_state()
    # Once `retention` has elapsed since the jump, all data from before it has expired on either timeline.
    is_offset_relevant = state.offset > timedelta() and state.observed_at - state.jumped_at < retention
    return state.observed_at - retention - (state.offset if is_offset_relevant else timedelta())


def read_clock_state() -> ClockState:
    """Return the stored state, advanced to the current reading but not saved."""
    state = ClockState.objects.filter(pk=_STATE_ID).first()
    now = timezone.now()
    if state is None:
        return _make_confirmed_state(now)
    if abs(step := now - state.observed_at) > MAX_STEP:
        state.offset += step
        state.jumped_at = now
    state.observed_at = now
    if abs(state.offset) <= MAX_AUTOMATIC_OFFSET and now - state.jumped_at >= CONFIRMATION_DELAY:
        state.offset = timedelta()
    return state


def record_clock_reading() -> None:
    read_clock_state().save()


def confirm_clock() -> datetime:
    """Accept the current reading as correct, and return it."""
    state = _make_confirmed_state(timezone.now())
    state.save()
    return state.observed_at


def _make_confirmed_state(now: datetime) -> ClockState:
    return ClockState(pk=_STATE_ID, observed_at=now, offset=timedelta(), jumped_at=now)
