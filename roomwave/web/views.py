"""Views outside the API: the dashboard's page, the health check and the API's 404."""

from django.conf import settings
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.csrf import csrf_exempt, ensure_csrf_cookie
from django.views.decorators.http import require_safe
from rest_framework.exceptions import NotFound

from sites.core.api.errors import make_error_response


@require_safe
def check_health(request: HttpRequest) -> JsonResponse:
    connection.ensure_connection()
    return JsonResponse({"status": "ok"})


@require_safe
@ensure_csrf_cookie
@cache_control(no_cache=True)
def serve_dashboard(request: HttpRequest) -> HttpResponse:
    page = settings.FRONTEND_DIR / "index.html"
    if not page.exists():
        return HttpResponse("The dashboard is not built. `python3 manage.py up` builds it.", "text/plain", status=503)
    return HttpResponse(page.read_bytes())


@csrf_exempt
def reject_unknown_endpoint(request: HttpRequest) -> HttpResponse:
    hint = "" if request.path.endswith("/") else " Addresses under /api/v1/ end with a slash."
    return make_error_response(NotFound(f"There is no such endpoint.{hint}"))
