"""Request counters and latency histograms. Each web process flushes its counts to shared totals in the cache."""

import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate

from django.conf import settings
from django.core.cache import cache
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponseBase
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from redis.exceptions import RedisError

UPLOAD_PATH = "/api/v1/agent/chunks/"
REQUEST_KINDS = ("upload", "other")
STATUS_LABELS = ("2xx", "3xx", "4xx", "429", "5xx", "503")
BUCKET_BOUNDS_S = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, float("inf"))
FLUSH_INTERVAL_S = 5


class _RequestCounter:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._flushed_at = 0.0

    def add_request(self, kind: str, status: int, duration_s: float) -> None:
        label = str(status) if str(status) in STATUS_LABELS else f"{status // 100}xx"
        bound = BUCKET_BOUNDS_S[bisect_left(BUCKET_BOUNDS_S, duration_s)]
        with self._lock:
            self._counts.update(
                {_make_key(kind, label): 1, _make_key(kind, bound): 1, _make_key(kind, "us"): round(duration_s * 1e6)}
            )
        if time.monotonic() > self._flushed_at + FLUSH_INTERVAL_S:
            self.flush()

    def flush(self) -> None:
        with self._lock:
            counts, self._counts, self._flushed_at = self._counts, Counter(), time.monotonic()
        with suppress(RedisError, ValueError):  # Redis is down, or was flushed between `add` and `incr`.
            for key in list(counts):
                if not cache.add(key, counts[key], None):
                    cache.incr(key, counts[key])
                del counts[key]
        with self._lock:
            self._counts += counts


_counter = _RequestCounter()


def create_middleware(
    get_response: Callable[[HttpRequest], HttpResponseBase],
) -> Callable[[HttpRequest], HttpResponseBase]:
    if not settings.METRICS_TOKEN:
        raise MiddlewareNotUsed

    def count_request(request: HttpRequest) -> HttpResponseBase:
        start_time = getattr(request, "scope", {}).get("queued_at") or time.monotonic()
        response = get_response(request)
        _counter.add_request(
            "upload" if request.path == UPLOAD_PATH else "other", response.status_code, time.monotonic() - start_time
        )
        return response

    return count_request


def collect_request_metrics() -> Iterator[Metric]:
    _counter.flush()
    totals = Counter(
        cache.get_many(
            [_make_key(kind, part) for kind in REQUEST_KINDS for part in (*STATUS_LABELS, *BUCKET_BOUNDS_S, "us")]
        )
    )
    request_counter = CounterMetricFamily("roomwave_requests", "Requests answered.", labels=["kind", "status"])
    duration_histogram = HistogramMetricFamily(
        "roomwave_request_seconds", "Time from a request's last byte to its response.", labels=["kind"]
    )
    for kind in REQUEST_KINDS:
        for status in STATUS_LABELS:
            request_counter.add_metric([kind, status], totals[_make_key(kind, status)])
        bounds = [str(float(bound)).replace("inf", "+Inf") for bound in BUCKET_BOUNDS_S]
        counts = accumulate(totals[_make_key(kind, bound)] for bound in BUCKET_BOUNDS_S)
        duration_histogram.add_metric(
            [kind], list(zip(bounds, counts, strict=True)), totals[_make_key(kind, "us")] / 1e6
        )
    yield request_counter
    yield duration_histogram


def _make_key(kind: str, part: object) -> str:
    return f"requests:{kind}:{part}"
