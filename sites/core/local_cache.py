"""A per-process cache of the rows that every upload reads: querying them would be a quarter of the upload's work.

Each entry records its organisation's version stamp, a UUID in Django's cache. A change replaces the stamp, which
invalidates the entries in every process at once. An embedded worker or a command has a separate Django cache, so its
changes take up to `TTL_S` to apply.
"""

import threading
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from cachetools import TTLCache
from django.conf import settings
from django.core.cache import cache
from django.db import connection, transaction
from django.db.models.signals import post_delete, post_save

if TYPE_CHECKING:
    from sites.tenants.models import TenantModel

TTL_S = 60 if settings.REDIS_URL else 5

_entries: TTLCache[Hashable, tuple[Any, object]] = TTLCache(maxsize=10_000, ttl=TTL_S)
_lock = threading.Lock()


def get_or_load[Value](key: Hashable, load: Callable[[], Value], should_cache: Callable[[Value], bool] = bool) -> Value:
    """Return the cached value for `key`. Call `load()` on a miss, or when the organisation's version has changed.

    Cached values need an `organisation_id`, and are shared between threads.
    """
    if connection.in_atomic_block:  # A transaction sees uncommitted changes, which have invalidated nothing yet.
        return load()
    with _lock:
        value, cached_version = _entries.get(key, (None, None))
    # The version must be read before the rows. On a miss the organisation is unknown, so the entry is stored without a
    # version, and the next call loads it again.
    version = value and cache.get_or_set(_get_version_key(value.organisation_id), uuid4, None)
    if version is None or version != cached_version:
        value = load()
        with _lock:
            _entries.pop(key, None)
            if should_cache(value):
                _entries[key] = value, version
    return value


def watch_models(*model_labels: str) -> None:
    """Invalidate on every save and delete of these models. `update()` sends no signal: call `invalidate_cache`."""
    for model_label in model_labels:
        post_save.connect(invalidate_cache, model_label)
        post_delete.connect(invalidate_cache, model_label)


def invalidate_cache(instance: TenantModel, **kwargs: Any) -> None:
    """Invalidate all entries of the organisation of `instance` when the transaction commits."""
    key = _get_version_key(instance.organisation_id)
    transaction.on_commit(lambda: cache.set(key, uuid4(), None), robust=True)


def _get_version_key(organisation_id: UUID) -> str:
    return f"stamp:{organisation_id}"
