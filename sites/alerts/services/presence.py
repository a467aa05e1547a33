"""Running per-room presence state. Only live frames update it, so backfill never raises an alert."""

from typing import NamedTuple

from sites.alerts.models import Presence
from sites.live.estimates import FrameEstimate, RoomStatus
from sites.occupancy.daily_arrays import SITE_KEY
from sites.occupancy.timeline import MAX_VISIT_GAP_S

OCCUPANCY_HOLD_S = 5  # debounce: a room stays occupied this long, so that lights do not flicker
PRESENCE_TTL_S = 20


class RoomPresence(NamedTuple):
    """Stored in `Presence.rooms` as a list, so the field order is part of the stored format."""

    entered_at_s: int = 0  # Unix time at which the latest visit started
    last_seen_s: int = 0  # Unix time of the latest occupied second
    empty_duration_s: int = 0  # both durations count known seconds only, so unknown time neither adds nor resets
    motionless_duration_s: int = 0
    is_known: bool = True  # in the latest frame, as are the next two fields
    probability: float | None = None
    people: int | None = None


def decode_rooms(presence: Presence) -> dict[str, RoomPresence]:
    return {key: RoomPresence(*values) for key, values in presence.rooms.items()}


def apply_frame(presence: Presence, frame: FrameEstimate) -> None:
    """Advance every room by one second. Occupancy comes from the room states, and motion from the tracked people."""
    statuses = {zone_id.hex: status for zone_id, status in frame.rooms.items()} | {SITE_KEY: _get_site_status(frame)}
    moving_zone_ids = [person.zone_id for person in frame.people if person.state == "moving"]
    moving_keys = {zone_id.hex for zone_id in moving_zone_ids if zone_id} | ({SITE_KEY} if moving_zone_ids else set())
    rooms = decode_rooms(presence)
    presence.second = frame.second
    presence.rooms = {
        key: tuple(
            _advance_room(
                rooms.get(key, RoomPresence()),
                statuses.get(key, RoomStatus("unknown")),
                key in moving_keys,
                frame.second,
            )
        )
        for key in rooms.keys() | statuses.keys()
    }


def _get_site_status(frame: FrameEstimate) -> RoomStatus:
    """The site is occupied if a room is, or if a person is tracked where no room state contradicts it.

    Otherwise it is unknown while a room is undecided. A room without a probability is not sensed, and is ignored.
    """
    if frame.occupied_zone_ids or any(person.zone_id not in frame.known_zone_ids for person in frame.people):
        return RoomStatus("occupied")
    is_undecided = any(room.state == "unknown" and room.probability is not None for room in frame.rooms.values())
    return RoomStatus("unknown" if is_undecided else "vacant")


def _advance_room(room: RoomPresence, status: RoomStatus, has_motion: bool, second: int) -> RoomPresence:
    entered_at_s, last_seen_s, empty_duration_s, motionless_duration_s, *_ = room
    is_known = status.state != "unknown"
    if status.state == "occupied":
        if second - last_seen_s - 1 > MAX_VISIT_GAP_S:
            entered_at_s = second
        last_seen_s, empty_duration_s = second, 0
    elif is_known:
        empty_duration_s += 1
    motionless_duration_s = 0 if has_motion else motionless_duration_s + is_known
    return RoomPresence(
        entered_at_s, last_seen_s, empty_duration_s, motionless_duration_s, is_known, status.probability, status.people
    )


def get_room_occupancy(presence: Presence) -> dict[str, bool]:
    """Return, for each known room, whether it was occupied within the last `OCCUPANCY_HOLD_S`."""
    return {
        key: presence.second - room.last_seen_s < OCCUPANCY_HOLD_S
        for key, room in decode_rooms(presence).items()
        if room.is_known
    }
