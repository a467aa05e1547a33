"""A harness that kills the server and an agent that reads a pseudo-terminal, a UDP socket and a log file."""

import json
import random
import shlex
import signal
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil

from capture_agent import chunks
from tests.support import radios
from tests.support.servers import wait_until

# Runs the real command, with an audit hook that hard-links each chunk into a directory before the spool deletes it.
INSTRUMENTED_AGENT_SCRIPT = """
import os, sys
from capture_agent.cli import main
def link_removed_chunk(event, arguments):
    if event == "os.remove" and str(arguments[0]).endswith(".chunk"):
        os.link(arguments[0], os.path.join(sys.argv[1], f"{os.getpid()}_{os.path.basename(arguments[0])}"))
sys.addaudithook(link_removed_chunk)
main(sys.argv[2:])
"""
DUMP_STORED_PACKETS_SCRIPT = """
import json
from sites.capture.models import Receiver
from sites.capture.services import read_range
from tests.support.radios import extract_packet_numbers
receivers = list(Receiver._base_manager.filter(site={site!r}).select_related("site"))
types = {{receiver.radio_id: receiver.hardware_id.split(":")[0] for receiver in receivers}}
blocks = read_range(receivers[0].site, 0, 2**53)
rows = [(types[radio.pk], extract_packet_numbers([(0, block)]), block.time_us.tolist()) for radio, block in blocks]
print(json.dumps(rows))
"""


def create_site(server):
    organisation = f"organisations/{server.organisation}"
    building = server.api.post(f"{organisation}/buildings/", json={"name": f"House {random.random()}"})
    site = server.api.post(f"{organisation}/sites/", json={"name": "Flat", "building": building.json()["id"]})
    return site.raise_for_status().json()["id"]


def create_pairing_options(server, site):
    """Create an agent, and return the options that follow `roomwave-agent run` in its pairing command."""
    agent = server.api.post(f"sites/{site}/agents/", json={"name": "Pi"}).raise_for_status().json()
    return shlex.split(agent["pairing"]["command"])[2:]


@dataclass
class DeliveryResult:
    """`spooled` and `stored` count (source type, packet number) pairs."""

    sent_count: int  # per source
    spooled: Counter
    stored: Counter
    time_errors_s: dict


class OutageHarness:
    def __init__(self, server, directory):
        self.server, self.site, self._directory = server, create_site(server), directory
        self._terminal, self._port, self._log_path = (
            radios.PseudoTerminal(directory / "radio"),
            radios.find_free_udp_port(),
            directory / "log",
        )
        self._audit_directory = directory / "audit"
        self._audit_directory.mkdir()
        self._command = [
            sys.executable,
            "-c",
            INSTRUMENTED_AGENT_SCRIPT,
            self._audit_directory,
            "run",
            "--state",
            directory / "state",
        ]
        self._command += [*create_pairing_options(server, self.site), "--serial", self._terminal.path]
        self._command += ["--udp", f"127.0.0.1:{self._port}", "--file", self._log_path]
        self._transmitter = radios.Transmitter(self._emit_packet)

    def __enter__(self):
        self.start_agent()
        wait_until(lambda: self.agent.poll() is not None or self.fetch_links())
        assert self.agent.poll() is None, self.read_agent_log()
        self._transmitter.__enter__()
        return self

    def __exit__(self, *error):
        self._transmitter.__exit__()
        self.kill_agent()

    def fetch_links(self):
        return self.server.api.get(f"sites/{self.site}/receivers/").raise_for_status().json()["results"]

    def read_agent_log(self):
        return (self._directory / "agent.log").read_text()

    def list_spooled_chunks(self):
        return list(self._directory.glob("state/spool/*/*.chunk"))

    def start_agent(self):
        with (self._directory / "agent.log").open("a") as log:
            self.agent = subprocess.Popen(self._command, stdin=subprocess.DEVNULL, stderr=log)

    def kill_agent(self):
        self.agent.kill()
        self.agent.wait()

    def kill_server(self):
        for child in psutil.Process(self.server.process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        self.server.stop(signal.SIGKILL)

    def rotate_log(self):
        self._log_path.rename(self._log_path.with_suffix(f".{time.time_ns()}"))

    def collect_result(self):
        """Stop the transmitter, wait until the spool is empty, and count the spooled and the stored packets."""
        self._transmitter.__exit__()
        wait_until(lambda: self._read_checkpoint() == (self._log_path.stat().st_ino, self._log_path.stat().st_size))
        wait_until(lambda: not self.list_spooled_chunks())
        self.agent.terminate()
        assert self.agent.wait() == 0, self.read_agent_log()
        # A kill between the link and the deletion links the same chunk twice.
        files = {path.name.split("_", 1)[1]: path for path in self._audit_directory.iterdir()}
        blocks = [block for path in files.values() for block in chunks.decode(path.read_bytes()).blocks]
        spooled = Counter(
            (block[0].split(":")[0], number) for block in blocks for number in radios.extract_packet_numbers([block])
        )
        stored, errors_s, send_times_s = Counter(), defaultdict(list), np.array(self._transmitter.send_times_s)
        for source_type, numbers, times_us in json.loads(
            self.server.run("manage", "shell", "-v0", "-c", DUMP_STORED_PACKETS_SCRIPT.format(site=self.site))
        ):
            stored.update((source_type, number) for number in numbers)
            errors_s[source_type] += list(np.abs(np.array(times_us) / 1e6 - send_times_s[numbers]))
        return DeliveryResult(len(send_times_s), spooled, stored, dict(errors_s))

    def _read_checkpoint(self):
        [path] = self._directory.glob("state/spool/*/bookmarks.json")
        [checkpoint] = json.loads(path.read_text())["bookmarks"].values()
        return checkpoint["inode"], checkpoint["position"]

    def _emit_packet(self, number, clock_us):
        row = radios.encode_row(number, clock_us)
        self._terminal.write(row)
        radios.send_datagrams(self._port, radios.encode_datagram(number))
        with self._log_path.open("ab") as log:
            log.write(row)
