from types import SimpleNamespace

import numpy as np
import pytest

from localization.detection.drift import (
    AVERAGING_OBSERVATIONS,
    MIN_OBSERVATIONS,
    DriftDetector,
    compute_channel_profiles,
)
from localization.detection.presence import Activity

VACANT = Activity(is_present=False, is_walking=False, probability=0.1)
UNDECIDED = Activity(is_present=False, is_walking=False, probability=0.5)
SEATED = Activity(is_present=True, is_walking=False, probability=0.98)
WALKING = Activity(is_present=True, is_walking=True, probability=0.98)


def create_frames(*seeds, fading_depth=0.3, gain=1):
    """Return one frame with a link per seed. Equal seeds give equal fading."""
    channels = (1 + fading_depth * np.random.default_rng(seed).standard_normal((1, 2, 30)) for seed in seeds)
    return SimpleNamespace(links=[SimpleNamespace(static=gain * channel) for channel in channels])


def create_detector(training_frames, *observed_frames, activity=VACANT, repeat_count=MIN_OBSERVATIONS):
    detector = DriftDetector()
    for frames in observed_frames * repeat_count:
        detector.update_correlations(compute_channel_profiles(training_frames), frames, activity)
    return detector


@pytest.mark.parametrize(
    ("training_depth", "current_depth", "expected"), [(0.02, 0.02, False), (0.02, 0.3, True), (0.3, 0.3, True)]
)
def test_unrelated_fading_is_out_of_distribution_unless_both_channels_are_flat(training_depth, current_depth, expected):
    detector = create_detector(
        create_frames(1, fading_depth=training_depth), create_frames(2, fading_depth=current_depth)
    )
    assert detector.is_out_of_distribution == expected


def test_gain_and_phase_per_chain_are_not_drift():
    detector = create_detector(create_frames(1, 2), create_frames(1, 2, gain=np.array([[5j], [-0.1]])))
    assert detector.correlations.means == pytest.approx({0: 1, 1: 1})
    assert detector.compute_decorrelation(1) == pytest.approx(0, abs=1e-6)
    assert detector.find_drifted_links() == []


def test_one_uncorrelated_link_is_reported_without_invalidating_the_model():
    detector = create_detector(create_frames(1, 2, 3), create_frames(1, 9, 3))
    assert detector.find_drifted_links() == [1]
    assert not detector.is_out_of_distribution
    assert detector.compute_decorrelation(max_per_link=0.12) == pytest.approx(0.04)


@pytest.mark.parametrize(("correlations", "expected"), [({0: 0.5, 1: 0.9}, []), ({0: 0.5, 1: 0.65}, [0])])
def test_mild_drift_is_reported_only_if_the_mean_correlation_is_low(correlations, expected):
    detector = create_detector(create_frames(1, 2), create_frames(1, 2))
    detector.vacant_correlations.means = correlations
    assert detector.find_drifted_links() == expected


@pytest.mark.parametrize(("activity", "expected"), [(SEATED, []), (UNDECIDED, []), (WALKING, [0]), (VACANT, [0])])
def test_mismatch_is_not_drift_while_a_seated_person_may_shadow_the_link(activity, expected):
    detector = create_detector(create_frames(1), create_frames(9), activity=activity)
    assert detector.find_drifted_links() == expected
    assert detector.is_out_of_distribution == bool(expected)


def test_crowd_that_shadows_most_links_is_not_drift():
    detector = create_detector(create_frames(1, 2, 3), create_frames(7, 9, 3), activity=WALKING)
    assert detector.find_drifted_links() == []


@pytest.mark.parametrize(("changed_count", "expected_count"), [(2, 0), (8, 8)])
def test_mesh_reports_the_links_of_a_moved_node_but_not_a_few_links(changed_count, expected_count):
    current = create_frames(*range(100, 100 + changed_count), *range(changed_count, 48))
    assert len(create_detector(create_frames(*range(48)), current).find_drifted_links()) == expected_count


def test_lost_link_is_forgotten():
    training, changed, lost = create_frames(1, 2), create_frames(1, 9), create_frames(1, 9)
    lost.links[1].static *= 0
    detector = create_detector(training, *[changed] * 5, *[lost] * 5, repeat_count=1)
    assert detector.find_drifted_links() == []
    assert detector.compute_decorrelation(1) == pytest.approx(0, abs=1e-6)


def test_first_observation_alone_is_not_drift():
    assert not create_detector(create_frames(1), create_frames(9), repeat_count=1).is_out_of_distribution


def test_link_without_packets_is_ignored():
    detector = create_detector(create_frames(1), create_frames(2, gain=0))
    assert detector.correlations.means == {}
    assert not detector.is_out_of_distribution


def test_moving_average_ignores_one_outlier_and_follows_a_lasting_change():
    original, changed = create_frames(1), create_frames(2)
    history = [original] * AVERAGING_OBSERVATIONS
    assert not create_detector(original, *history, changed, repeat_count=1).is_out_of_distribution
    assert create_detector(
        original, *history, *[changed] * 2 * AVERAGING_OBSERVATIONS, repeat_count=1
    ).is_out_of_distribution
