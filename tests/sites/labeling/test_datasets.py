import io
import math
from types import SimpleNamespace

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from localization.data.dataset import Label
from localization.errors import InputError
from localization.simulation import Simulator, sample_plan
from sites.capture.services import import_recording
from sites.capture.services.matching import move_receiver
from sites.labeling import services
from sites.labeling.tasks import process_unfinished_sessions

pytestmark = pytest.mark.slow


def list_training_recordings(site):
    return [recording.name for recording in services.build_training_dataset(site).recordings]


def move_router(phone, *position):
    phone.api.patch(f"{phone.url}/radios/{phone.site.radios.get(name='Router').pk}/", {"position": position})


@pytest.fixture
def imported_recording(site):
    return import_recording(site, "walk", Simulator(sample_plan()).walk(5).read(), 10**15)


def test_labels_align_with_packets_after_zone_rename(phone, clock, site):
    phone.start_session()
    clock.advance(5)
    phone.upload_csi()
    phone.send_labels({"zone": "Kitchen", "start": clock.start + 8})
    with pytest.raises(InputError, match="Finish it"):
        list_training_recordings(site)
    phone.finish_session()
    phone.api.patch(f"{phone.url}/zones/{site.zones.get(name='Kitchen').pk}/", {"name": "Canteen"})

    for dataset in services.build_training_dataset(site), services.build_export_datasets(site)[0]:
        first_packet = next(iter(dataset.recordings[0].read()))[1].time_us[0] / 1e6
        (label,) = dataset.labels
        assert (label.zone, label.start - first_packet) == ("Canteen", pytest.approx(3, abs=0.05))
    assert first_packet == 0, "A site folder counts from the first packet."


def test_training_excludes_check_walks_and_sessions_without_data(phone, clock, site):
    phone.record_walk()
    phone.record_walk(kind="check")
    phone.record_walk("Hall", kind="check")
    phone.start_session()
    phone.upload_csi()
    phone.finish_session()
    phone.start_session()
    phone.send_labels({"zone": "Hall"})
    clock.advance(5)
    phone.finish_session()
    assert list_training_recordings(site) == ["Walk 1"]
    assert [label.zone for label in services.build_check_dataset(site).labels] == ["Hall"]
    assert [session["set_aside"]["code"] for session in phone.get("label-sessions")["results"][:2]] == [
        "no_signal",
        "no_labels",
    ]
    assert len(services.build_export_datasets(site)[1].recordings) == 3


def test_channel_change_excludes_earlier_sessions(phone, clock, site):
    phone.record_walk()
    phone.upload_csi(carrier_hz=5.5e9)
    assert "now hears 1x2x30 on channel 100" in phone.get("coverage")["needs_new_walk"]["detail"]
    with pytest.raises(InputError, match="needs a new walk"):
        list_training_recordings(site)
    phone.record_walk(carrier_hz=5.5e9)
    clock.advance(600)
    assert list_training_recordings(site) == ["Walk 2"]
    assert phone.get("coverage")["needs_new_walk"] is None


def test_radio_move_excludes_sessions_until_positions_are_confirmed(phone, site):
    phone.record_walk()
    move_router(phone, 6.3, 4.5)
    assert list_training_recordings(site) == ["Walk 1"]
    move_router(phone, 9, 4.5)
    assert services.get_coverage(site).outdated_message == "“Router” has been moved since."
    phone.post("confirm-radio-places")
    assert list_training_recordings(site) == ["Walk 1"]


def test_first_radio_position_applies_to_earlier_sessions(phone, site):
    site.radios.update(position=None)
    phone.record_walk()
    move_router(phone, 1, 1)
    assert list_training_recordings(site) == ["Walk 1"]
    move_router(phone, 9, 1)
    assert phone.get("coverage")["needs_new_walk"]["code"] == "moved"


def test_added_or_replaced_receiver_excludes_sessions(phone, site):
    phone.record_walk()
    phone.upload_csi(rename={"Office receiver": "Spare"})
    assert services.get_coverage(site).outdated_message == "“Spare” has been added since."
    move_receiver(site.receivers.get(hardware_id="Spare"), site.radios.get(name="Office receiver"))
    assert services.get_coverage(site).outdated_message == "“Office receiver” has been replaced since."


