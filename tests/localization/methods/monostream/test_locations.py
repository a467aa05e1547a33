import numpy as np
import pytest

from localization.data.plan import Plan
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, UNLABELLED_ZONE_INDEX, LabelledFrames
from localization.geometry.grid import Grid
from localization.methods.monostream.examples import LEAD_IN_FRAMES, Examples
from localization.methods.monostream.locations import (
    MAX_POINT_COUNT,
    Locations,
    compute_probabilities,
    estimate_location,
    estimate_position,
)

SQUARE = [(0, 0), (6, 0), (6, 6), (0, 6)]
PLAN = Plan(
    name="House",
    zones=[{"name": "Down", "polygon": SQUARE}, {"name": "Up", "polygon": SQUARE, "floor": 1}, {"name": "Shed"}],
)
GRID = Grid.from_plan(PLAN)
NO_POINT = (np.nan, np.nan)


def create_labelled_frames(zones, points, recording_index=None, frame_index=None):
    recording_index = np.zeros(len(zones), int) if recording_index is None else np.array(recording_index)
    frame_index = np.arange(len(zones)) if frame_index is None else np.array(frame_index)
    return LabelledFrames(
        PLAN,
        None,
        recording_index,
        frame_index,
        np.array(zones),
        np.array(points, np.float32),
        np.zeros(len(zones), bool),
    )


def test_labels_map_to_points_on_their_floor_or_to_whole_zones():
    zones = [0, 0, 1, 0, 2, EMPTY_ZONE_INDEX, UNLABELLED_ZONE_INDEX]
    points = [(1, 1), (1.1, 1), (1, 1), NO_POINT, (9, 9), NO_POINT, NO_POINT]
    locations, location = Locations.from_labelled_frames(create_labelled_frames(zones, points), GRID)
    assert location[0] == location[1]
    assert location[-2:].tolist() == [-1, -1]
    assert locations.position[location[1:3]] == pytest.approx(np.array([[1.05, 1, 0], [1, 1, 3]]))
    by_zone = locations.compute_cell_weights(GRID)[location[1:5]] @ GRID.zone_one_hot
    assert by_zone == pytest.approx(np.eye(3)[[0, 1, 0, 2]], abs=0.1)


def test_excess_points_merge_with_their_nearest_neighbours():
    points = np.random.default_rng(0).uniform(0, 6, (2000, 2))
    locations, location = Locations.from_labelled_frames(create_labelled_frames([0] * 2000, points), GRID)
    assert len(locations) <= MAX_POINT_COUNT + 3
    assert np.linalg.norm(locations.position[location, :2] - points, axis=1).max() < 0.8


def test_probabilities_use_positive_scores_or_else_the_maximum():
    assert compute_probabilities(np.array([3.0, -2, 1])).tolist() == [0.75, 0, 0.25]
    assert compute_probabilities(np.array([-3.0, -2, -5])).tolist() == [0, 1, 0]


def test_continuous_estimate_averages_the_six_most_probable_points_on_one_floor():
    weights = np.array([5, 1, 1, 1, 1, 1, 0.5, 4])
    positions = np.array([[0, 0, 0], *[[2, 4, 0]] * 5, [90, 90, 0], [50, 50, 3]])
    assert estimate_location(weights) == 0
    assert estimate_position(weights, positions) == pytest.approx([1, 2, 0])


def test_windows_stay_within_their_recording_and_lead_in():
    location = np.repeat([0, -1, 1, 2], 60)
    recording_index, frame_index = np.repeat([0, 1], [180, 60]), np.r_[0:180, 0:120:2]
    examples = Examples.from_labelled_frames(
        create_labelled_frames(location, [NO_POINT] * 240, recording_index, frame_index), location
    )
    spans, targets = examples.sample_windows(40, np.random.default_rng(0))
    assert examples.has_long_dwells
    assert set(targets) == {0, 1, 2}
    for span, target in zip(spans, targets, strict=True):
        assert (recording_index[span] == recording_index[span.start]).all()
        assert np.ptp(frame_index[span]) < 40
        assert location[span][-1] == target
        assert (location[span] != target).sum() <= LEAD_IN_FRAMES
