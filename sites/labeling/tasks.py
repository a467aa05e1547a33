from django.db import transaction
from django_scopes import scopes_disabled

from sites.core.tasks import periodic_task, tenant_task
from sites.labeling.services.empty_validation import validate_empty_session
from sites.tenants.models import tenant_scope

from .models import Label, LabelSession, SessionStatus
from .services.motion import filter_checkable_labels, validate_empty_label
from .services.sessions import expire_if_idle, lock_session

MAX_LABEL_CHECKS_PER_RUN = 10  # bounds the worker's load; training checks any that remain


@tenant_task(LabelSession)
def check_empty_session(session: LabelSession) -> None:
    validate_empty_session(session)


@tenant_task(Label)
def check_empty_label(label: Label) -> None:
    if not label.motion_checked:
        validate_empty_label(label)


@periodic_task(5)
def check_empty_labels() -> None:
    unchecked = filter_checkable_labels(Label._base_manager.filter(motion_checked=False))
    for label_id in unchecked.values_list("pk", flat=True)[:MAX_LABEL_CHECKS_PER_RUN]:
        check_empty_label.delay(str(label_id))


@periodic_task(10)
def process_unfinished_sessions() -> None:
    """Enqueue validation of ended empty recordings, and expire idle sessions."""
    with scopes_disabled():
        unfinished = list(LabelSession.objects.filter(outcome="").select_related("recording"))
    for session in unfinished:
        if session.status == SessionStatus.CHECKING:
            check_empty_session.delay(str(session.pk))
        elif session.end is None:
            with tenant_scope(session.organisation_id), transaction.atomic():
                expire_if_idle(lock_session(session))
