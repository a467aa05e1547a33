"""The per-site lock that serialises access to the tracker state in the cache."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from uuid import UUID

from django.conf import settings
from redis import Redis
from redis.exceptions import LockNotOwnedError

from sites.plans.models import Site

LOCK_TTL_S = 5  # the longest that a killed web process can stall the site's map
ACQUIRE_TIMEOUT_S = LOCK_TTL_S + 1
POLL_INTERVAL_S = 0.005
SOCKET_TIMEOUT_S = 5

_thread_locks: dict[UUID, threading.Lock] = {}


def lock_site(site: Site) -> AbstractContextManager[None]:
    """Hold the site's lock for a `with` block. Raise TimeoutError if it is not acquired in `ACQUIRE_TIMEOUT_S`.

    The lock has the same scope as the cache: all processes with Redis, and this process without it.
    """
    return _lock_in_redis(site.pk) if settings.REDIS_URL else _lock_in_process(site.pk)


@contextmanager
def _lock_in_redis(site_id: UUID) -> Iterator[None]:
    lock = _get_client(settings.REDIS_URL).lock(f"live:{site_id}:lock", timeout=LOCK_TTL_S, sleep=POLL_INTERVAL_S)
    if not lock.acquire(blocking_timeout=ACQUIRE_TIMEOUT_S):
        raise _make_timeout_error(site_id)
    try:
        yield
    finally:
        with suppress(LockNotOwnedError):  # the lock expired, and another process may hold it now
            lock.release()


@contextmanager
def _lock_in_process(site_id: UUID) -> Iterator[None]:
    lock = _thread_locks.setdefault(site_id, threading.Lock())
    if not lock.acquire(timeout=ACQUIRE_TIMEOUT_S):
        raise _make_timeout_error(site_id)
    try:
        yield
    finally:
        lock.release()


@cache
def _get_client(url: str) -> Redis:
    return Redis.from_url(url, socket_timeout=SOCKET_TIMEOUT_S)


def _make_timeout_error(site_id: UUID) -> TimeoutError:
    return TimeoutError(f"The lock of site {site_id} was not acquired within {ACQUIRE_TIMEOUT_S} s.")
