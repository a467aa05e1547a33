import json
from uuid import UUID

import pytest

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.estimates import Estimate, FrameResult, RoomEstimate
from sites.live.estimates import FrameEstimate, PersonEstimate, SiteZones
from sites.live.models import PositionBlock
from sites.live.services import backlog, feed, positions
from sites.tenants.models import AuditEntry
from sites.training.models import Activation, TrainedModel
from sites.training.services.activation import activate_model
from tests.sites.sensing import get_past_timestamp


def store_positions(site, seconds, room="Kitchen", x=9.0):
    person = PersonEstimate("moving", 1, site.zones.get(name=room).pk, 0, x, 1.0, 0.0, 0.5)
    positions.store_frames(
        site, [FrameEstimate(round(second * MICROSECONDS_PER_SECOND), (person,)) for second in seconds]
    )


def get_playback(api, site, start, end):
    return api.get(f"/api/v1/sites/{site.pk}/positions/", {"start": start, "end": end}).json()


def test_playback_is_paginated_and_audited(api, site):
    start = get_past_timestamp(7200)
    seconds = [start + step / 4 for step in range(4 * 700)] + [start + 5000]
    store_positions(site, seconds)
    playback, next_start = [], start + 1
    while next_start:
        page = get_playback(api, site, next_start, start + 6000)
        playback, next_start = playback + page["estimates"], page["next"]
    assert [row["time"] for row in playback] == seconds[4:]
    assert playback[0] | {"zone_id": None} == {
        **{"time": start + 1, "state": "moving", "person": 1, "zone": "Kitchen", "zone_id": None},
        **{"floor": 0, "x": 9, "y": 1, "z": 0, "radius": 0.5},
    }
    assert AuditEntry.objects.filter(action="site.playback").count() == 2


def test_playback_lists_sensed_zones_per_activation(api, site):
    kitchen, hall = (str(site.zones.get(name=name).pk) for name in ("Kitchen", "Hall"))
    for number, (start, zones) in enumerate([(100, [kitchen]), (200, [kitchen, hall]), (400, [hall])]):
        model = TrainedModel.objects.create(
            site=site, number=number, size=0, report={}, accuracy=1, usable=True, reliable_zone_ids=zones
        )
        Activation.objects.create(
            site=site, model=model, start_us=start * MICROSECONDS_PER_SECOND, sensed_zone_ids=zones
        )
    assert get_playback(api, site, 50, 300)["sensed"] == [
        {"start": 100, "end": 200, "zones": [kitchen]},
        {"start": 200, "end": 300, "zones": [kitchen, hall]},
    ]


def test_duplicate_frame_does_not_overwrite_stored_frame(api, site):
    start = get_past_timestamp(60)
    store_positions(site, [start + 1], x=8.0)
    store_positions(site, [start, start + 1], x=10.0)
    assert [row["x"] for row in get_playback(api, site, start, start + 2)["estimates"]] == [10, 8]


def test_playback_redacts_room_made_private_later(api, site):
    start = get_past_timestamp(60)
    store_positions(site, [start])
    store_positions(site, [start + 1], room="Hall")  # the label says one room, and the point lies in the private one
    store_positions(site, [start + 2], room="Studio", x=1.0)
    site.zones.filter(name="Kitchen").update(private=True)
    assert [row["x"] for row in get_playback(api, site, start, start + 3)["estimates"]] == [None, None, 1]


def test_playback_excludes_expired_positions(api, site):
    store_positions(site, [get_past_timestamp(3 * 86_400), get_past_timestamp(60)])
    api.patch(f"/api/v1/sites/{site.pk}/privacy/", {"position_retention_days": 2})
    assert len(get_playback(api, site, 0, get_past_timestamp(0))["estimates"]) == 1


def test_zero_retention_stores_no_positions(site):
    site.position_retention_days = 0
    store_positions(site, [get_past_timestamp(0)])
    assert not PositionBlock.objects.exists()


def test_playback_rejects_non_finite_start(api, site):
    assert get_playback(api, site, "nan", 5)["errors"][0]["attr"] == "start"


