"""A site's ended sessions, classified as training data, check walks or excluded."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple
from uuid import UUID

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.labeling.models import Label, LabelKind, LabelSession, SessionKind
from sites.labeling.services.layout import ENDED_STATUSES, NO_LABELS, ExclusionReason, RadioLayout, refresh_streams
from sites.labeling.services.motion import filter_checkable_labels, validate_empty_label
from sites.plans.models import Site


class LabelTotal(NamedTuple):
    """Total duration of a session's closed labels that share kind, zone and point."""

    kind: str
    zone_id: UUID | None
    x: float | None
    y: float | None
    duration_s: float


class SessionCatalog:
    def __init__(self, site: Site, *, refresh: bool = False) -> None:
        """With `refresh`, recompute streams and motion checks, to include chunks that were uploaded late."""
        self.ended_sessions = list(site.label_sessions.filter(outcome__in=ENDED_STATUSES).select_related("recording"))
        for session in self.ended_sessions if refresh else ():
            refresh_streams(session)
            for label in filter_checkable_labels(session.labels.all()):
                validate_empty_label(label, wait_for_upload=False)
        self.layout = RadioLayout(site, self.ended_sessions)
        self.label_totals = _sum_label_durations(site)
        self.exclusions = {
            session.pk: reason for session in self.ended_sessions if (reason := self._get_exclusion_reason(session))
        }
        usable = [session for session in self.ended_sessions if session.pk not in self.exclusions]
        self.training_sessions = [session for session in usable if session.kind != SessionKind.CHECK]
        self.check_session = next((session for session in usable if session.kind == SessionKind.CHECK), None)

    def _get_exclusion_reason(self, session: LabelSession) -> ExclusionReason | None:
        if not self.label_totals[session.pk] and not session.recording.imported:
            return NO_LABELS
        return self.layout.get_exclusion_reason(session)

    def has_location_labels(self, sessions: Iterable[LabelSession]) -> bool:
        """Return whether `sessions` have any room or point label."""
        return any(total.kind != LabelKind.EMPTY for session in sessions for total in self.label_totals[session.pk])

    @property
    def outdated_reason(self) -> ExclusionReason | None:
        """The latest walk's exclusion reason, if the site has walks and all of them are excluded."""
        if self.has_location_labels(self.training_sessions):
            return None
        walks = (
            session
            for session in self.ended_sessions
            if session.kind != SessionKind.CHECK and self.has_location_labels([session])
        )
        return next((self.exclusions[session.pk] for session in walks), None)


def _sum_label_durations(site: Site) -> defaultdict[UUID, list[LabelTotal]]:
    """Return label totals by session ID. Time that several labels of one zone cover counts once, for the earliest."""
    session_ends_s = {
        session_id: math.inf if end_us is None else (end_us - start_us) / MICROSECONDS_PER_SECOND
        for session_id, start_us, end_us in site.label_sessions.values_list(
            "pk", "recording__start_us", "recording__end_us"
        )
    }
    labels = Label.objects.filter(session__in=session_ends_s, undone=False, rejection="").exclude(end=None)
    covered_until_s: defaultdict[tuple[UUID, UUID | None], float] = defaultdict(float)
    durations_s: defaultdict[tuple[Any, ...], float] = defaultdict(float)
    rows = labels.order_by("start").values_list("session", "kind", "zone", "x", "y", "start", "end")
    for session_id, kind, zone_id, x, y, start, end in rows:
        start = max(start, covered_until_s[session_id, zone_id])
        end = covered_until_s[session_id, zone_id] = max(start, min(end or 0, session_ends_s[session_id]))
        durations_s[session_id, kind, zone_id, x, y] += end - start
    totals = defaultdict(list)
    for (session_id, kind, zone_id, x, y), duration_s in durations_s.items():
        totals[session_id].append(LabelTotal(kind, zone_id, x, y, duration_s))
    return totals
