"""The setup checklist, from a new site to a live map."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from sites.capture.services import LinkHealth, list_link_health
from sites.labeling.services import get_coverage
from sites.labeling.services.coverage import Coverage
from sites.live.services import feed
from sites.plans.models import Floorplan, Radio, Site
from sites.training.models import TrainedModel
from sites.training.services.activation import get_active_model

STEP_KEYS = ["hardware", "floorplan", "rooms", "radios", "agent", "match", "walk", "empty", "train", "live"]
MIN_WALK_DURATION_S = 60
MAX_LISTED_NAMES = 6


@dataclass(frozen=True)
class Step:
    key: str
    title: str
    is_done: bool
    detail: str
    is_optional: bool = False


def build_steps(site: Site) -> list[Step]:
    devices, radios, model = list_link_health(site), list(site.radios.all()), get_active_model(site)
    coverage = get_coverage(site)
    has_outlines = site.zones.filter(polygon__isnull=False).exists() or not site.zones.exists()
    return [
        _build_hardware_step(devices),
        _build_floorplan_step(site),
        Step("rooms", "Trace the rooms", site.zones.exists(), "Click each room's corners, then its doors."),
        _build_radios_step(radios, devices, is_optional=not has_outlines),
        _build_agent_step(devices),
        _build_match_step(radios, devices, requires_positions=has_outlines),
        _build_walk_step(coverage, has_model=model is not None),
        Step(
            "empty",
            "Record the empty site",
            coverage.empty_seconds > 0,
            "Half a minute with nobody in, so that the model knows what empty looks like.",
            is_optional=True,
        ),
        _build_training_step(site, model),
        _build_live_step(site),
    ]


def get_next_step(steps: list[Step]) -> Step | None:
    """Return the first incomplete step. An optional step is skipped once its successor is done.

    The plan can be drawn while the boards are on order, and a site with imported recordings proceeds to training
    before an agent is connected.
    """
    done_keys = {step.key for step in steps if step.is_done}
    skipped_keys = {step.key for step, successor in pairwise(steps) if step.is_optional and successor.is_done}
    if done_keys or not steps[STEP_KEYS.index("floorplan")].is_optional:
        skipped_keys.add("hardware")
    if "walk" in done_keys and not done_keys & {"hardware", "train"}:
        skipped_keys |= {"radios", "agent", "match", "empty"}
    return next((step for step in steps if step.key not in done_keys | skipped_keys), None)


def _build_hardware_step(devices: list[LinkHealth]) -> Step:
    return Step(
        "hardware",
        "Buy and flash the boards",
        any(device.last_seen for device in devices),
        "About two ESP32-S3 or C3 boards for each room, and a small computer. One command flashes them as a mesh. "
        "This route has not met a real radio yet.",
    )


def _build_floorplan_step(site: Site) -> Step:
    """The step is optional only without a picture: rooms traced over an unscaled one have wrong sizes."""
    floorplans = list(Floorplan.objects.filter(floor__site=site).select_related("floor"))
    unscaled_floors = [floorplan.floor for floorplan in floorplans if not floorplan.scale_set]
    return Step(
        "floorplan",
        "Upload a floorplan and set its scale",
        bool(floorplans) and not unscaled_floors,
        f"The scale is not set for {_join_names(unscaled_floors)}, so sizes there are wrong. "
        "Press Set scale, and click both ends of a length that you know."
        if unscaled_floors
        else "A picture or PDF of the floor, and one length that you know.",
        is_optional=not unscaled_floors,
    )


def _build_radios_step(radios: list[Radio], devices: list[LinkHealth], *, is_optional: bool) -> Step:
    """An unplaced radio with a device is left to the match step. Placing it here would duplicate its planned radio."""
    device_radios = {device.radio for device in devices}
    unplaced = [radio for radio in radios if radio.position is None and radio not in device_radios]
    placed = [radio for radio in radios if radio.position]
    has_link = (
        len(placed) > 1 and any(radio.can_transmit for radio in placed) and any(radio.can_receive for radio in placed)
    )
    return Step(
        "radios",
        "Place the radios",
        has_link and not unplaced,
        f"Not on the plan yet: {_join_names(unplaced)}."
        if unplaced
        else "Mark a mesh node for each board. With other hardware, mark the access point and each receiver.",
        is_optional,
    )


def _build_agent_step(devices: list[LinkHealth]) -> Step:
    faults = [f"{device.radio}: {device.diagnosis}" for device in devices if device.state != "good"]
    detail = faults[0] if faults else "Run one line on the computer beside the boards."
    return Step("agent", "Start the agent", any(device.state in ("good", "poor") for device in devices), detail)


def _build_match_step(radios: list[Radio], devices: list[LinkHealth], *, requires_positions: bool) -> Step:
    device_radios = {device.radio for device in devices}
    unmatched = [device for device in devices if requires_positions and not device.is_placed]
    vacant = [radio for radio in radios if radio.can_receive and radio.position and radio not in device_radios]
    if unmatched:
        detail = f"{len(unmatched)} of {len(devices)} boards to go. Wave at a board to see which one it is."
    elif devices and vacant:
        detail = f"No board yet at {_join_names(vacant)}. Switch it on, or remove the place from the plan."
    else:
        detail = "Say which board is at which place on the plan."
    return Step("match", "Match boards to places", bool(devices) and not unmatched and not vacant, detail)


def _build_walk_step(coverage: Coverage, *, has_model: bool) -> Step:
    shortfall = "" if has_model else _describe_walk_shortfall(coverage)
    if coverage.outdated_message:
        detail = f"This site needs a new walk. {coverage.outdated_message}"
    elif coverage.session_count and shortfall:
        detail = shortfall
    else:
        detail = "About 15 minutes while nobody else is in, tapping the room on your phone now and then."
    return Step("walk", "Walk through the site", coverage.session_count > 0 and not shortfall, detail)


def _describe_walk_shortfall(coverage: Coverage) -> str:
    """Return why the labelled sessions are too few to train on, or an empty string."""
    unlabelled = [room.zone for room in coverage.rooms if not room.duration_s]
    point_count = len({(total.x, total.y) for total in coverage.label_totals if total.x is not None})
    if point_count < 2 and 2 * len(unlabelled) >= len(coverage.rooms):
        return f"Too few rooms have labels. Walk through {_join_names(unlabelled)} too."
    if (duration_s := coverage.walk_seconds + coverage.survey_seconds) < MIN_WALK_DURATION_S:
        return f"Only {duration_s:.0f} seconds are recorded. Walk for about 15 minutes."
    return ""


def _build_training_step(site: Site, model: TrainedModel | None) -> Step:
    if model is None:
        has_unusable_model = site.trained_models.exists()
        detail = (
            "The last model was not usable. Its report says why." if has_unusable_model else "It takes a few minutes."
        )
    elif model.outdated:
        detail = f"A wall or radio has moved since model {model.number} was trained. Train again."
    else:
        detail = model.drift or f"{model} is live."
    return Step("train", "Train a model", model is not None, detail)


def _build_live_step(site: Site) -> Step:
    status = feed.get_snapshot(site)["status"]
    details = {
        "paused": "Sensing is paused. Resume it in the site's settings.",
        "silent": "No signal is arriving. The Radios page shows why.",
    }
    return Step("live", "Watch the live map", status == "live", details.get(status, ""))


def _join_names(items: Sequence[object]) -> str:
    names = ", ".join(map(str, items[:MAX_LISTED_NAMES]))
    return names if len(items) <= MAX_LISTED_NAMES else f"{names} and {len(items) - MAX_LISTED_NAMES} more"
