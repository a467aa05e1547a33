"""Label ingestion. The client-generated `client_id` makes retries idempotent."""

import math
import time
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Literal

import shapely
from django.db import transaction

from localization.data.names import NameIndex
from localization.errors import InputError
from sites.core.api.errors import Conflict
from sites.labeling.models import Label, LabelKind, LabelSession, SessionKind, SessionStatus
from sites.plans.models import Zone

from .sessions import (
    CLOCK_HINT,
    CLOCK_TOLERANCE_S,
    IDLE_TIMEOUT_S,
    expire_if_idle,
    get_last_activity_time,
    get_next_session_start,
    lock_session,
)

TAP_DURATION_S = 1
MAX_LABELS_PER_SESSION = 10_000
ZONE_TOLERANCE_M = 0.3  # maximum distance of a point from its zone's polygon

LabelStatus = Literal["created", "updated", "duplicate", "rejected"]


@dataclass(frozen=True)
class LabelInput:
    """A submitted label, with times on the client's clock."""

    client_id: str
    kind: str = LabelKind.ROOM
    zone: str | None = None  # ID or name
    floor: int | None = None
    x: float | None = None
    y: float | None = None
    start: float | None = None
    end: float | None = None
    undone: bool = False
    error: str = ""  # validation error from the serializer


@dataclass(frozen=True)
class LabelResult:
    client_id: str
    status: LabelStatus
    detail: str = ""
    label: Label | None = None


@transaction.atomic
def add_labels(session: LabelSession, batch: Sequence[LabelInput], clock_offset_s: float = 0) -> list[LabelResult]:
    """Return one result per input, in input order. `clock_offset_s` is added to client times to give server time."""
    writer = _LabelBatchWriter(lock_session(session), batch, clock_offset_s)
    sorted_inputs = sorted(enumerate(batch), key=lambda item: math.inf if item[1].start is None else item[1].start)
    results = {index: writer.apply_input(label_input) for index, label_input in sorted_inputs}
    writer.save()
    expire_if_idle(writer.session)
    return [results[index] for index in range(len(batch))]


@transaction.atomic
def trim_label(label: Label, start: float | None = None, end: float | None = None) -> Label:
    """Change the label's `start` or `end`, given in Unix seconds of server time."""
    writer = _LabelBatchWriter(lock_session(label.session), [LabelInput(label.client_id, start=start)], 0)
    label = writer.labels[label.client_id]
    label.start = label.start if start is None else start - writer.session.start
    label.end = label.end if end is None else end - writer.session.start
    writer.accept_label(label)
    writer.save()
    return label


@transaction.atomic
def restore_label(label: Label) -> Label:
    """Reverse the deletion of `label`, unless another label has since contradicted it. Idempotent."""
    writer = _LabelBatchWriter(lock_session(label.session), [LabelInput(label.client_id)], 0)
    label = writer.labels[label.client_id]
    if label.undone:
        label.undone = False
        writer.accept_label(label)
        writer.save()
    return label


def remove_label(label: Label) -> None:
    label.undone = True
    label.save(update_fields=["undone"])


@transaction.atomic
def undo_last_label(session: LabelSession) -> Label:
    label = lock_session(session).labels.filter(undone=False).last()
    if label is None:
        raise Conflict("This session has no label to undo.")
    remove_label(label)
    return label


