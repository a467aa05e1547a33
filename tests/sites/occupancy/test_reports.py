"""Expected values are derived from each test's timeline, not copied from the code's output."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.live.estimates import PersonEstimate
from sites.occupancy.models import Pause
from sites.occupancy.services import aggregate_pending_rows, record_occupancy
from tests.sites.history import HOUR_S, add_rooms, make_frames, make_person, record_timeline, to_unix_time

MONDAY = "2025-03-03"


def test_metrics_of_working_day_with_outage(site, rooms, get_report):
    kitchen, office = rooms
    record_timeline(
        site,
        f"{MONDAY} 07:30",
        (HOUR_S, kitchen),  # until 08:30: only its second half counts
        (HOUR_S // 2,),
        (2 * HOUR_S, office, office),  # 09:00 to 11:00: two people count as one
        (2 * HOUR_S, None),  # outage until 13:00
        (HOUR_S // 2, kitchen, make_person(office, "still")),
        (4 * HOUR_S,),
        (HOUR_S, office),  # 17:30 to 18:30: only its first half counts
    )
    report = get_report(site, MONDAY)

    assert report["Kitchen"]["figures"] == {
        "counted_seconds": 10 * HOUR_S,
        "observed_seconds": 8 * HOUR_S,
        "used_seconds": HOUR_S,
        "visits": 2,
        "dwell_seconds": 1800,
        "utilisation": 1 / 8,
        "observed_share": 0.8,
    }
    assert [report["Office"][key] for key in ("used_seconds", "visits", "dwell_seconds")] == [3 * HOUR_S, 3, HOUR_S]
    assert report["figures"] == {
        "counted_seconds": 20 * HOUR_S,
        "observed_seconds": 16 * HOUR_S,
        "used_seconds": 4 * HOUR_S,
        "visits": 5,
        "dwell_seconds": 2880,
        "utilisation": 0.25,
        "observed_share": 0.8,
    }
    assert report["uptime"] == 0.8
    assert (report["Kitchen"]["rank"], report["Office"]["rank"]) == (1, 2)
    assert report["week"][0][7:19] == [None, 0.25, 0.5, 0.5, None, None, 0.5, 0, 0, 0, 0.25, None]
    assert report["week"][1] == [None] * 24

    whole_day = get_report(site, MONDAY, hours="all")
    assert whole_day["figures"]["used_seconds"] == 5 * HOUR_S
    assert whole_day["Office"]["observed_share"] == 9 / 24
    assert whole_day["uptime"] == 9 / 16.5  # sensing began at 07:30


def test_unknown_time_is_not_empty(site, rooms, get_report):
    record_timeline(site, f"{MONDAY} 08:00", (HOUR_S, rooms[0]), (HOUR_S, PersonEstimate("unknown")))
    report = get_report(site, MONDAY, "2025-03-04")
    assert (report["Kitchen"]["observed_seconds"], report["Kitchen"]["utilisation"]) == (HOUR_S, 1)
    assert [(day["counted_seconds"], day["utilisation"]) for day in report["days"]] == [(72_000, 0.5), (72_000, None)]


def test_working_hours_shift_with_dst(site, rooms, get_report):
    # 06:00 to 07:00 UTC is before work on the Friday, and its first hour on the Monday.
    for day in ("2025-03-28", "2025-03-31"):
        record_timeline(site, f"{day} 06:00Z", (HOUR_S, rooms[0]), (HOUR_S,))
    report = get_report(site, "2025-03-28", "2025-03-31")
    assert report["Kitchen"]["counted_seconds"] == 20 * HOUR_S
    assert [day["used_seconds"] for day in report["days"]] == [0, 0, 0, HOUR_S]
    assert [day["observed_seconds"] / 2 for day in report["days"]] == [HOUR_S, 0, 0, 2 * HOUR_S]
    assert (report["week"][4][8:10], report["week"][0][8:10]) == ([0, None], [0.5, 0])


def test_dst_start_day_has_23_hours(site, rooms, get_report):
    record_timeline(site, "2025-03-30 01:00", (2 * HOUR_S, rooms[0]))  # until 04:00
    report = get_report(site, "2025-03-30", hours="all", room=rooms[0].id)
    assert (report["figures"]["counted_seconds"], report["figures"]["visits"]) == (23 * HOUR_S, 1)
    assert report["week"][6][:5] == [None, 1, None, 1, None]


def test_dst_end_day_has_25_hours(site, rooms, get_report):
    record_timeline(site, "2025-10-26 02:00+02:00", (HOUR_S, rooms[0]), (HOUR_S,))
    report = get_report(site, "2025-10-26", hours="all", room=rooms[0].id)
    assert (report["figures"]["counted_seconds"], report["figures"]["observed_seconds"]) == (25 * HOUR_S, 2 * HOUR_S)
    assert report["week"][6][1:4] == [None, 0.5, None]


@pytest.mark.parametrize("timezone", ["Asia/Kathmandu", "Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"])
def test_days_end_at_local_midnight(make_site, in_organisation, get_report, timezone):
    site = make_site(timezone=timezone)
    record_timeline(site, f"{MONDAY} 23:50", (1800, *add_rooms(site, "Hall")))
    two_day_report = get_report(site, MONDAY, "2025-03-04", hours="all")
    assert ([day["used_seconds"] for day in two_day_report["days"]], two_day_report["figures"]["visits"]) == (
        [600, 1200],
        1,
    )
    second_day_metrics = get_report(site, "2025-03-04", hours="all")["figures"]
    assert (second_day_metrics["used_seconds"], second_day_metrics["visits"]) == (1200, 1)


def test_night_shift_belongs_to_start_day(make_site, in_organisation, get_report):
    site = make_site(working_days=[1], working_start="22:00", working_end="06:00")
    [hall] = add_rooms(site, "Hall")
    for start in (f"{MONDAY} 05:00", f"{MONDAY} 22:00", "2025-03-04 05:00"):
        record_timeline(site, start, (600, hall))
    report = get_report(site, MONDAY, "2025-03-09")
    assert (report["Hall"]["counted_seconds"], report["Hall"]["used_seconds"]) == (8 * HOUR_S, 1200)


def test_holidays_are_excluded_retroactively(api, site, rooms, get_report):
    record_timeline(site, f"{MONDAY} 09:00", (600,))
    record_timeline(site, "2025-03-04 09:00", (600, rooms[0]))
    assert get_report(site, MONDAY, "2025-03-04")["Kitchen"]["utilisation"] == 0.5
    api.patch(f"/api/v1/sites/{site.id}/", {"holidays": [MONDAY]})
    kitchen = get_report(site, MONDAY, "2025-03-04")["Kitchen"]
    assert (kitchen["utilisation"], kitchen["counted_seconds"]) == (1, 10 * HOUR_S)


def test_visits_respect_min_duration_and_max_gap(site, rooms, get_report):
    kitchen = rooms[0]
    transit = [(9, kitchen), (100,)]
    paused = [(60, kitchen), (30,), (60, kitchen), (31,)]
    record_timeline(site, f"{MONDAY} 09:13", *transit, *paused, (10, kitchen), (100,))
    metrics = get_report(site, MONDAY)["Kitchen"]
    assert (metrics["used_seconds"], metrics["visits"], metrics["dwell_seconds"]) == (139, 2, (150 + 10) / 2)


def test_insufficiently_observed_rooms_and_stairs_are_unranked(site, rooms, get_report):
    stairs = add_rooms(site, "Stairs", top_floor=1)
    add_rooms(site, "Cellar")
    record_timeline(site, f"{MONDAY} 08:00", (7 * HOUR_S - 1, rooms[0]), sensed=rooms + stairs)
    record_timeline(site, f"{MONDAY} 16:00", (1,), sensed=[rooms[0], *stairs])
    report = get_report(site, MONDAY)
    assert {room["name"]: (room["rank"], room["unranked"]) for room in report["rooms"]} == {
        "Kitchen": (1, None),
        "Office": (None, "badly_sensed"),
        "Stairs": (None, "stairs"),
        "Cellar": (None, "badly_sensed"),
    }
    assert (report["Cellar"]["observed_share"], report["Cellar"]["utilisation"]) == (0, None)


def test_future_time_and_pending_rows_do_not_reduce_uptime(clock, site, rooms, get_report):
    record_timeline(site, f"{MONDAY} 08:00", (600,))
    clock.set(site, f"{MONDAY} 08:10")
    record_occupancy(site, make_frames(to_unix_time(site, f"{MONDAY} 08:10"), 15, rooms=rooms))
    clock.advance(15)
    report = get_report(site, MONDAY, "2025-03-09")
    assert (report["Kitchen"]["counted_seconds"], report["uptime"]) == (600, 1)


def test_adding_a_room_changes_no_earlier_report(site, rooms, get_report):
    record_timeline(site, f"{MONDAY} 08:00", (8 * HOUR_S, rooms[0]))
    report = get_report(site, MONDAY)
    [annex] = add_rooms(site, "Annex", created_at="2025-03-04 16:00")
    assert get_report(site, MONDAY) == report
    assert get_report(site, MONDAY, room=annex.id)["Annex"]["counted_seconds"] == 0

    record_timeline(site, "2025-03-04 16:00", (HOUR_S, annex), (HOUR_S,))
    two_day_report = get_report(site, MONDAY, "2025-03-04")
    assert two_day_report["days"][0] == report["days"][0]
    assert two_day_report["days"][1]["counted_seconds"] == 22 * HOUR_S
    metrics = [two_day_report["Annex"][key] for key in ("counted_seconds", "observed_share", "utilisation")]
    assert metrics == [2 * HOUR_S, 1, 0.5]


def test_room_with_history_before_its_creation_time_is_reported(site, get_report):
    record_timeline(site, f"{MONDAY} 08:00", (HOUR_S, *add_rooms(site, "Hall", created_at="2028-01-01")))
    assert get_report(site, MONDAY)["Hall"]["observed_share"] == 0.1


def test_pauses_do_not_reduce_uptime(clock, site, rooms, get_report):
    record_timeline(site, f"{MONDAY} 08:00", (HOUR_S,), (2 * HOUR_S, None), (2 * HOUR_S,))
    for start, end in [("06:00", "07:00"), ("09:00", "10:00"), ("13:00", None)]:  # 10:00 to 11:00 is an outage
        start_us, end_us = (
            bound and to_unix_time(site, f"{MONDAY} {bound}") * MICROSECONDS_PER_SECOND for bound in (start, end)
        )
        Pause.objects.create(site=site, start_us=start_us, end_us=end_us)
    clock.set(site, f"{MONDAY} 15:00")
    report = get_report(site, MONDAY)
    assert (report["uptime"], report["Kitchen"]["observed_share"]) == (3 / 4, 3 / 7)


def test_report_includes_renamed_room_and_omits_deleted_room(site, rooms, get_report):
    record_timeline(site, f"{MONDAY} 08:00", (60, *rooms))
    rooms[1].name = "Studio"
    rooms[1].save()
    rooms[0].delete()
    report = get_report(site, MONDAY)
    assert report["Studio"]["used_seconds"] == report["figures"]["used_seconds"] == 60


@pytest.fixture
def building_report_url(site, rooms, make_site):
    """Three sites: one used for 1 of 2 observed room hours, one for 0.5 of 2, and one never sensed."""
    annex = make_site(name="Second floor", building=site.building, timezone="America/New_York", working_end="10:00")
    add_rooms(make_site(name="Third floor", building=site.building), "Attic")
    record_timeline(site, f"{MONDAY} 08:00", (HOUR_S, rooms[0]))
    record_timeline(annex, f"{MONDAY} 08:00", (HOUR_S // 2, *add_rooms(annex, "Lab")), (3 * HOUR_S // 2,))
    return (
        f"/api/v1/organisations/{site.organisation_id}/buildings/{site.building_id}/report/?start={MONDAY}&end={MONDAY}"
    )


def test_building_report_sums_sites(api, building_report_url):
    report = api.get(building_report_url).json()
    assert [site["figures"]["utilisation"] for site in report["sites"]] == [0.5, 0.25, None]
    assert [site["uptime"] for site in report["sites"]] == [0.1, 1, None]
    assert report["figures"] == {
        "counted_seconds": (20 + 2 + 10) * HOUR_S,
        "observed_seconds": 4 * HOUR_S,
        "used_seconds": 1.5 * HOUR_S,
        "visits": 2,
        "dwell_seconds": 2700,
        "utilisation": 0.375,
        "observed_share": 0.125,
    }
    assert report["uptime"] == 3 / 12
    assert report["week"][0][8:10] == [0.5, 0]  # each site in its local time


def test_building_report_includes_only_accessible_sites(client_as, building_report_url, site, make_site):
    assert [usage["id"] for usage in client_as("viewer", sites=[site]).get(building_report_url).json()["sites"]] == [
        str(site.id)
    ]
    assert client_as("viewer", sites=[make_site()]).get(building_report_url).status_code == 404


def test_query_count_is_independent_of_sites_rooms_and_days(api, building_report_url, site, make_site):
    def count_queries(url):
        with CaptureQueriesContext(connection) as captured:
            assert api.get(url).status_code == 200
        return len(captured)

    baseline_count = count_queries(building_report_url)
    for _ in range(3):
        extra_site = make_site(building=site.building)
        record_timeline(extra_site, "2025-03-04 23:59Z", (120, *add_rooms(extra_site, "A", "B")))
    assert count_queries(building_report_url.replace(f"end={MONDAY}", "end=2025-12-31")) == baseline_count


def test_comparison_preserves_requested_order(api, site, rooms, make_site, organisation):
    other, url = make_site(simulated=True), f"/api/v1/organisations/{organisation.id}/comparison/"
    report = api.get(url, {"site": [other.id, site.id], "start": MONDAY, "end": MONDAY}).json()
    assert ([usage["name"] for usage in report["sites"]], report["simulated"]) == ([other.name, site.name], True)
    assert api.get(url, {"site": [site.id, rooms[0].id], "start": MONDAY, "end": MONDAY}).status_code == 404


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        ("2025-03-04", MONDAY, "before the first"),
        ("2020-01-01", MONDAY, "at most 1100 days"),
        ("0001-01-01", "0001-01-02", "between the years"),
        ("03/04/2025", MONDAY, "YYYY-MM-DD"),
    ],
)
def test_invalid_period_returns_400_with_cause(api, site, start, end, cause):
    response = api.get(f"/api/v1/sites/{site.id}/report/", {"start": start, "end": end})
    assert (response.status_code, cause in response.json()["errors"][0]["detail"]) == (400, True)


def test_mostly_uncertain_room_has_null_utilisation(site, rooms, get_report):
    kitchen, office = rooms
    start = to_unix_time(site, f"{MONDAY} 09:00")
    certain_frames = make_frames(start, HOUR_S, kitchen, office, rooms=rooms)
    record_occupancy(
        site,
        certain_frames + make_frames(start + HOUR_S, 2 * HOUR_S, kitchen, rooms=rooms, unknown=[kitchen]),
    )
    aggregate_pending_rows(site)
    report, keys = get_report(site, MONDAY), ("observed_seconds", "used_seconds", "utilisation")
    assert [report["Kitchen"][key] for key in keys] == [HOUR_S, HOUR_S, None]
    assert [report["Office"][key] for key in keys] == [3 * HOUR_S, HOUR_S, 1 / 3]
    kitchen_report = get_report(site, MONDAY, room=kitchen.id)
    assert kitchen_report["days"][0]["utilisation"] is None and report["days"][0]["utilisation"] == 1 / 2
    assert kitchen_report["months"] == [kitchen_report["days"][0] | {"date": "2025-03-01"}]


def test_mostly_uncertain_hour_has_null_utilisation(site, rooms, get_report):
    kitchen, start = rooms[0], to_unix_time(site, f"{MONDAY} 09:00")
    certain_frames = make_frames(start, HOUR_S + 600, kitchen, rooms=[kitchen])
    record_occupancy(
        site,
        certain_frames + make_frames(start + HOUR_S + 600, HOUR_S - 600, kitchen, unknown=[kitchen]),
    )
    aggregate_pending_rows(site)
    assert get_report(site, MONDAY)["week"][0][9:11] == [1, None]
