"""Fixed-lag smoothing of a track's belief."""

from dataclasses import dataclass

import numpy as np

from localization.arrays import EPSILON, Floats
from localization.geometry.motion_model import MotionModel, normalise_weights
from localization.tracking.state import Track


@dataclass(frozen=True)
class Smoother:
    motion_model: MotionModel

    def smooth_belief(self, track: Track) -> Floats:
        """Return the posterior `SMOOTHING_LAG_FRAMES` frames ago, given all frames up to the newest."""
        backward_message = np.ones(len(self.motion_model.grid), np.float32)
        for step in list(track.steps)[:0:-1]:
            if step.likelihood is not None and step.kernel is not None:
                propagated = self.motion_model.backward(step.kernel, backward_message * step.likelihood)
                backward_message = normalise_weights(propagated) + EPSILON
        return normalise_weights(track.steps[0].belief * backward_message)
