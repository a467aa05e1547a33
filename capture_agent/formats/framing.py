"""Vectorised framing: finds the intact records in a binary stream, and resynchronises after corruption."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from capture_agent.formats.records import Batch, Bytes, Ints, Mask, Reader, RecordCounts

# A CSI record is accepted once this many well-formed non-CSI records follow it.
MAX_HOPS = 4
NO_OFFSET = np.iinfo(np.int64).max


@dataclass
class FramedReader(Reader):
    """Reads length-prefixed records.

    A record is accepted only if the next header is at the offset that its length gives. Otherwise bytes were lost,
    possibly inside the record.
    """

    header_size = 0  # bytes that `find_records` and `get_non_csi_sizes` read
    lookbehind_size: ClassVar[int] = 0  # bytes before a record that `decode_records` reads

    def __post_init__(self) -> None:
        self._buffer = b""
        self._cursor = 0  # offset of the first unprocessed byte in the buffer
        self._discarded_bytes = 0  # stream offset of the buffer
        self._has_started = False
        self._open_gap: tuple[int, int] | None = None  # offset and size of a corrupt record with no next header yet

    def find_records(self, data: Bytes) -> tuple[Ints, Ints]:
        """Return the offset and size of each CSI record that has a complete header with consistent lengths."""
        raise NotImplementedError

    def get_non_csi_sizes(self, data: Bytes, offsets: Ints) -> Ints:
        """Return the size of the non-CSI record at each of `offsets`, or 0 if there is none."""
        return np.zeros_like(offsets)

    def decode_records(self, data: Bytes, starts: Ints) -> Batch | None:
        raise NotImplementedError

    @property
    def min_non_csi_size(self) -> int:
        """The minimum number of bytes that `get_non_csi_sizes` needs at the end of the input."""
        return self.header_size

    def get_preamble_size(self, data: Bytes) -> int:
        return 0

    def find_header_offsets(self, is_marker: Mask, offset: int) -> Ints:
        """Return the offsets of the complete headers for which `is_marker` is set at byte `offset`."""
        return np.flatnonzero(is_marker[offset : max(len(is_marker) - self.header_size + 1, 0) + offset])

    @classmethod
    def detect_format(cls, head: bytes) -> int | None:
        starts, _ = cls(RecordCounts()).find_records(np.frombuffer(head, np.uint8))
        return int(starts[0]) + cls.header_size if len(starts) else None

    def read(self, data: bytes, final: bool) -> Batch | None:
        self._buffer += data
        buffer = np.frombuffer(self._buffer, np.uint8)
        starts, sizes = self.find_records(buffer[self._cursor :])
        starts += self._cursor
        if not self._has_started:  # a sentinel record of size 0 detects corruption at the start of the stream
            starts, sizes = np.append(self.get_preamble_size(buffer), starts), np.append(0, sizes)
        is_intact, is_undecided, precedes_corruption = self._validate_records(buffer, starts, sizes, final)
        decided_count = int(is_undecided.argmax()) if is_undecided.any() else len(starts)
        self.counts.skipped += int(precedes_corruption[:decided_count].sum())
        self._count_corrupt_records(starts, sizes, ~is_intact[:decided_count])
        self._has_started |= decided_count > 0

        intact_starts = starts[:decided_count][(is_intact & (sizes > 0))[:decided_count]]
        batch = self.decode_records(buffer, intact_starts) if len(intact_starts) else None
        if self._has_started:
            unscanned_offset = max(len(buffer) - self.header_size + 1, self._cursor)
            resume_offset = int(starts[decided_count]) if decided_count < len(starts) else unscanned_offset
            discard_count = max(resume_offset - self.lookbehind_size, 0)
            self._buffer, self._cursor = self._buffer[discard_count:], resume_offset - discard_count
            self._discarded_bytes += discard_count
        return batch

    def _validate_records(self, data: Bytes, starts: Ints, sizes: Ints, final: bool) -> tuple[Mask, Mask, Mask]:
        """Return three masks: intact, undecidable without more input, and intact before a corrupt record."""
        next_starts = np.append(starts[1:], NO_OFFSET)[: len(starts)]
        end_offsets = starts + sizes
        last_header_offset = len(data) - (self.min_non_csi_size if final else self.header_size)
        is_desynchronised = np.zeros(len(starts), bool)
        active_indices = np.arange(len(starts))
        for _ in range(MAX_HOPS):
            active_indices = active_indices[
                (end_offsets[active_indices] < next_starts[active_indices]) & ~is_desynchronised[active_indices]
            ]
            active_indices = active_indices[end_offsets[active_indices] <= last_header_offset]
            if not len(active_indices):
                break
            hop_sizes = self.get_non_csi_sizes(data, end_offsets[active_indices])
            end_offsets[active_indices] += hop_sizes
            is_desynchronised[active_indices] = hop_sizes == 0
        is_at_end = ~is_desynchronised & (end_offsets < next_starts) & (end_offsets > last_header_offset)

        # A gap of exactly one record's size is a record with a corrupt header: no byte was lost.
        gap_ends = np.where(is_desynchronised & (sizes > 0), end_offsets + sizes, -1)
        has_corrupt_successor = gap_ends == next_starts
        is_intact = ~(is_desynchronised | (end_offsets > next_starts)) | has_corrupt_successor
        if not final:
            return is_intact, is_at_end | (gap_ends > last_header_offset), has_corrupt_successor
        has_corrupt_successor |= (gap_ends == len(data)) & (next_starts == NO_OFFSET)
        is_intact = (is_intact | has_corrupt_successor) & (starts + sizes <= len(data))
        return (
            is_intact,
            np.zeros_like(is_desynchronised),
            has_corrupt_successor | (is_intact & is_at_end & (end_offsets != len(data))),
        )

    def _count_corrupt_records(self, starts: Ints, sizes: Ints, is_corrupt: Mask) -> None:
        """Count each corrupt record, plus the records of its size that fit into the gap before the next header."""
        gaps = [(self._open_gap, 0)] if self._open_gap else []
        for index in np.flatnonzero(is_corrupt).tolist():
            self.counts.skipped += 1
            if sizes[index]:
                gaps.append(((self._discarded_bytes + int(starts[index]), int(sizes[index])), index + 1))
        self._open_gap = None
        for (start, size), next_index in gaps:
            if next_index < len(starts):
                self.counts.skipped += max(
                    round((self._discarded_bytes + int(starts[next_index]) - start) / size) - 1, 0
                )
            else:
                self._open_gap = start, size
