"""RuView's datagram types, and the correction of delayed CSI records by the board's clock."""

import statistics
import struct
from collections import deque
from collections.abc import Iterable

CSI_MAGIC = struct.pack("<I", 0xC5110001)
CLOCK_MAGIC = struct.pack("<I", 0xC511A110)
MESH_MAGIC = struct.pack("<I", 0xC5118100)
CLOCK_FIELDS = struct.Struct("<8xQ8xI")  # the board's microseconds, and the next record's sequence number
MESH_HEADER_SIZE = 16
MESH_TYPES_WITH_NODE_ID = (b"\x06", b"\x07")  # health and anomaly messages, whose payload starts with the ID

MIN_SPACING_US = 10_000  # the firmware sends at most one record per 20 ms, so closer ones were queued
STALL_INTERVAL_COUNT = 4  # a gap of this many record intervals may be a network stall
MAX_HOLD_US = 1_000_000
MAX_HELD_RECORDS = 100
MAX_DRIFT_RATIO = 200e-6  # exceeds the tolerance of any crystal oscillator

TimedDatagram = tuple[int, bytes]


def get_datagram_receiver_id(data: bytes) -> str | None:
    """Return the receiver ID in `data` if it is a RuView datagram that has one."""
    if data.startswith(MESH_MAGIC):
        offset = MESH_HEADER_SIZE if data[5:6] in MESH_TYPES_WITH_NODE_ID else len(data)
    else:
        offset = 4 if data[1:4] == CSI_MAGIC[1:] or data.startswith(CLOCK_MAGIC) else len(data)
    return f"ruview-{data[offset]}" if offset < len(data) else None


class RuViewClock:
    """Restores the times of records that the network delayed. Other records pass at once, with their arrival times.

    A record has no timestamp, but a clock datagram follows every 20th. Records that arrive after a gap are held until
    the next clock datagram, which dates the last of them. Those that arrived in a burst are spaced back from it.
    """

    def __init__(self) -> None:
        self._held: list[TimedDatagram] = []
        self._last_us = 0  # the time of the last released record
        self._last_reading: tuple[int, int] | None = None  # the fields of the last clock datagram
        self._offset_us = 0  # from the board's clock to arrival time, at the minimum delay
        self._intervals_us: deque[int] = deque(maxlen=5)  # per record, between recent clock datagrams

    def correct_times(self, datagrams: Iterable[TimedDatagram]) -> list[TimedDatagram]:
        """Return the datagrams that are ready to decode. The result does not depend on how they are batched."""
        ready = []
        for arrival_us, data in datagrams:
            if self._held and (arrival_us - self._held[0][0] > MAX_HOLD_US or len(self._held) >= MAX_HELD_RECORDS):
                ready += self.flush()
            if data.startswith(CLOCK_MAGIC) and len(data) >= CLOCK_FIELDS.size:
                ready += self._release_records(self._update_offset(arrival_us, *CLOCK_FIELDS.unpack_from(data)))
            if not self._intervals_us:
                self._last_us = arrival_us
            elif data.startswith(CSI_MAGIC):
                if self._held or arrival_us - self._last_us > STALL_INTERVAL_COUNT * self._get_interval_us():
                    self._held.append((arrival_us, data))
                    continue
                self._last_us = arrival_us
            ready.append((self._last_us if data[2:4] == CSI_MAGIC[2:] else arrival_us, data))
        return ready

    def flush(self) -> list[TimedDatagram]:
        return self._release_records(self._held[-1][0]) if self._held else []

    def _get_interval_us(self) -> int:
        return statistics.median_low(self._intervals_us)

    def _update_offset(self, arrival_us: int, board_us: int, sequence: int) -> int:
        """Return the time at which the clock datagram would have arrived without queueing."""
        last_board_us, last_sequence = self._last_reading or (board_us, sequence)
        offset_us = arrival_us - board_us
        if board_us > last_board_us and sequence > last_sequence:  # otherwise the first reading, or a reboot
            self._intervals_us.append((board_us - last_board_us) // (sequence - last_sequence))
            offset_us = min(offset_us, self._offset_us + round((board_us - last_board_us) * MAX_DRIFT_RATIO))
        self._last_reading, self._offset_us = (board_us, sequence), offset_us
        return board_us + offset_us

    def _release_records(self, end_us: int) -> list[TimedDatagram]:
        """Return the held records, of which the last was captured by `end_us`."""
        released: list[TimedDatagram] = []
        for arrival_us, data in reversed(self._held):
            time_us = min(arrival_us, end_us)
            if released and released[-1][0] - arrival_us < MIN_SPACING_US:
                time_us = released[-1][0] - self._get_interval_us()
            released.append((max(time_us, self._last_us), data))
        self._held, self._last_us = [], released[0][0] if released else self._last_us
        return released[::-1]
