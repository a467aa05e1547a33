import atexit

from django.apps import AppConfig
from django.db import connection

import roomwave.celery  # noqa: F401 - the Celery app must exist before any task is declared


class RoomwaveConfig(AppConfig):
    name = "roomwave"

    def ready(self) -> None:
        # Otherwise the pool's finaliser joins its threads during interpreter shutdown, which raises.
        if close_pool := getattr(connection, "close_pool", None):
            atexit.register(close_pool)
