"""The predict and update steps of a track's grid Bayes filter."""

from dataclasses import dataclass

import numpy as np

from localization.arrays import EPSILON, Floats
from localization.detection.presence import Activity
from localization.geometry.motion_model import MotionModel, normalise_weights
from localization.methods.base import Measurement
from localization.tracking.association import Association, Residuals
from localization.tracking.config import UpdateConfig
from localization.tracking.state import FilterStep, Track, TrackerState


@dataclass(frozen=True)
class Updater:
    motion_model: MotionModel
    config: UpdateConfig

    def temper_kernel(self, state: TrackerState, kernel: Floats | None) -> Floats | None:
        """Flatten the transition kernel if several confirmed tracks are moving."""
        if kernel is not None and sum(not track.is_stationary for track in state.confirmed_tracks) > 1:
            return kernel ** np.float32(self.config.multi_target_doppler_exponent)
        return kernel

    def update_track(
        self,
        track: Track,
        association: Association,
        residuals: Residuals,
        measurement: Measurement,
        activity: Activity,
        kernel: Floats | None,
    ) -> None:
        """Append one filter step to `track`, and update its frame counters."""
        if association.is_moving:
            assert kernel is not None
            self._update_moving(
                track, residuals.moving.intensity, measurement.weight, kernel, association.is_sole_track
            )
            track.stationary_frame_count = 0 if activity.is_walking else track.stationary_frame_count + 1
        else:
            self._update_stationary(track, residuals.stationary.intensity)
        track.missed_frame_count = 0 if association.is_detected else track.missed_frame_count + 1

    def average_measurement(self, track: Track, measurement: Measurement, activity: Activity) -> None:
        """Fold an aggregated measurement into the belief as an exponential moving average."""
        weight = np.float32(measurement.weight * activity.is_present)
        track.steps.append(FilterStep(track.belief + weight * (measurement.intensity - track.belief)))
        track.stationary_frame_count = 0 if activity.is_walking else track.stationary_frame_count + 1
        self._update_exit_probability(track, self.config.aggregated_exit_decay if activity.is_present else 1)

    def _update_moving(
        self, track: Track, intensity: Floats, weight: float, kernel: Floats, is_sole_track: bool
    ) -> None:
        config = self.config
        floor = config.likelihood_floor if is_sole_track else config.multi_target_likelihood_floor
        likelihood = compute_likelihood(intensity, weight, floor)
        jump_probability = np.float32(config.jump_probability * is_sole_track / len(likelihood))
        prediction = normalise_weights(self.motion_model.forward(kernel, track.belief)) + jump_probability
        track.steps.append(FilterStep(normalise_weights(prediction * likelihood), likelihood, kernel))
        self._update_exit_probability(track, config.exit_decay)

    def _update_stationary(self, track: Track, intensity: Floats) -> None:
        track.hold_position()
        if not track.is_confirmed:
            config = self.config
            likelihood = compute_likelihood(intensity, config.stationary_likelihood_exponent, config.likelihood_floor)
            track.steps[-1].belief = normalise_weights(track.belief * likelihood)

    def _update_exit_probability(self, track: Track, decay: float) -> None:
        exit_mass = float(track.belief @ self.motion_model.grid.exit_mask)
        track.exit_probability = max(decay * track.exit_probability, exit_mass)


def compute_likelihood(intensity: Floats, exponent: float, floor: float) -> Floats:
    """Return the tempered likelihood by cell: `(intensity / mean + floor) ** exponent`."""
    return (intensity / (intensity.mean() + EPSILON) + np.float32(floor)) ** np.float32(exponent)
