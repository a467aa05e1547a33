"""Label sessions, one per recording, and their ground-truth location labels."""

import time

from django.db import models

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.capture.models import Recording
from sites.plans.models import Radio, Site, Zone
from sites.tenants.models import TenantModel


class SessionKind(models.TextChoices):
    WALK = "walk"
    SURVEY = "survey"
    EMPTY = "empty"
    CHECK = "check", "Check walk"


class SessionStatus(models.TextChoices):
    SCHEDULED = "scheduled"
    OPEN = "open"
    CHECKING = "checking"
    FINISHED = "finished"
    EXPIRED = "expired"
    REJECTED = "rejected"


class LabelKind(models.TextChoices):
    ROOM = "room"
    POINT = "point"
    EMPTY = "empty"


def get_radio_position(radio: Radio) -> list[float]:
    """Return [level, x, y], or [level] for an unplaced radio."""
    return [radio.floor, *(radio.position or ())]


class LabelSession(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="label_sessions")
    recording = models.OneToOneField(Recording, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=10, choices=SessionKind)
    # Only terminal statuses are stored. `status` derives the others from the current time.
    outcome = models.CharField(max_length=10, choices=SessionStatus, blank=True, db_index=True)
    rejection = models.TextField(blank=True)
    radio_positions = models.JSONField(default=dict)  # radio ID: [level, x, y] at recording time
    streams = models.JSONField(default=dict)  # radio ID: descriptions of its dominant streams
    multi_person_intervals = models.JSONField(default=list)  # [start, end] pairs, in seconds from the start
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-recording__start_us", "id"]

    def __str__(self) -> str:
        return self.recording.name

    @property
    def start(self) -> float:
        return self.recording.start_us / MICROSECONDS_PER_SECOND

    @property
    def end(self) -> float | None:
        return None if self.recording.end_us is None else self.recording.end_us / MICROSECONDS_PER_SECOND

    @property
    def duration_s(self) -> float:
        """Total duration, or the elapsed time of a session in progress."""
        return max(0, (self.end if self._has_ended and self.end is not None else time.time()) - self.start)

    @property
    def _has_ended(self) -> bool:
        """An imported recording counts as ended even if its timestamps lie in the future."""
        return bool(self.outcome) or self.recording.imported or (self.end is not None and self.end <= time.time())

    @property
    def status(self) -> SessionStatus:
        if self.outcome:
            return SessionStatus(self.outcome)
        if self._has_ended:
            return SessionStatus.CHECKING
        return SessionStatus.SCHEDULED if self.start > time.time() else SessionStatus.OPEN


class Label(TenantModel):
    """Times are seconds from the session's start, as in a site folder."""

    session = models.ForeignKey(LabelSession, models.CASCADE, related_name="labels")
    client_id = models.CharField(max_length=64)
    kind = models.CharField(max_length=10, choices=LabelKind)
    zone = models.ForeignKey(Zone, models.CASCADE, null=True, related_name="+")
    x = models.FloatField(null=True)
    y = models.FloatField(null=True)
    start = models.FloatField()
    end = models.FloatField(null=True)  # null: open, and excluded from training; infinity: to the session's end
    undone = models.BooleanField(default=False)  # tombstone, so that a retried batch cannot recreate the label
    motion_checked = models.BooleanField(default=False)  # applies to empty labels only
    rejection = models.TextField(blank=True)  # why the motion check excludes it from training

    site_path = "session__site"

    class Meta:
        ordering = ["start", "client_id"]
        constraints = [models.UniqueConstraint(fields=["session", "client_id"], name="each_label_once")]
        indexes = [
            models.Index(
                fields=["session"],
                condition=models.Q(kind="empty", motion_checked=False),
                name="unchecked_empty_labels",
            )
        ]

    def __str__(self) -> str:
        return f"Label {self.client_id}"

    @property
    def point(self) -> tuple[float, float] | None:
        return None if self.x is None or self.y is None else (self.x, self.y)
