"""The paper's features. A context filter is a rectangle in the plane of frequency and magnitude, and its value is the
fraction of packets whose magnitude profile passes through it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from localization.arrays import EPSILON, Complexes, Floats, Indices, Tensors
from localization.data.dataset import Dataset
from localization.features.framing import Frames
from localization.features.preprocessing import Link
from localization.serialization import dump_attributes, load_attributes

FILTER_COUNT = 100
ANTENNA_COUNT = 2
WINDOW_PACKETS = 500
SAMPLE_PACKETS = 100  # per recording, to select the antennas and the range of magnitudes
MAX_DISTANCE_TO_MEDIAN = 3  # a packet's L1 distance from the median profile, over the median of that distance

_ATTRIBUTE_BY_KEY = {"link": "link", "chain": "chain", "bands": "bands", "magnitudes": "magnitudes"}


@dataclass(frozen=True)
class ContextFilters:
    link: Indices
    chain: Indices
    bands: Indices  # filters × (first, last)
    magnitudes: Floats  # filters × (minimum, maximum)

    @classmethod
    def from_dataset(cls, links: Sequence[Link], dataset: Dataset, rng: np.random.Generator) -> Self:
        """Sample rectangles uniformly over the magnitude range of each link's best antennas."""
        samples = _sample_packets(links, dataset)
        planes = [
            (
                link_index,
                chain,
                len(link.bands_hz),
                *np.percentile(np.abs(np.concatenate(windows)[:, chain]), [0.5, 99.5]),
            )
            for link_index, (link, windows) in enumerate(zip(links, samples, strict=True))
            for chain in select_chains(link, windows)
        ]
        link, chain, band_count, minimum, maximum = np.array(planes)[np.arange(FILTER_COUNT) % len(planes)].T[..., None]
        band_fractions, magnitude_fractions = np.sort(rng.random((2, FILTER_COUNT, 2)))
        magnitudes = (minimum + magnitude_fractions * (maximum - minimum)).astype(np.float32)
        bands = (band_fractions * band_count).astype(np.intp)
        return cls(link[:, 0].astype(np.intp), chain[:, 0].astype(np.intp), bands, magnitudes)

    def count_packets(self, link_index: int, packets: Complexes) -> Floats:
        """Return the number of inlier `packets` in each of the link's filters, followed by the number of inliers."""
        mask = self.link == link_index
        profiles = remove_outliers(np.abs(packets)).transpose(1, 2, 0)[self.chain[mask]]  # filters × bands × packets
        (first, last), (minimum, maximum) = self.bands[mask].T[..., None], self.magnitudes[mask].T[..., None, None]
        band = np.arange(profiles.shape[1])
        is_inside = (profiles >= minimum) & (profiles <= maximum) & ((band >= first) & (band <= last))[..., None]
        return np.append(is_inside.any(axis=1).sum(axis=1), profiles.shape[2]).astype(np.float32)

    def to_tensors(self) -> Tensors:
        return dump_attributes(self, _ATTRIBUTE_BY_KEY)

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> Self:
        return cls(**load_attributes(tensors, _ATTRIBUTE_BY_KEY))


def compute_filter_values(frames: Frames) -> Floats:
    """Return each filter's fraction of the latest `WINDOW_PACKETS` packets; NaN for a link without packets."""
    values_by_link = []
    for features in frames.links:
        cumulative = features.method_features[::-1].cumsum(axis=0)
        counts = cumulative[np.searchsorted(cumulative[:-1, -1], 2 * WINDOW_PACKETS)]  # frames overlap by half
        values_by_link.append(counts[:-1] / (counts[-1] or np.float32(np.nan)))
    return np.concatenate(values_by_link)


def remove_outliers(profiles: Floats) -> Floats:
    if len(profiles) < 3:
        return profiles
    middle = len(profiles) // 2
    distance = np.abs(profiles - np.sort(profiles, axis=0)[middle]).sum(axis=(1, 2))
    return profiles[distance <= MAX_DISTANCE_TO_MEDIAN * np.sort(distance)[middle]]


def select_chains(link: Link, windows: list[Complexes]) -> Indices:
    """Return the chains of the `ANTENNA_COUNT` antennas with the best SNR, estimating noise from packet differences."""
    profiles = [np.abs(window) for window in windows]
    signal = np.median(np.concatenate(profiles) ** 2, axis=0)
    differences = [np.diff(profile, axis=0, prepend=profile[-1:]) for profile in profiles]
    noise = np.median(np.concatenate(differences) ** 2, axis=0)
    chains = np.arange(link.chain_count).reshape(link.stream.spatial_streams, -1)
    snr = (signal.sum(axis=1) / (noise.sum(axis=1) + EPSILON))[chains].mean(axis=0)
    return chains[:, np.sort(np.argsort(-snr)[:ANTENNA_COUNT])].ravel()


def _sample_packets(links: Sequence[Link], dataset: Dataset) -> list[list[Complexes]]:
    """Return, by link, the first valid packets of each recording that contains the link."""
    samples: list[list[Complexes]] = [[] for _ in links]
    for recording in dataset.recordings:
        pending = {(link.receiver, link.stream): index for index, link in enumerate(links)}
        for receiver, packets in recording.read():
            csi = packets.csi[np.abs(packets.csi).sum(axis=(1, 2, 3)) > 0][:SAMPLE_PACKETS]
            if len(csi) and (index := pending.pop((receiver, packets.stream), None)) is not None:
                samples[index].append(links[index].preprocess_csi(csi))
            if not pending:
                break
    return samples
