"""The reader interface, the batch type that readers return, and their shared array operations."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from capture_agent.formats.tones import Layout
from capture_agent.packets import Stream

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Csi = NDArray[np.complex64]


class CaptureError(ValueError):
    """A capture cannot be read; the message names the cause."""


@dataclass
class RecordCounts:
    records: int = 0  # intact records with CSI
    skipped: int = 0  # corrupt or truncated records
    incomplete_frames: int = 0  # Nexmon frames that lack the record of some antenna
    other: int = 0  # log lines and datagrams of types without CSI
    last_frame_us: int = 0  # duration of the last Nexmon frame, from its first record to its last
    stored_shapes: Counter[tuple[int, ...]] = field(default_factory=Counter)  # record counts, null subcarriers included
    first_damaged_line: int = 0  # text formats only; 1-based

    def add_records(self, record_count: int, stored_shape: tuple[int, ...]) -> None:
        self.records += record_count
        self.stored_shapes[stored_shape] += record_count

    def add_damaged_line(self, line_number: int, record_count: int = 1) -> None:
        """Count `record_count` damaged records, of which the first is in line `line_number`."""
        self.skipped += record_count
        self.first_damaged_line = min(self.first_damaged_line or line_number, line_number)

    def describe_damage(self) -> str:
        location = f", the first in line {self.first_damaged_line}" if self.first_damaged_line else ""
        return f"{self.skipped} of {self.skipped + self.records} records are damaged{location}"


@dataclass(frozen=True)
class DecoderOptions:
    chip: str | None = None  # Nexmon: the chip, where its id is unknown
    frame_type: str | None = None  # Nexmon: keep only management, control or data frames
    as_stored: bool = False  # every value in its stored order, to compare with other readers


class PacketGroup(NamedTuple):
    """The packets of one stream within a batch."""

    stream: Stream
    rows: Ints  # ascending indices into `Batch.clock_us`
    csi: Csi
    rssi: NDArray[Any]


class Batch(NamedTuple):
    clock_us: Ints  # each record's raw timestamp, in order of arrival
    groups: list[PacketGroup]

    def get_slice(self, start: int, end: int) -> "Batch":
        groups = []
        for stream, rows, csi, rssi in self.groups:
            selection = slice(*rows.searchsorted([start, end]))
            if len(rows[selection]):
                groups.append(PacketGroup(stream, rows[selection] - start, csi[selection], rssi[selection]))
        return Batch(self.clock_us[start:end], groups)


@dataclass
class Reader:
    """Decodes one format incrementally."""

    name: ClassVar[str]
    shared_clock = False  # whether times are Unix time, as opposed to a radio's counter
    is_local_time = False  # whether a shared clock lacks its time zone or date
    clock_wraps = True  # at 32 bits

    counts: RecordCounts
    options: DecoderOptions = field(default_factory=DecoderOptions)
    rejection_reason: str = field(default="", init=False)  # why records were skipped, if known

    @classmethod
    def detect_format(cls, head: bytes) -> int | None:
        """Return the number of leading bytes of `head` that identify this format, or None if it does not match."""
        raise NotImplementedError

    def read(self, data: bytes, final: bool) -> Batch | None:
        raise NotImplementedError

    def reject_records(self, record_count: int, reason: str) -> None:
        self.counts.skipped += record_count
        self.rejection_reason = reason

    def use_host_clock(self, is_absolute: bool) -> None:
        self.shared_clock, self.is_local_time, self.clock_wraps = True, not is_absolute, False

    def select_layout(self, layout: Layout, stored_count: int) -> Layout:
        """Return `layout`, or with `as_stored` the identity layout of `stored_count` values."""
        return Layout.from_stored_order(range(stored_count), range(stored_count)) if self.options.as_stored else layout


def build_batch(clock_us: Ints, groups: list[PacketGroup]) -> Batch | None:
    """Merge the `groups` of each stream, and drop the timestamps of records that belong to no group."""
    if not groups:
        return None
    by_stream: dict[Stream, list[PacketGroup]] = {}
    for group in groups:
        by_stream.setdefault(group.stream, []).append(group)
    groups = [parts[0] if len(parts) == 1 else _merge_groups(parts) for parts in by_stream.values()]
    if sum(len(group.rows) for group in groups) == len(clock_us):
        return Batch(clock_us, groups)
    used_rows = np.sort(np.concatenate([group.rows for group in groups]))
    return Batch(clock_us[used_rows], [group._replace(rows=np.searchsorted(used_rows, group.rows)) for group in groups])


def concatenate_batches(first: Batch | None, second: Batch | None) -> Batch | None:
    if not (first and second):
        return first or second
    shifted_groups = [group._replace(rows=group.rows + len(first.clock_us)) for group in second.groups]
    return build_batch(np.append(first.clock_us, second.clock_us), first.groups + shifted_groups)


def _merge_groups(parts: list[PacketGroup]) -> PacketGroup:
    streams, *columns = zip(*parts, strict=True)
    rows, csi, rssi = map(np.concatenate, columns)
    order = np.argsort(rows)
    return PacketGroup(streams[0], rows[order], csi[order], rssi[order])


def read_integers(data: Bytes, dtype: DTypeLike, offsets: Ints) -> Ints:
    """Read one unaligned integer of `dtype` at each of the byte `offsets`."""
    size = np.dtype(dtype).itemsize
    return np.ndarray(max(len(data) - size + 1, 0), dtype, data.data, strides=(1,))[offsets].astype(np.int64)


def read_slices(data: Bytes, offsets: Ints, size: int) -> Bytes:
    """Return one row of `size` bytes for each of `offsets`."""
    rows = np.ndarray(len(data) - size + 1, (np.void, size), data.data, strides=(1,))  # as single items, for speed
    return rows[offsets].view(np.uint8).reshape(*offsets.shape, size)


def concatenate_records(records: Sequence[bytes]) -> tuple[Bytes, Ints]:
    """Return `records` as one buffer, and the offset of each."""
    return np.frombuffer(b"".join(records), np.uint8), np.cumsum([0, *map(len, records[:-1])])


def read_macs(data: Bytes, offsets: Ints) -> Ints:
    return read_integers(data, ">u2", offsets) << 32 | read_integers(data, ">u4", offsets + 2)


NO_MAC = -1


def format_mac(mac: int) -> str:
    return "" if mac == NO_MAC else mac.to_bytes(6).hex(":")


def group_rows(*columns: NDArray[Any]) -> Iterator[tuple[list[int], Ints]]:
    """Yield each distinct combination of the values of `columns`, with the indices of its rows."""
    keys = np.array(columns, np.int64)
    if not keys.size:
        return
    if (keys == keys[:, :1]).all():
        yield keys[:, 0].tolist(), np.arange(keys.shape[1])
        return
    order = np.lexsort(keys)
    changes = np.diff(keys[:, order]).any(axis=0)
    for rows in np.split(order, np.flatnonzero(changes) + 1):
        yield keys[:, rows[0]].tolist(), rows


def extract_bit_fields(rows: Bytes, first_bits: Ints) -> NDArray[np.uint32]:
    """Extract at least 25 bits at each of `first_bits`, from `rows` packed least significant bit first."""
    row_count, size = rows.shape
    words = np.ndarray((row_count, size - 3), "<u4", rows.data, strides=(size, 1))
    first_bytes = np.minimum(first_bits // 8, size - 4)
    fields: NDArray[np.uint32] = words[:, first_bytes]  # `take` would first copy all the overlapping words
    fields >>= (first_bits - 8 * first_bytes).astype(np.uint32)
    return fields


def to_complex(pairs: NDArray[Any]) -> Csi:
    """Convert a last axis of (real, imaginary) to complex64."""
    return pairs.astype(np.float32, order="C").view(np.complex64)[..., 0]
