from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from sites.alerts.models import Alert
from sites.capture.models import Agent, Receiver
from sites.plans.models import Building, Radio
from sites.training.models import TrainedModel, TrainingJob
from tests.sites.history import add_rooms, clock, record_timeline  # noqa: F401


@pytest.fixture
def get_portfolio(api, in_organisation):
    url = f"/api/v1/organisations/{in_organisation.id}/portfolio/"
    return lambda client=api, **query: client.get(url, query).json()


@pytest.fixture
def make_equipped_site(make_site):
    def create_site(name, silent_minutes=(0, 0), model=None, jobs=(), **fields):
        site = make_site(name=name, **fields)
        agent = Agent.objects.create(site=site, name="Agent")
        for number, minutes in enumerate(silent_minutes):
            radio = Radio.objects.create(site=site, name=number, role="receiver")
            last_seen = timezone.now() - timedelta(minutes=minutes)
            Receiver.objects.create(site=site, agent=agent, radio=radio, hardware_id=number, last_seen=last_seen)
        if model is not False:
            fields = {"number": 1, "size": 0, "report": {}, "accuracy": 1, "usable": True, "active": True}
            TrainedModel.objects.create(site=site, **fields | (model or {}))
        for status in jobs:
            TrainingJob.objects.create(site=site, status=status)
        return site

    return create_site


def test_sites_are_sorted_by_state_severity(get_portfolio, make_equipped_site):
    make_equipped_site("live", jobs=["failed", "succeeded"])
    make_equipped_site("paused", silent_minutes=[9], paused=True)
    make_equipped_site("training", jobs=["failed", "running"])
    make_equipped_site("setting_up", silent_minutes=[], model=False)
    make_equipped_site("outdated", model={"plan_revision": "other"})
    make_equipped_site("drifting", model={"drift": "Another channel."})
    make_equipped_site("training_failed", jobs=["failed"])
    make_equipped_site("radio_silent", silent_minutes=[0, 9])
    make_equipped_site("offline", silent_minutes=[9, 9])
    sites = get_portfolio()["results"]
    assert [site["state"] for site in sites] == [site["name"] for site in sites]
    assert " ".join(site["name"] for site in sites) == (
        "offline radio_silent training_failed drifting outdated setting_up training paused live"
    )
    page = get_portfolio(state=["offline", "paused"], limit=1, offset=1)
    assert (page["count"], page["results"][0]["name"], page["states"]["live"]) == (2, "paused", 1)


def test_site_with_open_alert_sorts_first(get_portfolio, make_equipped_site):
    make_equipped_site("Offline", silent_minutes=[9])
    Alert.objects.create(site=make_equipped_site("Entered"), kind="outside_hours", subjects=[])
    assert [(site["name"], site["open_alerts"]) for site in get_portfolio()["results"]] == [
        ("Entered", 1),
        ("Offline", 0),
    ]


def test_search_matches_site_and_building_case_insensitively(get_portfolio, make_site):
    building = Building.objects.create(name="Ärztehaus")
    for name in ("Floor 10", "Floor 2", "Annex"):
        make_site(name=name, building=building)
    make_site(name="Floor 1")
    assert [site["name"] for site in get_portfolio(search="floor ärzte")["results"]] == ["Floor 2", "Floor 10"]
    assert (get_portfolio(building=building.id)["count"], get_portfolio(search="%")["count"]) == (3, 0)


def test_usage_and_alerts_require_permission(clock, get_portfolio, make_site, client_as):  # noqa: F811
    site = make_site()
    clock.set(site, "2025-03-05 12:00")
    record_timeline(site, "2025-03-03 09:00", (60, *add_rooms(site, "Hall")), (180,))
    Alert.objects.create(site=site, kind="model_drift", subjects=[])
    make_site()
    results_by_role = {
        role: get_portfolio(client_as(role, sites=[site]))["results"] for role in ("manager", "viewer", "labeller")
    }
    assert {
        role: (row["use"] and row["use"]["figures"]["utilisation"], row["open_alerts"])
        for role, [row] in results_by_role.items()
    } == {"manager": (0.25, 1), "viewer": (0.25, None), "labeller": (None, None)}


def test_query_count_is_independent_of_site_count(get_portfolio, make_equipped_site):
    def count_queries():
        with CaptureQueriesContext(connection) as captured:
            get_portfolio()
        return len(captured)

    make_equipped_site("First")
    baseline_count = count_queries()
    for name in "ABC":
        add_rooms(make_equipped_site(name), "Hall")
    assert count_queries() == baseline_count
