"""A trained site whose mesh boards run the real firmware, play the simulator's CSI, and upload through a real agent."""

import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from capture_agent.mesh.keys import load_or_create_key
from capture_agent.mesh.planner import Planner
from capture_agent.mesh.records import SUBCARRIERS
from localization.data.plan import Radio
from localization.simulation import Hardware, Simulator
from localization.site_folder import write_site
from tests.support.agent_outage import create_pairing_options
from tests.support.mesh import World, get_mac
from tests.support.radios import Transmitter, find_free_udp_port
from tests.support.servers import wait_until

_HARDWARE = Hardware(20, antennas=1, tones=53)  # subcarriers -26 to 26


def select_mesh_subcarriers(blocks):
    for receiver, packets in blocks:
        stream = replace(packets.stream, subcarriers=SUBCARRIERS)
        yield receiver, replace(packets, stream=stream, csi=packets.csi[..., np.array(SUBCARRIERS) + 26])


class MeshSite(ExitStack):
    """A context manager for `plan` with a board at each of `positions`."""

    def __init__(self, server, directory, plan, positions):
        super().__init__()
        self._server, self._directory = server, directory
        self._key, self._port = load_or_create_key(directory), find_free_udp_port()
        names = {get_mac(index): f"Node {index}" for index in range(len(positions))}
        radios = [
            Radio(name=name, role="transceiver", position=(*position, 1.2), mac=mac)
            for (mac, name), position in zip(names.items(), positions, strict=True)
        ]
        self._plan = plan.model_copy(update={"radios": radios})
        topology = Planner(directory / "mesh/links.json").topology  # as left by the agent that recorded the walk
        for mac in names:
            topology.add_board(mac)
        self._links = [
            (names[link.transmitter], names[link.receiver]) for link in topology.select_links(topology.links)
        ]
        self.world = self.enter_context(closing(World(directory)))

    def create_simulator(self, day=0):
        return Simulator(self._plan, _HARDWARE, day, self._links)

    def train_model(self, walk_s):
        """Import a labelled walk as a new site, and train it on the server."""
        dataset = self.create_simulator().labelled_walk(walk_s)
        recordings = [
            replace(recording, read=lambda read=recording.read: select_mesh_subcarriers(read()))
            for recording in dataset.recordings
        ]
        write_site(replace(dataset, recordings=recordings), self._directory / "site")
        self.site = self._server.run(
            "import-site", self._directory / "site", "--organisation", self._server.organisation
        ).strip()
        job = self._server.api.post(f"sites/{self.site}/training-jobs/").raise_for_status().json()["id"]
        wait_until(lambda: self.fetch_json(f"training-jobs/{job}/")["status"] not in ("queued", "running"), 1200)
        models = self.fetch_json("models/")["results"]
        assert models and models[0]["active"], models or self.fetch_json(f"training-jobs/{job}/")

    def start(self, scene, uptime_us):
        """Start the agent and all boards, whose clocks read `uptime_us`, and play `scene` in real time."""
        options = [f"--state={self._directory}", f"--mesh=127.0.0.1:{self._port}"]
        options += create_pairing_options(self._server, self.site)
        command = [sys.executable, "-m", "capture_agent", "run", *options]
        self.agent = self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        self.callback(self.agent.kill)
        self.play_scene(scene)
        wait_until(lambda: self.fetch_json("agents/")["results"][0]["online"])
        for index in range(len(self._plan.radios)):
            self.boot_board(index, uptime_us)
        self.enter_context(Transmitter(lambda *_: self.world.run("advance_clock(10_000)"), rate_hz=100))

    def play_scene(self, scene):
        self.world.play_recording(scene.read(), {radio.name: index for index, radio in enumerate(self._plan.radios)})

    def boot_board(self, index, uptime_us=0):
        self.world.boot_board(index, self._port, self._key, uptime_us=uptime_us)

    def fetch_json(self, path, **parameters):
        return self._server.api.get(f"sites/{self.site}/{path}", params=parameters).raise_for_status().json()
