"""Writes NumPy archives a block at a time."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from capture_agent.formats.npz import FORMAT_VERSION, MAX_LAYOUT_COUNT, get_layout_prefix
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream

_DTYPES = {"time": "<f8", "csi": "<c8", "rssi": "<f4", "transmitter_index": "<u2"}


class _LayoutWriter:
    """Interleaves the packets of streams that differ only in transmitter by time, into one temporary file per array."""

    def __init__(self, layout: Stream, stack: ExitStack) -> None:
        self._layout = layout
        self._files = {name: stack.enter_context(tempfile.TemporaryFile()) for name in _DTYPES}  # noqa: SIM115
        self._index_by_mac: dict[str, int] = {}
        self._pending_blocks: list[Packets] = []
        self._packet_count = 0

    def add_block(self, block: Packets) -> None:
        self._flush_packets(before_us=int(block.time_us[0]))
        self._index_by_mac.setdefault(block.stream.transmitter, len(self._index_by_mac))
        self._pending_blocks.append(block)

    def write_arrays(self, archive: zipfile.ZipFile, prefix: str) -> None:
        self._flush_packets(before_us=np.iinfo(np.int64).max)
        macs = list(self._index_by_mac)
        for name in _DTYPES if len(macs) > 1 else ("time", "csi", "rssi"):
            shape = (self._packet_count, *(self._layout.shape if name == "csi" else ()))
            with archive.open(f"{prefix}{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, {"descr": _DTYPES[name], "fortran_order": False, "shape": shape})
                self._files[name].seek(0)
                shutil.copyfileobj(self._files[name], member)
        for name, value in {
            "subcarriers": self._layout.subcarriers,
            "antennas": self._layout.antennas,
            **({"transmitters": macs} if len(macs) > 1 else {"transmitter": macs[0]}),
            "spacing_hz": self._layout.spacing_hz,
            "carrier_hz": self._layout.carrier_hz or 0.0,
        }.items():
            _write_small_array(archive, prefix + name, value)

    def _flush_packets(self, before_us: int) -> None:
        splits = [(block, int(block.time_us.searchsorted(before_us))) for block in self._pending_blocks]
        self._pending_blocks = [block[end:] for block, end in splits if end < len(block)]
        if not (parts := [block[:end] for block, end in splits if end]):
            return
        packets = Packets.join(parts)
        indices = np.repeat([self._index_by_mac[part.stream.transmitter] for part in parts], list(map(len, parts)))
        order = packets.time_us.argsort(kind="stable")
        columns = packets.time_us / MICROSECONDS_PER_SECOND, packets.csi, packets.rssi, indices
        for (name, dtype), column in zip(_DTYPES.items(), columns, strict=True):
            self._files[name].write(np.asarray(column, dtype).take(order, axis=0).tobytes())
        self._packet_count += len(packets)


def write_npz(target: Path | IO[bytes], blocks: Iterable[Packets]) -> None:
    """Write one receiver's `blocks`, sorted by start time, losslessly and in bounded memory.

    `target` need not be seekable.
    """
    writers: dict[Stream, _LayoutWriter] = {}
    with ExitStack() as stack:
        for block in filter(len, blocks):
            if (layout := replace(block.stream, transmitter="")) not in writers:
                writers[layout] = _LayoutWriter(layout, stack)
            writers[layout].add_block(block)
        if not writers:
            raise ValueError("There are no packets to write.")
        if len(writers) > MAX_LAYOUT_COUNT:
            raise ValueError(f"An .npz holds at most {MAX_LAYOUT_COUNT} packet layouts.")
        archive = stack.enter_context(zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1))
        for layout_index, writer in enumerate(writers.values()):
            writer.write_arrays(archive, get_layout_prefix(layout_index))
        _write_small_array(archive, "format_version", FORMAT_VERSION)


def _write_small_array(archive: zipfile.ZipFile, name: str, value: Any) -> None:
    with archive.open(f"{name}.npy", "w") as member:
        npy.write_array(member, np.asarray(value), allow_pickle=False)
