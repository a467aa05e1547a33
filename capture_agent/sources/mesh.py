"""Serves the ESP32 mesh on a UDP port."""

import time
from pathlib import Path

from capture_agent.chunks import Block
from capture_agent.clock import get_uptime_us
from capture_agent.health import LinkReport
from capture_agent.mesh.coordinator import Coordinator
from capture_agent.mesh.keys import get_key_path, load_key
from capture_agent.mesh.planner import DEFAULT_RATE_HZ, Planner
from capture_agent.sources.base import Source
from capture_agent.sources.listener import UdpListener

_POLL_INTERVAL_S = 0.1


class MeshSource(Source):
    def __init__(self, host: str, port: int, state_directory: Path, rate_hz: int = DEFAULT_RATE_HZ) -> None:
        planner = Planner(get_key_path(state_directory).with_name("links.json"), rate_hz)
        self.coordinator = Coordinator(load_key(state_directory), planner, get_uptime_us())
        self._listener = UdpListener(host, port)
        self.port = self._listener.port

    def poll_blocks(self) -> list[Block]:
        for arrival_us, datagram, sender in self._listener.queue.take_all():
            if answer := self.coordinator.handle_datagram(datagram, sender[0], arrival_us):
                self._listener.send_datagram(answer, sender)
        return self.coordinator.poll_blocks(get_uptime_us())

    def serve_for(self, duration_s: float) -> int:
        """Answer the boards for `duration_s`, and discard their packets. Return the uptime."""
        deadline_s = time.monotonic() + duration_s
        while time.monotonic() < deadline_s:
            time.sleep(_POLL_INTERVAL_S)
            self.poll_blocks()
        return get_uptime_us()

    def close(self) -> list[Block]:
        self._listener.close()
        return self.poll_blocks()

    def build_reports(self) -> list[LinkReport]:
        return self.coordinator.build_reports(get_uptime_us())

    def get_problems(self) -> list[str]:
        return [] if self.coordinator.boards else [self.coordinator.describe_missing_boards()]
