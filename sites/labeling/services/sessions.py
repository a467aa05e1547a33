"""Label session lifecycle. Times are Unix seconds of server time."""

import time
from itertools import count

from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.db.models.functions import Coalesce

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.data.names import normalise_name
from localization.errors import InputError
from sites.capture.models import Recording
from sites.capture.services import delete_recording
from sites.core.api.errors import Conflict
from sites.labeling.models import LabelSession, SessionKind, SessionStatus
from sites.plans.models import Site

from .layout import find_moved_radio, get_radio_positions, refresh_streams

IDLE_TIMEOUT_S = 300  # maximum time between labels, and maximum label duration
CLOCK_TOLERANCE_S = 2
DEFAULT_EMPTY_DURATION_S = 300
MAX_SCHEDULE_DAYS = 14
CLOCK_HINT = "If the phone's clock may be wrong, send its present time as sent_at."


@transaction.atomic
def start_session(site: Site, kind: str, start: float | None = None, duration: float | None = None) -> LabelSession:
    now = time.time()
    start = now if start is None else start
    if site.paused:
        raise Conflict("Sensing is paused for this site. Resume it in the site's settings first.")
    if start < now - site.raw_retention_hours * 3600 - CLOCK_TOLERANCE_S:
        raise InputError(f"The signal from that long ago is no longer kept. {CLOCK_HINT}")
    if kind == SessionKind.EMPTY:
        if start > now + MAX_SCHEDULE_DAYS * 86_400:
            raise InputError(f"An empty recording can be scheduled up to {MAX_SCHEDULE_DAYS} days ahead.")
        end_us = _to_microseconds(start + (duration or DEFAULT_EMPTY_DURATION_S))
    elif duration:
        raise InputError("Only an empty recording has a duration. Other sessions last until they are finished.")
    elif start > now + CLOCK_TOLERANCE_S:
        raise InputError(f"Only an empty recording can start in the future. {CLOCK_HINT}")
    else:
        start, end_us = min(start, now), None

    site.lock()
    for unfinished in site.label_sessions.filter(outcome="", recording__end_us=None):
        expire_if_idle(lock_session(unfinished))
    _reject_overlap(site, _to_microseconds(start))
    name = _generate_unique_name(site, "Empty site" if kind == SessionKind.EMPTY else SessionKind(kind).label)
    recording = Recording.objects.create(site=site, name=name, start_us=_to_microseconds(start), end_us=end_us)
    return LabelSession.objects.create(
        site=site, recording=recording, kind=kind, radio_positions=get_radio_positions(site)
    )


@transaction.atomic
def create_imported_session(recording: Recording, kind: str) -> LabelSession:
    """Create a session for an imported `recording`. It has already ended, and labels are added afterwards."""
    site = recording.site
    site.lock()
    if site.label_sessions.filter(recording=recording).exists():
        raise Conflict(f"“{recording}” has a label session already.")
    if normalise_name(recording.name) in _get_session_names(site):
        recording.name = _generate_unique_name(site, recording.name[:190])
        recording.save(update_fields=["name"])
    outcome = "" if kind == SessionKind.EMPTY else SessionStatus.FINISHED
    return LabelSession.objects.create(
        site=site, recording=recording, kind=kind, outcome=outcome, radio_positions=get_radio_positions(site)
    )


def lock_session(session: LabelSession) -> LabelSession:
    """Lock the session's row until the transaction ends, and return a fresh instance."""
    LabelSession.objects.select_for_update(of=("self",)).filter(pk=session.pk).order_by().first()
    return LabelSession.objects.select_related("recording", "site").get(pk=session.pk)


