from dataclasses import astuple, replace

import numpy as np
import pytest

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.detection.drift import compute_channel_profiles
from localization.features.framing import extract_frames, extract_no_features
from tests.localization.features.synthetic import LINK, STREAM, make_packets

UNADDRESSED_STREAM = replace(STREAM, transmitter="")
LINKS = [replace(LINK, stream=UNADDRESSED_STREAM)]
FOREIGN_FADING = (1 + 0.5 * np.cos(np.arange(30) / 2)).astype(np.float32)


def extract_link_frames(packets, profiles=None, chunk_size=50):
    blocks = [("receiver", packets[start : start + chunk_size]) for start in range(0, len(packets), chunk_size)]
    return extract_frames(blocks, LINKS, extract_no_features, profiles)


def make_mixed_packets(foreign_fraction, rate_hz, path_rate_m_per_s=None):
    """Return 8 s of packets with a random fraction from another transmitter, and the link's own packets alone."""
    packets = make_packets(8, rate_hz / (1 - foreign_fraction), path_rate_m_per_s, UNADDRESSED_STREAM)
    is_foreign = np.random.default_rng(0).random(len(packets)) < foreign_fraction
    packets.csi[is_foreign] *= FOREIGN_FADING
    packets.rssi[is_foreign] = -20
    return packets, packets[~is_foreign]


@pytest.mark.parametrize("rate_hz", [10, 100])
@pytest.mark.parametrize("foreign_fraction", [0.02, 0.1, 0.4, 0.66])
def test_foreign_packets_do_not_reach_the_features(foreign_fraction, rate_hz):
    mixed, own = make_mixed_packets(foreign_fraction, rate_hz)
    expected = extract_link_frames(own)
    actual = extract_link_frames(mixed, compute_channel_profiles(expected))
    actual, expected = actual[20:30].links[0], expected[20:30].links[0]
    assert actual.packet_count.tolist() == expected.packet_count.tolist()
    assert actual.gain == pytest.approx(expected.gain)
    assert actual.doppler == pytest.approx(expected.doppler, rel=0.01, abs=1e-9)


@pytest.mark.parametrize("foreign_fraction", [0.1, 0.3])
def test_without_a_training_profile_the_largest_source_is_kept_while_a_person_walks(foreign_fraction):
    actual, expected = (
        extract_link_frames(packets)[2:30].links[0] for packets in make_mixed_packets(foreign_fraction, 50, 1.0)
    )
    assert actual.packet_count.tolist() == expected.packet_count.tolist()


def test_frames_with_outliers_do_not_depend_on_chunk_size():
    packets, _ = make_mixed_packets(0.4, 20)
    actual, expected = (astuple(extract_link_frames(packets, chunk_size=size).links[0]) for size in (1, 1000))
    assert all(map(np.array_equal, actual, expected, strict=True))


@pytest.mark.parametrize("path_rate_m_per_s", [None, 0.01, 1.0])
def test_noise_and_motion_are_not_outliers(path_rate_m_per_s):
    packets = make_packets(8, 20, path_rate_m_per_s, UNADDRESSED_STREAM)
    assert set(extract_link_frames(packets).links[0].packet_count[1:]) == {10}


def test_step_change_of_the_channel_loses_no_frame():
    packets = make_packets(6, 20, stream=UNADDRESSED_STREAM)
    profiles = compute_channel_profiles(extract_link_frames(packets))
    packets.csi[packets.time_us >= 3 * MICROSECONDS_PER_SECOND] *= FOREIGN_FADING
    assert extract_link_frames(packets, profiles).is_valid.all()
