from dataclasses import astuple, replace

import numpy as np
import pytest

from localization.features.framing import MIN_SLOW_WINDOW_FRAMES, Framer, extract_frames, extract_no_features
from tests.localization.features.synthetic import LINK, STREAM, make_packets


def extract_link_features(*blocks):
    return extract_frames([("receiver", packets) for packets in blocks], [LINK], extract_no_features).links[0]


def close_frame_indices(framer, deadline_us=None):
    return [index for index, _ in framer.close_frames(deadline_us)]


def test_frame_spans_one_period_on_each_side_of_its_centre():
    assert extract_link_features(make_packets(1, rate_hz=100)).packet_count.tolist() == [25, 50, 50, 50]


@pytest.mark.parametrize("chunk_size", [1, 37])
def test_frames_do_not_depend_on_chunk_size(chunk_size):
    packets = make_packets(2, rate_hz=100, path_rate_m_per_s=1.0)
    chunks = [packets[start : start + chunk_size] for start in range(0, len(packets), chunk_size)]
    actual, expected = astuple(extract_link_features(*chunks)), astuple(extract_link_features(packets))
    assert all(map(np.array_equal, actual, expected, strict=True))


def test_frames_in_a_gap_are_invalid_and_zero():
    packets = make_packets(3)
    features = extract_link_features(packets[(packets.time_us < 1_000_000) | (packets.time_us >= 2_000_000)])
    assert np.flatnonzero(~features.is_valid).tolist() == [5, 6, 7]
    assert not any(array[5:8].any() for array in astuple(features))


@pytest.mark.parametrize("value", [0, np.nan])
def test_zero_and_nan_packets_are_dropped(value):
    packets = make_packets(1, rate_hz=100)
    packets.csi[:10] = value
    with np.errstate(invalid="ignore"):
        features = extract_link_features(packets)
    assert features.packet_count.tolist() == [15, 40, 50, 50]
    assert np.isfinite(features.doppler).all()


def test_slow_covariance_is_zero_until_enough_frames_are_valid():
    is_nonzero = extract_link_features(make_packets(2)).slow_covariance.any(axis=1)
    assert np.flatnonzero(is_nonzero).tolist() == list(range(MIN_SLOW_WINDOW_FRAMES - 1, 8))


def test_frames_wait_for_every_link_until_the_deadline():
    framer = Framer([LINK, replace(LINK, receiver="delayed")], extract_no_features)
    framer.add_packets("receiver", make_packets(2))
    assert close_frame_indices(framer) == []
    framer.add_packets("delayed", make_packets(0.6))
    assert close_frame_indices(framer) == [0, 1]
    assert close_frame_indices(framer, deadline_us=1_000_000) == [2, 3]


def test_packets_of_other_receivers_and_streams_are_ignored():
    framer = Framer([LINK], extract_no_features)
    assert not framer.add_packets("other", make_packets(1))
    assert not framer.add_packets("receiver", make_packets(1, stream=replace(STREAM, transmitter="")))
    assert close_frame_indices(framer, deadline_us=1_000_000) == []


@pytest.mark.parametrize(
    ("rssi_dbm", "expected"), [([-50], 0.1), ([-40, -50], 0.55), ([-50, np.nan], 0.1), ([np.nan], 1)]
)
def test_gain_is_the_mean_linear_power_relative_to_the_reference(rssi_dbm, expected):
    packets = make_packets(1)
    gain = extract_link_features(replace(packets, rssi=np.resize(np.float32(rssi_dbm), len(packets)))).gain
    assert gain.dtype == np.float32
    assert gain == pytest.approx([expected] * 4, rel=1e-5)
