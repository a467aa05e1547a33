"""ESP32 CSI in a CSV table whose header differs from the layouts of known firmware."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from capture_agent.formats.decimals import parse_lists
from capture_agent.formats.esp32_buffer import BufferMetadata, decode_buffers
from capture_agent.formats.esp32_header import Header, parse_header
from capture_agent.formats.host_clock import HostClock, find_host_time
from capture_agent.formats.records import Batch, PacketGroup, Reader, build_batch, group_rows, read_slices
from capture_agent.formats.tones import get_carrier_hz

MAX_LINE_LENGTH = 8192
MAX_HEAD_LENGTH = 1 << 16  # the header and a row that fits it must lie within this many characters
MAX_UNFITTING_ROWS = 20  # after this many, the header is assumed not to describe the rows
MAX_UNTIMED_ROWS = 2  # after this many at the start, a time column without a value is ignored
LEGACY_VALUE_COUNT = 128
MAX_CLOCK_US = 1 << 60

_ROW_FRAGMENT = re.compile(r"CSI_DATA[,;\t]\W*\d|(?:-?\d{1,4}[,;\t ] ?){40}")
_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}")
_MICROSECONDS_PER_UNIT = {"us": 1, "micros": 1, "ms": 1e3, "millis": 1e3, "s": 1e6, "sec": 1e6, "seconds": 1e6}
_MISSING_TIME_REASON = (
    "no column gives the packets' times; the header needs local_timestamp, a column of dates or Unix times, "
    "or a time with its unit, such as time_s or timestamp_ms"
)


class HeaderSearch(NamedTuple):
    is_finished: bool
    header: Header | None = None  # None if the rows are to be read by the layouts of known firmware


def search_header(head: str, final: bool) -> HeaderSearch:
    """Find a header above the first row of `head`, and compare it with the rows."""
    header, unfitting_count = None, 0
    lines = re.split("[\r\n]", head[:MAX_HEAD_LENGTH])
    for line in lines if final else lines[:-1]:
        if header and (cells := header.split_row(line)):
            is_bare_array = re.match(r"-?\d+[ ,;]", cells[header.index_by_field["array"]])
            is_known = "CSI_DATA" in cells and header.matches_firmware_layout(cells.index("CSI_DATA"))
            return HeaderSearch(True, None if is_known and not is_bare_array else header)
        if new_header := parse_header(line):
            header = new_header
        elif _ROW_FRAGMENT.search(line):
            unfitting_count += 1
            if header is None or unfitting_count > MAX_UNFITTING_ROWS:
                return HeaderSearch(True)
    return HeaderSearch(final or len(head) > MAX_HEAD_LENGTH)


class _Row(NamedTuple):
    line_number: int
    array: bytes
    length: int | None
    clock_us: int
    host_us: int | None
    rssi: float
    metadata: BufferMetadata


class TableDecoder:
    """Decodes the rows of one table incrementally, on behalf of `reader`."""

    def __init__(self, reader: Reader, header: Header) -> None:
        self._reader, self._header = reader, header
        self._remainder = ""
        self._line_number = 1
        self._host_clock = HostClock()
        self._has_started = False
        self._untimed_row_count = 0
        self._host_time_index: int | None = None
        self._clock_column: tuple[int, float] | None = None  # the column's index, and microseconds per unit

    def decode_text(self, text: str, final: bool) -> Batch | None:
        text = self._remainder + text
        end = len(text) if final else max(text.rfind("\n"), text.rfind("\r")) + 1
        self._remainder = text[end : end + MAX_LINE_LENGTH + 1]
        rows = []
        for index, lines in enumerate(text[:end].split("\n")):
            self._line_number += index > 0
            rows += [row for line in lines.split("\r") if (row := self._parse_line(line))]
        if not rows:
            return None
        groups = list(self._decode_arrays(rows))
        clock_us = self._host_clock.align_readings((row.clock_us for row in rows), (row.host_us for row in rows))
        return build_batch(np.array(clock_us, np.int64), groups)

    def _parse_line(self, line: str) -> _Row | None:
        cells = self._header.split_row(line) if len(line) <= MAX_LINE_LENGTH else None
        try:
            if cells:
                return self._parse_cells(cells)
        except (ValueError, OverflowError):
            pass
        line = line[:MAX_LINE_LENGTH]
        if (cells or _ROW_FRAGMENT.search(line)) and parse_header(line) != self._header:
            self._reader.counts.add_damaged_line(self._line_number)
        else:
            self._reader.counts.other += bool(line.strip())
        return None

    def _parse_cells(self, cells: list[str]) -> _Row:
        """Raise `ValueError` or `OverflowError` if a cell is malformed."""
        fields = {field: cells[index].strip() for field, index in self._header.index_by_field.items()}
        array, mac = fields.pop("array").strip("[]"), fields.pop("mac", "").lower().replace("-", ":")
        if "mac" in self._header.index_by_field and not _MAC.fullmatch(mac):
            raise ValueError(mac)
        if not array.strip(" -")[:1].isdigit():
            raise ValueError(array)
        if "." in array:
            array = re.sub(r"\.0+(?!\d)", "", array)  # pandas writes floats in a column that has missing values
        numbers = {field: int(_parse_number(text)) for field, text in fields.items()}
        # Without the flag, a value in the first bin, which is a null in most layouts, reveals an invalid first word.
        is_first_word_invalid = numbers.get("first_word", not re.match(r"\W*0\W+0\W", array))
        family = ("wifi4", bool(numbers["secondary"])) if "secondary" in numbers else ("any", False)
        metadata = BufferMetadata(family, bool(is_first_word_invalid), mac, get_carrier_hz(numbers.get("channel", 0)))
        clock_us, host_us = self._parse_times(cells)
        length = self._header.value_count or numbers.get("length")
        rssi = max(min(numbers["rssi"], 255), -255) if "rssi" in numbers else math.nan
        return _Row(self._line_number, array.encode(), length, clock_us, host_us, rssi, metadata)

    def _parse_times(self, cells: list[str]) -> tuple[int, int | None]:
        """Return the radio's clock, or the host's if there is none, and the host's timestamp."""
        if not self._has_started:
            self._select_time_columns(cells)
        host_time = None if self._host_time_index is None else find_host_time(cells[self._host_time_index])
        if self._clock_column:
            index, scale = self._clock_column
            if abs(clock_us := round(_parse_number(cells[index]) * scale)) < MAX_CLOCK_US:
                return clock_us, host_time.time_us if host_time else None
        elif host_time:
            return host_time.time_us, host_time.time_us
        raise ValueError("the row has no valid time")

    def _select_time_columns(self, cells: list[str]) -> None:
        header = self._header
        host_times = {index: time for index in header.time_indices if (time := find_host_time(cells[index]))}
        has_missing_time = not all(cells[index][:1].isdigit() for index in header.time_indices)
        if has_missing_time and not host_times and self._untimed_row_count < MAX_UNTIMED_ROWS:
            self._untimed_row_count += 1
            raise ValueError("the row lacks its host time")
        clock_columns = [(header.index_by_field["clock"], 1.0)] if "clock" in header.index_by_field else []
        for index in header.time_indices:
            # An integer without a unit is ambiguous. A fraction means seconds.
            default_scale = _MICROSECONDS_PER_UNIT["s"] if re.fullmatch(r"\d+[.,]\d+", cells[index]) else None
            scale = _MICROSECONDS_PER_UNIT.get(header.names[index].rpartition("_")[2], default_scale)
            if scale and not host_times:
                clock_columns.append((index, scale))
        self._host_time_index, self._clock_column = next(iter(host_times), None), next(iter(clock_columns), None)
        self._has_started = bool(host_times or clock_columns)
        if not self._has_started:
            self._reader.rejection_reason = _MISSING_TIME_REASON
        elif host_times:
            self._reader.use_host_clock(next(iter(host_times.values())).is_absolute)
        else:
            self._reader.clock_wraps = clock_columns[0][1] == 1

    def _decode_arrays(self, rows: list[_Row]) -> Iterator[PacketGroup]:
        sizes = np.array([len(row.array) for row in rows])
        ends = np.cumsum(sizes)
        values, value_counts = parse_lists(b"".join(row.array for row in rows), ends - sizes, ends)
        first_values, rssi = np.cumsum(value_counts) - value_counts, np.array([row.rssi for row in rows])
        # ESP32-CSI-Tool prints no first-word flag, and often only the legacy field.
        may_be_shortened = "first_word" not in self._header.index_by_field and not self._header.value_count
        is_complete = [
            count
            and count % 2 == 0
            and (row.length in (None, count) or (may_be_shortened and count == LEGACY_VALUE_COUNT))
            for row, count in zip(rows, value_counts.tolist(), strict=True)
        ]
        id_by_metadata: dict[BufferMetadata, int] = {}
        metadata_ids = np.array([id_by_metadata.setdefault(row.metadata, len(id_by_metadata)) for row in rows])
        for (is_valid, count, _), selected in group_rows(np.array(is_complete, bool), value_counts, metadata_ids):
            if is_valid:
                buffers = read_slices(values.view(np.uint8), 2 * first_values[selected], 2 * count).view(np.int16)
                pairs = buffers.reshape(len(selected), 1, -1, 2)
                yield from decode_buffers(self._reader, rows[selected[0]].metadata, selected, pairs, rssi[selected])
            else:
                self._reader.counts.add_damaged_line(rows[selected[0]].line_number, len(selected))


def _parse_number(text: str) -> float:
    return float(text.replace(",", "."))
