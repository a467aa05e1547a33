"""The `inspect` command."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from tqdm import tqdm

from capture_agent.formats.files import CaptureFile
from capture_agent.formats.nexmon import FRAME_TYPES, NEXMON_CHIPS
from capture_agent.formats.records import CaptureError
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream


@dataclass
class _StreamStatistics:
    first_us: int
    last_us: int = 0
    packet_count: int = 0
    rssi_sum: float = 0
    rssi_count: int = 0

    def add_packets(self, block: Packets) -> None:
        finite_rssi = block.rssi[np.isfinite(block.rssi)]
        self.last_us = int(block.time_us[-1])
        self.packet_count += len(block)
        self.rssi_sum += float(finite_rssi.sum(dtype=np.float64))
        self.rssi_count += len(finite_rssi)


def summarise_capture(capture: CaptureFile) -> dict[str, Any]:
    statistics_by_stream: dict[Stream, _StreamStatistics] = {}
    with tqdm(unit=" packets", unit_scale=True, delay=1, leave=False, disable=None) as progress:
        for block in capture.blocks():
            statistics_by_stream.setdefault(block.stream, _StreamStatistics(int(block.time_us[0]))).add_packets(block)
            progress.update(len(block))
    counts, total_packet_count = (
        capture.counts,
        sum(statistics.packet_count for statistics in statistics_by_stream.values()),
    )
    first_us = min(statistics.first_us for statistics in statistics_by_stream.values())
    last_us = max(statistics.last_us for statistics in statistics_by_stream.values()) + counts.last_frame_us
    return {
        "format": capture.format,
        "records": counts.records,
        "skipped": counts.skipped,
        "incomplete_frames": counts.incomplete_frames,
        "duration_s": (last_us - first_us) / MICROSECONDS_PER_SECOND,
        "start_s": first_us / MICROSECONDS_PER_SECOND if capture.shared_clock else None,
        "stored_shapes": [{"shape": shape, "records": count} for shape, count in counts.stored_shapes.most_common()],
        "streams": [
            _summarise_stream(stream, statistics, total_packet_count)
            for stream, statistics in sorted(statistics_by_stream.items(), key=lambda item: -item[1].packet_count)
        ],
    }


def _summarise_stream(stream: Stream, statistics: _StreamStatistics, total_packet_count: int) -> dict[str, Any]:
    span_s = (statistics.last_us - statistics.first_us) / MICROSECONDS_PER_SECOND
    return {
        "transmitter": stream.transmitter or None,
        "shape": stream.shape,
        "packets": statistics.packet_count,
        "share": round(statistics.packet_count / total_packet_count, 4),
        "packet_rate": round((statistics.packet_count - 1) / span_s, 1) if span_s else None,
        "rssi": round(statistics.rssi_sum / statistics.rssi_count, 1) if statistics.rssi_count else None,
        "antennas": stream.antennas,
        "subcarrier_range": (stream.subcarriers[0], stream.subcarriers[-1]),
        "carrier_hz": stream.carrier_hz,
    }


def _format_summary(summary: dict[str, Any]) -> str:
    lines = [
        f"Format    {summary['format']}",
        f"Records   {summary['records']:,}",
        f"Skipped   {summary['skipped']:,}"
        + (f", and {frames:,} incomplete frames" if (frames := summary["incomplete_frames"]) else ""),
        f"Duration  {summary['duration_s']:,.3f} s",
        "",
    ]
    table = [("Transmitter", "tx x rx x subcarriers", "Antennas", "MHz", "Packets", "Share", "Per second", "dBm")]
    table += [
        (
            stream["transmitter"] or "-",
            " x ".join(map(str, stream["shape"])),
            ",".join(map(str, stream["antennas"])),
            f"{stream['carrier_hz'] / 1e6:.0f}" if stream["carrier_hz"] else "-",
            f"{stream['packets']:,}",
            f"{stream['share']:.1%}",
            str(stream["packet_rate"] or "-"),
            str(stream["rssi"] or "-"),
        )
        for stream in summary["streams"]
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(lines + ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table])


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--chip", type=click.Choice(NEXMON_CHIPS, case_sensitive=False), help="Nexmon: the chip, if unknown.")
@click.option("--frame-type", type=click.Choice(FRAME_TYPES), help="Nexmon: keep only frames of this type.")
def inspect(file: Path, as_json: bool, chip: str | None, frame_type: str | None) -> None:
    """Describe a capture: its format, damage, duration and streams."""
    try:
        summary = summarise_capture(CaptureFile(file, chip, frame_type))
    except CaptureError as error:
        raise click.ClickException(str(error)) from error
    click.echo(json.dumps(summary) if as_json else _format_summary(summary))
