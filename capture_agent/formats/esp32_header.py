"""The columns of ESP32 text: the layouts of known firmware, and the columns that a CSV header names."""

import csv
import re
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

DELIMITERS = ",;\t|"
MIN_VALUE_COLUMNS = 104  # two per legacy tone
MIN_ARRAY_CELLS = 40  # of an array that is not quoted, and so is split at the delimiter

COLUMN_NAMES = {  # by field, in order of preference
    "array": ("csi_data", "csi", "csi_raw", "raw_csi", "csi_values", "csi_buf", "data", "raw_data", "buf"),
    "mac": ("mac", "src_mac", "source_mac", "tx_mac", "mac_address", "mac_addr", "transmitter", "bssid"),
    "rssi": ("rssi", "rssi_dbm"),
    "clock": ("local_timestamp", "local_timestamp_us", "local_ts", "rx_timestamp", "esp_timestamp"),
    "channel": ("channel", "channel_primary", "primary_channel", "chan", "ch"),
    "length": ("len", "csi_len", "data_len", "length"),
    "secondary": ("secondary_channel", "channel_secondary"),
    "first_word": ("first_word", "first_word_invalid"),
}
_TIME_NAME = re.compile(r"time|date|epoch|stamp|(^|_)(ts?|us|ms)(_|$)")
_DERIVED_VALUE_NAME = re.compile("amp|mag|abs|phase|power|real|imag")


class ColumnLayout(NamedTuple):
    """The column index of each field. The marker is column 0, so 0 denotes an absent field."""

    chip_family: str
    mac: int
    rssi: int
    clock: int
    channel: int
    length: int
    secondary: int = 0
    first_word: int = 0


LAYOUTS = {  # by the number of columns, with the array as one
    15: ColumnLayout("wifi6", mac=2, rssi=3, clock=9, channel=8, length=12, first_word=13),
    25: ColumnLayout("wifi4", mac=2, rssi=3, clock=18, channel=16, length=22, secondary=17, first_word=23),
    26: ColumnLayout("wifi4", mac=2, rssi=3, clock=18, channel=16, length=24, secondary=17),
    28: ColumnLayout("radar", mac=5, rssi=6, clock=21, channel=19, length=25, secondary=20, first_word=26),
    30: ColumnLayout("radar", mac=5, rssi=6, clock=21, channel=19, length=27, secondary=20, first_word=28),
}


@dataclass(frozen=True)
class Header:
    """A CSV header. The array counts as one column, even if each of its values has its own."""

    delimiter: str
    names: list[str]  # in snake case
    index_by_field: dict[str, int]  # for the keys of `COLUMN_NAMES` that are present
    value_count: int | None  # set if each value has its own column

    @property
    def time_indices(self) -> list[int]:
        """The columns that may hold a time, other than the radio's clock."""
        clock_index = self.index_by_field.get("clock")
        return [index for index, name in enumerate(self.names) if _TIME_NAME.search(name) and index != clock_index]

    def split_row(self, line: str) -> list[str] | None:
        """Return one cell per column, or None if `line` does not fit the header."""
        cells, start = _split_cells(line, self.delimiter), self.index_by_field["array"]
        if 0 < (missing_count := len(self.names) - len(cells)) < len(self.names) - start:
            cells += [""] * missing_count  # blank cells after the array
        extra_count = len(cells) - len(self.names)
        if extra_count >= MIN_ARRAY_CELLS:
            cells[start : start + extra_count + 1] = [",".join(cells[start : start + extra_count + 1])]
        if len(cells) != len(self.names) or len(cells[start]) < MIN_ARRAY_CELLS or "[" in cells[start][1:]:
            return None
        return cells

    def matches_firmware_layout(self, marker_index: int) -> bool:
        """Return whether the columns from `marker_index` to the array are those that `LAYOUTS` assumes."""
        layout = LAYOUTS.get(self.index_by_field["array"] - marker_index + 1)
        indices = [self.index_by_field.get(field, marker_index) - marker_index for field in ColumnLayout._fields[1:]]
        return layout is not None and indices == list(layout[1:])


def parse_header(line: str) -> Header | None:
    """Return the header in `line` if it names the CSI array, and a time or the RSSI. Otherwise return None."""
    delimiter = max(DELIMITERS, key=line.count)
    names = ["_".join(re.findall("[a-z0-9]+", cell.lower())) for cell in _split_cells(line, delimiter)]
    names, value_count = _collapse_value_columns(names)
    index_by_field = {
        field: names.index(name)
        for field, aliases in COLUMN_NAMES.items()
        for name in reversed(aliases)
        if name in names
    }
    header = Header(delimiter, names, index_by_field, value_count)
    is_header = "array" in index_by_field and (header.time_indices or index_by_field.keys() & {"clock", "rssi"})
    return header if is_header else None


def _collapse_value_columns(names: list[str]) -> tuple[list[str], int | None]:
    """Replace a run of consecutively numbered columns, such as sub_0 to sub_127, with one array column."""
    start = 0
    for prefix, group in groupby(names, key=lambda name: name.rstrip("0123456789")):
        run = list(group)
        is_numbered = any(run == [f"{prefix}{first + index}" for index in range(len(run))] for first in (0, 1))
        if len(run) >= MIN_VALUE_COLUMNS and is_numbered and not _DERIVED_VALUE_NAME.search(prefix):
            return [*names[:start], COLUMN_NAMES["array"][0], *names[start + len(run) :]], len(run)
        start += len(run)
    return names, None


def _split_cells(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, without the blank ones at its end."""
    return next(csv.reader([line.rstrip(f"{delimiter} ")], delimiter=delimiter, skipinitialspace=True), [])
