"""Runs the mesh firmware under a real MicroPython interpreter, against the stand-ins in `micropython/`."""

import json
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from capture_agent.health import diagnose_link
from capture_agent.mesh import firmware
from capture_agent.mesh.coordinator import Coordinator
from capture_agent.mesh.planner import Planner
from tests.support.servers import find_program

KEY = bytes(range(32))
SSID, PASSWORD = "Büro 📶", "correct horse"
FIRMWARE_DIRECTORY = Path(firmware.__file__).parent
SECOND_US = 10**6
WRAP_UPTIME_US = 2**30 * 1000  # both the millisecond ticks and the 32-bit microsecond clock wrap here
_STAND_IN_DIRECTORY = Path(__file__).with_name("micropython")


def get_mac(index):
    return f"02:00:00:00:01:{index + 1:02x}"


class World:
    """One MicroPython process with any number of boards, on a virtual clock. `run` takes code for `world.py`."""

    def __init__(self, directory, firmware_directory=FIRMWARE_DIRECTORY):
        self.directory = Path(directory)
        self._lock = threading.Lock()
        self._process = subprocess.Popen(
            [find_program("micropython"), "-X", "heapsize=8M", _STAND_IN_DIRECTORY / "world.py"],
            cwd=directory,
            env={"MICROPYPATH": f"{_STAND_IN_DIRECTORY}:{firmware_directory}"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, code):
        with self._lock:
            print(json.dumps(code, ensure_ascii=False), file=self._process.stdin, flush=True)
            line = self._process.stdout.readline()
        assert not line.startswith("Traceback"), line + self._process.communicate()[0]
        return json.loads(line)

    def boot_board(self, index, port, key=KEY, **options):
        settings = {"bssid": "", "agent": "", "port": port, "key": key.hex()}
        self.run(f"boot_board({index}, {settings!r}, **{options!r})")

    def play_recording(self, blocks, index_by_name):
        """Serve the simulator's `blocks`, which have 20 packets a second, as the CSI of the links, from now on."""
        parts_by_pair = {}
        for receiver, packets in blocks:
            bins = np.zeros((len(packets), 64), np.complex64)
            bins[:, np.array(packets.stream.subcarriers) % 64] = packets.csi[:, 0, 0]
            values = np.stack([bins.imag, bins.real], axis=2).reshape(len(packets), 128)
            rows = np.column_stack([packets.rssi, values]).round().clip(-128, 127).astype(np.int8)
            pair = int(packets.stream.transmitter[-2:], 16) - 1, index_by_name[receiver]
            parts_by_pair.setdefault(pair, []).append((packets.time_us, rows))
        assignments = []
        for (transmitter, receiver), parts in parts_by_pair.items():
            times_us, rows = map(np.concatenate, zip(*parts, strict=True))
            slots_us = np.arange(0, times_us[-1], 50_000)
            path = self.directory / f"{transmitter}-{receiver}-{time.monotonic_ns()}.csi"
            path.write_bytes(rows[np.searchsorted(times_us, slots_us)].tobytes())
            assignments.append(
                f"air.recordings[get_mac({transmitter}), get_mac({receiver})] = open({path.name!r}, 'rb')"
            )
        self.run(";".join([*assignments, "air.recording_start_us = air.time_us"]))

    def close(self):
        self._process.kill()
        self._process.communicate()


class LockstepMesh:
    """The agent's coordinator and `world`, which exchange real UDP datagrams on one virtual clock."""

    def __init__(self, world):
        self.world = world
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.now_us = 1000 * SECOND_US
        self.exchanges = []  # each datagram from a board, with its address and the answer
        self.blocks = []
        self.restart_agent()

    def restart_agent(self):
        self.planner = Planner(self.world.directory / "links.json")
        self.coordinator = Coordinator(KEY, self.planner, self.now_us)

    def boot_boards(self, *indices, **options):
        for index in indices:
            self.world.boot_board(index, self.socket.getsockname()[1], **options)

    def serve_for(self, duration_s, is_agent_running=True):
        """Advance the clock. `blocks` then holds the packets of this period."""
        self.blocks = []
        for step in range(round(duration_s * 20)):
            self.world.run("advance_clock(50_000)")
            self.now_us += 50_000
            with suppress(BlockingIOError):
                while True:
                    datagram, address = self.socket.recvfrom(2**16)
                    if is_agent_running:
                        self._handle_datagram(datagram, address)
            if step % 10 == 9 and is_agent_running:
                self.blocks += self.coordinator.poll_blocks(self.now_us)
        return self.now_us

    def get_diagnoses(self):
        """Return each board's state and message, by index."""
        reports = self.coordinator.build_reports(self.now_us)
        return {int(report.mac[-2:], 16) - 1: diagnose_link(report) for report in reports}

    def get_links(self):
        return {(packets.stream.transmitter, receiver.removeprefix("mesh:")) for receiver, packets in self.blocks}

    def _handle_datagram(self, datagram, address):
        answer = self.coordinator.handle_datagram(datagram, address[0], self.now_us)
        self.exchanges.append((datagram, address, answer))
        if answer:
            self.socket.sendto(answer, address)

    def close(self):
        self.socket.close()
        self.world.close()
