"""`roomwave-agent check`: tests on real boards what the mesh assumes about their WiFi driver."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from capture_agent.mesh.board import Board
from capture_agent.mesh.coordinator import BROADCAST, Coordinator
from capture_agent.mesh.records import BIN_COUNTS_BY_SIZE
from capture_agent.mesh.topology import Link
from capture_agent.packets import MICROSECONDS_PER_SECOND

_DISCOVERY_S = 10
_SETTLING_S = 2  # a new plan reaches each board with the answer to its next HELLO
_MEASUREMENT_S = 5
_RECONNECT_TIMEOUT_S = 25
_RATE_HZ = 20
_MIN_DELIVERY = 0.75
_LOAD_STEPS_HZ = (50, 100, 125, 200, 250, 400)
_REQUIRED_LOAD_HZ = 125  # about what the busiest board of a full mesh receives
_MAX_LOAD_SENDERS = 4


class CheckResult(NamedTuple):
    verdict: Literal["Passed", "Failed", "Note"]
    message: str


def run_checks(coordinator: Coordinator, serve_for: Callable[[float], int]) -> Iterator[CheckResult]:
    """`serve_for(duration_s)` must pass datagrams to `coordinator` for that long, and return the uptime."""
    coordinator.fixed_plan = {}
    boards = sorted(coordinator.get_online_boards(serve_for(_DISCOVERY_S)), key=lambda board: board.mac)
    if not boards:
        yield CheckResult("Failed", coordinator.describe_missing_boards())
        return
    if coordinator.rejected_address:
        yield CheckResult("Note", coordinator.describe_missing_boards())
    found = ", ".join(f"{board.mac} on channel {board.hello.channel}" for board in boards)
    if len(boards) == 1:
        yield CheckResult("Failed", f"Only one board answers: {found}. Switch on a second.")
    elif len({board.hello.channel for board in boards}) > 1:
        yield CheckResult("Failed", f"The boards must share a channel: {found}. Flash them with --bssid.")
    else:
        yield CheckResult("Passed", f"{len(boards)} boards answer: {found}.")
        checks = _BoardChecks(coordinator, serve_for, boards)
        yield (unicast_result := checks.check_unicast())
        if unicast_result.verdict == "Passed":
            yield checks.check_broadcast()
            yield checks.check_throughput()
            yield checks.check_reconnection()


class _BoardChecks:
    def __init__(self, coordinator: Coordinator, serve_for: Callable[[float], int], boards: list[Board]) -> None:
        self._coordinator = coordinator
        self._serve_for = serve_for
        self._boards = {board.mac: board for board in boards}
        self._ring = [Link(*pair) for pair in pairwise([*self._boards, boards[0].mac])]

    def check_unicast(self) -> CheckResult:
        if refusing := [mac for mac, board in self._boards.items() if not board.hello.is_rate_accepted]:
            return CheckResult("Failed", f"The WiFi driver of {', '.join(refusing)} refuses the rate that gives CSI.")
        failures = self._find_ring_failures()
        sizes = sorted({size for board in self._boards.values() for _, size in board.record_counts})
        buffers = f"The CSI buffers have {' or '.join(map(str, sizes))} bytes." if sizes else "No CSI arrived at all."
        if failures:
            return CheckResult("Failed", f"Unicast frames give too few usable CSI records: {failures}. {buffers}")
        return CheckResult("Passed", f"Every board accepts the rate, and measures a peer's unicast frames. {buffers}")

    def check_broadcast(self) -> CheckResult:
        transmitter = self._ring[0].transmitter
        rates_hz = self._measure_rates({Link(transmitter, BROADCAST): 1000 // _RATE_HZ})
        if rates_hz[self._ring[0]] >= _MIN_DELIVERY * _RATE_HZ:
            return CheckResult("Note", "Broadcast frames give CSI too. The mesh does not depend on that.")
        return CheckResult("Note", "Broadcast frames give no steady CSI, as expected. The mesh uses unicast.")

    def check_throughput(self) -> CheckResult:
        receiver, *senders = list(self._boards.values())[: _MAX_LOAD_SENDERS + 1]
        best_rate_hz, has_dropped = 0.0, False
        for load_hz in _LOAD_STEPS_HZ:
            drop_count = receiver.hello.dropped_record_count
            period_ms = 1000 * len(senders) // load_hz
            rates_hz = self._measure_rates({Link(sender.mac, receiver.mac): period_ms for sender in senders})
            if has_dropped := receiver.hello.dropped_record_count > drop_count + load_hz * _MEASUREMENT_S // 50:  # 2%
                break
            best_rate_hz = max(best_rate_hz, sum(rates_hz.values()))
        message = f"{receiver.mac} forwards {best_rate_hz:.0f} records a second, and "
        message += "drops some beyond that." if has_dropped else "was sent no more."
        if best_rate_hz < _REQUIRED_LOAD_HZ * 0.9:
            return CheckResult("Failed", f"{message} A full mesh needs {_REQUIRED_LOAD_HZ}: use fewer boards.")
        return CheckResult("Passed", f"{message} A full mesh needs {_REQUIRED_LOAD_HZ}.")

    def check_reconnection(self) -> CheckResult:
        self._coordinator.fixed_plan = dict.fromkeys(self._ring, 1000 // _RATE_HZ)
        waiting = {mac: board.hello.connection_count for mac, board in self._boards.items()}
        for board in self._boards.values():
            board.reconnect_token = 1
        for _ in range(_RECONNECT_TIMEOUT_S):
            self._serve_for(1)
            waiting = {
                mac: count for mac, count in waiting.items() if self._boards[mac].hello.connection_count == count
            }
            if not waiting:
                break
        else:
            return CheckResult("Failed", f"{', '.join(waiting)} did not rejoin the WiFi in {_RECONNECT_TIMEOUT_S} s.")
        if failures := self._find_ring_failures():
            return CheckResult("Failed", f"Capture does not resume after a WiFi reconnection: {failures}.")
        return CheckResult("Passed", "Capture resumes after a WiFi reconnection.")

    def _find_ring_failures(self) -> str:
        """Let each board send to the next. Describe the links that deliver too little."""
        rates_hz = self._measure_rates(dict.fromkeys(self._ring, 1000 // _RATE_HZ))
        return ", ".join(
            f"{rates_hz[link]:.0f} of {_RATE_HZ} a second from {link.transmitter} to {link.receiver}"
            for link in self._ring
            if rates_hz[link] < _MIN_DELIVERY * _RATE_HZ
        )

    def _measure_rates(self, plan: dict[Link, int]) -> defaultdict[Link, float]:
        """Return the decodable records per second of each link."""
        self._coordinator.fixed_plan = plan
        start_us = self._serve_for(_SETTLING_S)
        for board in self._boards.values():
            board.record_counts.clear()
        duration_s = (self._serve_for(_MEASUREMENT_S) - start_us) / MICROSECONDS_PER_SECOND
        rates_hz: defaultdict[Link, float] = defaultdict(float)
        for mac, board in self._boards.items():
            for (sender, size), record_count in board.record_counts.items():
                if size in BIN_COUNTS_BY_SIZE:
                    rates_hz[Link(sender, mac)] += record_count / duration_s
        return rates_hz
