import time
from dataclasses import asdict, replace

import numpy as np
import pytest

from capture_agent.health import LinkReport, Status, StreamReport
from localization.simulation import Hardware, Simulator, sample_plan
from sites.capture.services.motion import compute_motion_level
from sites.plans.services import add_radio
from tests.support.radios import STREAM, make_packets

NORTH_MAC, SOUTH_MAC, FOREIGN_MAC = (f"02:00:00:00:00:0{number}" for number in (1, 2, 3))


def make_stream_report(transmitter, packet_rate=50, **fields):
    return StreamReport(transmitter, (1, 1, 52), 6, packet_rate, 0.1, -50, **fields)


@pytest.fixture
def report_streams(agent_client, api, site, site_url):
    add_radio(site, "North", "transmitter", NORTH_MAC)
    add_radio(site, "South", "transmitter", SOUTH_MAC)

    def post_status(*streams, hardware_id="usb:1", **fields):
        status = Status([LinkReport(hardware_id, silent_s=0, streams=list(streams), **fields)])
        assert agent_client.post("/api/v1/agent/status/", asdict(status)).status_code == 200
        return api.get(f"{site_url}/receivers/").json()["results"][0]

    return post_status


def list_link_states(receiver):
    return [(link["name"], link["state"], link["packet_rate"]) for link in receiver["links"]]


def test_each_planned_transmitter_is_a_link_unless_one_is_pinned(report_streams, api, site_url):
    receiver = report_streams(*map(make_stream_report, [FOREIGN_MAC, NORTH_MAC, SOUTH_MAC], [90, 50, 5], strict=True))
    assert list_link_states(receiver) == [("North", "good", 50), ("South", "poor", 5)]
    assert (receiver["state"], receiver["packet_rate"]) == ("good", 50)
    receiver = api.patch(f"{site_url}/receivers/{receiver['id']}/", {"transmitter": SOUTH_MAC}).json()
    assert (receiver["state"], list_link_states(receiver)) == ("poor", [("South", "poor", 5)])


def test_foreign_transmitter_does_not_hide_poor_link(report_streams):
    assert report_streams(make_stream_report(FOREIGN_MAC), make_stream_report(NORTH_MAC, 5))["state"] == "poor"


def test_lost_transmitter_silences_only_its_link(report_streams):
    receiver = report_streams(make_stream_report(NORTH_MAC, 60, silent_s=5), make_stream_report(SOUTH_MAC))
    assert list_link_states(receiver) == [("South", "good", 50), ("North", "silent", 0)]
    assert (receiver["state"], receiver["packet_rate"]) == ("good", 50)


def test_link_with_several_unnamed_senders_is_not_good(report_streams):
    receiver = report_streams(make_stream_report("", foreign_share=0.1))
    assert (receiver["state"], list_link_states(receiver)) == ("poor", [(None, "poor", 50)])
    assert "Several transmitters" in receiver["diagnosis"]


def test_mesh_node_that_only_transmits_is_good(report_streams, site):
    receiver = report_streams(hardware_id=f"mesh:{FOREIGN_MAC}", mac=FOREIGN_MAC)
    assert (receiver["state"], receiver["links"]) == ("good", [])
    assert site.radios.get(role="transceiver").mac == FOREIGN_MAC


@pytest.mark.parametrize(
    ("mac", "silent_s", "is_registered"), [(NORTH_MAC, None, False), ("", 60, False), ("", None, True)]
)
def test_dead_device_is_not_registered_again(agent_client, site, mac, silent_s, is_registered):
    status = Status([LinkReport("usb:1", silent_s=silent_s, mac=mac)])
    agent_client.post("/api/v1/agent/status/", asdict(status))
    assert site.radios.exists() == is_registered


def test_status_of_released_agent_is_accepted(agent_client, api, site_url):
    body = asdict(Status([LinkReport("usb:1", silent_s=0, streams=[make_stream_report("")])]))
    del body["links"][0]["mac"]
    for key in ("silent_s", "expected_rate", "foreign_share"):
        del body["links"][0]["streams"][0][key]
    assert agent_client.post("/api/v1/agent/status/", body).status_code == 200
    assert api.get(f"{site_url}/receivers/").json()["results"][0]["state"] == "good"


def test_motion_level_is_reported_per_link(agent_client, api, site_url):
    still = make_packets(range(0, 10**6, 50_000), replace(STREAM, transmitter=NORTH_MAC))
    still.csi[:] = still.csi[0]
    waving = make_packets(still.time_us, replace(STREAM, transmitter=SOUTH_MAC))
    waving.csi[:] = 1 + 0.6 * np.exp(1j * (np.arange(20)[:, None, None, None] + np.arange(8) / 2))
    for packets in (still, waving):
        agent_client.upload_chunk(agent_client.encode_chunk({"usb:1": packets}), time.time_ns() // 1000 - 10**6)
    levels = {link["transmitter"]: link["level"] for link in api.get(f"{site_url}/link-motion/").json()}
    assert levels[NORTH_MAC] == 0 and levels[SOUTH_MAC] > 0.8


def test_motion_level_ignores_noise_gain_and_outliers():
    simulator = Simulator(sample_plan(), Hardware(20, antennas=1, tones=52))
    _, packets = next(iter(simulator.empty(1).read()))
    packets.csi[::2] *= 3
    packets.csi[1] = make_packets([0], packets.stream).csi[0]
    packets.csi[2] = np.nan
    assert compute_motion_level(packets) < 0.3
