"""Tells apart boards that share a node ID, as all RuView boards do until they are given their own."""

from collections import defaultdict, deque
from pathlib import Path

from capture_agent.health import MAX_RECEIVERS
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.sources.base import ReceivedBytes
from capture_agent.state import load_state, save_state

_TAKEOVER_DELAY_US = 3 * MICROSECONDS_PER_SECOND
_CONFLICT_TIMEOUT_US = 60 * MICROSECONDS_PER_SECOND
_MAX_HELD_DATAGRAMS = 400  # per node ID


class NodeIdResolver:
    """The first address keeps a node ID. Other boards with that ID are named by their addresses, across restarts too.

    A new address may also be the same board with another DHCP lease. So its datagrams are held until the first address
    sends again, or has been silent for `_TAKEOVER_DELAY_US`.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._owners: dict[str, str] = {}  # the address by node ID
        self._held: defaultdict[str, deque[ReceivedBytes]] = defaultdict(lambda: deque(maxlen=_MAX_HELD_DATAGRAMS))
        saved_duplicates = (path and load_state(path, list[tuple[str, str]])) or []
        self._duplicates: dict[tuple[str, str], int | None] = dict.fromkeys(saved_duplicates)  # the last arrival
        self._first_held_us: dict[str, int] = {}

    def resolve_datagram(self, node_id: str | None, datagram: ReceivedBytes) -> list[tuple[str, ReceivedBytes]]:
        """Return the datagrams that are now attributable, each with its receiver's name."""
        address = datagram.sender[0]
        if node_id is None:
            return [(address, datagram)]
        if (node_id, address) in self._duplicates:
            self._duplicates[node_id, address] = datagram.arrival_us
            return [(address, datagram)]
        if self._owners.setdefault(node_id, address) != address:
            if datagram.arrival_us - self._first_held_us.setdefault(node_id, datagram.arrival_us) < _TAKEOVER_DELAY_US:
                self._held[node_id].append(datagram)
                return []
            self._owners[node_id] = address
        self._first_held_us.pop(node_id, None)
        released = [*self._held.pop(node_id, ()), datagram]
        for other in released:
            if other.sender[0] != address:
                self._add_duplicate(node_id, other)
        return [(node_id if item.sender[0] == address else item.sender[0], item) for item in released]

    def describe_conflicts(self, now_us: int) -> list[str]:
        addresses: defaultdict[str, list[str]] = defaultdict(list)
        for (node_id, address), arrival_us in self._duplicates.items():
            if arrival_us is not None and now_us - arrival_us < _CONFLICT_TIMEOUT_US:
                addresses[node_id].append(address)
        return [
            f"Several boards share node id {node_id.rpartition('-')[2]}. Give each its own, as `roomwave-agent flash` "
            f"does. Until then, these are known by their addresses: {', '.join(sorted(others))}."
            for node_id, others in addresses.items()
        ]

    def _add_duplicate(self, node_id: str, datagram: ReceivedBytes) -> None:
        key = node_id, datagram.sender[0]
        if key not in self._duplicates and len(self._duplicates) < MAX_RECEIVERS:
            self._duplicates[key] = datagram.arrival_us
            if self._path:
                save_state(self._path, list(self._duplicates))
