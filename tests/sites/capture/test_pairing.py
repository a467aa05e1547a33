import hashlib
import io
import tomllib
import zipfile
from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from sites.capture.models import Agent
from sites.plans.models import Radio

STATUS_URL = "/api/v1/agent/status/"


def post_pairing_code(code):
    return APIClient().post("/api/v1/agent/pair/", {"code": code})


def create_token_client(response):
    return APIClient(headers={"Authorization": f"Bearer {response.json()['token']}"})


@pytest.fixture
def create_pairing(api, site_url):
    return lambda: api.post(f"{site_url}/agents/", {"name": "Pi"}).json()["pairing"]


def test_code_is_single_use_and_yields_upload_only_token(create_pairing, api, site_url, site):
    code = create_pairing()["code"]
    response = post_pairing_code(code.lower().replace("-", " "))
    assert response.json()["site"] == str(site.pk)
    assert create_token_client(response).get(STATUS_URL).status_code == 200
    assert {
        create_token_client(response).get(f"{site_url}/{path}/").status_code for path in ("plan", "chunks", "agents")
    } == {403}
    assert "unknown, used or expired" in post_pairing_code(code).json()["errors"][0]["detail"]
    [agent] = api.get(f"{site_url}/agents/").json()["results"]
    assert agent["paired"] and "pairing" not in agent


def test_expired_code_returns_400(create_pairing):
    code = create_pairing()["code"]
    Agent._base_manager.update(code_expires_at=timezone.now() - timedelta(seconds=1))
    assert post_pairing_code(code).status_code == post_pairing_code("-").status_code == 400


def test_pairing_again_revokes_token_and_reuses_receivers(agent_client, api, site_url):
    agent_client.report_status("usb:1")
    code = api.post(f"{site_url}/agents/{agent_client.agent.pk}/pairing/").json()["code"]
    assert agent_client.get(STATUS_URL).status_code == 200
    token = post_pairing_code(code).json()["token"]
    assert agent_client.get(STATUS_URL).status_code == 401
    agent_client.credentials(HTTP_AUTHORIZATION=f"Bearer {token}")
    agent_client.report_status("usb:1")
    assert Radio.objects.count() == 1


def test_deleting_agent_revokes_token_and_retains_data(agent_client, api, site_url, site):
    agent_client.send_packets([0])
    assert api.delete(f"{site_url}/agents/{agent_client.agent.pk}/").status_code == 204
    assert (agent_client.get(STATUS_URL).status_code, site.chunks.count(), site.radios.count()) == (401, 1, 1)


@pytest.mark.parametrize(
    ("url", "warning"), [("http://127.0.0.1:8000", "up --lan"), ("http://roomwave.example", "plain HTTP")]
)
def test_pairing_warns_about_loopback_or_http_url(create_pairing, settings, url, warning):
    settings.PUBLIC_URL = url
    assert warning in create_pairing()["warning"]


def test_lan_commands_pin_certificate_and_archive_checksum(create_pairing, settings):
    settings.PUBLIC_URL, settings.CERTIFICATE_FINGERPRINT = "https://pc.example:8000", "ab12"
    pairing = create_pairing()
    assert pairing["command"].endswith(
        f"run --server https://pc.example:8000 --code {pairing['code']} --fingerprint ab12"
    )
    assert not pairing["warning"]
    archive = APIClient().get("/api/v1/agent/roomwave-agent.zip").content
    assert f"roomwave-agent.zip#sha256={hashlib.sha256(archive).hexdigest()}" in pairing["install"]
    with zipfile.ZipFile(io.BytesIO(archive)) as source:
        assert (
            tomllib.loads(source.read("roomwave-agent/pyproject.toml").decode())["project"]["name"] == "roomwave-agent"
        )
        assert {"roomwave-agent/sources/udp.py", "roomwave-agent/roomwave-agent.service"} <= set(source.namelist())
