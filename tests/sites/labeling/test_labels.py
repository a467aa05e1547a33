import pytest


@pytest.fixture
def phone(phone, clock):
    """A phone client 100 s into an open walk."""
    phone.start_session()
    clock.advance(100)
    return phone


def get_statuses(results):
    return [result["status"] for result in results]


def test_tap_lasts_one_second_and_accepts_zone_name_or_id(phone, site):
    kitchen = str(site.zones.get(name="Kitchen").pk)
    results = phone.send_labels({"zone": "kitchen "}, {"zone": kitchen.upper(), "start": phone.clock.start + 5})
    assert [result["label"]["zone"] for result in results] == [kitchen, kitchen]
    assert phone.get_label_times() == [(5, 6), (100, 101)]


@pytest.mark.parametrize("clock_error_s", [-86_400 * 365, -7, 3600])
def test_sent_at_corrects_client_clock_error(phone, clock, clock_error_s):
    client_start = clock.start + clock_error_s
    labels = [
        {"kind": "empty", "start": client_start + 50, "end": client_start + 80},
        {"zone": "Hall", "start": client_start + 10},
    ]
    assert get_statuses(phone.send_labels(*labels, sent_at=client_start + 100)) == ["created", "created"]
    assert phone.get_label_times() == [(10, 11), (50, 80)]


def test_retry_is_idempotent_after_undo_or_trim(phone, clock):
    batch = [
        {"client_id": "a", "kind": "point", "x": 1, "y": 1, "start": clock.start + 10, "end": clock.start + 40},
        {"client_id": "b", "zone": "Hall", "start": clock.start + 50},
    ]
    phone.send_labels(*batch)
    assert phone.post(f"{phone.session_path}/undo").json()["client_id"] == "b"
    phone.api.patch(f"{phone.url}/{phone.session_path}/labels/a/", {"end": clock.start + 30})
    assert get_statuses(phone.send_labels(*batch)) == ["duplicate", "duplicate"]
    assert phone.get_label_times() == [(10, 30)]
    assert phone.api.delete(f"{phone.url}/{phone.session_path}/labels/a/").status_code == 204
    assert phone.post(f"{phone.session_path}/undo").status_code == 409


def test_label_and_undo_in_same_batch(phone, clock):
    tap = {"client_id": "a", "zone": "Hall", "start": clock.start + 5}
    assert get_statuses(phone.send_labels(tap, tap | {"undone": True})) == ["created", "updated"]
    assert phone.get_label_times() == []


def test_open_label_is_counted_only_after_closing(phone, clock):
    point_label = {"client_id": "a", "kind": "point", "x": 9, "y": 1, "start": 1000}
    phone.send_labels(point_label, sent_at=1000)
    assert phone.get("coverage")["survey_seconds"] == 0
    clock.advance(23)  # includes 3 s of network latency
    assert get_statuses(phone.send_labels(point_label | {"end": 1020}, sent_at=1020)) == ["updated"]
    assert phone.get_label_times() == [(100, 120)]
    assert {room["name"]: room["seconds"] for room in phone.get("coverage")["rooms"]}["Kitchen"] == 20


def test_finish_closes_only_last_open_label(phone, clock):
    phone.send_labels({"kind": "empty"})
    clock.advance(30)
    phone.send_labels({"kind": "point", "x": 1, "y": 1})
    clock.advance(20)
    phone.finish_session()
    assert phone.get_label_times() == [(100, None), (130, 150)]


@pytest.mark.parametrize(
    ("label", "expected_message"),
    [
        ({"zone": "Kitchn"}, 'the closest is "Kitchen"'),
        ({}, "needs a zone"),
        ({"kind": "point", "x": 1}, "both x and y"),
        ({"kind": "point", "x": 50, "y": 1}, "outside every room"),
        ({"kind": "point", "x": 1, "y": 1, "zone": "Kitchen"}, "outside “Kitchen”"),
        ({"kind": "empty", "zone": "Hall"}, "no room and no point"),
        ({"zone": "Hall", "start": -60}, "60 s before its session"),
        ({"zone": "Hall", "start": 160}, "in the future"),
        ({"kind": "empty", "start": 50, "end": 40}, "end after it starts"),
        ({"kind": "empty", "start": 0, "end": 30}, "Another label says something else"),
        ({"zone": "Hall", "start": 1.8e12}, "not milliseconds"),
        ({"kind": "sitting"}, "kind: "),
        ({"client_id": "a/b", "zone": "Hall"}, "client_id: Use only"),
    ],
)
def test_invalid_label_is_rejected_without_failing_batch(phone, clock, label, expected_message):
    phone.send_labels({"zone": "Hall", "start": clock.start + 10})
    label = label | {key: clock.start + label[key] for key in ("start", "end") if key in label}
    invalid_result, valid_result = phone.send_labels(label, {"zone": "Office"})
    assert (invalid_result["status"], valid_result["status"]) == ("rejected", "created")
    assert expected_message in invalid_result["detail"]
    assert phone.get_label_times() == [(10, 11), (100, 101)]


def test_point_in_overlapping_floors_requires_floor(phone):
    loft = phone.post("zones", name="Loft", floor=1, polygon=[[0, 0], [4, 0], [4, 3], [0, 3]]).json()["id"]
    ambiguous_result, loft_result = phone.send_labels(
        *({"kind": "point", "x": 1, "y": 1, "floor": floor} for floor in (None, 1))
    )
    assert "several floors" in ambiguous_result["detail"]
    assert loft_result["label"]["zone"] == loft


def test_invalid_trim_leaves_label_unchanged(phone, clock):
    phone.send_labels({"client_id": "a", "kind": "empty", "start": clock.start + 10, "end": clock.start + 40})
    assert (
        phone.api.patch(f"{phone.url}/{phone.session_path}/labels/a/", {"start": clock.start + 45}).status_code == 400
    )
    assert phone.get_label_times() == [(10, 40)]


def test_oversized_batch_returns_400(phone):
    assert phone.post(f"{phone.session_path}/labels", labels=[{}] * 1001).status_code == 400


def test_overlapping_taps_count_once(phone, clock):
    phone.send_labels(*({"zone": "Hall", "start": clock.start + 10 + index * 3.4 / 9} for index in range(10)))
    [room] = [room for room in phone.get("coverage")["rooms"] if room["name"] == "Hall"]
    assert (room["seconds"], room["enough"]) == (4.4, False)


def test_coverage_includes_floor_name(phone, site):
    site.floors.update_or_create(level=0, defaults={"name": "Lobby level"})
    assert {room["floor_name"] for room in phone.get("coverage")["rooms"]} == {"Lobby level"}


def test_deleted_label_is_restored_unless_contradicted(phone, clock):
    label_path = f"{phone.session_path}/labels/a"
    phone.send_labels({"client_id": "a", "zone": "Hall", "start": clock.start + 10})
    phone.api.delete(f"{phone.url}/{label_path}/")
    assert [phone.post(f"{label_path}/restore").status_code for _ in range(2)] == [200, 200]
    assert phone.get_label_times() == [(10, 11)]

    phone.api.delete(f"{phone.url}/{label_path}/")
    phone.send_labels({"zone": "Office", "start": clock.start + 10})
    assert "Another label" in phone.post(f"{label_path}/restore").json()["errors"][0]["detail"]
    assert phone.get_label_times() == [(10, 11)]
