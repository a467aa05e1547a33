"""Slow evidence about a stationary person, updated once per block: a minute's statistics, and the static channel."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from localization.arrays import Complexes, Floats
from localization.detection.config import CONFIG, count_frames
from localization.detection.levels import BLOCK_FRAMES, Block
from localization.features.preprocessing import Link

WINDOW_BLOCKS = count_frames(CONFIG.evidence_window_s) // BLOCK_FRAMES
LAG_BLOCKS = count_frames(CONFIG.change_lag_s) // BLOCK_FRAMES
TOLERANCE_TO_CHANGE_THRESHOLD = 6.0
MOTION_PENALTY_BLOCKS = 20  # so that quiet time accumulates only while fewer than one block in 20 has motion


@dataclass
class EvidenceWindow:
    """The median, over up to a minute, of each link's slow level and change level. A single step does not move it."""

    signatures: deque[Complexes] = field(default_factory=lambda: deque(maxlen=LAG_BLOCKS))
    levels: deque[Floats] = field(default_factory=lambda: deque(maxlen=WINDOW_BLOCKS))  # links × (slow, change)
    has_evidence: bool = False  # whether a median reaches its threshold

    def add_block(self, links: Sequence[Link], block: Block, slow_levels: Floats, thresholds: Floats) -> None:
        if len(self.signatures) == LAG_BLOCKS:
            change_levels = block.compute_distances(links, self.signatures[0])
            self.levels.append(np.nan_to_num(np.stack([slow_levels, change_levels], axis=1)))
        self.signatures.append(block.signature)
        self.has_evidence = bool((self.compute_medians() >= thresholds).any())

    def compute_medians(self) -> Floats:
        """Return links × (slow, change). In a short window, a lower quantile keeps out a step's `LAG_BLOCKS` levels."""
        if len(self.levels) <= LAG_BLOCKS:
            return np.zeros((1, 2), np.float32)
        return np.sort(self.levels, axis=0)[-1 - max(len(self.levels) // 2, LAG_BLOCKS)]


@dataclass
class EmptyReference:
    """The static channel of the empty site. A person shadows some link even when their motion is below the noise."""

    signature: Complexes | None = None
    is_matched: bool = False  # by the latest block, on every link that has packets
    quiet_block_count: int = 0

    def compare_block(self, links: Sequence[Link], block: Block, change_thresholds: Floats) -> bool:
        """Return whether `block` matches the reference."""
        if self.signature is None:
            return False
        ratios = block.compute_distances(links, self.signature) / (TOLERANCE_TO_CHANGE_THRESHOLD * change_thresholds)
        return bool(np.fmax.reduce(ratios) < 1)

    def add_block(self, links: Sequence[Link], block: Block, change_thresholds: Floats, has_motion: bool) -> None:
        self.is_matched = self.compare_block(links, block, change_thresholds)
        self.quiet_block_count = max(self.quiet_block_count + (-MOTION_PENALTY_BLOCKS if has_motion else 1), 0)
        if has_motion:
            return
        if self.signature is not None and self.is_matched:
            weight = np.float32(BLOCK_FRAMES / count_frames(CONFIG.reference_averaging_s))
            self.signature = self.signature + weight * np.nan_to_num(block.signature - self.signature)
            self.quiet_block_count = 0
        elif self.quiet_block_count * BLOCK_FRAMES >= count_frames(CONFIG.reference_refresh_s):
            self.signature, self.is_matched, self.quiet_block_count = block.signature, True, 0
