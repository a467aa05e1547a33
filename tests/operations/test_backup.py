import io
import json
import subprocess
import tarfile
import time

import pytest
import zstandard
from websockets.sync.client import connect

from capture_agent.client import Client
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.replay import replay_recording
from tests.support import servers
from tests.support.deployments import EmbeddedDeployment
from tests.support.populated_site import add_populated_site, read_site_snapshot
from tests.support.production import Production
from tests.support.sites import get_tiny_simulator, make_tiny_dataset

pytestmark = pytest.mark.slow
LIVE_DURATION_S = 5


def run_roomwave(data_directory, *arguments, **options):
    environment = servers.make_environment(ROOMWAVE_DATA_DIR=data_directory)
    return subprocess.run([*servers.ROOMWAVE_COMMAND, *arguments], env=environment, capture_output=True, **options)


def collect_live_estimates(server, site, token):
    """Replay a fixed walk, and return the WebSocket's estimates by seconds since its start."""
    url = f"{server.url.replace('http', 'ws')}/ws/sites/{site}/live/"
    headers, rows = {"Authorization": server.api.headers["Authorization"]}, {}
    with connect(url, additional_headers=headers, proxy=None, max_queue=None) as websocket:
        start_us = replay_recording(
            Client(server.url, token), get_tiny_simulator().walk(LIVE_DURATION_S, seed=2).read()
        )
        while LIVE_DURATION_S - 1.25 not in rows:
            if (message := json.loads(websocket.recv(servers.TIMEOUT_S)))["status"] == "live":
                rows |= {row.pop("time") - start_us / MICROSECONDS_PER_SECOND: row for row in message["estimates"]}
            assert time.time() < start_us / MICROSECONDS_PER_SECOND + servers.TIMEOUT_S, message
    return rows


def read_members(backup):
    with tarfile.open(fileobj=zstandard.open(backup), mode="r|") as archive:
        return {member.name: archive.extractfile(member).read() for member in archive}


def pack_members(contents):
    tar_buffer = io.BytesIO()
    with tarfile.open(fileobj=tar_buffer, mode="w") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return zstandard.compress(tar_buffer.getvalue())


def read_table_rows(backup):
    tables = {name: content for name, content in read_members(backup).items() if name.startswith("tables/")}
    # Sort keys, because PostgreSQL's jsonb reorders them.
    return {
        name: sorted(json.dumps(json.loads(line), sort_keys=True) for line in content.splitlines())
        for name, content in tables.items()
    }


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A stopped embedded server, with a backup taken while it ran, its API snapshot and its live estimates."""
    directory = tmp_path_factory.mktemp("original")
    with EmbeddedDeployment(directory) as server:
        server.site, server.agent_token, server.history_start = add_populated_site(
            server.start(), make_tiny_dataset(), directory / "site"
        )
        server.snapshot = read_site_snapshot(server.api, server.site, server.history_start)
        server.run("backup", backup := directory / "backup.tar.zst")
        server.backup = backup
        server.estimates = collect_live_estimates(server, server.site, server.agent_token)
    return server


def assert_matches_original(original, server):
    server.api.headers["Authorization"] = f"Bearer {original.token}"
    assert read_site_snapshot(server.api, original.site, original.history_start) == original.snapshot
    assert collect_live_estimates(server, original.site, original.agent_token) == original.estimates


def test_original_has_data_and_backup_is_private(original):
    assert sum(used for _, used, _ in original.snapshot["use"].values()) > 20
    assert len(original.snapshot["positions"]["estimates"]) > 100
    assert any(row["x"] is not None for row in original.estimates.values())
    assert original.backup.stat().st_mode & 0o077 == 0


def test_round_trip_through_production_preserves_reports_and_estimates(original, tmp_path):
    second_backup = tmp_path / "second.tar.zst"
    with (
        servers.run_postgres() as database,
        servers.run_redis() as cache,
        servers.run_s3() as bucket,
        Production(tmp_path / "production", DATABASE_URL=database, REDIS_URL=cache, **bucket) as production,
    ):
        production.run("restore", original.backup)
        production.run("backup", second_backup)
        assert read_table_rows(second_backup) == read_table_rows(original.backup)
        assert read_members(second_backup).keys() == read_members(original.backup).keys()
        production.commands = {"web": ["web", "--port", str(production.port), "--processes", "1"]}
        assert_matches_original(original, production.start())

    with EmbeddedDeployment(tmp_path / "restored") as restored:
        assert run_roomwave(restored.data, "restore", "-", input=second_backup.read_bytes()).returncode == 0
        assert_matches_original(original, restored.start())


def test_corrupt_backup_is_rejected_and_restore_can_be_retried(original, tmp_path):
    archive_bytes, contents = original.backup.read_bytes(), read_members(original.backup)
    manifest = json.loads(contents["roomwave-backup.json"])
    newer_manifest = manifest | {"migrations": [*manifest["migrations"], ["plans", "9999_future"]]}
    expected_errors = {
        archive_bytes[: len(archive_bytes) // 2]: "not a complete Roomwave backup",
        archive_bytes[:-1] + bytes([archive_bytes[-1] ^ 1]): "checksum",
        pack_members(
            contents | {"roomwave-backup.json": json.dumps(newer_manifest).encode()}
        ): "needs a newer Roomwave",
        pack_members({"roomwave-backup.json": contents["roomwave-backup.json"], "files/../out": b""}): "not a complete",
    }
    for corrupt_bytes, expected_error in expected_errors.items():
        result = run_roomwave(tmp_path / "data", "restore", "-", input=corrupt_bytes)
        assert result.returncode == 1 and expected_error in result.stderr.decode() and b"Traceback" not in result.stderr
    assert not list(tmp_path.rglob("out"))
    assert run_roomwave(tmp_path / "data", "restore", original.backup).returncode == 0


def test_restore_rejects_non_empty_database(original):
    result = run_roomwave(original.data, "restore", original.backup, text=True)
    assert result.returncode == 1 and "This database is in use" in result.stderr


def test_skip_unlabelled_omits_unrecorded_chunks(original):
    backup = io.BytesIO(run_roomwave(original.data, "backup", "--skip-unlabelled", "-", check=True).stdout)
    contents = read_members(backup)
    included_rows = [json.loads(line) for line in contents["tables/capture_chunk"].splitlines()]
    all_rows = [json.loads(row) for row in read_table_rows(original.backup)["tables/capture_chunk"]]
    assert {row["id"] for row in included_rows} == {row["id"] for row in all_rows if row["imported"]}
    assert len(included_rows) < len(all_rows)
    assert {name for name in contents if name.endswith(".chunk")} == {f"files/{row['file']}" for row in included_rows}
