"""The agent as a process, against a running server."""

import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from capture_agent.formats import write_npz
from tests.support import radios
from tests.support.agent_outage import OutageHarness, create_pairing_options, create_site
from tests.support.servers import wait_until

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux pseudo-terminals and boot IDs"),
]


def run_agent(*arguments, **options):
    command = [sys.executable, "-m", "capture_agent", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=180, **options)


def fetch_stored_chunks(server, site):
    return server.api.get(f"sites/{site}/chunks/").json()["results"]


def test_spooled_packets_are_stored_exactly_once_when_agent_and_server_are_killed(start_server, tmp_path):
    with OutageHarness(start_server("--lan", "--host", "127.0.0.1"), tmp_path) as harness:
        wait_until(lambda: [link["packet_rate"] > 0 for link in harness.fetch_links()] == [True] * 3)
        harness.kill_server()
        wait_until(lambda: len(harness.list_spooled_chunks()) >= 2)
        harness.kill_agent()
        harness.rotate_log()
        harness.start_agent()
        harness.server.start()
        spooled_count = len(harness.list_spooled_chunks())
        wait_until(lambda: len(harness.list_spooled_chunks()) < max(spooled_count, 1))
        harness.kill_agent()
        harness.start_agent()
        result = harness.collect_result()
    assert result.stored == result.spooled
    assert set(result.stored.values()) == {1}
    by_source = Counter(source_type for source_type, _ in result.stored)
    assert by_source["file"] == result.sent_count and by_source["port"] > 100 and by_source["udp"] > 100
    assert all(np.median(errors) < 0.5 for errors in result.time_errors_s.values())


def test_stdin_is_fully_uploaded_before_exit(server, tmp_path):
    site = create_site(server)
    arguments = ["run", *create_pairing_options(server, site), "--state", tmp_path, "--stdin"]
    process = run_agent(*arguments, input=radios.encode_rows(range(50)))
    assert process.returncode == 0, process.stderr
    assert sum(chunk["packets"] for chunk in fetch_stored_chunks(server, site)) == 50

    second_process = run_agent(*arguments, input=b"just some text\n")
    assert second_process.returncode == 1
    assert (
        b"Standard input has ended. There is no CSI" in second_process.stderr
        and b"Traceback" not in second_process.stderr
    )


def test_replay_starts_on_a_whole_second_and_preserves_timing(server, tmp_path):
    site = create_site(server)
    write_npz(tmp_path / "Hall.npz", [radios.make_packets(range(7_000_000, 8_200_000, 10_000))])
    process = run_agent(
        "replay", tmp_path / "Hall.npz", *create_pairing_options(server, site), "--state", tmp_path / "state"
    )
    assert process.returncode == 0, process.stderr
    start = json.loads(process.stdout)["start"]
    stored = [(chunk["start"] - start, chunk["packets"]) for chunk in fetch_stored_chunks(server, site)]
    assert stored == [(0, 50), (0.5, 50), (1, 20)]
    assert [radio["name"] for radio in server.api.get(f"sites/{site}/plan/").json()["radios"]] == ["Hall"]
