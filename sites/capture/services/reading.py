"""Streaming reads of stored CSI: each radio's packets in server time, in time order and in bounded memory.

The generators may run after the tenant scope has exited, so they use `_base_manager` and filter by site explicitly.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import count
from uuid import UUID

import numpy as np
from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet

from capture_agent import chunks
from capture_agent.packets import Packets
from sites.capture.models import Chunk, Receiver, Recording
from sites.capture.queries import filter_overlapping
from sites.plans.models import Radio, Site

_PAGE_SIZE = 500


def read_range(site: Site, start_us: int, end_us: int) -> Iterator[tuple[Radio, Packets]]:
    """Yield the packets that the site's agents uploaded in [`start_us`, `end_us`)."""
    return _read_packets(site.pk, Chunk._base_manager.filter(site=site, imported=False), start_us, end_us)


def read_recording(recording: Recording) -> Iterator[tuple[Radio, Packets]]:
    return _read_packets(recording.site_id, _get_readable_chunks(recording), *_get_time_range(recording))


def count_stream_packets(recording: Recording) -> dict[UUID, Counter[str]]:
    """Return approximate packet counts by radio ID and stream description, from chunk metadata alone."""
    radios = _get_radios_by_receiver(recording.site_id)
    counts: defaultdict[UUID, Counter[str]] = defaultdict(Counter)
    for contents in filter_overlapping(_get_readable_chunks(recording), *_get_time_range(recording)).values_list(
        "contents", flat=True
    ):
        for receiver_id, stream, packet_count in contents:
            if receiver_id in radios:
                counts[radios[receiver_id].pk][stream] += packet_count
    return dict(counts)


def _get_time_range(recording: Recording) -> tuple[int, int]:
    return recording.start_us, chunks.MAX_TIME_US if recording.end_us is None else recording.end_us


def _get_readable_chunks(recording: Recording) -> QuerySet[Chunk]:
    if recording.imported:
        return Chunk._base_manager.filter(recording=recording)
    # Chunks with estimated timestamps could be matched to the wrong label.
    return Chunk._base_manager.filter(site=recording.site_id, imported=False, estimated=False)


def _get_radios_by_receiver(site_id: UUID) -> dict[str, Radio]:
    return {
        str(receiver.pk): receiver.radio
        for receiver in Receiver._base_manager.filter(site=site_id).select_related("radio")
    }


def _read_packets(
    site_id: UUID, queryset: QuerySet[Chunk], start_us: int, end_us: int
) -> Iterator[tuple[Radio, Packets]]:
    radios = _get_radios_by_receiver(site_id)
    heap: list[tuple[int, int, Radio, Packets]] = []
    tie_breaker = count()
    for chunk in _iter_by_start_time(filter_overlapping(queryset, start_us, end_us)):
        while heap and heap[0][0] <= chunk.start_us:
            yield heapq.heappop(heap)[2:]
        for radio, packets in _load_blocks(chunk, radios):
            start_index, end_index = np.searchsorted(packets.time_us, [start_us, end_us])
            if start_index < end_index:
                heapq.heappush(
                    heap, (int(packets.time_us[start_index]), next(tie_breaker), radio, packets[start_index:end_index])
                )
    while heap:
        yield heapq.heappop(heap)[2:]


def _iter_by_start_time(queryset: QuerySet[Chunk]) -> Iterator[Chunk]:
    """Iterate with keyset pagination, because an open cursor would block the caller's writes on SQLite."""
    queryset = queryset.order_by("start_us", "id")
    page = list(queryset[:_PAGE_SIZE])
    while page:
        yield from page
        last_chunk = page[-1]
        remaining = queryset.filter(
            Q(start_us__gt=last_chunk.start_us) | Q(id__gt=last_chunk.id), start_us__gte=last_chunk.start_us
        )
        page = list(remaining[:_PAGE_SIZE]) if len(page) == _PAGE_SIZE else []


def _load_blocks(chunk: Chunk, radios: dict[str, Radio]) -> list[tuple[Radio, Packets]]:
    # FileNotFoundError propagates so that the job is retried: the storage may only be unmounted.
    with default_storage.open(chunk.file) as file:
        content = chunks.decode(file.read())
    blocks = [
        (radios[receiver_id], packets.shift_time(chunk.offset_us))
        for (receiver_id, *_), (_, packets) in zip(chunk.contents, content.blocks, strict=True)
        if receiver_id in radios  # skips the packets of deleted radios
    ]
    return sorted(blocks, key=lambda block: int(block[1].time_us[0]))
