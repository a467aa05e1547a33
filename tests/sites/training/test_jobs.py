import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone

from localization.errors import InputError
from sites.capture.services import import_recording
from sites.labeling.models import LabelSession
from sites.labeling.services import import_session
from sites.live.estimates import get_current_time_us
from sites.plans.services import edit_plan
from sites.tenants.models import tenant_scope
from sites.training.models import TrainingJob, Worker
from sites.training.services import dispatch, lease, queue, runner, workers
from tests.sites.sensing import add_model, get_simulator, load_trained_model
from tests.support.servers import wait_until

# A job's lease is renewed from another thread, which must see its row.
pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]


def add_walk(site, name="walk", seconds=8, kind="walk"):
    scene = get_simulator().walk(seconds, seed=5)
    session = import_session(
        import_recording(site, name, scene.read(), get_current_time_us()), scene.generate_room_labels(name, 0.8)
    )
    LabelSession.objects.filter(pk=session.pk).update(kind=kind)


@pytest.fixture(autouse=True)
def notified_queues(monkeypatch):
    """The queues that received a message. The tests run the worker's task themselves."""
    queue_names = []
    monkeypatch.setattr(dispatch.run_next_job, "apply_async", lambda arguments, queue: queue_names.append(queue))
    monkeypatch.setattr(lease, "RENEW_INTERVAL_S", 0.02)
    return queue_names


@pytest.fixture
def run_job(api, site, monkeypatch):
    """run_job(train_model) runs a job with `train_model(progress)` as its training, and returns the job's JSON."""
    add_walk(site)

    def submit_and_run(train_model=lambda progress: load_trained_model(), path="training-jobs/"):
        monkeypatch.setattr(runner, "train", lambda *arguments, progress, device: train_model(progress))
        response = api.post(f"/api/v1/sites/{site.pk}/{path}")
        assert response.status_code == 201, response.json()
        dispatch.run_next_job("cpu")
        return api.get(f"/api/v1/sites/{site.pk}/training-jobs/{response.json()['id']}/").json()

    return submit_and_run


def list_models(api, site):
    return api.get(f"/api/v1/sites/{site.pk}/models/").json()["results"]


def make_failing_training(error):
    def train_model(progress):
        raise error

    return train_model


def train_until_stopped(progress):
    wait_until(lambda: progress("Learning", 0.5), 30)


def expire_leases():
    TrainingJob.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    dispatch.dispatch_jobs()


def test_first_usable_model_is_activated(api, site, run_job):
    job = run_job()
    [model] = list_models(api, site)
    assert (job["status"], job["progress"], job["model"]) == ("succeeded", 1, model["id"])
    assert model["active"] and not model["outdated"]
    report = api.get(f"/api/v1/sites/{site.pk}/models/{model['id']}/").json()["report"]
    assert {room["zone"] for room in report["rooms"]} == {zone.name for zone in site.zones.all()}


def test_unusable_model_cannot_be_activated(api, site, run_job):
    run_job(lambda progress: load_trained_model(usable=False))
    [model] = list_models(api, site)
    assert not model["active"] and "not usable" in model["verdict"]
    assert api.post(f"/api/v1/sites/{site.pk}/models/{model['id']}/activate/").status_code == 409


def test_model_that_cannot_detect_empty_requires_manual_activation(api, site, run_job):
    trained = load_trained_model()
    always_present = replace(trained.presence, thresholds=0 * trained.presence.thresholds)
    run_job(lambda progress: replace(trained, presence=always_present))
    [model] = list_models(api, site)
    assert not model["active"] and "Record the empty site" in model["verdict"]
    assert api.post(f"/api/v1/sites/{site.pk}/models/{model['id']}/activate/").json()["active"]


def test_second_model_stays_inactive_without_check_walk(api, site, run_job):
    add_model(site)
    run_job()
    new, old = list_models(api, site)
    assert old["active"] and "check walk" in new["verdict"]


def test_equal_check_accuracy_activates_model_despite_renames(api, site, run_job):
    add_model(site)
    add_walk(site, "check", 25, "check")

    def rename_during_training(progress):
        site.zones.filter(name="Hall").update(name="Corridor")
        site.radios.filter(name="Kitchen receiver").update(name="East")
        return load_trained_model()

    run_job(rename_during_training)
    new, old = list_models(api, site)
    assert new["active"] and new["check_accuracy"] == old["check_accuracy"] > 0.3


def test_lower_check_accuracy_leaves_model_inactive(api, site, run_job):
    add_model(site)
    add_walk(site, "check", 25, "check")
    worse = add_model(site, live=False)
    worse.zone_ids = dict(zip(worse.zone_ids, reversed(worse.zone_ids.values()), strict=True))
    worse.save()
    assert run_job(path="models/check/")["status"] == "succeeded"
    new, old = list_models(api, site)
    assert old["active"] and new["check_accuracy"] < old["check_accuracy"]
    assert "On the check walk" in new["verdict"]


def test_new_model_replaces_outdated_model(api, site, run_job):
    add_model(site)
    with edit_plan(site):
        site.radios.filter(name="Router").update(position=[6.2, 4.5])
    assert list_models(api, site)[0]["outdated"]
    run_job()
    assert [(model["active"], model["outdated"]) for model in list_models(api, site)] == [(True, False), (False, True)]


