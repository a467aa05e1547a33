import json
import re
import uuid
from dataclasses import replace

import pytest
from django.utils import timezone
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from sites.alerts.models import Broker
from sites.alerts.services import update_presence
from sites.alerts.tasks import publish_brokers
from sites.live.estimates import RoomStatus
from sites.plans.models import Building, Site
from tests.sites.history import HOSTILE_NAMES, add_rooms, make_frames
from tests.support import servers

pytestmark = pytest.mark.slow  # starts Mosquitto


class Subscriber:
    """An MQTT client that records the messages about one site."""

    def __init__(self, port, site):
        self.topics, self.site, self.client = {}, site, Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda client, data, message: self.topics.update(
            {message.topic: message.payload.decode()}
        )
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#")
        self.get_latest_payloads()

    def get_latest_payloads(self):
        """Return each topic's last payload, after all messages published so far have arrived."""
        sentinel_topic = f"mark/{uuid.uuid4()}"
        self.client.publish(sentinel_topic, "")
        while sentinel_topic not in self.topics:
            assert self.client.loop() == 0
        site_keys = (str(self.site.id), self.site.id.hex)
        return {
            topic: payload
            for topic, payload in self.topics.items()
            if payload and any(key in topic for key in site_keys)
        }

    def get_sensor_states(self):
        """Return the state of each discovered sensor by name, as Home Assistant would show it."""
        latest = self.get_latest_payloads()
        configs = [json.loads(payload) for topic, payload in latest.items() if topic.endswith("/config")]
        return {
            config["name"]: latest[config["state_topic"]] if latest[config["availability_topic"]] == "online" else None
            for config in configs
        }


@pytest.fixture
def subscriber(mosquitto_port, site):
    subscriber = Subscriber(mosquitto_port, site)
    yield subscriber
    subscriber.client.disconnect()


@pytest.fixture
def add_broker(api, organisation, mosquitto_port, loopback_allowed):
    def create_broker(**fields):
        url = f"/api/v1/organisations/{organisation.id}/brokers/"
        response = api.post(url, {"host": "127.0.0.1", "port": mosquitto_port, "tls": False, **fields})
        assert response.status_code == 201, response.content
        return f"{url}{response.json()['id']}/"

    return create_broker


def test_discovery_and_state_topics_track_occupancy(site, rooms, subscriber, add_broker, run_live):
    add_rooms(site, "Not sensed")
    add_broker()
    assert subscriber.get_sensor_states() == {"Anyone in": None, "Kitchen": None, "Office": None, "Not sensed": None}
    topic = f"homeassistant/binary_sensor/roomwave_{site.id.hex}/{rooms[0].id.hex}/config"
    config = json.loads(subscriber.get_latest_payloads()[topic])
    assert (config["device_class"], config["device"]["name"]) == ("occupancy", f"First floor, {site.building.name}")
    assert config["state_topic"] == f"roomwave/{site.id}/{rooms[0].id}/state"

    run_live(1, rooms[0])
    assert subscriber.get_sensor_states() == {"Anyone in": "ON", "Kitchen": "ON", "Office": "OFF", "Not sensed": None}
    run_live(4)
    assert subscriber.get_sensor_states()["Kitchen"] == "ON"
    run_live(1)
    assert subscriber.get_sensor_states() == {"Anyone in": "OFF", "Kitchen": "OFF", "Office": "OFF", "Not sensed": None}

    run_live(30, None)
    publish_brokers()
    assert set(subscriber.get_sensor_states().values()) == {None}
    run_live(1)
    assert subscriber.get_sensor_states()["Kitchen"] == "OFF"


def test_attributes_hold_probability_and_people(site, rooms, subscriber, add_broker):
    add_broker()
    [frame] = make_frames(int(timezone.now().timestamp()), 1)
    update_presence(site, [replace(frame, rooms={rooms[0].id: RoomStatus("occupied", 0.97, 2)})])
    assert subscriber.get_sensor_states() == {"Anyone in": "ON", "Kitchen": "ON", "Office": None}
    payload = subscriber.get_latest_payloads()[f"roomwave/{site.id}/{rooms[0].id}/attributes"]
    assert json.loads(payload) == {"probability": 0.97, "people": 2}


def test_device_names_distinguish_sites_by_building(subscriber, add_broker):
    for name in ("Harbour House", "Mill Court"):
        Site.objects.create(name="Floor 1", building=Building.objects.create(name=name))
    add_broker()
    subscriber.get_latest_payloads()
    configs = [json.loads(payload) for topic, payload in subscriber.topics.items() if topic.endswith("/config")]
    assert {config["device"]["name"] for config in configs} >= {"Floor 1, Harbour House", "Floor 1, Mill Court"}


def test_late_subscriber_receives_retained_discovery(mosquitto_port, site, rooms, add_broker):
    add_broker()
    late_subscriber = Subscriber(mosquitto_port, site)
    assert set(late_subscriber.get_sensor_states()) == {"Anyone in", "Kitchen", "Office"}
    late_subscriber.client.disconnect()


def test_deleting_room_or_broker_clears_retained_topics(api, rooms, subscriber, add_broker):
    broker = add_broker()
    rooms[0].delete()
    publish_brokers()
    assert set(subscriber.get_sensor_states()) == {"Anyone in", "Office"}
    api.delete(broker)
    assert subscriber.get_latest_payloads() == {}


def test_deleting_site_clears_retained_topics(site, rooms, subscriber, add_broker):
    add_broker(site=site.id)
    assert subscriber.get_sensor_states()
    Site.objects.filter(id=site.id).delete()
    assert subscriber.get_latest_payloads() == {}


def test_topics_contain_no_room_names(site, subscriber, add_broker):
    add_rooms(site, *HOSTILE_NAMES)
    add_broker()
    assert set(subscriber.get_sensor_states()) == {"Anyone in", *HOSTILE_NAMES}
    assert all(re.fullmatch(r"[a-z0-9_/-]+", topic) for topic in subscriber.get_latest_payloads())


def test_site_broker_receives_no_messages_of_other_sites(make_site, rooms, subscriber, add_broker, run_live):
    add_broker(site=make_site().id)
    run_live(1, rooms[0])
    assert subscriber.get_latest_payloads() == {}


def test_private_broker_address_is_rejected_by_default(api, settings, rooms, subscriber, add_broker):
    settings.ALLOWED_PRIVATE_NETWORKS = []
    assert "private network" in api.get(add_broker()).json()["error"]
    assert subscriber.get_latest_payloads() == {}


def test_publishing_resumes_after_broker_recovers(api, mosquitto_port, rooms, subscriber, add_broker):
    broker = add_broker(port=servers.find_free_port())
    assert "Could not connect" in api.post(f"{broker}test/").json()["error"]
    Broker.objects.update(port=mosquitto_port)
    publish_brokers()
    assert (api.get(broker).json()["error"], len(subscriber.get_sensor_states())) == ("", 3)


def test_broker_password_is_write_only_and_cleared_on_host_change(api, settings, in_organisation, add_broker):
    settings.ALLOWED_PRIVATE_NETWORKS = []
    broker = add_broker(username="roomwave", password="hunter2")
    assert "password" not in api.patch(broker, {"discovery_prefix": "home"}).json()
    assert Broker.objects.get().password == "hunter2"
    api.patch(broker, {"host": "localhost"})
    assert Broker.objects.get().password == ""
    assert api.patch(broker, {"discovery_prefix": "home/#"}).status_code == 400
