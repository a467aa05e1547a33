"""End-to-end behaviour of models trained on a simulated site."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.ndimage import minimum_filter1d

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.data.dataset import Recording
from localization.detection import presence_monitor
from localization.features.timing import FRAME_S
from localization.locator import Locator, locate
from localization.simulation import Simulator, sample_plan
from localization.simulation.scatterers import Fan
from localization.training.evaluation import evaluate_model
from tests.localization.trained import compute_position_errors, get_simulator, get_trained_model, locate_by_time

pytestmark = pytest.mark.slow
parametrize_methods = pytest.mark.parametrize("method", ["wicluster", "monostream"])


def transform_scene(scene, transform):
    return Recording("test", lambda: (block for name, packets in scene.read() for block in transform(name, packets)))


@parametrize_methods
@pytest.mark.parametrize("packets_per_chunk", [7, 40])
def test_estimates_are_invariant_to_chunk_size_and_clock_offset(method, packets_per_chunk):
    scene, start = get_simulator(1).walk(8), 1_800_000_000
    chunks = [
        (name, packets[index : index + packets_per_chunk].shift_time(start * MICROSECONDS_PER_SECOND))
        for name, packets in scene.read()
        for index in range(0, len(packets), packets_per_chunk)
    ]
    state, streamed = None, []
    for name, packets in sorted(chunks, key=lambda chunk: chunk[1].time_us[-1]):
        locator = Locator(get_trained_model(method), state)
        locator.add_packets(name, packets)
        streamed += locator.close_frames()
        state = locator.serialize_state()
    streamed += locator.flush()
    assert [
        ([replace(row, time=row.time - start) for row in result.estimates], result.rooms) for result in streamed
    ] == [
        (result.estimates, result.rooms) for result in Locator(get_trained_model(method)).run(scene.to_recording("x"))
    ]


@parametrize_methods
def test_lookahead_is_at_most_one_second(method):
    scene = get_simulator(1).walk(9)
    truncated = transform_scene(
        scene, lambda name, packets: [(name, packets[packets.time_us < 6 * MICROSECONDS_PER_SECOND])]
    )
    expected, actual = (
        [estimate for estimate in locate(get_trained_model(method), recording) if estimate.time <= 5]
        for recording in (scene.to_recording("x"), truncated)
    )
    assert len(actual) == 21
    assert actual == expected


@parametrize_methods
def test_empty_site_yields_empty_state(method):
    states = [
        estimates[0].state
        for estimates in locate_by_time(get_trained_model(method), get_simulator(1).empty(20)).values()
    ]
    assert states.count("empty") >= 0.98 * len(states)


@parametrize_methods
def test_packet_gap_yields_unknown_state(method):
    def drop_middle_packets(name, packets):
        return [(name, packets[np.abs(packets.time_us - 10 * MICROSECONDS_PER_SECOND) > 5 * MICROSECONDS_PER_SECOND])]

    states = {
        estimate.time: estimate.state
        for estimate in locate(
            get_trained_model(method), transform_scene(get_simulator(1).walk(20), drop_middle_packets)
        )
    }
    assert states[12] == "unknown"
    assert {states[3], states[18]} <= {"moving", "still"}


def test_tracking_on_another_day_is_accurate_calibrated_and_stable():
    scene = get_simulator(1).walk(90, seed=3)
    estimates_by_time = locate_by_time(get_trained_model(), scene)
    error, radius = (
        compute_position_errors(estimates_by_time, scene),
        np.array([estimates[0].radius for time, estimates in estimates_by_time.items() if 3 <= time < 89]),
    )
    assert error.mean() < 0.7
    assert (error <= radius).mean() > 0.8
    assert np.mean([len(estimates) > 1 for estimates in estimates_by_time.values()]) < 0.05
    actual_zones, expected_zones = (
        [estimates[0].zone for estimates in frames]
        for frames in (estimates_by_time.values(), map(scene.truth, estimates_by_time))
    )
    assert sum(a != b for a, b in pairwise(actual_zones)) <= sum(a != b for a, b in pairwise(expected_zones)) + 4


def test_tracking_tolerates_a_missing_receiver():
    scene = get_simulator(1).walk(40, seed=3)
    recording = transform_scene(scene, lambda name, packets: [] if name == "Kitchen receiver" else [(name, packets)])
    assert (
        compute_position_errors(
            {estimate.time: [estimate] for estimate in locate(get_trained_model(), recording)}, scene
        ).mean()
        < 1.5
    )


def test_track_persists_while_stationary_and_ends_after_exit():
    scene = get_simulator(1).visit("Meeting room", stay_s=60, empty_s=40)
    estimates_by_time = locate_by_time(get_trained_model(), scene)
    stationary_times = [time for time in estimates_by_time if scene.truth(time)[0].state == "still"][20:-8]
    assert {estimates_by_time[time][0].zone for time in stationary_times} == {"Meeting room"}
    assert (
        np.mean([estimates_by_time[time][0].state == "still" for time in stationary_times]) > 0.7
    )  # fidgeting reads as moving
    assert {estimates[0].state for time, estimates in estimates_by_time.items() if time > scene.seconds - 12} == {
        "empty"
    }


def compute_room_states(model, scene):
    """Return frames × zones: the reported states, and whether each zone is occupied."""
    results = list(Locator(model).run(scene.to_recording("test")))
    occupancy = scene.compute_occupancy(np.array([result.time for result in results]))
    return np.array([[room.state for room in result.rooms] for result in results]), np.stack([*occupancy.values()], 1)


def test_rooms_with_seated_people_are_not_vacant():
    states, is_occupied = compute_room_states(get_trained_model(), get_simulator(1).working_day(300, people=5))
    # Skip the 10 s after each change, in which a state may lag.
    occupied, vacant = (states[minimum_filter1d(mask, 41, axis=0, origin=20)] for mask in (is_occupied, ~is_occupied))
    assert np.mean(occupied == "vacant") < 0.1
    assert np.mean(occupied == "occupied") > 0.6
    assert np.mean(vacant == "occupied") < 0.1


def test_model_without_room_network_reports_vacant_only_in_an_empty_site():
    scene = get_simulator(1).visit("Meeting room", stay_s=10, empty_s=25)
    states, is_occupied = compute_room_states(replace(get_trained_model(), room_network=None), scene)
    assert np.mean(states[is_occupied.any(axis=1)] == "vacant") < 0.03
    assert np.mean(states[is_occupied] == "occupied") > 0.8
    assert set(states[-1]) == {"vacant"}


def test_two_tracks_do_not_coalesce_at_their_midpoint():
    scene = get_simulator(1).walk(60, seed=2, people=2)
    estimates_by_time, is_at_midpoint, is_on_target = locate_by_time(get_trained_model(), scene), [], []
    for time, estimates in estimates_by_time.items():
        first, second = (np.array([estimate.x, estimate.y]) for estimate in scene.truth(time))
        if np.linalg.norm(first - second) > 5 and time > 3:
            is_at_midpoint.append(
                any(
                    np.linalg.norm((first + second) / 2 - (candidate.x, candidate.y)) < candidate.radius < 1.5
                    for candidate in estimates
                )
            )
            is_on_target.append(
                min(np.linalg.norm(target - (estimates[0].x, estimates[0].y)) for target in (first, second)) < 1.5
            )
    assert np.mean(is_at_midpoint) < 0.05
    assert np.mean(is_on_target) > 0.7


@pytest.mark.parametrize("position", [(9.0, 7.0, 0.0), (6.0, 4.6, 0.0)], ids=["weak", "strong"])
def test_fan_false_track_is_shorter_than_the_minimum_visit(position):
    empty_scene = replace(get_simulator(1).empty(80), fans=[Fan(np.array(position))])
    estimates_by_time = locate_by_time(get_trained_model(), empty_scene)
    assert sum(bool(estimates[0].zone) for estimates in estimates_by_time.values()) * FRAME_S < 9
    assert {estimates[0].state for time, estimates in estimates_by_time.items() if time > 65} == {"empty"}


@pytest.mark.parametrize(("is_calibrated", "state"), [(True, "still"), (False, "unknown")])
def test_persistent_noise_yields_unknown_without_empty_calibration(is_calibrated, state, monkeypatch):
    monkeypatch.setattr(presence_monitor, "CONFIG", replace(presence_monitor.CONFIG, noise_suspected_s=10))
    presence = get_trained_model().presence
    oversensitive = replace(presence, thresholds=presence.thresholds * np.float32([1, 0.1]), trained_calibration=None)
    if not is_calibrated:
        oversensitive = replace(oversensitive, max_noise=np.inf * presence.max_noise)
    walk, empty_scene = get_simulator().walk(10, seed=3), get_simulator().empty(30, seed=3)
    empty_blocks = [(name, packets.shift_time(10 * MICROSECONDS_PER_SECOND)) for name, packets in empty_scene.read()]
    locator = Locator(replace(get_trained_model(), presence=oversensitive))
    results = locator.run(Recording("test", lambda: [*walk.read(), *empty_blocks]))
    estimates = [estimate for result in results for estimate in result.estimates]
    assert {estimate.state for estimate in estimates if estimate.time > 30} == {state}
    assert ("never reads as empty" in (locator.drift_reason or "")) != is_calibrated


def test_moved_radios_yield_unknown_state():
    plan = sample_plan()
    for radio, position in zip(plan.radios, [(2, 2, 1), (11, 8, 1), (1, 8, 2), (9, 2, 1)], strict=True):
        radio.position = position
    locator = Locator(get_trained_model())
    results = locator.run(Simulator(plan, get_simulator().hardware).walk(10).to_recording("test"))
    estimates = [estimate for result in results for estimate in result.estimates]
    assert {estimate.state for estimate in estimates if estimate.time > 4} == {"unknown"}
    assert "has changed" in locator.drift_reason


def test_channel_change_yields_unknown_state_and_drift_reason():
    def set_carrier(name, packets):
        return [(name, replace(packets, stream=replace(packets.stream, carrier_hz=5.5e9)))]

    locator = Locator(get_trained_model())
    results = list(locator.run(transform_scene(get_simulator().walk(8), set_carrier)))
    assert {estimate.state for result in results for estimate in result.estimates} == {"unknown"}
    assert {(room.state, room.probability) for result in results for room in result.rooms} == {("unknown", None)}
    assert "another channel (5500 MHz, not 5210 MHz)" in locator.drift_reason


def test_report_scores_every_room_and_agrees_with_independent_evaluation():
    report = get_trained_model().report
    assert report.usable
    assert report.accuracy > 0.8
    assert not report.multi_person_intervals
    assert all(room.notices_seated and 0 < room.seated < 1 for room in report.rooms)
    assert {point.zone for point in report.walk} == {room.zone for room in report.rooms if room.accuracy is not None}
    assert evaluate_model(get_trained_model(), get_simulator(1).labelled_walk(80, seed=4)).accuracy > 0.8


def test_evaluation_omits_walk_points_in_private_zones():
    plan = sample_plan()
    plan.zones[0].private = True
    walk = evaluate_model(replace(get_trained_model(), plan=plan), get_simulator(1).labelled_walk(80, seed=4)).walk
    assert len(rooms := {point.zone for point in walk}) > 1
    assert plan.zones[0].name not in rooms