@transaction.atomic
def finish_session(session: LabelSession, end: float | None = None) -> LabelSession:
    """End the session at `end`, by default now. Idempotent. An empty recording still needs validation afterwards."""
    session = lock_session(session)
    if session.outcome in (SessionStatus.FINISHED, SessionStatus.REJECTED) or session.recording.imported:
        return session
    if session.status == SessionStatus.SCHEDULED:
        raise Conflict("This recording has not started yet. Delete it to call it off.")
    if end is not None and not session.start < end <= time.time() + CLOCK_TOLERANCE_S:
        raise InputError(f"The end must lie between the session's start and now. {CLOCK_HINT}")
    end = min(end or time.time(), time.time())
    if session.kind == SessionKind.EMPTY:
        _set_end(session, min(end, session.end or end), "")
    elif end > get_last_activity_time(session) + IDLE_TIMEOUT_S:
        _set_end(session, get_last_activity_time(session), SessionStatus.EXPIRED)
    else:
        end = min(end, get_next_session_start(session))
        last_label = session.labels.filter(undone=False).last()
        if last_label and last_label.end is None and last_label.start < end - session.start:
            last_label.end = end - session.start
            last_label.save(update_fields=["end"])
        _set_end(session, end, SessionStatus.FINISHED)
    return session


def expire_if_idle(session: LabelSession) -> None:
    """Expire a locked session at its last label after `IDLE_TIMEOUT_S`, or reopen it if delayed labels fill the gap.

    Occupancy after the last label is unknown, so that CSI must not be trained on.
    """
    if session.kind == SessionKind.EMPTY or session.outcome == SessionStatus.FINISHED:
        return
    last_activity, next_start = get_last_activity_time(session), get_next_session_start(session)
    if time.time() > last_activity + IDLE_TIMEOUT_S or next_start < time.time():
        _set_end(session, min(last_activity, next_start), SessionStatus.EXPIRED)
    elif session.outcome:
        _set_end(session, None, "")


def get_last_activity_time(session: LabelSession) -> float:
    latest = session.labels.filter(undone=False).aggregate(latest=Max(Coalesce("end", "start"), default=0))
    return session.start + float(latest["latest"])


def get_next_session_start(session: LabelSession) -> float:
    """Return the next session's start, or infinity. Empty recordings are ignored: motion gets them rejected."""
    later_sessions = _get_live_sessions(session.site).filter(recording__start_us__gt=session.recording.start_us)
    next_session = later_sessions.exclude(kind=SessionKind.EMPTY).last()
    return next_session.start if next_session else float("inf")


def delete_session(session: LabelSession) -> None:
    delete_recording(session.recording)


def confirm_radio_positions(site: Site) -> None:
    """Treat the latest radio move as a plan correction. Sessions from before an earlier move stay excluded."""
    current_positions, sessions = get_radio_positions(site), list(site.label_sessions.all())
    if latest := next(
        (session for session in sessions if find_moved_radio(session.radio_positions, current_positions)), None
    ):
        session_ids = [
            session.pk for session in sessions if not find_moved_radio(session.radio_positions, latest.radio_positions)
        ]
        site.label_sessions.filter(pk__in=session_ids).update(radio_positions=current_positions)


def _set_end(session: LabelSession, end: float | None, outcome: str) -> None:
    session.recording.end_us = None if end is None else _to_microseconds(end)
    session.recording.save(update_fields=["end_us"])
    session.outcome = outcome
    session.save(update_fields=["outcome"])
    refresh_streams(session)


def _get_live_sessions(site: Site) -> QuerySet[LabelSession]:
    return site.label_sessions.filter(recording__imported=False).select_related("recording")


def _reject_overlap(site: Site, start_us: int) -> None:
    started_sessions = (
        _get_live_sessions(site).filter(recording__start_us__lte=start_us).exclude(outcome=SessionStatus.REJECTED)
    )
    is_open_ended = Q(recording__end_us=None) if start_us <= _to_microseconds(time.time()) else Q(pk=None)
    if other := started_sessions.filter(is_open_ended | Q(recording__end_us__gt=start_us)).first():
        if other.status == SessionStatus.OPEN:
            raise Conflict(f"“{other}” is still going on. Finish it first.")
        raise Conflict(f"“{other}” already covers that time.")


def _get_session_names(site: Site) -> set[str]:
    return set(map(normalise_name, site.label_sessions.values_list("recording__name", flat=True)))


def _generate_unique_name(site: Site, prefix: str) -> str:
    existing_names = _get_session_names(site)
    return next(
        f"{prefix} {number}" for number in count(1) if normalise_name(f"{prefix} {number}") not in existing_names
    )


def _to_microseconds(seconds: float) -> int:
    return round(seconds * MICROSECONDS_PER_SECOND)
