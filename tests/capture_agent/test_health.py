import logging
from dataclasses import replace

import numpy as np
import pytest

from capture_agent.console import HealthLogger
from capture_agent.health import LinkMonitor, Status, diagnose_link, get_channel_number
from capture_agent.packets import Packets
from tests.support.radios import STREAM, make_packets

SECOND_US = 10**6
STEADY_TIMES_US = np.arange(0, 5 * SECOND_US, 10_000)
OTHER_STREAM = replace(STREAM, transmitter="02:00:00:00:00:02")


def make_report(*blocks, now_s=5, skipped_count=0):
    monitor = LinkMonitor("usb:1-1")
    for block in blocks:
        monitor.add_packets(block)
    monitor.record_skipped(skipped_count, now_s * SECOND_US)
    return monitor.build_report(now_s * SECOND_US, "a port")


@pytest.mark.parametrize(
    ("link", "state", "message"),
    [
        (make_report(make_packets(STEADY_TIMES_US)), "good", "steadily"),
        (make_report(), "silent", "No CSI has arrived yet"),
        (make_report(make_packets(STEADY_TIMES_US), now_s=9), "silent", "stalled"),
        (make_report(make_packets(STEADY_TIMES_US), now_s=900), "silent", "stalled"),
        (make_report(make_packets(STEADY_TIMES_US[::10])), "poor", "Too few packets: 10 a second"),
        (make_report(make_packets(np.delete(STEADY_TIMES_US, slice(100, 299)))), "poor", "pause for up to 2.0 s"),
        (make_report(make_packets(STEADY_TIMES_US, rssi=-90)), "poor", "weak: -90 dBm"),
        (make_report(make_packets(STEADY_TIMES_US), skipped_count=500), "poor", "50% of the records are damaged"),
    ],
)
def test_diagnose_link_returns_state_and_message(link, state, message):
    assert diagnose_link(link)[0] == state
    assert message in diagnose_link(link)[1]


def test_pinned_transmitter_selects_the_diagnosed_stream():
    link = make_report(make_packets(STEADY_TIMES_US), make_packets(STEADY_TIMES_US[::20], OTHER_STREAM))
    assert [stream.packet_rate for stream in link.streams] == pytest.approx([100, 5], abs=0.3)
    assert diagnose_link(link)[0] == "good"
    assert "Too few packets: 5" in diagnose_link(link, OTHER_STREAM.transmitter)[1]
    assert "is not heard" in diagnose_link(link, "02:00:00:00:00:03")[1]


def make_unnamed_packets(foreign_share, doppler_hz):
    """Return 10 s at 33 packets/s of a multipath channel with one moving reflector, mixed with two other senders."""
    rng = np.random.default_rng(0)
    times_s, tones = np.arange(330) / 33, np.arange(-26, 26)
    paths = np.exp(-2j * np.pi * (rng.uniform(0, 0.04, (3, 5, 1)) * tones + rng.random((3, 5, 1))))
    channels = paths[:, :4].sum(axis=1)
    csi = channels[0] + 0.5 * paths[0, 4] * np.exp(2j * np.pi * doppler_hz * times_s)[:, None]
    is_foreign = rng.random(330) < foreign_share
    csi[is_foreign] = channels[rng.integers(1, 3, is_foreign.sum())]
    csi = (csi + 0.1 * rng.normal(size=csi.shape)) * rng.uniform(5, 20, (330, 1))
    stream = replace(STREAM, transmitter="", subcarriers=tuple(tones))
    return Packets(stream, (times_s * SECOND_US).astype(int), csi[:, None, None], np.full(330, -50, np.float32))


@pytest.mark.parametrize("doppler_hz", [0, 1, 5, 13])
def test_motion_is_not_taken_for_another_sender(doppler_hz):
    assert diagnose_link(make_report(make_unnamed_packets(0, doppler_hz), now_s=10))[0] == "good"


@pytest.mark.parametrize(("foreign_share", "doppler_hz"), [(0.1, 0), (0.1, 5), (0.66, 0), (0.66, 13)])
def test_mixed_unnamed_senders_are_not_good(foreign_share, doppler_hz):
    state, message = diagnose_link(make_report(make_unnamed_packets(foreign_share, doppler_hz), now_s=10))
    assert state == "poor" and "Several transmitters" in message


def test_each_transmitter_is_diagnosed_by_its_own_last_packet():
    link = make_report(make_packets(STEADY_TIMES_US[:150], OTHER_STREAM), make_packets(STEADY_TIMES_US))
    assert [diagnose_link(link, stream.transmitter)[0] for stream in (STREAM, OTHER_STREAM)] == ["good", "silent"]


def test_carrier_frequency_maps_to_channel_number():
    assert [get_channel_number(mhz * 1e6) for mhz in (2412, 2472, 2484, 5180, 5825, 5955)] == [1, 13, 14, 36, 165, 1]


def test_each_change_is_logged_once(caplog):
    caplog.set_level(logging.INFO)
    health_logger, good = (
        HealthLogger(),
        Status([make_report(make_packets(STEADY_TIMES_US), skipped_count=2)], clock_error_s=-1.5),
    )
    stalled = Status([make_report(make_packets(STEADY_TIMES_US), now_s=9)], dropped_packets=70)
    assert [health_logger.log_status(status) for status in (good, good, stalled)] == [True, False, True]
    assert caplog.messages[:2] == [
        "usb:1-1: good, 100 packets/s, longest gap 0.01 s, -50 dBm, channel 6, 2 skipped, last seen 0.0 s ago. "
        "Packets arrive steadily.",
        "Spool: 0 packets waiting, 0 dropped. Clock offset: -1.50 s, corrected.",
    ]
    assert "stalled" in caplog.messages[2] and "70 dropped" in caplog.messages[3]
