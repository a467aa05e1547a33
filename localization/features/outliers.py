"""Rejects corrupt packets, and those of a foreign transmitter in a stream without addresses.

A link's recent packets are ranked by the distance of their frequency profile from the link's own channel. Noise and
motion spread these distances continuously, so the packets beyond the first significant gap come from another source.
A walker can close that gap, so the last interleaved source is remembered, and packets much nearer to it are rejected.
Every array has a batch of links on its first axis.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from localization.arrays import EPSILON, Complexes, Floats
from localization.features.preprocessing import Link
from localization.features.timing import FRAME_S

HISTORY_PACKETS = 8  # ranked together with a frame's packets, which are too few at low packet rates
UNADDRESSED_HISTORY_PACKETS = 28  # includes enough of the link's own packets when two thirds are foreign
CENTRE_PACKETS = 5
MIN_GAP_RATIO = 4.0  # of consecutive squared distances
GAP_FALSE_ALARM_RATE = 1e-4  # by chance, the ratio after rank r exceeds g with a probability of about g⁻ʳ
MIN_INTERLEAVED_SWITCHES = 6  # between inliers and outliers; a step change of the channel makes at most two
REFERENCE_AVERAGING_FRAMES = round(30 / FRAME_S)
REFERENCE_HYSTERESIS = 0.2  # the selected cluster's weight in the reference, so that equal sources do not alternate

Mask = NDArray[np.bool_]


def compute_frequency_profiles(magnitudes: Floats) -> Floats:
    """Return `magnitudes` (… × chains × bands) over each chain's mean, minus 1; 0 for a chain without signal."""
    means: Floats = magnitudes.mean(axis=-1, keepdims=True)
    return (magnitudes - means) / (means + EPSILON)


def compact_rows(mask: Mask, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
    """Move the rows (second axis) that `mask` selects to the end of each of `arrays`, and zero the others."""
    order = np.arange(len(mask))[:, None], mask.argsort(axis=1, kind="stable")
    compacted, is_padding = [array[order] for array in arrays], ~mask[order]
    for array in compacted:
        array[is_padding] = 0
    return compacted


@dataclass
class OutlierFilter:
    """A link's own cluster is the one nearest to its training profile or, without one, the largest."""

    references: Floats  # links × features
    reference_frame_counts: NDArray[np.int32] | None  # frames averaged in `references`; None if those are fixed
    history: Floats  # links × packets × features: the profiles before the next frame, outliers included
    history_mask: Mask
    foreign_centres: Floats  # links × features; NaN until outliers have been interleaved with a link's own packets

    @classmethod
    def from_links(cls, links: Sequence[Link], training_profiles: Sequence[Floats] | None) -> Self:
        """`links` have the same layout."""
        is_addressed = all(link.stream.transmitter for link in links)
        shape = len(links), HISTORY_PACKETS if is_addressed else UNADDRESSED_HISTORY_PACKETS
        history = np.zeros((*shape, links[0].chain_count * len(links[0].bands_hz)), np.float32)
        references, frame_counts = np.zeros_like(history[:, 0]), None
        if training_profiles is None:
            frame_counts = np.zeros(len(links), np.int32)
        else:
            references[:] = [profile.ravel() for profile in training_profiles]
        return cls(references, frame_counts, history, np.zeros(shape, np.bool_), np.full_like(references, np.nan))

    def select_inliers(self, offsets_s: Floats, window: Complexes, window_mask: Mask) -> Mask:
        """Return the subset of `window_mask` to keep. Call this once per frame, with left-padded packets."""
        window_profiles = compute_frequency_profiles(np.abs(window)).reshape(*window_mask.shape, -1)
        mask, history_length = np.hstack([self.history_mask, window_mask]), self.history.shape[1]
        profiles = np.hstack([self.history, window_profiles])
        is_expiring = np.hstack([self.history_mask, window_mask & (offsets_s < 0)])  # frames overlap by half
        self.history, self.history_mask = (
            array[:, -history_length:].copy() for array in compact_rows(is_expiring, profiles, is_expiring)
        )
        centres = _compute_centres(profiles, self.references, mask)
        self._update_references(window_profiles, window_mask, centres)
        distances = _compute_squared_distances(profiles, centres, mask)
        is_inlier = _select_before_gap(distances)
        labels, is_packet = compact_rows(mask, is_inlier, mask)
        is_interleaved = (np.diff(labels) & is_packet[:, :-1]).sum(axis=1) >= MIN_INTERLEAVED_SWITCHES
        for row in np.flatnonzero(is_interleaved):
            self.foreign_centres[row] = np.median(profiles[row, mask[row] & ~is_inlier[row]], axis=0)
        is_inlier &= ~(MIN_GAP_RATIO * _compute_squared_distances(profiles, self.foreign_centres, mask) < distances)
        inlier_mask = is_inlier[:, history_length:] & window_mask
        is_filtered = (inlier_mask.any(axis=1) | is_interleaved)[:, None]
        return np.where(is_filtered, inlier_mask, window_mask)

    def _update_references(self, window_profiles: Floats, window_mask: Mask, centres: Floats) -> None:
        if self.reference_frame_counts is None:
            return
        packet_counts = window_mask.sum(axis=1, keepdims=True, dtype=np.float32)
        means = window_profiles.sum(axis=1) / np.maximum(packet_counts, 1)
        self.reference_frame_counts += window_mask.any(axis=1)
        weights = (packet_counts > 0) / self.reference_frame_counts.clip(1, REFERENCE_AVERAGING_FRAMES)[:, None]
        self.references += weights * (means + REFERENCE_HYSTERESIS * (centres - means) - self.references)


def _compute_centres(profiles: Floats, references: Floats, mask: Mask) -> Floats:
    """Return the element-wise median of each link's `CENTRE_PACKETS` profiles that are nearest to its reference."""
    nearest = _compute_squared_distances(profiles, references, mask).argsort(axis=1, kind="stable")
    rows, counts = np.arange(len(profiles))[:, None], mask.sum(axis=1, keepdims=True).clip(1)
    indices = nearest[rows, np.arange(CENTRE_PACKETS) % counts]
    return np.sort(profiles[rows, indices], axis=1)[:, CENTRE_PACKETS // 2]


def _compute_squared_distances(profiles: Floats, centres: Floats, mask: Mask) -> Floats:
    differences = profiles - centres[:, None]
    return np.where(mask, np.vecdot(differences, differences), np.float32(np.inf))


def _select_before_gap(distances: Floats) -> Mask:
    ranked, ranks = np.sort(distances, axis=1), np.arange(1, distances.shape[1])
    is_gap = ranked[:, 1:] > np.maximum(GAP_FALSE_ALARM_RATE ** (-1 / ranks), MIN_GAP_RATIO) * ranked[:, :-1]
    is_gap &= (ranks > CENTRE_PACKETS // 2) & (ranked[:, :-1] > EPSILON)  # repeated packets do not measure spread
    limits: Floats = ranked[:, :-1].min(axis=1, where=is_gap, initial=np.inf, keepdims=True)
    return distances <= limits
