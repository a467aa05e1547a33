"""Turns frames into estimates: detection, the method's measurement, tracking, and point estimation."""

from dataclasses import dataclass, field, replace

import numpy as np

from localization.arrays import Floats
from localization.detection.drift import DriftDetector
from localization.detection.presence import Activity
from localization.detection.presence_monitor import PresenceMonitor
from localization.estimates import Estimate, FrameResult, State
from localization.features.framing import Frames
from localization.features.timing import FRAME_S
from localization.methods.base import Measurement
from localization.model import Model
from localization.occupancy.estimator import OccupancyState
from localization.tracking.state import SMOOTHING_LAG_FRAMES, Track, TrackerState

STILL_AFTER_FRAMES = 2
ZONE_HYSTERESIS = 0.15  # probability margin that another zone needs before a track's reported zone changes
MODE_RADIUS_M = 2.5  # belief farther than this from the peak is another mode, and is excluded from the mean
RADIUS_QUANTILE = 0.9
# The belief's spread omits channel drift since training, so the radius grows with the links' decorrelation.
RADIUS_PER_DECORRELATION_M = 3.3
MAX_DECORRELATION = 0.12
DRIFT_INTERVAL_FRAMES = 4


@dataclass
class FrameProcessor:
    """Processes consecutive frames. The estimates trail them by `SMOOTHING_LAG_FRAMES`."""

    tracker_state: TrackerState = field(default_factory=TrackerState)
    occupancy: OccupancyState | None = None
    activity: Activity = field(default_factory=lambda: Activity(is_present=False, is_walking=False))  # when last valid
    window: Frames | None = None
    previous_kernel: Floats | None = None
    invalid_frame_count: int | None = None  # frames since the last valid one; None before the first
    drift: DriftDetector = field(default_factory=DriftDetector)
    presence: PresenceMonitor = field(default_factory=PresenceMonitor)

    def process_frame(self, model: Model, frame_index: int, frame: Frames) -> FrameResult:
        estimator, state, room_estimator = model.estimator, self.tracker_state, model.room_estimator
        self.occupancy = occupancy = self.occupancy or room_estimator.create_state()
        history_frames = max(estimator.window_frames - 1, 1)
        self.window = window = Frames.concatenate([self.window[-history_frames:], frame]) if self.window else frame
        activity, measurement = self.presence.process_frame(model.presence, model.context.links, frame), None
        if any(link.noise[0, 1] for link in frame.links):  # nonzero once a valid link has a noise estimate
            self.invalid_frame_count = 0
            self.activity = activity
            if activity.is_interference_onset:
                model.tracker.deleter.delete_unestablished_tracks(state)  # they tracked the interference
            if frame_index % DRIFT_INTERVAL_FRAMES == 0:
                self.drift.update_correlations(model.profiles, frame, activity)
            measurement = estimator.predict(window[-estimator.window_frames :], activity.is_walking)
            room_estimator.advance_frame(occupancy, frame_index, window[-2:], activity, measurement)
        elif self.invalid_frame_count is not None:
            self.invalid_frame_count += 1
        kernel = self._compute_kernel(model, frame, activity, measurement)
        if activity.probability > room_estimator.config.occupied_probability:  # slow evidence also sustains tracks
            activity = replace(activity, is_present=True)
        model.tracker.advance_frame(state, activity, measurement, kernel)
        if measurement:
            model.tracker.zone_reconciler.reconcile_tracks(
                state, occupancy.seated_probabilities, measurement, activity.is_present
            )
        result = self._build_result(model, occupancy, (frame_index - SMOOTHING_LAG_FRAMES) * FRAME_S)
        for track in state.tracks:  # kernels dominate the state's size, and the smoother no longer reads this one
            track.steps[1].kernel = None
        return result

    def _compute_kernel(
        self, model: Model, frame: Frames, activity: Activity, measurement: Measurement | None
    ) -> Floats | None:
        """Return the sum of this frame's transition kernel and the previous frame's, or None without motion."""
        previous_kernel, self.previous_kernel = self.previous_kernel, None
        has_motion = activity.is_walking or (activity.is_present and model.estimator.locates_stationary)
        if measurement is None or measurement.is_aggregated or not has_motion:
            return None
        self.previous_kernel = kernel = model.tracker.motion_model.compute_kernels(frame)[0]
        return kernel if previous_kernel is None else previous_kernel + kernel

    def _build_result(self, model: Model, occupancy: OccupancyState, time: float) -> FrameResult:
        room_estimator, tracks = model.room_estimator, self.tracker_state.confirmed_tracks
        timeout_frames = model.presence.timeout_frames.item() + SMOOTHING_LAG_FRAMES
        is_signal_lost = self.invalid_frame_count is None or self.invalid_frame_count >= timeout_frames
        if is_signal_lost or self.drift.is_out_of_distribution or self.activity.is_ambiguous:
            return FrameResult(time, [Estimate(time, "unknown")], room_estimator.list_unknown_rooms())
        tracks.sort(key=lambda track: (track.stationary_frame_count > STILL_AFTER_FRAMES, -track.score))
        person_count = room_estimator.count_people(occupancy)
        # With single antennas, the tracker's own count is inflated by the same multipath ghosts as its tracks.
        has_arrays = any(link.chain_count > 1 for link in model.context.links)
        if person_count is not None and not (has_arrays and self.tracker_state.population.has_multiple_targets):
            tracks = tracks[: max(person_count, 1)]
        estimates = [self._estimate_person(model, time, track) for track in tracks]
        rooms = room_estimator.estimate_rooms(occupancy, estimates, self.activity)
        is_empty = all(room.state == "vacant" for room in rooms)
        return FrameResult(time, estimates or [Estimate(time, "empty" if is_empty else "unknown")], rooms)

    def _estimate_person(self, model: Model, time: float, track: Track) -> Estimate:
        grid, belief = model.context.grid, model.tracker.smoother.smooth_belief(track)
        state: State = "still" if track.stationary_frame_count > STILL_AFTER_FRAMES + SMOOTHING_LAG_FRAMES else "moving"
        zone_probabilities = belief @ grid.zone_one_hot
        if track.zone_index < 0 or zone_probabilities.max() > zone_probabilities[track.zone_index] + ZONE_HYSTERESIS:
            track.zone_index = int(zone_probabilities.argmax())
        peak_cell = (belief * (grid.zone == track.zone_index)).argmax()
        zone, floor = model.plan.zones[track.zone_index], int(grid.floor[peak_cell])
        if not grid.has_position[peak_cell]:
            return Estimate(time, state, track.person_id, zone.name, floor)
        positions, belief = grid.known_positions, belief[grid.has_position]
        squared_distance = np.square(positions - grid.position[peak_cell]) @ np.array([1, 1, 2], np.float32)
        weights = belief * (squared_distance < MODE_RADIUS_M**2)
        x, y, z = mean = weights @ positions / weights.sum()
        if zone.top_floor is None:
            z = grid.position[peak_cell, 2]
        distance_cm = (100 * np.hypot(*(positions - mean)[:, :2].T)).astype(int)
        cumulative_mass = np.bincount(distance_cm, belief).cumsum()
        spread_m = max(
            np.searchsorted(cumulative_mass, RADIUS_QUANTILE * cumulative_mass[-1]) / 100, grid.spacing.item()
        )
        drift_margin_m = RADIUS_PER_DECORRELATION_M * self.drift.compute_decorrelation(MAX_DECORRELATION)
        radius = model.estimator.radius_scale * spread_m + drift_margin_m
        x, y, z, radius = (round(float(value), 3) for value in (x, y, z, radius))
        return Estimate(time, state, track.person_id, zone.name, floor, x, y, z, radius)
