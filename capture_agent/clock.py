"""Clock synchronisation: from a radio's clock to the host's uptime, and from uptime to the server's clock.

Packets are stamped with uptime, which is monotonic. The offset to the server is applied only at upload, so a
measurement late in a boot also corrects everything captured earlier in that boot.
"""

import sys
import time
from collections import deque
from pathlib import Path
from uuid import UUID, uuid4

import msgspec
import numpy as np

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from capture_agent.state import load_state, save_state

if sys.platform == "linux":

    def get_uptime_us() -> int:
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1000

    BOOT_ID = UUID(Path("/proc/sys/kernel/random/boot_id").read_text().strip())
else:  # without a boot ID, each process counts as a boot
    _STARTED_NS = time.monotonic_ns()

    def get_uptime_us() -> int:
        return (time.monotonic_ns() - _STARTED_NS) // 1000

    BOOT_ID = uuid4()

_MEASUREMENT_INTERVAL_US = 60 * MICROSECONDS_PER_SECOND
_MAX_MEASUREMENTS = 256
_MAX_RADIO_DRIFT_RATIO = 200e-6  # exceeds the tolerance of any crystal oscillator
_RADIO_RESET_THRESHOLD_US = 2 * MICROSECONDS_PER_SECOND
_LAG_THRESHOLD_US = MICROSECONDS_PER_SECOND // 10
_LAG_WINDOW_US = 5 * MICROSECONDS_PER_SECOND
_LAG_WINDOW_MIN_BATCHES = 8


def _get_wall_offset_us() -> int:
    return time.time_ns() // 1000 - get_uptime_us()


class _BootRecord(msgspec.Struct):
    # The offset according to the wall clock, for a boot that never reaches the server.
    wall_estimate_us: int | None = msgspec.field(name="guess_us")
    measurements: list[tuple[int, int]] = msgspec.field(name="measured", default_factory=list)  # uptime, offset

    def get_offset_us(self, uptime_us: int) -> int | None:
        if not self.measurements:
            return self.wall_estimate_us
        times, offsets = np.array(self.measurements).T
        return int(offsets[0]) + round(np.interp(uptime_us, times, offsets - offsets[0]))


class _ClockHistory(msgspec.Struct):
    boots: dict[UUID, _BootRecord] = msgspec.field(name="boots", default_factory=dict)  # oldest first
    wall_error_us: int = msgspec.field(name="wall_error_us", default=0)


