from functools import cache
from typing import Any

from django.core.cache.backends import redis
from redis import Redis


class RedisCache(redis.RedisCache):
    """Shares one Redis client per process. Django creates a client per call, and under ASGI a pool per request."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._class = _SharedRedisCacheClient


class _SharedRedisCacheClient(redis.RedisCacheClient):
    _servers: list[str]

    def get_client(self, key: object = None, *, write: bool = False) -> Redis:
        return _get_shared_client(self._servers[0])


@cache
def _get_shared_client(url: str) -> Redis:
    return Redis.from_url(url, socket_timeout=5)
