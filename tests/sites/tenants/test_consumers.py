import pytest
from asgiref.sync import sync_to_async
from channels.testing import WebsocketCommunicator

from roomwave.asgi import application
from sites.tenants import consumers
from sites.tenants.models import Membership

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def manager(client_as):
    return client_as("manager")


@pytest.fixture
def connect(site, manager):
    async def connect(**headers):
        session_headers = {"cookie": f"sessionid={manager.cookies['sessionid'].value}", "host": "testserver"}
        header_pairs = [(name.encode(), value.encode()) for name, value in (session_headers | headers).items()]
        socket = WebsocketCommunicator(application, f"/ws/sites/{site.pk}/live/", header_pairs)
        is_accepted, _ = await socket.connect(30)
        if not is_accepted:
            await socket.disconnect()
        return socket if is_accepted else None

    return connect


async def wait_for_close_code(socket):
    while (message := await socket.receive_output(10))["type"] != "websocket.close":
        pass
    await socket.disconnect()
    return message["code"]


@pytest.mark.parametrize("headers", [{}, {"origin": "https://elsewhere.example"}, {"origin": "null"}])
async def test_session_cookie_requires_trusted_origin(connect, headers):
    assert await connect(**headers) is None


async def test_token_revocation_closes_socket(connect, manager, organisation_url):
    token_request = {"name": "Wall", "permissions": ["view_plan", "view_positions"]}
    token = (await sync_to_async(manager.post)(f"{organisation_url}/tokens/", token_request)).json()
    socket = await connect(authorization=f"Bearer {token['secret']}")
    await sync_to_async(manager.delete)(f"{organisation_url}/tokens/{token['id']}/")
    assert await wait_for_close_code(socket) == consumers.CLOSE_CODE_FORBIDDEN


@pytest.mark.parametrize("method", ["patch", "delete"])
async def test_role_loss_closes_socket(connect, manager, api, organisation_url, method):
    socket = await connect(origin="http://testserver")
    member = await Membership._base_manager.aget(user=manager.user)
    await sync_to_async(getattr(api, method))(f"{organisation_url}/members/{member.pk}/", {"role": "viewer"})
    assert await wait_for_close_code(socket) == consumers.CLOSE_CODE_FORBIDDEN


async def test_sign_out_closes_socket(connect, manager, monkeypatch):
    monkeypatch.setattr(consumers, "ACCESS_RECHECK_INTERVAL_S", 0.05)
    socket = await connect(origin="http://testserver")
    await sync_to_async(manager.delete)("/api/auth/browser/v1/auth/session")
    assert await wait_for_close_code(socket) == consumers.CLOSE_CODE_FORBIDDEN
