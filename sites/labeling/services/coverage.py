"""Labelling progress, and the current signal status."""

import time
from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Max

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.capture.services import list_link_health
from sites.labeling.models import LabelKind, LabelSession, SessionKind, SessionStatus
from sites.labeling.services.catalog import LabelTotal, SessionCatalog
from sites.plans.models import Site, Zone

from .layout import ExclusionReason

WALK_TARGET_S = 15 * 60
EMPTY_TARGET_S = 30
ROOM_TARGET_S = 10
SIGNAL_TIMEOUT_S = 4


@dataclass(frozen=True)
class RoomCoverage:
    zone: Zone
    floor_name: str
    duration_s: float

    @property
    def meets_target(self) -> bool:
        return self.duration_s >= ROOM_TARGET_S


@dataclass(frozen=True)
class Coverage:
    """Totals over the sessions that training would use, plus the open session."""

    session_count: int  # ended sessions that training can use
    walk_seconds: float
    survey_seconds: float
    empty_seconds: float
    rooms: list[RoomCoverage]
    outdated_reason: ExclusionReason | None
    has_check_walk: bool
    open_session: LabelSession | None
    empty_rejection: str  # of the open session's latest empty label
    label_totals: list[LabelTotal]

    @property
    def outdated_message(self) -> str:
        """Why the site needs a new walk, or blank."""
        return self.outdated_reason.detail if self.outdated_reason else ""


def get_coverage(site: Site) -> Coverage:
    catalog = SessionCatalog(site)
    unfinished = site.label_sessions.filter(outcome="").select_related("recording")
    open_session = next((session for session in unfinished if session.status == SessionStatus.OPEN), None)
    counted_sessions = catalog.training_sessions + (
        [open_session] if open_session and open_session.kind != SessionKind.CHECK else []
    )
    seconds_by_zone: defaultdict[UUID | None, float] = defaultdict(float)
    seconds_by_kind: defaultdict[str, float] = defaultdict(float)
    totals = [total for session in counted_sessions for total in catalog.label_totals[session.pk]]
    for total in totals:
        seconds_by_zone[total.zone_id] += total.duration_s
        seconds_by_kind[total.kind] += total.duration_s
    floor_names = dict(site.floors.values_list("level", "name"))
    empty_label = open_session.labels.filter(kind=LabelKind.EMPTY, undone=False).last() if open_session else None
    return Coverage(
        session_count=sum(catalog.has_location_labels([session]) for session in catalog.training_sessions),
        walk_seconds=sum(session.duration_s for session in counted_sessions if session.kind == SessionKind.WALK),
        survey_seconds=seconds_by_kind[LabelKind.POINT],
        empty_seconds=seconds_by_kind[LabelKind.EMPTY],
        rooms=[
            RoomCoverage(zone, floor_names.get(zone.floor, ""), round(seconds_by_zone[zone.pk], 3))
            for zone in site.zones.all()
        ],
        outdated_reason=catalog.outdated_reason,
        has_check_walk=catalog.check_session is not None,
        open_session=open_session,
        empty_rejection=empty_label.rejection if empty_label else "",
        label_totals=totals,
    )


@dataclass(frozen=True)
class SignalStatus:
    is_arriving: bool
    receiver_count: int
    warnings: list[str]


def get_signal_status(site: Site) -> SignalStatus:
    links = list_link_health(site)
    now_us = time.time() * MICROSECONDS_PER_SECOND
    recent_chunks = site.chunks.filter(imported=False, start_us__gte=now_us - 60 * MICROSECONDS_PER_SECOND)
    is_arriving = (
        now_us - recent_chunks.aggregate(end=Max("end_us", default=0))["end"]
        < SIGNAL_TIMEOUT_S * MICROSECONDS_PER_SECOND
    )
    if site.paused:
        warnings = ["Sensing is paused. Resume it in the site's settings."]
    elif not links:
        warnings = ["No radio is connected yet. Start the agent from the Radios page."]
    else:
        # An agent's first chunks precede its first status report. Do not report those links as offline.
        degraded_links = [
            link for link in links if link.state != "good" and (link.receiver.reported_at or not is_arriving)
        ]
        warnings = [
            f"{', '.join(link.radio.name for link in degraded_links if link.diagnosis == diagnosis)}: {diagnosis}"
            for diagnosis in dict.fromkeys(link.diagnosis for link in degraded_links)
        ]
    return SignalStatus(is_arriving, len(links), warnings)
