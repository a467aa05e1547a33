"""A simulated time interval: its packets and its ground truth."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.arrays import Doubles
from localization.data.dataset import Label, Recording
from localization.data.plan import Plan
from localization.estimates import Estimate
from localization.features.timing import FRAME_S
from localization.simulation.propagation import ResponseCache
from localization.simulation.radio import Hardware, SimulatedLink
from localization.simulation.scatterers import Fan, Person

BLOCK_US = 5 * MICROSECONDS_PER_SECOND


@dataclass(frozen=True)
class Step:
    """Half a second of `Simulator.endless_walk`."""

    end_us: int
    packets: list[tuple[str, Packets]]
    truth: list[Estimate]  # one entry per frame


@dataclass(frozen=True)
class Scene:
    plan: Plan
    hardware: Hardware
    links: list[SimulatedLink]
    seconds: float
    people: list[Person]
    fans: list[Fan]
    noise_seed: int

    def read(self) -> Iterator[tuple[str, Packets]]:
        """Generate the packets lazily. Every call yields the same packets."""
        rng = np.random.default_rng(self.noise_seed)
        end_us = round(self.seconds * MICROSECONDS_PER_SECOND)
        scatterers: list[Person | Fan] = [*self.people, *self.fans]
        for start_us in range(0, end_us, BLOCK_US):
            time_us = self.hardware.sample_send_times_us(start_us, min(start_us + BLOCK_US, end_us), rng)
            poses = [
                pose
                for scatterer in scatterers
                if (pose := scatterer.compute_pose(time_us / MICROSECONDS_PER_SECOND)).cross_sections_m2.any()
            ]
            caches: list[ResponseCache] = [{} for _ in poses]
            for link in self.links:
                if len(time_us) and len(packets := link.receive_packets(time_us, poses, caches, rng)):
                    yield link.receiver, packets

    def to_recording(self, name: str) -> Recording:
        return Recording(name, self.read)

    def truth(self, time: float) -> list[Estimate]:
        """Return the ground truth at `time`: one estimate per person inside, or a single `empty` one."""
        times = np.array([time])
        levels = sorted({zone.floor for zone in self.plan.zones} | {zone.top_floor or 0 for zone in self.plan.zones})
        estimates = []
        for person_id, person in enumerate(self.people, start=1):
            if (room := person.get_room_index(times)[0]) >= 0:
                x, y, z = map(float, person.get_position(times)[0])
                floor = min(levels, key=lambda level: abs(self.plan.get_elevation(level) - z))
                is_moving = person.get_speed(times)[0] > 0.1
                zone = self.plan.zones[room].name
                estimates.append(
                    Estimate(time, "moving" if is_moving else "still", person_id, zone, floor, x, y, z, 0.0)
                )
        return estimates or [Estimate(time, "empty")]

    def compute_occupancy(self, times: Doubles) -> dict[str, NDArray[np.bool_]]:
        """Return, per room, whether it is occupied at each of `times`."""
        rooms = np.array([person.get_room_index(times) for person in self.people]).reshape(-1, len(times))
        return {zone.name: (rooms == index).any(axis=0) for index, zone in enumerate(self.plan.zones)}

    def occupied_seconds(self) -> dict[str, float]:
        """Return each room's total occupied time."""
        rooms = self.compute_occupancy(np.arange(0, self.seconds, FRAME_S))
        return {name: FRAME_S * float(is_occupied.sum()) for name, is_occupied in rooms.items()}

    def generate_room_labels(self, recording: str, fraction: float) -> list[Label]:
        """Return a label for the middle `fraction` of each stay of at least 2 s by the first person."""
        times = np.arange(0, self.seconds, FRAME_S)
        rooms = self.people[0].get_room_index(times)
        labels = []
        for run in np.split(np.arange(len(times)), np.flatnonzero(np.diff(rooms)) + 1):
            start, end = times[run[[0, -1]]].tolist()
            margin = (end - start) * (1 - fraction) / 2
            if rooms[run[0]] >= 0 and end - start >= 2:
                zone = self.plan.zones[rooms[run[0]]].name
                labels.append(Label(recording, round(start + margin, 2), round(end - margin, 2), zone))
        return labels
