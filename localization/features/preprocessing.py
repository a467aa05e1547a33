"""CSI preprocessing and motion features for one link.

The static channel changes whenever furniture moves, so it serves only as a reference: each packet is aligned to the
mean of its window, and the dynamic residual is decomposed by antenna, delay and Doppler shift.

A chain is a (spatial stream, antenna) pair, a band is a group of adjacent tones, and a signal is a (chain, tap) pair.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from capture_agent.packets import Stream
from localization.arrays import EPSILON, Complexes, Floats, Indices, phasor
from localization.features.timing import FRAME_S

SPEED_OF_LIGHT_M_PER_S = 299_792_458.0
# The axis of every Doppler spectrum: the rate of change of the path length transmitter → person → receiver.
PATH_RATES_M_PER_S = np.linspace(-4.5, 4.5, 73, dtype=np.float32)
DEFAULT_BAND_COUNT = 32
MAX_EXCESS_DELAY_S = 160e-9
MAX_FULL_COVARIANCE_SIGNALS = 24  # above this, only signals of the same tap, or of adjacent taps, are paired


@dataclass(frozen=True)
class Link:
    """A receiver, its selected stream, and the transforms from that stream's packets to features.

    Every method after `preprocess_csi` accepts a batch of links with the same `layout` on a leading axis, and treats
    all-zero rows before the last as padding.
    """

    receiver: str
    stream: Stream
    carrier_hz: float
    is_coherent: bool = True  # if False, phase is too noisy and only magnitudes are used
    max_band_count: int = DEFAULT_BAND_COUNT

    @property
    def chain_count(self) -> int:
        return self.stream.spatial_streams * len(self.stream.antennas)

    @cached_property
    def layout(self) -> Self:
        """This link without its endpoints: equal for links that can be processed in one batch."""
        return replace(self, receiver="", stream=replace(self.stream, transmitter=""))

    @cached_property
    def _tones(self) -> Floats:
        return np.array(self.stream.subcarriers, np.float32)

    @cached_property
    def _tone_steps(self) -> Floats:
        return self._tones / np.diff(self._tones).mean()

    @cached_property
    def _binning_matrix(self) -> Complexes:
        """Tones × bands: averages adjacent tones."""
        tone_count = len(self._tones)
        tones_per_band = -(-tone_count // self.max_band_count)
        membership = np.arange(tone_count)[:, None] // tones_per_band == np.arange(self.max_band_count)
        membership = membership[:, membership.any(axis=0)]
        return (membership / membership.sum(axis=0)).astype(np.complex64)

    @cached_property
    def bands_hz(self) -> Floats:
        """Each band's offset from the carrier."""
        return self._tones @ self._binning_matrix.real * np.float32(self.stream.spacing_hz)

    @cached_property
    def _scaled_frequencies(self) -> Floats:
        """`bands_hz` in units of 10 MHz, repeated per chain."""
        return np.tile(self.bands_hz / np.float32(1e7), self.chain_count)

    @cached_property
    def _delay_transform(self) -> Complexes:
        """Bands × taps: a Kaiser-windowed inverse DFT. The first two taps precede the static paths."""
        resolution_s = 1 / ((np.ptp(self._tones) + 1) * self.stream.spacing_hz)
        step_s = resolution_s if resolution_s < 20e-9 else resolution_s / 2
        delays_s = np.arange(-2, np.clip(MAX_EXCESS_DELAY_S / step_s, 6, 16)) * step_s
        taper = np.kaiser(len(self.bands_hz), 3).astype(np.float32)
        return phasor(2 * np.pi * self.bands_hz[:, None] * delays_s) * (taper / taper.sum())[:, None]

    @property
    def tap_count(self) -> int:
        return int(self._delay_transform.shape[1])

    @property
    def signal_count(self) -> int:
        return self.chain_count * self.tap_count

    @cached_property
    def pair_indices(self) -> tuple[Indices, Indices]:
        """The (row, column) signal indices of the stored covariance entries. The diagonal comes first."""
        rows, columns = np.triu_indices(self.signal_count, 1)
        if self.signal_count > MAX_FULL_COVARIANCE_SIGNALS:
            is_same_tap = rows % self.tap_count == columns % self.tap_count
            is_same_chain = rows // self.tap_count == columns // self.tap_count
            mask = is_same_tap | (is_same_chain & (columns - rows == 1))
            rows, columns = rows[mask], columns[mask]
        diagonal = np.arange(self.signal_count)
        return np.r_[diagonal, rows], np.r_[diagonal, columns]

    @cached_property
    def _flat_pair_indices(self) -> Indices:
        return self.pair_indices[0] * self.signal_count + self.pair_indices[1]

    @cached_property
    def _doppler_rad_per_s(self) -> Floats:
        """`PATH_RATES_M_PER_S` as angular frequencies, in a column."""
        return np.float32(2 * np.pi * self.carrier_hz / SPEED_OF_LIGHT_M_PER_S) * PATH_RATES_M_PER_S[:, None]

    def preprocess_csi(self, csi: Complexes) -> Complexes:
        """Remove each packet's timing offset, bin tones and normalise power. Return packets × chains × bands."""
        csi = csi.reshape(len(csi), self.chain_count, -1)
        if self.is_coherent:
            phase_slope = np.angle(np.vecdot(csi[..., :-1], csi[..., 1:]).sum(axis=1))
            csi = csi * phasor(-phase_slope[:, None] * self._tone_steps)[:, None]
        else:
            csi = np.abs(csi).astype(np.complex64)
        # One matrix product per packet, so that rounding does not depend on the batch size.
        bands = csi @ self._binning_matrix
        flat = bands.reshape(len(bands), -1)
        return bands / np.sqrt(np.vecdot(flat, flat).real / flat.shape[1] + EPSILON)[:, None, None]

    def separate_static_component(self, window: Complexes) -> tuple[Complexes, Complexes]:
        """Split preprocessed packets into their phase-aligned mean and per-packet dynamic residuals.

        The residuals are multiplied by the conjugate mean, which cancels each antenna's phase offset.
        """
        flat = window.reshape(*window.shape[:-2], -1)
        correlation = np.vecdot(flat, flat[..., -1:, :])[..., None, :]
        packet_mask = (correlation != 0).astype(np.float32)
        weights = packet_mask / (packet_mask.sum(axis=-1, keepdims=True) + EPSILON)
        static = (correlation * (weights / (np.abs(correlation) + EPSILON))) @ flat
        power = np.abs(static) ** 2
        total_power = power.sum(axis=-1, keepdims=True) + EPSILON
        dynamic = flat * static.conj()
        dynamic *= total_power / (dynamic.sum(axis=-1, keepdims=True) + EPSILON)
        real_view = dynamic.view(np.float32)
        real_view -= packet_mask.mT * (weights @ real_view)
        # Project out the residual timing offset, which is a phase ramp over frequency.
        ramp = (self._scaled_frequencies - power @ self._scaled_frequencies[:, None] / total_power) * power
        dynamic.imag -= dynamic.imag @ ramp.mT / (ramp @ ramp.mT + EPSILON) * ramp
        return static.reshape(*window.shape[:-3], *window.shape[-2:]), dynamic.reshape(window.shape)

    def transform_to_delay_domain(self, dynamic: Complexes) -> Complexes:
        """Transform rows × chains × bands to rows × signals."""
        return (dynamic.reshape(-1, dynamic.shape[-1]) @ self._delay_transform).reshape(*dynamic.shape[:-2], -1)

    def compute_covariance(self, signals: Complexes) -> Complexes:
        """Return the `pair_indices` entries, summed over rows. The result is additive over independent movers."""
        return (signals.mT @ signals.conj()).reshape(*signals.shape[:-2], -1).take(self._flat_pair_indices, axis=-1)

    def compute_motion_features(
        self, offsets_s: Floats, window: Complexes
    ) -> tuple[Complexes, Complexes, Floats, Complexes]:
        """Return the static channel, fast covariance, Doppler spectrum and signals at the Doppler peak.

        `offsets_s` (links × packets) is each packet's time relative to the frame centre.
        """
        static, dynamic = self.separate_static_component(window)
        taper = np.cos(offsets_s * np.float32(np.pi / (2.24 * FRAME_S))) * window.any(axis=(2, 3))
        taper = taper / np.sqrt(np.vecdot(taper, taper) + EPSILON)[:, None]
        signals = self.transform_to_delay_domain(dynamic) * taper[..., None]
        spectrum = phasor(self._doppler_rad_per_s * offsets_s[:, None]) @ signals
        doppler = np.vecdot(spectrum, spectrum).real / np.float32(self.signal_count)
        peak_signals = spectrum[np.arange(len(window)), doppler.argmax(axis=1)]
        return static, self.compute_covariance(signals), doppler, peak_signals

    def compute_slow_covariance(self, static_history: Complexes) -> Complexes:
        """Return the covariance of the static channel, summed over frames. It is sensitive to breathing."""
        _, dynamic = self.separate_static_component(static_history)
        return self.compute_covariance(self.transform_to_delay_domain(dynamic))
