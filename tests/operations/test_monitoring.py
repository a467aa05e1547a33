from datetime import timedelta
from unittest import mock

import pytest
from click.testing import CliRunner
from django.core.cache import cache
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from roomwave.cli.operations import doctor
from roomwave.operations import checks, request_metrics, views
from roomwave.tasks import record_heartbeat
from sites.plans.models import Building
from sites.plans.services import create_site
from sites.tenants.models import Organisation, tenant_scope
from sites.training.models import TrainedModel, TrainingJob
from sites.training.services import workers
from tests.support.servers import find_free_port

pytestmark = pytest.mark.django_db
AUTH_HEADERS = {"Authorization": "Bearer scrape"}


@pytest.fixture(autouse=True)
def reset_monitoring(settings, tmp_path, monkeypatch):
    settings.METRICS_TOKEN, settings.DATA_DIR, settings.MEDIA_ROOT = "scrape", tmp_path, tmp_path / "files"
    monkeypatch.setattr(request_metrics, "_counter", request_metrics._RequestCounter())
    monkeypatch.setattr("roomwave.cli.operations.set_up_django", lambda: None)
    views._check_services.cache_clear()
    cache.clear()


@pytest.fixture
def site():
    with tenant_scope(Organisation.objects.create(name="Secret tenant")):
        return create_site(Building.objects.create(name="Secret building"), "Secret floor")


def parse_samples(response):
    families = text_string_to_metric_families(response.text)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_metrics_require_token(client, settings):
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"}):
        assert client.get("/metrics", headers=headers).status_code == 401
    settings.METRICS_TOKEN = ""
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404


def test_metrics_count_jobs_and_requests_without_tenant_data(client, site):
    job = TrainingJob(site=site)
    job.save()
    TrainingJob._base_manager.update(created_at=timezone.now() - timedelta(hours=1))
    workers.record_heartbeat("one", ["gpu"])
    for _ in range(3):
        client.post("/api/v1/agent/chunks/")

    response = client.get("/metrics", headers=AUTH_HEADERS)
    samples = parse_samples(response)
    assert samples["roomwave_sites",] == samples["roomwave_training_jobs", "queued"] == 1
    assert (samples["roomwave_training_workers", "gpu"], samples["roomwave_training_workers", "cpu"]) == (1, 0)
    assert 3600 <= samples["roomwave_training_wait_seconds",] < 3900
    assert (
        samples["roomwave_requests_total", "upload", "4xx"] == samples["roomwave_request_seconds_count", "upload"] == 3
    )
    assert "Secret" not in response.text and str(site.pk) not in response.text


def test_request_counts_are_summed_across_processes(monkeypatch):
    for _ in range(2):
        monkeypatch.setattr(request_metrics, "_counter", request_metrics._RequestCounter())
        request_metrics._counter.add_request("upload", 503, 0.07)
    samples = parse_samples(Client().get("/metrics", headers=AUTH_HEADERS))
    assert samples["roomwave_requests_total", "upload", "503"] == 2
    assert [samples["roomwave_request_seconds_bucket", "upload", bound] for bound in ("0.05", "0.1")] == [0, 2]


def test_storage_failure_is_reported_without_path(client, settings):
    assert client.get("/readyz").json() == {"ready": True, "database": True, "cache": True, "storage": True}
    settings.MEDIA_ROOT.rmdir()  # fails if the probe file was not deleted
    settings.MEDIA_ROOT.touch()
    views._check_services.cache_clear()
    response = client.get("/readyz")
    assert (response.status_code, response.json()) == (
        503,
        {"ready": False, "database": True, "cache": True, "storage": False},
    )
    assert parse_samples(client.get("/metrics", headers=AUTH_HEADERS))["roomwave_service_up", "storage"] == 0


def test_doctor_names_missing_processes():
    result = CliRunner().invoke(doctor, ["schedule", "training"])
    assert result.exit_code == 1 and result.output.count("FAILED") == result.output.count("`roomwave up`") == 2
    record_heartbeat()
    workers.record_heartbeat("one", ["cpu"])
    assert CliRunner().invoke(doctor, ["schedule", "training"]).exit_code == 0


def test_doctor_detects_missing_model_file_and_short_secret_key(site, settings):
    fields = {"number": 1, "size": 1, "report": {}, "accuracy": 1, "usable": True, "active": True}
    TrainedModel(site=site, file="gone.model", **fields).save()
    settings.SECRET_KEY = "short"
    models_result, settings_result = checks.run_checks(["models", "settings"])
    assert not models_result.passed and '"Secret floor"' in models_result.message
    assert not settings_result.passed and "ROOMWAVE_SECRET_KEY" in settings_result.message


def test_unknown_check_name_lists_valid_names():
    result = CliRunner().invoke(doctor, ["databse"])
    assert result.exit_code == 2 and "database, migrations" in result.output


def test_doctor_fails_gpu_that_cannot_run_kernel(monkeypatch):
    torch = mock.Mock()
    torch.ones.side_effect = RuntimeError("no kernel image is available for execution on the device")
    monkeypatch.setitem(vars(checks), "torch", torch)
    monkeypatch.setattr("shutil.which", lambda name: name)
    [result] = checks.run_checks(["gpu"])
    assert not result.passed and "compute capability 7.5" in result.message


def test_doctor_fails_mail_server_that_refuses_connection(settings):
    settings.EMAIL_CONFIGURED = True
    options = {"host": "127.0.0.1", "port": find_free_port()}
    settings.MAILERS = {"default": {"BACKEND": "django.core.mail.backends.smtp.EmailBackend", "OPTIONS": options}}
    [result] = checks.run_checks(["mail"])
    assert not result.passed and "Check EMAIL_URL" in result.message
