"""The source interface. Reader threads only collect bytes, so that a slow disk or decoder never overruns a port."""

import threading
from collections.abc import Iterator
from typing import NamedTuple

from capture_agent.chunks import Block
from capture_agent.clock import get_uptime_us
from capture_agent.health import LinkReport
from capture_agent.receiver import Receiver
from capture_agent.spool import FileCheckpoint

_MAX_QUEUE_BYTES = 16 * 2**20
_ITEM_OVERHEAD_BYTES = 200


class Source:
    has_ended = False

    def read_backlog(self, checkpoints: dict[str, FileCheckpoint]) -> Iterator[list[Block]]:
        """Yield the packets that arrived after `checkpoints`, while no agent was running."""
        return iter(())

    def poll_blocks(self) -> list[Block]:
        """Return the packets that have arrived since the last call."""
        raise NotImplementedError

    def close(self) -> list[Block]:
        """Stop reading, and return the remaining packets."""
        raise NotImplementedError

    def get_receivers(self) -> list[Receiver]:
        """Return the receivers whose input this source decodes."""
        return []

    def build_reports(self) -> list[LinkReport]:
        return [receiver.build_report() for receiver in self.get_receivers()]

    def get_problems(self) -> list[str]:
        """Return the errors that belong to none of the reported receivers."""
        return []

    def get_checkpoints(self) -> dict[str, FileCheckpoint]:
        """Return the resume offsets by path, valid once the packets returned so far are spooled."""
        return {}


class ReceivedBytes(NamedTuple):
    arrival_us: int
    data: bytes
    sender: tuple[str, int]  # the address and port of a datagram


class ByteQueue:
    """A bounded queue from a reader thread to the main thread. `put` blocks while it is full."""

    def __init__(self) -> None:
        self._not_full = threading.Condition()
        self._items: list[ReceivedBytes] = []
        self._size_bytes = 0

    def put(self, data: bytes, sender: tuple[str, int] = ("", 0)) -> None:
        item = ReceivedBytes(get_uptime_us(), data, sender)
        with self._not_full:
            while self._size_bytes > _MAX_QUEUE_BYTES:
                self._not_full.wait()
            self._items.append(item)
            self._size_bytes += len(data) + _ITEM_OVERHEAD_BYTES

    def take_all(self) -> list[ReceivedBytes]:
        with self._not_full:
            items, self._items, self._size_bytes = self._items, [], 0
            self._not_full.notify()
        return items

    def take_joined(self) -> tuple[bytes, int | None]:
        """Drain the queue. Return the concatenated bytes and the last arrival time."""
        items = self.take_all()
        return b"".join(item.data for item in items), items[-1].arrival_us if items else None
