from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.utils import timezone

from sites.core.local_cache import get_or_load
from sites.core.secrets import generate_secret, hash_secret
from sites.tenants.models import Token, User
from sites.tenants.roles import Permission

from .revocation import notify_access_changed

# Updating `last_used_at` on every request would add a database write to each upload.
LAST_USE_PRECISION = timedelta(minutes=1)


def issue_token(
    name: str,
    permissions: Iterable[Permission],
    *,
    kind: str = Token.Kind.SCRIPT,
    sites: Iterable[UUID] | None = None,
    user: User | None = None,
    expires_at: datetime | None = None,
) -> tuple[Token, str]:
    """Create a token in the current organisation, and return it with its secret. Only the secret's hash is stored."""
    secret = generate_secret("rw_")
    token = Token.objects.create(
        name=name[:200],
        kind=kind,
        digest=hash_secret(secret),
        prefix=secret[:9],
        user=user,
        permissions=sorted(set(permissions)),
        sites=None if sites is None else [str(site) for site in sites],
        expires_at=expires_at,
    )
    return token, secret


def revoke_token(token: Token) -> None:
    if token.revoked_at is None:
        token.revoked_at = timezone.now()
        token.save(update_fields=["revoked_at"])
        notify_access_changed(token.organisation_id)


def authenticate_token(secret: str) -> Token | None:
    """Return the valid token for `secret` from any organisation, or None. Agent tokens are cached in the process."""
    digest = hash_secret(secret)
    token = get_or_load(
        digest, lambda: _load_token(digest), should_cache=lambda token: bool(token and token.kind == Token.Kind.AGENT)
    )
    return token if token and token.is_valid else None


def _load_token(digest: str) -> Token | None:
    token = Token._base_manager.select_related("user").filter(digest=digest).order_by("pk").first()
    now = timezone.now()
    if token and token.is_valid and (token.last_used_at is None or abs(now - token.last_used_at) > LAST_USE_PRECISION):
        Token._base_manager.filter(pk=token.pk).update(last_used_at=now)
    return token
