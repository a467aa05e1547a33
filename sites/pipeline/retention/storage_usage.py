"""A site's storage usage by kind of data."""

from dataclasses import dataclass

from django.db.models import Sum

from sites.capture.services import get_retained_bytes, get_storage_bytes
from sites.live.services import positions
from sites.occupancy import services as occupancy
from sites.plans.models import Site

from .expiry import get_retained_recordings


@dataclass(frozen=True)
class StorageUsage:
    raw_bytes: int
    labelled_bytes: int
    model_bytes: int
    position_bytes: int
    history_bytes: int


def get_storage_usage(site: Site) -> StorageUsage:
    labelled_bytes = get_retained_bytes(site, get_retained_recordings(site))
    return StorageUsage(
        raw_bytes=max(get_storage_bytes(site) - labelled_bytes, 0),
        labelled_bytes=labelled_bytes,
        model_bytes=site.trained_models.aggregate(size=Sum("size", default=0))["size"],
        position_bytes=positions.estimate_stored_bytes(site),
        history_bytes=occupancy.get_stored_bytes(site),
    )
