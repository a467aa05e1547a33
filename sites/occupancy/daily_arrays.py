"""Decodes a `Day` row into NumPy arrays, and encodes it again."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import zstandard
from numpy.typing import DTypeLike, NDArray

from sites.occupancy.models import Day
from sites.occupancy.schedule import DAY_S, QUARTER_HOUR_S, QUARTERS_PER_DAY, to_epoch_day
from sites.occupancy.timeline import VISIT_CONTEXT_S, SumIndex, sum_quarters

SITE_KEY = "site"  # key of row 0, which is observed whenever the site's state is known
CELL_SIZE_M = 0.5
HEAT_COLUMN_COUNT = 6  # quarter, row, floor, cell x, cell y, seconds


def compress_array(array: NDArray[Any], level: int = 3) -> bytes:
    return zstandard.compress(array.tobytes(), level)


def decompress_array(data: bytes | memoryview, dtype: DTypeLike) -> NDArray[Any]:
    return np.frombuffer(zstandard.decompress(data) if data else b"", dtype)


def read_sums(days: Collection[bytes | memoryview]) -> NDArray[np.uint16]:
    """Decode `Day.sums` values that share one room list, into shape (days, sums, rooms, quarters)."""
    data = b"".join(map(zstandard.ZstdDecompressor().decompress, filter(None, days)))
    return np.frombuffer(data, "<u2").reshape(len(days), len(SumIndex), -1, QUARTERS_PER_DAY)


def read_heat(data: bytes | memoryview) -> NDArray[np.int32]:
    return decompress_array(data, "<i4").reshape(-1, HEAT_COLUMN_COUNT)


class DailyOccupancyArrays:
    def __init__(self, day: Day) -> None:
        self.day = day
        self.start_s = to_epoch_day(day.date) * DAY_S
        self.rows = {room: row for row, room in enumerate(day.rooms.split())}
        bits = np.unpackbits(decompress_array(day.seconds, np.uint8)).view(bool)
        self.observed, self.used = bits.reshape(2, -1, DAY_S)
        self.sums = read_sums([day.sums])[0].copy()
        self.heat = read_heat(day.heat)
        self.add_rooms([SITE_KEY])

    def add_rooms(self, rooms: Iterable[str]) -> None:
        for room in rooms:
            self.rows.setdefault(room, len(self.rows))
        if missing_count := len(self.rows) - len(self.used):
            self.observed = np.pad(self.observed, ((0, missing_count), (0, 0)))
            self.used = np.pad(self.used, ((0, missing_count), (0, 0)))
            self.sums = np.pad(self.sums, ((0, 0), (0, missing_count), (0, 0)))

    def add_heat(self, entries: list[tuple[int, ...]]) -> None:
        """Add rows of `HEAT_COLUMN_COUNT` values, summing the seconds of equal quarter hour and cell."""
        if entries:
            heat = np.concatenate([self.heat, entries])
            heat = heat[np.lexsort(heat[:, :-1].T)]
            group_starts = np.flatnonzero(np.r_[True, np.diff(heat[:, :-1], axis=0).any(axis=1)])
            self.heat = np.column_stack([heat[group_starts, :-1], np.add.reduceat(heat[:, -1], group_starts)])

    def update_sums(self, start_s: int, end_s: int, loaded_days: Iterable[DailyOccupancyArrays]) -> None:
        """Recompute the sums of the quarter hours that overlap Unix times [`start_s`, `end_s`).

        `loaded_days` holds this day and its neighbours, because a visit can cross midnight.
        """
        first_quarter = max((start_s - self.start_s) // QUARTER_HOUR_S, 0)
        end_quarter = min(-((self.start_s - end_s) // QUARTER_HOUR_S), QUARTERS_PER_DAY)
        start_s = self.start_s + first_quarter * QUARTER_HOUR_S - VISIT_CONTEXT_S
        end_s = self.start_s + end_quarter * QUARTER_HOUR_S + VISIT_CONTEXT_S
        observed, used = np.zeros((2, len(self.rows), end_s - start_s), bool)
        for arrays in loaded_days:
            overlap_start_s, overlap_end_s = max(start_s, arrays.start_s), min(end_s, arrays.start_s + DAY_S)
            if overlap_start_s < overlap_end_s:
                source = slice(overlap_start_s - arrays.start_s, overlap_end_s - arrays.start_s)
                target = slice(overlap_start_s - start_s, overlap_end_s - start_s)
                for room in self.rows.keys() & arrays.rows.keys():
                    observed[self.rows[room], target] = arrays.observed[arrays.rows[room], source]
                    used[self.rows[room], target] = arrays.used[arrays.rows[room], source]
        self.sums[:, :, first_quarter:end_quarter] = sum_quarters(observed, used)

    def save(self) -> None:
        self.day.rooms = " ".join(self.rows)
        self.day.first_second = self.start_s + int(self.observed[0].argmax())
        self.day.seconds = compress_array(np.stack([np.packbits(self.observed), np.packbits(self.used)]))
        # Level 6 decompresses a quarter faster in reports.
        self.day.sums = compress_array(self.sums.astype("<u2"), level=6)
        self.day.heat = compress_array(self.heat.astype("<i4"))
        self.day.save()
