import asyncio
import threading

import pytest
from channels.testing import HttpCommunicator
from django.http import HttpResponse

from roomwave.operations.request_metrics import UPLOAD_PATH
from roomwave.web.handler import ThreadPoolHandler


@pytest.mark.parametrize(("redis_url", "expected_close_count"), [("", 0), ("redis://shared", 2)])
async def test_blocked_uploads_leave_threads_free_and_close_connections(settings, redis_url, expected_close_count):
    settings.REQUEST_THREADS, settings.UPLOAD_THREADS, settings.REDIS_URL = 2, 1, redis_url
    storage_released = threading.Event()

    class BlockingUploadHandler(ThreadPoolHandler):
        def _process_request(self, scope, body, send):
            return HttpResponse(status=200 if scope["path"] != UPLOAD_PATH or storage_released.wait(10) else 500)

    handler = BlockingUploadHandler()
    uploads = asyncio.gather(*(HttpCommunicator(handler, "POST", UPLOAD_PATH).get_response(10) for _ in range(4)))
    while handler._pending_count < 4:
        await asyncio.sleep(0.01)
    assert (await HttpCommunicator(handler, "GET", "/").get_response(5))["status"] == 200
    storage_released.set()
    assert sum((b"Connection", b"close") in response["headers"] for response in await uploads) == expected_close_count
