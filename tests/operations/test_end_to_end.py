"""End-to-end tests with real processes: from a site folder to positions on a WebSocket."""

import csv
import json
import subprocess
import sys
import time
from itertools import cycle
from pathlib import Path

import pytest
from websockets.sync.client import connect

from capture_agent.client import Client
from capture_agent.formats import read_recording
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.replay import replay_recording
from localization.data.dataset import Dataset
from localization.site_folder import write_site
from tests.localization.trained import get_simulator, get_trained_model
from tests.support import servers
from tests.support.production import Production
from tests.support.servers import TIMEOUT_S, wait_until
from tests.support.sites import add_live_sites

pytestmark = pytest.mark.slow
WITRAJ = Path(__file__).parents[3] / "shared/benchmarks/recorded/witraj"
NUMERIC_COLUMNS = ("x", "y", "z", "radius")


def train_through_api(api, site):
    def get_finished_job():
        job = api.get(url).json()
        return job if job["finished_at"] else None

    url = f"sites/{site}/training-jobs/{api.post(f'sites/{site}/training-jobs/').raise_for_status().json()['id']}/"
    job = wait_until(get_finished_job, 3 * TIMEOUT_S)
    assert job["status"] == "succeeded", job
    return download_model(api, site, job["model"])


def download_model(api, site, model_id):
    return api.get(f"sites/{site}/models/{model_id}/file/").raise_for_status().content


def connect_live_socket(server, site):
    url = f"{server.url.replace('http', 'ws')}/ws/sites/{site}/live/"
    return connect(url, additional_headers={"Authorization": f"Bearer {server.token}"}, proxy=None, max_queue=None)


def receive_rows_until_silent(websocket):
    """Return the estimates received while the status is `live`, without the repeats in keep-alive messages."""
    rows_by_time = {}
    deadline = time.monotonic() + TIMEOUT_S
    while (message := json.loads(websocket.recv(TIMEOUT_S)))["status"] == "live" or not rows_by_time:
        assert time.monotonic() < deadline, message
        if message["status"] == "live":
            rows = message["estimates"]
            rows_by_time |= {row["time"]: [other for other in rows if other["time"] == row["time"]] for row in rows}
    return [row for rows in rows_by_time.values() for row in rows]


def assert_rows_match(received_rows, locate_output, start):
    expected_rows = list(csv.DictReader(locate_output.splitlines()))
    assert len(received_rows) >= len(expected_rows) - 8 and any(row["x"] is not None for row in received_rows)
    print(f"{len(received_rows)} rows received, of the {len(expected_rows)} that locate prints")
    for live_row, row in zip(received_rows, expected_rows, strict=False):
        assert (live_row["time"] - start, live_row["state"], live_row["zone"] or "") == (
            float(row["time"]),
            row["state"],
            row["zone"],
        )
        assert [live_row[key] for key in NUMERIC_COLUMNS] == [
            float(row[key]) if row[key] else None for key in NUMERIC_COLUMNS
        ]


class RoundRobinClient(Client):
    """Sends uploads to `urls` in turn, as a load balancer would."""

    def __init__(self, urls, token):
        super().__init__(urls[0], token)
        self._clients = cycle([Client(url, token) for url in urls])

    def upload_chunk(self, *arguments, **options):
        next(self._clients).upload_chunk(*arguments, **options)


def import_and_train(server, site_folder, model_file):
    """Write the trained model to `model_file`. Return the site's id and an agent pairing code."""
    site = server.run("import-site", site_folder, "--organisation", server.organisation).strip()
    model_file.write_bytes(train_through_api(server.api, site))
    return site, server.api.post(f"sites/{site}/agents/", json={"name": "Replay"}).json()["pairing"]["code"]


def test_round_robin_uploads_to_two_web_processes_match_locate(tmp_path):
    model, walk = get_trained_model(), get_simulator().walk(8, seed=3).to_recording("walk")
    write_site(Dataset(model.plan, [walk], []), tmp_path / "new")
    recording = tmp_path / "new/recordings/walk"

    with (
        servers.run_postgres() as database,
        servers.run_redis(servers.find_free_port()) as cache,
        Production(tmp_path, DATABASE_URL=database, REDIS_URL=cache) as server,
    ):
        ports = [server.port, servers.find_free_port()]
        server.commands = {port: ["web", "--port", str(port), "--processes", "1"] for port in ports}
        [site] = add_live_sites(server.start(), model.to_bytes(), 1)
        [model_row] = server.api.get(f"sites/{site.id}/models/").json()["results"]
        (tmp_path / "model").write_bytes(download_model(server.api, site.id, model_row["id"]))
        locate_output = server.run("locate", tmp_path / "model", recording)
        client = RoundRobinClient([f"http://127.0.0.1:{port}" for port in ports], site.agent_token)
        with connect_live_socket(server, site.id) as websocket:
            start_us = replay_recording(client, read_recording(recording))
            assert_rows_match(receive_rows_until_silent(websocket), locate_output, start_us // MICROSECONDS_PER_SECOND)


@pytest.mark.skipif(not WITRAJ.exists(), reason="../shared is absent")
def test_recorded_walk_on_websocket_matches_locate(server, tmp_path):
    recording = WITRAJ / "test/walk-01"
    site, code = import_and_train(server, WITRAJ / "site", tmp_path / "model")
    locate_output = server.run("locate", tmp_path / "model", recording)
    agent = [Path(sys.executable).with_name("roomwave-agent"), "replay", recording, "--state", tmp_path / "agent"]
    with connect_live_socket(server, site) as websocket:
        assert json.loads(websocket.recv(TIMEOUT_S))["status"] == "silent"
        start = json.loads(subprocess.check_output([*agent, "--server", server.url, "--code", code]))["start"]
        assert_rows_match(receive_rows_until_silent(websocket), locate_output, start)
