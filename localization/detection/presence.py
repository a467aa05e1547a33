"""The trained part of presence detection: thresholds on each link's levels, and what a quiet site implies."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from localization.arrays import EPSILON, Complexes, Floats, Tensors
from localization.detection.levels import Powers
from localization.features.framing import Frames
from localization.features.preprocessing import Link
from localization.serialization import add_key_prefix, dump_attributes, load_attributes, select_key_prefix

UNDECIDED_PROBABILITY = 0.5
VACANT_PROBABILITY = 0.2
MAX_VACANT_MISS_RATE = VACANT_PROBABILITY / (1 - VACANT_PROBABILITY)
CLEAR_FAST_LEVEL = 5.0  # relative to the threshold; it is walking whatever the slow level
MAX_EMPTY_MOTION_RATE = 0.2
MAX_NOISE_TO_EMPTY = 2.0
WHITE_NOISE_SLOW_THRESHOLD = 3.0  # typical of one antenna; higher than that of several
UNCALIBRATED_MARGIN = 3.0  # on white-noise thresholds, since the noise of real radios is coloured
MIN_CHANGE_THRESHOLD = 4.0  # white noise gives 0.5, and thermal drift up to about 2
CHANGE_TO_SLOW_THRESHOLD = 0.5
MAX_CLEAN_SLOW_THRESHOLD = 12.0  # a higher one comes from motion or corrupt packets in the empty recording
# Assumed where training measured no miss rate. Several links rarely all lie in a fade of the person's reflection.
DIVERSITY_LINK_COUNT = 3
DIVERSITY_MISS_RATE = 0.2
MIN_REFERENCE_MISS_RATE = 0.1

_ATTRIBUTE_BY_KEY = {"thresholds": "thresholds", "highest_noise": "max_noise", "patience": "timeout_frames"}
_CALIBRATION_ATTRIBUTE_BY_KEY = {
    "evidence_thresholds": "evidence_thresholds",
    "empty_gain": "empty_gain",
    "quiet_noise": "quiet_noise",
    "empty_signature": "empty_signature_parts",
    "miss_rates": "miss_rates",
    "still_detection_rate": "still_detection_rate",
    "empty_motion_rate": "empty_motion_rate",
    "min_shadowing_db": "min_shadowing_db",
}
_CALIBRATION_PREFIX = "calibration"


@dataclass(frozen=True)
class Activity:
    is_present: bool  # breathing, or any stronger motion, within the last few seconds
    is_walking: bool
    probability: float = UNDECIDED_PROBABILITY  # that anybody is in the site, from all evidence so far
    is_ambiguous: bool = False  # the motion may be interference or noise
    is_interference_onset: bool = False  # the motion of the last minute has just been attributed to a machine

    @classmethod
    def from_levels(cls, relative_levels: Floats) -> Self:
        """`relative_levels` is links × (fast, slow). Walking also raises the slow level, and a noise burst does not."""
        fast, slow = relative_levels.max(axis=0).tolist()
        is_walking = fast >= (1 if slow >= 1 else CLEAR_FAST_LEVEL)
        return cls(is_present=slow >= 1 or is_walking, is_walking=is_walking)


@dataclass(frozen=True)
class Calibration:
    """The parameters of `Activity.probability`. NaN marks a value that training could not measure."""

    # Links × (slow level of one movement, median slow level, median change level) that indicate a stationary person.
    evidence_thresholds: Floats
    empty_gain: Floats  # by link, in the empty recording
    quiet_noise: Floats  # by link, the noise power that `miss_rates` hold for
    empty_signature_parts: Floats  # signals × (real, imaginary); no rows without an empty recording
    # The likelihood ratios, person to empty site, of: a few quiet seconds, a quiet minute, a match with the reference.
    miss_rates: Floats
    still_detection_rate: Floats  # one element
    empty_motion_rate: Floats  # one element: the fraction of the empty recording in which presence is detected
    # One element: the standard deviation of received power that marks motion as inside the site; 0 to require none.
    min_shadowing_db: Floats

    @property
    def empty_signature(self) -> Complexes | None:
        return self.empty_signature_parts.view(np.complex64)[:, 0] if len(self.empty_signature_parts) else None

    @classmethod
    def from_thresholds(cls, slow_thresholds: Floats, max_noise: Floats) -> Self:
        """Return the assumptions for a detector of which only the thresholds are known."""
        is_sensitive = len(slow_thresholds) >= DIVERSITY_LINK_COUNT and (
            0 < np.median(slow_thresholds) <= MAX_CLEAN_SLOW_THRESHOLD
        )
        miss_rate = DIVERSITY_MISS_RATE if is_sensitive else 1
        slow = np.where(slow_thresholds > 0, slow_thresholds, WHITE_NOISE_SLOW_THRESHOLD)
        thresholds = np.stack([slow, slow, np.maximum(CHANGE_TO_SLOW_THRESHOLD * slow, MIN_CHANGE_THRESHOLD)], axis=1)
        return cls(
            evidence_thresholds=thresholds * np.float32(UNCALIBRATED_MARGIN if np.isinf(max_noise).all() else 1),
            empty_gain=np.full(len(slow), np.nan, np.float32),
            quiet_noise=max_noise / MAX_NOISE_TO_EMPTY,
            empty_signature_parts=np.zeros((0, 2), np.float32),
            miss_rates=np.array([miss_rate, miss_rate, MIN_REFERENCE_MISS_RATE], np.float32),
            still_detection_rate=np.full(1, np.nan, np.float32),
            empty_motion_rate=np.full(1, np.nan, np.float32),
            min_shadowing_db=np.zeros(1, np.float32),
        )


@dataclass(frozen=True)
class PresenceDetector:
    thresholds: Floats  # links × (fast, slow)
    # By link, a cap on the noise estimate. At low packet rates, walking aliases over the whole spectrum like noise.
    max_noise: Floats
    timeout_frames: NDArray[np.int64]  # one element: frames without packets after which the state is unknown
    trained_calibration: Calibration | None = None  # model files of format 1 have none

    @cached_property
    def calibration(self) -> Calibration:
        return self.trained_calibration or Calibration.from_thresholds(self.thresholds[:, 1], self.max_noise)

    def limit_noise(self, powers: Powers, noise_floor: Floats | float = 0) -> Floats:
        """Clip `powers.noise` to between the empty recording's and `max_noise`, or a higher current `noise_floor`.

        The lower limit makes motion outside the site, which the empty recording may hold, a fixed power to exceed.
        Both limits follow the link's gain, because CSI is normalised and thermal noise is constant.
        """
        gain_ratio = np.nan_to_num(self.calibration.empty_gain / (powers.gain + EPSILON), nan=1)
        max_noise = self.max_noise * gain_ratio.clip(1 / MAX_NOISE_TO_EMPTY, MAX_NOISE_TO_EMPTY)
        min_noise = np.where(np.isfinite(max_noise), max_noise / MAX_NOISE_TO_EMPTY, 0)
        return powers.noise.clip(min_noise, np.maximum(max_noise, MAX_NOISE_TO_EMPTY * noise_floor))

    def scale_levels(self, levels: Floats) -> Floats:
        """Return `levels` divided by the thresholds. Where a threshold is 0, any valid level gives exactly 1."""
        return np.where(self.thresholds > 0, levels / (self.thresholds + EPSILON), np.sign(levels + 0.5))

    def detect_activity(self, links: Sequence[Link], frames: Frames) -> list[Activity]:
        """Return `is_present` and `is_walking` for each of the consecutive `frames`, without any temporal state."""
        powers = Powers.from_frames(links, frames)
        relative_levels = self.scale_levels(powers.compute_levels(self.limit_noise(powers)))
        return [Activity.from_levels(levels) for levels in relative_levels]

    @property
    def cannot_detect_empty(self) -> bool:
        """Whether a few seconds of signal cannot distinguish an empty site from an occupied one."""
        return not self.thresholds.any()

    @property
    def is_uncalibrated(self) -> bool:
        """Whether there was no recording of the empty site, so that the thresholds may be below the site's noise."""
        return bool(np.isinf(self.max_noise).all())

    @property
    def still_detection_rate(self) -> float | None:
        """The fraction of the labelled frames without walking in which the person is detected; None without any."""
        rate = float(self.calibration.still_detection_rate[0])
        return None if np.isnan(rate) else rate

    @property
    def can_detect_still(self) -> bool:
        """Whether a quiet minute is evidence of vacancy."""
        return bool(self.calibration.miss_rates[1] <= MAX_VACANT_MISS_RATE)

    @property
    def findings(self) -> list[str]:
        """User-facing advice, from comparing the thresholds with the labelled recordings."""
        findings, rate = [], self.still_detection_rate
        if (motion_rate := self.calibration.empty_motion_rate[0]) > MAX_EMPTY_MOTION_RATE:
            return [
                f"In {motion_rate:.0%} of the empty recording, the signal moves as much as it does for a person, so a "
                "quiet site will read as unknown. Record it again with nobody in or near the site, and fans off."
            ]
        if not self.can_detect_still:
            cause = (
                "No labelled walk is far enough above the radios' noise to show that they notice a still person"
                if rate is None
                else f"The radios noticed the labelled person only {rate:.0%} of the time that they kept still"
            )
            findings.append(
                f"{cause}, so a quiet site may read as unknown instead of empty. "
                "Add receivers, or move them nearer to where people sit."
            )
        return findings

    def to_tensors(self) -> Tensors:
        calibration = self.trained_calibration
        tensors = dump_attributes(calibration, _CALIBRATION_ATTRIBUTE_BY_KEY) if calibration else {}
        return dump_attributes(self, _ATTRIBUTE_BY_KEY) | add_key_prefix(**{_CALIBRATION_PREFIX: tensors})

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        own_tensors = {key: array for key, array in tensors.items() if not key.startswith(f"{_CALIBRATION_PREFIX}.")}
        calibration = None
        if calibration_tensors := select_key_prefix(_CALIBRATION_PREFIX, tensors):
            calibration = Calibration(**load_attributes(calibration_tensors, _CALIBRATION_ATTRIBUTE_BY_KEY))
        return cls(**load_attributes(own_tensors, _ATTRIBUTE_BY_KEY), trained_calibration=calibration)
