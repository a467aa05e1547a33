"""What recent motion says about the site: somebody who was detected stays until they are seen to walk away."""

from collections import deque
from dataclasses import dataclass, field

from localization.detection.config import CONFIG, count_frames
from localization.detection.levels import BLOCK_FRAMES
from localization.features.framing import SLOW_WINDOW_FRAMES

WALK_FRAMES = count_frames(CONFIG.min_walk_s)
SETTLING_FRAMES = count_frames(CONFIG.settling_s)
WINDOW_FRAMES = count_frames(CONFIG.evidence_window_s)
UNSEEN_EXIT_FRAMES = count_frames(CONFIG.unseen_exit_timeout_s)
MIN_MOVEMENT_FRAMES = SLOW_WINDOW_FRAMES + 3  # one corrupt packet raises the slow level for fewer frames
HOLD_TO_EVIDENCE = 3  # each frame of evidence extends the hold by this many frames


@dataclass
class MotionHistory:
    recent_walking: deque[bool] = field(default_factory=lambda: deque([False] * WALK_FRAMES, WALK_FRAMES))
    walking_frame_count: int = 0  # consecutive, after a median filter
    movement_frame_count: int = 0  # consecutive
    frames_since_walk: int = WINDOW_FRAMES  # the last one that was long enough to leave the site
    # The countdown from a stationary person's evidence: occupied while positive, then unknown until
    # `-UNSEEN_EXIT_FRAMES`, so that a brief false alarm is forgotten long before a seated person is.
    hold_frames: int = -UNSEEN_EXIT_FRAMES

    def add_frame(self, is_walking: bool, has_movement: bool, has_window_evidence: bool) -> None:
        self.recent_walking.append(is_walking)
        self.walking_frame_count = self.walking_frame_count + 1 if 2 * sum(self.recent_walking) > WALK_FRAMES else 0
        self.movement_frame_count = self.movement_frame_count + 1 if has_movement else 0
        self.frames_since_walk += 1
        is_settled = self.frames_since_walk > SETTLING_FRAMES
        if self.walking_frame_count >= (WALK_FRAMES if is_settled else 1):
            self.frames_since_walk = 0
            self.release_hold()
        elif is_settled and (has_window_evidence or self.movement_frame_count >= MIN_MOVEMENT_FRAMES):
            self.hold_frames = min(max(self.hold_frames + HOLD_TO_EVIDENCE, WINDOW_FRAMES), UNSEEN_EXIT_FRAMES)
        else:
            self.hold_frames = max(self.hold_frames - 1, -UNSEEN_EXIT_FRAMES)

    def release_hold(self) -> None:
        self.hold_frames = -UNSEEN_EXIT_FRAMES

    @property
    def is_exit_unseen(self) -> bool:
        """Whether a stationary person was detected, and has not been seen to leave."""
        return self.hold_frames > -UNSEEN_EXIT_FRAMES

    @property
    def is_moving(self) -> bool:
        """Whether somebody walks or moves now. An isolated movement must last `MIN_MOVEMENT_FRAMES`."""
        is_expected = self.frames_since_walk < WINDOW_FRAMES or self.is_exit_unseen
        is_walking = self.walking_frame_count > 0 or self.frames_since_walk < BLOCK_FRAMES
        return is_walking or self.movement_frame_count >= (1 if is_expected else MIN_MOVEMENT_FRAMES)
