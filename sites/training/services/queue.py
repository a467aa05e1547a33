"""Job state transitions. Each is a conditional update, so every job finishes exactly once."""

from datetime import timedelta
from typing import Any

from django.db.models import Count, F, Max, Q, QuerySet
from django.utils import timezone
from django_scopes import scopes_disabled

from sites.training.models import OPEN_JOB_FILTER, JobStatus, TrainingJob
from sites.training.services import workers

LEASE_DURATION = timedelta(seconds=30)
MAX_ATTEMPTS = 3
MAX_ATTEMPTS_MESSAGE = (
    f"Training stopped unexpectedly {MAX_ATTEMPTS} times. The usual cause is a worker that ran out of memory; "
    "the worker's log says more."
)


@scopes_disabled()
def claim_job(queue_name: str) -> TrainingJob | None:
    while job := _select_next_job():
        now = timezone.now()
        claim_fields = {
            "status": JobStatus.RUNNING,
            "queue": queue_name,
            "started_at": now,
            "lease_expires_at": now + LEASE_DURATION,
        }
        unclaimed_job = TrainingJob.objects.filter(pk=job.pk, status=JobStatus.QUEUED, attempts=job.attempts)
        if unclaimed_job.update(attempts=job.attempts + 1, **claim_fields):
            job.attempts += 1
            job.queue, job.started_at = queue_name, now
            return job
    return None


def _select_next_job() -> TrainingJob | None:
    """Return the oldest queued job of the organisation with the fewest running jobs, least recently served first."""
    queued = TrainingJob.objects.filter(status=JobStatus.QUEUED)
    next_organisation = (
        TrainingJob.objects.filter(organisation__in=queued.values("organisation"))
        .values("organisation")
        .annotate(running=Count("pk", filter=Q(status=JobStatus.RUNNING)), last_started_at=Max("started_at"))
        .order_by("running", F("last_started_at").asc(nulls_first=True))
        .values("organisation")[:1]
    )
    return queued.filter(organisation=next_organisation).order_by("created_at").first()


def filter_leased_job(job: TrainingJob) -> QuerySet[TrainingJob]:
    """Return a queryset of the job's row, which is empty if this attempt was cancelled or superseded."""
    return TrainingJob._base_manager.filter(pk=job.pk, status=JobStatus.RUNNING, attempts=job.attempts)


def finish_jobs(jobs: QuerySet[TrainingJob], status: JobStatus, **fields: Any) -> bool:
    """Set the final `status` of those `jobs` that are still open, and return whether there were any."""
    open_jobs = jobs.filter(OPEN_JOB_FILTER)
    return open_jobs.update(status=status, finished_at=timezone.now(), lease_expires_at=None, **fields) > 0


def get_wait_reason(job: TrainingJob) -> str | None:
    if job.status != JobStatus.QUEUED:
        return None
    if not workers.get_live_workers().exists():
        return "No training worker is running. The job starts as soon as one serves the cpu or gpu queue."
    return f"Waiting for its turn on the {workers.select_queue()} queue."


@scopes_disabled()
def requeue_orphaned_jobs() -> None:
    """Requeue running jobs whose lease has expired, or fail them after `MAX_ATTEMPTS`."""
    orphans = TrainingJob.objects.filter(status=JobStatus.RUNNING, lease_expires_at__lt=timezone.now())
    finish_jobs(orphans.filter(attempts__gte=MAX_ATTEMPTS), JobStatus.FAILED, error=MAX_ATTEMPTS_MESSAGE)
    orphans.filter(attempts__lt=MAX_ATTEMPTS).update(status=JobStatus.QUEUED, stage="", progress=0)
