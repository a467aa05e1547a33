"""Reads and writes `labels.csv`."""

import csv
import io
import math
import re
from collections.abc import Iterable

from localization.data.dataset import Label
from localization.data.names import NameIndex
from localization.data.plan import EMPTY, Plan
from localization.io.tables import Row, escape_csv_formula, read_table

COLUMNS = ("recording", "start", "end", "zone", "x", "y")
# Conversion factors for a unit in a heading, as in "start (ms)".
SECONDS_PER_UNIT = {
    "us": 1e-6,
    "ms": 1e-3,
    "milliseconds": 1e-3,
    "min": 60,
    "mins": 60,
    "minutes": 60,
    "h": 3600,
    "hours": 3600,
}
METRES_PER_UNIT = {"mm": 1e-3, "cm": 1e-2, "ft": 0.3048, "feet": 0.3048}


def read_labels(data: bytes, plan: Plan, recordings: Iterable[str]) -> list[Label]:
    zones = NameIndex("zone", [EMPTY, *(zone.name for zone in plan.zones)])
    recording_names = NameIndex("recording folder", recordings)
    rows = read_table(
        data, "labels.csv", COLUMNS[:3], COLUMNS[3:], names=("recording", "zone"), aliases={"room": "zone"}
    )
    return [_parse_label(row, recording_names, zones) for row in rows]


def format_labels(labels: Iterable[Label]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    for label in labels:
        times = label.start or "", label.end if math.isfinite(label.end) else ""
        names = escape_csv_formula(label.recording), escape_csv_formula(label.zone or "")
        writer.writerow([names[0], *times, names[1], *(label.point or ("", ""))])
    return text.getvalue()


def _parse_label(row: Row, recordings: NameIndex, zones: NameIndex) -> Label:
    try:
        recording = recordings[row.get_text("recording")]
        zone = zones[row.get_text("zone")] if row.get_text("zone") else None
    except ValueError as error:
        raise row.make_error(str(error)) from None
    start, end = _parse_time_s(row, "start", default=0.0), _parse_time_s(row, "end", default=math.inf)
    if start < 0:
        raise row.make_error("start is negative; it counts seconds from the recording's start")
    if end <= start:
        raise row.make_error(f"end ({end:g}) is not after start ({start:g})")
    x, y = _parse_quantity(row, "x", METRES_PER_UNIT), _parse_quantity(row, "y", METRES_PER_UNIT)
    if (x is None) != (y is None):
        raise row.make_error("a point needs both x and y")
    point = None if x is None or y is None else (x, y)
    if zone is None and point is None:
        raise row.make_error("a label needs a zone, or x and y")
    if zone == EMPTY and point:
        raise row.make_error(f'the zone "{EMPTY}" says that nobody is in, so it cannot have a point')
    return Label(recording, start, end, zone, point)


def _parse_time_s(row: Row, column: str, default: float) -> float:
    if re.match(r"\d+:\d", row.get_text(column)):
        raise row.make_error(f'{column} is "{row.get_text(column)}": give seconds from the recording\'s start')
    seconds = _parse_quantity(row, column, SECONDS_PER_UNIT)
    return default if seconds is None else seconds


def _parse_quantity(row: Row, column: str, scale_by_unit: dict[str, float]) -> float | None:
    value = row.parse_number(column)
    return value and value * scale_by_unit.get(row.units.get(column, ""), 1)
