"""Chunk deletion and storage totals. Files are deleted before their rows, so a crash leaves no orphaned CSI."""

from django.core.files.storage import default_storage
from django.db.models import Max, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from capture_agent.chunks import MAX_TIME_US
from sites.capture.models import Chunk, Recording
from sites.capture.queries import build_retained_filter
from sites.capture.signals import radios_orphaned
from sites.plans.models import Radio, Site

_DELETE_BATCH_SIZE = 500


def expire_chunks(site: Site, before_us: int, recordings: QuerySet[Recording] | None = None) -> int:
    """Delete the chunks that end by `before_us`, and orphaned imported chunks. Return the number deleted.

    Chunks of `recordings`, by default all of the site's, are retained.
    """
    is_retained = build_retained_filter(site.recordings.all() if recordings is None else recordings)
    expired = site.chunks.filter(~is_retained, imported=False, start_us__lt=before_us, end_us__lte=before_us)
    return _delete_chunks(expired) + _delete_orphaned_chunks(site)


def delete_recording(recording: Recording) -> None:
    """Delete `recording`. Imported chunks are deleted with it; agents' chunks become subject to raw retention."""
    site = recording.site
    recording.delete()
    if recording.imported:
        _delete_orphaned_chunks(site)
        radios_orphaned.send(Recording, site=site, radios=_filter_orphaned_radios(site))


def _filter_orphaned_radios(site: Site) -> QuerySet[Radio]:
    added_ids = site.receivers.filter(imported=True, created_radio=True).values("radio")
    used_ids = site.receivers.exclude(imported=True, recording=None).values("radio")
    return site.radios.filter(pk__in=added_ids, position__isnull=True).exclude(pk__in=used_ids)


def get_storage_bytes(site: Site) -> int:
    return _sum_sizes(site.chunks.all())


def get_retained_bytes(site: Site, recordings: QuerySet[Recording]) -> int:
    """Return the size of the chunks that `expire_chunks` retains for `recordings`."""
    end_times = recordings.filter(imported=False).aggregate(latest=Max(Coalesce("end_us", MAX_TIME_US), default=0))
    # Most chunks are newer than every recording. This bound spares them the correlated subquery.
    candidates = site.chunks.filter(Q(imported=True) | Q(start_us__lt=end_times["latest"]))
    return _sum_sizes(candidates.filter(build_retained_filter(recordings)))


def _sum_sizes(chunks: QuerySet[Chunk]) -> int:
    return int(chunks.aggregate(total=Sum("size", default=0))["total"])


def _delete_orphaned_chunks(site: Site) -> int:
    return _delete_chunks(site.chunks.filter(imported=True, recording=None))


def _delete_chunks(chunks: QuerySet[Chunk]) -> int:
    """Query anew for each batch: memory stays bounded, and no open cursor blocks the deletes on SQLite."""
    deleted_count = 0
    while file_names := dict(chunks.order_by().values_list("pk", "file")[:_DELETE_BATCH_SIZE]):
        for file_name in file_names.values():
            default_storage.delete(file_name)
        Chunk.objects.filter(pk__in=file_names).delete()
        deleted_count += len(file_names)
    return deleted_count
