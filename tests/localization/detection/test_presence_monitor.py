import pickle
from dataclasses import replace

import numpy as np
import pytest

from localization.detection import evidence, presence_monitor
from localization.detection.config import CONFIG
from localization.detection.presence_monitor import PresenceMonitor
from localization.features.framing import Frames, LinkFeatures
from tests.localization.detection.synthetic import LINKS, create_frames, fit_detector, get_detector, repeat_frames


def process_frames(monitor, detector, frames, links=LINKS):
    return [monitor.process_frame(detector, links, frames[index : index + 1]) for index in range(len(frames))]


def get_state(activity):
    return "occupied" if activity.probability > 0.7 else "vacant" if activity.probability < 0.2 else "unknown"


def run_scenario(detector, *steps, **options):
    """Return the state at the end of each (motion, seconds) step."""
    monitor = PresenceMonitor()
    recordings = (repeat_frames(create_frames(motion, seed=1, **options), duration_s) for motion, duration_s in steps)
    return [get_state(process_frames(monitor, detector, frames)[-1]) for frames in recordings]


def test_sensitive_site_is_vacant_soon_after_the_walker_leaves():
    steps = ("empty", 3), ("walking", 6), ("breathing", 15), ("walking", 6), ("empty", 5)
    assert run_scenario(get_detector(), *steps, day=1) == ["vacant", "occupied", "occupied", "occupied", "vacant"]


def test_person_who_is_not_seen_to_leave_is_held_and_then_unknown():
    steps = ("breathing", 6), ("motionless", 50), ("motionless", 60)
    assert run_scenario(get_detector(), *steps) == ["occupied", "occupied", "unknown"]


def test_hold_ends_when_the_static_channel_matches_the_empty_site():
    assert run_scenario(get_detector(), ("breathing", 6), ("empty", 6)) == ["occupied", "vacant"]


def test_slow_change_is_detected_over_a_minute_although_no_frame_shows_it():
    activities = process_frames(PresenceMonitor(), get_detector(), create_frames("slumping", seed=1, duration_s=40))
    assert not any(activity.is_present for activity in activities)
    assert get_state(activities[-1]) == "occupied"


@pytest.mark.parametrize(
    ("motion", "day", "expected"), [("motionless", 0, "unknown"), ("empty", 0, "vacant"), ("empty", 1, "unknown")]
)
def test_insensitive_site_is_vacant_only_if_the_static_channel_matches(motion, day, expected):
    assert run_scenario(get_detector("motionless"), (motion, 10), day=day) == [expected]


@pytest.mark.parametrize("empty_motion", ["empty", None])
def test_empty_reference_is_refreshed_after_long_quiet_but_not_under_a_breathing_person(empty_motion, monkeypatch):
    monkeypatch.setattr(evidence, "CONFIG", replace(CONFIG, reference_refresh_s=20))
    detector = get_detector("motionless", empty_motion)
    steps = ("empty", 10), ("empty", 14), ("motionless", 4)
    assert run_scenario(detector, *steps, day=1) == ["unknown", "vacant", "unknown"]
    assert run_scenario(detector, ("breathing", 30), ("motionless", 4), day=1) == ["occupied", "occupied"]


def test_without_an_empty_recording_insensitive_radios_report_a_walker_and_otherwise_unknown():
    detector = get_detector("motionless", empty_motion=None)
    assert run_scenario(detector, ("walking", 6)) == ["occupied"]
    activities = process_frames(PresenceMonitor(), detector, repeat_frames(create_frames("empty", seed=1), 130))
    assert set(map(get_state, activities)) == {"unknown"}
    assert activities[-1].is_ambiguous


@pytest.mark.parametrize(("empty_motion", "expected"), [("empty", "occupied"), (None, "unknown")])
def test_unbroken_stationary_presence_may_be_noise_without_an_empty_recording(empty_motion, expected, monkeypatch):
    monkeypatch.setattr(presence_monitor, "CONFIG", replace(CONFIG, noise_suspected_s=70))
    assert run_scenario(get_detector(empty_motion=empty_motion), ("breathing", 20)) == [expected]


def test_quiet_is_not_vacancy_if_the_empty_recording_held_motion():
    assert run_scenario(get_detector(empty_motion="walking"), ("motionless", 10)) == ["unknown"]


def test_shadowing_separates_a_walker_from_equally_strong_motion_outside():
    outside = create_frames("walking")
    shadowing_db = np.sin(np.arange(len(outside), dtype=np.float32))
    inside = Frames([replace(outside.links[0], shadowing_db=shadowing_db)])
    detector = fit_detector([inside], outside)
    states = [
        set(map(get_state, process_frames(PresenceMonitor(), detector, frames)[20:])) for frames in (inside, outside)
    ]
    assert states == [{"occupied"}, {"unknown"}]


@pytest.mark.parametrize(("noise_amplitude", "expected"), [(0.02, "vacant"), (0.2, "unknown")])
def test_without_an_empty_recording_vacancy_needs_the_noise_level_of_training(noise_amplitude, expected):
    detector = get_detector("breathing", empty_motion=None)
    assert run_scenario(detector, ("empty", 10), noise_amplitude=noise_amplitude) == [expected]


def test_higher_noise_is_followed_and_gives_no_evidence_of_vacancy():
    frames = repeat_frames(create_frames("empty", noise_amplitude=0.2), 45)
    activities = process_frames(PresenceMonitor(), get_detector(), frames)
    assert not activities[-1].is_present
    assert get_state(activities[-1]) == "unknown"


@pytest.mark.parametrize(("live_count", "expected"), [(8, "vacant"), (7, "vacant"), (1, "unknown"), (0, "unknown")])
def test_thresholds_alone_show_vacancy_while_most_of_several_links_remain(live_count, expected):
    links, [features] = 8 * LINKS, create_frames("empty", seed=1).links
    thresholds, max_noise = (array.repeat(8, axis=0) for array in (get_detector().thresholds, get_detector().max_noise))
    detector = replace(get_detector(), thresholds=thresholds, max_noise=max_noise, trained_calibration=None)
    lost = LinkFeatures(*map(np.zeros_like, vars(features).values()))
    frames = Frames(live_count * [features] + (8 - live_count) * [lost])
    assert get_state(process_frames(PresenceMonitor(), detector, frames, links)[-1]) == expected


def test_thresholds_alone_show_no_vacancy_on_one_link():
    detector = replace(get_detector(), trained_calibration=None)
    assert run_scenario(detector, ("walking", 6), ("empty", 10)) == ["occupied", "unknown"]


def test_link_without_packets_in_the_empty_recording_does_not_prevent_vacancy():
    [walking], [empty] = create_frames("walking").links, create_frames("empty").links
    lost = LinkFeatures(*map(np.zeros_like, vars(empty).values()))
    links = [*LINKS, replace(LINKS[0], receiver="other")]
    detector = fit_detector([Frames([walking, walking])], Frames([empty, lost]), links=links)
    assert get_state(process_frames(PresenceMonitor(), detector, Frames([empty, empty]), links)[-1]) == "vacant"


def test_monitor_resumes_from_a_pickle():
    monitor, frames = PresenceMonitor(), create_frames("breathing")
    process_frames(monitor, get_detector(), frames[:43])
    restored = pickle.loads(pickle.dumps(monitor))
    assert process_frames(restored, get_detector(), frames[43:]) == process_frames(monitor, get_detector(), frames[43:])
