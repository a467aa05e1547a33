"""Functions that `run_in_server_shell` calls in a `roomwave manage shell` of the deployment under test."""

from collections import defaultdict
from datetime import timedelta
from pathlib import Path

from django.core.files.storage import default_storage
from django.utils import timezone

from capture_agent import chunks
from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.estimates import Estimate, FrameResult, RoomEstimate
from localization.model import Model
from roomwave.operations import checks
from sites.capture.models import Chunk
from sites.capture.services import create_agent, issue_token
from sites.live.estimates import SiteZones
from sites.live.models import Backlog
from sites.live.services import positions
from sites.occupancy.services import aggregate_pending_rows, iter_history_rows, record_occupancy
from sites.pipeline.ingest import backfill
from sites.plans.models import Building, Site
from sites.plans.services import import_plan
from sites.tenants.models import tenant_scope
from sites.training.models import Activation, TrainedModel, TrainingJob, Worker
from sites.training.services import activation, dispatch, model_files, queue


def add_live_sites(organisation, model_file, site_count):
    model = Model.from_bytes(Path(model_file).read_bytes())
    with tenant_scope(organisation):
        return [_add_live_site(model) for _ in range(site_count)]


def _add_live_site(model):
    site = import_plan(Building.objects.create(name=f"Building {Building.objects.count() + 1}"), model.plan)
    row = model_files.build_model_row(site)
    model_files.save_model(row, model)
    row.number = 1
    _activate_model(row)
    return str(site.pk), issue_token(create_agent(site, "Agent"))


def _activate_model(row):
    """Activate `row` from time 0, regardless of its accuracy, which other tests cover."""
    row.usable, row.reliable_zone_ids = True, list(row.zone_ids.values())
    row.save()
    activation.activate_model(row)
    Activation.objects.filter(model=row).update(start_us=0)


def activate_only_model(organisation):
    with tenant_scope(organisation):
        _activate_model(TrainedModel.objects.get())


def list_stored_chunks(organisation):
    """Return each uploaded chunk's sequence and decoded packet count, by site id."""
    chunks_by_site = defaultdict(list)
    with tenant_scope(organisation):
        for chunk in Chunk.objects.filter(imported=False).iterator():
            with default_storage.open(chunk.file) as file:
                chunks_by_site[str(chunk.site_id)].append((chunk.sequence, chunks.decode(file.read()).packet_count))
    return chunks_by_site


def run_backfill(organisation):
    """Process the backlog without waiting for its due time, and aggregate the history."""
    with tenant_scope(organisation):
        Backlog.objects.update(due_at=timezone.now())
        for site in Site.objects.all():
            backfill.backfill_site(site)
            aggregate_pending_rows(site)


def record_frames(site_id, start_s, segments):
    """Store frames as tracking does. A segment is (duration in seconds, each person's fields, each room's fields)."""
    site = Site._base_manager.get(pk=site_id)
    with tenant_scope(site.organisation_id):
        zones, seconds = SiteZones(site), [rows for duration_s, *rows in segments for _ in range(duration_s)]
        results = (
            FrameResult(time, [Estimate(time, *row) for row in people], [RoomEstimate(*row) for row in rooms])
            for time, (people, rooms) in enumerate(seconds, start_s)
        )
        frames = zones.build_frames(results, {name: str(zone_id) for zone_id, name in zones.names.items()})
        positions.store_frames(site, frames)
        record_occupancy(site, frames)
        aggregate_pending_rows(site)


def disable_retention():
    Site._base_manager.update(position_retention_days=36_500, history_retention_days=36_500)
    Worker.objects.all().delete()


def read_history(site_id, start):
    """Return the failed checks, the site's room history, and its positions for the 10 s from `start`."""
    site = Site._base_manager.get(pk=site_id)
    with tenant_scope(site.organisation_id):
        frames, _ = positions.read_page(
            site, SiteZones(site), start * MICROSECONDS_PER_SECOND, (start + 10) * MICROSECONDS_PER_SECOND
        )
        return {
            "checks": [result.message for result in checks.run_checks(["migrations", "models"]) if not result.passed],
            "rooms": [list(map(str, row)) for row in iter_history_rows(site)],
            "positions": [[person.x, person.y] for frame in frames for person in frame.rows],
        }


def expire_abandoned_leases():
    """Requeue the jobs whose lease is no longer renewed, instead of waiting 30 s for it to expire."""
    now = timezone.now()
    abandoned = TrainingJob._base_manager.filter(lease_expires_at__lt=now + queue.LEASE_DURATION - timedelta(seconds=2))
    abandoned.update(lease_expires_at=now)
    dispatch.dispatch_jobs()


def count_job_retries():
    return sum(attempts - 1 for attempts in TrainingJob._base_manager.values_list("attempts", flat=True))
