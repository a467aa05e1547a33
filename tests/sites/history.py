"""Test helpers: occupancy history and a frozen clock, both specified in a site's local time."""

from datetime import UTC, datetime, timedelta

import pytest

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus
from sites.occupancy.services import aggregate_pending_rows, record_occupancy
from sites.plans.models import Zone

HOUR_S = 3600
HOSTILE_NAMES = ['=HYPERLINK("x")', "<b>O'Neil & Co</b>", 'Two\r\nBcc: x@example.com, "lines"', "会议室 #1/+ مكتب"]


def add_rooms(site, *names, created_at="2020-01-01", **fields):
    rooms = [Zone.objects.create(site=site, name=name, **fields) for name in names]
    for index, room in enumerate(rooms):
        room.created_at = datetime.fromtimestamp(to_unix_time(site, created_at), UTC) + timedelta(microseconds=index)
        room.save()
    return rooms


def to_unix_time(site, local_time):
    timestamp = datetime.fromisoformat(local_time)
    return int((timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=site.tzinfo)).timestamp())


def make_person(room, state="moving", x=1.1, y=2.1):
    return PersonEstimate(state, 1, room.id, room.floor, x, y)


def make_frames(start, seconds, *people, rooms=(), unknown=()):
    """Return one frame per second. Each of `people` is a `PersonEstimate`, or a room with a moving person.

    Each of `rooms` is occupied if one of `people` is in it, and otherwise vacant. The rooms in `unknown` are unknown.
    """
    rows = tuple(person if isinstance(person, PersonEstimate) else make_person(person) for person in people) or (
        PersonEstimate("empty"),
    )
    occupied_ids = {row.zone_id for row in rows}
    states = {room.id: RoomStatus("occupied" if room.id in occupied_ids else "vacant") for room in rooms}
    states |= {room.id: RoomStatus("unknown") for room in (rooms if rows[0].state == "unknown" else unknown)}
    return [FrameEstimate(second * MICROSECONDS_PER_SECOND, rows, states) for second in range(start, start + seconds)]


def record_timeline(site, start, *segments, sensed=None):
    """Record consecutive `segments` from local time `start`: (seconds, *people), or (seconds, None) for an outage."""
    second, frames, rooms = to_unix_time(site, start), [], sensed or list(site.zones.all())
    for seconds, *people in segments:
        frames += [] if people == [None] else make_frames(second, seconds, *people, rooms=rooms)
        second += seconds
    record_occupancy(site, frames)
    aggregate_pending_rows(site)


@pytest.fixture
def clock(monkeypatch):
    """Freezes Django's clock. It changes only through `set` and `advance`."""

    class Clock(datetime):
        current_time = datetime.now(UTC).replace(microsecond=0)

        @classmethod
        def now(cls, tz=None):
            return cls.current_time

        @classmethod
        def set(cls, site, local_time):
            cls.current_time = datetime.fromtimestamp(to_unix_time(site, local_time), UTC)

        @classmethod
        def advance(cls, seconds):
            cls.current_time += timedelta(seconds=seconds)

    monkeypatch.setattr("django.utils.timezone.datetime", Clock)
    return Clock
