"""Worker heartbeats, and the choice of training queue."""

import logging
import threading
from collections.abc import Callable, Iterable
from datetime import timedelta

from django.db import Error, connection
from django.db.models import QuerySet
from django.utils import timezone

from sites.training.models import Worker

GPU_QUEUE = "gpu"
CPU_QUEUE = "cpu"
HEARTBEAT_INTERVAL_S = 5
HEARTBEAT_TIMEOUT = timedelta(seconds=30)

logger = logging.getLogger(__name__)


def get_live_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=timezone.now() - HEARTBEAT_TIMEOUT)


def select_queue() -> str:
    return GPU_QUEUE if get_live_workers().filter(queue=GPU_QUEUE).exists() else CPU_QUEUE


def record_heartbeat(name: str, queues: Iterable[str]) -> None:
    for queue in queues:
        Worker.objects.update_or_create(name=name, queue=queue, defaults={"seen_at": timezone.now()})


def delete_stale_workers() -> None:
    Worker.objects.exclude(pk__in=get_live_workers()).delete()


def start_periodic_thread(action: Callable[[], None], interval_s: float) -> threading.Event:
    """Call `action` now and every `interval_s` until the returned event is set. Database errors are only logged."""
    stop_event = threading.Event()

    def run_loop() -> None:
        while not stop_event.is_set():
            try:
                action()
            except Error as error:
                logger.warning("Database error in a periodic thread: %s", error)
            finally:
                connection.close()
            stop_event.wait(interval_s)

    threading.Thread(target=run_loop, daemon=True).start()
    return stop_event
