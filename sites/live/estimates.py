"""Server-side estimate types. Zones are referenced by ID, and positions in private zones are redacted."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from uuid import UUID

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.estimates import Estimate, FrameResult, RoomState, State
from localization.features.timing import FRAME_US
from sites.plans.models import Site
from sites.plans.privacy import PrivateZones


def get_current_time_us() -> int:
    return time.time_ns() // 1000


@dataclass(frozen=True)
class PersonEstimate:
    """The estimate for one person, or for the whole site if `state` is `empty` or `unknown`.

    block_format.py stores the fields by position, so their order is part of the stored format.
    """

    state: State
    person: int | None = None
    zone_id: UUID | None = None
    floor: int | None = None
    x: float | None = None
    y: float | None = None
    z: float | None = None
    radius: float | None = None

    def redact_position(self) -> PersonEstimate:
        return PersonEstimate(self.state, zone_id=self.zone_id, floor=self.floor)


@dataclass(frozen=True)
class RoomStatus:
    state: RoomState
    probability: float | None = None  # that the room is occupied
    people: int | None = None  # None if the radios cannot count, or the room is private


@dataclass(frozen=True)
class FrameEstimate:
    """The estimates of the frame that starts at `time_us` and lasts one frame interval.

    `rooms` is the only source of room states. A room can be occupied without a row in it, and vacant with one.
    """

    time_us: int
    rows: tuple[PersonEstimate, ...]
    rooms: Mapping[UUID, RoomStatus] = field(default_factory=dict)  # an absent zone is unknown

    @property
    def second(self) -> int:
        return self.time_us // MICROSECONDS_PER_SECOND

    @property
    def starts_second(self) -> bool:
        """Whether this is the first frame of its second. Playback and history store the room states of these."""
        return self.time_us % MICROSECONDS_PER_SECOND < FRAME_US

    @property
    def people(self) -> list[PersonEstimate]:
        return [row for row in self.rows if row.state in ("moving", "still")]

    @property
    def is_known(self) -> bool:
        return self.rows[0].state != "unknown" or bool(self.known_zone_ids)

    @property
    def known_zone_ids(self) -> list[UUID]:
        return [zone_id for zone_id, room in self.rooms.items() if room.state != "unknown"]

    @property
    def occupied_zone_ids(self) -> list[UUID]:
        return [zone_id for zone_id, room in self.rooms.items() if room.state == "occupied"]


class SiteZones:
    """A site's current zones, which may differ from the zones that a model was trained on."""

    def __init__(self, site: Site) -> None:
        zones = list(site.zones.all())
        self.names = {zone.pk: zone.name for zone in zones}
        self._private_zones = PrivateZones(zones)
        self._private_zone_ids = [zone.pk for zone in zones if zone.private]

    def build_frames(self, results: Iterable[FrameResult], zone_ids: dict[str, str]) -> list[FrameEstimate]:
        """Convert `results` to redacted frames. `zone_ids` maps the producing model's zone names to IDs."""
        ids_by_name = {name: zone_id for name, text in zone_ids.items() if (zone_id := UUID(text)) in self.names}
        return [self.redact_frame(_build_frame(result, ids_by_name)) for result in results]

    def redact_frame(self, frame: FrameEstimate) -> FrameEstimate:
        """Remove the positions and people counts of private zones."""
        private_rooms = {
            zone_id: replace(frame.rooms[zone_id], people=None)
            for zone_id in self._private_zone_ids
            if zone_id in frame.rooms
        }
        rooms = {**frame.rooms, **private_rooms} if private_rooms else frame.rooms
        return FrameEstimate(frame.time_us, tuple(map(self._redact_if_private, frame.rows)), rooms)

    def _redact_if_private(self, person: PersonEstimate) -> PersonEstimate:
        is_private = self._private_zones.contains_position(person.zone_id, person.floor, person.x, person.y)
        return person.redact_position() if is_private else person


def _build_frame(result: FrameResult, ids_by_name: dict[str, UUID]) -> FrameEstimate:
    rooms = {
        ids_by_name[room.zone]: RoomStatus(room.state, room.probability, room.people)
        for room in result.rooms
        if room.zone in ids_by_name
    }
    rows = tuple(_build_person(estimate, ids_by_name) for estimate in result.estimates)
    return FrameEstimate(round(result.time * MICROSECONDS_PER_SECOND), rows, rooms)


def _build_person(estimate: Estimate, ids_by_name: dict[str, UUID]) -> PersonEstimate:
    position = (estimate.floor, estimate.x, estimate.y, estimate.z, estimate.radius)
    return PersonEstimate(estimate.state, estimate.person, ids_by_name.get(estimate.zone or ""), *position)
