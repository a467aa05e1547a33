import numpy as np
import pytest

from localization.detection.interference import BLOCK_COUNT, BLOCK_FRAMES, InterferenceDetector
from localization.detection.presence import Activity

WINDOW_FRAMES = BLOCK_COUNT * BLOCK_FRAMES


def create_levels(fast, slow):
    return np.array([[fast, slow]], np.float32)


def feed_levels(detector, frame_count, fast, slow):
    return [detector.update_levels(create_levels(fast, slow)) for _ in range(frame_count)]


@pytest.fixture
def active_detector():
    detector = InterferenceDetector()
    feed_levels(detector, WINDOW_FRAMES, fast=4, slow=5)
    return detector


def test_constant_motion_is_reported_once_after_a_full_window():
    detections = feed_levels(InterferenceDetector(), 2 * WINDOW_FRAMES, fast=4, slow=5)
    assert np.flatnonzero(detections).tolist() == [WINDOW_FRAMES - 1]


def test_scaled_levels_suppress_the_source_but_not_stronger_motion(active_detector):
    assert not Activity.from_levels(active_detector.scale_levels(create_levels(4, 5))).is_present
    assert Activity.from_levels(active_detector.scale_levels(create_levels(20, 30))).is_walking


def test_breathing_near_the_source_remains_detectable():
    feed_levels(detector := InterferenceDetector(), WINDOW_FRAMES, fast=2, slow=50)
    assert Activity.from_levels(detector.scale_levels(create_levels(2, 50))) == Activity(
        is_present=True, is_walking=False
    )


def test_varying_motion_is_not_interference():
    detector = InterferenceDetector()
    for fast in [2, 3, 12] * BLOCK_COUNT:
        assert not any(feed_levels(detector, BLOCK_FRAMES, fast, slow=5))
    assert detector.thresholds is None


def test_breathing_without_doppler_is_not_interference():
    assert not any(feed_levels(detector := InterferenceDetector(), 2 * WINDOW_FRAMES, fast=0.5, slow=5))
    assert not detector.is_suspected(WINDOW_FRAMES)


def test_occasional_threshold_crossings_are_not_interference():
    detector = InterferenceDetector()
    for fast in [0.7, 0.7, 0.7, 0.7, 1.1] * BLOCK_COUNT:
        assert not any(feed_levels(detector, BLOCK_FRAMES, fast, slow=1))


def test_thresholds_reset_after_the_source_stops(active_detector):
    feed_levels(active_detector, WINDOW_FRAMES, fast=0.5, slow=0.5)
    assert active_detector.thresholds is None


@pytest.mark.parametrize(
    ("block_levels", "expected"),
    [
        pytest.param([(4, 5)] * 3, False, id="too short"),
        pytest.param([(4, 5)] * 4, True, id="constant"),
        pytest.param([(4, 5), (4, 5), (12, 5), (4, 5)], False, id="varying"),
        pytest.param([(4, 30)] * 4, False, id="breathing"),
    ],
)
def test_interference_is_suspected_after_four_constant_blocks(block_levels, expected):
    detector = InterferenceDetector()
    for fast, slow in block_levels:
        feed_levels(detector, BLOCK_FRAMES, fast, slow)
    assert detector.is_suspected(len(block_levels) * BLOCK_FRAMES) == expected
