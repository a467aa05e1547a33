"""Track scores: a sequential log-ratio test of each track's support against a threshold."""

from dataclasses import dataclass

import numpy as np

from localization.arrays import EPSILON
from localization.detection.presence import Activity
from localization.methods.base import Measurement
from localization.tracking.association import Association
from localization.tracking.config import TrackerConfig
from localization.tracking.initiation import get_moving_birth_threshold, get_stationary_birth_threshold
from localization.tracking.state import Track, TrackerState


@dataclass(frozen=True)
class Scorer:
    config: TrackerConfig

    def update_track_score(
        self, state: TrackerState, track: Track, association: Association, measurement: Measurement, activity: Activity
    ) -> None:
        if track.is_stationary and track.is_confirmed and measurement.stationary_intensity is None:
            return  # the measurement has no evidence about stationary people
        scoring = self.config.scoring
        threshold, gain = self._get_threshold_and_gain(state, track, association, activity)
        change = gain * float(np.clip(np.log((association.support + EPSILON) / threshold), *scoring.log_ratio_bounds))
        is_observed_stationary = track.is_stationary and (
            track.score > scoring.max_moving_score or not activity.is_walking
        )
        max_score = scoring.max_score if is_observed_stationary else scoring.max_moving_score
        track.score = float(np.clip(track.score + change, -scoring.max_score, max_score))

    def _get_threshold_and_gain(
        self, state: TrackerState, track: Track, association: Association, activity: Activity
    ) -> tuple[float, float]:
        config, scoring = self.config, self.config.scoring
        if not track.is_confirmed and track.is_stationary:
            return get_stationary_birth_threshold(state, config), scoring.stationary_gain
        if not track.is_confirmed:
            is_only_mover = all(other.is_stationary or other.missed_frame_count for other in state.confirmed_tracks)
            is_ghost_unlikely = is_only_mover or state.population.has_multiple_targets
            gain = scoring.fast_confirmation_gain if is_ghost_unlikely else scoring.moving_gain
            return get_moving_birth_threshold(state, config), gain
        if track.is_stationary:
            # Outside the radios' coverage the intensity stays near the uniform prior. With the gate's fraction of the
            # site as the threshold, the score then stays constant.
            threshold = min(float(association.gate.mean()), config.association.min_restart_support)
            is_masked = activity.is_walking and track.score > scoring.max_moving_score
            return threshold, scoring.masked_gain if is_masked else scoring.stationary_gain
        return config.association.min_support, scoring.moving_gain
