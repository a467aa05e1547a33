"""The NumPy archives of ESPectre's `collect` command, which hold raw ESP32 buffers."""

import zipfile
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from capture_agent.formats.clock import TimestampUnwrapper
from capture_agent.formats.esp32_buffer import BufferMetadata, decode_buffers
from capture_agent.formats.npz_arrays import ArrayReader, has_array, read_optional_array
from capture_agent.formats.records import CaptureError, Ints, Reader, RecordCounts, group_rows
from capture_agent.formats.tones import get_carrier_hz
from capture_agent.packets import Packets

BLOCK_PACKETS = 4096
MAX_VALUE_COUNT = 1024
MAX_PACKET_COUNT = 1 << 22
MAX_DURATION_MS = 1e10
CLOCK_ARRAYS = ("wifi_rx_ts_us", "device_ticks_us")


def is_espectre_archive(archive: zipfile.ZipFile) -> bool:
    return has_array(archive, "csi_data") and not has_array(archive, "csi")


def read_espectre_blocks(archive: zipfile.ZipFile, counts: RecordCounts) -> Iterator[Packets]:
    buffers = ArrayReader(archive, "csi_data", "i")
    packet_count, value_count = buffers.shape if len(buffers.shape) == 2 else (0, 0)
    if not (0 < packet_count <= MAX_PACKET_COUNT and 0 < value_count <= MAX_VALUE_COUNT and value_count % 2 == 0):
        raise CaptureError(f"'csi_data' has shape {buffers.shape}; in ESPectre's files it is packets x values")
    times_us = _read_times(archive, packet_count)
    rssi = _read_column(archive, "rssi_dbm", packet_count, np.nan)
    channels = np.nan_to_num(_read_column(archive, "channel", packet_count, 0)).clip(0, 255)
    reader = Reader(counts)
    for start in range(0, packet_count, BLOCK_PACKETS):
        pairs = buffers.read_rows(min(BLOCK_PACKETS, packet_count - start)).reshape(-1, 1, value_count // 2, 2)
        groups = []
        for (channel,), rows in group_rows(channels[start : start + len(pairs)]):
            metadata = BufferMetadata(("any", False), True, "", get_carrier_hz(channel))
            groups += decode_buffers(reader, metadata, start + rows, pairs[rows], rssi[start + rows])
        if reader.rejection_reason:
            raise CaptureError(reader.rejection_reason)
        for group in sorted(groups, key=lambda group: group.rows[0]):
            yield Packets(group.stream, times_us[group.rows], group.csi, group.rssi)


def _read_times(archive: zipfile.ZipFile, packet_count: int) -> Ints:
    """Return the board's clock. Early versions store only the duration, so their packets are spaced evenly."""
    for name in CLOCK_ARRAYS:
        readings = np.array(read_optional_array(archive, name, "iu", packet_count, [0]), object) % (1 << 32)
        if readings.any():
            return TimestampUnwrapper(wraps=True).unwrap_readings(readings.astype(np.int64))
    if not 0 < (duration_ms := read_optional_array(archive, "duration_ms", "fiu", 1, [0])[0]) < MAX_DURATION_MS:
        raise CaptureError(f"this ESPectre archive has no times: neither '{CLOCK_ARRAYS[0]}' nor 'duration_ms'")
    return np.linspace(0, 1000 * duration_ms, packet_count).round().astype(np.int64)


def _read_column(archive: zipfile.ZipFile, name: str, packet_count: int, default: float) -> NDArray[np.float32]:
    """Return one value per packet, from an array of that length or a single value."""
    values = ArrayReader(archive, name, "fiu").read_all().ravel() if has_array(archive, name) else default
    return np.broadcast_to(values, packet_count).astype(np.float32)
