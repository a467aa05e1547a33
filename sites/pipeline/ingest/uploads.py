"""Processing of a chunk after it has been stored durably."""

import logging

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.alerts.services import update_presence
from sites.capture.models import Chunk
from sites.capture.services import Upload
from sites.live.estimates import get_current_time_us
from sites.live.services import backlog, context, positions, tracking
from sites.occupancy.services import record_occupancy
from sites.pipeline.retention import pauses
from sites.training.services.activation import get_active_model

# Older chunks are backfilled, because they would show stale positions on the live map.
MAX_LIVE_LATENCY_US = 15 * MICROSECONDS_PER_SECOND

logger = logging.getLogger(__name__)


def process_upload(upload: Upload) -> None:
    """Track the chunk for the live map, history and alerts, or enqueue its period for backfill."""
    site, chunk = upload.site, upload.chunk
    if pauses.discard_if_captured_in_pause(chunk) or not upload.blocks:
        return
    # A duplicate is not tracked again. It is enqueued, because the first request may have crashed before tracking.
    if _is_live(chunk) and upload.created and _track_upload(upload):
        return
    if get_active_model(site):
        backlog.enqueue_period(site, chunk.start_us, chunk.end_us)


def _is_live(chunk: Chunk) -> bool:
    """Whether all of `chunk` is close to the present. That also bounds the frames that one upload can close."""
    now_us = get_current_time_us()
    is_current = now_us - MAX_LIVE_LATENCY_US < chunk.start_us and chunk.end_us <= now_us + tracking.MAX_CLOCK_LEAD_US
    return is_current and not chunk.estimated


def _track_upload(upload: Upload) -> bool:
    """Track the upload live. Return False if that leaves a gap to backfill."""
    site = upload.site
    try:
        if (tracking_context := context.get_tracking_context(site)) is None:
            return True
        with tracking.track_upload(site, tracking_context, upload.blocks) as step:
            positions.store_frames(site, step.frames)
            record_occupancy(site, step.frames)
            update_presence(site, step.frames)
            return step.is_contiguous
    except Exception:  # The chunk is stored, so it must still be acknowledged.
        logger.exception("Live tracking failed for site %s", site.pk)
        return False
