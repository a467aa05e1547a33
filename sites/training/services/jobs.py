"""Submits and cancels training jobs."""

from typing import Any

from django.db import IntegrityError, transaction

from localization.errors import InputError
from sites.core.api.errors import Conflict
from sites.labeling.services import build_check_dataset, require_training_sessions
from sites.plans.models import Site
from sites.training.models import JobKind, JobStatus, TrainingJob
from sites.training.services import dispatch, queue


def start_training(site: Site, **options: Any) -> TrainingJob:
    try:
        require_training_sessions(site)
    except InputError as error:
        raise Conflict(str(error)) from None
    return _submit_job(site, **options)


def start_check(site: Site) -> TrainingJob:
    if not site.trained_models.exists():
        raise Conflict("There is no model to check. Train one first.")
    if build_check_dataset(site) is None:
        raise Conflict("Record a check walk first: a short labelled walk that no model trains on.")
    return _submit_job(site, kind=JobKind.CHECK)


def cancel_job(job: TrainingJob) -> None:
    """Mark `job` as cancelled immediately. Its worker stops at its next progress report."""
    if not queue.finish_jobs(TrainingJob.objects.filter(pk=job.pk), JobStatus.CANCELLED):
        raise Conflict("This job has already ended.")
    job.refresh_from_db()


def _submit_job(site: Site, **fields: Any) -> TrainingJob:
    try:
        with transaction.atomic():
            job = TrainingJob.objects.create(site=site, **fields)
    except IntegrityError:
        raise Conflict("This site is already training. Wait for that job, or cancel it.") from None
    dispatch.notify_worker()
    return job