def test_upload_neither_counts_as_replacement_nor_hides_one(phone, site):
    phone.record_walk()
    site.receivers.filter(hardware_id="Office receiver").update(hardware_id="usb:1")
    import_recording(site, "upload", Simulator(sample_plan()).walk(1).read(), 10**15)
    assert list_training_recordings(site) == ["Walk 1"]
    phone.upload_csi(rename={"Office receiver": "usb:2"})
    move_receiver(site.receivers.get(hardware_id="usb:2"), site.radios.get(name="Office receiver"))
    import_recording(site, "upload", Simulator(sample_plan()).walk(1).read(), 10**15)
    assert services.get_coverage(site).outdated_message == "“Office receiver” has been replaced since."


def test_floor_rescale_transforms_point_labels(phone, clock, site):
    phone.start_session("survey")
    phone.upload_csi()
    phone.send_labels({"kind": "point", "x": 1, "y": 2, "start": clock.start, "end": clock.now})
    phone.finish_session()
    image_file, floor = io.BytesIO(), f"floors/{site.floors.get().pk}"
    Image.new("RGB", (100, 100)).save(image_file, "PNG")
    upload = {"file": SimpleUploadedFile("plan.png", image_file.getvalue())}
    phone.api.post(f"{phone.url}/{floor}/picture/", upload, format="multipart")
    phone.post(f"{floor}/scale", start=[0, 0], end=[1, 0], length=2)
    assert services.build_training_dataset(site).labels == [Label("Survey 1", 0, 12, "Studio", (2, 4))]


def test_imported_labels_round_trip(phone, site, imported_recording):
    labels = [Label("walk", 0, 1.25, "Hall"), Label("walk", 2, 3, None, (1, 2)), Label("walk", 4, math.inf, "empty")]
    phone.session_path = f"label-sessions/{services.import_session(imported_recording, labels).pk}"
    assert services.build_export_datasets(site)[0].labels == labels
    assert phone.get(f"{phone.session_path}/labels")["results"][-1]["end"] == imported_recording.end_us / 1e6


def test_imported_recording_accepts_labels(phone, site, imported_recording):
    assert phone.get("unlabelled-recordings") == [{"id": str(imported_recording.pk), "name": "walk"}]
    start = phone.start_session(recording=str(imported_recording.pk))["start"]
    assert phone.get("unlabelled-recordings") == []
    phone.send_labels({"zone": "Hall", "start": start + 1, "end": start + 3})
    assert services.build_training_dataset(site).labels == [Label("walk", 1, 3, "Hall")]


def test_imported_empty_recording_is_validated_immediately(phone, clock, site):
    upload = import_recording(site, "night", Simulator(sample_plan()).empty(12).read(), int(clock.now * 1e6))
    assert phone.start_session("empty", recording=str(upload.pk))["status"] == "checking"
    process_unfinished_sessions()
    assert phone.get("coverage")["empty_seconds"] == pytest.approx(12, abs=0.1)


def test_multi_person_intervals_are_returned_and_replaced(phone, clock, site):
    phone.record_walk()
    services.save_multi_person_intervals(site, [SimpleNamespace(recording="Walk 1", start=2, end=9)])
    assert phone.get(phone.session_path)["crowded"] == [{"start": clock.start + 2, "end": clock.start + 9}]
    services.save_multi_person_intervals(site, [])
    assert phone.get(phone.session_path)["crowded"] == []


@pytest.mark.parametrize("path", ["coverage", "label-sessions"])
def test_query_count_is_independent_of_session_count(phone, django_assert_max_num_queries, path):
    phone.record_walk()
    with django_assert_max_num_queries(30) as baseline:
        phone.get(path)
    query_count = len(baseline)
    for _ in range(3):
        phone.record_walk()
    with django_assert_max_num_queries(query_count):
        phone.get(path)


def test_confirming_positions_covers_only_latest_move(phone, site):
    phone.record_walk()
    move_router(phone, 9, 4.5)
    phone.record_walk()
    move_router(phone, 10, 4.5)
    phone.post("confirm-radio-places")
    assert list_training_recordings(site) == ["Walk 2"]


def test_sessions_without_chunks_add_no_queries_and_count_after_upload(
    phone, site, clock, django_assert_max_num_queries
):
    for _ in range(8):
        phone.start_session()
        phone.send_labels({"zone": "Hall"})
        clock.advance(5)
        phone.finish_session()
    with django_assert_max_num_queries(12):
        assert services.get_coverage(site).session_count == 0
    clock.advance(-5)
    phone.upload_csi()
    assert services.get_coverage(site).session_count == 1
