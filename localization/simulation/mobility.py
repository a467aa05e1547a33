"""Mobility models: a random-waypoint tour of the rooms, and an office working day."""

from collections.abc import Iterator

import numpy as np

from localization.simulation.navigation import NavigationGraph
from localization.simulation.scatterers import Person

WALKING_SPEED_RANGE_M_PER_S = (0.65, 0.9)
SLOW_SPEED_RANGE_M_PER_S = (0.3, 0.6)
DESK_ROOM_FRACTION = 0.6  # of the rooms, largest first


def visit_rooms(person: Person, end_s: float, rest_s: float = 0) -> None:
    """Until `end_s`, visit 1 to 5 waypoints in each room in random order, and wait `rest_s` per room."""
    for room in _generate_room_sequence(person):
        nodes = person.graph.get_room_nodes(room)
        for _ in range(int(np.clip(len(nodes) / 100, 1, 5))):
            if person.time >= end_s:
                return
            position = person.graph.positions[person.node]
            candidates = person.rng.choice(nodes, 3)  # take the farthest candidate, to cover the corners
            goal = candidates[np.linalg.norm(person.graph.positions[candidates] - position, axis=1).argmax()]
            person.walk_to(goal, person.rng.uniform(*WALKING_SPEED_RANGE_M_PER_S))
        person.wait_for(rest_s)


def create_office_workers(
    graph: NavigationGraph, entrance: int, person_count: int, duration_s: float, rng: np.random.Generator
) -> list[Person]:
    """Return people who sit at desks between short trips. The first and last 15% of `duration_s` are empty."""
    rooms = _sort_rooms_by_size(graph)
    desk_rooms = rooms[: max(round(DESK_ROOM_FRACTION * len(rooms)), 1)]
    people = []
    for index in range(person_count):
        person = Person(graph, entrance, rng)
        speed = rng.uniform(*(SLOW_SPEED_RANGE_M_PER_S if index % 2 else WALKING_SPEED_RANGE_M_PER_S))
        desk = rng.choice(graph.get_room_nodes(desk_rooms[index % len(desk_rooms)]))
        # Offset the schedule per room, so that the rooms' occupied times differ.
        schedule_offset = 0.08 * (index % len(desk_rooms)) / len(desk_rooms)
        arrival_s, departure_s = (
            np.array([0.15 + schedule_offset, 0.8 - 2 * schedule_offset]) + rng.uniform(0, 0.05, 2)
        ) * duration_s
        person.wait_for(arrival_s)
        while person.time + 2 * _estimate_walk_time_s(person, desk, speed) < departure_s or person.node == entrance:
            person.walk_to(desk, speed)
            exit_s = _estimate_walk_time_s(person, entrance, speed)
            person.wait_for(min(max(rng.uniform(0.1, 0.3) * duration_s, 60), departure_s - person.time - exit_s))
            destination = rng.choice(graph.get_room_nodes(int(rng.choice(rooms))))
            pause_s = rng.uniform(0.005, 0.03) * duration_s
            if person.time + 2 * _estimate_walk_time_s(person, destination, speed) + pause_s + exit_s > departure_s:
                break
            person.walk_to(destination, speed)
            person.wait_for(pause_s)
        person.walk_to(entrance, speed)
        people.append(person)
    return people


def _estimate_walk_time_s(person: Person, goal: int, speed: float) -> float:
    points, _ = person.graph.find_path(person.node, goal)
    return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum() / speed)


def _generate_room_sequence(person: Person) -> Iterator[int]:
    while True:
        yield from person.rng.permutation(person.graph.room_indices.max() + 1).tolist()


def _sort_rooms_by_size(graph: NavigationGraph) -> list[int]:
    """Sort by descending width² × length, which puts corridors last."""
    rooms = range(graph.room_indices.max() + 1)
    sides = [np.sort(np.ptp(graph.positions[graph.get_room_nodes(room), :2], axis=0)) for room in rooms]
    return sorted(rooms, key=lambda room: -(sides[room][0] ** 2) * sides[room][1])