class _LabelBatchWriter:
    """Validates labels against a locked session and upserts them in one query. Times are relative to its start."""

    def __init__(self, session: LabelSession, batch: Sequence[LabelInput], clock_offset_s: float) -> None:
        self.session = session
        self.time_shift_s = clock_offset_s - session.start
        self.elapsed_s = time.time() - session.start
        self.labels = self._load_affected_labels(batch)
        self.remaining_capacity = MAX_LABELS_PER_SESSION - session.labels.count()
        self.changed_labels: dict[str, Label] = {}
        self.zones = {str(zone.pk): zone for zone in session.site.zones.all()}
        self.zones_by_name = {zone.name: zone for zone in self.zones.values()}
        self.names = NameIndex("room", self.zones_by_name)
        self.is_finished = session.outcome in (SessionStatus.FINISHED, SessionStatus.REJECTED)
        self.max_end_s = session.duration_s if self.is_finished else get_next_session_start(session) - session.start
        self.last_activity_s = get_last_activity_time(session) - session.start

    def _load_affected_labels(self, batch: Sequence[LabelInput]) -> dict[str, Label]:
        """Load only the labels that `batch` references or may overlap, so the cost does not grow with the session."""
        referenced = list(self.session.labels.filter(client_id__in=[label_input.client_id for label_input in batch]))
        starts = [label_input.start + self.time_shift_s for label_input in batch if label_input.start is not None]
        earliest_start = min([self.elapsed_s, *starts, *(label.start for label in referenced)])
        return {label.client_id: label for label in (*referenced, *self.session.labels.filter(end__gt=earliest_start))}

    def apply_input(self, label_input: LabelInput) -> LabelResult:
        try:
            if label_input.error:
                raise InputError(label_input.error)
            existing = self.labels.get(label_input.client_id)
            status = self._update_label(existing, label_input) if existing else self._create_label(label_input)
        except InputError as error:
            return LabelResult(label_input.client_id, "rejected", str(error))
        label = self.labels[label_input.client_id]
        return LabelResult(label_input.client_id, status, label=None if label.undone else label)

    def _create_label(self, label_input: LabelInput) -> LabelStatus:
        if self.session.kind == SessionKind.EMPTY:
            raise InputError("An empty recording takes no labels: all of it says that nobody is in.")
        if self.remaining_capacity <= 0:
            raise InputError(f"A session holds at most {MAX_LABELS_PER_SESSION:,} labels. Start another one.")
        label = Label(
            session=self.session, client_id=label_input.client_id, kind=label_input.kind, undone=label_input.undone
        )
        label.zone, label.x, label.y = self._resolve_zone(label_input), label_input.x, label_input.y
        label.start = self.elapsed_s if label_input.start is None else label_input.start + self.time_shift_s
        if label_input.end is not None:
            label.end = label_input.end + self.time_shift_s
        elif label_input.kind == LabelKind.ROOM:
            label.end = label.start + TAP_DURATION_S
        self.accept_label(label)
        self.remaining_capacity -= 1
        return "created"

    def _update_label(self, label: Label, label_input: LabelInput) -> LabelStatus:
        """An existing label can only be closed or undone, so that a delayed retry never reverts a correction."""
        if label.undone or not (label_input.undone or (label.end is None and label_input.end is not None)):
            return "duplicate"
        if label_input.undone:
            label.undone = True
            self.changed_labels[label.client_id] = label
            return "updated"
        label = copy(label)  # keeps the original intact if validation fails
        # Preserve the submitted duration if `start` is given, because the clock offset varies between requests.
        time_shift_s = self.time_shift_s if label_input.start is None else label.start - label_input.start
        label.end = (label_input.end or 0) + time_shift_s
        self.accept_label(label)
        return "updated"

    def accept_label(self, label: Label) -> None:
        self._validate_times(label)
        label.motion_checked, label.rejection = False, ""
        label.start = round(max(label.start, 0), 6)
        if label.end is not None:
            label.end = round(min(label.end, self.max_end_s), 6)
            if label.end <= label.start:
                raise InputError("The label must end after it starts, within its session.")
        if not label.undone:
            start, end = label.start, label.end or 0
            overlapping = [other for other in self.labels.values() if start < (other.end or 0) and other.start < end]
            if any(_is_conflicting(label, other) for other in overlapping):
                raise InputError("Another label says something else about this time. Trim or delete that one first.")
            self.last_activity_s = max(self.last_activity_s, label.end or label.start)
        self.labels[label.client_id] = self.changed_labels[label.client_id] = label

    def save(self) -> None:
        Label.objects.bulk_create(
            self.changed_labels.values(),
            update_conflicts=True,
            unique_fields=["id"],
            update_fields=["start", "end", "undone", "motion_checked", "rejection"],
        )

    def _validate_times(self, label: Label) -> None:
        start, end = label.start, label.start if label.end is None else label.end
        if start < -CLOCK_TOLERANCE_S:
            raise InputError(f"The label starts {-start:,.0f} s before its session. {CLOCK_HINT}")
        if self.session.recording.imported:
            if start >= self.max_end_s:
                raise InputError("The label starts after the recording's end.")
            return
        if max(start, end - TAP_DURATION_S) > self.elapsed_s + CLOCK_TOLERANCE_S:
            raise InputError(f"The label lies in the future. {CLOCK_HINT}")
        if start >= self.max_end_s:
            raise InputError("The session had ended by then. Start a new one.")
        if start > self.last_activity_s + IDLE_TIMEOUT_S and not self.is_finished:
            raise InputError(
                f"The session expired after {IDLE_TIMEOUT_S // 60} minutes without a label. Start a new one."
            )
        if end - start > IDLE_TIMEOUT_S + CLOCK_TOLERANCE_S:
            raise InputError(
                f"A label that lasts over {IDLE_TIMEOUT_S // 60} minutes is taken as forgotten, and not used."
            )

    def _resolve_zone(self, label_input: LabelInput) -> Zone | None:
        has_point = label_input.x is not None or label_input.y is not None
        if label_input.kind == LabelKind.EMPTY:
            if label_input.zone or has_point:
                raise InputError("A label that says nobody is in has no room and no point.")
            return None
        named_zone = self._find_zone_by_key(label_input.zone) if label_input.zone else None
        if label_input.kind == LabelKind.ROOM:
            if named_zone is None or has_point:
                raise InputError("A room label needs a zone, and no x or y. For a position, use the kind “point”.")
            return named_zone
        if label_input.x is None or label_input.y is None:
            raise InputError("A point label needs both x and y.")
        if named_zone and not named_zone.polygon:
            return named_zone
        return self._find_zone_at(shapely.Point(label_input.x, label_input.y), named_zone, label_input.floor)

    def _find_zone_by_key(self, text: str) -> Zone:
        try:
            return self.zones.get(text.lower()) or self.zones_by_name[self.names[text]]
        except ValueError as error:
            raise InputError(f"In this site, {error}.") from None

    def _find_zone_at(self, point: shapely.Point, named_zone: Zone | None, floor: int | None) -> Zone:
        zones = (
            [named_zone]
            if named_zone
            else [zone for zone in self.zones.values() if floor is None or floor in zone.levels]
        )
        distances = {zone: shapely.Polygon(zone.polygon).distance(point) for zone in zones if zone.polygon}
        candidates = sorted(
            (zone for zone in distances if distances[zone] <= ZONE_TOLERANCE_M), key=distances.__getitem__
        )
        if not candidates:
            raise InputError(f"The point lies outside {f'“{named_zone}”' if named_zone else 'every room'}.")
        if floor is None and any(not set(zone.levels) & set(candidates[0].levels) for zone in candidates):
            raise InputError("There are rooms at this point on several floors. Give its floor or its zone.")
        return candidates[0]


def _is_conflicting(label: Label, other: Label) -> bool:
    """Return whether the labels overlap and differ in location. Overlaps under `TAP_DURATION_S` are ignored."""
    if other.undone or other.rejection or other.pk == label.pk or label.end is None or other.end is None:
        return False
    if min(label.end, other.end) - max(label.start, other.start) < TAP_DURATION_S - 1e-3:
        return False
    if label.kind == other.kind == LabelKind.POINT:
        return (label.x, label.y, label.zone_id) != (other.x, other.y, other.zone_id)
    return label.zone_id != other.zone_id
