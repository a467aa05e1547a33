"""Receiver impairments: clock offsets, noise, automatic gain control, quantisation and packet loss."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from localization.arrays import Complexes, Doubles, phasor
from localization.simulation.propagation import Channel, ResponseCache
from localization.simulation.scatterers import Pose

TONE_SPACING_HZ = 312_500.0
DBM_AT_ONE_METRE = -30.0
NOISE_DBM = -92.0
DISTORTION_DB = -38.0  # noise proportional to the signal
AGC_TARGET_AMPLITUDE = 40.0  # in int8 counts
PACKET_LOSS_RATE = 0.01


@dataclass(frozen=True)
class Hardware:
    """The configuration of all receivers. The carrier and the bandwidth come from the plan."""

    packets_per_second: float = 60
    antennas: int = 4
    tones: int = 30

    def make_stream(self, transmitter: str, carrier_hz: float, bandwidth_hz: float) -> Stream:
        edge_tone = int(0.45 * bandwidth_hz / TONE_SPACING_HZ)  # the rest is the guard band
        step = max(2 * edge_tone // self.tones, 1)
        tones = tuple(step * index - step * (self.tones - 1) // 2 for index in range(self.tones))
        return Stream(transmitter, 1, tuple(range(self.antennas)), tones, TONE_SPACING_HZ, carrier_hz)

    def sample_send_times_us(self, start_us: int, end_us: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Return periodic times with exponential channel-access backoff. The packet at time 0 has none."""
        interval_us = MICROSECONDS_PER_SECOND / self.packets_per_second
        scheduled_us = (
            np.arange(np.ceil(start_us / interval_us - 1e-6), np.ceil(end_us / interval_us - 1e-6)) * interval_us
        )
        backoffs_us = rng.exponential(300, len(scheduled_us)).clip(0, interval_us / 2) * (scheduled_us > 0)
        return (scheduled_us + backoffs_us).round().astype(np.int64).clip(start_us, end_us - 1)


class SimulatedLink:
    """What `receiver` measures from one transmitter. `antenna_phases` has the shape antennas × 1."""

    def __init__(
        self, receiver: str, channel: Channel, stream: Stream, furniture: Pose, antenna_phases: Complexes
    ) -> None:
        self.receiver, self._channel, self._stream, self._antenna_phases = receiver, channel, stream, antenna_phases
        self._furniture = channel.compute_scattered_paths(furniture, {}).sum(axis=0)
        self._tone_hz: Doubles = np.array(stream.subcarriers) * stream.spacing_hz

    def compute_static_rssi(self) -> float:
        """Return the received power in the empty site, in dBm."""
        response = self._channel.compute_specular_paths([], 1) + self._furniture
        return float(10 * np.log10(np.mean(np.abs(response) ** 2))) + DBM_AT_ONE_METRE

    def receive_packets(
        self, time_us: NDArray[np.int64], poses: list[Pose], caches: list[ResponseCache], rng: np.random.Generator
    ) -> Packets:
        """`caches` has one entry per pose, and is shared by all links."""
        packet_count = len(time_us)
        response = self._channel.compute_specular_paths(poses, packet_count) + self._furniture
        for pose, cache in zip(poses, caches, strict=True):
            response += self._channel.compute_scattered_paths(pose, cache)
        # The radios share neither oscillator nor clock, so each packet has its own phase and timing offset.
        offset = (
            rng.uniform(0, 2 * np.pi, (packet_count, 1))
            + 2 * np.pi * rng.normal(0, 10e-9, (packet_count, 1)) * self._tone_hz
        )
        response *= phasor(offset)[:, None] * self._antenna_phases

        power = (np.abs(response) ** 2).mean(axis=(1, 2))
        noise_power = 10 ** ((NOISE_DBM - DBM_AT_ONE_METRE) / 10) + power * 10 ** (DISTORTION_DB / 10)
        noise: Complexes = rng.standard_normal((*response.shape, 2), dtype=np.float32).view(np.complex64)[..., 0]
        response += np.sqrt(noise_power / 2)[:, None, None] * noise

        measured_db = (10 * np.log10(power + noise_power) + rng.normal(0, 0.3, packet_count)).round()
        response *= (AGC_TARGET_AMPLITUDE * 10 ** (-measured_db / 20))[:, None, None]
        csi = response.view(np.float32).round().clip(-127, 127).view(np.complex64)
        packets = Packets(self._stream, time_us, csi[:, None], (measured_db + DBM_AT_ONE_METRE).astype(np.float32))
        return packets[(rng.random(packet_count) > PACKET_LOSS_RATE) | (time_us == 0)]
