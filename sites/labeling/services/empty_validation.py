"""Validation of empty-site recordings: one is accepted only if it contains no motion."""

from django.db import transaction

from localization.errors import InputError
from sites.labeling.models import Label, LabelKind, LabelSession, SessionStatus
from sites.labeling.services.layout import refresh_streams
from sites.labeling.services.motion import describe_motion, is_awaiting_upload
from sites.labeling.services.sessions import lock_session

MIN_DURATION_S = 10
NO_SIGNAL_MESSAGE = "No signal arrived from the radios. Check them on the Radios page, then record it again."


def validate_empty_session(session: LabelSession) -> None:
    if session.status != SessionStatus.CHECKING:
        return
    refresh_streams(session)
    if is_awaiting_upload(session.recording):
        return
    rejection = _get_rejection_reason(session)
    with transaction.atomic():
        session = lock_session(session)
        if session.outcome:
            return
        session.rejection = rejection
        session.outcome = SessionStatus.REJECTED if rejection else SessionStatus.FINISHED
        session.save(update_fields=["rejection", "outcome"])
        if not rejection:
            end = round(session.duration_s, 3)
            Label.objects.create(session=session, client_id="empty", kind=LabelKind.EMPTY, start=0, end=end)


def _get_rejection_reason(session: LabelSession) -> str:
    if session.duration_s < MIN_DURATION_S:
        return f"It is shorter than {MIN_DURATION_S} seconds. Leave the site empty for half a minute."
    if not session.streams:
        return NO_SIGNAL_MESSAGE
    try:
        return describe_motion(session.recording)
    except InputError as error:
        return str(error)
