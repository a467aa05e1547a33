"""The `CSI_DATA` rows that ESP32 firmware prints: esp-csi, its radar console, and ESP32-CSI-Tool."""

import base64
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import webencodings

from capture_agent.formats.decimals import parse_fields, parse_lists
from capture_agent.formats.esp32_buffer import BufferMetadata, decode_buffers
from capture_agent.formats.esp32_header import LAYOUTS, parse_header
from capture_agent.formats.esp32_table import LEGACY_VALUE_COUNT, TableDecoder, search_header
from capture_agent.formats.host_clock import HostClock, HostTime, find_host_time
from capture_agent.formats.records import (
    Batch,
    Bytes,
    Ints,
    Mask,
    PacketGroup,
    Reader,
    build_batch,
    group_rows,
    read_integers,
    read_slices,
)
from capture_agent.formats.tones import get_carrier_hz

MARKER = b"CSI_DATA"
MAX_LINE_BYTES = 8192
MAX_HEAD_BYTES = 256  # the columns before the array
MAX_AFFIX_BYTES = 96  # searched for a host timestamp, before the marker and after the array
MAX_HEADER_OFFSET = 16_384  # for a table without markers
MAC_SIZE = 17

_PADDING = b" " * MAX_HEAD_BYTES
_MARKER_IN_ANY_ENCODING = re.compile(b"\0?".join(bytes([character]) for character in MARKER))
_HEADER_CANDIDATE = re.compile(rb"(?<![^\r\n])([^\x00-\x08\r\n]+)[\r\n]")
_MAC = re.compile(rb"[0-9a-f]{2}(:[0-9a-f]{2}){5}")
_BASE64_ARRAY = re.compile(rb"(?<=\d[,;\t])(?:#{4}){34,200}(?:###=|##==)?(?!#|=)".replace(b"#", b"[A-Za-z0-9+/]"))
_DECIMALS = [b"%d " % value for value in (*range(128), *range(-128, 0))]  # indexed by unsigned byte value
_ROW_FRAGMENT = re.compile(rb"(?:-?\d{1,4}[, ] ?){40}")
_COLUMN_NAMES = re.compile(rb"[,; \t|A-Za-z_]*[\r\n]")
_ROW_END = re.compile(rb"[\r\n]|CSI_DATA")
_TRAILING_UNIX_TIME = re.compile(rb"\][,;\t| ]+(\d{10})(?:[.,](\d{1,6})\d*)?(?!\d)")


class RowOffsets(NamedTuple):
    """Byte offsets in the text. A row ends at its line end or at the next row's marker."""

    start: Ints  # offset of the separator after the marker
    opening: Ints  # offset of the array's opening bracket
    closing: Ints
    is_complete: Mask  # whether both brackets are present
    end: Ints
    line_ends: Ints  # offsets of all newlines


def _locate_rows(text: Bytes) -> RowOffsets:
    wrapped = text - np.uint8(ord("\n") + 1)  # wraps newline to 255, so one comparison finds all delimiters
    delimiter_offsets = np.flatnonzero(np.greater_equal(wrapped, ord("[") - ord("\n") - 1, out=wrapped.view(bool)))
    characters = text[delimiter_offsets]
    line_ends, openings, closings, markers = (delimiter_offsets[characters == character] for character in b"\n[]_")
    starts = markers[read_integers(text, "<i8", markers - 3) == int.from_bytes(MARKER, "little")] + 5

    def find_next(positions: Ints, offsets: Ints) -> Ints:
        return np.append(positions, len(text))[positions.searchsorted(offsets)]

    opening = find_next(openings, starts)
    closing = find_next(closings, opening)
    ends = np.minimum(find_next(line_ends, starts), find_next(starts - len(MARKER), starts))
    ends = np.minimum(ends, starts + MAX_LINE_BYTES)
    is_blank = (text[starts] == ord(" ")) | (text[starts] == ord("\t"))
    starts += is_blank & ((text[starts + 1] == ord(",")) | (text[starts + 1] == ord(";")))
    is_complete = (closing < ends) & (opening > starts) & (opening < starts + MAX_HEAD_BYTES)
    return RowOffsets(starts, opening, closing, is_complete, ends, line_ends)


def _expand_base64(text: bytes, rows: RowOffsets) -> bytes | None:
    """Return `text` with the radar console's base64 arrays as decimals, or None if it has none."""
    parts, copied_end = [], 0
    for start, end in zip(rows.start[~rows.is_complete].tolist(), rows.end[~rows.is_complete].tolist(), strict=True):
        if array := _BASE64_ARRAY.search(text, start, end):
            parts += [
                text[copied_end : array.start()],
                b"[",
                *map(_DECIMALS.__getitem__, base64.b64decode(array[0])),
                b"]",
            ]
            copied_end = array.end()
    return b"".join([*parts, text[copied_end:]]) if parts else None


