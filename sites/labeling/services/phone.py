"""The QR code link, whose scoped token lets a phone label one site without signing in."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from sites.plans.models import Site
from sites.tenants.access import Permission
from sites.tenants.models import Token, User
from sites.tenants.services.tokens import issue_token

LINK_LIFETIME = timedelta(hours=12)
UNREACHABLE_WARNING = "A phone cannot reach this server, as it listens only to its own computer. Restart it with --lan."


@dataclass(frozen=True)
class PhoneLink:
    url: str
    token: str
    expires_at: datetime
    warning: str


def create_phone_link(site: Site, user: User) -> PhoneLink:
    expires_at = timezone.now() + LINK_LIFETIME
    _, secret = issue_token(
        f"Phone for labelling {site}",
        [Permission.VIEW_PLAN, Permission.LABEL],
        kind=Token.Kind.PHONE,
        sites=[site.pk],
        user=user,
        expires_at=expires_at,
    )
    # Browsers do not send the URL fragment, which keeps the token out of access logs.
    url = f"{settings.PUBLIC_URL}/phone/{site.pk}#{secret}"
    return PhoneLink(url, secret, expires_at, "" if settings.REACHABLE_URL else UNREACHABLE_WARNING)
