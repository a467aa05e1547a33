"""Updates presence and triggers MQTT publishing on each upload."""

from collections.abc import Sequence

from django.core.cache import cache
from django.db.models import Q

from sites.alerts.models import Broker, Presence
from sites.alerts.services.mqtt import publish_site
from sites.alerts.services.presence import apply_frame, get_room_occupancy
from sites.live.estimates import FrameEstimate
from sites.occupancy.services.history import sample_known_seconds
from sites.plans.models import Site

SAVE_INTERVAL_S = 5
MAX_FRAME_REORDERING_S = 15  # an older frame means that the server's clock has stepped back


def update_presence(site: Site, frames: Sequence[FrameEstimate]) -> None:
    """Apply live `frames`; the caller holds the site lock. Duplicate and reordered frames are ignored."""
    if not (sampled_frames := sample_known_seconds(frames)):
        return
    key = f"presence:{site.id}"
    presence: Presence = cache.get(key) or Presence.objects.get_or_create(site_id=site.id)[0]
    last_second, last_states = presence.second, get_room_occupancy(presence)
    for frame in sampled_frames:
        if frame.second < presence.second - MAX_FRAME_REORDERING_S:
            presence.second, presence.rooms = 0, {}
        if frame.second > presence.second:
            apply_frame(presence, frame)
    cache.set(key, presence)

    changed = get_room_occupancy(presence) != last_states or abs(presence.second - last_second) > MAX_FRAME_REORDERING_S
    if changed or presence.second // SAVE_INTERVAL_S > last_second // SAVE_INTERVAL_S:
        Presence.objects.filter(id=presence.id).update(second=presence.second, rooms=presence.rooms)
    if changed:
        # Failing brokers are left to the periodic republish, so that they cannot block the worker.
        for broker_id in Broker.objects.filter(Q(site=None) | Q(site=site), error="").values_list("id", flat=True):
            publish_site.delay_on_commit(str(broker_id), str(site.id))
