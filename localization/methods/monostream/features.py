"""The default preset's four feature sets over a window of frames. All but `profile` are robust to moved furniture.

A link without packets gives NaN.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from localization.arrays import EPSILON, Complexes, Floats
from localization.features.framing import Frames, LinkFeatures
from localization.features.preprocessing import MAX_EXCESS_DELAY_S, PATH_RATES_M_PER_S, Link

FeatureSet = Literal["slow_covariance", "fast_covariance", "doppler", "profile"]

COMPONENT_COUNT = 16
SNAPSHOTS_PER_FRAME = 4
NOISE_FLOORS = {"slow_covariance": 2e-5, "fast_covariance": 1e-3}  # relative to the static channel's power
DOPPLER_LAG_RANGES = ((0, 1), (1, 3), (3, 6))  # in frames before the latest
RATES_PER_BIN = 3
GAIN_JITTER_SIGMA = 0.12  # of a chain's log gain, from one day to the next


def extract_snapshots(window: Complexes) -> Floats:
    """Subsample a frame's packets. They retain a walker's reflection, which cancels in the frame's mean."""
    if not len(window):
        return np.zeros(2 * SNAPSHOTS_PER_FRAME * window.shape[1] * window.shape[2], np.float32)
    return window[np.arange(SNAPSHOTS_PER_FRAME) * len(window) // SNAPSHOTS_PER_FRAME].view(np.float32).ravel()


@dataclass(frozen=True)
class FeatureExtractor:
    links: Sequence[Link]
    bases: list[Complexes]  # by link, (chains · bands) × principal components of the dynamic channel

    @classmethod
    def fit(cls, links: Sequence[Link], windows: Sequence[Frames]) -> Self:
        return cls(
            links, [_fit_basis(link, [window.links[index] for window in windows]) for index, link in enumerate(links)]
        )

    def apply_gain_jitter(self, rng: np.random.Generator) -> Self:
        """Return a copy with a random gain per chain, for augmentation."""
        gains = (
            rng.lognormal(0, GAIN_JITTER_SIGMA, link.chain_count).repeat(len(link.bands_hz)) for link in self.links
        )
        bases = [basis * gain[:, None].astype(np.float32) for basis, gain in zip(self.bases, gains, strict=True)]
        return replace(self, bases=bases)

    def extract_features(self, feature_set: FeatureSet, frames: Frames) -> Floats:
        if feature_set == "doppler":
            return _extract_doppler(frames)
        if feature_set == "profile":
            return np.concatenate([_extract_profile(features) for features in frames.links])
        signals_by_link = self._project_channels(feature_set, frames)
        return np.concatenate(
            [_compute_log_covariance(signals, NOISE_FLOORS[feature_set]) for signals in signals_by_link]
        )

    def _project_channels(self, feature_set: FeatureSet, frames: Frames) -> list[Complexes]:
        """Return, by link, rows × components: the dynamic part of the frame means (slow) or of the snapshots (fast)."""
        signals = []
        for link, features, basis in zip(self.links, frames.links, self.bases, strict=True):
            if feature_set == "slow_covariance":
                channels = features.static[features.is_valid]
            else:
                channels = features.method_features[features.is_valid].view(np.complex64)
            signals.append(_compute_deviations(link, channels.reshape(-1, *features.static.shape[1:])) @ basis)
        return signals


def _compute_deviations(link: Link, channels: Complexes) -> Complexes:
    """Return rows × (chains · bands): each channel's deviation from the mean, relative to its chain's amplitude."""
    if not len(channels):
        return np.zeros((0, channels.shape[1] * channels.shape[2]), np.complex64)
    static, dynamic = link.separate_static_component(channels)
    magnitude = np.abs(static) + np.float32(1e-3)
    return (dynamic / (magnitude * np.sqrt((magnitude**2).mean(axis=1, keepdims=True)))).reshape(len(channels), -1)


def _fit_basis(link: Link, windows: Sequence[LinkFeatures]) -> Complexes:
    """Principal components within the Slepian subspace of delay-limited signals, which excludes most noise."""
    slepian_count = int(np.ceil(np.ptp(link.bands_hz) * MAX_EXCESS_DELAY_S)) + 2
    slepian = np.linalg.eigh(np.sinc((link.bands_hz[:, None] - link.bands_hz) * MAX_EXCESS_DELAY_S))[1][
        :, -slepian_count:
    ]
    subspace = np.kron(np.eye(link.chain_count), slepian).astype(np.complex64)
    deviations = (_compute_deviations(link, window.static[window.is_valid]) for window in windows)
    rows = np.concatenate([deviation / (np.linalg.norm(deviation) + EPSILON) for deviation in deviations]) @ subspace
    return subspace @ np.linalg.eigh(rows.conj().T @ rows)[1][:, -COMPONENT_COUNT:]


def _compute_log_covariance(signals: Complexes, noise_floor: float) -> Floats:
    """Return the flattened matrix logarithm of `I + covariance / noise_floor`, which emphasises weak paths."""
    if not len(signals):
        return np.full(signals.shape[1] ** 2, np.nan, np.float32)
    eigenvalues, eigenvectors = np.linalg.eigh(signals.T @ signals.conj() / np.float32(len(signals) * noise_floor))
    logarithm = (eigenvectors * np.log1p(eigenvalues.clip(0))) @ eigenvectors.conj().T
    return (logarithm.real + logarithm.imag).ravel()  # lossless: one part is symmetric, and the other skew-symmetric


def _extract_doppler(frames: Frames) -> Floats:
    """Return the normalised recent Doppler spectra, which encode a walker's velocity."""
    spectra = np.stack([link.doppler[: -DOPPLER_LAG_RANGES[-1][1] - 1 : -1] for link in frames.links], axis=1)
    spectra = np.add.reduceat(spectra, np.arange(0, len(PATH_RATES_M_PER_S), RATES_PER_BIN), axis=2)
    sums = np.stack([spectra[min(start, len(spectra) - 1) : end].sum(axis=0) for start, end in DOPPLER_LAG_RANGES])
    with np.errstate(invalid="ignore"):
        return np.sqrt(sums / sums.sum(axis=2, keepdims=True)).ravel()


def _extract_profile(features: LinkFeatures) -> Floats:
    """Return each chain's normalised mean magnitudes: discriminative, but invalidated by moved furniture."""
    profile = np.abs(features.static).sum(axis=0)
    with np.errstate(invalid="ignore"):
        return (profile / np.linalg.norm(profile, axis=1, keepdims=True)).ravel()
