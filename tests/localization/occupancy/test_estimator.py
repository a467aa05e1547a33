"""How presence, ratings and tracks bound the room states, with constant network evidence."""

from types import SimpleNamespace

import numpy as np

from localization.data.report import Report, RoomQuality
from localization.detection.presence import Activity
from localization.estimates import Estimate
from localization.geometry.grid import Grid
from localization.methods.base import Measurement
from localization.occupancy.counting import Evidence
from localization.occupancy.estimator import RoomEstimator
from localization.simulation import sample_plan

PLAN = sample_plan()
GRID = Grid.from_plan(PLAN)
PRESENT = Activity(is_present=True, is_walking=False, probability=0.98)
ABSENT = Activity(is_present=False, is_walking=False, probability=0.02)
UNDECIDED = Activity(is_present=False, is_walking=False, probability=0.5)


def estimate_rooms(activity, seated=(), insensitive=(), estimates=(), rating=0.8, seconds=30):
    names = [zone.name for zone in PLAN.zones]
    evidence = Evidence(np.log([[0.998, 0.001, 0.001]] * len(names)), np.where(np.isin(names, seated), 4.0, -4.0))
    common = {"accuracy": 1, "seconds": 60, "labelled_seconds": 60, "reliable": True, "seated": rating}
    report = Report(rooms=[RoomQuality(zone=name, notices_seated=name not in insensitive, **common) for name in names])
    estimator = RoomEstimator(PLAN, GRID, SimpleNamespace(predict_evidence=lambda frames: evidence), report)
    state = estimator.create_state()
    for frame_index in range(4 * seconds):
        estimator.advance_frame(state, frame_index, None, activity, Measurement(np.zeros(len(GRID), np.float32)))
    return {room.zone: room for room in estimator.estimate_rooms(state, estimates, activity)}


def list_zones(rooms, state):
    return [name for name, room in rooms.items() if room.state == state]


def test_seated_person_occupies_only_their_zone():
    rooms = estimate_rooms(PRESENT, seated=["Office"])
    assert (list_zones(rooms, "occupied"), list_zones(rooms, "unknown")) == (["Office"], [])
    assert (rooms["Office"].people >= 1, rooms["Hall"].people) == (True, 0)


def test_count_includes_every_tracked_person():
    estimates = [Estimate(0, "still", person, "Office") for person in (1, 2, 3)]
    assert estimate_rooms(PRESENT, seated=["Office"], estimates=estimates)["Office"].people == 3


def test_count_is_blank_with_a_low_rating():
    assert {room.people for room in estimate_rooms(PRESENT, seated=["Office"], rating=0.3).values()} == {None}


def test_insensitive_zone_is_vacant_only_in_an_empty_site():
    assert estimate_rooms(PRESENT, seated=["Office"], insensitive=["Kitchen"])["Kitchen"].state == "unknown"
    assert estimate_rooms(ABSENT, insensitive=["Kitchen"])["Kitchen"].state == "vacant"


def test_lasting_presence_in_no_zone_leaves_none_vacant():
    assert not list_zones(estimate_rooms(PRESENT, seconds=60), "vacant")
    assert not list_zones(estimate_rooms(UNDECIDED, seconds=60), "vacant")


def test_brief_presence_in_no_zone_does_not_flicker():
    assert not list_zones(estimate_rooms(PRESENT, seconds=8), "unknown")


def test_zone_with_a_tracked_person_is_not_vacant():
    estimates = [Estimate(0, "moving", 1, "Hall"), Estimate(0, "still", 2, "Studio")]
    rooms = estimate_rooms(PRESENT, seated=["Office"], estimates=estimates)
    assert (rooms["Hall"].state, rooms["Studio"].state) == ("occupied", "unknown")
