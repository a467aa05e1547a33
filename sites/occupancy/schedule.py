"""Weekly schedules in local time, mapped onto the quarter hours of the UTC days in which history is stored.

A local time is an integer count of seconds since 1970-01-01 00:00 on the local clock.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

DAY_S = 86_400
HOUR_S = 3_600
QUARTER_HOUR_S = 900  # every UTC offset is a multiple of this
QUARTERS_PER_DAY = DAY_S // QUARTER_HOUR_S
EPOCH = date(1970, 1, 1)


def to_epoch_day(day: date) -> int:
    return (day - EPOCH).days


def from_epoch_day(epoch_day: int) -> date:
    return EPOCH + timedelta(days=int(epoch_day))


def get_iso_weekday(local_times: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the ISO weekday (Monday is 1) of each of `local_times`."""
    return (local_times // DAY_S + EPOCH.weekday()) % 7 + 1


@dataclass(frozen=True)
class WeeklySchedule:
    """One shift per weekday. If `end <= start` it ends on the next day, and belongs to the day of its start."""

    weekdays: Collection[int] = (1, 2, 3, 4, 5, 6, 7)
    start: time = time()
    end: time = time()
    holidays: Collection[date] = ()

    @property
    def duration_s(self) -> int:
        """The length of one shift."""
        return (_to_seconds_since_midnight(self.end) - _to_seconds_since_midnight(self.start)) % DAY_S or DAY_S

    def compute_mask(self, local_times: NDArray[np.int64]) -> NDArray[np.bool_]:
        shifted_times = local_times - _to_seconds_since_midnight(self.start)
        return np.asarray(
            (shifted_times % DAY_S < self.duration_s)
            & np.isin(get_iso_weekday(shifted_times), list(self.weekdays))
            & ~np.isin(shifted_times // DAY_S, [to_epoch_day(day) for day in self.holidays])
        )

    def compute_minute_mask(self, start_s: int, end_s: int, timezone: ZoneInfo) -> NDArray[np.bool_]:
        """Return whether each local minute from Unix time `start_s` to `end_s`, inclusive, is in the schedule."""
        first_minute, last_minute = sorted(
            (time_s + _get_utc_offset_s(time_s, timezone)) // 60 for time_s in (start_s, end_s)
        )
        return self.compute_mask(np.arange(first_minute, last_minute + 1) * 60)


def _to_seconds_since_midnight(time_of_day: time) -> int:
    return time_of_day.hour * HOUR_S + time_of_day.minute * 60


def _get_utc_offset_s(time_s: int, timezone: ZoneInfo) -> int:
    return int((datetime.fromtimestamp(time_s, timezone).utcoffset() or timedelta()).total_seconds())


@lru_cache(maxsize=32)
def compute_local_times(timezone: ZoneInfo, first_day: int, last_day: int) -> NDArray[np.int64]:
    """Return the local time of each quarter hour of these UTC epoch days, with shape (days, quarters)."""
    local_times = np.arange(first_day * DAY_S, (last_day + 1) * DAY_S, QUARTER_HOUR_S).reshape(-1, QUARTERS_PER_DAY)
    for day_times in local_times:
        utc_times = day_times.tolist()
        offset_s = _get_utc_offset_s(utc_times[0], timezone)
        day_times += (
            offset_s
            if offset_s == _get_utc_offset_s(utc_times[-1], timezone)
            else [_get_utc_offset_s(time_s, timezone) for time_s in utc_times]
        )
    local_times.flags.writeable = False
    return local_times
