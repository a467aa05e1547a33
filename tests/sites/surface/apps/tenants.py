from datetime import timedelta

from django.utils import timezone

from sites.core.secrets import hash_secret
from sites.tenants.access import Permission
from sites.tenants.models import Invitation, Membership, User
from sites.tenants.services.tokens import issue_token
from tests.sites.surface.callers import (
    ALL_CALLERS,
    ORGANISATION_ADMINS,
    OWNERS,
    PLAN_READERS,
    SIBLING_ADMINS,
    SIGNED_IN,
    SITE_MEMBERS,
)
from tests.sites.surface.route import API_PREFIX, NAME_BODY, ORGANISATION_PREFIX, make_routes

GRANT_BODY = {"role": "viewer", "sites": ["{site}"]}

ROUTES = [
    *make_routes(
        API_PREFIX,
        ("GET server/", ALL_CALLERS),
        ("GET me/", ALL_CALLERS),
        ("PATCH me/", SIGNED_IN, NAME_BODY),
        ("POST organisations/", set(), NAME_BODY),
        ("POST invitations/preview/", ALL_CALLERS, {"key": "unknown"}, 404),
        ("POST invitations/accept/", ALL_CALLERS, {"key": "unknown"}, 404),
    ),
    *make_routes(
        ORGANISATION_PREFIX,
        ("GET ?", PLAN_READERS | SIBLING_ADMINS),
        ("PATCH ?", ORGANISATION_ADMINS, NAME_BODY),
        ("DELETE ?", OWNERS),
        ("POST leave/", SITE_MEMBERS | SIBLING_ADMINS),
        ("GET audit/?site={site}", ORGANISATION_ADMINS),
        ("GET members/", ORGANISATION_ADMINS),
        ("PATCH members/{member}/", ORGANISATION_ADMINS, GRANT_BODY),
        ("DELETE members/{member}/", ORGANISATION_ADMINS),
        ("GET invitations/", ORGANISATION_ADMINS),
        ("POST invitations/", ORGANISATION_ADMINS, GRANT_BODY | {"email": "new@example.com"}),
        ("DELETE invitations/{invitation}/", ORGANISATION_ADMINS),
        ("GET tokens/", PLAN_READERS | SIBLING_ADMINS),
        ("POST tokens/", SITE_MEMBERS, NAME_BODY | {"permissions": ["view_plan"], "sites": ["{site}"]}),
        ("DELETE tokens/{token}/", ORGANISATION_ADMINS),
    ),
]


def seed_rows(seeded):
    marker = seeded.marker
    seeded.create_row("member", Membership, user=User.objects.create_user(f"{marker}@example.com"), role="viewer")
    token, _ = issue_token(marker, [Permission.VIEW_PLAN])
    seeded.add_row("token", token)
    fields = {"email": f"{marker}-guest@example.com", "role": "viewer", "digest": hash_secret(marker)}
    seeded.create_row("invitation", Invitation, expires_at=timezone.now() + timedelta(days=1), **fields)
