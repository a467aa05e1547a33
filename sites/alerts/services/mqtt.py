"""Publishes room occupancy over MQTT, with Home Assistant discovery. Topics hold only IDs; names go in payloads."""

import json
from collections.abc import Iterator
from contextlib import suppress
from importlib.metadata import version
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from sites.alerts import outbound
from sites.alerts.models import Broker, Presence
from sites.alerts.services.deliveries import format_site_name
from sites.alerts.services.presence import PRESENCE_TTL_S, decode_rooms, get_room_occupancy
from sites.alerts.threaded_task import threaded_task
from sites.occupancy.daily_arrays import SITE_KEY
from sites.plans.models import Site

REPUBLISH_INTERVAL_S = 30
ORIGIN = {"name": "Roomwave", "sw_version": version("roomwave")}


def publish_all(broker: Broker) -> None:
    """Publish discovery and state for every room, and clear the retained topics of deleted rooms."""
    messages = list(_build_messages(broker, broker.site_id, include_discovery=True))
    retained = [topic for topic, _, retain in messages if retain]
    stale_topics = sorted(set(broker.retained) - set(retained))
    if _try_publish(broker, [(topic, "", True) for topic in stale_topics] + messages):
        broker.retained = retained
        Broker.objects.filter(id=broker.id).update(retained=retained)


@threaded_task(Broker, expires=REPUBLISH_INTERVAL_S)
def publish_site(broker: Broker, site_id: str) -> None:
    if not broker.error:
        _try_publish(broker, list(_build_messages(broker, site_id, include_discovery=False)))


def clear_retained_topics(broker: Broker) -> None:
    """Clear the broker's retained topics, ignoring delivery errors."""
    if broker.retained:
        with suppress(outbound.DeliveryError):
            _publish_to_broker(broker, [(topic, "", True) for topic in broker.retained])


def _build_messages(broker: Broker, site_id: UUID | str | None, include_discovery: bool) -> Iterator[outbound.Message]:
    sites = Site.objects.filter(id=site_id) if site_id else Site.objects.all()
    presences = {presence.site_id: presence for presence in Presence.objects.filter(site__in=sites)}
    now = timezone.now().timestamp()
    for site in sites.select_related("building").prefetch_related("zones"):
        presence = presences.get(site.id) or Presence()
        is_live = abs(now - presence.second) <= PRESENCE_TTL_S and not site.paused
        rooms, occupancy = decode_rooms(presence), get_room_occupancy(presence) if is_live else {}
        for key, name in {SITE_KEY: "Anyone in", **{zone.id.hex: zone.name for zone in site.zones.all()}}.items():
            topic = f"roomwave/{site.id}/{key if key == SITE_KEY else UUID(key)}"
            if include_discovery:
                config = json.dumps(_build_discovery_config(site, key, name, topic))
                yield f"{broker.discovery_prefix}/binary_sensor/roomwave_{site.id.hex}/{key}/config", config, True
            if key in occupancy:
                attributes = {"probability": rooms[key].probability, "people": rooms[key].people}
                yield f"{topic}/attributes", json.dumps(attributes), False
                yield f"{topic}/state", "ON" if occupancy[key] else "OFF", False
            yield f"{topic}/availability", "online" if key in occupancy else "offline", True


def _build_discovery_config(site: Site, key: str, name: str, topic: str) -> dict[str, object]:
    return {
        "name": name,
        "unique_id": f"roomwave_{site.id.hex}_{key}",
        "device_class": "occupancy",
        "state_topic": f"{topic}/state",
        "availability_topic": f"{topic}/availability",
        "json_attributes_topic": f"{topic}/attributes",
        # Handles an outage of this server. State is not retained for the same reason: it would go stale.
        "expire_after": 4 * REPUBLISH_INTERVAL_S,
        "device": {
            "identifiers": [f"roomwave_{site.id.hex}"],
            "name": format_site_name(site.name, site.building.name, site.simulated),
            "manufacturer": "Roomwave",
            "configuration_url": f"{settings.PUBLIC_URL}/sites/{site.id}",
        },
        "origin": ORIGIN,
    }


def _try_publish(broker: Broker, messages: list[outbound.Message]) -> bool:
    try:
        _publish_to_broker(broker, messages)
        broker.error, broker.published_at = "", timezone.now()
    except outbound.DeliveryError as error:
        broker.error = str(error)
    Broker.objects.filter(id=broker.id).update(error=broker.error, published_at=broker.published_at)
    return not broker.error


def _publish_to_broker(broker: Broker, messages: list[outbound.Message]) -> None:
    outbound.publish_messages(broker.host, broker.port, broker.tls, broker.username, broker.password, messages)
