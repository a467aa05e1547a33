"""Moving scatterers: people (gait, breathing and fidgeting) and fans."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from localization.arrays import Doubles, Indices
from localization.simulation.navigation import EXTERIOR_DISTANCE_M, NavigationGraph

CHEST_HEIGHT_M = 1.1
BREATHING_AMPLITUDE_M = 0.005
STRIDE_LENGTH_M = 1.3


@dataclass(frozen=True)
class Pose:
    """A body over a series of time samples, as a few point scatterers (its parts)."""

    centre: Doubles  # samples × (x, y, z)
    offsets: Doubles  # samples × parts × (x, y, z), relative to `centre`
    cross_sections_m2: Doubles  # samples × parts: radar cross-section
    opacity: Doubles  # per sample: 1 for a body that shadows the direct path


class Person:
    """A keyframed trajectory from time 0, extended by `walk_to` and `wait_for`."""

    def __init__(self, graph: NavigationGraph, node: int, rng: np.random.Generator) -> None:
        self.graph, self.node, self.rng = graph, node, rng
        self.time = 0.0
        self._keyframes = [np.array([[0, *graph.positions[node], graph.room_indices[node], 0]])]
        self._phases = rng.uniform(0, 2 * np.pi, (4, 3))
        self._frequency_scale = rng.uniform(0.8, 1.25)  # of breathing and fidgeting
        self._size_scale = rng.uniform(0.8, 1.2)

    def walk_to(self, node: int, speed: float) -> None:
        if node == self.node:
            return
        points, rooms = self.graph.find_path(self.node, node)
        distances = np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()
        total_distances = self._keyframes[-1][-1, 5] + distances
        self._append_keyframes(np.column_stack([self.time + distances / speed, points[1:], rooms[1:], total_distances]))
        self.node = node

    def wait_for(self, seconds: float) -> None:
        self._append_keyframes(np.array([[self.time + max(seconds, 1e-3), *self._keyframes[-1][-1, 1:]]]))

    def get_position(self, time: Doubles) -> Doubles:
        """Return the floor-level position, as samples × (x, y, z)."""
        return np.column_stack([np.interp(time, self._trajectory[0], axis) for axis in self._trajectory[1:4]])

    def get_room_index(self, time: Doubles) -> Indices:
        """Return the zone index at each time, or -1 outside."""
        return self._trajectory[4, np.searchsorted(self._trajectory[0], time, side="right").clip(1) - 1].astype(np.intp)

    def get_speed(self, time: Doubles) -> Doubles:
        return (self._get_distance(time + 0.25) - self._get_distance(time - 0.25)) / 0.5

    def compute_pose(self, time: Doubles) -> Pose:
        feet = self.get_position(time)
        heading = self.get_position(time + 0.3) - self.get_position(time - 0.3)
        heading /= np.linalg.norm(heading, axis=1, keepdims=True) + 0.1
        swing = 0.15 * np.sin(2 * np.pi * self._get_distance(time) / STRIDE_LENGTH_M)[:, None] * heading

        def sample_sinusoids(row: int, frequencies_hz: tuple[float, float, float]) -> Doubles:
            cycles = np.outer(time, frequencies_hz)
            angles: Doubles = 2 * np.pi * self._frequency_scale * cycles
            angles += self._phases[row]
            return np.sin(angles)

        facing = np.array([np.cos(self._phases[0, 0]), np.sin(self._phases[0, 0]), 0])
        breathing = BREATHING_AMPLITUDE_M * sample_sinusoids(0, (0.25, 0, 0))[:, :1] * facing
        chest = breathing + 0.003 * sample_sinusoids(1, (0.031, 0.047, 0.019))
        fidget_level = (sample_sinusoids(2, (0.023, 0.071, 0.113)).sum(axis=1, keepdims=True) - 1.2).clip(0, 1)
        hands = 0.05 * fidget_level * sample_sinusoids(3, (0.7, 0.9, 1.3))
        offsets = np.stack([chest + hands / 5, swing + hands + (0.15, 0.1, -0.1), (-0.1, -0.15, -0.5) - swing], axis=1)

        visibility = np.ones(len(time))
        if self.graph.exterior_node is not None:  # fade out between the entrance and the exterior node
            visibility = (
                np.linalg.norm(feet - self.graph.positions[self.graph.exterior_node], axis=1) / EXTERIOR_DISTANCE_M
            ).clip(0, 1) ** 2
        cross_sections_m2 = np.outer(self._size_scale * visibility**2, (0.6, 0.08, 0.08))
        return Pose(feet + np.array([0, 0, CHEST_HEIGHT_M]), offsets, cross_sections_m2, visibility)

    def _get_distance(self, time: Doubles) -> Doubles:
        return np.interp(time, self._trajectory[0], self._trajectory[5])

    def _append_keyframes(self, keyframes: Doubles) -> None:
        self._keyframes.append(keyframes)
        self.time = float(keyframes[-1, 0])
        self.__dict__.pop("_trajectory", None)

    @cached_property
    def _trajectory(self) -> Doubles:
        """Rows of time, x, y, z, room index and cumulative distance."""
        return np.ascontiguousarray(np.concatenate(self._keyframes).T)


@dataclass(frozen=True)
class Fan:
    """An oscillating desk fan with three blades, whose Doppler shift aliases at the packet rate."""

    floor_position: Doubles

    def compute_pose(self, time: Doubles) -> Pose:
        blade_angle = 2 * np.pi * (17.3 * time[:, None] + np.arange(3) / 3)
        heading = 0.7 * np.sin(2 * np.pi * time / 12)[:, None]
        offsets = 0.1 * np.stack(
            [np.cos(blade_angle) * np.cos(heading), np.cos(blade_angle) * np.sin(heading), np.sin(blade_angle)], axis=2
        )
        centre = np.tile(self.floor_position + np.array([0, 0, 1.0]), (len(time), 1))
        return Pose(centre, offsets, np.full(blade_angle.shape, 0.005), np.zeros(len(time)))
