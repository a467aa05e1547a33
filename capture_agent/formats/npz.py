"""Reads NumPy archives a block at a time."""

import heapq
import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.typing import NDArray

from capture_agent.formats.espectre_npz import is_espectre_archive, read_espectre_blocks
from capture_agent.formats.npz_arrays import ArrayReader, has_array, open_optional_array, read_optional_array
from capture_agent.formats.records import CaptureError, Csi, RecordCounts, group_rows, to_complex
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream

FORMAT_VERSION = 1
BLOCK_CELLS = 1 << 18
MAX_PACKET_CELLS = 1 << 18  # 8 x 8 antennas at 320 MHz
MAX_TIME_S = 1e11  # Unix times in milliseconds exceed this
MAX_JITTER_US = MICROSECONDS_PER_SECOND
MAX_TRANSMITTER_COUNT = 4096
MAX_LAYOUT_COUNT = 64


def read_npz(path: Path, counts: RecordCounts) -> Iterator[tuple[str, Packets]]:
    """Yield each block with the name of the archive's format."""
    try:
        with zipfile.ZipFile(path) as archive:
            if is_espectre_archive(archive):
                yield from zip(repeat("espectre"), read_espectre_blocks(archive, counts))
                return
            _check_version(archive)
            layouts = [_read_blocks(archive, prefix, counts) for prefix in _list_layout_prefixes(archive)]
            yield from zip(repeat("npz"), heapq.merge(*layouts, key=lambda block: block.time_us[0]))
    except CaptureError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        SyntaxError,
        TokenError,
        ValueError,
    ) as error:
        raise CaptureError(f"the archive is damaged ({error})") from error
    if not counts.records:
        raise CaptureError("the archive holds no packet with finite values")


def get_layout_prefix(layout_index: int) -> str:
    """Return the prefix of a layout's array names. Packets of different shapes or channels need separate arrays."""
    return f"layout{layout_index + 1}/" if layout_index else ""


def _list_layout_prefixes(archive: zipfile.ZipFile) -> list[str]:
    prefixes = map(get_layout_prefix, range(MAX_LAYOUT_COUNT))
    return [prefix for prefix in prefixes if not prefix or has_array(archive, f"{prefix}csi")]


def _check_version(archive: zipfile.ZipFile) -> None:
    if (version := read_optional_array(archive, "format_version", "iu", 1, [FORMAT_VERSION])[0]) != FORMAT_VERSION:
        raise CaptureError(f"the archive has format version {version}; only {FORMAT_VERSION} is known")


def _read_blocks(archive: zipfile.ZipFile, prefix: str, counts: RecordCounts) -> Iterator[Packets]:
    time, csi = ArrayReader(archive, f"{prefix}time", "fiu"), ArrayReader(archive, f"{prefix}csi", "cfiu")
    rssi = open_optional_array(archive, f"{prefix}rssi", "fiu")
    transmitter_index = open_optional_array(archive, f"{prefix}transmitter_index", "fiu")
    has_real_pairs = len(csi.shape) == 5 and csi.shape[4] == 2 and csi.dtype.kind != "c"
    if not (has_real_pairs or len(csi.shape) == 4) or not 0 < math.prod(csi.shape[1:4]) <= MAX_PACKET_CELLS:
        raise CaptureError(f"'csi' has shape {csi.shape}; it must be packets x tx x rx x subcarriers")
    packet_count = csi.shape[0]
    for name, array in (("time", time), ("rssi", rssi), ("transmitter_index", transmitter_index)):
        if array and array.shape not in ((packet_count,), (packet_count, 1)):
            raise CaptureError(f"'{name}' has shape {array.shape}, but 'csi' holds {packet_count} packets")
    stream, order = _read_stream(archive, prefix, csi.shape[1:4])
    macs = _read_transmitters(archive, prefix, has_index=transmitter_index is not None)
    streams = [replace(stream, transmitter=mac) for mac in macs]
    first_indices = np.array([macs.index(mac) for mac in macs])  # merges repeated addresses

    latest_us = np.iinfo(np.int64).min
    block_size = BLOCK_CELLS // math.prod(stream.shape)
    for start in range(0, packet_count, block_size):
        count = min(block_size, packet_count - start)
        seconds, stored = time.read_rows(count).ravel().astype(np.float64), csi.read_rows(count)
        rssi_values = rssi.read_rows(count).ravel() if rssi else np.full(count, np.nan)
        indices = transmitter_index.read_rows(count).ravel() if transmitter_index else np.zeros(count, np.intp)
        if not (is_valid := np.isin(indices, np.arange(len(macs)))).all():
            raise CaptureError(
                f"'transmitter_index' holds {indices[~is_valid][0]}; it must count from 0 to {len(macs) - 1}"
            )
        with np.errstate(over="ignore", invalid="ignore"):
            values: Csi = to_complex(stored) if has_real_pairs else stored.astype(np.complex64, order="C")
            rssi_values = rssi_values.astype(np.float32)
        is_finite = np.isfinite(seconds)
        if stored.dtype.kind in "cf":
            is_finite &= np.isfinite(values).all(axis=(1, 2, 3))
        if not is_finite.all():
            seconds, values, rssi_values = seconds[is_finite], values[is_finite], rssi_values[is_finite]
            indices = indices[is_finite]
        counts.add_records(len(seconds), stream.shape)
        counts.skipped += count - len(seconds)
        if len(seconds):
            times = _to_monotonic_us(seconds, latest_us)
            latest_us = int(times[-1])
            block = Packets(stream, times, values if order is None else values[..., order], rssi_values)
            yield from _split_by_transmitter(block, streams, first_indices[indices.astype(np.intp)])


