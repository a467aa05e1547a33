"""Assigns each link its frame period within the airtime budget, and replans when a board or a link fails."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from capture_agent.mesh.topology import Link, Topology
from capture_agent.packets import MICROSECONDS_PER_SECOND

DEFAULT_RATE_HZ = 20
# With its acknowledgement and channel access a frame takes about 260 µs, so 1,000 a second fill 26% of the airtime.
_MEASUREMENT_BUDGET_HZ = 960
_PROBE_BUDGET_HZ = 40
_MIN_PROBE_PERIOD_MS = 1000
_WINDOW_US = 10 * MICROSECONDS_PER_SECOND
_MIN_DELIVERY_TO_KEEP = 0.25
_MIN_DELIVERY_TO_RESUME = 0.6


class Planner:
    """A link that delivers too little only wastes airtime on retries. It is probed slowly until it recovers."""

    def __init__(self, path: Path, rate_hz: int = DEFAULT_RATE_HZ) -> None:
        self.period_ms = round(1000 / rate_hz)
        self.topology = Topology(path, _MEASUREMENT_BUDGET_HZ * self.period_ms // 1000)
        self.measured_links: set[Link] = set()
        self.periods_ms: dict[Link, int] = {}  # of the measured and the probed links
        self._failed_links: set[Link] = set()
        self._window_starts_us: dict[Link, int] = {}
        self._frame_counts: Counter[Link] = Counter()

    def count_frames(self, link: Link, frame_count: int) -> None:
        if link in self.periods_ms:
            self._frame_counts[link] += frame_count

    def reset_board(self, mac: str) -> None:
        """Try all links of `mac` afresh, as a board that has restarted may have been moved."""
        self._failed_links = {link for link in self._failed_links if mac not in link}
        self._window_starts_us = {link: start for link, start in self._window_starts_us.items() if mac not in link}

    def update_plan(self, channels: Mapping[str, int], now_us: int) -> None:
        """`channels` has the WiFi channel of each board that is online."""
        self._evaluate_delivery(now_us)
        possible_links = {
            link
            for link in self.topology.links
            if link.transmitter in channels and channels[link.transmitter] == channels.get(link.receiver)
        }
        probed_links = possible_links & self._failed_links
        probe_period_ms = max(_MIN_PROBE_PERIOD_MS, 1000 * len(probed_links) // _PROBE_BUDGET_HZ)
        self.measured_links = set(self.topology.select_links(possible_links - probed_links))
        self.periods_ms = dict.fromkeys(probed_links, probe_period_ms) | dict.fromkeys(
            self.measured_links, self.period_ms
        )
        self._frame_counts = Counter({link: self._frame_counts[link] for link in self._window_starts_us})
        self._window_starts_us = {link: self._window_starts_us.get(link, now_us) for link in self.periods_ms}

    def _evaluate_delivery(self, now_us: int) -> None:
        for link, start_us in list(self._window_starts_us.items()):
            if now_us - start_us < _WINDOW_US:
                continue
            delivery = self._frame_counts[link] * self.periods_ms[link] * 1000 / (now_us - start_us)
            if delivery < (_MIN_DELIVERY_TO_RESUME if link in self._failed_links else _MIN_DELIVERY_TO_KEEP):
                self._failed_links.add(link)
            else:
                self._failed_links.discard(link)
            del self._window_starts_us[link]
