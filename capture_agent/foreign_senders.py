"""Detects packets of several transmitters in one stream, for capture formats that do not name the sender.

Each transmitter has its own channel, and so its own profile of magnitudes over the subcarriers. Motion changes a
profile gradually, whereas a foreign packet differs abruptly from its neighbours in time, which agree with each other.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from capture_agent.packets import Packets

_BAND_COUNT = 12  # averaging the subcarriers in bands suppresses noise
_MIN_PACKET_COUNT = 50
_MAX_PACKET_COUNT = 400
_NEIGHBOURHOOD_SIZE = 9
_MIN_DISTANCE = 0.1  # the RMS difference of two profiles, each with a mean of 1
_MIN_DISTANCE_RATIO = 5  # relative to the distance between two packets of one sender


def get_profiles(packets: Packets) -> NDArray[np.float32] | None:
    """Return each packet's normalised magnitudes by band, or None if the stream cannot mix unnamed senders.

    Multi-antenna cards are left out: they report only their own access point or injector.
    """
    stream = packets.stream
    if stream.transmitter or len(stream.antennas) > 1 or len(stream.subcarriers) < _BAND_COUNT:
        return None
    magnitudes = np.nan_to_num(np.abs(packets.csi[:, 0, 0]), posinf=0)
    bands = np.stack([band.mean(axis=1) for band in np.array_split(magnitudes, _BAND_COUNT, axis=1)], axis=1)
    return bands / np.maximum(bands.mean(axis=1, keepdims=True), 1e-30)


def estimate_foreign_share(profiles: NDArray[np.float32]) -> float:
    """Return the fraction of `profiles` that lie far from the densest cluster among their neighbours in time."""
    if len(profiles) < _MIN_PACKET_COUNT:
        return 0
    groups = sliding_window_view(profiles[-_MAX_PACKET_COUNT:], _NEIGHBOURHOOD_SIZE, axis=0)[::_NEIGHBOURHOOD_SIZE]
    distances = np.sqrt(np.square(groups[..., None] - groups[..., None, :]).mean(axis=1))  # group, packet, packet
    radii = np.sort(distances, axis=2)[:, :, 2]  # to the second nearest other packet
    centre_distances = distances[np.arange(len(groups)), radii.argmin(axis=1)]
    threshold = np.maximum(_MIN_DISTANCE, _MIN_DISTANCE_RATIO * radii.min(axis=1, keepdims=True))
    return float((centre_distances > threshold).mean())
