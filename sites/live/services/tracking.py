"""Incremental tracking per upload. The tracker state is cached between uploads, so any web process can continue."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from uuid import UUID, uuid4

from django.core.cache import cache

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.data.dataset import Recording
from localization.locator import Locator
from sites.capture.services import read_range
from sites.core import local_cache
from sites.live.estimates import FrameEstimate, SiteZones, get_current_time_us
from sites.live.services import backlog, feed
from sites.live.services.context import TrackingContext
from sites.live.services.jitter import JitterBuffer
from sites.live.services.lock import lock_site
from sites.live.services.model_loading import try_load_model
from sites.live.services.replacements import get_transmitter_macs, restore_trained_macs
from sites.plans.models import Site
from sites.training.models import TrainedModel
from sites.training.services import model_files

RESET_GAP_US = 5 * MICROSECONDS_PER_SECOND
# No packet further ahead of the server's clock is tracked live. A state further ahead predates a backward clock step.
MAX_CLOCK_LEAD_US = 5 * MICROSECONDS_PER_SECOND
INFERENCE_TURN_TIMEOUT_S = 0.1
STATE_TTL_S = 60
# The state is pickled. Increment this when `_CachedState` or the locator's state changes class path or fields.
STATE_VERSION = 3

Block = tuple[UUID, Packets]  # (radio ID, received packets)

_inference_turn = threading.Lock()


@dataclass
class _CachedState:
    model_id: UUID
    last_frame_us: int = 0  # time of the last emitted frame
    run_id: UUID = field(default_factory=uuid4)  # changes when the tracker is reset
    locator_state: bytes | None = None
    jitter_buffer: JitterBuffer = field(default_factory=JitterBuffer)


@dataclass(frozen=True)
class TrackingResult:
    frames: list[FrameEstimate]
    # False if the upload does not continue the previous one, which leaves a gap to backfill.
    is_contiguous: bool


@contextmanager
def track_upload(site: Site, context: TrackingContext, blocks: Sequence[Block]) -> Iterator[TrackingResult]:
    """Track `blocks` and publish the new frames. The `with` body holds the site lock, so frames stay in order."""
    model_row = context.model
    named_blocks = list(_map_receiver_names(model_row, blocks))
    if (model := try_load_model(model_row, named_blocks)) is None:
        yield TrackingResult([], is_contiguous=False)
        return
    model_blocks = restore_trained_macs(named_blocks, model.plan, model_row.radio_ids, context.transmitter_macs)
    first_us = min(int(packets.time_us[0]) for _, packets in blocks)
    key = f"live:{site.pk}:state:v{STATE_VERSION}"

    with lock_site(site):
        state = _resume_state(cache.get(key), model_row.pk, first_us)
        is_new_run, jitter_buffer = state.locator_state is None, state.jitter_buffer
        is_contiguous = not is_new_run and first_us > state.last_frame_us
        previous_newest_us = jitter_buffer.newest_us
        jitter_buffer.record_upload([(radio_id, int(packets.time_us[-1])) for radio_id, packets in blocks])
        with _take_inference_turn():
            locator = Locator(model, state.locator_state)
            for receiver, packets in model_blocks:
                if packets.time_us[-1] > state.last_frame_us:
                    locator.add_packets(receiver, packets)
            results = locator.close_frames(jitter_buffer.deadline_us)
        frames = context.zones.build_frames(results, model_row.zone_ids)
        frames = [frame for frame in frames if frame.time_us > state.last_frame_us]
        _update_drift(model_row, locator, frames)
        if frames:
            feed.publish_frames(site, model_row, context.zones, frames, jitter_buffer.lateness_us)
            state.last_frame_us = frames[-1].time_us
        state.locator_state = locator.serialize_state()
        cache.set(key, state, STATE_TTL_S)
        if is_new_run or jitter_buffer.newest_us // backlog.TAIL_US > previous_newest_us // backlog.TAIL_US:
            backlog.enqueue_trailing_period(site, state.run_id, jitter_buffer.deadline_us, jitter_buffer.newest_us)
        yield TrackingResult(frames, is_contiguous)


def _resume_state(state: _CachedState | None, model_id: UUID, first_us: int) -> _CachedState:
    """Return `state` if an upload that starts at `first_us` continues it, and otherwise the state of a new run."""
    if state is None or state.jitter_buffer.newest_us > get_current_time_us() + MAX_CLOCK_LEAD_US:
        return _CachedState(model_id)
    if state.model_id != model_id or first_us > state.jitter_buffer.newest_us + RESET_GAP_US:
        return _CachedState(model_id, state.last_frame_us)
    return state


@contextmanager
def _take_inference_turn() -> Iterator[None]:
    """Let threads take turns, as they would contend for the GIL and all finish late.

    After `INFERENCE_TURN_TIMEOUT_S` a thread proceeds regardless, so that one site's inference cannot stall another's.
    """
    is_acquired = _inference_turn.acquire(timeout=INFERENCE_TURN_TIMEOUT_S)
    try:
        yield
    finally:
        if is_acquired:
            _inference_turn.release()


def track_stored_period(site: Site, model_row: TrainedModel, start_us: int, end_us: int) -> list[FrameEstimate]:
    """Track [`start_us`, `end_us`) from stored chunks, without reading or writing the live state."""
    stored_packets = read_range(site, start_us - backlog.WARM_UP_US, end_us + backlog.LOOK_AHEAD_US)
    model = model_files.load_model(model_row)
    named_blocks = _map_receiver_names(model_row, ((radio.pk, packets) for radio, packets in stored_packets))
    read = partial(restore_trained_macs, named_blocks, model.plan, model_row.radio_ids, get_transmitter_macs(site))
    results = Locator(model).run(Recording("backlog", read))
    return [
        frame
        for frame in SiteZones(site).build_frames(results, model_row.zone_ids)
        if start_us <= frame.time_us < end_us
    ]


def _map_receiver_names(model_row: TrainedModel, blocks: Iterable[Block]) -> Iterator[tuple[str, Packets]]:
    names = {radio_id: name for name, radio_id in model_row.radio_ids.items()}
    for radio_id, packets in blocks:
        if name := names.get(str(radio_id)):
            yield name, packets


def _update_drift(model_row: TrainedModel, locator: Locator, frames: list[FrameEstimate]) -> None:
    # A newly started locator has no drift estimate yet, so only a known frame clears the drift.
    drift = locator.drift_reason or ("" if any(frame.is_known for frame in frames) else model_row.drift)
    if drift != model_row.drift:
        model_row.drift = drift
        TrainedModel.objects.filter(pk=model_row.pk, active=True).update(drift=drift)
        local_cache.invalidate_cache(model_row)
