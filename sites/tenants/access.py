"""Authorisation: the effective permissions and sites of a caller in one organisation."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.apps import apps
from django.db.models import Model, QuerySet

from .models import Membership, Token, User
from .roles import Permission

if TYPE_CHECKING:
    from sites.plans.models import Site

__all__ = ["Access", "Permission", "find_site_access", "get_access", "get_site_model", "intersect_grants"]


@dataclass(frozen=True)
class Access:
    organisation_id: UUID
    permissions: frozenset[Permission]
    site_ids: frozenset[UUID] | None  # None means all sites
    user: User | None = None
    token: Token | None = None

    def has_permission(self, permission: Permission) -> bool:
        return permission in self.permissions

    def can_access_site(self, site_id: UUID) -> bool:
        return self.site_ids is None or site_id in self.site_ids

    def limit_queryset[Row: Model](self, rows: QuerySet[Row], site_path: str | None = None) -> QuerySet[Row]:
        """Filter `rows` to the accessible sites. `site_path` defaults to that of the model."""
        site_path = site_path or getattr(rows.model, "site_path", None)
        if self.site_ids is None or site_path is None:
            return rows
        return rows.filter(**{f"{site_path}__in": self.site_ids})


def get_access(organisation_id: UUID, user: User | None, token: Token | None = None) -> Access | None:
    """Return the caller's access to the organisation, or None if `user` or `token` does not belong to it."""
    if token and token.organisation_id != organisation_id:
        return None
    if user is None:
        return intersect_grants(None, token) if token else None
    membership = Membership._base_manager.filter(organisation=organisation_id, user=user).order_by("pk").first()
    if membership is None:
        return None
    membership.user = user
    return intersect_grants(membership, token)


def intersect_grants(membership: Membership | None, token: Token | None) -> Access:
    """Return the permissions and sites common to `membership` and `token`, of which one may be None."""
    grants = [grant for grant in (membership, token) if grant]
    permissions = frozenset.intersection(*(_add_implied_permissions(grant.permissions) for grant in grants))
    site_id_sets = [_parse_site_ids(grant.sites) for grant in grants if grant.sites is not None]
    site_ids = frozenset.intersection(*site_id_sets) if site_id_sets else None
    return Access(grants[0].organisation_id, permissions, site_ids, membership.user if membership else None, token)


def _add_implied_permissions(names: Iterable[str]) -> frozenset[Permission]:
    permissions = frozenset(map(Permission, names))
    # Room use can be derived from positions.
    return permissions | {Permission.VIEW_USE} if Permission.VIEW_POSITIONS in permissions else permissions


def _parse_site_ids(sites: Iterable[Any]) -> frozenset[UUID]:
    return frozenset(UUID(str(site)) for site in sites)


def get_site_model() -> type[Site]:
    return apps.get_model("plans", "Site")


def find_site_access(site_id: UUID | str, user: User | None, token: Token | None) -> tuple[Site, Access] | None:
    """Return the site and the caller's access, or None if the site does not exist or is inaccessible."""
    site = get_site_model()._base_manager.filter(pk=site_id).first()
    access = get_access(site.organisation_id, user, token) if site else None
    return (site, access) if site and access and access.can_access_site(site.pk) else None
