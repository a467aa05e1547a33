from dataclasses import replace

import numpy as np
import pytest

from localization.features.preprocessing import MAX_FULL_COVARIANCE_SIGNALS, PATH_RATES_M_PER_S
from tests.localization.features.synthetic import LINK, STREAM, make_packets


def compute_features(csi):
    """Return the fast covariance and the Doppler spectrum of one 0.5 s window."""
    offsets_s = np.linspace(-0.25, 0.25, len(csi), endpoint=False, dtype=np.float32)
    _, covariance, doppler, _ = LINK.compute_motion_features(offsets_s[None], LINK.preprocess_csi(csi)[None])
    return covariance[0], doppler[0]


@pytest.mark.parametrize(("max_band_count", "band_count"), [(256, 30), (10, 10), (8, 8)])
def test_preprocessing_bins_tones_and_normalises_power(max_band_count, band_count):
    bands = replace(LINK, max_band_count=max_band_count).preprocess_csi(40 * make_packets(0.05).csi)
    assert bands.shape == (10, 2, band_count)
    assert np.mean(np.abs(bands) ** 2, axis=(1, 2)) == pytest.approx(1, abs=1e-5)


def test_incoherent_link_ignores_phase():
    link, csi = replace(LINK, is_coherent=False), make_packets(0.05).csi
    assert np.allclose(link.preprocess_csi(csi), link.preprocess_csi(np.abs(csi).astype(np.complex64)))


@pytest.mark.parametrize("path_rate_m_per_s", [-2.0, -0.75, 1.5])
def test_doppler_spectrum_peaks_at_the_path_rate(path_rate_m_per_s):
    _, doppler = compute_features(make_packets(0.5, path_rate_m_per_s=path_rate_m_per_s).csi)
    assert PATH_RATES_M_PER_S[doppler.argmax()] == pytest.approx(path_rate_m_per_s)


def test_static_channel_has_negligible_dynamic_power():
    static, moving = (compute_features(make_packets(0.5, path_rate_m_per_s=rate).csi)[0] for rate in (None, 1.0))
    assert static[: LINK.signal_count].real.sum() < 1e-3 * moving[: LINK.signal_count].real.sum()


def test_features_are_invariant_to_gain_phase_and_timing_offsets():
    csi, rng = make_packets(0.5, path_rate_m_per_s=1.0).csi, np.random.default_rng(0)
    gains, phases, delays = rng.uniform(0.5, 2, (3, len(csi), 1, 1, 1))
    antenna_phases = np.array([0.3, 2.1])[:, None]
    impaired = csi * gains * np.exp(1j * (4 * phases + 0.05 * delays * STREAM.subcarriers + antenna_phases))
    for actual, expected in zip(compute_features(impaired.astype(np.complex64)), compute_features(csi), strict=True):
        assert np.abs(actual - expected).max() < 1e-3 * np.abs(expected).max()


def test_zero_padding_does_not_change_the_static_split():
    window = LINK.preprocess_csi(make_packets(0.1, path_rate_m_per_s=1.0).csi)
    expected_static, expected_dynamic = LINK.separate_static_component(window)
    static, dynamic = LINK.separate_static_component(np.concatenate([0 * window[:5], window]))
    assert np.allclose(static, expected_static, atol=1e-5)
    assert np.allclose(dynamic[5:], expected_dynamic, atol=1e-5)
    assert not dynamic[:5].any()


@pytest.mark.parametrize(("antenna_count", "is_full"), [(1, True), (4, False)])
def test_covariance_is_sparse_above_the_signal_limit(antenna_count, is_full):
    link = replace(LINK, stream=replace(STREAM, antennas=tuple(range(antenna_count))))
    (rows, columns), count = link.pair_indices, link.signal_count
    assert (count <= MAX_FULL_COVARIANCE_SIGNALS) == is_full
    assert (len(rows) == count * (count + 1) // 2) == is_full
    assert rows[:count].tolist() == columns[:count].tolist() == list(range(count))