def _split_by_transmitter(block: Packets, streams: list[Stream], indices: NDArray[np.intp]) -> Iterator[Packets]:
    """Yield one part of `block` for each of the `streams` that `indices` refers to, sorted by start time."""
    for (index,), rows in sorted(group_rows(indices), key=lambda group: group[1][0]):
        yield replace(block if len(rows) == len(block) else block[rows], stream=streams[index])


def _to_monotonic_us(seconds: NDArray[np.float64], latest_us: int) -> NDArray[np.int64]:
    if np.abs(seconds).max() > MAX_TIME_S:
        raise CaptureError(f"'time' reaches {np.abs(seconds).max():g}; it must be in seconds")
    stored = np.rint(seconds * MICROSECONDS_PER_SECOND).astype(np.int64)
    times = np.maximum.accumulate(np.maximum(stored, latest_us))
    if (backward_step_us := (times - stored).max()) > MAX_JITTER_US:
        raise CaptureError(
            f"'time' steps back by {backward_step_us / MICROSECONDS_PER_SECOND:g} s; packets must be in order of time"
        )
    return times


def _read_transmitters(archive: zipfile.ZipFile, prefix: str, has_index: bool) -> list[str]:
    """Return the MAC addresses in lower case with colons: a single empty string if the archive names none."""
    array = open_optional_array(archive, f"{prefix}transmitters", "US")
    if array is None and has_index:
        raise CaptureError("the archive has 'transmitter_index' but no 'transmitters'")
    if array is None:
        return [_normalise_mac(read_optional_array(archive, f"{prefix}transmitter", "U", 1, [""])[0])]
    if not 0 < (count := math.prod(array.shape)) <= MAX_TRANSMITTER_COUNT:
        raise CaptureError(f"'transmitters' holds {count} addresses; it must hold 1 to {MAX_TRANSMITTER_COUNT}")
    if count > 1 and not has_index:
        raise CaptureError("the archive has several 'transmitters' but no 'transmitter_index'")
    return [_normalise_mac(text) for text in array.read_all().ravel().astype(str).tolist()]


def _normalise_mac(text: str) -> str:
    digits = re.sub(r"[:.\- ]", "", text.lower())
    return ":".join(re.findall("..", digits)) if re.fullmatch("[0-9a-f]{12}", digits) else text.lower()


def _read_stream(
    archive: zipfile.ZipFile, prefix: str, shape: tuple[int, ...]
) -> tuple[Stream, NDArray[np.intp] | None]:
    """Return the stream without a transmitter, and the permutation that sorts its subcarriers unless they are."""
    tx, rx, count = shape
    tones = read_optional_array(archive, f"{prefix}subcarriers", "fiu", count, range(-(count // 2), count - count // 2))
    if len(set(tones)) != count or not all(abs(tone) < 1 << 15 and tone == int(tone) for tone in tones):
        raise CaptureError("'subcarriers' must hold distinct whole numbers: each subcarrier's index")
    spacing_hz = float(read_optional_array(archive, f"{prefix}spacing_hz", "fiu", 1, [Stream.spacing_hz])[0])
    carrier_hz = float(read_optional_array(archive, f"{prefix}carrier_hz", "fiu", 1, [0])[0])
    if not (0 < spacing_hz < math.inf and 0 <= carrier_hz < math.inf):
        raise CaptureError("'spacing_hz' and 'carrier_hz' must be positive")
    stream = Stream(
        "",
        tx,
        tuple(read_optional_array(archive, f"{prefix}antennas", "iu", rx, range(rx))),
        tuple(sorted(map(int, tones))),
        spacing_hz,
        carrier_hz or None,
    )
    return stream, None if tones == sorted(tones) else np.argsort(tones)
