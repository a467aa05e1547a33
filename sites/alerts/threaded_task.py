"""Celery tasks that wait on external servers. They run in threads, scheduled fairly between organisations."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

from celery.contrib.django.task import DjangoTask
from django.db import connections

from sites.core.tasks import tenant_task
from sites.tenants.models import TenantModel

logger = logging.getLogger(__name__)

MAX_THREADS = 16  # each holds a database connection
MAX_THREADS_PER_ORGANISATION = 4


class FairExecutor:
    """A thread pool with one queue per organisation. A free thread goes to the organisation with the fewest."""

    def __init__(self, max_threads: int, max_threads_per_organisation: int) -> None:
        self._max_threads = max_threads
        self._max_threads_per_organisation = max_threads_per_organisation
        self._queues: dict[Hashable, dict[Hashable, Callable[[], None]]] = {}  # in round-robin order
        self._thread_counts: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    def submit(self, organisation_id: Hashable, key: Hashable, function: Callable[[], None]) -> None:
        """Enqueue `function`, unless one with the same `key` is still queued. Never blocks."""
        with self._lock:
            self._queues.setdefault(organisation_id, {}).setdefault(key, function)
            self._start_next_function()

    def _start_next_function(self) -> None:
        # At shutdown the queues are dropped, so that the process waits only for the running threads.
        if (
            not self._queues
            or self._thread_counts.total() >= self._max_threads
            or not threading.main_thread().is_alive()
        ):
            return
        organisation_id = min(self._queues, key=self._thread_counts.__getitem__)
        if self._thread_counts[organisation_id] >= self._max_threads_per_organisation:
            return
        queue = self._queues.pop(organisation_id)
        function = queue.pop(next(iter(queue)))
        if queue:
            self._queues[organisation_id] = queue
        threading.Thread(target=self._run_function, args=(organisation_id, function)).start()
        self._thread_counts[organisation_id] += 1

    def _run_function(self, organisation_id: Hashable, function: Callable[[], None]) -> None:
        try:
            function()
        finally:
            with self._lock:
                self._thread_counts[organisation_id] -= 1
                self._start_next_function()


_executor = FairExecutor(MAX_THREADS, MAX_THREADS_PER_ORGANISATION)


class ThreadedTask(DjangoTask):
    row_model: type[TenantModel]

    def __call__(self, row_id: str, *args: str) -> None:
        if self.request.is_eager or self.request.called_directly:
            self.run(row_id, *args)
        elif organisation_id := self.row_model._base_manager.filter(pk=row_id).values_list("organisation").first():
            _executor.submit(organisation_id, (self.name, row_id, *args), partial(self._run_in_thread, row_id, *args))

    def _run_in_thread(self, *args: str) -> None:
        try:
            self.run(*args)
        except Exception:
            logger.exception("Task %s failed", self.name)
        finally:
            connections.close_all()


def threaded_task(model: type[TenantModel], **options: Any) -> Callable[[Callable[..., None]], Any]:
    """Declare a `tenant_task` that never blocks the worker. It must be safe to lose, and takes only strings."""
    return tenant_task(model, base=ThreadedTask, row_model=model, **options)
