"""Greedy data association: in order of priority, each track claims one person from the measured intensity."""

from dataclasses import dataclass

import numpy as np

from localization.arrays import Floats
from localization.methods.base import Measurement
from localization.tracking.config import AssociationConfig
from localization.tracking.gating import GatingKernel
from localization.tracking.state import Track, TrackerState


class ResidualIntensity:
    """The part of an intensity map that no track has claimed."""

    def __init__(self, intensity: Floats) -> None:
        self.intensity = intensity
        self.max_count = np.inf  # upper bound on the unclaimed people, after the first claim
        self._count = float(intensity.sum())

    def compute_support(self, gate: Floats) -> float:
        return min(float(gate @ self.intensity), self.max_count)

    def clear_gate(self, gate: Floats) -> None:
        self.intensity = self.intensity * (1 - gate / gate.max())

    def claim_person(self, gate: Floats) -> None:
        """Clear `gate`, and deduct one whole person even if part of their intensity lies outside it."""
        self.clear_gate(gate)
        self._count -= 1
        self.max_count = max(self._count, 0)


@dataclass(frozen=True)
class Residuals:
    moving: ResidualIntensity
    stationary: ResidualIntensity


@dataclass(frozen=True)
class Association:
    """One track's share of a measurement."""

    gate: Floats
    moving_support: float
    support: float  # moving and stationary
    is_detected: bool
    is_sole_track: bool  # the only confirmed track
    is_moving: bool  # associated with the moving intensity, provided that the frame has a transition kernel


@dataclass(frozen=True)
class Associator:
    gating: GatingKernel
    config: AssociationConfig

    def sort_tracks(self, state: TrackerState) -> None:
        """Order the tracks by priority: confirmed first, then moving, then by descending score."""
        state.tracks.sort(key=lambda track: (not track.is_confirmed, track.is_stationary, -track.score))

    def associate_track(
        self, state: TrackerState, track: Track, residuals: Residuals, measurement: Measurement, has_motion: bool
    ) -> Association:
        config, gate = self.config, self.gating.compute_gate(track.belief)
        moving_support = residuals.moving.compute_support(gate)
        stationary_support = residuals.stationary.compute_support(gate)
        is_sole_track = state.confirmed_tracks == [track]
        if is_sole_track and (
            measurement.stationary_intensity is None or track.stationary_frame_count < config.max_coast_frames
        ):
            is_moving = True
        elif track.is_stationary:
            is_moving = moving_support > max(config.min_restart_support, stationary_support / 2)
        else:
            can_coast = track.missed_frame_count < config.max_coast_frames
            is_moving = can_coast and stationary_support < max(moving_support, config.min_support)
        support = moving_support + stationary_support
        return Association(
            gate, moving_support, support, support >= config.min_support, is_sole_track, has_motion and is_moving
        )

    def claim_intensity(self, track: Track, association: Association, residuals: Residuals) -> None:
        """Remove the track's share from `residuals`. Call it after the update, which moves the gate."""
        if not association.is_moving:
            residuals.stationary.claim_person(association.gate)
            return
        if association.moving_support >= self.config.min_support or association.is_sole_track:
            residuals.moving.claim_person(self.gating.compute_gate(track.belief))
        residuals.stationary.clear_gate(association.gate)
