"""The multi-target tracker: per frame, associate, update, score, initiate and delete."""

import numpy as np

from localization.arrays import Floats
from localization.detection.presence import Activity
from localization.geometry.motion_model import MotionModel
from localization.methods.base import Measurement
from localization.tracking.association import Associator, ResidualIntensity, Residuals
from localization.tracking.config import DEFAULT_TRACKER_CONFIG, TrackerConfig
from localization.tracking.deletion import Deleter
from localization.tracking.gating import GatingKernel
from localization.tracking.initiation import Initiator
from localization.tracking.population import PopulationEstimator
from localization.tracking.scoring import Scorer
from localization.tracking.smoothing import Smoother
from localization.tracking.state import TrackerState
from localization.tracking.update import Updater
from localization.tracking.zones import ZoneReconciler


class Tracker:
    """Immutable, so that threads can share it. All that changes is in the `TrackerState` passed in."""

    def __init__(self, motion_model: MotionModel, config: TrackerConfig = DEFAULT_TRACKER_CONFIG) -> None:
        self.motion_model, self.grid, self.config = motion_model, motion_model.grid, config
        gating = GatingKernel(self.grid, config.association.gate_radius_m)
        self.population_estimator = PopulationEstimator(config.population)
        self.associator = Associator(gating, config.association)
        self.updater = Updater(motion_model, config.update)
        self.scorer = Scorer(config)
        self.initiator = Initiator(self.grid, gating, config)
        self.zone_reconciler = ZoneReconciler(self.grid, self.initiator, config)
        self.deleter = Deleter(config)
        self.smoother = Smoother(motion_model)

    def advance_frame(
        self, state: TrackerState, activity: Activity, measurement: Measurement | None, kernel: Floats | None
    ) -> None:
        """`measurement` is None for a frame without packets, and the transition `kernel` for one without motion."""
        if measurement is None:
            for track in state.tracks:
                track.hold_position()
            return
        state.inactive_frame_count = 0 if activity.is_present else state.inactive_frame_count + 1
        if measurement.is_aggregated:
            self._track_single_target(state, activity, measurement)
        else:
            self._track_multiple_targets(state, activity, measurement, kernel)
        self.deleter.prune_tracks(state)

    def _track_single_target(self, state: TrackerState, activity: Activity, measurement: Measurement) -> None:
        if activity.is_present and not state.confirmed_tracks:
            self.initiator.initiate_first_track(state, measurement.intensity, is_moving=False)
        for track in state.tracks:
            self.updater.average_measurement(track, measurement, activity)

    def _track_multiple_targets(
        self, state: TrackerState, activity: Activity, measurement: Measurement, kernel: Floats | None
    ) -> None:
        has_motion = kernel is not None
        moving, stationary = measurement.intensity * has_motion, measurement.stationary_intensity
        if stationary is None:
            stationary = np.zeros_like(moving)
        # Walking masks breathing in the same zone, so the stationary intensity is unreliable there.
        moving_count_by_zone = moving @ self.grid.zone_one_hot
        motionless_mask = (moving_count_by_zone < self.config.association.min_restart_support)[self.grid.zone]
        self.population_estimator.update_counts(state, float(moving.sum()), float(stationary @ motionless_mask))

        residuals = Residuals(ResidualIntensity(moving), ResidualIntensity(stationary))
        kernel = self.updater.temper_kernel(state, kernel)
        self.associator.sort_tracks(state)
        for track in state.tracks:
            association = self.associator.associate_track(state, track, residuals, measurement, has_motion)
            self.updater.update_track(track, association, residuals, measurement, activity, kernel)
            self.associator.claim_intensity(track, association, residuals)
            self.scorer.update_track_score(state, track, association, measurement, activity)

        self.initiator.initiate_tracks(state, residuals, measurement, activity, has_motion, motionless_mask)
        self.initiator.confirm_tracks(state)