@dataclass
class Esp32TextReader(Reader):
    name = "esp32"

    def __post_init__(self) -> None:
        self._decoder = webencodings.IncrementalDecoder("utf-8")
        self._remainder = b""
        self._is_row_open = False  # whether the previous line ended in a truncated row
        self._head: str | None = ""  # the text so far, until it is known whether its header describes a table
        self._table: TableDecoder | None = None
        self._previous_tail = b""  # the end of the decoded text, which may be the prefix of the next row
        self._host_clock = HostClock()
        self._has_started = False
        self._line_count = 0

    @classmethod
    def detect_format(cls, head: bytes) -> int | None:
        if match := _MARKER_IN_ANY_ENCODING.search(head):
            return match.end()
        lines = _HEADER_CANDIDATE.finditer(head[:MAX_HEADER_OFFSET].replace(b"\0", b""))
        return next((line.end() for line in lines if parse_header(line[1].decode("ascii", "ignore"))), None)

    def read(self, data: bytes, final: bool) -> Batch | None:
        text = self._decoder.decode(data, final)
        if self._head is not None:
            self._head = text = self._head + text
            is_finished, header = search_header(text, final)
            if not is_finished:
                return None
            self._head, self._table = None, TableDecoder(self, header) if header else None
        if self._table:
            return self._table.decode_text(text, final)
        return self._decode_rows(text.encode("ascii", "replace").replace(b'"', b""), final)

    def _decode_rows(self, data: bytes, final: bool) -> Batch | None:
        text = self._remainder + data
        end = len(text) if final else max(text.rfind(b"\n") + 1, text.rfind(MARKER))
        self._remainder = text[end:]
        if len(self._remainder) > MAX_LINE_BYTES + 2 * len(MARKER):
            self._remainder = self._remainder[: MAX_LINE_BYTES + len(MARKER)] + b"\0" + self._remainder[-len(MARKER) :]
        batch = self.decode_lines(memoryview(text)[:end]) if end else None
        self._previous_tail = (self._previous_tail + text[max(end - MAX_AFFIX_BYTES, 0) : end])[-MAX_AFFIX_BYTES:]
        return batch

    def decode_lines(self, lines: bytes | memoryview, line_times: Ints | None = None) -> Batch | None:
        """Decode `lines`, which contain no quotes. `line_times` overrides the rows' timestamps."""
        padded = b"".join([_PADDING, lines, _PADDING])
        rows = _locate_rows(np.frombuffer(padded, np.uint8))
        if expanded := _expand_base64(padded, rows):
            padded = expanded
            rows = _locate_rows(np.frombuffer(padded, np.uint8))
        self._count_undecoded_lines(padded, rows)
        starts, openings, closings = (positions[rows.is_complete] for positions in rows[:3])
        times, is_decoded = np.zeros_like(starts), np.zeros(len(starts), bool)
        groups = list(self._decode_groups(padded, starts, openings, closings, times)) if len(starts) else []
        for group in groups:
            is_decoded[group.rows] = True
        if not is_decoded.all():
            self._record_damaged_line(rows, starts[is_decoded.argmin()])
        self._line_count += len(rows.line_ends)
        if line_times is not None:
            times = line_times[rows.line_ends.searchsorted(starts)]
        elif groups:
            self._align_to_host_time(times, padded, starts, closings, np.flatnonzero(is_decoded))
        return build_batch(times, groups)

    def _record_damaged_line(self, rows: RowOffsets, position: int) -> None:
        line = self._line_count + int(rows.line_ends.searchsorted(position)) + 1
        self.counts.add_damaged_line(line, record_count=0)

    def _decode_groups(
        self, padded: bytes, starts: Ints, openings: Ints, closings: Ints, clock_us: Ints
    ) -> Iterator[PacketGroup]:
        """Also writes each row's timestamp to `clock_us`."""
        values, value_counts = parse_lists(padded, openings + 1, closings)
        first_values = np.cumsum(value_counts) - value_counts
        text = np.frombuffer(padded, np.uint8)
        width = int((openings - starts).max())
        heads, head_starts = read_slices(text, starts, width), width * np.arange(len(starts))
        separators = np.flatnonzero(heads == heads[:, :1])
        first = separators.searchsorted(head_starts)
        for (column_count,), rows in group_rows(separators.searchsorted(head_starts + openings - starts) - first + 1):
            if column_count not in LAYOUTS:
                self.reject_records(len(rows), f"no known ESP32 layout has {column_count} columns")
                continue
            columns = LAYOUTS[column_count]
            # Column n lies between separators n - 1 and n.
            indices = first[rows] + np.array([column or columns.length for column in columns[1:]])[:, None]
            before, after = (separators[indices - distance] + (starts - head_starts)[rows] for distance in (1, 0))
            fields, is_valid = parse_fields(text, before[1:] + 1, after[1:])
            rssi, clock_us[rows], *layout_fields = fields
            mac_ends = after[0]
            mac_parts = (read_integers(text, "<i8", mac_ends - distance) for distance in (MAC_SIZE, 9, 8))
            for (is_parsed, value_count, channel, length, secondary, first_word, *_), selected in group_rows(
                np.logical_and.reduce(is_valid), value_counts[rows], *layout_fields, *mac_parts
            ):
                mac = text[mac_ends[selected[0]] - MAC_SIZE :][:MAC_SIZE].tobytes().lower()
                # ESP32-CSI-Tool prints no first-word flag, and often only the legacy field.
                has_all_values = value_count == length or (value_count == LEGACY_VALUE_COUNT and not columns.first_word)
                if not (is_parsed and has_all_values and value_count and value_count % 2 == 0 and _MAC.fullmatch(mac)):
                    self.counts.skipped += len(selected)
                    continue
                family = columns.chip_family, bool(columns.secondary and secondary)
                metadata = BufferMetadata(
                    family, bool(first_word or not columns.first_word), mac.decode(), get_carrier_hz(channel)
                )
                buffers = read_slices(values.view(np.uint8), 2 * first_values[rows[selected]], 2 * value_count).view(
                    np.int16
                )
                yield from decode_buffers(
                    self, metadata, rows[selected], buffers.reshape(len(selected), 1, -1, 2), rssi[selected]
                )

    def _align_to_host_time(self, times: Ints, text: bytes, starts: Ints, closings: Ints, decoded_rows: Ints) -> None:
        """Convert `times` to host time, if the first row has a host timestamp before its marker or after its array."""
        if not self._has_started:
            self._has_started = True
            start, closing = starts[decoded_rows[0]], closings[decoded_rows[0]]
            if _TRAILING_UNIX_TIME.match(text, closing):
                self.use_host_clock(is_absolute=True)
            elif host_time := self._search_host_time(text, start, closing):
                self.use_host_clock(host_time.is_absolute)
        if not self.shared_clock:
            return
        host_times_us: list[int | None] = []
        for start, closing in zip(starts[decoded_rows].tolist(), closings[decoded_rows].tolist(), strict=True):
            if match := _TRAILING_UNIX_TIME.match(text, closing):  # the common form, and the fastest to parse
                host_times_us.append(int(match[1] + (match[2] or b"").ljust(6, b"0")))
            else:
                host_time = self._search_host_time(text, start, closing)
                host_times_us.append(host_time.time_us if host_time else None)
        times[decoded_rows] = self._host_clock.align_readings(times[decoded_rows].tolist(), host_times_us)

    def _search_host_time(self, text: bytes, start: int, closing: int) -> HostTime | None:
        end = text.rfind(MARKER, 0, start)
        prefix = (self._previous_tail + text[max(end - MAX_AFFIX_BYTES, len(_PADDING)) : end])[-MAX_AFFIX_BYTES:]
        prefix = prefix.rpartition(b"\n")[2].rpartition(b"\r")[2]
        suffix = _ROW_END.split(text[closing : closing + MAX_AFFIX_BYTES])[0]
        return find_host_time(prefix.decode("latin-1")) or find_host_time(suffix.decode("latin-1"))

    def _count_undecoded_lines(self, text: bytes, rows: RowOffsets) -> None:
        """Count truncated rows, fragments of rows that lost their marker, and log lines."""
        is_truncated = ~rows.is_complete
        for row in np.flatnonzero(is_truncated).tolist():
            if _COLUMN_NAMES.match(text, rows.start[row], rows.end[row] + 1):
                self.counts.other += 1  # ESP32-CSI-Tool names a column like the marker
                is_truncated[row] = False
            else:
                self.counts.skipped += 1
                self._record_damaged_line(rows, rows.start[row])
        lines = rows.line_ends.searchsorted(rows.start)
        has_row, has_open_row = np.zeros((2, len(rows.line_ends) + 1), bool)
        has_row[lines], has_open_row[lines] = True, is_truncated
        follows_open_row = np.append(self._is_row_open, has_open_row[:-1])
        self._is_row_open = bool(follows_open_row[-1])
        for index in np.flatnonzero(~has_row[:-1]).tolist():
            start = rows.line_ends[index - 1] + 1 if index else len(_PADDING)
            line = text[start : min(rows.line_ends[index], start + MAX_LINE_BYTES)]
            if _ROW_FRAGMENT.search(line):
                self.counts.skipped += not follows_open_row[index]
            else:
                self.counts.other += bool(line.strip())
