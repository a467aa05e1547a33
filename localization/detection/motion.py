"""Measures motion without a trained model, to validate a recording of the empty site."""

from dataclasses import replace

import numpy as np

from localization.data.dataset import Recording
from localization.data.plan import Plan
from localization.detection.calibration import fit_white_noise_detector
from localization.features.framing import extract_frames, extract_no_features
from localization.features.link_selection import select_links

THRESHOLD_FACTOR = 2.0  # on the white-noise thresholds, since the noise of real radios is slightly coloured


def compute_motion_fraction(recording: Recording) -> float:
    """Return the fraction of the frames of `recording` in which walking is detected."""
    links = select_links(Plan(name=recording.name), [recording])
    frames = extract_frames(recording.read(), links, extract_no_features)
    detector = fit_white_noise_detector(links, frames)
    detector = replace(detector, thresholds=THRESHOLD_FACTOR * detector.thresholds)
    return float(np.mean([activity.is_walking for activity in detector.detect_activity(links, frames)]))
