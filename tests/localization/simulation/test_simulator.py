from itertools import combinations, islice, pairwise

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from capture_agent.packets import Packets
from localization.data.plan import Plan, Radio
from localization.errors import InputError
from localization.simulation import Hardware, Simulator, sample_mesh_plan, sample_plan
from localization.simulation.building import Building
from localization.simulation.navigation import NavigationGraph


@pytest.fixture(scope="module")
def simulator():
    return Simulator(sample_plan())


def read_packets(scene, receiver="Kitchen receiver"):
    return Packets.join([packets for name, packets in scene.read() if name == receiver])


def compute_magnitudes(scene):
    values = np.abs(read_packets(scene).csi).reshape(-1, 120)
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def make_rectangle(left, bottom, right, top):
    return [(left, bottom), (right, bottom), (right, top), (left, top)]


def test_scene_is_deterministic_per_seed(simulator):
    first, repeated, other = (read_packets(simulator.walk(2, seed)).csi for seed in (1, 1, 2))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_packet_shape_and_rate_match_hardware():
    packets = read_packets(Simulator(sample_plan(), Hardware(packets_per_second=100, antennas=1, tones=52)).empty(6))
    assert packets.csi.shape[1:] == packets.stream.shape == (1, 1, 52)
    assert 580 <= len(packets) <= 600
    assert (np.diff(packets.time_us) > 0).all()


def test_variance_increases_from_empty_to_standing_to_walking(simulator):
    scenes = simulator.empty(10), simulator.stand("Kitchen", (9, 2), 10), simulator.visit("Kitchen", 0, 0)
    empty, standing, walking = (compute_magnitudes(scene).var(axis=0).sum() for scene in scenes)
    assert 1.2 * empty < standing < walking / 2


def test_another_day_changes_the_static_channel(simulator):
    baseline, same_day = (compute_magnitudes(simulator.empty(2, seed)).mean(axis=0) for seed in (0, 1))
    next_day = compute_magnitudes(Simulator(sample_plan(), day=1).empty(2)).mean(axis=0)
    assert np.linalg.norm(next_day - baseline) > 5 * np.linalg.norm(same_day - baseline)


def test_labelled_walk_labels_match_ground_truth(simulator):
    walk, labels = simulator.walk(300), simulator.labelled_walk(300).labels
    assert {label.zone for label in labels} == {"empty", *(zone.name for zone in simulator.plan.zones)}
    for label in labels[:-1]:
        assert walk.truth(label.start)[0].zone == walk.truth(label.end)[0].zone == label.zone


def test_survey_points_are_spread_and_lie_in_their_rooms(simulator):
    labels = [label for label in simulator.survey(12).labels if label.point]
    rooms = {zone.name: shapely.Polygon(zone.polygon) for zone in simulator.plan.zones}
    assert all(rooms[label.zone].contains(shapely.Point(label.point)) for label in labels)
    assert shapely.MultiPoint([label.point for label in labels]).minimum_clearance > 2


def test_visit_starts_and_ends_empty(simulator):
    visit = simulator.visit("Office", stay_s=30, empty_s=20)
    assert visit.truth(5)[0].state == visit.truth(visit.seconds - 19)[0].state == "empty"
    assert (visit.truth(35)[0].state, visit.truth(35)[0].zone) == ("still", "Office")


def test_working_day_has_mostly_stationary_people_and_empty_nights(simulator):
    day = simulator.working_day()
    midday = [estimate for hour in np.linspace(9, 14, 20) for estimate in day.truth(hour * 3600)]
    assert len(midday) == 200
    assert np.mean([estimate.state == "still" for estimate in midday]) > 0.9
    assert day.truth(3 * 3600)[0].state == day.truth(21 * 3600)[0].state == "empty"
    assert 12 < max(day.occupied_seconds().values()) / 3600 < 17


