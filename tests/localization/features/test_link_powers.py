from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from localization.features.framing import extract_frames, extract_no_features
from localization.features.link_powers import LinkPowers, compute_link_powers, count_inputs
from localization.features.link_selection import select_links
from localization.features.power_mixing import CrowdMixer
from tests.localization.trained import get_simulator


@cache
def extract_walk(rssi_offset_db=0):
    walk = get_simulator().walk(8)
    links = select_links(walk.plan, [walk.to_recording("walk")])
    blocks = ((name, replace(packets, rssi=packets.rssi + rssi_offset_db)) for name, packets in walk.read())
    return links, extract_frames(blocks, links, extract_no_features)


def test_powers_scale_with_received_power():
    assert compute_link_powers(*extract_walk(10)) == pytest.approx(10 * compute_link_powers(*extract_walk()), rel=1e-3)


def test_link_without_signal_is_flagged_and_has_zero_inputs():
    links, frames = extract_walk()
    inputs = LinkPowers.fit(links, frames, np.zeros(len(frames), bool)).compute_inputs(frames)
    assert inputs.shape == (len(frames), count_inputs(links))
    assert inputs[0].tolist() == [0] * (count_inputs(links) - len(links)) + [1] * len(links)
    assert not inputs[-2, -len(links) :].any()


def test_mixed_people_raise_the_power_of_their_kind_of_motion():
    links, frames = extract_walk()
    layout = LinkPowers(links, compute_link_powers(links, frames)[4:].mean(axis=0) / 1000)
    zones = np.where(np.arange(len(frames)) < 4, -1, 0)
    mixer = CrowdMixer(layout, frames, zones, zones >= 0, np.random.default_rng(0))

    def compute_mean_inputs(moving_count, stationary_count):
        crowds = mixer.mix_crowds(np.full(200, moving_count), np.full(200, stationary_count), np.ones(1))
        assert (crowds.moving.sum(), crowds.stationary.sum()) == (200 * moving_count, 200 * stationary_count)
        return np.array([block.mean() for block in layout.split_blocks(crowds.inputs[:, : len(layout.noise)])])

    _, seated_walking, seated_slow = compute_mean_inputs(0, 3) - compute_mean_inputs(0, 0)
    _, walker_walking, _ = compute_mean_inputs(1, 0) - compute_mean_inputs(0, 0)
    assert seated_slow > 1
    assert walker_walking > 2 * seated_walking
