from importlib import import_module
from importlib.util import find_spec
from typing import Any

from django.conf import settings
from django.contrib import admin
from django.urls import include, path, re_path
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from roomwave.operations.views import check_readiness, serve_metrics
from roomwave.web import views
from sites.tenants.consumers import RejectingConsumer

_apps = [app for app in settings.INSTALLED_APPS if app.startswith("sites.")]
_app_urls = [import_module(f"{app}.urls") for app in _apps if find_spec(f"{app}.urls")]

_allow_inline_styles = csp_override(settings.SECURE_CSP | {"style-src": [CSP.SELF, CSP.UNSAFE_INLINE]})
_api_docs_view = _allow_inline_styles(SpectacularSwaggerSplitView.as_view())

urlpatterns = [
    *(path("api/v1/", include(urls)) for urls in _app_urls),
    path("api/v1/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/v1/docs/", _api_docs_view),
    path("api/auth/", include("allauth.headless.urls")),
    re_path("^api/", views.reject_unknown_endpoint),
    path("accounts/", include("allauth.urls")),
    path("admin/", admin.site.urls),
    path("healthz", views.check_health),
    path("readyz", check_readiness),
    path("metrics", serve_metrics),
    re_path("^(?!assets/|static/)", views.serve_dashboard),
]

websocket_urlpatterns: list[Any] = [
    *(route for urls in _app_urls for route in getattr(urls, "websocket_urlpatterns", [])),
    re_path("", RejectingConsumer.as_asgi()),  # type: ignore[arg-type]
]
