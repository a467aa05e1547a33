"""Sends workers the Celery messages that make them claim queued jobs."""

from celery import shared_task
from django.db import transaction
from django_scopes import scopes_disabled

from sites.tenants.models import tenant_scope
from sites.training.models import JobStatus, TrainingJob
from sites.training.services import queue, runner, workers


@shared_task
def run_next_job(queue_name: str) -> None:
    """Claim and run the next queued job. The message names no job, so a duplicate message is harmless."""
    if job := queue.claim_job(queue_name):
        with tenant_scope(job.organisation_id):
            runner.run_job(job)
        dispatch_jobs()


def notify_worker() -> None:
    """Send one `run_next_job` message after the commit. If it is lost, `dispatch_jobs` sends another."""

    def send_message() -> None:
        queue_name = workers.select_queue()
        run_next_job.apply_async((queue_name,), queue=queue_name)

    transaction.on_commit(send_message, robust=True)


@scopes_disabled()
def dispatch_jobs() -> None:
    """Requeue orphaned jobs, then notify one idle worker per queued job."""
    queue.requeue_orphaned_jobs()
    workers.delete_stale_workers()

    queue_name = workers.select_queue()
    running_count = TrainingJob.objects.filter(status=JobStatus.RUNNING, queue=queue_name).count()
    idle_count = workers.get_live_workers().filter(queue=queue_name).count() - running_count
    queued_count = TrainingJob.objects.filter(status=JobStatus.QUEUED).count()
    for _ in range(min(idle_count, queued_count)):
        notify_worker()
