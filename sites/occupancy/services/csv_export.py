"""Renders reports as CSV. Unobserved values are blank, never zero."""

import csv
import io
from collections.abc import Iterable, Sequence

from localization.io.tables import escape_csv_formula
from sites.occupancy.services.reports import Report


def render_rooms_csv(report: Report) -> bytes:
    header = "site,room,utilisation_percent,hours_used,visits,dwell_minutes,hours_observed,observed_percent,rank,note"
    return _encode_csv(
        header.split(","),
        (
            [
                room.site.name,
                room.zone.name,
                _scale_value(room.metrics.utilisation, 100),
                _scale_value(room.metrics.used_seconds, 1 / 3600) if room.metrics.observed_seconds else None,
                room.metrics.visits if room.metrics.observed_seconds else None,
                _scale_value(room.metrics.dwell_seconds, 1 / 60),
                _scale_value(room.metrics.observed_seconds, 1 / 3600),
                _scale_value(room.metrics.observed_share, 100),
                room.rank,
                ". ".join(
                    ([room.unranked_reason.label] if room.unranked_reason else []) + ["Simulated"] * room.site.simulated
                ),
            ]
            for room in report.rooms
        ),
    )


def render_days_csv(report: Report) -> bytes:
    return _encode_csv(
        ["date", "utilisation_percent", "hours_used", "hours_observed", "note"],
        (
            [
                day.date,
                _scale_value(day.utilisation, 100),
                _scale_value(day.used_seconds, 1 / 3600) if day.observed_seconds else None,
                _scale_value(day.observed_seconds, 1 / 3600),
                "Simulated" if report.simulated else "",
            ]
            for day in report.days
        ),
    )


def _scale_value(value: float | None, factor: float) -> float | None:
    return None if value is None else round(value * factor, 3)


def _encode_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(header)
    writer.writerows([escape_csv_formula(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return buffer.getvalue().encode("utf-8-sig")  # Excel needs the BOM to detect UTF-8
