"""Analytic CSI for feature tests: a static multipath channel, plus one path of changing length."""

import numpy as np

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from localization.features.preprocessing import SPEED_OF_LIGHT_M_PER_S, Link

CARRIER_HZ = 5.2e9
STREAM = Stream("02:00:00:00:00:01", 1, (0, 1), tuple(range(-15, 15)), 1.25e6, CARRIER_HZ)
LINK = Link("receiver", STREAM, CARRIER_HZ)


def make_packets(duration_s=2, rate_hz=200, path_rate_m_per_s=None, stream=STREAM):
    """Return packets with a little noise. Without `path_rate_m_per_s`, the channel is static."""
    rng = np.random.default_rng(0)
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    frequencies_hz = CARRIER_HZ + np.array(stream.subcarriers) * stream.spacing_hz

    def compute_path(lengths_m):
        antenna_phases = np.exp(2j * np.pi * rng.random((len(stream.antennas), 1)))
        return antenna_phases * np.exp(-2j * np.pi * lengths_m[:, None, None] * frequencies_hz / SPEED_OF_LIGHT_M_PER_S)

    csi = compute_path(np.full(len(times_s), 3.0)) + 0.3 * compute_path(np.full(len(times_s), 12.0))
    if path_rate_m_per_s is not None:
        csi += 0.1 * compute_path(25 + path_rate_m_per_s * times_s)
    csi += 0.002 * (rng.standard_normal(csi.shape) + 1j * rng.standard_normal(csi.shape))
    times_us = (times_s * MICROSECONDS_PER_SECOND).round().astype(np.int64)
    return Packets(stream, times_us, csi[:, None].astype(np.complex64), np.zeros(len(times_s), np.float32))
