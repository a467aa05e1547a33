from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.utils import timezone

from sites.core.secrets import generate_secret, hash_secret
from sites.tenants.access import Access, get_access
from sites.tenants.models import Invitation, Membership, User, tenant_scope

from .audit import record_grant_entry
from .members import check_can_grant

INVITATION_LIFETIME = timedelta(days=7)


def create_invitation(access: Access, email: str, **grant: Any) -> tuple[Invitation, str | None]:
    """Return the new invitation and its link. The link is None if it was emailed, so that only the recipient has it."""
    key = generate_secret()
    invitation = Invitation(
        email=email.lower(),
        digest=hash_secret(key),
        invited_by=access.user,
        expires_at=timezone.now() + INVITATION_LIFETIME,
        **grant,
    )
    check_can_grant(access, invitation)
    if Membership.objects.filter(user__email=invitation.email).exists():
        raise ValidationError({"email": "This person is a member already."})
    invitation.save()
    link = f"{settings.PUBLIC_URL}/invitations/{key}"
    if settings.EMAIL_CONFIGURED:
        try:
            _send_invitation(invitation, link)
        except OSError:
            invitation.delete()
            raise
    Invitation.objects.filter(email=invitation.email).exclude(pk=invitation.pk).delete()
    return invitation, None if settings.EMAIL_CONFIGURED else link


def _send_invitation(invitation: Invitation, link: str) -> None:
    organisation_name = " ".join(invitation.organisation.name.split())
    body = render_to_string("tenants/invitation.txt", {"invitation": invitation, "link": link})
    send_mail(f"Join {organisation_name} on Roomwave", body, None, [invitation.email])


def get_pending_invitations() -> QuerySet[Invitation]:
    """Return the unexpired invitations of all organisations."""
    return Invitation._base_manager.filter(expires_at__gt=timezone.now())


def find_invitation(key: str) -> Invitation | None:
    return get_pending_invitations().select_related("organisation").filter(digest=hash_secret(key)).first()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User | None, name: str, password: str) -> User:
    """Create a membership for the signed-in `user`, or for a new account with `name` and `password`."""
    account = User.objects.filter(email=invitation.email).first()
    if account and account != user:
        raise PermissionDenied(f"Sign in as {invitation.email} to accept this invitation.")
    with tenant_scope(invitation.organisation_id):
        if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
            raise ValidationError("This invitation has just been used or withdrawn.")
        account = account or _create_account(invitation.email, name, password)
        grant = {"role": invitation.role, "sites": invitation.sites, "sees_positions": invitation.sees_positions}
        member, _ = Membership.objects.get_or_create(user=account, defaults=grant)
        record_grant_entry(get_access(invitation.organisation_id, account), "membership.create", member)
    return account


def _create_account(email: str, name: str, password: str) -> User:
    try:
        validate_password(password)
    except ValidationError as error:
        raise ValidationError({"password": error.error_list}) from None
    # Only an emailed link verifies ownership of the address.
    return User.objects.create_user(email, password, name=name, verified=settings.EMAIL_CONFIGURED)
