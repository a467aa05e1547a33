"""Estimates how many people are present from the total intensity of the measurements."""

from dataclasses import dataclass

from localization.tracking.config import PopulationConfig
from localization.tracking.state import TrackerState


@dataclass(frozen=True)
class PopulationEstimator:
    config: PopulationConfig

    def update_counts(self, state: TrackerState, moving_count: float, stationary_count: float) -> None:
        """Update `state.population` with one measurement's expected numbers of people."""
        config, population = self.config, state.population
        population.moving_count += config.count_smoothing_rate * (moving_count - population.moving_count)
        population.stationary_count += config.count_smoothing_rate * (stationary_count - population.stationary_count)
        overlap = min(moving_count, stationary_count, 1)
        population.overlap += config.overlap_smoothing_rate * (overlap - population.overlap)

        are_several_detected = len(state.confirmed_tracks) > 1 or population.moving_count > config.max_single_count
        if are_several_detected or population.overlap > config.possible_overlap:
            population.single_occupant_frame_count = 0
        elif not moving_count and stationary_count < config.max_single_count:
            population.single_occupant_frame_count += 1

        population.is_single_occupant = population.single_occupant_frame_count >= config.single_occupant_frames
        total_count = population.moving_count + population.stationary_count
        population.has_multiple_targets = total_count > config.multi_target_count + population.is_single_occupant
        population.is_crowded = population.stationary_count > config.crowd_count + population.is_single_occupant