class ServerClock:
    def __init__(self, path: Path, last_spooled_us: dict[UUID, int], boot: UUID = BOOT_ID) -> None:
        """`last_spooled_us` maps each boot that has spooled chunks to its last uptime, oldest boot first."""
        self.boot = boot
        self._path = path
        self._last_spooled_us = last_spooled_us
        self._history = load_state(path, _ClockHistory) or _ClockHistory()
        saved_boots = self._history.boots
        self._history.boots = {
            boot_id: saved_boots.get(boot_id, _BootRecord(None)) for boot_id in [*last_spooled_us, boot]
        }
        self.update_wall_clock_estimate()

    @property
    def wall_error_s(self) -> float | None:
        """The host's wall clock minus the server's, or None before this boot's first measurement."""
        return (
            self._history.wall_error_us / MICROSECONDS_PER_SECOND
            if self._history.boots[self.boot].measurements
            else None
        )

    def update_wall_clock_estimate(self) -> None:
        """Call periodically while offline, because the wall clock may have been set since the last call."""
        current = self._history.boots[self.boot]
        estimate_us = _get_wall_offset_us() - self._history.wall_error_us
        if not current.measurements and (
            current.wall_estimate_us is None or abs(estimate_us - current.wall_estimate_us) > MICROSECONDS_PER_SECOND
        ):
            current.wall_estimate_us = estimate_us
            save_state(self._path, self._history)

    def add_measurement(self, request_us: int, server_us: int, response_us: int) -> None:
        """Clamp the offset to the range in which `server_us` falls between `request_us` and `response_us`."""
        measurements = self._history.boots[self.boot].measurements
        min_offset_us, max_offset_us = server_us - response_us, server_us - request_us
        offset_us = min(max(measurements[-1][1], min_offset_us), max_offset_us) if measurements else min_offset_us
        self._history.wall_error_us = _get_wall_offset_us() - offset_us
        if (
            measurements
            and offset_us == measurements[-1][1]
            and response_us - measurements[-1][0] < _MEASUREMENT_INTERVAL_US
        ):
            return
        measurements.append((response_us, offset_us))
        if len(measurements) > _MAX_MEASUREMENTS:
            del measurements[1 : _MAX_MEASUREMENTS // 2 : 2]
        save_state(self._path, self._history)

    def get_offset_us(self, boot: UUID, uptime_us: int) -> tuple[int, bool]:
        """Return the offset from the uptime of `boot` to server time, and whether it is only an estimate.

        Requires at least one measurement in the current boot.
        """
        record = self._history.boots[boot]
        offset_us = record.get_offset_us(uptime_us)
        if record.measurements and offset_us is not None:
            return offset_us, False
        # The boot was offline throughout. Bound it by the end of the previous boot and the start of the next.
        boots = list(self._history.boots)
        latest_us = self.get_offset_us(boots[boots.index(boot) + 1], 0)[0] - self._last_spooled_us[boot]
        if offset_us is None:
            return latest_us, True
        return min(self._get_earliest_offset_us(boots[: boots.index(boot) + 1]), latest_us), True

    def _get_earliest_offset_us(self, boots: list[UUID]) -> int:
        """Return the estimated offset of the last of `boots`, increased until no two boots overlap."""
        start_us = end_us = 0
        for boot in boots:
            start_us = max(self._history.boots[boot].get_offset_us(self._last_spooled_us[boot]) or 0, end_us)
            end_us = start_us + self._last_spooled_us[boot]
        return start_us


class RadioClock:
    """Maps radio time to uptime with a minimum-delay filter, which preserves the packets' exact spacing."""

    def __init__(self) -> None:
        self._last_us = np.iinfo(np.int64).min
        self.reset_offset()

    def reset_offset(self) -> None:
        """Discard the offset, after a discontinuity in the radio's clock."""
        self._offset_us: int | None = None
        self._recent_arrivals: deque[tuple[int, int]] = deque()  # arrival time, observed offset

    def update_offset(self, radio_us: int, arrival_us: int) -> int:
        """Record that the packet at `radio_us` had arrived by `arrival_us`. Return the offset to uptime."""
        observed_offset_us = arrival_us - radio_us
        if self._offset_us is None or observed_offset_us - self._offset_us > _RADIO_RESET_THRESHOLD_US:
            self.reset_offset()
            self._offset_us = observed_offset_us
        else:
            drift_us = round((arrival_us - self._recent_arrivals[-1][0]) * _MAX_RADIO_DRIFT_RATIO)
            self._offset_us = min(observed_offset_us, self._offset_us + drift_us)
        self._recent_arrivals.append((arrival_us, observed_offset_us))
        while (
            len(self._recent_arrivals) > _LAG_WINDOW_MIN_BATCHES
            and self._recent_arrivals[0][0] < arrival_us - _LAG_WINDOW_US
        ):
            self._recent_arrivals.popleft()
        # If every packet in the window lags, the radio's clock has lost time, as in a fast reset.
        min_offset_us = min(offset_us for _, offset_us in self._recent_arrivals)
        if min_offset_us - self._offset_us > _LAG_THRESHOLD_US:
            self._offset_us = min_offset_us
        return self._offset_us

    def to_uptime(self, batch: list[Packets], arrival_us: int | None) -> list[Packets]:
        """Convert the times of `batch`, whose last byte arrived by `arrival_us` (None if unknown)."""
        if not batch:
            return []
        latest_us = max(int(packets.time_us[-1]) for packets in batch)
        offset_us = self._offset_us
        if arrival_us is not None or offset_us is None:
            offset_us = self.update_offset(latest_us, get_uptime_us() if arrival_us is None else arrival_us)
        shifted_batch = [
            Packets(packets.stream, np.maximum(packets.time_us + offset_us, self._last_us), packets.csi, packets.rssi)
            for packets in batch
        ]
        self._last_us = max(self._last_us, latest_us + offset_us)
        return shifted_batch
