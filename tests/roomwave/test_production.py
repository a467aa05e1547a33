import io
import json
import signal
from contextlib import ExitStack

import boto3
import pytest
import redis
from PIL import Image
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support import servers
from tests.support.production import Production

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    port = servers.find_free_port()
    with servers.run_postgres() as database, servers.run_redis(port) as cache, servers.run_s3() as bucket:
        variables = bucket | {"DATABASE_URL": database, "REDIS_URL": cache, "ROOMWAVE_LOG_FORMAT": "json"}
        with Production(tmp_path_factory.mktemp("production"), **variables) as deployment:
            deployment.redis_port = port
            yield deployment.start()
            print(deployment.log.read_text())


@pytest.fixture
def site(production, request):
    organisation_path = f"organisations/{production.organisation}"
    building = production.api.post(f"{organisation_path}/buildings/", json={"name": request.node.name}).json()["id"]
    return production.api.post(f"{organisation_path}/sites/", json={"name": "Floor", "building": building}).json()["id"]


def test_files_are_stored_in_s3_and_deleted_with_site(production, site):
    credentials = {
        name.lower(): production.environment[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
    }
    s3 = boto3.client("s3", "us-east-1", endpoint_url=production.environment["AWS_ENDPOINT_URL"], **credentials)
    picture = io.BytesIO()
    Image.new("RGB", (40, 30)).save(picture, "PNG")
    floor = production.api.get(f"sites/{site}/floors/").json()["results"][0]["id"]
    picture_path = f"sites/{site}/floors/{floor}/picture/"

    production.api.post(picture_path, files={"file": ("plan.png", picture.getvalue())}).raise_for_status()
    assert Image.open(io.BytesIO(production.api.get(picture_path).content)).size == (40, 30)
    assert s3.list_objects_v2(Bucket="roomwave")["KeyCount"] == 1
    assert not (production.data / "files").exists()

    production.api.delete(f"sites/{site}/").raise_for_status()
    servers.wait_until(lambda: s3.list_objects_v2(Bucket="roomwave")["KeyCount"] == 0)


def test_requests_reuse_redis_connections(production):
    with redis.Redis(port=production.redis_port) as cache:
        initial_count = cache.info()["total_connections_received"]
        for _ in range(100):
            production.api.get("me/").raise_for_status()
        assert cache.info()["total_connections_received"] - initial_count < 30


def test_token_revocation_closes_sockets_in_every_web_process(production, site):
    url = f"ws://127.0.0.1:{production.port}/ws/sites/{site}/live/"
    headers = {"Authorization": f"Bearer {production.token}"}
    with ExitStack() as stack:
        sockets = [stack.enter_context(connect(url, additional_headers=headers, proxy=None)) for _ in range(6)]
        tokens_path = f"organisations/{production.organisation}/tokens/"
        production.api.delete(
            f"{tokens_path}{production.api.get(tokens_path).json()['results'][0]['id']}/"
        ).raise_for_status()
        production._sign_in()
        for socket in sockets:
            with pytest.raises(ConnectionClosed, match="4403"):
                for _ in range(5):
                    socket.recv(60)


def test_redis_outage_returns_503_and_is_logged_as_json(production):
    with redis.Redis(port=production.redis_port) as cache:
        cache.shutdown(nosave=True)
    response = production.api.get("me/")
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")
    with servers.run_redis(production.redis_port):
        assert production.api.get("me/").status_code == 200
        production.processes["tasks"].send_signal(signal.SIGTERM)
        assert production.processes["tasks"].wait(60) == 0
    lines = [json.loads(line) for line in production.log.read_text().splitlines()]
    assert any(line["level"] == "ERROR" and "/api/v1/me/" in line["message"] and line["time"] for line in lines)
