"""Fail-closed tenancy: a query without a scope raises `ScopeError`, as does a write that spans organisations."""

import uuid
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.db import models
from django_scopes import ScopedManager, ScopeError, get_scope, scope


class Organisation(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name


def tenant_scope(organisation: Organisation | uuid.UUID | str) -> AbstractContextManager[None]:
    """Return a context manager that restricts every query to `organisation`."""
    organisation_id = organisation.pk if isinstance(organisation, Organisation) else uuid.UUID(str(organisation))
    return scope(organisation=organisation_id)


if TYPE_CHECKING:  # mypy cannot use a dynamically created class as a base.
    from django.db.models import Manager as _ScopedManager
else:
    _ScopedManager = type(ScopedManager(organisation="organisation"))


class TenantManager[Row: TenantModel](_ScopedManager[Row]):
    def bulk_create(self, objs: Iterable[Row], *args: Any, **kwargs: Any) -> list[Row]:
        rows = list(objs)
        _assign_organisation(rows)
        return super().bulk_create(rows, *args, **kwargs)


class TenantModel(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="+", editable=False)

    objects: ClassVar[TenantManager[Self]] = TenantManager()

    # The ORM lookup from a row to its site, such as "floor__site"; None for organisation-wide models.
    site_path: ClassVar[str | None] = "site"

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        _assign_organisation([self])
        super().save(*args, **kwargs)


def _assign_organisation(rows: Sequence[TenantModel]) -> None:
    """Set each row's organisation from the scope and its foreign keys, or raise `ScopeError` if they disagree."""
    if not rows:
        return
    candidates_by_row = [{row.organisation_id, _get_scope_organisation_id()} for row in rows]
    for field in rows[0]._meta.concrete_fields:
        if isinstance(field.related_model, type) and issubclass(field.related_model, TenantModel):
            parent_organisation_ids = _get_parent_organisation_ids(rows, field)
            for candidates, organisation_id in zip(candidates_by_row, parent_organisation_ids, strict=True):
                candidates.add(organisation_id)
    for row, candidates in zip(rows, candidates_by_row, strict=True):
        organisation_ids = [candidate for candidate in candidates if candidate]
        if len(organisation_ids) != 1:
            raise ScopeError(
                f"A {row._meta.verbose_name} must belong to one organisation, not {len(organisation_ids)}."
            )
        row.organisation_id = organisation_ids[0]


def _get_scope_organisation_id() -> uuid.UUID | None:
    current_scope = get_scope()
    organisation = current_scope.get("organisation") if current_scope.get("_enabled") else None
    return organisation.pk if isinstance(organisation, Organisation) else organisation


def _get_parent_organisation_ids(rows: Sequence[TenantModel], field: Any) -> list[uuid.UUID | None]:
    parent_ids = [field.to_python(getattr(row, field.attname)) for row in rows]
    cached_parents = (field.get_cached_value(row, None) for row in rows)
    organisation_by_parent = {parent.pk: parent.organisation_id for parent in cached_parents if parent}
    if uncached_ids := set(parent_ids) - organisation_by_parent.keys() - {None}:
        organisation_by_parent |= dict(
            field.related_model._base_manager.filter(pk__in=uncached_ids).values_list("pk", "organisation_id")
        )
    return [organisation_by_parent.get(parent_id) for parent_id in parent_ids]
