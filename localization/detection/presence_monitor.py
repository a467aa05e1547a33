"""Follows one recording frame by frame, and estimates the probability that anybody is in the site.

Walking, or a stationary person's movement, means occupied. Quiet means vacant only to the degree that the radios would
have noticed a stationary person, or that the static channel matches the empty site's, and never while somebody who was
detected has not been seen to walk away.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from localization.arrays import Floats
from localization.detection.config import CONFIG, count_frames
from localization.detection.evidence import EmptyReference, EvidenceWindow
from localization.detection.history import SETTLING_FRAMES, WINDOW_FRAMES, MotionHistory
from localization.detection.interference import InterferenceDetector
from localization.detection.levels import BLOCK_FRAMES, Block, Powers
from localization.detection.presence import (
    MAX_CLEAN_SLOW_THRESHOLD,
    MAX_VACANT_MISS_RATE,
    UNDECIDED_PROBABILITY,
    Activity,
    Calibration,
    PresenceDetector,
)
from localization.features.framing import SLOW_WINDOW_FRAMES, Frames
from localization.features.preprocessing import Link

MOTION_PROBABILITY = 0.98
HELD_PROBABILITY = 0.9
MIN_MISS_RATE = 0.02
MIN_WHITE_FRACTION = 0.8
MAX_SENSITIVE_TO_QUIET_NOISE = 4.0  # a link with more noise than this gives no evidence of vacancy


@dataclass
class NoiseFloor:
    """Follows the noise while the signal is white on every link. A person's motion is correlated, and never enters."""

    noise: Floats | float = 0  # by link
    white_fraction: float = 0  # a moving average

    def update_noise(self, detector: PresenceDetector, powers: Powers) -> None:
        thresholds = np.minimum(detector.thresholds[:, 1], MAX_CLEAN_SLOW_THRESHOLD)
        is_white = bool((powers.compute_levels(powers.noise)[0, :, 1] < thresholds).all())
        self.white_fraction += (is_white - self.white_fraction) / count_frames(CONFIG.noise_averaging_s)
        if is_white and self.white_fraction > MIN_WHITE_FRACTION:
            self.noise = np.where(powers.is_valid[0], powers.noise[0], self.noise)


