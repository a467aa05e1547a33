from dataclasses import replace

import pytest
from django.utils import timezone

from sites.alerts.services import delete_expired_alerts, update_presence
from sites.capture.models import Agent, Receiver
from sites.live.estimates import RoomStatus
from sites.pipeline.retention.pauses import set_paused
from sites.plans.models import Radio
from sites.training.models import TrainedModel, TrainingJob
from tests.sites.history import make_frames, make_person, record_timeline, to_unix_time

MONDAY = "2025-03-03"


def test_visit_outside_hours_raises_one_alert(clock, site, rooms, run_live, add_rule, list_alerts):
    kitchen, office = rooms
    clock.set(site, f"{MONDAY} 17:59")
    add_rule("outside_hours")
    run_live(60, kitchen)
    assert list_alerts() == []
    run_live(60, kitchen)
    run_live(120)
    run_live(30, office)
    run_live(600, None)
    run_live(30, office)
    [alert] = list_alerts()
    assert alert["message"] == "Someone has been in Kitchen outside hours. The visit began Mon 3 Mar, 17:59 CET."
    assert alert["ended_at"] is None

    run_live(315)
    run_live(30, office)
    assert [alert["ended_at"] is None for alert in list_alerts()] == [False, True]


def test_rule_uses_its_zone_schedule_and_duration(clock, site, rooms, run_live, add_rule, list_alerts):
    kitchen, office = rooms
    clock.set(site, f"{MONDAY} 12:00")
    add_rule("outside_hours", zone=office.id, minutes=1, weekdays=[1], start="06:00", end="11:30")
    run_live(90, kitchen)
    run_live(45, office)
    assert list_alerts() == []
    run_live(15, office)
    assert len(list_alerts()) == 1


def test_brief_detection_is_ignored_and_visit_between_checks_alerts(
    clock, site, rooms, run_live, add_rule, list_alerts
):
    site.holidays = [MONDAY]
    site.save()
    clock.set(site, f"{MONDAY} 12:00")
    add_rule("outside_hours")
    run_live(3, rooms[0])
    run_live(60)
    assert list_alerts() == []
    second = to_unix_time(site, f"{MONDAY} 12:01:03")
    update_presence(site, make_frames(second, 10, rooms[0], rooms=rooms) + make_frames(second + 10, 5, rooms=rooms))
    clock.advance(15)
    run_live(15)
    assert len(list_alerts()) == 1


