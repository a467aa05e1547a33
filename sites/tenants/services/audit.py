from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.db.models import Model, QuerySet

from sites.tenants.access import Access, get_site_model
from sites.tenants.models import AuditEntry, Invitation, Membership, Token


def record_audit_entry(
    access: Access | None, action: str, target: Model | None = None, *, site: UUID | None = None, **details: Any
) -> None:
    """Log `action`, such as "site.export", in the current organisation. `access` is None for actions of the server.

    The dashboard shows the detail `values`, a mapping of field names to new values. It must hold no secret.
    """
    _build_entry(access, action, target, site, details).save()


def record_grant_entry(access: Access | None, action: str, grant: Membership | Invitation | Token) -> None:
    """Log `action` with the role or permissions of `grant`, and with the current names of its sites."""
    field_names = ["permissions", "sites"] if isinstance(grant, Token) else ["role", "sees_positions", "sites"]
    details = {name: getattr(grant, name) for name in field_names}
    if grant.sites is not None:
        details["site_names"] = list(get_site_model().objects.filter(pk__in=grant.sites).values_list("name", flat=True))
    record_audit_entry(access, action, grant, **details)


@contextmanager
def audit_row_changes(access: Access, rows: QuerySet[Any], field_names: Sequence[str]) -> Iterator[None]:
    """Log each of `rows` that the block creates, deletes, or changes in one of `field_names`."""
    previous_rows = {row.pk: row for row in rows.all()}
    yield
    subject, entries = rows.model._meta.model_name, []
    for row in rows.all():
        previous_row = previous_rows.pop(row.pk, None)
        values = {name: getattr(row, name) for name in field_names}
        if previous_row is None:
            entries.append(_build_entry(access, f"{subject}.create", row, None, {"values": values}))
        elif changes := {name: value for name, value in values.items() if value != getattr(previous_row, name)}:
            entries.append(_build_entry(access, f"{subject}.update", row, None, {"values": changes}))
    entries += [_build_entry(access, f"{subject}.delete", row, None, {}) for row in previous_rows.values()]
    AuditEntry.objects.bulk_create(entries)


def _build_entry(
    access: Access | None, action: str, target: Model | None, site_id: UUID | None, details: dict[str, Any]
) -> AuditEntry:
    return AuditEntry(
        actor=access.user.email if access and access.user else "",
        token=access.token.name if access and access.token else "",
        action=action,
        site=site_id or getattr(target, "site_id", None),
        target_id=str(target.pk) if target else "",
        target=str(target)[:200] if target else "",
        details=details,
    )
