"""Reconciles stationary tracks with the room estimator, which takes precedence for people who are seated."""

from dataclasses import dataclass

import numpy as np

from localization.arrays import EPSILON, Doubles
from localization.geometry.grid import Grid
from localization.methods.base import Measurement
from localization.tracking.config import TrackerConfig
from localization.tracking.initiation import Initiator
from localization.tracking.state import TrackerState


@dataclass(frozen=True)
class ZoneReconciler:
    grid: Grid
    initiator: Initiator
    config: TrackerConfig

    def reconcile_tracks(
        self, state: TrackerState, seated_probabilities: Doubles, measurement: Measurement, is_present: bool
    ) -> None:
        """Delete seated tracks in zones without a seated person, and keep or start one in each zone with one."""
        config, zone_one_hot = self.config.reconciliation, self.grid.zone_one_hot
        needs_track = seated_probabilities > config.min_initiation_probability
        for track in state.confirmed_tracks:
            zone_index = int((track.belief @ zone_one_hot).argmax())
            if track.stationary_frame_count >= config.seated_after_frames:
                is_only_explanation = is_present and state.confirmed_tracks == [track]
                if seated_probabilities[zone_index] < config.max_deletion_probability and not is_only_explanation:
                    state.tracks.remove(track)
                elif needs_track[zone_index]:
                    track.score = max(track.score, self.config.scoring.confirmation_score)
            needs_track[zone_index] = False
        if measurement.stationary_intensity is None and state.confirmed_tracks:
            return  # a single-target method has no position for a second person
        intensity = (
            measurement.intensity if measurement.stationary_intensity is None else measurement.stationary_intensity
        )
        for zone_index in np.flatnonzero(needs_track).tolist():
            self.initiator.initiate_seated_track(state, (intensity + EPSILON) * zone_one_hot[:, zone_index])