def test_endless_walk_is_continuous():
    steps = list(islice(Simulator(sample_plan(), Hardware(10, 1, 8)).endless_walk(), 320))
    assert [step.end_us for step in steps] == list(range(500_000, 160_000_001, 500_000))
    assert all(
        0 < step.end_us - time <= 500_000 for step in steps for _, packets in step.packets for time in packets.time_us
    )
    truth = [estimate for step in steps for estimate in step.truth]
    assert max(np.hypot(previous.x - current.x, previous.y - current.y) for previous, current in pairwise(truth)) < 0.3


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.lists(st.tuples(st.floats(1.5, 5), st.floats(1.5, 5)), min_size=2, max_size=4))
def test_paths_cross_walls_only_at_doorways(sizes):
    edges = np.r_[0, np.cumsum([width for width, _ in sizes])]
    zones = [
        {"name": f"{index}", "polygon": make_rectangle(edges[index], 0, edges[index + 1], depth)}
        for index, (_, depth) in enumerate(sizes)
    ]
    building = Building(Plan(name="Row", zones=zones))
    graph = NavigationGraph(building)
    points, rooms = graph.find_path(graph.get_room_nodes(0)[0], graph.get_room_nodes(len(sizes) - 1)[-1])
    assert not shapely.LineString(points[:, :2]).intersects(shapely.multilinestrings(building.get_wall_segments(0)))
    assert list(dict.fromkeys(rooms)) == list(range(len(sizes)))


def test_stair_height_is_monotonic():
    zones = [
        {"name": "Down", "polygon": make_rectangle(0, 0, 3, 3)},
        {"name": "Stairs", "polygon": make_rectangle(3, 0, 7, 1.5), "top_floor": 1},
        {"name": "Up", "polygon": make_rectangle(7, 0, 10, 3), "floor": 1},
    ]
    graph = NavigationGraph(Building(Plan(name="House", zones=zones)))
    heights = graph.find_path(graph.get_room_nodes(0)[0], graph.get_room_nodes(2)[-1])[0][:, 2]
    assert heights[[0, -1]] == pytest.approx([0, 3])
    assert 0 <= np.diff(heights).round(6).min() <= np.diff(heights).max() < 0.1


@pytest.mark.parametrize(
    ("mutate", "message"),
    [
        (lambda plan: setattr(plan.zones[0], "polygon", None), "each with its outline"),
        (lambda plan: plan.doors.pop(), 'no way into "Meeting room"'),
        (lambda plan: plan.radios.pop(0), "a transmitter and a receiver"),
        (lambda plan: setattr(plan.radios[0], "position", None), 'position of "Router"'),
    ],
)
def test_incomplete_plan_raises_input_error(mutate, message):
    plan = sample_plan()
    mutate(plan)
    with pytest.raises(InputError, match=message):
        Simulator(plan)


def list_simulated_pairs(plan, **options):
    names = {radio.mac: radio.name for radio in plan.radios}
    scene = Simulator(plan, Hardware(20, antennas=1), **options).walk(1)
    return [(names[packets.stream.transmitter], receiver) for receiver, packets in scene.read()]


def test_mesh_has_one_link_per_pair_and_every_node_receives():
    plan = sample_mesh_plan()
    names, pairs = [radio.name for radio in plan.radios], list_simulated_pairs(plan)
    assert sorted(tuple(sorted(pair)) for pair in pairs) == list(combinations(names, 2))
    assert {receiver for _, receiver in pairs} == set(names)


def test_receivers_hear_every_access_point_unless_pinned():
    plan = sample_plan()
    plan.radios[2].transmitter = "Router"
    plan.radios[3:] = [Radio(name="Extender", role="transmitter", position=(2, 7), mac="02:00:00:00:00:02")]
    assert list_simulated_pairs(plan) == [
        ("Router", "Studio receiver"),
        ("Extender", "Studio receiver"),
        ("Router", "Kitchen receiver"),
    ]


def test_explicit_links_replace_the_default_pairs():
    links = [("Node 1", "Node 2"), ("Node 2", "Node 1")]
    assert list_simulated_pairs(sample_mesh_plan(), links=links) == links
    with pytest.raises(InputError, match='no link from "Node 1" to "Node 9"'):
        Simulator(sample_mesh_plan(), links=[("Node 1", "Node 9")])
