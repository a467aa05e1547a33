"""Saves, loads, exports and deletes model files in Django's storage."""

import threading
from dataclasses import replace
from uuid import UUID

from cachetools import TTLCache
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from localization.data.report import Report
from localization.model import Model
from sites.core.api.errors import Conflict
from sites.plans.models import Site
from sites.plans.privacy import PrivateZones
from sites.training.models import TrainedModel
from sites.training.services.activation import get_active_model

# Keyed by file name; files are immutable. A `maxsize` below the number of live sites would reload on every upload.
_model_cache: TTLCache[str, Model] = TTLCache(maxsize=2000, ttl=600)
_model_cache_lock = threading.Lock()


def build_model_row(site: Site) -> TrainedModel:
    """Return an unsaved row with a snapshot of the plan's IDs, because the plan may be edited during training."""
    return TrainedModel(
        site=site,
        plan_revision=site.plan_revision,
        zone_ids={zone.name: str(zone.pk) for zone in site.zones.all()},
        radio_ids={radio.name: str(radio.pk) for radio in site.radios.all()},
    )


def save_model(row: TrainedModel, model: Model) -> None:
    """Write the file and populate `row`. The caller saves the row."""
    report = model.report
    row.method, row.accuracy, row.usable = model.method, report.accuracy, report.usable
    row.cannot_detect_empty = model.presence.cannot_detect_empty
    row.report = report.model_dump(mode="json")
    row.reliable_zone_ids = [row.zone_ids[room.zone] for room in report.rooms if room.reliable]
    content = model.to_bytes()
    row.file = default_storage.save(f"{row.site.storage_prefix}/models/{row.pk}.model", ContentFile(content))
    row.size = len(content)


def get_redacted_report(row: TrainedModel) -> Report:
    """Return the report without trajectory points in zones that are private now."""
    report, private_rooms = Report.model_validate(row.report), PrivateZones(row.site.zones.all())
    report.walk = [
        point
        for point in report.walk
        if not private_rooms.contains_position(UUID(row.zone_ids[point.zone]), point.floor, point.x, point.y)
    ]
    return report


def export_model(row: TrainedModel) -> bytes:
    """Return the model file with its report redacted."""
    return replace(read_model(row), report=get_redacted_report(row)).to_bytes()


def load_model(row: TrainedModel) -> Model:
    """Return the model from the process cache, which evicts after ten minutes without use, or from storage."""
    with _model_cache_lock:
        model = _model_cache.get(row.file.name)
    model = model or read_model(row)
    with _model_cache_lock:
        _model_cache[row.file.name] = model
    return model


def read_model(row: TrainedModel) -> Model:
    with default_storage.open(row.file.name) as file:
        return Model.from_bytes(file.read())


@transaction.atomic
def delete_model(row: TrainedModel) -> None:
    row.site.lock()
    if row == get_active_model(row.site):
        raise Conflict("The live model cannot be deleted. Activate another first.")
    row.delete()
    transaction.on_commit(lambda: default_storage.delete(row.file.name))
