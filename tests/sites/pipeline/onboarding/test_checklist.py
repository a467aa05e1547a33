import io
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image

from localization.data.dataset import Label
from sites.capture.models import Agent, Receiver
from sites.capture.services import create_agent, import_recording
from sites.labeling.services import import_session
from sites.pipeline.onboarding import checklist
from sites.pipeline.transfer.importing import import_site
from tests.sites.capture.conftest import AgentClient
from tests.sites.sensing import add_model
from tests.support.radios import make_packets


@pytest.fixture
def get_next_step(api, site):
    def fetch_step(site=site):
        body = api.get(f"/api/v1/sites/{site.pk}/checklist/").json()
        return next((step["key"], step["detail"]) for step in body["steps"] if step["key"] == body["next"])

    return fetch_step


def connect_boards(site, *hardware_ids):
    AgentClient(create_agent(site, "Pi")).report_status(*hardware_ids)


def list_receiver_names(site):
    return list(site.radios.filter(role="receiver").values_list("name", flat=True))


def import_walk(site, duration_s, zone_names):
    name = f"Walk {site.recordings.count()}"
    blocks = [(receiver, make_packets([0, duration_s * 10**6])) for receiver in list_receiver_names(site)]
    labels = [Label(name, index / 10, (index + 1) / 10, zone) for index, zone in enumerate(zone_names)]
    import_session(import_recording(site, name, blocks, 0), labels)


@pytest.mark.slow
def test_next_step_follows_import_and_training(get_next_step, make_site, site, site_directory):
    assert get_next_step(make_site())[0] == "hardware"
    import_walk(site, 60, [zone.name for zone in site.zones.all()])
    assert get_next_step()[0] == "train"
    imported_site, _ = import_site(site_directory)
    add_model(imported_site)
    assert get_next_step(imported_site)[0] == "agent"


def test_unset_scale_is_not_skipped(get_next_step, api, site):
    image_file, floor_url = io.BytesIO(), f"/api/v1/sites/{site.pk}/floors/{site.floors.get().pk}"
    Image.new("RGB", (100, 100)).save(image_file, "PNG")
    api.post(f"{floor_url}/picture/", {"file": SimpleUploadedFile("a.png", image_file.getvalue())}, format="multipart")
    key, detail = get_next_step()
    assert key == "floorplan" and "scale is not set" in detail
    api.post(f"{floor_url}/scale/", {"start": [0, 0], "end": [1, 0], "length": 1})
    assert get_next_step()[0] == "agent"


def test_dead_agent_is_not_skipped(get_next_step, site):
    connect_boards(site, *list_receiver_names(site))
    assert get_next_step()[0] == "walk"
    stale_time = timezone.now() - timedelta(minutes=1)
    Receiver.objects.update(reported_at=stale_time)
    Agent.objects.update(last_seen=stale_time)
    key, detail = get_next_step()
    assert key == "agent" and "not reporting" in detail


def test_matching_follows_agent_until_every_place_has_a_board(get_next_step, api, site):
    *places, spare_place = site.radios.filter(role="receiver")
    connect_boards(site, *(f"usb:{index}" for index in range(len(places))))
    for receiver, place in zip(site.receivers.all(), places, strict=True):
        assert get_next_step()[0] == "match"
        api.post(f"/api/v1/sites/{site.pk}/receivers/{receiver.pk}/swap/", {"radio": place.pk})
    assert get_next_step()[1].startswith(f"No board yet at {spare_place}.")
    spare_place.delete()
    assert get_next_step()[0] == "walk"


@pytest.mark.parametrize(
    ("duration_s", "room_count", "expected_key", "expected_detail"),
    [(300, 1, "walk", "Too few rooms"), (5, 99, "walk", "Only 5 seconds"), (60, 99, "empty", "")],
)
def test_walk_needs_most_rooms_and_a_minute(get_next_step, site, duration_s, room_count, expected_key, expected_detail):
    connect_boards(site, *list_receiver_names(site))
    import_walk(site, duration_s, [zone.name for zone in site.zones.all()[:room_count]])
    key, detail = get_next_step()
    assert key == expected_key and detail.startswith(expected_detail)


def test_site_deleted_during_request_returns_404(api, site, monkeypatch):
    monkeypatch.setattr(checklist, "get_active_model", lambda loaded_site: site.delete() and None)
    assert api.get(f"/api/v1/sites/{site.pk}/checklist/").status_code == 404
