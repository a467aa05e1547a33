from types import SimpleNamespace

import numpy as np
import pytest

from capture_agent.packets import Stream
from localization.features.preprocessing import Link
from localization.methods.monostream.context_filters import (
    ContextFilters,
    compute_filter_values,
    remove_outliers,
    select_chains,
)


def test_filter_counts_the_packets_that_intersect_its_rectangle():
    packets = np.array([[1, 2, 3, 4], [1, 2, 4, 3], [1, 3, 3, 3], [2, 2, 4, 4]], np.complex64)[:, None] * 1j
    filters = ContextFilters(
        link=np.array([0, 0, 1, 0]),
        chain=np.zeros(4, int),
        bands=np.array([[0, 1], [2, 2], [0, 3], [0, 1]]),
        magnitudes=np.array([[0.5, 1.5], [3.5, 9], [0, 9], [3.5, 9]]),
    )
    assert filters.count_packets(0, packets).tolist() == [3, 2, 0, 4]
    assert filters.count_packets(1, packets[:0]).tolist() == [0, 0]


def test_only_outliers_are_removed():
    profiles = np.random.default_rng(0).normal(1, 0.05, (50, 2, 30))
    profiles[7] *= 2
    profiles[20, 1] = 0
    assert np.array_equal(remove_outliers(profiles), np.delete(profiles, [7, 20], axis=0))


def test_lowest_snr_antenna_is_excluded_for_every_spatial_stream():
    link = Link("rx", Stream("", 2, (0, 1, 2), tuple(range(8))), 2.4e9)
    packets = np.tile([1, 0.2, 0.6], 2)[:, None] + np.random.default_rng(0).normal(0, 0.02, (100, 6, 8))
    assert select_chains(link, [packets]).tolist() == [0, 2, 3, 5]


def test_filter_values_cover_the_latest_500_packets():
    # Each packet lies in two frames, so 20 frames of 50 hold 500.
    counts = np.array([[50, 50]] * 30 + [[10, 50]] * 20, np.float32)
    frames = SimpleNamespace(
        links=[SimpleNamespace(method_features=counts), SimpleNamespace(method_features=0 * counts)]
    )
    assert compute_filter_values(frames) == pytest.approx([0.2, np.nan], nan_ok=True)
