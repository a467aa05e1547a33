"""Announces that a member has lost access to the room use of sites, so that apps stop emailing it to them."""

from typing import Any
from uuid import UUID

from django.db.models.signals import pre_delete, pre_save
from django.dispatch import Signal, receiver

from .access import Permission, get_site_model, intersect_grants
from .models import Membership, tenant_scope

# Sent in the organisation's scope, with `email` (case-folded) and `site_ids` (a set, never empty).
site_access_revoked = Signal()


@receiver(pre_delete, sender=Membership)
def handle_membership_deleted(instance: Membership, **kwargs: Any) -> None:
    _send_revocation(instance, _get_site_ids(instance.organisation_id))


@receiver(pre_save, sender=Membership)
def handle_membership_changed(instance: Membership, raw: bool, **kwargs: Any) -> None:
    if not (raw or instance._state.adding):
        stored = Membership._base_manager.get(pk=instance.pk)
        _send_revocation(stored, _get_viewable_site_ids(stored) - _get_viewable_site_ids(instance))


def _get_site_ids(organisation_id: UUID) -> set[UUID]:
    return set(get_site_model()._base_manager.filter(organisation=organisation_id).values_list("pk", flat=True))


def _get_viewable_site_ids(membership: Membership) -> set[UUID]:
    access = intersect_grants(membership, None)
    if not access.has_permission(Permission.VIEW_USE):
        return set()
    return set(filter(access.can_access_site, _get_site_ids(membership.organisation_id)))


def _send_revocation(membership: Membership, site_ids: set[UUID]) -> None:
    if site_ids:
        with tenant_scope(membership.organisation_id):
            site_access_revoked.send(Membership, email=membership.user.email.casefold(), site_ids=site_ids)