def test_progress_is_saved_during_training(site, run_job):
    def train_model(progress):
        progress("Learning", 0.4)
        wait_until(lambda: TrainingJob.objects.filter(status="running", stage="Learning", progress=0.4), 30)
        return load_trained_model()

    assert run_job(train_model)["status"] == "succeeded"


def test_cancel_stops_training_and_saves_no_model(api, site, run_job):
    def train_model(progress):
        url = f"/api/v1/sites/{site.pk}/training-jobs/{TrainingJob.objects.get().pk}/cancel/"
        assert [api.post(url).status_code for _ in range(2)] == [200, 409]
        train_until_stopped(progress)

    assert run_job(train_model)["status"] == "cancelled"
    assert not list_models(api, site)


def test_time_limit_fails_job(run_job, settings):
    settings.TRAINING_TIME_LIMIT_MINUTES = 0.001
    job = run_job(train_until_stopped)
    assert job["status"] == "failed" and "time limit of 0.001 minutes" in job["error"]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "ran out of memory"),
        (RuntimeError("CUDA out of memory. Tried to allocate 2 GiB"), "ran out of memory"),
        (InputError("The walk is too short."), "The walk is too short."),
    ],
)
def test_failed_job_reports_cause(run_job, error, message):
    job = run_job(make_failing_training(error))
    assert job["status"] == "failed" and message in job["error"]


def test_job_is_retried_after_storage_error(site, run_job, monkeypatch):
    assert run_job(make_failing_training(OSError("No storage")))["status"] == "running"
    expire_leases()
    monkeypatch.setattr(runner, "train", lambda *arguments, **options: load_trained_model())
    dispatch.run_next_job("cpu")
    dispatch.run_next_job("cpu")
    assert (TrainingJob.objects.get().status, site.trained_models.count()) == ("succeeded", 1)


def test_worker_with_lost_lease_saves_no_model(site, run_job):
    def train_model(progress):
        TrainingJob.objects.update(status="queued")
        queue.claim_job("cpu")
        return load_trained_model()

    assert run_job(train_model)["status"] == "running"
    assert not site.trained_models.exists()
    assert (
        not default_storage.exists(models_directory := f"{site.storage_prefix}/models")
        or not default_storage.listdir(models_directory)[1]
    )


def test_job_fails_after_max_attempts(site):
    TrainingJob.objects.create(site=site)
    for _ in range(queue.MAX_ATTEMPTS):
        assert queue.claim_job("cpu")
        expire_leases()
    job = TrainingJob.objects.get()
    assert job.status == "failed" and "memory" in job.error


def test_training_conflict_returns_409_with_reason(api, site):
    def get_conflict_detail():
        response = api.post(f"/api/v1/sites/{site.pk}/training-jobs/")
        return response.status_code == 409 and response.json()["errors"][0]["detail"]

    assert "Record a labelled walk" in get_conflict_detail()
    add_walk(site)
    assert not get_conflict_detail()
    assert "already training" in get_conflict_detail()
    with edit_plan(site):
        site.radios.filter(name="Router").update(position=[1, 1])
    assert "needs a new walk" in get_conflict_detail()


def test_bulk_training_returns_job_or_error_per_site(api, site, make_site, other_site):
    add_walk(site)
    unlabelled_site = make_site()
    url = f"/api/v1/organisations/{site.organisation_id}/training-jobs/"
    assert api.post(url, {"sites": [site.pk, other_site.pk]}).status_code == 400
    results = {result["site"]: result for result in api.post(url, {"sites": [site.pk, unlabelled_site.pk]}).json()}
    assert results[str(site.pk)]["job"] == str(TrainingJob.objects.get().pk)
    assert "nothing to train on" in results[str(unlabelled_site.pk)]["error"]


def test_gpu_queue_requires_recent_heartbeat(site, notified_queues):
    job = TrainingJob.objects.create(site=site)
    assert "No training worker" in queue.get_wait_reason(job)
    workers.record_heartbeat("small", ["cpu"])
    workers.record_heartbeat("large", ["gpu"])
    dispatch.dispatch_jobs()
    Worker.objects.filter(name="large").update(seen_at=timezone.now() - workers.HEARTBEAT_TIMEOUT)
    dispatch.dispatch_jobs()
    assert notified_queues == ["gpu", "cpu"]
    assert "cpu queue" in queue.get_wait_reason(job)


def test_jobs_are_claimed_round_robin_by_organisation(make_site, organisation, other_organisation):
    for owner in [organisation] * 3 + [other_organisation] * 2:
        with tenant_scope(owner):
            TrainingJob.objects.create(site=make_site(owner))
    claim_order = []
    while job := queue.claim_job("cpu"):
        claim_order.append(job.organisation.name)
        queue.finish_jobs(queue.filter_leased_job(job), "succeeded")
    assert claim_order[0] != claim_order[1] and claim_order[:2] == claim_order[2:4] and claim_order[4:] == ["Ours"]


def test_concurrent_workers_claim_distinct_jobs(make_site, in_organisation):
    jobs = [TrainingJob.objects.create(site=make_site()).pk for _ in range(12)]
    claimed = []

    def claim_jobs():
        while job := queue.claim_job("cpu"):
            claimed.append(job.pk)
        connection.close()

    threads = [threading.Thread(target=claim_jobs) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(claimed) == sorted(jobs)