def test_backfill_raises_no_alert(clock, site, rooms, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 22:00")
    add_rule("outside_hours")
    run_live(60, None)
    record_timeline(site, f"{MONDAY} 22:00", (60, rooms[0]))
    run_live(30)
    assert list_alerts() == []


def test_no_movement_counts_observed_time_only(clock, site, rooms, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 12:00")
    add_rule("no_movement", zone=rooms[0].id, minutes=2)
    run_live(15, rooms[0])
    run_live(60, make_person(rooms[0], "still"), rooms[1])
    run_live(300, None)
    run_live(45)
    assert list_alerts() == []
    run_live(120)
    run_live(90, None)
    run_live(30)
    assert [alert["message"] for alert in list_alerts()] == ["No movement has been seen in Kitchen for 2 minutes."]
    run_live(15, rooms[0])
    assert list_alerts()[0]["ended_at"]


def test_no_movement_counts_only_within_schedule(clock, site, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 07:57")
    add_rule("no_movement", minutes=2, weekdays=[1], start="08:00", end="20:00")
    run_live(285)
    assert list_alerts() == []
    run_live(15)
    assert len(list_alerts()) == 1


@pytest.fixture
def mark_seen(site):
    """mark_seen(*names) sets `last_seen` of these receivers to now."""
    agent = Agent.objects.create(site=site, name="Agent")
    for name in ("North", "South", "West"):
        radio = Radio.objects.create(site=site, name=name, role="receiver")
        Receiver.objects.create(site=site, agent=agent, radio=radio, hardware_id=name)
    return lambda *names: Receiver.objects.filter(hardware_id__in=names).update(last_seen=timezone.now())


def test_simultaneously_silent_radios_raise_one_alert(clock, site, mark_seen, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 12:00")
    add_rule("radio_silent", minutes=2)
    mark_seen("North")
    run_live(20, None)
    mark_seen("South")
    run_live(90, None)
    assert list_alerts() == []
    run_live(120, None)
    [alert] = list_alerts()
    assert alert["message"].startswith("Nothing has come from North and South since Mon 3 Mar, 12:00 CET.")
    mark_seen("North")
    run_live(15, None)
    assert [alert["ended_at"] for alert in list_alerts()] == [None]
    mark_seen("South")
    run_live(15, None)
    assert list_alerts()[0]["ended_at"]


def test_paused_site_raises_no_radio_silent_alert(clock, site, mark_seen, run_live, add_rule, list_alerts):
    add_rule("radio_silent", minutes=1)
    mark_seen("North")
    site.paused = True
    site.save()
    run_live(120, None)
    site.paused = False
    site.save()
    run_live(30, None)
    assert list_alerts() == []


def test_ongoing_drift_raises_one_alert(site, run_live, add_rule, list_alerts):
    add_rule("model_drift")
    fields = {"number": 1, "size": 0, "report": {}, "accuracy": 1, "usable": True}
    model = TrainedModel.objects.create(site=site, active=True, drift="North is on another channel.", **fields)
    run_live(30, None)
    model.drift = ""
    model.save()
    run_live(15, None)
    [alert] = list_alerts()
    assert alert["message"].endswith("North is on another channel.")
    assert alert["ended_at"]


def test_each_failed_training_alerts_until_one_succeeds(site, run_live, add_rule, list_alerts):
    def finish_job(status, error=""):
        TrainingJob.objects.create(site=site, status=status, error=error, finished_at=timezone.now())
        run_live(30, None)

    finish_job("failed", "Before the rule.")
    add_rule("training_failed")
    finish_job("failed", "Too few labels.")
    finish_job("cancelled")
    finish_job("failed", "Out of memory.")
    finish_job("succeeded")
    assert [alert["message"] for alert in list_alerts() if alert["ended_at"]] == [
        "Training failed. Too few labels.",
        "Training failed. Out of memory.",
    ]


def test_disabling_rule_ends_alert_and_retention_deletes_it(api, clock, site, run_live, add_rule, list_alerts):
    rule = add_rule("no_movement", minutes=1)
    run_live(75)
    api.patch(rule, {"enabled": False})
    run_live(30)
    assert [bool(alert["ended_at"]) for alert in list_alerts()] == [True]
    api.delete(rule)
    site.history_retention_days = 1
    delete_expired_alerts(site)
    assert len(list_alerts()) == 1
    clock.advance(86_400)
    delete_expired_alerts(site)
    assert list_alerts() == []


@pytest.mark.parametrize(
    ("rule", "field"),
    [
        ({"kind": "radio_silent", "minutes": 0}, "minutes"),
        ({"kind": "no_movement", "weekdays": []}, "weekdays"),
        ({"kind": "no_movement", "minutes": 60, "weekdays": [1], "start": "08:00", "end": "09:00"}, "minutes"),
        ({"kind": "model_drift", "emails": ["a@example.com\nBcc: b@example.com"]}, "emails.0"),
    ],
)
def test_invalid_rule_returns_field_error(api, site, rule, field):
    response = api.post(f"/api/v1/sites/{site.id}/alert-rules/", rule)
    assert [error["attr"] for error in response.json()["errors"]] == [field]


def test_pause_ends_alert_and_next_visit_raises_another(clock, site, rooms, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 22:00")
    add_rule("outside_hours")
    run_live(30, rooms[0])
    set_paused(site, True)
    run_live(60, None)
    set_paused(site, False)
    run_live(15)
    assert [alert["ended_at"] is None for alert in list_alerts()] == [False]
    run_live(30, rooms[0])
    assert [alert["ended_at"] is None for alert in list_alerts()] == [False, True]


def test_no_movement_timer_restarts_after_pause(clock, site, run_live, add_rule, list_alerts):
    add_rule("no_movement", minutes=1)
    run_live(75)
    set_paused(site, True)
    run_live(15, None)
    set_paused(site, False)
    run_live(45)
    assert len(list_alerts()) == 1
    run_live(15)
    assert len(list_alerts()) == 2


def test_visit_after_long_outage_raises_another_alert(clock, site, rooms, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 20:00")
    add_rule("outside_hours")
    run_live(30, rooms[0])
    clock.advance(3600)
    run_live(15, None)
    run_live(30, rooms[0])
    assert [alert["ended_at"] is None for alert in list_alerts()] == [False, True]


def test_deleting_room_ends_alert_and_disables_rule(api, site, rooms, run_live, add_rule, list_alerts):
    kitchen, office = rooms
    rule_url = add_rule("no_movement", zone=kitchen.id, minutes=1)
    run_live(75)
    assert api.delete(f"/api/v1/sites/{site.id}/zones/{kitchen.id}/").status_code == 204
    assert [bool(alert["ended_at"]) for alert in list_alerts()] == [True]
    rule = api.get(rule_url).json()
    assert (rule["enabled"], rule["deleted_zone_name"]) == (False, "Kitchen")
    assert "“Kitchen” was deleted" in api.patch(rule_url, {"enabled": True}).json()["errors"][0]["detail"]
    rule = api.patch(rule_url, {"enabled": True, "zone": office.id}).json()
    assert (rule["enabled"], rule["deleted_zone_name"]) == (True, "")


def test_unknown_second_holds_no_movement_timer(rooms, run_live, add_rule, list_alerts):
    add_rule("no_movement", zone=rooms[0].id, minutes=1)
    run_live(45)
    run_live(1, unknown=rooms)
    run_live(14)
    assert list_alerts() == []
    run_live(1)
    run_live(1, unknown=rooms)
    run_live(15)
    assert [alert["ended_at"] for alert in list_alerts()] == [None]


def test_occupied_room_without_tracked_person_raises_alert(clock, site, rooms, run_live, add_rule, list_alerts):
    clock.set(site, f"{MONDAY} 22:00")
    add_rule("outside_hours")
    frames = make_frames(to_unix_time(site, f"{MONDAY} 22:00"), 15)
    update_presence(site, [replace(frame, rooms={rooms[1].id: RoomStatus("occupied")}) for frame in frames])
    clock.advance(15)
    run_live(1, None)
    assert list_alerts()[0]["message"].startswith("Someone has been in Office")
