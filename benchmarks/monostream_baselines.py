"""Baselines for MonoStream. Each is implemented from its published description, not from its authors' code.

A window is, by receiver, the magnitudes of its latest packets in dBm, as packets × chains × tones. Each baseline
returns a probability per location, which MonoStream's continuous estimator converts to a position.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.special import logsumexp, softmax
from sklearn.mixture import GaussianMixture

from capture_agent.packets import Packets

Array = NDArray[np.floating]
Window = list[Array]

NEIGHBOUR_COUNT = 6
COMPONENT_COUNT = 3
MAX_PACKET_COUNT = 2000  # per location, to fit its Gaussian mixture
MIN_DBM = -120
DBM_BIN_COUNT = 160


def compute_magnitudes_dbm(packets: Packets) -> Array:
    power = np.abs(packets.csi.reshape(len(packets), -1, packets.csi.shape[-1])) ** 2
    relative = power / (power.mean(axis=(1, 2), keepdims=True) + 1e-12)
    return 10 * np.log10(relative + 1e-4) + np.nan_to_num(packets.rssi)[:, None, None]


def compute_rssi(packets: Array) -> Array:
    """Return packets × chains: the signal strength that a radio without CSI would report."""
    return 10 * np.log10((10 ** (packets / 10)).mean(axis=2))


def group_by_location(windows: list[Window], locations: NDArray[np.intp]) -> list[Window]:
    groups = (
        [windows[index] for index in np.flatnonzero(locations == location)] for location in range(locations.max() + 1)
    )
    return [[np.concatenate(packets) for packets in zip(*group, strict=True)] for group in groups]


class NearestNeighbours:
    """The training windows with the most similar mean magnitudes."""

    def __init__(self, windows: list[Window], locations: NDArray[np.intp]) -> None:
        self.profiles, self.locations = np.array([self._compute_profile(window) for window in windows]), locations

    def predict_probabilities(self, window: Window) -> Array:
        nearest = np.argsort(np.linalg.norm(self.profiles - self._compute_profile(window), axis=1))[:NEIGHBOUR_COUNT]
        return np.bincount(self.locations[nearest], minlength=self.locations.max() + 1) / NEIGHBOUR_COUNT

    @staticmethod
    def _compute_profile(window: Window) -> Array:
        return np.concatenate([packets.mean(axis=0).ravel() for packets in window])


class MonoPhy:
    """A Gaussian mixture of each location's packets."""

    def __init__(self, windows: list[Window], locations: NDArray[np.intp]) -> None:
        self.mixtures = []
        for link in zip(*group_by_location(windows, locations), strict=True):
            rows = (packets.reshape(len(packets), -1)[:: len(packets) // MAX_PACKET_COUNT + 1] for packets in link)
            fits = [
                GaussianMixture(COMPONENT_COUNT, covariance_type="diag", random_state=0).fit(samples.astype(float))
                for samples in rows
            ]
            means, precisions = (
                np.concatenate([getattr(fit, name) for fit in fits]) for name in ("means_", "precisions_")
            )
            constant = np.log(np.concatenate([fit.weights_ for fit in fits]))
            constant += (np.log(precisions) - means**2 * precisions).sum(axis=1) / 2
            self.mixtures.append((precisions.T / 2, (means * precisions).T, constant))

    def predict_probabilities(self, window: Window) -> Array:
        total = np.zeros(1)
        for packets, (quadratic, linear, constant) in zip(window, self.mixtures, strict=True):
            rows = packets.reshape(len(packets), -1)
            by_component = (constant + rows @ linear - rows**2 @ quadratic).reshape(len(rows), -1, COMPONENT_COUNT)
            total = total + logsumexp(by_component, axis=2).mean(axis=0) / rows.shape[1]
        return softmax(total)


class ProbabilisticNuzzer:
    """A smoothed histogram of each chain's signal strength at each location."""

    def __init__(self, windows: list[Window], locations: NDArray[np.intp]) -> None:
        counts = gaussian_filter1d(
            [self._compute_histograms(window) for window in group_by_location(windows, locations)], 1
        )
        self.log_probability = np.log(counts + 1e-4)

    def predict_probabilities(self, window: Window) -> Array:
        return softmax((self.log_probability * self._compute_histograms(window)).sum(axis=(1, 2)))

    @staticmethod
    def _compute_histograms(window: Window) -> Array:
        bins = [chain for packets in window for chain in (compute_rssi(packets) - MIN_DBM).clip(0, DBM_BIN_COUNT - 1).T]
        return np.array([np.bincount(chain.astype(int), minlength=DBM_BIN_COUNT) / len(chain) for chain in bins])


class DeterministicNuzzer:
    """The locations whose mean signal compute_rssi are nearest."""

    def __init__(self, windows: list[Window], locations: NDArray[np.intp]) -> None:
        self.means = np.array([self._compute_means(window) for window in group_by_location(windows, locations)])

    def predict_probabilities(self, window: Window) -> Array:
        inverse_distance = 1 / (np.linalg.norm(self.means - self._compute_means(window), axis=1) + 1e-6)
        return inverse_distance / inverse_distance.sum()

    @staticmethod
    def _compute_means(window: Window) -> Array:
        return np.concatenate([compute_rssi(packets).mean(axis=0) for packets in window])


BASELINES = {
    "kNN": NearestNeighbours,
    "MonoPHY": MonoPhy,
    "Probabilistic Nuzzer": ProbabilisticNuzzer,
    "Deterministic Nuzzer": DeterministicNuzzer,
}
