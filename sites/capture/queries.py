"""Which chunks belong to a time range or a recording. These also accept the historical models that backups use."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import Combinable

from capture_agent.chunks import MAX_SPAN_US

from .models import Chunk, Recording


def filter_overlapping(
    chunks: QuerySet[Chunk], start_us: int | Combinable, end_us: int | Combinable
) -> QuerySet[Chunk]:
    """Return the `chunks` that overlap [`start_us`, `end_us`)."""
    # The lower bound on start_us is redundant, but turns the lookup into an index range scan.
    return chunks.filter(start_us__gte=start_us - MAX_SPAN_US, start_us__lt=end_us, end_us__gt=start_us)


def build_retained_filter(recordings: QuerySet[Recording]) -> Q:
    """Return the condition under which a chunk is exempt from raw retention.

    An imported chunk is retained while its recording exists. An agent's chunk is retained while it overlaps one of
    `recordings` that belongs to the same site and is not imported.
    """
    overlapping_recordings = recordings.filter(
        Q(end_us=None) | Q(end_us__gt=OuterRef("start_us")),
        start_us__lt=OuterRef("end_us"),
        site=OuterRef("site"),
        imported=False,
    )
    return Q(imported=True, recording__isnull=False) | Q(Exists(overlapping_recordings), imported=False)
