from dataclasses import replace

import pytest

from sites.alerts.models import Presence
from sites.alerts.services import update_presence
from sites.alerts.services.presence import get_room_occupancy
from sites.live.estimates import RoomStatus
from sites.occupancy.daily_arrays import SITE_KEY
from tests.sites.history import make_frames


def test_unchanged_presence_is_saved_once_per_interval(site, rooms, django_assert_num_queries):
    update_presence(site, make_frames(1000, 1, rooms=rooms))
    with django_assert_num_queries(1):
        for second in range(1001, 1006):
            update_presence(site, make_frames(second, 1, rooms=rooms))


@pytest.mark.parametrize(
    ("status", "has_person", "expected_room", "expected_site"),
    [
        (RoomStatus("occupied", 0.9), False, True, True),
        (RoomStatus("vacant", 0.1), True, False, False),
        (RoomStatus("unknown", 0.5), True, None, True),
        (RoomStatus("unknown", 0.5), False, None, None),
        (RoomStatus("unknown"), False, None, False),
    ],
)
def test_occupancy_follows_room_state(site, rooms, status, has_person, expected_room, expected_site):
    [frame] = make_frames(1000, 1, *rooms[:has_person])
    update_presence(site, [replace(frame, rooms={rooms[0].id: status})])
    occupancy = get_room_occupancy(Presence.objects.get())
    assert (occupancy.get(rooms[0].id.hex), occupancy.get(SITE_KEY)) == (expected_room, expected_site)


@pytest.mark.parametrize(("step_back_s", "is_applied"), [(2, False), (3600, True)])
def test_older_frame_is_applied_only_after_clock_step(site, rooms, step_back_s, is_applied):
    update_presence(site, make_frames(10_000, 1, rooms[0], rooms=rooms))
    update_presence(site, make_frames(10_000 - step_back_s, 1, rooms[1], rooms=rooms))
    occupancy = get_room_occupancy(Presence.objects.get())
    assert [occupancy[room.id.hex] for room in rooms] == [not is_applied, is_applied]
