"""Deadlines on MicroPython's wrapping millisecond counter."""

from time import ticks_add, ticks_diff, ticks_ms  # type: ignore[attr-defined]


class Timer:
    """Poll it regularly: `ticks_diff` cannot compare times that are over six days apart."""

    def __init__(self, delay_ms: int = 0) -> None:
        self.restart(delay_ms)

    def restart(self, delay_ms: int) -> None:
        self._deadline_ms = ticks_add(ticks_ms(), delay_ms)
        self._has_expired = False

    def has_expired(self) -> bool:
        self._has_expired = self._has_expired or ticks_diff(ticks_ms(), self._deadline_ms) >= 0
        return self._has_expired

    def advance(self, period_ms: int) -> None:
        """Move the deadline on by `period_ms`. After a delay, restart instead, so that no burst follows."""
        delay_ms = period_ms + ticks_diff(self._deadline_ms, ticks_ms())
        self.restart(delay_ms if period_ms // 2 <= delay_ms <= period_ms else period_ms)
