from dataclasses import replace

import pytest

from localization.data.plan import Plan, Radio
from localization.features.stream_monitor import StreamMonitor
from tests.localization.features.synthetic import LINK, STREAM, make_packets

OTHER_STREAM = replace(STREAM, transmitter="02:00:00:00:00:02")
FOREIGN_STREAM = replace(STREAM, transmitter="02:00:00:00:00:99")
STAR = Plan(name="Star"), [LINK]
MESH = (
    Plan(
        name="Mesh",
        radios=[
            Radio(name=stream.transmitter, role="transceiver", mac=stream.transmitter)
            for stream in (STREAM, OTHER_STREAM)
        ],
    ),
    [LINK, replace(LINK, stream=OTHER_STREAM)],
)


def describe_mismatch(site, *blocks):
    monitor, (plan, links) = StreamMonitor(), site
    for packets in blocks:
        monitor.add_packets(plan, links, LINK.receiver, packets)
    return monitor.describe_mismatch(links)


def make_block(stream, rate_hz=10):
    return make_packets(10, rate_hz, stream=stream)


def test_replaced_transmitter_is_reported_until_the_link_returns():
    assert "hears another transmitter" in describe_mismatch(STAR, make_block(FOREIGN_STREAM))
    assert describe_mismatch(STAR, make_block(FOREIGN_STREAM), make_block(STREAM).shift_time(10_000_000)) is None


@pytest.mark.parametrize(
    "blocks", [[make_block(STREAM), make_block(FOREIGN_STREAM)], [make_block(FOREIGN_STREAM, 0.5)]]
)
def test_concurrent_or_sporadic_foreign_packets_are_no_mismatch(blocks):
    assert describe_mismatch(STAR, *blocks) is None


def test_lost_mesh_transmitter_is_no_mismatch():
    assert describe_mismatch(MESH, make_block(OTHER_STREAM), make_block(FOREIGN_STREAM)) is None


def test_one_retuned_mesh_link_is_reported_while_another_works():
    retuned = make_block(replace(OTHER_STREAM, carrier_hz=5.5e9))
    assert "another channel" in describe_mismatch(MESH, retuned, make_block(STREAM))
