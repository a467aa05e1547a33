import time
from typing import Any

from rest_framework.request import Request

from sites.capture.api.agent import ChunkUploadView
from sites.capture.services import Upload
from sites.core.api.errors import Unavailable
from sites.pipeline.ingest import uploads

# Load shedding: a longer wait for a worker thread means overload. After the 503, the agent retries from its spool.
MAX_QUEUE_WAIT_S = 0.25


class UploadView(ChunkUploadView):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        queued_at = getattr(request, "scope", {}).get("queued_at")
        if queued_at and time.monotonic() - queued_at > MAX_QUEUE_WAIT_S:
            raise Unavailable
        super().initial(request, *args, **kwargs)

    def process_upload(self, upload: Upload) -> None:
        uploads.process_upload(upload)
