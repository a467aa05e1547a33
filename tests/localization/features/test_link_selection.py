from dataclasses import replace

import numpy as np
import pytest

from localization.data.dataset import Recording
from localization.data.plan import Plan, Radio
from localization.errors import InputError
from localization.features.link_endpoints import get_link_endpoints
from localization.features.link_selection import DEFAULT_CARRIER_HZ, select_links
from tests.localization.features.synthetic import STREAM, make_packets

PLAN = Plan(name="Site")
OTHER_STREAM = replace(STREAM, transmitter="02:00:00:00:00:02")
PINNED_PLAN = Plan(
    name="Site",
    radios=[
        Radio(name="router", role="transmitter", mac=OTHER_STREAM.transmitter),
        Radio(name="receiver", role="receiver", transmitter="router"),
    ],
)


def select_link(plan, *blocks):
    [link] = select_links(plan, [Recording("walk", lambda: [("receiver", packets) for packets in blocks])])
    return link


def test_highest_rate_stream_is_selected_unless_a_transmitter_is_pinned():
    blocks = make_packets(rate_hz=20, stream=OTHER_STREAM), make_packets(rate_hz=100)
    assert select_link(PLAN, *blocks).stream == STREAM
    assert select_link(PINNED_PLAN, *blocks).stream == OTHER_STREAM


def test_stream_without_an_address_matches_a_pinned_transmitter():
    stream = replace(STREAM, transmitter="")
    assert select_link(PINNED_PLAN, make_packets(stream=stream)).stream == stream


def test_carrier_falls_back_to_the_plan_and_then_the_default():
    plan, packets = Plan(name="Site", carrier_hz=2.4e9), make_packets(stream=replace(STREAM, carrier_hz=None))
    assert select_link(plan, make_packets()).carrier_hz == STREAM.carrier_hz
    assert select_link(plan, packets).carrier_hz == 2.4e9
    assert select_link(PLAN, packets).carrier_hz == DEFAULT_CARRIER_HZ


def test_magnitudes_and_antenna_phase_jitter_are_incoherent():
    packets = make_packets()
    phases = np.exp(1j * np.random.default_rng(0).normal(0, 0.2, (len(packets), 1, 2, 1)))
    assert select_link(PLAN, packets).is_coherent
    uniform_phases = np.exp(2j * np.pi * np.random.default_rng(0).random(phases.shape))
    for csi in (np.abs(packets.csi), packets.csi * phases, packets.csi * uniform_phases):
        assert not select_link(PLAN, replace(packets, csi=csi.astype(np.complex64))).is_coherent


@pytest.mark.parametrize(
    ("plan", "packets", "message"),
    [
        (PLAN, make_packets(0), "no CSI"),
        (PLAN, make_packets(stream=replace(STREAM, subcarriers=(1, 2, 3))), "reports 3 tones"),
        (PINNED_PLAN, make_packets(), "never hears its transmitter, 02:00:00:00:00:02"),
    ],
)
def test_unusable_receiver_raises_input_error(plan, packets, message):
    with pytest.raises(InputError, match=message):
        select_link(plan, packets)


@pytest.mark.parametrize(
    ("stream", "message"),
    [
        (replace(STREAM, carrier_hz=5.5e9), r"another channel \(5500 MHz, not 5200 MHz\)"),
        (replace(STREAM, antennas=(0,)), "other hardware or settings"),
        (OTHER_STREAM, "another transmitter"),
    ],
)
def test_mismatched_recording_raises_input_error(stream, message):
    recordings = [
        Recording("first", lambda: [("receiver", make_packets())]),
        Recording("second", lambda: [("receiver", make_packets(rate_hz=20, stream=stream))]),
    ]
    with pytest.raises(InputError, match=f'"second".*{message}'):
        select_links(PLAN, recordings)


MESH_STREAMS = [replace(STREAM, transmitter=f"02:00:00:00:01:0{index}") for index in range(4)]
MESH_PLAN = Plan(
    name="Mesh",
    radios=[
        Radio(name=f"node {index}", role="transceiver", mac=stream.transmitter, position=(index, 0, 1))
        for index, stream in enumerate(MESH_STREAMS)
    ],
)


def make_recording(name, *blocks):
    return Recording(name, lambda: [("node 0", packets) for packets in blocks])


def select_mesh_streams(*recordings):
    return [link.stream for link in select_links(MESH_PLAN, recordings)]


def test_each_named_transmitter_gives_one_link_with_its_own_endpoints():
    recording = make_recording(
        "walk",
        make_packets(rate_hz=300),  # not in the plan
        make_packets(stream=MESH_STREAMS[2]),
        make_packets(rate_hz=50, stream=MESH_STREAMS[1]),
        make_packets(rate_hz=30, stream=replace(MESH_STREAMS[1], antennas=(0,))),
        make_packets(rate_hz=2, stream=MESH_STREAMS[3]),  # sporadic
    )
    links = select_links(MESH_PLAN, [recording])
    assert [link.stream for link in links] == MESH_STREAMS[1:3]
    assert get_link_endpoints(MESH_PLAN, links).tolist() == [[[1, 0, 1], [0, 0, 1]], [[2, 0, 1], [0, 0, 1]]]


def test_receiver_that_hears_no_named_transmitter_uses_its_main_stream():
    blocks = make_packets(rate_hz=30, stream=OTHER_STREAM), make_packets()
    assert select_mesh_streams(make_recording("walk", *blocks)) == [STREAM]


@pytest.mark.parametrize("plan", [PLAN, MESH_PLAN])
def test_link_that_starts_after_a_minute_is_found(plan):
    blocks = [
        ("node 0", make_packets(stream=MESH_STREAMS[1])),
        ("node 1", make_packets(stream=MESH_STREAMS[2]).shift_time(60_000_000)),
    ]
    assert [link.receiver for link in select_links(plan, [Recording("walk", lambda: blocks)])] == ["node 0", "node 1"]


def test_mesh_link_may_be_missing_from_a_recording_but_not_change_channel():
    first, second = (make_packets(stream=stream) for stream in MESH_STREAMS[1:3])
    complete = make_recording("complete", first, second)
    assert select_mesh_streams(complete, make_recording("partial", first)) == MESH_STREAMS[1:3]
    retuned = make_packets(rate_hz=50, stream=replace(MESH_STREAMS[2], carrier_hz=5.5e9))
    with pytest.raises(InputError, match=r'"retuned".*another channel'):
        select_mesh_streams(complete, make_recording("retuned", first, retuned))
