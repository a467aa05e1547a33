"""A per-link motion level that needs no trained model, by which installers identify a device."""

import time
from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

import numpy as np

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from localization.arrays import EPSILON
from sites.plans.models import Site

from .reading import read_range

WINDOW_US = MICROSECONDS_PER_SECOND
MAX_LATENCY_US = 3 * MICROSECONDS_PER_SECOND
MIN_PACKET_COUNT = 5
# The relative amplitude fluctuations that map to levels 0 and 1, on a logarithmic scale.
MIN_FLUCTUATION = 0.005
MAX_FLUCTUATION = 0.3


@dataclass(frozen=True)
class LinkMotion:
    radio_id: UUID
    transmitter: str  # MAC address, or blank
    level: float


def measure_link_motion(site: Site) -> list[LinkMotion]:
    """Return the level of each (radio, transmitter) pair over the last `WINDOW_US` of its stored packets."""
    now_us = time.time_ns() // 1000
    blocks: defaultdict[tuple[UUID, Stream], list[Packets]] = defaultdict(list)
    for radio, packets in read_range(site, now_us - MAX_LATENCY_US - WINDOW_US, now_us):
        blocks[radio.pk, packets.stream].append(packets)
    windows = {key: _get_last_window(Packets.join(parts)) for key, parts in blocks.items()}
    # Of a transmitter's streams, the one with the most packets is inserted last.
    levels = {
        (radio_id, stream.transmitter): compute_motion_level(window)
        for (radio_id, stream), window in sorted(windows.items(), key=lambda item: len(item[1]))
        if len(window) >= MIN_PACKET_COUNT and len(stream.subcarriers) > 1
    }
    return [LinkMotion(*key, level) for key, level in levels.items()]


def compute_motion_level(packets: Packets) -> float:
    """Return the fluctuation of the gain-normalised CSI amplitude, scaled to [0, 1].

    Motion changes adjacent subcarriers alike and noise does not, so their covariance excludes the noise power.
    Medians over packets reject outliers.
    """
    amplitudes = np.abs(np.nan_to_num(packets.csi, posinf=0, neginf=0).astype(np.complex128))
    amplitudes /= amplitudes.mean(axis=-1, keepdims=True) + EPSILON
    residuals = amplitudes - np.median(amplitudes, axis=0)
    power = np.median((residuals[..., 1:] * residuals[..., :-1]).mean(axis=(1, 2, 3)))
    fluctuation = np.sqrt(np.clip(power, MIN_FLUCTUATION**2, MAX_FLUCTUATION**2))
    return round(float(np.log(fluctuation / MIN_FLUCTUATION) / np.log(MAX_FLUCTUATION / MIN_FLUCTUATION)), 2)


def _get_last_window(packets: Packets) -> Packets:
    return packets[packets.time_us > packets.time_us.max() - WINDOW_US]
