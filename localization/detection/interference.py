"""Detects stationary interference, such as a fan: over `BLOCK_COUNT` blocks of 2 s, peak Doppler power stays within
`MAX_PEAK_TO_MEDIAN` times the median.
"""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from localization.arrays import Floats
from localization.features.timing import FRAME_S

BLOCK_FRAMES = round(2 / FRAME_S)
BLOCK_COUNT = 30
MIN_MEDIAN_FAST_LEVEL = 0.75  # below this, threshold crossings are false alarms or a seated person's movements
MAX_PEAK_TO_MEDIAN = 2.0
THRESHOLD_TO_PEAK = 1.8
MAX_SLOW_TO_FAST = 3.0  # a higher slow level is attributed to a person breathing near the source
SUSPECT_MIN_BLOCKS = 4  # shorter than the minimum duration of a visit or an alert
# A person soon exceeds one of these ratios, and an interference source does not.
SUSPECT_MAX_PEAK_TO_MIN = 2.5
SUSPECT_MAX_SLOW_TO_FAST = 5.0


@dataclass
class InterferenceDetector:
    """Levels are links × (fast, slow), relative to the presence thresholds."""

    thresholds: Floats | None = None  # the levels that motion must exceed; None without interference
    current_block: list[Floats] = field(default_factory=list)
    block_means: deque[Floats] = field(default_factory=lambda: deque(maxlen=BLOCK_COUNT))
    # By block, whether any frame reached the fast presence threshold.
    block_has_motion: deque[bool] = field(default_factory=lambda: deque(maxlen=BLOCK_COUNT))

    def update_levels(self, levels: Floats) -> bool:
        """Add one frame's `levels`. Return whether this frame is the first in which interference is detected."""
        self.current_block.append(levels)
        if len(self.current_block) < BLOCK_FRAMES:
            return False
        self.block_means.append(np.mean(self.current_block, axis=0))
        self.block_has_motion.append(bool(np.max(self.current_block, axis=0)[:, 0].max() >= 1))
        self.current_block = []
        if len(self.block_means) < BLOCK_COUNT:
            return False
        median, peak = np.median(self.block_means, axis=0), np.max(self.block_means, axis=0)
        max_peak = (MAX_PEAK_TO_MEDIAN * median[:, 0]).clip(min=1)
        if (peak[:, 0] > max_peak).any():
            return False
        if not any(self.block_has_motion):
            self.thresholds = None
            return False
        if self.thresholds is None and median[:, 0].max() < MIN_MEDIAN_FAST_LEVEL:
            return False
        is_new, fast = self.thresholds is None, np.maximum(THRESHOLD_TO_PEAK * peak[:, 0], 1)
        self.thresholds = np.stack([fast, np.clip(THRESHOLD_TO_PEAK * peak[:, 1], 1, MAX_SLOW_TO_FAST * fast)], axis=1)
        return is_new

    def scale_levels(self, levels: Floats) -> Floats:
        """Return `levels` relative to the interference thresholds, or unchanged without interference."""
        return levels if self.thresholds is None else levels / self.thresholds

    def is_suspected(self, motion_frame_count: int) -> bool:
        """Whether motion that began `motion_frame_count` frames ago is stationary so far, but too short to confirm."""
        block_count = motion_frame_count // BLOCK_FRAMES
        if not (SUSPECT_MIN_BLOCKS <= block_count <= BLOCK_COUNT + 1 and any(self.block_has_motion)):
            return False
        levels = np.maximum(list(self.block_means)[1 - block_count :], 1)
        fast_peak, slow_peak = levels.max(axis=0).T
        is_steady = fast_peak < SUSPECT_MAX_PEAK_TO_MIN * levels[..., 0].min(axis=0)
        return bool((is_steady & (slow_peak < SUSPECT_MAX_SLOW_TO_FAST * fast_peak)).all())
