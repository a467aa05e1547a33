"""Tells walking from movement on the spot, by the Doppler spectrum."""

import numpy as np

from localization.features.framing import Frames
from localization.features.preprocessing import PATH_RATES_M_PER_S

# Higher path rates are aliases of slow motion.
GAIT_BINS = (np.abs(PATH_RATES_M_PER_S) > 0.45) & (np.abs(PATH_RATES_M_PER_S) < 2)
MIN_GAIT_POWER_FRACTION = 0.13


def has_gait(frames: Frames) -> bool:
    """Stricter than the presence detector, which classifies small movements near a radio as walking."""
    spectrum = np.sum([link.doppler.sum(axis=0) for link in frames.links], axis=0)
    signal = (spectrum - 1.5 * np.median(spectrum)).clip(0)
    return bool(signal[GAIT_BINS].sum() > MIN_GAIT_POWER_FRACTION * signal.sum())