@dataclass
class PresenceMonitor:
    """Picklable. Durations are counted in frames that have a signal."""

    noise_floor: NoiseFloor = field(default_factory=NoiseFloor)
    interference: InterferenceDetector = field(default_factory=InterferenceDetector)
    history: MotionHistory = field(default_factory=MotionHistory)
    window: EvidenceWindow = field(default_factory=EvidenceWindow)  # since the last walk
    reference: EmptyReference = field(default_factory=EmptyReference)
    previous_fast_power: Floats | None = None
    recent_shadowing_db: deque[Floats] = field(default_factory=lambda: deque(maxlen=SLOW_WINDOW_FRAMES))
    # For each frame of the current block: its static magnitudes, their noise powers, and the slow levels.
    block_rows: list[tuple[list[Floats], Floats, Floats]] = field(default_factory=list)
    sensitive_link_fraction: float = 1  # a moving average
    has_been_quiet: bool = False
    is_noise_suspected: bool = False  # the presence may be the site's noise, exceeding uncalibrated thresholds
    quiet_frame_count: int = BLOCK_FRAMES  # consecutive; the initial value lets a recording begin as vacant
    presence_frame_count: int = 0  # since motion began in a site that was not occupied
    unconfirmed_frame_count: int = 0  # consecutive frames of `is_present` that the probability does not confirm

    def process_frame(self, detector: PresenceDetector, links: Sequence[Link], frame: Frames) -> Activity:
        """`frame` has length 1, and follows that of the previous call."""
        powers = Powers.from_frames(links, frame)
        if self.previous_fast_power is None:
            self.previous_fast_power, self.reference.signature = powers.fast, detector.calibration.empty_signature
        fast_power, self.previous_fast_power = (powers.fast + self.previous_fast_power) / 2, powers.fast
        if not powers.is_valid.any():
            return Activity(is_present=False, is_walking=False)
        self.noise_floor.update_noise(detector, powers)
        noise = detector.limit_noise(powers, self.noise_floor.noise)
        levels = replace(powers, fast=fast_power).compute_levels(noise)[0]
        self.recent_shadowing_db.append(powers.shadowing_db[0])
        activity = self._detect_motion(detector, levels)
        is_sensitive = powers.is_valid & (
            powers.noise < MAX_SENSITIVE_TO_QUIET_NOISE * detector.calibration.quiet_noise
        )
        self.sensitive_link_fraction += (float(is_sensitive.mean()) - self.sensitive_link_fraction) / BLOCK_FRAMES
        magnitudes = [np.abs(features.static[0]) for features in frame.links]
        self.block_rows.append((magnitudes, (noise * powers.slow_noise_fraction)[0], levels[:, 1]))
        if len(self.block_rows) == BLOCK_FRAMES:
            self._close_block(detector, links)
        return self._add_probability(detector, activity)

    def _get_evidence_thresholds(self, detector: PresenceDetector) -> Floats:
        thresholds = detector.calibration.evidence_thresholds
        if self.interference.thresholds is None:
            return thresholds
        return np.maximum(thresholds, (self.interference.thresholds * detector.thresholds)[:, 1:])

    def _detect_motion(self, detector: PresenceDetector, levels: Floats) -> Activity:
        """Threshold one frame's `levels`, and count the frame in the history."""
        has_movement = bool((levels[:, 1] >= self._get_evidence_thresholds(detector)[:, 0]).any())
        if detector.cannot_detect_empty:
            activity = Activity(is_present=has_movement, is_walking=False)
        else:
            relative_levels = detector.scale_levels(levels)
            is_onset = self.interference.update_levels(relative_levels)
            activity = Activity.from_levels(self.interference.scale_levels(relative_levels))
            activity = replace(activity, is_interference_onset=is_onset)
        is_walking = activity.is_walking and (has_movement or not detector.is_uncalibrated)
        if min_shadowing_db := detector.calibration.min_shadowing_db[0]:
            is_walking = activity.is_present and bool(np.std(self.recent_shadowing_db, axis=0).max() > min_shadowing_db)
        self.history.add_frame(is_walking, has_movement, self.window.has_evidence)
        if activity.is_interference_onset:
            self.history, self.presence_frame_count = MotionHistory(), 0
        if activity.is_interference_onset or self.history.frames_since_walk == 0:
            self.window, self.reference.quiet_block_count = EvidenceWindow(), 0
        self.quiet_frame_count = 0 if activity.is_present else self.quiet_frame_count + 1
        self.has_been_quiet |= self.quiet_frame_count >= SETTLING_FRAMES
        if self.quiet_frame_count >= SETTLING_FRAMES and self.history.hold_frames <= 0:
            self.presence_frame_count = 0
        elif activity.is_present or self.presence_frame_count:
            self.presence_frame_count += 1
        return activity

    def _close_block(self, detector: PresenceDetector, links: Sequence[Link]) -> None:
        magnitudes, static_noise, slow_levels = zip(*self.block_rows, strict=True)
        self.block_rows, thresholds = [], self._get_evidence_thresholds(detector)
        block = Block.from_magnitudes(links, list(map(np.stack, zip(*magnitudes, strict=True))), np.stack(static_noise))
        self.window.add_block(links, block, np.median(slow_levels, axis=0), thresholds[:, 1:])
        has_motion = self.window.has_evidence or self.history.is_moving or self.history.movement_frame_count > 0
        self.reference.add_block(links, block, thresholds[:, 2], has_motion)
        if self.reference.is_matched and not has_motion and detector.calibration.miss_rates[2] <= MAX_VACANT_MISS_RATE:
            self.history.release_hold()

    def _add_probability(self, detector: PresenceDetector, activity: Activity) -> Activity:
        self.is_noise_suspected = (
            detector.is_uncalibrated
            and not self.has_been_quiet
            and self.history.frames_since_walk > count_frames(CONFIG.noise_suspected_s)
        )
        is_suspected = self.is_noise_suspected or self.interference.is_suspected(self.presence_frame_count)
        probability = UNDECIDED_PROBABILITY if is_suspected else self._estimate_probability(detector.calibration)
        if detector.cannot_detect_empty:  # the tracker follows a person until the static channel proves them gone
            is_present = not self.reference.is_matched or probability >= UNDECIDED_PROBABILITY
            activity = Activity(is_present, is_walking=is_present)
        is_unconfirmed = activity.is_present and probability <= UNDECIDED_PROBABILITY
        self.unconfirmed_frame_count = self.unconfirmed_frame_count + 1 if is_unconfirmed else 0
        timeout_frames = 2 * WINDOW_FRAMES if detector.is_uncalibrated else SETTLING_FRAMES
        is_ambiguous = is_suspected or self.unconfirmed_frame_count > timeout_frames
        return replace(activity, probability=probability, is_ambiguous=is_ambiguous)

    def _estimate_probability(self, calibration: Calibration) -> float:
        if self.history.is_moving or self.window.has_evidence:
            return MOTION_PROBABILITY
        if self.history.is_exit_unseen:
            return HELD_PROBABILITY if self.history.hold_frames > 0 else UNDECIDED_PROBABILITY
        brief_miss_rate, minute_miss_rate, reference_miss_rate = calibration.miss_rates.tolist()
        miss_rate = np.interp(
            self.quiet_frame_count, [0, BLOCK_FRAMES, WINDOW_FRAMES], [1, brief_miss_rate, minute_miss_rate]
        )
        if self.reference.is_matched and not self.history.movement_frame_count:
            miss_rate = min(miss_rate, reference_miss_rate)
        odds: float = max(float(miss_rate), MIN_MISS_RATE) ** self.sensitive_link_fraction  # the prior odds are 1
        return odds / (1 + odds)
