"""Thresholds, their calibration, and their stored form."""

from dataclasses import replace

import numpy as np
import pytest

from localization.detection.calibration import estimate_thresholds
from localization.detection.levels import Powers
from localization.detection.presence import Activity, PresenceDetector
from localization.features.framing import MIN_SLOW_WINDOW_FRAMES, SLOW_WINDOW_FRAMES
from tests.localization.detection.synthetic import LINKS, create_frames, fit_detector, get_detector


def detect_activities(detector, frames):
    return set(detector.detect_activity(LINKS, frames)[SLOW_WINDOW_FRAMES:-1])


@pytest.mark.parametrize(
    ("motion", "is_present", "is_walking"),
    [("empty", False, False), ("breathing", True, False), ("walking", True, True)],
)
def test_motion_is_classified(motion, is_present, is_walking):
    assert detect_activities(get_detector(), create_frames(motion, seed=1)) == {Activity(is_present, is_walking)}


@pytest.mark.parametrize(
    ("levels", "expected"), [([[2, 0.5], [0, 0]], False), ([[2, 0.5], [0, 1]], True), ([[5, 0.5], [0, 0]], True)]
)
def test_walking_requires_both_levels_on_any_link_or_a_clear_fast_level(levels, expected):
    assert Activity.from_levels(np.array(levels)) == Activity(is_present=expected, is_walking=expected)


def test_levels_are_negative_until_the_noise_is_estimated():
    powers = Powers.from_frames(LINKS, create_frames("walking"))
    levels = powers.compute_levels(powers.noise)
    assert (levels[: MIN_SLOW_WINDOW_FRAMES - 1] == -1).all()
    assert (levels[MIN_SLOW_WINDOW_FRAMES - 1 :] > 0).all()


@pytest.mark.parametrize("link_count", [1, 48])
def test_false_alarm_rate_holds_for_any_link_count(link_count):
    levels = np.random.default_rng(0).gamma(6, size=(20_000, link_count, 2))
    assert (levels > estimate_thresholds(levels[:2000], 0.01)).any(axis=1).mean() == pytest.approx(0.01, abs=0.005)


def test_motion_in_the_empty_recording_cannot_raise_thresholds_above_the_walker():
    detector = get_detector(empty_motion="walking")
    activities = detector.detect_activity(LINKS, create_frames("walking", seed=1))[SLOW_WINDOW_FRAMES:]
    assert np.mean([activity.is_present for activity in activities]) > 0.9
    assert np.mean([activity.is_walking for activity in activities]) > 0.6
    assert "Record it again" in detector.findings[0]


def test_without_empty_frames_thresholds_are_uncalibrated_and_scale_with_the_noise():
    uncalibrated = get_detector(empty_motion=None)
    assert uncalibrated.is_uncalibrated and not get_detector().is_uncalibrated
    assert not uncalibrated.cannot_detect_empty
    assert detect_activities(uncalibrated, create_frames("empty", noise_amplitude=0.06)) == {Activity(False, False)}


def test_undetectable_occupant_disables_detection_of_the_empty_site():
    detector = get_detector("motionless", empty_motion=None)
    assert detector.cannot_detect_empty
    assert detect_activities(detector, create_frames("empty", seed=1)) == {Activity(True, True)}


def test_still_detection_rate_and_findings_follow_the_labelled_still_person():
    assert get_detector().still_detection_rate is None
    assert get_detector("breathing").still_detection_rate > 0.9
    assert get_detector().findings == get_detector("breathing").findings == []
    assert get_detector("motionless").still_detection_rate == 0
    assert "only 0% of the time" in get_detector("motionless").findings[0]


def test_empty_recording_alone_suffices():
    detector = fit_detector([], create_frames("empty"))
    assert detect_activities(detector, create_frames("walking")) == {Activity(True, True)}
    assert detector.findings[0].startswith("No labelled walk")


@pytest.mark.parametrize("is_calibration_stored", [True, False])
def test_tensors_round_trip(is_calibration_stored):
    detector = get_detector() if is_calibration_stored else replace(get_detector(), trained_calibration=None)
    expected = detector.to_tensors()
    np.testing.assert_equal(PresenceDetector.from_tensors(expected).to_tensors(), expected)
    assert (expected.keys() == {"thresholds", "highest_noise", "patience"}) != is_calibration_stored


@pytest.mark.parametrize(("frame_step", "expected"), [(1, 8), (4, 20), (100, 60)])
def test_timeout_is_five_times_the_gap_between_valid_frames_within_bounds(frame_step, expected):
    assert fit_detector([create_frames("walking")], frame_step=frame_step).timeout_frames.item() == expected
