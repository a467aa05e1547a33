"""Django's ASGI handler, with a fixed thread pool and limits on body size and queue length.

Django's handler buffers a body of any size before a view can reject it, starts a thread (and so a database connection)
per request, switches threads twice per middleware, and buffers synchronous streaming responses.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from asgiref.sync import async_to_sync, sync_to_async
from channels.db import database_sync_to_async
from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIHandler
from django.db import DatabaseError
from django.http import HttpResponseBase, StreamingHttpResponse
from django.urls import Resolver404, resolve
from rest_framework.exceptions import APIException, NotAuthenticated

from roomwave.operations.request_metrics import UPLOAD_PATH
from sites.core.api.errors import TooLarge, Unavailable, make_error_response
from sites.core.api.views import DEFAULT_MAX_BODY_BYTES
from sites.tenants.authentication import authenticate_headers, decode_asgi_headers

MAX_PENDING_REQUESTS = 256
REBALANCE_MIN_PENDING_REQUESTS = 2


class ThreadPoolHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        executor = ThreadPoolExecutor(settings.REQUEST_THREADS, "request")
        self._process_in_thread = sync_to_async(self._process_request, thread_sensitive=False, executor=executor)
        self._pending_count = 0
        self._upload_semaphore = asyncio.Semaphore(settings.UPLOAD_THREADS)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        response: HttpResponseBase | None
        with SpooledTemporaryFile(settings.FILE_UPLOAD_MAX_MEMORY_SIZE) as body:
            try:
                await _receive_body(scope, receive, body)
                response = await self._dispatch_request(scope, body, send)
            except APIException as error:
                response = make_error_response(error)
            except DatabaseError:
                response = make_error_response(Unavailable())
            except ConnectionAbortedError:
                return
        if response is not None:
            await self.send_response(response, send)

    async def _dispatch_request(self, scope: Any, body: IO[bytes], send: Any) -> HttpResponseBase | None:
        if self._pending_count >= MAX_PENDING_REQUESTS:
            raise Unavailable
        is_upload = scope["path"] == UPLOAD_PATH
        # Most keep-alive connections land on one process. Closing one lets a less loaded process accept the next.
        should_rebalance = settings.REDIS_URL and self._pending_count >= REBALANCE_MIN_PENDING_REQUESTS
        self._pending_count += 1
        scope["queued_at"] = time.monotonic()  # The upload view rejects requests that queued too long.
        try:
            async with self._upload_semaphore if is_upload else nullcontext():
                response = await self._process_in_thread(scope, body, send)
        finally:
            self._pending_count -= 1
        if response is not None and should_rebalance and is_upload:
            response["Connection"] = "close"
        return response

    def _process_request(self, scope: Any, body: IO[bytes], send: Any) -> HttpResponseBase | None:
        """Return the response to send, or None if it was a streaming response that has been sent."""
        signals.request_started.send(sender=type(self), scope=scope)
        request, response = self.create_request(scope, body)
        if response is None:
            assert request is not None
            response = self.get_response(request)
        try:
            if not isinstance(response, StreamingHttpResponse):
                return response
            if not response.is_async:
                response.block_size = self.chunk_size  # type: ignore[attr-defined]
                response.streaming_content = _iterate_async(iter(response))
            async_to_sync(self.send_response)(response, send)
            return None
        finally:
            response.close()


async def _iterate_async(blocks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (block := await sync_to_async(lambda: next(blocks, None))()) is not None:
        yield block


async def _receive_body(scope: Any, receive: Any, body: IO[bytes]) -> None:
    headers = decode_asgi_headers(scope)
    content_length = int(headers.get("content-length", 0))
    limit_bytes = None
    has_more_body = True
    while True:
        if (size_bytes := max(content_length, body.tell())) > (limit_bytes or 0):
            limit_bytes = await _get_body_limit(scope["path"], headers, size_bytes)
        if not has_more_body:
            break
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ConnectionAbortedError
        body.write(message.get("body", b""))
        has_more_body = message.get("more_body", False)
    if body.tell() and not content_length:
        # DRF treats a body without Content-Length, as chunked requests from proxies have, as empty.
        scope["headers"] = [*scope["headers"], (b"content-length", str(body.tell()).encode())]
    body.seek(0)


async def _get_body_limit(path: str, headers: dict[str, str], size_bytes: int) -> int:
    """Return the byte limit for a body of at least `size_bytes`. Exceeding the default requires authentication."""
    if size_bytes <= DEFAULT_MAX_BODY_BYTES:
        return DEFAULT_MAX_BODY_BYTES
    limit_bytes = _get_route_limit(path)
    if size_bytes > limit_bytes:
        raise TooLarge(limit_bytes)
    if not any(await database_sync_to_async(authenticate_headers)(headers)):
        raise NotAuthenticated
    return limit_bytes


def _get_route_limit(path: str) -> int:
    try:
        view: Any = resolve(path).func
        return int(view.cls(**view.initkwargs).max_body_bytes)
    except Resolver404, AttributeError:  # Not an API view.
        return DEFAULT_MAX_BODY_BYTES
