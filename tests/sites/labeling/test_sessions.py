import pytest
from rest_framework.test import APIClient

from localization.data.plan import EMPTY
from sites.labeling.services import build_training_dataset
from sites.labeling.tasks import process_unfinished_sessions


def get_status_and_end(phone):
    session = phone.get(phone.session_path)
    return session["status"], session["end"] and session["end"] - phone.clock.start


def test_sessions_accumulate_and_cannot_overlap(phone, clock):
    phone.record_walk("Kitchen")
    phone.start_session()
    assert phone.post("label-sessions").status_code == 409
    phone.send_labels({"zone": "Kitchen"})
    phone.upload_csi()
    coverage = phone.get("coverage")
    assert (coverage["current"]["name"], coverage["sessions"], coverage["walk_seconds"]) == ("Walk 2", 1, 24)
    assert [room["seconds"] for room in coverage["rooms"]] == [0, 2, 0, 0, 0]
    phone.finish_session()
    assert "already covers" in phone.post("label-sessions", start=clock.start + 5).json()["errors"][0]["detail"]


def test_finished_session_accepts_labels_before_its_end(phone, clock):
    phone.start_session()
    clock.advance(60)
    assert phone.finish_session(end=130, sent_at=150) == phone.finish_session()
    assert get_status_and_end(phone) == ("finished", 40)
    inside, after = phone.send_labels(*({"zone": "Hall", "start": clock.start + second} for second in (30, 50)))
    assert (inside["status"], after["status"]) == ("created", "rejected")


@pytest.mark.parametrize("trigger", ["schedule", "finish", "next start"])
def test_idle_session_expires_at_last_label(phone, clock, trigger):
    phone.start_session()
    clock.advance(20)
    phone.send_labels({"zone": "Hall"})
    clock.advance(10)
    phone.send_labels({"client_id": "unclosed", "kind": "empty"})
    clock.advance(1000)
    {
        "schedule": process_unfinished_sessions,
        "finish": phone.finish_session,
        "next start": lambda: phone.post("label-sessions"),
    }[trigger]()
    assert get_status_and_end(phone) == ("expired", 30)
    results = phone.send_labels({"zone": "Hall"}, {"client_id": "unclosed", "end": clock.now})
    assert [result["status"] for result in results] == ["rejected", "rejected"]
    assert phone.get_label_times() == [(20, 21), (30, None)]


def test_delayed_labels_reopen_expired_session(phone, clock):
    phone.start_session()
    clock.advance(700)
    process_unfinished_sessions()
    assert get_status_and_end(phone) == ("expired", 0)
    phone.send_labels(*({"zone": "Hall", "start": clock.start + second} for second in (690, 200, 450)))
    assert get_status_and_end(phone) == ("open", None)
    assert len(phone.get_label_times()) == 3


def test_scheduled_empty_recording_is_used_for_training(phone, clock, site):
    phone.record_walk()
    assert phone.start_session("empty", start=clock.now + 600, duration=12)["status"] == "scheduled"
    assert phone.post(f"{phone.session_path}/finish").status_code == 409
    clock.advance(600)
    phone.upload_csi("empty")
    process_unfinished_sessions()
    assert get_status_and_end(phone) == ("finished", 624)
    assert phone.get("coverage")["empty_seconds"] == 12
    assert [(label.start, label.end) for label in build_training_dataset(site).labels if label.zone == EMPTY] == [
        (0, 12)
    ]


def test_empty_recording_with_motion_is_rejected(phone, site):
    phone.record_walk()
    phone.start_session("empty", duration=12)
    phone.upload_csi("walk")
    process_unfinished_sessions()
    assert "Something moved" in phone.get(phone.session_path)["rejection"]
    assert [recording.name for recording in build_training_dataset(site).recordings] == ["Walk 1"]


def test_empty_recording_is_rejected_after_upload_timeout(phone, clock):
    phone.start_session("empty", duration=12)
    clock.advance(30)
    process_unfinished_sessions()
    assert get_status_and_end(phone) == ("checking", 12)
    clock.advance(60)
    process_unfinished_sessions()
    assert "No signal" in phone.get(phone.session_path)["rejection"]


@pytest.mark.parametrize(
    ("body", "expected_message"),
    [({"start": 600}, "in the future"), ({"start": -90_000}, "no longer kept"), ({"duration": 60}, "Only an empty")],
)
def test_invalid_session_parameters_are_rejected(phone, clock, body, expected_message):
    body = body | {"start": clock.now + body.get("start", 0)}
    assert expected_message in phone.post("label-sessions", **body).json()["errors"][0]["detail"]


def test_signal_loss_is_reported_after_timeout(phone, clock):
    assert phone.get("coverage")["signal"]["warnings"][0].startswith("No radio is connected")
    phone.upload_csi()
    assert phone.get("coverage")["signal"] == {"arriving": True, "receivers": 3, "warnings": []}
    clock.advance(5)
    signal = phone.get("coverage")["signal"]
    assert not signal["arriving"]
    assert [warning.count("receiver") for warning in signal["warnings"]] == [3], (
        "Receivers with the same diagnosis share one warning."
    )


def test_survey_points_cover_all_zones_and_track_completion(phone, clock, site):
    points = phone.get("survey-points")
    assert {point["zone"] for point in points} == {str(zone.pk) for zone in site.zones.all()}
    phone.start_session("survey")
    clock.advance(20)
    phone.send_labels(
        {"kind": "point", "x": points[1]["x"], "y": points[1]["y"], "start": clock.start, "end": clock.now}
    )
    assert [index for index, point in enumerate(phone.get("survey-points")) if point["done"]] == [1]


def test_phone_token_is_limited_to_labelling_one_site(phone, make_site):
    phone.record_walk()
    finished_session_path, link = phone.session_path, phone.post("phone-link").json()
    assert link["url"].endswith(f"/phone/{phone.site.pk}#{link['token']}")
    phone.api = APIClient(headers={"Authorization": f"Bearer {link['token']}"})
    phone.start_session()
    assert phone.api.delete(f"{phone.url}/{phone.session_path}/").status_code == 204
    assert phone.api.delete(f"{phone.url}/{finished_session_path}/").status_code == 403
    assert [phone.post(path).status_code for path in ("phone-link", "zones")] == [403, 403]
    assert phone.api.get(f"/api/v1/sites/{make_site().pk}/coverage/").status_code == 404
