"""Runs a claimed training or check job in a worker."""

import logging
from typing import cast

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Max

from localization.errors import InputError
from localization.methods.base import MethodName, Preset
from localization.training.pipeline import train
from sites.labeling.services import build_training_dataset, save_multi_person_intervals
from sites.training.models import JobKind, JobStatus, TrainedModel, TrainingJob
from sites.training.services import activation, evaluation, model_files, queue, workers
from sites.training.services.lease import Lease, LeaseLostError

OUT_OF_MEMORY_MESSAGE = "The worker ran out of memory. Give it more, or delete some of the site's label sessions."
UNEXPECTED_ERROR_MESSAGE = "Training kept failing for a reason on the server's side. The worker's log has the details."
CHECK_STAGE = "Comparing on the check walk"

logger = logging.getLogger(__name__)


def run_job(job: TrainingJob) -> None:
    try:
        with Lease(job) as lease:
            (_run_training if job.kind == JobKind.TRAIN else _run_check)(job, lease)
    except LeaseLostError:
        pass
    except InputError as error:
        queue.finish_jobs(queue.filter_leased_job(job), JobStatus.FAILED, error=str(error))
    except Exception as error:
        if _is_out_of_memory(error):
            queue.finish_jobs(queue.filter_leased_job(job), JobStatus.FAILED, error=OUT_OF_MEMORY_MESSAGE)
            return
        logger.exception("Attempt %d at job %s failed", job.attempts, job.pk)
        # The error may be transient. Before the last attempt, let the lease expire so that the job is requeued.
        if job.attempts >= queue.MAX_ATTEMPTS:
            queue.finish_jobs(queue.filter_leased_job(job), JobStatus.FAILED, error=UNEXPECTED_ERROR_MESSAGE)


def _is_out_of_memory(error: Exception) -> bool:
    # torch raises RuntimeError, with different messages for GPU and CPU allocations.
    return isinstance(error, MemoryError) or "out of memory" in str(error) or "can't allocate memory" in str(error)


def _run_training(job: TrainingJob, lease: Lease) -> None:
    site = job.site
    row = model_files.build_model_row(site)
    method, preset = cast(MethodName, job.method), cast(Preset, job.preset)
    device = "auto" if job.queue == workers.GPU_QUEUE else "cpu"
    model = train(build_training_dataset(site), method, preset, device=device, progress=lease.report_progress)
    lease.report_progress(CHECK_STAGE, 1)
    model_files.save_model(row, model)
    try:
        scored_models = _score_with_active_model(row)
        with transaction.atomic():
            _mark_succeeded(job)
            row.number = 1 + (site.trained_models.aggregate(last=Max("number"))["last"] or 0)
            if _record_verdict(row, scored_models):
                activation.activate_model(row)
            TrainingJob.objects.filter(pk=job.pk).update(model=row)
            save_multi_person_intervals(site, model.report.multi_person_intervals)
    except Exception:
        # A commit can raise and still have been applied, so check before deleting the file.
        if not TrainedModel.objects.filter(pk=row.pk).exists():
            default_storage.delete(row.file.name)
        raise


def _run_check(job: TrainingJob, lease: Lease) -> None:
    lease.report_progress(CHECK_STAGE, 0)
    newest = job.site.trained_models.first()
    if newest is None:
        raise InputError("There is no model to check.")
    scored_models = _score_with_active_model(newest)
    with transaction.atomic():
        _mark_succeeded(job, model=newest)
        _record_verdict(newest, scored_models)


def _score_with_active_model(candidate: TrainedModel) -> list[TrainedModel]:
    active = activation.get_active_model(candidate.site)
    scored_models = [candidate] if active is None or active == candidate else [candidate, active]
    evaluation.score_models(candidate.site, scored_models)
    return scored_models


def _mark_succeeded(job: TrainingJob, **fields: object) -> None:
    if not queue.finish_jobs(queue.filter_leased_job(job), JobStatus.SUCCEEDED, stage="", progress=1, **fields):
        raise LeaseLostError
    job.site.lock()


def _record_verdict(candidate: TrainedModel, scored_models: list[TrainedModel]) -> bool:
    """Save the scores and the activation reason, and return whether `candidate` should be activated."""
    models = candidate.site.trained_models
    models.update(check_accuracy=None)  # only scores from the same check walk are comparable
    for model in scored_models:
        models.filter(pk=model.pk).update(check_accuracy=model.check_accuracy)
    active = activation.get_active_model(candidate.site)
    if active == candidate:
        return False
    should_activate, candidate.verdict = activation.decide_activation(candidate, active)
    candidate.save(update_fields=None if candidate._state.adding else ["verdict"])
    return should_activate
