import io
import tarfile
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path

import pytest
import zstandard
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from capture_agent.packets import MICROSECONDS_PER_SECOND
from roomwave.operations import backup, tables
from sites.capture.models import Recording
from sites.labeling.models import LabelSession
from sites.live.estimates import FrameEstimate, PersonEstimate
from sites.live.models import Backlog, PositionBlock
from sites.live.services import positions
from sites.occupancy.models import Pause
from sites.pipeline import tasks
from sites.pipeline.models import DeletedSite
from tests.sites.sensing import AgentClient, add_model, get_past_timestamp, get_simulator

HOUR_S = 3600


@pytest.fixture
def upload_chunk(site):
    agent = AgentClient(site)
    return lambda start: agent.send(agent.encode_chunks(get_simulator().empty(1), 1), start)


@pytest.fixture
def privacy_url(site):
    return f"/api/v1/sites/{site.pk}/privacy/"


def list_stored_files(settings):
    return [path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()]


def list_chunk_starts(site):
    return [chunk.start_us // MICROSECONDS_PER_SECOND for chunk in site.chunks.all()]


def test_raw_csi_expires_unless_in_recording(api, site, privacy_url, upload_chunk, settings):
    recorded, old, recent = (
        get_past_timestamp(40 * HOUR_S),
        get_past_timestamp(25 * HOUR_S),
        get_past_timestamp(23 * HOUR_S),
    )
    Recording.objects.create(
        site=site, start_us=recorded * MICROSECONDS_PER_SECOND, end_us=(recorded + 5) * MICROSECONDS_PER_SECOND
    )
    for start in (recorded, old, recent):
        upload_chunk(start)
    tasks.apply_retention_to_all_sites()
    assert list_chunk_starts(site) == [recorded, recent] and len(list_stored_files(settings)) == 2
    storage = api.get(privacy_url).json()["storage"]
    assert [storage["labelled_bytes"], storage["raw_bytes"]] == [chunk.size for chunk in site.chunks.all()]


def test_csi_of_rejected_recording_expires(api, site, privacy_url, upload_chunk):
    upload_chunk(start := get_past_timestamp(25 * HOUR_S))
    recording = Recording.objects.create(
        site=site, start_us=start * MICROSECONDS_PER_SECOND, end_us=(start + 5) * MICROSECONDS_PER_SECOND
    )
    LabelSession.objects.create(site=site, recording=recording, kind="empty", outcome="rejected")
    assert api.get(privacy_url).json()["storage"]["labelled_bytes"] == 0
    tasks.apply_retention_to_all_sites()
    assert not site.chunks.exists() and site.label_sessions.exists()


def test_backup_without_unlabelled_csi_contains_exactly_the_retained_chunks(site, upload_chunk, settings, monkeypatch):
    finished_start, rejected_start, unlabelled_start = (get_past_timestamp(hours * HOUR_S) for hours in (27, 26, 25))
    for start, outcome in [(finished_start, "finished"), (rejected_start, "rejected")]:
        upload_chunk(start)
        start_us = start * MICROSECONDS_PER_SECOND
        recording = Recording.objects.create(
            site=site, start_us=start_us, end_us=start_us + 5 * MICROSECONDS_PER_SECOND
        )
        LabelSession.objects.create(site=site, recording=recording, kind="empty", outcome=outcome)
    upload_chunk(unlabelled_start)
    # The test database is created without migrations, and the test already runs in a transaction.
    settings.MIGRATION_MODULES = {}
    monkeypatch.setattr(tables, "get_applied_migrations", lambda: list(MigrationLoader(None).disk_migrations))
    monkeypatch.setattr(tables, "open_snapshot", nullcontext)

    backup.write_backup(output := io.BytesIO(), include_unlabelled=False)
    tasks.apply_retention_to_all_sites()

    with tarfile.open(fileobj=zstandard.open(io.BytesIO(output.getvalue())), mode="r|") as archive:
        chunk_members = [member.name for member in archive if member.name.endswith(".chunk")]
    assert list_chunk_starts(site) == [finished_start]
    assert chunk_members == [f"files/{site.chunks.get().file}"]


@pytest.mark.slow
def test_raw_csi_is_retained_until_backlog_entry_expires(api, site, privacy_url, upload_chunk):
    add_model(site)
    api.patch(privacy_url, {"raw_retention_hours": 0})
    upload_chunk(get_past_timestamp(HOUR_S))
    tasks.apply_retention_to_all_sites()
    assert site.chunks.exists()
    Backlog.objects.update(due_at=timezone.now() - timedelta(days=2))
    tasks.apply_retention_to_all_sites()
    assert not site.chunks.exists()


def test_positions_expire(api, site, privacy_url):
    positions.store_frames(
        site,
        [
            FrameEstimate(get_past_timestamp(age) * MICROSECONDS_PER_SECOND, (PersonEstimate("empty"),))
            for age in (30 * HOUR_S, HOUR_S)
        ],
    )
    assert api.patch(privacy_url, {"position_retention_days": 1}).json()["storage"]["position_bytes"] > 0
    tasks.apply_retention_to_all_sites()
    assert PositionBlock.objects.count() == 1


@pytest.mark.parametrize("hours", [-1, 10**9, "long"])
def test_invalid_retention_is_rejected(api, privacy_url, hours):
    assert api.patch(privacy_url, {"raw_retention_hours": hours}).json()["errors"][0]["attr"] == "raw_retention_hours"


def test_chunks_captured_in_pause_are_discarded_after_resume(api, site, privacy_url, upload_chunk, settings):
    assert api.patch(privacy_url, {"paused": True}).json()["paused"]
    assert upload_chunk(get_past_timestamp(1)) == ["discarded"]
    Pause.objects.update(start_us=get_past_timestamp(HOUR_S) * MICROSECONDS_PER_SECOND)
    assert not api.patch(privacy_url, {"paused": False}).json()["paused"]
    upload_chunk(get_past_timestamp(HOUR_S // 2))
    upload_chunk(before := get_past_timestamp(2 * HOUR_S))
    assert list_chunk_starts(site) == [before] and len(list_stored_files(settings)) == 1


@pytest.mark.parametrize("get_target", [lambda site: site, lambda site: site.building, lambda site: site.organisation])
@pytest.mark.slow
def test_cascading_delete_removes_site_files(
    site, upload_chunk, get_target, settings, django_capture_on_commit_callbacks
):
    add_model(site)
    upload_chunk(get_past_timestamp(1))
    assert len(list_stored_files(settings)) == 2
    with django_capture_on_commit_callbacks(execute=True):
        get_target(site).delete()
    assert not list_stored_files(settings)


def test_sweep_deletes_only_deleted_site_files_if_task_is_lost(api, site, make_site, upload_chunk, settings):
    other_site = make_site()
    agent = AgentClient(other_site)
    agent.send(agent.encode_chunks(get_simulator().empty(1), 1), get_past_timestamp(1))
    upload_chunk(get_past_timestamp(1))
    assert api.delete(f"/api/v1/sites/{site.pk}/").status_code == 204
    DeletedSite.objects.update(deleted_at=timezone.now() - timedelta(days=1))
    tasks.purge_deleted_sites()
    [remaining_file] = list_stored_files(settings)
    assert str(other_site.pk) in str(remaining_file) and not DeletedSite.objects.exists()
