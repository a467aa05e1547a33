"""The embedded deployment's Celery broker: kombu's filesystem transport, with atomic writes."""

import time
import uuid
from pathlib import Path
from typing import Any

from kombu.transport import filesystem
from kombu.utils.json import dumps

from capture_agent.atomic import write_atomically


class Channel(filesystem.Channel):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        Path(self.data_folder_out).mkdir(parents=True, exist_ok=True)

    def _put(self, queue: str, message: object, **kwargs: Any) -> None:  # type: ignore[override]
        # kombu writes in place, so a worker can read a partial message and crash.
        path = Path(self.data_folder_out, f"{time.time_ns()}_{uuid.uuid4()}.{queue}.msg")
        write_atomically(path, dumps(message).encode(), sync=False)


class Transport(filesystem.Transport):
    Channel = Channel
