"""Builds and publishes the messages of the live WebSocket feed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import UUID

import msgspec
from asgiref.sync import async_to_sync
from channels.layers import channel_layers
from django.core.cache import cache

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.features.timing import FRAME_US
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus, SiteZones, get_current_time_us
from sites.live.services.sensed_zones import filter_sensed_zones
from sites.plans.models import Site
from sites.training.models import TrainedModel
from sites.training.services.activation import get_active_model

SILENCE_TIMEOUT_S = 5
TRUTH_TTL_S = 30
REDACTED_POSITION = dict.fromkeys(["person", "x", "y", "z", "radius"])
UNKNOWN_ROOM = RoomStatus("unknown")

Json = dict[str, Any]


def get_group_name(site: Site) -> str:
    return f"live.{site.pk}"


def publish_frames(
    site: Site, model: TrainedModel, zones: SiteZones, frames: Sequence[FrameEstimate], lateness_us: Mapping[UUID, int]
) -> None:
    """Send `frames` to the site's maps. `lateness_us` maps each late radio to how far it trails the others."""
    now_us = get_current_time_us()
    message: Json = _build_message(site, "live", model, frames, zones.names) | {
        "delay": round((now_us - frames[-1].time_us) / MICROSECONDS_PER_SECOND, 1),
        "late_radios": [
            {"radio": str(radio_id), "seconds": round(lag_us / MICROSECONDS_PER_SECOND, 1)}
            for radio_id, lag_us in lateness_us.items()
        ],
    }
    latest = [row for row in message["estimates"] if row["time"] == message["estimates"][-1]["time"]]
    if site.simulated:
        message["truth"] = _get_true_position(site, latest[0]["time"])
    cache.set(_get_snapshot_key(site), (now_us, message | {"estimates": latest}), SILENCE_TIMEOUT_S)
    async_to_sync(channel_layers["default"].group_send)(get_group_name(site), build_update_event(message))


def build_update_event(message: Json) -> Json:
    """Return the channel layer event: `message` JSON-encoded once per permission level, not once per socket."""
    variants = {"positions": message, "rooms": redact_message(message)}
    return {"type": "live.update"} | {
        audience: msgspec.json.encode(variant).decode() for audience, variant in variants.items()
    }


def get_snapshot(site: Site) -> Json:
    """Return the latest message. A site without recent estimates is reported as `unknown`, never as `empty`."""
    site.refresh_from_db(fields=["paused"])
    now_us = get_current_time_us()
    published_at_us, latest = cache.get(_get_snapshot_key(site), (0, None))
    # The cache's TTL is not sufficient: it follows the wall clock, so a backward step extends it.
    if not site.paused and abs(now_us - published_at_us) < SILENCE_TIMEOUT_S * MICROSECONDS_PER_SECOND:
        return dict(latest)
    model = get_active_model(site)
    status = "paused" if site.paused else "silent" if model else "no_model"
    unknown_frame = FrameEstimate(now_us // FRAME_US * FRAME_US, (PersonEstimate("unknown"),))
    return _build_message(site, status, model, [unknown_frame], dict(site.zones.values_list("pk", "name")))


def redact_message(message: Json) -> Json:
    """Return `message` without positions, for callers who lack `Permission.VIEW_POSITIONS`."""
    return message | {"estimates": [row | REDACTED_POSITION for row in message["estimates"]], "truth": None}


def serialize_frames(frames: Iterable[FrameEstimate], zone_names: dict[Any, str]) -> list[Json]:
    return [
        vars(person)
        | {
            "time": frame.time_us / MICROSECONDS_PER_SECOND,
            "zone": zone_names.get(person.zone_id),
            "zone_id": str(person.zone_id) if person.zone_id else None,
        }
        for frame in frames
        for person in frame.rows
    ]


def serialize_rooms(frames: Iterable[FrameEstimate], zone_names: dict[UUID, str]) -> list[Json]:
    """Return a row for each of `frames` and each zone in `zone_names`."""
    zones = [(zone_id, {"zone": name, "zone_id": str(zone_id)}) for zone_id, name in zone_names.items()]
    return [
        {"time": frame.time_us / MICROSECONDS_PER_SECOND} | zone | vars(frame.rooms.get(zone_id, UNKNOWN_ROOM))
        for frame in frames
        for zone_id, zone in zones
    ]


def store_true_positions(site: Site, positions: Iterable[Json]) -> None:
    """Cache a simulator's ground-truth `positions`. Each is published with the frame of the same time."""
    cache.set_many({_get_truth_key(site, position["time"]): dict(position) for position in positions}, TRUTH_TTL_S)


def _get_true_position(site: Site, time_s: float) -> Json | None:
    truth: Json | None = cache.get(_get_truth_key(site, time_s))
    return truth


def _get_truth_key(site: Site, time_s: float) -> str:
    return f"live:{site.pk}:truth:{round(time_s * MICROSECONDS_PER_SECOND) // FRAME_US}"


def _get_snapshot_key(site: Site) -> str:
    return f"live:{site.pk}:snapshot"


def _build_message(
    site: Site, status: str, model: TrainedModel | None, frames: Sequence[FrameEstimate], zone_names: dict[Any, str]
) -> Json:
    model_zone_ids = [zone for zone in model.sensed_zone_ids if zone in zone_names] if model else []
    sensed_zone_ids = filter_sensed_zones(frames[-1], model_zone_ids)
    return {
        "status": status,
        "drift": model.drift if model and model.drift else None,
        "sensed_zones": [str(zone) for zone in sensed_zone_ids],
        "doubtful_zones": [str(zone) for zone in model_zone_ids if zone not in sensed_zone_ids],
        "simulated": site.simulated,
        "estimates": serialize_frames(frames, zone_names),
        "rooms": serialize_rooms(frames[-1:], zone_names),
        "delay": None,
        "late_radios": [],
        "truth": None,
    }
