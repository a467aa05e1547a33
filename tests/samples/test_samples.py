"""Data stored by every release must stay readable. Never regenerate the samples of a released version."""

import json
import shutil
import tarfile
from importlib.metadata import version
from pathlib import Path

import pytest

from capture_agent import chunks
from capture_agent.clock import ServerClock
from capture_agent.pairing import load_pairing
from capture_agent.spool import Spool
from tests.samples.make import predict_modal_zones
from tests.support.servers import Server
from tests.support.sites import run_in_server_shell

SAMPLE_DIRECTORIES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=SAMPLE_DIRECTORIES, ids=lambda directory: directory.name)
def sample_directory(request):
    return request.param


@pytest.fixture
def expected(sample_directory):
    return json.loads((sample_directory / "expected.json").read_text())


def assert_chunk_matches(content, expected):
    [(receiver, packets)] = chunks.decode(content).blocks
    assert (receiver, packets.time_us.tolist()) == ("Receiver", expected["times_us"])
    assert str(packets.csi[0].tolist()) == expected["first_csi"]


def assert_history_matches(server, expected):
    assert run_in_server_shell(server, "read_history", expected["site"], expected["start"]) == expected["history"]


def test_current_release_has_samples():
    assert version("roomwave") in [directory.name for directory in SAMPLE_DIRECTORIES]


def test_chunk_decodes(sample_directory, expected):
    assert_chunk_matches((sample_directory / "chunk").read_bytes(), expected)


def test_agent_spool_and_pairing_load(sample_directory, expected, tmp_path):
    state_directory = shutil.copytree(sample_directory / "agent", tmp_path / "agent")
    spool = Spool(state_directory / "spool", 10**6)
    entry = spool.get_oldest()
    assert_chunk_matches(spool.read_entry(entry), expected)
    clock = ServerClock(spool.directory / "clock.json", spool.get_last_sequences())
    assert clock.get_offset_us(entry.boot, entry.sequence) == (1_800_000_000_000_000, False)
    assert load_pairing(state_directory).site_name == "Two rooms"


def test_model_predicts_the_expected_zones(sample_directory, expected):
    zones = predict_modal_zones(sample_directory)
    # Release 0.1.0 misclassified this recording's flat channel as out of distribution. Its label is Study.
    assert len(zones) == 5 and zones == expected["rooms"] | {"point-04": "Study"}


@pytest.mark.slow
def test_database_migrates(sample_directory, expected, tmp_path):
    server = Server(tmp_path)
    with tarfile.open(sample_directory / "data.tar.xz") as archive:
        archive.extractall(server.data, filter="data")
    server.run("migrate")
    assert_history_matches(server, expected)


@pytest.mark.slow
def test_backup_restores(sample_directory, expected, tmp_path):
    server = Server(tmp_path)
    server.run("restore", sample_directory / "backup.tar.zst")
    assert_history_matches(server, expected)
