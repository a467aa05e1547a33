import time
from typing import Any, cast

from celery.beat import Scheduler
from celery.schedules import schedule

from roomwave.operations.disk import maintain_reserve_file

TICK_INTERVAL_S = 1


class MonotonicScheduler(Scheduler):
    """Enqueues each periodic task at start-up, and then at its interval on the monotonic clock.

    Celery's default scheduler stores wall-clock times in a file: it stalls after a backward step of the clock, and
    crashes on a full disk. `apply_entry` logs a failure to enqueue, and the task is tried again after its interval.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._due_times: dict[str, float] = {}

    def tick(self, *args: Any, **kwargs: Any) -> float:
        maintain_reserve_file()
        now = time.monotonic()
        for name, entry in self.schedule.items():
            if now >= self._due_times.get(name, now):
                self._due_times[name] = now + cast(schedule, entry.schedule).seconds
                self.apply_entry(entry)
        return min([TICK_INTERVAL_S, *(due_time - now for due_time in self._due_times.values())])
