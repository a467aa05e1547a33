from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.admin import apps
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django_scopes import scopes_disabled


class AdminConfig(apps.AdminConfig):
    default_site = "roomwave.web.admin_site.AdminSite"


class AdminSite(admin.AdminSite):
    """The operator's admin site. Its views run with tenant scopes disabled."""

    site_header = site_title = "Roomwave server"

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def call_unscoped(*args: Any, **kwargs: Any) -> Any:
            with scopes_disabled():
                response = view(*args, **kwargs)
                return response.render() if isinstance(response, TemplateResponse) else response

        return super().admin_view(call_unscoped, cacheable)

    def login(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        from allauth.account.decorators import secure_admin_login

        # The default admin login form would bypass two-factor authentication.
        return secure_admin_login(super().login)(request, extra_context)
