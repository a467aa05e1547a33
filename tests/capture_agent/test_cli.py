import subprocess
import sys
from uuid import uuid4

import filelock
import msgspec
import pytest
from click.testing import CliRunner

from capture_agent import cli
from capture_agent.cli import main
from capture_agent.mesh import checks
from capture_agent.mesh.keys import load_or_create_key
from capture_agent.pairing import Pairing
from tests.support.radios import find_free_udp_port


@pytest.fixture
def invoke_cli(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMWAVE_AGENT_STATE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return lambda arguments: CliRunner().invoke(main, arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run --file log", "not paired yet"),
        ("run --file log --code ABCD", "needs --server"),
        ("run --file log --code ABCD --server http://roomwave.example", "must start with https://"),
        ("run --udp 99999", "99999 is not in the range"),
        ("run --mesh 127.0.0.1:1", "There is no mesh key"),
        ("check --mesh 127.0.0.1:1", "There is no mesh key"),
        ("replay notes.txt", "notes.txt: there is no CSI"),
        ("replay notes.txt notes.txt", "same receiver"),
        ("service --stdin", "neither --stdin nor --code"),
        ("service --bogus", "No such option"),
        ("service", "not paired yet"),
    ],
)
def test_usage_errors_exit_with_a_message(invoke_cli, tmp_path, arguments, cause):
    (tmp_path / "notes.txt").write_text("Buy two boards.\n")
    result = invoke_cli(arguments)
    assert isinstance(result.exception, SystemExit) and result.exit_code
    assert cause in result.stderr


def test_locked_state_directory_is_rejected(invoke_cli, tmp_path):
    with filelock.FileLock(tmp_path / "lock"):
        assert "An agent is running" in invoke_cli("run --file log").stderr


def test_run_serves_the_mesh_by_default_once_it_has_a_key(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "_ALL_ADDRESSES", "127.0.0.1")
    monkeypatch.setattr(cli, "MESH_PORT", 0)
    load_or_create_key(tmp_path)
    [source] = cli._create_sources(tmp_path, None, 20, (), None, (), (), False, None, None)
    source.close()
    assert "No mesh board has been heard" in source.get_problems()[0]


def test_check_fails_without_boards(invoke_cli, tmp_path, monkeypatch):
    monkeypatch.setattr(checks, "_DISCOVERY_S", 0)
    load_or_create_key(tmp_path)
    result = invoke_cli(f"check --mesh 127.0.0.1:{find_free_udp_port()}")
    assert result.exit_code == 1 and result.stdout.startswith("Failed: No mesh board has been heard")


def test_systemd_unit_escapes_options_and_omits_the_token(invoke_cli, tmp_path):
    pairing = Pairing("https://roomwave.example", uuid4(), "Flat", "secret", None, "CODE")
    (tmp_path / "pairing.json").write_bytes(msgspec.json.encode(pairing))
    unit = invoke_cli(["service", "--udp", "5005", "--file", '100% "$HOME".csv']).stdout
    start = f'ExecStart="{sys.executable}" "-P" "-m" "capture_agent" "run" "--state" "{tmp_path}"'
    assert f'{start} "--udp" "5005" "--file" "100%% \\"$$HOME\\".csv"\n' in unit
    assert "Restart=always" in unit and "secret" not in unit


def test_cli_imports_no_server_modules():
    script = "import sys, capture_agent.cli; print(*sys.modules)"
    module_names = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"django", "torch", "scipy", "localization", "sites"} & set(module_names)
