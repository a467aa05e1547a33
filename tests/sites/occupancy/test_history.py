import random
import re
from datetime import date

import pytest

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.features.timing import FRAME_US
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus
from sites.occupancy import tasks
from sites.occupancy.models import Day, PendingOccupancy
from sites.occupancy.services import (
    aggregate_pending_rows,
    delete_expired_history,
    find_unobserved_periods,
    get_stored_bytes,
    iter_history_rows,
    record_occupancy,
)
from sites.occupancy.services.aggregation import Period
from sites.occupancy.services.reports import build_report
from tests.sites.history import make_frames, make_person, record_timeline, to_unix_time

MONDAY = "2025-03-03"


@pytest.mark.parametrize("seed", range(5))
def test_metrics_are_independent_of_frame_order_and_batching(site, rooms, seed):
    """The timeline crosses midnight UTC, a `Day` row boundary. A regular expression is the oracle for visits."""
    rng, kitchen, start = random.Random(seed), rooms[0], to_unix_time(site, f"{MONDAY} 23:40Z")
    states = "".join(rng.choice("ue?") * rng.choice([1, 4, 9, 10, 29, 30, 31, 70]) for _ in range(120))
    people = {"u": [kitchen], "e": [], "?": [PersonEstimate("unknown")]}
    timeline = [
        make_frames(start + offset_s, 1, *people[state], rooms=[kitchen])[0] for offset_s, state in enumerate(states)
    ]
    split_indices = sorted(rng.sample(range(len(states)), 20))
    batches = [
        timeline[start_index:end_index]
        for start_index, end_index in zip([0, *split_indices], [*split_indices, None], strict=True)
    ]
    for batch in rng.sample(batches + batches[:3], len(batches) + 3):
        record_occupancy(site, batch)
        if rng.random() < 0.6:
            aggregate_pending_rows(site)
    aggregate_pending_rows(site)

    metrics = build_report([site], Period(date(2025, 3, 3), date(2025, 3, 4), working_hours=False), kitchen).metrics
    visits = [len(visit) for visit in re.findall("u(?:[^u]{0,30}u)*", states) if len(visit) >= 10]
    assert (metrics.observed_seconds, metrics.used_seconds) == (len(states) - states.count("?"), states.count("u"))
    assert (metrics.visits, metrics.visit_seconds) == (len(visits), sum(visits))


@pytest.mark.parametrize("site_state", ["moving", "unknown"])
def test_history_follows_room_states_and_not_positions(site, rooms, get_report, site_state):
    kitchen, office = rooms
    states = {kitchen.id: RoomStatus("vacant"), office.id: RoomStatus("occupied")}
    row = make_person(kitchen) if site_state == "moving" else PersonEstimate("unknown")
    start_us = to_unix_time(site, f"{MONDAY} 09:00") * MICROSECONDS_PER_SECOND
    record_occupancy(site, [FrameEstimate(start_us + index * FRAME_US, (row,), states) for index in range(40)])
    aggregate_pending_rows(site)
    report = get_report(site, MONDAY)
    seconds = [(report[name]["observed_seconds"], report[name]["used_seconds"]) for name in ("Kitchen", "Office")]
    assert seconds == [(10, 0), (10, 10)]


def test_recording_one_second_runs_one_query(site, rooms, django_assert_num_queries):
    states = {rooms[0].id: RoomStatus("occupied")}
    frames = [FrameEstimate(frame * FRAME_US, (make_person(rooms[0]),), states) for frame in range(4)]
    with django_assert_num_queries(1):
        record_occupancy(site, frames[:2])
        record_occupancy(site, frames[2:])


