"""Tenant base views. Each resolves the caller's access, checks the declared permission and enters the tenant scope."""

from collections.abc import Mapping
from contextlib import ExitStack
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponseBase
from rest_framework import viewsets
from rest_framework.exceptions import NotAuthenticated, NotFound, PermissionDenied
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from sites.core.api.views import ApiView
from sites.tenants.access import Access, Permission, find_site_access, get_access
from sites.tenants.models import Organisation, Token, User, tenant_scope
from sites.tenants.services.audit import record_audit_entry

if TYPE_CHECKING:
    from sites.plans.models import Site

AUDIT_VERBS = {"post": "create", "put": "update", "patch": "update", "partial_update": "update", "destroy": "delete"}
# Other text is logged by field name only: it may be a secret, such as a webhook's URL.
AUDITED_TEXT_FIELDS = {"name", "kind", "timezone"}


class TenantView(ApiView):
    model: ClassVar[type[Model] | None] = None
    # Keyed by action, then lower-case method, then "read" or "write". An undeclared operation raises.
    permissions: ClassVar[Mapping[str, Permission]] = {}
    # Whether successful writes create an audit entry. Disable it for high-volume endpoints, such as uploads.
    audited = True

    access: Access
    _exit_stack: ExitStack
    _audit_target: Model | None = None

    def find_access(self, user: User | None, token: Token | None) -> Access | None:
        raise NotImplementedError

    @classmethod
    def get_required_permission(cls, method: str, action: str | None) -> Permission:
        for key in (action, method.lower(), "read" if method in SAFE_METHODS else "write"):
            if key and key in cls.permissions:
                return cls.permissions[key]
        raise ImproperlyConfigured(f"{cls.__name__} declares no permission for {action or method}.")

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with ExitStack() as self._exit_stack:
            response = super().dispatch(request, *args, **kwargs)
            if self.audited and request.method not in SAFE_METHODS and response.status_code < 300:
                self._record_change(response)
            return response

    def check_permissions(self, request: Request) -> None:
        if request.successful_authenticator is None:
            raise NotAuthenticated
        user = request.user if isinstance(request.user, User) else None
        access = self.find_access(user, request.auth if isinstance(request.auth, Token) else None)
        if access is None:
            raise NotFound
        self.access = access
        method = str(request.method)
        if method == "OPTIONS" or method not in self.allowed_methods:
            self.http_method_not_allowed(request)
        self.require_permission(self.get_required_permission(method, getattr(self, "action", None)))
        self._exit_stack.enter_context(tenant_scope(access.organisation_id))

    def require_permission(self, permission: Permission) -> None:
        if not self.access.has_permission(permission):
            raise PermissionDenied(f"This needs the permission '{permission}' ({permission.label.lower()}).")

    def require_user(self) -> User:
        if self.access.token or self.access.user is None:
            raise PermissionDenied("This needs a signed-in person, not a token.")
        return self.access.user

    @cached_property
    def organisation(self) -> Organisation:
        return Organisation.objects.get(pk=self.access.organisation_id)

    def limit_queryset(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Filter `rows` to those that this URL may list, and that the request body may reference."""
        return self.access.limit_queryset(rows)

    def get_queryset(self) -> QuerySet[Any]:
        assert self.model, f"{type(self).__name__} needs a model."
        rows = self.model._default_manager
        return rows.none() if getattr(self, "swagger_fake_view", False) else self.limit_queryset(rows.all())

    def check_object_permissions(self, request: Request, obj: Any) -> None:
        # Copied, because `delete()` clears the primary key.
        self._audit_target = copy(obj)

    def get_audit_site_id(self) -> UUID | None:
        return None

    def _record_change(self, response: HttpResponseBase) -> None:
        subject = self.model._meta.model_name if self.model else type(self).__name__.removesuffix("View").lower()
        verb = getattr(self, "action", None) or str(self.request.method).lower()
        details: dict[str, Any] = {"path": self.request.path}
        response_data = getattr(response, "data", None)
        if isinstance(response_data, Mapping) and verb in ("create", "update", "partial_update", "put", "patch"):
            written = {name: value for name, value in response_data.items() if name in self.request.data}
            details["values"] = {
                name: value
                for name, value in written.items()
                if isinstance(value, bool | int | float) or name in AUDITED_TEXT_FIELDS
            }
            if self.request.method == "PATCH":
                details["fields"] = sorted(written)
        target = self._audit_target or getattr(getattr(response_data, "serializer", None), "instance", None)
        action = f"{subject}.{AUDIT_VERBS.get(verb, verb)}"
        record_audit_entry(
            self.access, action, target if isinstance(target, Model) else None, site=self.get_audit_site_id(), **details
        )


class OrganisationView(TenantView):
    """For routes under organisations/<uuid:organisation>/."""

    def find_access(self, user: User | None, token: Token | None) -> Access | None:
        return get_access(self.kwargs["organisation"], user, token)

    def require_permission(self, permission: Permission) -> None:
        super().require_permission(permission)
        if permission in (Permission.ADMINISTER, Permission.OWN) and self.access.site_ids is not None:
            raise PermissionDenied("This needs a role for the whole organisation, not for chosen sites.")


class SiteView(TenantView):
    """For routes under sites/<uuid:site>/."""

    site: Site

    def find_access(self, user: User | None, token: Token | None) -> Access | None:
        site_access = find_site_access(self.kwargs["site"], user, token)
        if site_access is None:
            return None
        self.site, access = site_access
        return access

    def limit_queryset(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        site_path = getattr(rows.model, "site_path", None)
        return rows.filter(**{site_path: self.site.pk}) if site_path else rows

    def get_audit_site_id(self) -> UUID | None:
        return self.site.pk

    def handle_exception(self, exc: Exception) -> Response:
        was_site_deleted = hasattr(self, "site") and isinstance(exc, self.site.DoesNotExist)
        return super().handle_exception(NotFound() if was_site_deleted else exc)


class OrganisationViewSet(viewsets.ViewSetMixin, OrganisationView):
    """List DRF's action mixins after this class."""


class SiteViewSet(viewsets.ViewSetMixin, SiteView):
    """List DRF's action mixins after this class."""

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        serializer.save(**({"site": self.site} if getattr(self.model, "site_path", None) == "site" else {}))
