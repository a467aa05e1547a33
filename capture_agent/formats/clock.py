"""Converts raw radio timestamps, which wrap, reset and contain outliers, to non-decreasing time."""

import numpy as np

from capture_agent.formats.records import Ints, Mask
from capture_agent.packets import MICROSECONDS_PER_SECOND

WRAP_PERIOD_US = 1 << 32
MAX_WRAPPING_STEP_US = 300 * MICROSECONDS_PER_SECOND  # a longer step across the wrap is more likely a reset
JUMP_THRESHOLD_US = MICROSECONDS_PER_SECOND


class TimestampUnwrapper:
    def __init__(self, wraps: bool) -> None:
        self.wraps = wraps
        self._last_reading: int | None = None  # the last reading that was not an outlier
        self._time_us = 0

    def has_trailing_jump(self, readings: Ints) -> bool:
        """Return whether the last of `readings` jumps, so that only the next reading can classify it as an outlier."""
        before = readings[-2] if len(readings) > 1 else self._last_reading
        return before is not None and bool(self._detect_jumps(np.array([before]), readings[-1:])[0])

    def unwrap_readings(self, readings: Ints, next_reading: int | None = None) -> Ints:
        """Return the first reading plus the cumulative forward steps, ignoring isolated outliers."""
        if self._last_reading is None:
            self._last_reading = self._time_us = int(readings[0]) % (WRAP_PERIOD_US if self.wraps else 1 << 62)
        series = np.concatenate(
            [[self._last_reading], readings, readings[-1:] if next_reading is None else [next_reading]]
        )
        is_outlier = self._detect_jumps(series[:-2], series[1:-1]) & ~self._detect_jumps(series[:-2], series[2:])
        replaced_index = -1
        for index in (np.flatnonzero(is_outlier) + 1).tolist():
            if index - 1 != replaced_index:  # the jump back from an outlier does not make a second outlier
                series[index], replaced_index = series[index - 1], index
        times = self._time_us + np.cumsum(np.maximum(self._compute_steps(series[:-2], series[1:-1]), 0))
        self._last_reading, self._time_us = int(series[-2]), int(times[-1])
        return times

    def _compute_steps(self, before: Ints, after: Ints) -> Ints:
        if not self.wraps:
            return after - before
        steps = (after & WRAP_PERIOD_US - 1) - (before & WRAP_PERIOD_US - 1)
        return np.where(steps < MAX_WRAPPING_STEP_US - WRAP_PERIOD_US, steps + WRAP_PERIOD_US, steps)

    def _detect_jumps(self, before: Ints, after: Ints) -> Mask:
        steps = self._compute_steps(before, after)
        return (steps < 0) | (steps > JUMP_THRESHOLD_US)