def test_backfill_fills_gaps_without_overwriting_observed_seconds(site, rooms, get_report):
    start = to_unix_time(site, f"{MONDAY} 09:00") * MICROSECONDS_PER_SECOND
    record_timeline(site, f"{MONDAY} 09:00", (60,), (60, None), (60,))
    assert find_unobserved_periods(site, start, start + 180 * MICROSECONDS_PER_SECOND) == [
        (start + 60_000_000, start + 120_000_000)
    ]
    record_timeline(site, f"{MONDAY} 09:00", (180, rooms[0]))
    assert find_unobserved_periods(site, start, start + 180 * MICROSECONDS_PER_SECOND) == []
    assert get_report(site, MONDAY)["Kitchen"]["used_seconds"] == 60


def test_periodic_task_aggregates_pending_rows(site, rooms):
    record_occupancy(site, make_frames(to_unix_time(site, MONDAY), 5, rooms=rooms))
    tasks.aggregate_sites()
    assert (PendingOccupancy.objects.count(), Day.objects.count()) == (0, 1)


def test_history_export_lists_intervals_in_local_time(site, rooms):
    rooms[0].name = "=1+1"
    rooms[0].save()
    record_timeline(site, f"{MONDAY} 09:00", (60, rooms[0]), (60, None), (60,), sensed=rooms[:1])
    assert list(iter_history_rows(site)) == [
        ("room", "state", "start", "end"),
        ("'=1+1", "used", f"{MONDAY}T09:00:00+01:00", f"{MONDAY}T09:01:00+01:00"),
        ("'=1+1", "empty", f"{MONDAY}T09:02:00+01:00", f"{MONDAY}T09:03:00+01:00"),
    ]


@pytest.fixture
def get_heat_map(api, site):
    def request_heat_map(hours="working"):
        query = {"start": MONDAY, "end": "2025-03-04", "hours": hours}
        return api.get(f"/api/v1/sites/{site.id}/report/heat/", query).json()

    return request_heat_map


def test_heat_map_sums_seconds_per_cell(site, rooms, get_heat_map):
    desk, door = make_person(rooms[0], x=1.1, y=2.4), make_person(rooms[1], x=-0.2, y=0.6)
    record_timeline(site, f"{MONDAY} 07:59", (120, desk), (30, desk, door))
    record_timeline(site, "2025-03-04 09:00", (10, door))
    assert get_heat_map() == {
        "cells": [[0, -0.25, 0.75, 40], [0, 1.25, 2.25, 90]],
        "cell_size": 0.5,
        "kept_from": MONDAY,
        "kept_days": 7,
    }
    assert get_heat_map("all")["cells"][1][3] == 150


@pytest.mark.parametrize(("private_index", "polygon"), [(0, None), (1, [[0, 0], [3, 0], [3, 3], [0, 3]])])
def test_heat_map_excludes_zones_made_private_later(site, rooms, get_heat_map, private_index, polygon):
    record_timeline(site, f"{MONDAY} 09:00", (10, rooms[0]))
    rooms[private_index].private, rooms[private_index].polygon = True, polygon
    rooms[private_index].save()
    assert get_heat_map()["cells"] == []


def test_zero_position_retention_stores_no_heat_data(site, rooms, get_heat_map):
    site.position_retention_days = 0
    record_timeline(site, f"{MONDAY} 09:00", (10, rooms[0]))
    assert get_heat_map()["cells"] == []


def test_heat_data_and_history_expire_by_separate_retentions(clock, site, rooms, get_heat_map, get_report):
    record_timeline(site, f"{MONDAY} 09:00", (10, rooms[0]))
    clock.set(site, "2025-03-09 12:00")
    delete_expired_history(site)
    assert get_heat_map()["cells"]
    clock.set(site, "2025-03-10 12:00")
    delete_expired_history(site)
    assert (get_heat_map()["cells"], get_report(site, MONDAY)["figures"]["used_seconds"]) == ([], 10)
    assert get_stored_bytes(site) > 0
    site.history_retention_days = 6
    delete_expired_history(site)
    assert (get_report(site, MONDAY)["figures"]["observed_seconds"], get_stored_bytes(site)) == (0, 0)
