import logging
import time
from functools import lru_cache

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from . import checks
from .metrics import DeploymentCollector

logger = logging.getLogger(__name__)


@require_safe
@never_cache
def check_readiness(request: HttpRequest) -> JsonResponse:
    service_status = _check_services(int(time.monotonic()))
    is_ready = all(service_status.values())
    return JsonResponse({"ready": is_ready, **service_status}, status=200 if is_ready else 503)


@lru_cache(maxsize=1)
def _check_services(monotonic_second: int) -> dict[str, bool]:
    """Run the readiness checks, at most once per `monotonic_second`.

    The endpoint is unauthenticated, so failure messages go only to the log.
    """
    results = list(checks.run_checks(checks.READINESS_CHECKS))
    for result in results:
        if not result.passed:
            logger.error("Readiness check %s failed: %s", result.name, result.message)
    return {result.name: result.passed for result in results}


@require_safe
@never_cache
def serve_metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return HttpResponse("Metrics are off until ROOMWAVE_METRICS_TOKEN is set.\n", "text/plain", status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        message = "Send the metrics token as `Authorization: Bearer TOKEN`.\n"
        return HttpResponse(message, "text/plain", status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(DeploymentCollector()), CONTENT_TYPE_LATEST)
