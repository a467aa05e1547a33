"""Builds scenes and datasets from a plan, with simulated radios, furniture and people."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.data.dataset import Dataset, Label
from localization.data.plan import EMPTY, Plan
from localization.errors import InputError
from localization.features.timing import FRAME_S
from localization.simulation.building import Building
from localization.simulation.links import build_links
from localization.simulation.mobility import WALKING_SPEED_RANGE_M_PER_S, create_office_workers, visit_rooms
from localization.simulation.navigation import NavigationGraph
from localization.simulation.radio import Hardware
from localization.simulation.scatterers import Fan, Person, Pose
from localization.simulation.scene import BLOCK_US, Scene, Step

STEP_US = MICROSECONDS_PER_SECOND // 2
ENDLESS_SEGMENT_S = 120  # `endless_walk` plans this much at a time


class Simulator:
    """One site on one day. Each `day` has different antenna phase offsets, and some displaced furniture."""

    def __init__(
        self, plan: Plan, hardware: Hardware | None = None, day: int = 0, links: Sequence[tuple[str, str]] | None = None
    ) -> None:
        """`links` lists the (transmitter, receiver) names to simulate. By default, they follow from the radios."""
        self.plan, self.hardware, self._day = plan, hardware or Hardware(), day
        building = Building(plan)
        self._graph = NavigationGraph(building)
        boot_rng = self._create_rng("boot", 0)
        self._links = build_links(plan, building, self.hardware, self._place_furniture(), boot_rng, links)

    def walk(self, seconds: float, seed: int = 0, people: int = 1, rest_s: float = 0) -> Scene:
        """Return a scene in which `people` tour the rooms, and stand still for `rest_s` in each."""
        rng = self._create_rng("walk", seed)
        walkers = [Person(self._graph, self._sample_node(rng), rng) for _ in range(people)]
        for person in walkers:
            visit_rooms(person, seconds + 1, rest_s)
        return self._build_scene(seconds, walkers, rng)

    def empty(self, seconds: float = 30, seed: int = 0) -> Scene:
        return self._build_scene(seconds, [], self._create_rng("empty", seed))

    def visit(self, zone: str, stay_s: float = 30, empty_s: float = 45, seed: int = 0) -> Scene:
        """Return a scene in which one person enters at 10 s, stays in `zone`, and exits `empty_s` before the end."""
        rng, entrance = self._create_rng("visit", seed), self._get_entrance_node()
        room = [zone.name for zone in self.plan.zones].index(zone)
        person = Person(self._graph, entrance, rng)
        person.wait_for(10)
        person.walk_to(rng.choice(self._graph.get_room_nodes(room)), WALKING_SPEED_RANGE_M_PER_S[1])
        person.wait_for(stay_s)
        person.walk_to(entrance, WALKING_SPEED_RANGE_M_PER_S[1])
        return self._build_scene(person.time + empty_s, [person], rng)

    def stand(self, zone: str, point: tuple[float, float], seconds: float, seed: int = 0) -> Scene:
        """Return a scene with one stationary person, at the walkable position in `zone` nearest to `point`."""
        rng = self._create_rng(f"stand {point}", seed)
        room = [zone.name for zone in self.plan.zones].index(zone)
        return self._build_scene(seconds, [Person(self._graph, self._graph.find_nearest_node(point, room), rng)], rng)

    def working_day(self, seconds: float = 24 * 3600, seed: int = 0, people: int = 10) -> Scene:
        """Return a scene with mostly seated `people`, an empty start and end, and a fan that runs throughout."""
        rng = self._create_rng("working day", seed)
        workers = create_office_workers(self._graph, self._get_entrance_node(), people, seconds, rng)
        return self._build_scene(seconds, workers, rng, [Fan(self._graph.positions[self._sample_node(rng)])])

    def labelled_walk(self, seconds: float = 300, seed: int = 0, labelled_share: float = 0.5) -> Dataset:
        """Return a training set: a walk labelled on `labelled_share` of each stay, and 30 s of the empty site."""
        walk = self.walk(seconds, seed)
        return self._build_dataset({"walk": walk}, walk.generate_room_labels("walk", labelled_share), seed)

    def survey(self, points: int = 20, seconds: float = 20, seed: int = 0) -> Dataset:
        """Return a training set: `seconds` at each of `points` farthest-point samples, and 30 s of the empty site."""
        positions = self._graph.positions[self._graph.room_indices >= 0]
        nodes = [0]
        while len(nodes) < points:
            nodes.append(int(np.linalg.norm(positions[:, None] - positions[nodes], axis=2).min(axis=1).argmax()))
        scenes, labels = {}, []
        for number, node in enumerate(nodes, start=1):
            zone, (x, y, _) = self.plan.zones[self._graph.room_indices[node]].name, positions[node].tolist()
            scenes[f"point-{number:02}"] = self.stand(zone, (x, y), seconds, seed)
            labels.append(Label(f"point-{number:02}", 0, np.inf, zone, (x, y)))
        return self._build_dataset(scenes, labels, seed)

    def endless_walk(self, seed: int = 1) -> Iterator[Step]:
        """Yield an unbounded one-person tour, in constant memory."""
        rng = self._create_rng("endless walk", seed)
        node, origin_us = self._sample_node(rng), 0
        while True:
            person = Person(self._graph, node, rng)
            visit_rooms(person, ENDLESS_SEGMENT_S)
            scene = self._build_scene(np.ceil(person.time), [person], rng)
            yield from _split_into_steps(scene, origin_us)
            node, origin_us = person.node, origin_us + round(scene.seconds) * MICROSECONDS_PER_SECOND

    def _build_dataset(self, scenes: dict[str, Scene], labels: list[Label], seed: int) -> Dataset:
        recordings = [scene.to_recording(name) for name, scene in (scenes | {"empty": self.empty(seed=seed)}).items()]
        return Dataset(self.plan, recordings, [*labels, Label("empty", 0, np.inf, EMPTY)])

    def _build_scene(
        self, seconds: float, people: list[Person], rng: np.random.Generator, fans: Sequence[Fan] = ()
    ) -> Scene:
        return Scene(self.plan, self.hardware, self._links, seconds, people, [*fans], int(rng.integers(2**63)))

    def _create_rng(self, stream_name: str, seed: int) -> np.random.Generator:
        return np.random.default_rng([self._day, seed, *stream_name.encode()])

    def _sample_node(self, rng: np.random.Generator) -> int:
        return int(rng.choice(self._graph.get_room_nodes(int(rng.integers(len(self.plan.zones))))))

    def _get_entrance_node(self) -> int:
        if self._graph.exterior_node is None:
            raise InputError("The simulator needs an entrance for people to come and go by.")
        return self._graph.exterior_node

    def _place_furniture(self) -> Pose:
        """Return a pose with one sample per item, so that summing over samples gives the total scattering."""
        layout_rng, day_rng = np.random.default_rng(0), self._create_rng("furniture", 0)
        floor = self._graph.positions[self._graph.room_indices >= 0]
        item_count = len(floor) // 30 + 3
        centres = layout_rng.choice(floor, item_count) + layout_rng.uniform(
            (-0.3, -0.3, 0.4), (0.3, 0.3, 1.4), (item_count, 3)
        )
        centres += (day_rng.random((item_count, 1)) < 0.3) * day_rng.normal(0, (0.2, 0.2, 0), (item_count, 3))
        return Pose(
            centres, np.zeros((item_count, 1, 3)), layout_rng.uniform(0.1, 1, (item_count, 1)), np.zeros(item_count)
        )


def _split_into_steps(scene: Scene, origin_us: int) -> Iterator[Step]:
    origin_s = origin_us / MICROSECONDS_PER_SECOND
    for index, group in groupby(scene.read(), key=lambda item: int(item[1].time_us[0]) // BLOCK_US):
        block = list(group)
        for start in range(
            index * BLOCK_US, min((index + 1) * BLOCK_US, round(scene.seconds * MICROSECONDS_PER_SECOND)), STEP_US
        ):
            parts: list[tuple[str, Packets]] = [
                (name, packets[(packets.time_us >= start) & (packets.time_us < start + STEP_US)].shift_time(origin_us))
                for name, packets in block
            ]
            times = (
                start / MICROSECONDS_PER_SECOND + np.arange(0, STEP_US / MICROSECONDS_PER_SECOND, FRAME_S)
            ).tolist()
            truth = [replace(estimate, time=origin_s + time) for time in times for estimate in scene.truth(time)]
            yield Step(origin_us + start + STEP_US, [part for part in parts if len(part[1])], truth)
