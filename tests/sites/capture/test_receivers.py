from datetime import timedelta

import pytest
from django.utils import timezone

from sites.capture import services
from sites.capture.models import Agent, Receiver
from sites.capture.services import receivers
from sites.plans.services import add_radio
from tests.sites.capture.conftest import CLOCK_OFFSET_US


@pytest.fixture
def get_links(api, site_url):
    return lambda: {link["hardware_id"]: link for link in api.get(f"{site_url}/receivers/").json()["results"]}


@pytest.fixture
def patch_receiver(api, site_url):
    return lambda link, **fields: api.patch(f"{site_url}/receivers/{link['id']}/", fields)


def list_block_times(site):
    return [
        (radio.name, int(block.time_us[0]) - CLOCK_OFFSET_US)
        for radio, block in services.read_range(site, 0, 2 * CLOCK_OFFSET_US)
    ]


def test_reported_receiver_is_listed_unplaced_with_health(agent_client, get_links, api, site_url):
    agent_client.report_status("usb:1", problems=["Nothing has arrived."], clock_error_s=-2, dropped_packets=7)
    expected = {"name": "Receiver", "placed": False, "state": "good", "packet_rate": 100, "longest_gap_s": 0.01}
    assert get_links()["usb:1"].items() >= (expected | {"rssi": -50, "channel": 6, "skipped": 0}).items()
    [agent] = api.get(f"{site_url}/agents/").json()["results"]
    expected = {"online": True, "problems": ["Nothing has arrived."], "clock_error_s": -2, "dropped_packets": 7}
    assert agent.items() >= expected.items()


def test_diagnosis_distinguishes_poor_silent_and_offline(agent_client, get_links):
    def get_diagnosis():
        return "{state}: {diagnosis}".format(**get_links()["usb:1"])

    stale_time = timezone.now() - timedelta(minutes=1)
    agent_client.report_status("usb:1", step_us=200_000)
    assert get_diagnosis().startswith("poor: Too few packets")
    Receiver.objects.update(reported_at=stale_time)
    assert get_diagnosis().startswith("silent: Its agent no longer finds")
    Agent.objects.update(last_seen=stale_time)
    assert get_diagnosis().startswith("offline") and get_links()["usb:1"]["packet_rate"] == 0


def test_same_hardware_id_on_two_agents_creates_two_radios(make_agent_client, site):
    for _ in range(2):
        make_agent_client().report_status("usb:1-1.2")
    assert site.radios.count() == 2


def test_receiver_matches_radio_by_name_or_mac(agent_client, get_links, site):
    add_radio(site, "Hall", "receiver")
    add_radio(site, "Attic", "receiver", mac="f4:12:fa:00:00:01")
    agent_client.report_status("hall", "usb:F4:12:FA:00:00:01")
    assert {link["name"] for link in get_links().values()} == {"Hall", "Attic"}


def test_replacement_device_inherits_radio_and_history(agent_client, get_links, patch_receiver, site):
    agent_client.send_packets([1], "usb:dead")
    site.radios.update(name="Hall", position=[1, 2])
    agent_client.send_packets([2], "usb:new")
    assert patch_receiver(get_links()["usb:new"], radio=get_links()["usb:dead"]["radio"]).json()["placed"]
    agent_client.send_packets([3], "usb:new")
    assert list_block_times(site) == [("Hall", 1), ("Hall", 2), ("Hall", 3)]
    assert list(get_links()) == ["usb:new"] and site.radios.count() == 1


def test_moved_device_leaves_chunks_with_previous_radio(agent_client, get_links, patch_receiver, site):
    agent_client.send_packets([1])
    site.radios.update(name="Hall", position=[1, 2])
    patch_receiver(get_links()["usb:1"], radio=add_radio(site, "Attic", "receiver").pk)
    agent_client.send_packets([2])
    assert list_block_times(site) == [("Hall", 1), ("Attic", 2)]


def test_pinning_sets_mac_of_planned_transmitter(agent_client, get_links, patch_receiver, site):
    router = add_radio(site, "Router", "transmitter")
    agent_client.report_status("usb:1")
    link = get_links()["usb:1"]
    assert patch_receiver(link, transmitter="02-00-5E-10-20-30").json()["state"] == "good"
    router.refresh_from_db()
    assert router.mac == "02:00:5e:10:20:30"
    assert "is not heard" in patch_receiver(link, transmitter="02:00:00:00:00:09").json()["diagnosis"]
    assert patch_receiver(link, transmitter="").json()["transmitter"] == ""
    assert (
        patch_receiver(link, transmitter="router").status_code
        == patch_receiver(link, radio=router.pk).status_code
        == 400
    )


def test_receiver_count_per_agent_is_limited(agent_client, site, monkeypatch):
    monkeypatch.setattr(receivers, "MAX_RECEIVERS", 2)
    agent_client.report_status("udp:1", "udp:2", "udp:3")
    agent_client.send_packets([1], "udp:4")
    assert site.radios.count() == 2
