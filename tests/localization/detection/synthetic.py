"""Synthetic frames for presence tests: a fading static channel, white noise, and one reflector."""

from functools import cache

import numpy as np

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from localization.detection.calibration import fit_presence_detector
from localization.features.framing import Frames, extract_frames, extract_no_features
from localization.features.labelled_frames import EMPTY_ZONE_INDEX, LabelledFrames
from localization.features.preprocessing import Link
from localization.features.timing import FRAME_S

STREAM = Stream("", 1, (0, 1), tuple(range(-8, 8)))
LINKS = [Link("receiver", STREAM, 5.2e9)]
PACKETS_PER_SECOND = 60
WAVELENGTH_M = 0.058
CLIP_S = 20
# By motion: the reflector's amplitude, and its path length in metres as a function of time.
REFLECTORS = {
    "empty": (0, lambda time_s: 0 * time_s),
    "motionless": (0.2, lambda time_s: 0 * time_s),
    "slumping": (0.2, lambda time_s: 4e-5 * time_s),
    "breathing": (0.2, lambda time_s: 0.01 * np.sin(2 * np.pi * 0.25 * time_s)),
    "walking": (0.2, lambda time_s: time_s + 0.15 * np.sin(time_s)),
}


@cache
def create_frames(motion, seed=0, noise_amplitude=0.02, day=0, duration_s=CLIP_S):
    """The static channel depends on `day`."""
    rng, time_s = np.random.default_rng(seed), np.arange(duration_s * PACKETS_PER_SECOND) / PACKETS_PER_SECOND
    static = 1 + 0.2 * np.cos(0.3 * np.arange(16) + day)
    csi = static + noise_amplitude * rng.standard_normal((len(time_s), *STREAM.shape, 2)).view(complex)[..., 0]
    amplitude, path_length_m = REFLECTORS[motion]
    signature = np.exp(1j * np.outer([-0.3, -0.2], np.arange(16)))  # differs by antenna and tone
    reflection = amplitude * np.exp(2j * np.pi * path_length_m(time_s) / WAVELENGTH_M)
    if motion == "walking":  # unlike a machine's, a walker's level varies, and their shadow moves slowly
        reflection = reflection * (1 + 0.7 * np.sin(0.8 * time_s)) + 0.2 * np.exp(1j * time_s)
    csi += reflection[:, None, None, None] * signature
    time_us, rssi = (time_s * MICROSECONDS_PER_SECOND).astype(np.int64), np.zeros(len(time_s), np.float32)
    packets = Packets(STREAM, time_us, csi.astype(np.complex64), rssi)
    return extract_frames([("receiver", packets)], LINKS, extract_no_features)


def repeat_frames(frames, duration_s):
    """Return `duration_s` of `frames`, repeated cyclically after their first 4 s."""
    return frames[np.resize(np.arange(16, len(frames)), round(duration_s / FRAME_S))]


def fit_detector(occupied, empty=None, frame_step=1, links=LINKS):
    """`occupied` is a list of recordings."""
    recordings = [*occupied] if empty is None else [*occupied, empty]
    frames = Frames.concatenate(recordings)
    recording_index = np.repeat(range(len(recordings)), [len(recording) for recording in recordings])
    zone_index = np.where(recording_index == len(occupied), EMPTY_ZONE_INDEX, 0)
    frame_index = frame_step * np.arange(len(frames))
    labelled = LabelledFrames(None, frames, recording_index, frame_index, zone_index, *np.zeros((2, len(frames))))
    return fit_presence_detector(links, labelled)


@cache
def get_detector(still_motion=None, empty_motion="empty"):
    """Return a detector fitted to a walk, to 100 s of `still_motion`, and to `empty_motion` labelled as empty."""
    still = [repeat_frames(create_frames(still_motion), 100)] if still_motion else []
    return fit_detector([create_frames("walking"), *still], create_frames(empty_motion) if empty_motion else None)
