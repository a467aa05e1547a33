from localization.data.plan import EMPTY
from sites.labeling.services import build_training_dataset
from sites.labeling.tasks import check_empty_labels


def list_empty_intervals(site):
    return [(label.start, label.end) for label in build_training_dataset(site).labels if label.zone == EMPTY]


def test_empty_label_with_motion_is_rejected_until_trimmed(phone, clock, site):
    phone.start_session()
    phone.send_labels({"zone": "Hall"})
    phone.upload_csi("walk")
    phone.upload_csi("empty")
    phone.send_labels({"client_id": "a", "kind": "empty", "start": clock.start + 2, "end": clock.now})
    check_empty_labels()
    coverage = phone.get("coverage")
    assert (coverage["empty_seconds"], coverage["empty_rejection"][:15]) == (0, "Something moved")
    phone.finish_session()
    assert list_empty_intervals(site) == []

    phone.api.patch(f"{phone.url}/{phone.session_path}/labels/a/", {"start": clock.start + 12})
    check_empty_labels()
    assert phone.get("coverage")["empty_seconds"] == 12
    assert list_empty_intervals(site) == [(12, 24)]


def test_training_checks_empty_label_against_late_upload(phone, clock, site):
    phone.start_session()
    phone.send_labels({"zone": "Hall"})
    clock.advance(100)
    phone.send_labels({"kind": "empty", "start": clock.start + 2, "end": clock.start + 12})
    phone.finish_session()
    check_empty_labels()
    clock.now = clock.start
    phone.upload_csi("walk")
    clock.advance(100)
    assert list_empty_intervals(site) == []
