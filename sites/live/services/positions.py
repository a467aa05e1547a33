"""Stored positions and room states, for playback and export."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from itertools import groupby
from uuid import uuid4
from zlib import crc32

from django.db import connection
from django.db.models import Avg, F, QuerySet, UUIDField
from django.db.models.functions import Length

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.live.estimates import FrameEstimate, SiteZones, get_current_time_us
from sites.live.models import PositionBlock
from sites.live.services import block_format
from sites.live.services.sensed_zones import SensedZoneHistory
from sites.plans.models import Site
from sites.tenants.services.clock import get_retention_cutoff

BLOCK_US = 10 * MICROSECONDS_PER_SECOND
BLOCKS_PER_PAGE = 60
DAY_US = 86_400 * MICROSECONDS_PER_SECOND

# The ORM has no appending upsert. This statement runs on every upload, and is valid on SQLite and PostgreSQL.
# It omits the header if that equals the block's latest one.
_APPEND_SQL = """
    INSERT INTO live_positionblock (id, organisation_id, site_id, start_us, header_checksum, lines)
    VALUES (%s, %s, %s, %s, %s, %s)
    ON CONFLICT (site_id, start_us) DO UPDATE SET
        header_checksum = excluded.header_checksum,
        lines = live_positionblock.lines
            || CASE WHEN live_positionblock.header_checksum = excluded.header_checksum THEN %s ELSE excluded.lines END
"""
_prepare_uuid = UUIDField().get_db_prep_value


def store_frames(site: Site, frames: Iterable[FrameEstimate]) -> None:
    retention_start_us = _get_retention_start_us(site)
    retained_frames = (frame for frame in frames if frame.is_known and frame.time_us >= retention_start_us)
    groups = groupby(retained_frames, key=lambda frame: (frame.time_us // BLOCK_US * BLOCK_US, list(frame.rooms)))
    for (start_us, zone_ids), block_frames in groups:
        ids = (_prepare_uuid(row_id, connection) for row_id in (uuid4(), site.organisation_id, site.pk))
        header = block_format.encode_header(zone_ids)
        lines = "".join(block_format.encode_frame(frame, start_us) for frame in block_frames)
        with connection.cursor() as cursor:
            cursor.execute(_APPEND_SQL, [*ids, start_us, crc32(header.encode()), header + lines, lines])


def read_page(site: Site, zones: SiteZones, start_us: int, end_us: int) -> tuple[list[FrameEstimate], int | None]:
    """Return the frames of up to `BLOCKS_PER_PAGE` blocks, and the next page's `start_us` or None.

    Zones that are private now are redacted, even if they were public when stored.
    """
    start_us = max(start_us, _get_retention_start_us(site))
    period_blocks = _get_blocks(site).filter(start_us__gt=start_us - BLOCK_US, start_us__lt=end_us)
    blocks = list(period_blocks.order_by("start_us")[: BLOCKS_PER_PAGE + 1])
    get_sensed_zone_ids = SensedZoneHistory(site).get_zone_ids
    frames = [
        frame
        for block in blocks[:BLOCKS_PER_PAGE]
        for frame in block_format.decode_frames(block.lines, block.start_us, get_sensed_zone_ids)
    ]
    next_start_us = blocks[BLOCKS_PER_PAGE].start_us if len(blocks) > BLOCKS_PER_PAGE else None
    return [zones.redact_frame(frame) for frame in frames if start_us <= frame.time_us < end_us], next_start_us


def iter_all_frames(site: Site, zones: SiteZones) -> Iterator[FrameEstimate]:
    start_us: int | None = 0
    end_us = get_current_time_us()
    while start_us is not None:
        frames, start_us = read_page(site, zones, start_us, end_us)
        yield from frames


def delete_expired_blocks(site: Site) -> None:
    blocks = _get_blocks(site)
    if site.position_retention_days:
        cutoff = get_retention_cutoff(timedelta(days=site.position_retention_days))
        blocks = blocks.filter(start_us__lt=round(cutoff.timestamp() * MICROSECONDS_PER_SECOND))
    blocks.delete()


def estimate_stored_bytes(site: Site) -> int:
    """Extrapolate from about 1,000 evenly spaced blocks, because reading a week of blocks is slow."""
    blocks = PositionBlock._base_manager.filter(site=site)  # no tenant filter, so that the index covers the query
    block_count = blocks.count()
    sample = blocks.alias(remainder=F("start_us") % (BLOCK_US * (block_count // 1000 + 1))).filter(remainder=0)
    return round(block_count * sample.aggregate(size=Avg(Length("lines"), default=0))["size"])


def _get_blocks(site: Site) -> QuerySet[PositionBlock]:
    return PositionBlock.objects.filter(site=site)


def _get_retention_start_us(site: Site) -> int:
    retention_days = site.position_retention_days
    return get_current_time_us() - retention_days * DAY_US if retention_days else 2**62
