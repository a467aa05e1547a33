import time
from typing import TYPE_CHECKING

from django.conf import settings
from django.core.cache import cache
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

if TYPE_CHECKING:
    from rest_framework.views import APIView


class FixedWindowThrottle(BaseThrottle):
    """One counter per caller and minute. DRF's throttles store a timestamp per request, which is slow at high rates."""

    def allow_request(self, request: Request, view: APIView) -> bool:
        caller_id = getattr(request.auth, "pk", None) or request.user.pk
        max_request_count = settings.REQUESTS_PER_MINUTE["signed_in" if caller_id else "anonymous"]
        key = f"rate:{caller_id or request.META.get('REMOTE_ADDR')}:{int(time.time() // 60)}"
        try:
            return cache.incr(key) <= max_request_count
        except ValueError:
            cache.add(key, 1, timeout=120)
            return True

    def wait(self) -> float:
        return 60 - time.time() % 60
