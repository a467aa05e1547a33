import pytest
from channels.db import database_sync_to_async
from channels.testing import WebsocketCommunicator

from roomwave.asgi import application
from sites.live import consumers
from sites.live.estimates import FrameEstimate, PersonEstimate, SiteZones, get_current_time_us
from sites.live.services import feed
from sites.tenants.access import Permission
from sites.training.models import TrainedModel

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
async def open_feed(site, make_secret):
    sockets = []

    async def open_socket(*permissions):
        secret = await database_sync_to_async(make_secret)(*permissions)
        headers = [(b"authorization", f"Bearer {secret}".encode()), (b"host", b"testserver")]
        sockets.append(socket := WebsocketCommunicator(application, f"/ws/sites/{site.pk}/live/", headers))
        assert (await socket.connect(30))[0]
        assert (await socket.receive_json_from(30))["status"] == "no_model"
        return socket

    yield open_socket
    for socket in sockets:
        await socket.disconnect(timeout=30)


@database_sync_to_async
def publish_frame(site):
    person = PersonEstimate("moving", 1, site.zones.get(name="Hall").pk, 0, 2.0, 4.0, 0.0, 0.5)
    feed.publish_frames(site, TrainedModel(), SiteZones(site), [FrameEstimate(get_current_time_us(), (person,))], {})


async def test_positions_require_view_positions_permission(site, open_feed, monkeypatch):
    monkeypatch.setattr(consumers, "KEEP_ALIVE_INTERVAL_S", 60)
    sockets = [await open_feed(Permission.VIEW_USE, Permission.VIEW_POSITIONS), await open_feed(Permission.VIEW_USE)]
    await publish_frame(site)
    rows = [(await socket.receive_json_from(30))["estimates"][0] for socket in sockets]
    assert [(row["zone"], row["x"], row["person"]) for row in rows] == [("Hall", 2, 1), ("Hall", None, None)]


async def test_keep_alive_sends_unknown_state(open_feed, monkeypatch):
    monkeypatch.setattr(consumers, "KEEP_ALIVE_INTERVAL_S", 0.05)
    socket = await open_feed(Permission.VIEW_USE)
    assert (await socket.receive_json_from(30))["estimates"][0]["state"] == "unknown"
