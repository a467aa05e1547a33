import pytest
from django.core.files.storage import default_storage

from localization.model import Model
from sites.live.estimates import get_current_time_us
from sites.training.services.activation import get_active_model, iter_active_periods
from tests.sites.sensing import add_model

pytestmark = pytest.mark.slow  # trains the shared model


def test_repeated_rollback_activates_successively_older_models(api, site):
    first, second, _ = (add_model(site) for _ in range(3))
    url = f"/api/v1/sites/{site.pk}/models/roll-back/"
    assert [api.post(url).json().get("number") for _ in range(3)] == [2, 1, None]
    assert get_active_model(site) == first
    assert api.post(f"/api/v1/sites/{site.pk}/models/{second.pk}/activate/").json()["active"]
    assert api.post(url).json()["number"] == 1


def test_active_periods_split_at_activations(site):
    first, second = add_model(site), add_model(site)
    change_us, end_us = second.activations.get().start_us, get_current_time_us()
    assert list(iter_active_periods(site, 5, end_us)) == [(first, 5, change_us), (second, change_us, end_us)]
    assert list(iter_active_periods(site, 5, 9)) == [(first, 5, 9)]


def test_only_inactive_model_can_be_deleted(api, site, django_capture_on_commit_callbacks):
    old, live = add_model(site), add_model(site)
    with django_capture_on_commit_callbacks(execute=True):
        assert api.delete(f"/api/v1/sites/{site.pk}/models/{live.pk}/").status_code == 409
        assert api.delete(f"/api/v1/sites/{site.pk}/models/{old.pk}/").status_code == 204
    assert (default_storage.exists(old.file.name), default_storage.exists(live.file.name)) == (False, True)


def test_downloaded_model_file_loads(api, site):
    response = api.get(f"/api/v1/sites/{site.pk}/models/{add_model(site).pk}/file/")
    assert Model.from_bytes(response.getvalue()).plan.name == site.name


def test_renaming_room_does_not_outdate_model(api, site):
    add_model(site)
    hall = site.zones.get(name="Hall")
    assert api.patch(f"/api/v1/sites/{site.pk}/zones/{hall.pk}/", {"name": "Corridor"}).status_code == 200
    assert not api.get(f"/api/v1/sites/{site.pk}/models/").json()["results"][0]["outdated"]


def test_private_zone_trajectory_is_redacted_in_report_and_file(api, site):
    url = f"/api/v1/sites/{site.pk}/models/{add_model(site).pk}/"
    walk = api.get(url).json()["report"]["walk"]
    site.zones.filter(name=(private_zone := walk[0]["zone"])).update(private=True, name="Renamed")
    redacted_walk = api.get(url).json()["report"]["walk"]
    assert redacted_walk and all(point in walk and point["zone"] != private_zone for point in redacted_walk)
    assert Model.from_bytes(api.get(f"{url}file/").getvalue()).report.model_dump()["walk"] == redacted_walk
