"""Track initiation, retention and deletion, on synthetic measurements."""

from functools import cache

import numpy as np
import pytest

from localization.detection.presence import Activity
from localization.features.timing import FRAME_S
from localization.geometry.grid import Grid
from localization.geometry.motion_model import MotionModel
from localization.methods.base import Measurement
from localization.simulation import sample_plan
from localization.tracking.config import DEFAULT_TRACKER_CONFIG, DeletionConfig, TrackerConfig
from localization.tracking.state import TrackerState
from localization.tracking.tracker import Tracker

GRID = Grid.from_plan(sample_plan())
DESK = (10, 8)
ENTRANCE = (0.4, 4.5)
KITCHEN = (10, 1)
STUDIO = (2, 1)
UNIFORM_KERNEL = np.ones((GRID.patch.max() + 1) * (len(GRID.offsets) + 1), np.float32)


@cache
def get_tracker(config=DEFAULT_TRACKER_CONFIG):
    return Tracker(MotionModel(GRID, np.full((1, 2, 3), np.nan, np.float32), np.ones((1, 73), np.float32)), config)


def create_intensity(points):
    return GRID.compute_gaussians(np.array(points, np.float32).reshape(-1, 2), 0.5).sum(axis=0) + np.float32(1e-9)


def run_tracker(state, duration_s, moving=(), stationary=(), prior_count=0, seated=None, config=DEFAULT_TRACKER_CONFIG):
    """Repeat one measurement, and return the confirmed tracks' rounded positions.

    `prior_count` adds a uniform stationary intensity, as a method outputs where the radios have no coverage.
    `seated` names the zones in which the room estimator has a seated person.
    """
    stationary_intensity = create_intensity(stationary) + np.float32(prior_count / len(GRID))
    measurement = Measurement(create_intensity(moving), 0.6, stationary_intensity)
    activity = Activity(is_present=bool(moving or stationary), is_walking=bool(moving))
    for _ in range(round(duration_s / FRAME_S)):
        get_tracker(config).advance_frame(state, activity, measurement, UNIFORM_KERNEL if moving else None)
        if seated is not None:
            probabilities = np.array([zone.name in seated for zone in sample_plan().zones], float)
            get_tracker().zone_reconciler.reconcile_tracks(state, probabilities, measurement, activity.is_present)
    return sorted(tuple(np.rint(track.belief @ GRID.position[:, :2])) for track in state.confirmed_tracks)


@pytest.mark.slow
def test_stationary_track_outside_coverage_is_retained():
    run_tracker(state := TrackerState(), 3, [DESK])
    assert run_tracker(state, 1800, prior_count=1) == [DESK]


def test_last_track_expires_after_the_configured_timeout():
    config = TrackerConfig(deletion=DeletionConfig(last_track_timeout_frames=40))
    run_tracker(state := TrackerState(), 3, [DESK], config=config)
    assert run_tracker(state, 10 - FRAME_S, prior_count=1, config=config) == [DESK]
    assert run_tracker(state, FRAME_S, prior_count=1, config=config) == []


def test_stationary_track_without_support_is_deleted():
    run_tracker(state := TrackerState(), 3, [DESK])
    assert run_tracker(state, 30) == []


def test_track_that_stops_near_an_exit_is_deleted():
    run_tracker(state := TrackerState(), 3, [ENTRANCE])
    assert run_tracker(state, 5, prior_count=1) == []


def test_stationary_track_keeps_its_id_while_another_enters_and_exits():
    run_tracker(state := TrackerState(), 3, [DESK])
    run_tracker(state, 15, stationary=[DESK])
    assert len(run_tracker(state, 20, [ENTRANCE])) == 2
    assert run_tracker(state, 30, stationary=[DESK]) == [DESK]
    assert state.confirmed_tracks[0].person_id == 1


def test_second_moving_target_is_confirmed_only_after_sustained_support():
    run_tracker(state := TrackerState(), 3, [DESK])
    assert run_tracker(state, 1, [DESK, KITCHEN]) == [DESK]
    assert run_tracker(state, 3, [DESK, KITCHEN]) == [KITCHEN, DESK]


def test_stationary_crowd_gets_one_track_per_zone():
    run_tracker(state := TrackerState(), 3, [DESK])
    assert run_tracker(state, 60, stationary=[DESK, DESK, KITCHEN, STUDIO, STUDIO]) == [STUDIO, KITCHEN, DESK]


def test_seated_tracks_follow_the_room_estimator():
    run_tracker(state := TrackerState(), 3, [DESK])
    tracks = run_tracker(state, 10, stationary=[DESK, KITCHEN, STUDIO], seated={"Studio", "Kitchen"})
    assert {sample_plan().find_nearest_zone(point) for point in tracks} == {"Studio", "Kitchen"}


def test_only_track_is_retained_while_presence_is_detected():
    run_tracker(state := TrackerState(), 3, [DESK])
    assert run_tracker(state, 10, stationary=[DESK], seated=set()) == [DESK]
    assert run_tracker(state, FRAME_S, seated=set()) == []


def test_zone_stays_occupied_when_one_of_two_occupants_leaves():
    crowd = [DESK, KITCHEN, STUDIO, STUDIO]
    run_tracker(state := TrackerState(), 3, [DESK])
    run_tracker(state, 60, stationary=crowd)
    for position in np.linspace(STUDIO, (3, 4.5), 4):
        run_tracker(state, 1, [position], crowd)
    assert "Studio" in {sample_plan().find_nearest_zone(point) for point in run_tracker(state, 5, stationary=crowd)}


def test_single_occupant_is_not_duplicated_by_a_stationary_ghost():
    run_tracker(state := TrackerState(), 3, [DESK])
    run_tracker(state, 10, stationary=[DESK])
    assert run_tracker(state, 300, stationary=[DESK, KITCHEN]) == [DESK]


def test_stationary_target_is_reinitiated_after_a_track_swap():
    run_tracker(state := TrackerState(), 3, [STUDIO])
    run_tracker(state, 15, stationary=[STUDIO])
    assert state.population.is_single_occupant
    run_tracker(state, 2, [STUDIO])
    run_tracker(state, 15, [DESK], [STUDIO])
    assert run_tracker(state, 20, stationary=[STUDIO, DESK]) == [STUDIO, DESK]
