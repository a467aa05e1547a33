"""Writes a `Dataset` as a site folder."""

import heapq
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import IO

import numpy as np

from capture_agent.formats import write_npz
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from capture_agent.stream_selection import select_link_streams, select_main_stream
from localization.data.dataset import Dataset, Recording
from localization.data.names import normalise_name
from localization.data.plan import Plan, RecordingDetails
from localization.site_folder.labels_file import format_labels


def write_site(dataset: Dataset, folder: Path, images: Mapping[str, bytes] | None = None) -> None:
    """Write `dataset` to `folder` in bounded memory. `images` maps the plan's floor image names to their content."""
    folder.mkdir(parents=True, exist_ok=True)
    plan = dataset.plan.model_copy(deep=True)
    stems = _make_file_names(radio.name for radio in plan.radios)
    directory_names = _make_file_names(recording.name for recording in dataset.recordings)

    start_times_s = {}
    for recording in dataset.recordings:
        start = _write_recording(
            recording, folder / "recordings" / directory_names[recording.name], stems, dataset.plan
        )
        if start is not None:
            start_times_s[recording.name] = start
    # In a site folder, time 0 is the first packet, which can be later than the dataset's time 0.
    labels = [
        replace(label, recording=directory_names[name], start=max(label.start - start, 0), end=label.end - start)
        for label in dataset.labels
        if (start := start_times_s.get(name := label.recording)) is not None and label.end > start
    ]
    plan.recordings = {
        directory_names[name]: RecordingDetails(start=details.start + timedelta(seconds=start_times_s[name]))
        for name, details in plan.recordings.items()
        if name in start_times_s and details.start
    }
    for radio in plan.radios:
        radio.name, radio.transmitter = stems[radio.name], stems.get(radio.transmitter or "")
    for floor in plan.floors:
        if floor.image and images and floor.image.file in images:
            content, floor.image.file = images[floor.image.file], f"floor-{floor.level}{Path(floor.image.file).suffix}"
            (folder / floor.image.file).write_bytes(content)
        else:
            floor.image = None
    (folder / "site.json").write_text(plan.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")
    (folder / "labels.csv").write_text(format_labels(labels), encoding="utf-8-sig")  # Excel needs the BOM


def _make_file_names(names: Iterable[str]) -> dict[str, str]:
    """Map each name to a unique file name that is valid on every operating system."""
    file_names: dict[str, str] = {}
    reserved_names = {
        "",
        "con",
        "prn",
        "aux",
        "nul",
        "__macosx",
        *(f"{port}{n}" for port in ("com", "lpt") for n in range(10)),
    }
    for name in names:
        sanitised = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "-", name).encode()[:200].decode(errors="ignore").strip(" .~")
        candidates = (f"{sanitised}-{number}" if number > 1 else sanitised for number in count(1))
        file_names[name] = next(
            candidate for candidate in candidates if normalise_name(candidate) not in reserved_names
        )
        reserved_names.add(normalise_name(file_names[name]))
    return file_names


def _write_recording(recording: Recording, directory: Path, stems: dict[str, str], plan: Plan) -> float | None:
    """Write one `.npz` per receiver, with only its links. Return the first packet's time in seconds, if any."""
    counts: Counter[tuple[str, Stream]] = Counter()
    first_us, spools = {}, {}
    with ExitStack() as stack:
        for receiver, packets in recording.read():
            if not len(packets):
                continue
            if (key := (receiver, packets.stream)) not in spools:
                spools[key], first_us[key] = stack.enter_context(tempfile.TemporaryFile()), int(packets.time_us[0])
            counts[key] += len(packets)
            for array in (packets.time_us, packets.csi, packets.rssi):
                np.save(spools[key], array)

        start_times_us = []
        for receiver in dict.fromkeys(name for name, _ in counts):
            streams = [stream for (name, stream), _ in counts.most_common() if name == receiver]
            macs, pinned_mac = plan.get_transmitter_macs(receiver), plan.get_pinned_mac(receiver)
            # The main stream stays in any case: training falls back to it if the named transmitters are sporadic.
            main_stream = select_main_stream(streams, pinned_mac) or streams[0]
            kept_streams = dict.fromkeys([main_stream, *select_link_streams(streams, macs, pinned_mac)])
            blocks = [_read_spool(spools[receiver, stream], stream) for stream in kept_streams]
            directory.mkdir(parents=True, exist_ok=True)
            write_npz(directory / f"{stems[receiver]}.npz", heapq.merge(*blocks, key=lambda block: block.time_us[0]))
            start_times_us += [first_us[receiver, stream] for stream in kept_streams]
    return min(start_times_us) / MICROSECONDS_PER_SECOND if start_times_us else None


def _read_spool(spool: IO[bytes], stream: Stream) -> Iterator[Packets]:
    size = spool.tell()
    spool.seek(0)
    while spool.tell() < size:
        yield Packets(stream, np.load(spool), np.load(spool), np.load(spool))
