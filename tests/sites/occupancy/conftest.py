import pytest

from tests.sites.history import add_rooms, clock  # noqa: F401


@pytest.fixture
def site(make_site, in_organisation):
    """A site with working hours of 08:00 to 18:00, Monday to Friday."""
    return make_site(name="First floor", timezone="Europe/Berlin")


@pytest.fixture
def rooms(site):
    return add_rooms(site, "Kitchen", "Office")


@pytest.fixture
def get_report(api):
    def request_report(site, start, end=None, **query):
        response = api.get(f"/api/v1/sites/{site.id}/report/", {"start": start, "end": end or start, **query})
        assert response.status_code == 200, response.content
        report = response.json()
        return report | {room["name"]: room | room["figures"] for room in report["rooms"]}

    return request_report
