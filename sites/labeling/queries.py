"""Queries that also accept the historical models that backups use."""

from django.db.models import QuerySet

from sites.capture.models import Recording

from .models import LabelSession, SessionStatus


def filter_retained_recordings(
    recordings: QuerySet[Recording], sessions: QuerySet[LabelSession]
) -> QuerySet[Recording]:
    """Return the `recordings` whose CSI is retained: all except those of rejected `sessions`.

    A rejected empty recording is never trained on, and may contain the motion of a person who did not expect it.
    """
    return recordings.exclude(pk__in=sessions.filter(outcome=SessionStatus.REJECTED).values("recording"))
