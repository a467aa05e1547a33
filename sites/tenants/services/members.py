from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction

from localization.errors import InputError
from sites.tenants.access import Access, Permission
from sites.tenants.models import Invitation, Membership, Organisation, Token, User, tenant_scope
from sites.tenants.roles import Role

from .revocation import notify_access_changed
from .tokens import revoke_token


@transaction.atomic
def create_organisation(name: str, owner: User) -> Organisation:
    organisation = Organisation.objects.create(name=name)
    with tenant_scope(organisation):
        Membership.objects.create(user=owner, role=Role.OWNER)
    return organisation


@transaction.atomic
def delete_organisation(organisation: Organisation) -> None:
    notify_access_changed(organisation.pk)
    organisation.delete()


def check_can_grant(access: Access, grant: Membership | Invitation) -> None:
    if not grant.permissions <= access.permissions:
        raise PermissionDenied(f"You cannot add, change or remove the role '{grant.role}': it may do more than you.")
    if grant.role == Role.OWNER and grant.sites is not None:
        raise ValidationError({"sites": "An owner has the whole organisation, not chosen sites."})


@transaction.atomic
def update_member(access: Access, member: Membership, **changes: Any) -> Membership:
    _lock_members(member)
    check_can_grant(access, member)
    for field, value in changes.items():
        setattr(member, field, value)
    check_can_grant(access, member)
    member.save()
    _check_owner_exists()
    # Delete the member's pending invitations that could restore the lost role.
    if Permission.ADMINISTER not in member.permissions or member.sites is not None:
        Invitation.objects.filter(invited_by=member.user).delete()
    elif member.role != Role.OWNER:
        Invitation.objects.filter(invited_by=member.user, role=Role.OWNER).delete()
    notify_access_changed(member.organisation_id)
    return member


@transaction.atomic
def remove_member(access: Access, member: Membership) -> None:
    _lock_members(member)
    check_can_grant(access, member)
    member.delete()
    _check_owner_exists()
    Invitation.objects.filter(invited_by=member.user).delete()
    for token in Token.objects.filter(user=member.user, revoked_at=None):
        revoke_token(token)
    notify_access_changed(member.organisation_id)


def _lock_members(member: Membership) -> None:
    # Serialise membership changes, so that two owners cannot remove each other concurrently.
    Organisation.objects.select_for_update(no_key=True).get(pk=member.organisation_id)
    member.refresh_from_db()


def _check_owner_exists() -> None:
    if not Membership.objects.filter(role=Role.OWNER).exists():
        raise InputError("An organisation needs an owner. Make someone else an owner first.")
