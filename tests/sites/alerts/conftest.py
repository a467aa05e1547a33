import pytest
from django.utils import timezone

from sites.alerts.services import update_presence
from sites.alerts.tasks import CHECK_INTERVAL_S, check_sites
from tests.sites.alerts.receiver import receiver  # noqa: F401
from tests.sites.alerts.smtp_server import smtp_server  # noqa: F401
from tests.sites.history import add_rooms, clock, make_frames  # noqa: F401


@pytest.fixture(autouse=True)
def immediate_on_commit(monkeypatch):
    """Runs `on_commit` callbacks immediately, because a test's transaction never commits."""
    monkeypatch.setattr("django.db.transaction.on_commit", lambda function, **options: function())


@pytest.fixture
def site(make_site, in_organisation):
    """A site with working hours of 08:00 to 18:00, Monday to Friday."""
    return make_site(name="First floor", timezone="Europe/Berlin")


@pytest.fixture
def rooms(site):
    return add_rooms(site, "Kitchen", "Office")


@pytest.fixture
def run_live(clock, site, rooms):  # noqa: F811
    """run_live(seconds, *people) advances time and checks rules on schedule. `None` for people is an outage."""

    def advance_time(seconds, *people, unknown=()):
        for elapsed_s in range(0, seconds, CHECK_INTERVAL_S):
            step_s = min(CHECK_INTERVAL_S, seconds - elapsed_s)
            if people != (None,):
                start_s = int(timezone.now().timestamp())
                update_presence(site, make_frames(start_s, step_s, *people, rooms=rooms, unknown=unknown))
            clock.advance(step_s)
            check_sites()

    return advance_time


@pytest.fixture
def add_rule(api, site):
    def create_rule(kind, **fields):
        response = api.post(f"/api/v1/sites/{site.id}/alert-rules/", {"kind": kind, **fields})
        assert response.status_code == 201, response.content
        return f"/api/v1/sites/{site.id}/alert-rules/{response.json()['id']}/"

    return create_rule


@pytest.fixture
def list_alerts(api, site):
    """list_alerts() returns the site's alerts, oldest first."""
    return lambda: api.get(f"/api/v1/sites/{site.id}/alerts/").json()["results"][::-1]


@pytest.fixture
def loopback_allowed(settings):
    settings.ALLOWED_PRIVATE_NETWORKS = ["127.0.0.1/32"]
