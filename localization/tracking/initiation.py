"""Track initiation, confirmation and re-identification."""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from localization.arrays import Floats
from localization.detection.presence import Activity
from localization.geometry.grid import Grid
from localization.geometry.motion_model import normalise_weights
from localization.methods.base import Measurement
from localization.tracking.association import ResidualIntensity, Residuals
from localization.tracking.config import TrackerConfig
from localization.tracking.gating import GatingKernel
from localization.tracking.state import SMOOTHING_LAG_FRAMES, FilterStep, Track, TrackerState
from localization.tracking.update import compute_likelihood


@dataclass(frozen=True)
class Initiator:
    grid: Grid
    gating: GatingKernel
    config: TrackerConfig

    def initiate_tracks(
        self,
        state: TrackerState,
        residuals: Residuals,
        measurement: Measurement,
        activity: Activity,
        has_motion: bool,
        motionless_mask: NDArray[np.bool_],
    ) -> None:
        """Start tracks from unclaimed intensity. Stationary ones start only in the cells of `motionless_mask`."""
        config = self.config
        if not state.confirmed_tracks and has_motion and measurement.intensity.any():
            likelihood = compute_likelihood(measurement.intensity, measurement.weight, config.update.likelihood_floor)
            self.initiate_first_track(state, normalise_weights(likelihood), activity.is_walking)
        elif activity.is_present:
            self._initiate_tentative_track(state, residuals.moving, get_moving_birth_threshold(state, config), 0)
            residuals.stationary.intensity = residuals.stationary.intensity * motionless_mask
            threshold = get_stationary_birth_threshold(state, config)
            self._initiate_tentative_track(
                state, residuals.stationary, threshold, config.deletion.inactivity_timeout_frames
            )

    def initiate_first_track(self, state: TrackerState, belief: Floats, is_moving: bool) -> None:
        """Replace all tentative tracks with one confirmed track: presence already shows that a person is there."""
        state.tracks = [self._create_track(belief, 0 if is_moving else self.config.deletion.exit_timeout_frames)]
        self._allocate_person_id(state, state.tracks[0])

    def initiate_seated_track(self, state: TrackerState, intensity: Floats) -> None:
        """Add a confirmed stationary track at the peak of `intensity`."""
        track = self._create_track(self.gating.extract_peak(intensity), self.config.deletion.inactivity_timeout_frames)
        state.tracks.append(track)
        self._allocate_person_id(state, track)

    def confirm_tracks(self, state: TrackerState) -> None:
        for track in [track for track in state.tracks if not track.is_confirmed]:
            if track.score >= self.config.scoring.confirmation_score:
                self._assign_person_id(state, track)

    def _assign_person_id(self, state: TrackerState, new_track: Track) -> None:
        """Give `new_track` the ID of the nearest confirmed track that is lost, or stationary within
        `reassociation_radius_m`, and delete that track. Otherwise allocate a new ID.
        """

        def compute_distance(track: Track) -> float:
            return float(np.linalg.norm((track.belief - new_track.belief) @ np.nan_to_num(self.grid.position)))

        config = self.config
        has_entered = (
            new_track.exit_probability > config.initiation.min_entry_probability and not self.grid.exit_mask.all()
        )
        if new_track.is_stationary or state.population.is_crowded:
            radius_m = 0.0
        else:
            radius_m = config.association.gate_radius_m if has_entered else config.initiation.reassociation_radius_m
        candidates = [
            track
            for track in state.confirmed_tracks
            if (track.is_lost and not has_entered) or (track.is_stationary and compute_distance(track) < radius_m)
        ]
        if previous_track := min(candidates, key=compute_distance, default=None):
            new_track.person_id = previous_track.person_id
            new_track.score = max(previous_track.score, config.scoring.confirmation_score)
            state.tracks.remove(previous_track)
        else:
            self._allocate_person_id(state, new_track)

    def _allocate_person_id(self, state: TrackerState, track: Track) -> None:
        state.last_person_id += 1
        track.person_id, track.score = state.last_person_id, self.config.scoring.confirmation_score

    def _initiate_tentative_track(
        self, state: TrackerState, residual: ResidualIntensity, threshold: float, stationary_frame_count: int
    ) -> None:
        if (
            len(state.tracks) < self.config.initiation.max_track_count
            and min(residual.max_count, float(residual.intensity.sum())) > threshold
            and self.gating.compute_gate(residual.intensity).max() > threshold
        ):
            state.tracks.append(
                self._create_track(self.gating.extract_peak(residual.intensity), stationary_frame_count)
            )

    def _create_track(self, belief: Floats, stationary_frame_count: int) -> Track:
        step_count = SMOOTHING_LAG_FRAMES + 1
        steps = deque((FilterStep(belief) for _ in range(step_count)), step_count)
        return Track(
            steps, stationary_frame_count, float(belief @ self.grid.exit_mask), self.config.scoring.initial_score
        )


def get_moving_birth_threshold(state: TrackerState, config: TrackerConfig) -> float:
    """The threshold is lower while several targets are present, or a confirmed track is lost."""
    if state.population.has_multiple_targets or any(track.is_lost for track in state.confirmed_tracks):
        return config.association.min_support
    return config.initiation.moving_birth_threshold


def get_stationary_birth_threshold(state: TrackerState, config: TrackerConfig) -> float:
    return config.initiation.stationary_birth_threshold + state.population.is_single_occupant
