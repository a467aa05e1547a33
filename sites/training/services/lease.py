import time
from typing import Self

from django.conf import settings
from django.utils import timezone

from sites.training.models import JobStatus, TrainingJob
from sites.training.services import queue, workers

RENEW_INTERVAL_S = 0.5


class LeaseLostError(Exception):
    """The job was cancelled, timed out, or was claimed by another worker."""


class Lease:
    """Renews a claimed job's lease and saves its progress in a thread, so that training never waits for SQL."""

    def __init__(self, job: TrainingJob) -> None:
        self._job = job
        self._deadline = time.monotonic() + 60 * settings.TRAINING_TIME_LIMIT_MINUTES
        self._progress = ("Starting", 0.0)
        self._is_lost = False

    def __enter__(self) -> Self:
        self._stop_event = workers.start_periodic_thread(self._renew_lease, RENEW_INTERVAL_S)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_event.set()

    def report_progress(self, stage: str, fraction: float) -> None:
        if self._is_lost:
            raise LeaseLostError
        self._progress = (stage, fraction)

    def _renew_lease(self) -> None:
        leased_job = queue.filter_leased_job(self._job)
        if time.monotonic() > self._deadline:
            limit_minutes = settings.TRAINING_TIME_LIMIT_MINUTES
            queue.finish_jobs(
                leased_job,
                JobStatus.FAILED,
                error=f"Training was stopped at its time limit of {limit_minutes:g} minutes.",
            )
        stage, fraction = self._progress
        self._is_lost = not leased_job.update(
            stage=stage, progress=fraction, lease_expires_at=timezone.now() + queue.LEASE_DURATION
        )
