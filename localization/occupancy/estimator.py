"""Room states: the people counter's probabilities, bounded by site-level presence and by the tracked people."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from localization.arrays import Doubles, Floats
from localization.data.plan import Plan
from localization.data.report import Report
from localization.detection.presence import UNDECIDED_PROBABILITY, Activity
from localization.estimates import Estimate, RoomEstimate, RoomState
from localization.features.framing import Frames
from localization.features.timing import FRAME_S
from localization.geometry.grid import Grid
from localization.methods.base import Measurement
from localization.occupancy.config import DEFAULT_OCCUPANCY_CONFIG, OccupancyConfig
from localization.occupancy.counting import CountState, Evidence, PeopleCounter
from localization.occupancy.network import RoomNetwork

STEP_FRAMES = round(1 / FRAME_S)
EXPECTED_COUNT_BOUNDS = (1e-3, 5)


@dataclass
class OccupancyState:
    """By zone. It is pickled between uploads."""

    counts: CountState
    probabilities: Doubles
    seated_probabilities: Doubles
    people: Doubles  # expected counts
    room_states: list[RoomState]  # as last reported
    unexplained_presence: float = 0  # moving average of the presence probability that no zone accounts for
    pending_evidence: list[Evidence] = field(default_factory=list)  # of the current second


class RoomEstimator:
    """Immutable, so that threads can share it."""

    def __init__(
        self,
        plan: Plan,
        grid: Grid,
        network: RoomNetwork | None,
        report: Report,
        config: OccupancyConfig = DEFAULT_OCCUPANCY_CONFIG,
    ) -> None:
        """A model of one zone, or in file format 1, has no `network`."""
        self.config, self._grid, self._network = config, grid, network
        self._names = [zone.name for zone in plan.zones]
        self._notices_seated = np.array([room.notices_seated for room in report.rooms])
        ratings = np.array([room.seated or 0 for room in report.rooms] if network else [0] * len(plan.zones), float)
        self._can_count = ratings >= config.min_counting_rating
        self._counter = PeopleCounter(grid, ratings, config.counting)

    def create_state(self) -> OccupancyState:
        undecided = np.full(len(self._names), UNDECIDED_PROBABILITY)
        return OccupancyState(
            self._counter.create_state(), undecided, undecided, undecided, ["unknown"] * len(undecided)
        )

    def advance_frame(
        self, state: OccupancyState, frame_index: int, frames: Frames, activity: Activity, measurement: Measurement
    ) -> None:
        """Update `state.probabilities` from the last of consecutive `frames`."""
        if self._network:
            state.pending_evidence.append(self._measure_zones(self._network, frames, activity, measurement))
            if frame_index % STEP_FRAMES == 0:
                walkers, seated = (np.mean(column, axis=0) for column in zip(*state.pending_evidence, strict=True))
                self._counter.advance_second(state.counts, Evidence(walkers, seated))
                state.pending_evidence = []
            probabilities, seated_probabilities, state.people = self._counter.estimate_zones(state.counts)
            state.probabilities = self._apply_presence(state, probabilities, activity)
            state.seated_probabilities = np.minimum(seated_probabilities, state.probabilities)
        elif len(self._names) == 1:
            state.probabilities = state.seated_probabilities = np.array([activity.probability])
        else:
            state.probabilities = np.full(len(self._names), min(activity.probability, UNDECIDED_PROBABILITY))

    def count_people(self, state: OccupancyState) -> int | None:
        """Return the number of people in the site, or None without a room network."""
        return round(state.people.sum()) if self._network else None

    def estimate_rooms(
        self, state: OccupancyState, estimates: Sequence[Estimate], activity: Activity
    ) -> list[RoomEstimate]:
        """Return each zone's state, such that no zone with a person of `estimates` in it is vacant."""
        probabilities, config = state.probabilities.copy(), self.config
        for rank, estimate in enumerate(estimates if len(self._names) > 1 else []):
            if estimate.zone is not None:
                is_certain = activity.is_present and (
                    self._network is None or len(estimates) == 1 or (rank == 0 and estimate.state == "moving")
                )
                index = self._names.index(estimate.zone)
                floor = config.tracked_probability * activity.probability if is_certain else 0
                probabilities[index] = max(probabilities[index], floor, UNDECIDED_PROBABILITY)
        state.room_states = list(map(self._classify_probability, probabilities, state.room_states, strict=True))
        tracked_counts = [max(sum(estimate.zone == name for estimate in estimates), 1) for name in self._names]
        people = {"vacant": 0 * state.people, "occupied": np.maximum(state.people.round(), tracked_counts)}
        return [
            RoomEstimate(
                name,
                room_state,
                round(float(probabilities[index]), 3),
                int(people[room_state][index]) if self._can_count[index] and room_state in people else None,
            )
            for index, (name, room_state) in enumerate(zip(self._names, state.room_states, strict=True))
        ]

    def list_unknown_rooms(self) -> list[RoomEstimate]:
        return [RoomEstimate(name, "unknown") for name in self._names]

    def _measure_zones(
        self, network: RoomNetwork, frames: Frames, activity: Activity, measurement: Measurement
    ) -> Evidence:
        """Return the network's evidence, blended with the method's if that adds angles of arrival."""
        evidence, config = network.predict_evidence(frames), self.config
        if measurement.stationary_intensity is None or all(link.static.shape[1] == 1 for link in frames.links):
            return evidence
        moving = (measurement.intensity * activity.is_walking) @ self._grid.zone_one_hot
        stationary = (measurement.stationary_intensity @ self._grid.zone_one_hot).clip(*EXPECTED_COUNT_BOUNDS)
        seated = np.log(np.expm1(stationary)) + config.method_prior_log_odds  # log-odds of a nonzero Poisson count
        walkers = _compute_walker_log_probabilities(moving)
        walkers, seated = (
            own + config.method_weight * (other - own) for own, other in zip(evidence, (walkers, seated), strict=True)
        )
        # The method's maps omit a masked person, so evidence of vacancy must come from the network.
        return Evidence(walkers, np.maximum(seated, evidence.seated.clip(max=0)))

    def _apply_presence(self, state: OccupancyState, probabilities: Doubles, activity: Activity) -> Doubles:
        """Bound the counter's `probabilities` by the probability that anybody is in the site."""
        unexplained = max(activity.probability - (1 - np.prod(1 - probabilities)), 0)
        state.unexplained_presence += (unexplained - state.unexplained_presence) * FRAME_S / self.config.disagreement_s
        undecided = min(activity.probability, UNDECIDED_PROBABILITY)
        # A person whom no zone accounts for may be in any of them.
        covered = np.maximum(probabilities, min(state.unexplained_presence, undecided))
        if activity.probability < self.config.vacant_probability:
            covered = np.minimum(covered, activity.probability)
        return np.where(self._notices_seated, covered, np.maximum(probabilities, undecided))

    def _classify_probability(self, probability: float, previous: RoomState) -> RoomState:
        config = self.config
        if probability > config.occupied_probability - config.hysteresis * (previous == "occupied"):
            return "occupied"
        if probability < config.vacant_probability + config.hysteresis * (previous == "vacant"):
            return "vacant"
        return "unknown"


def _compute_walker_log_probabilities(expected_counts: Floats) -> Floats:
    """Return zones × walker classes, by distributing each expected count over its two nearest integers."""
    fractions = 1 - np.abs(expected_counts.clip(max=2)[:, None] - np.arange(3, dtype=np.float32))
    return np.log(fractions.clip(0) + np.float32(0.01))
