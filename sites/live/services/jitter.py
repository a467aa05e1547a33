"""An adaptive jitter buffer: frames stay open for the radios whose packets recently arrived late.

All times are packet times, not the wall clock, so a delay that is common to all radios changes no estimate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from capture_agent.packets import MICROSECONDS_PER_SECOND

# Frames close without a radio that trails the site's newest packet by this much more than its recent peak lag.
RECEIVER_TIMEOUT_US = 2 * MICROSECONDS_PER_SECOND
MAX_PUNCTUAL_LAG_US = MICROSECONDS_PER_SECOND  # agents upload twice a second, each at its own phase
PEAK_HOLD_US = 30 * MICROSECONDS_PER_SECOND


@dataclass
class _LateRadio:
    newest_us: int
    peak_lag_us: int
    expires_at_us: int


@dataclass
class JitterBuffer:
    newest_us: int = 0  # the site's newest packet
    _late_radios: dict[UUID, _LateRadio] = field(default_factory=dict)

    def record_upload(self, last_packets: Sequence[tuple[UUID, int]]) -> None:
        """`last_packets` holds the radio ID and the last packet's time for each block of one upload."""
        upload_end_us = max(time_us for _, time_us in last_packets)
        self.newest_us = max(self.newest_us, upload_end_us)
        lag_us = self.newest_us - upload_end_us
        self._late_radios = {
            radio_id: radio for radio_id, radio in self._late_radios.items() if radio.expires_at_us > self.newest_us
        }
        for radio_id, time_us in last_packets:
            radio = self._late_radios.get(radio_id)
            if lag_us > MAX_PUNCTUAL_LAG_US:
                radio = self._late_radios.setdefault(radio_id, _LateRadio(time_us, lag_us, 0))
                # A lag near the peak renews it, so that a constant lag never expires.
                if lag_us > radio.peak_lag_us - MAX_PUNCTUAL_LAG_US:
                    radio.peak_lag_us = max(radio.peak_lag_us, lag_us)
                    radio.expires_at_us = self.newest_us + PEAK_HOLD_US
            if radio:
                radio.newest_us = max(radio.newest_us, time_us)

    @property
    def deadline_us(self) -> int:
        """The time up to which frames close even if a radio's packets are missing."""
        timeout_us = self.newest_us - RECEIVER_TIMEOUT_US
        deadlines_us = (max(radio.newest_us, timeout_us - radio.peak_lag_us) for radio in self._late_radios.values())
        return min([timeout_us, *deadlines_us])

    @property
    def lateness_us(self) -> dict[UUID, int]:
        """The recent peak lag of each late radio."""
        return {radio_id: radio.peak_lag_us for radio_id, radio in self._late_radios.items()}