def test_backlog_is_merged_and_split_at_max_period(site, monkeypatch):
    monkeypatch.setattr(backlog, "BACKFILL_DELAY", -backlog.BACKFILL_DELAY)
    for start, end in [(1002, 1400), (102, 110), (112, 500)]:
        backlog.enqueue_period(site, start * MICROSECONDS_PER_SECOND, end * MICROSECONDS_PER_SECOND)
    periods = []
    for _ in range(5):
        with backlog.process_next_period(site) as period:
            periods.append(period and [bound // MICROSECONDS_PER_SECOND for bound in period])
    assert periods == [[100, 400], [400, 500], [1000, 1300], [1300, 1400], None]


@pytest.fixture
def model(site):
    """An active model that senses the kitchen and the hall."""
    zone_ids = {zone.name: str(zone.pk) for zone in site.zones.all()}
    model = TrainedModel.objects.create(
        **{"site": site, "number": 1, "size": 0, "report": {}, "accuracy": 1, "usable": True, "zone_ids": zone_ids},
        reliable_zone_ids=[zone_ids["Kitchen"], zone_ids["Hall"]],
    )
    activate_model(model)
    Activation.objects.update(start_us=0)
    return model


def track_rooms(site, model, time, *rooms):
    """Store and publish one frame with a person in the hall. Each of `rooms` holds a `RoomEstimate`'s fields."""
    result = FrameResult(time, [Estimate(time, "still", 1, "Hall", 0)], [RoomEstimate(*room) for room in rooms])
    frames = SiteZones(site).build_frames([result], model.zone_ids)
    positions.store_frames(site, frames)
    feed.publish_frames(site, model, SiteZones(site), frames, {})


def get_live(api, site):
    return api.get(f"/api/v1/sites/{site.pk}/live/").json()


def list_known_rooms(message):
    rooms = (room for room in message["rooms"] if room["state"] != "unknown")
    return sorted((room["zone"], room["state"], room["probability"], room["people"]) for room in rooms)


def test_snapshot_and_playback_hold_the_same_room_states(api, site, model):
    start, rooms = get_past_timestamp(100), [("Kitchen", "occupied", 0.93, 2), ("Studio", "vacant", 0.0, 0)]
    track_rooms(site, model, start, *rooms, ("Hall", "unknown", 0.4))
    live = get_live(api, site)
    assert list_known_rooms(live) == rooms and len(live["rooms"]) == site.zones.count()
    track_rooms(site, model, start + 0.25, *rooms, ("Hall", "unknown", 0.4))
    model.delete()
    assert get_playback(api, site, start, start + 1)["rooms"] == live["rooms"]


def test_block_stores_its_zone_list_once_per_change(api, site, model):
    start = get_past_timestamp(100) // 10 * 10
    for offset_s, name in enumerate(["Kitchen", "Kitchen", "Hall", "Kitchen"]):
        track_rooms(site, model, start + offset_s, (name, "occupied"))
    rooms = get_playback(api, site, start, start + 10)["rooms"]
    assert [room["zone"] for room in rooms if room["state"] == "occupied"] == ["Kitchen", "Kitchen", "Hall", "Kitchen"]
    assert PositionBlock.objects.get().lines.count("zones") == 3


def test_people_count_of_private_room_is_not_sent_or_stored(api, site, model):
    start = get_past_timestamp(100)
    track_rooms(site, model, start, ("Kitchen", "occupied", 0.9, 3))
    site.zones.filter(name="Kitchen").update(private=True)
    track_rooms(site, model, start + 1, ("Kitchen", "occupied", 0.9, 3))
    redacted_rooms = [("Kitchen", "occupied", 0.9, None)]
    assert list_known_rooms(get_live(api, site)) == redacted_rooms
    assert list_known_rooms(get_playback(api, site, start, start + 1)) == redacted_rooms
    site.zones.update(private=False)
    assert list_known_rooms(get_playback(api, site, start + 1, start + 2)) == redacted_rooms


@pytest.mark.parametrize("kitchen_state", ["unknown", "occupied"])
def test_sensed_zones_exclude_rooms_that_would_wrongly_read_as_empty(api, site, model, kitchen_state):
    start, (kitchen, hall) = get_past_timestamp(100), model.reliable_zone_ids
    for offset_s in range(5):
        state = kitchen_state if offset_s % 3 else "vacant"
        track_rooms(site, model, start + offset_s, ("Kitchen", state), ("Hall", "occupied"))
    live = get_live(api, site)
    assert (live["sensed_zones"], live["doubtful_zones"]) == ([hall], [kitchen])
    playback = get_playback(api, site, start, start + 10)
    parts = [(part["start"] - start, part["end"] - start, part["zones"]) for part in playback["sensed"]]
    assert parts == [(0, 1, [kitchen, hall]), (1, 3, [hall]), (3, 4, [kitchen, hall]), (4, 10, [hall])]


def test_block_without_room_states_plays_unchanged_after_model_deletion(api, site, model):
    start, (kitchen, hall) = get_past_timestamp(100) // 10 * 10, model.reliable_zone_ids
    person = ["still", 1, UUID(hall).hex, 0, 2.0, 4.0, 0.0, 0.5]
    lines = [[0, ["empty"]], [1000, person], [2000, person, {"doubtful": [UUID(kitchen).hex]}]]
    text = "".join(json.dumps(line) + "\n" for line in lines)
    PositionBlock.objects.create(site=site, start_us=start * MICROSECONDS_PER_SECOND, lines=text)
    track_rooms(site, model, start + 3, ("Kitchen", "occupied"))  # appended after an upgrade
    playback = get_playback(api, site, start, start + 10)
    states = [
        [room["state"] for room in playback["rooms"] if room["zone"] == name] for name in ("Kitchen", "Hall", "Studio")
    ]
    assert states == [
        ["vacant", "vacant", "unknown", "occupied"],
        ["vacant", "occupied", "occupied", "unknown"],
        ["unknown"] * 4,
    ]
    model.delete()
    assert get_playback(api, site, start, start + 10) == playback
