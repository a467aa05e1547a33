"""Host timestamps that a logger adds to text rows, and the alignment of a radio's clock to them."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import NamedTuple

from capture_agent.packets import MICROSECONDS_PER_SECOND

MAX_HOST_LAG_US = 2 * MICROSECONDS_PER_SECOND

# In seconds with an optional fraction, or in whole milliseconds, microseconds or nanoseconds.
_UNIX_TIME = re.compile(r"(?<![\d.])(?P<seconds>[12]\d{9})(?:[.,](?P<fraction>\d+)|(?P<digits>(?:\d{3}){1,3}))?(?!\d)")
# A date with slashes and the year last is not matched, because the order of its day and month is ambiguous.
_DATE_TIME = re.compile(
    r"(?:(?:(?P<iso_date>\d{4}[-/.]\d\d?[-/.]\d\d?)|(?P<dotted_date>\d\d?\.\d\d?\.\d{4}))[T_,; \t]+)?"
    r"(?<![\d:])(?P<hour>[012]?\d):(?P<minute>[0-5]\d):(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?(?![\d]|:\w\w:)"
    r" ?(?P<meridiem>[AP]M)? ?(?P<zone>Z|UTC(?![+-])|(?:UTC)?(?P<sign>[+-])(?P<hours>[01]\d):?(?P<minutes>[0-5]\d))?",
    re.IGNORECASE,
)
_EPOCH_DAY = datetime.fromtimestamp(0, UTC).toordinal()


class HostTime(NamedTuple):
    time_us: int
    is_absolute: bool = True  # False without a time zone or a date; `time_us` then assumes UTC and 1970-01-01


def find_host_time(text: str) -> HostTime | None:
    """Return the first Unix time in `text`, else its first time of day with any date and zone, else None."""
    if match := _UNIX_TIME.search(text):
        return HostTime(_to_microseconds(int(match["seconds"]), match["fraction"] or match["digits"]))
    if not (match := _DATE_TIME.search(text)):
        return None
    date_parts = re.findall(r"\d+", match["iso_date"] or "") or re.findall(r"\d+", match["dotted_date"] or "")[::-1]
    try:
        day = date(*map(int, date_parts)).toordinal() - _EPOCH_DAY if date_parts else 0
    except ValueError:
        return None
    hour = int(match["hour"])
    if match["meridiem"]:
        hour = hour % 12 + 12 * (match["meridiem"].upper() == "PM")
    minute = (24 * day + hour) * 60 + int(match["minute"])
    if match["sign"]:
        minute -= int(f"{match['sign']}1") * (60 * int(match["hours"]) + int(match["minutes"]))
    time_us = _to_microseconds(60 * minute + int(match["second"]), match["fraction"])
    return HostTime(time_us, is_absolute=bool(date_parts and match["zone"]))


def _to_microseconds(seconds: int, fraction_digits: str | None) -> int:
    return seconds * MICROSECONDS_PER_SECOND + int((fraction_digits or "")[:6].ljust(6, "0"))


class HostClock:
    """Offsets a radio's clock, which has less jitter, to match the host's timestamps."""

    def __init__(self) -> None:
        self._offset_us: int | None = None

    def align_readings(self, readings_us: Iterable[int], host_times_us: Iterable[int | None]) -> list[int]:
        """Return each reading as host time. The offset is renewed when it is off by more than `MAX_HOST_LAG_US`."""
        times_us = []
        for reading_us, host_us in zip(readings_us, host_times_us, strict=True):
            if host_us is not None:
                offset_us = host_us - reading_us
                if self._offset_us is None or abs(offset_us - self._offset_us) > MAX_HOST_LAG_US:
                    self._offset_us = offset_us
            times_us.append(reading_us + (self._offset_us or 0))
        return times_us
