"""Parses CSV with any delimiter, header case or decimal mark, with blank rows and title rows above the header."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

lazy from bs4.dammit import UnicodeDammit

from localization.errors import InputError

MAX_BYTES = 20_000_000
MAX_LINES = 2**20  # including blank lines: Excel's row limit
DELIMITERS = ",;\t|"
MAX_TITLE_ROWS = 50

_UNIT_PATTERN = re.compile(r"[(\[] *(\w+)")

# Number syntax by decimal mark. Some strings, such as 1,234, match both.
_NUMBER_PATTERNS = {
    mark: re.compile(rf"[+-]?(?=\{mark}?\d)(\d*|[1-9]\d{{0,2}}([{group}' ]\d{{3}})+)(\{mark}\d*)?(e[+-]?\d+)?", re.I)
    for mark, group in ((".", ","), (",", "."))
}


@dataclass(frozen=True)
class Row:
    file: str
    line: int
    cells: dict[str, str]
    units: dict[str, str]  # per column, the bracketed unit in its heading
    decimal_mark: str | None  # None if the file is ambiguous

    def get_text(self, column: str) -> str:
        """Return the cell with normalised whitespace, or an empty string if the column is absent."""
        return self.cells.get(column, "")

    def parse_number(self, column: str) -> float | None:
        """Return the cell as a finite number, or None if it is blank. Raise `InputError` if invalid or ambiguous."""
        if not (text := self.get_text(column)):
            return None
        values_by_mark = {mark: value for mark, value in _parse_number_candidates(text).items() if math.isfinite(value)}
        if not values_by_mark:
            raise self.make_error(f'{column} is "{text}", which is not a number')
        if self.decimal_mark in values_by_mark:
            return values_by_mark[self.decimal_mark]
        if len(values := sorted(set(values_by_mark.values()))) > 1:
            raise self.make_error(
                f'{column} is "{text}", which could be {values[0]:g} or {values[1]:g}: write it as one of these'
            )
        return values[0]

    def make_error(self, cause: str) -> InputError:
        return InputError(f"{self.file}, line {self.line}: {cause}.")


def read_table(
    data: bytes,
    file: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    names: Sequence[str] = (),
    aliases: Mapping[str, str] = {},
    max_rows: int = 50_000,
) -> list[Row]:
    """Return the rows below the first line that has every `required` column. `file` names it in error messages.

    Columns in `names` are excluded from decimal mark detection, because a room can be named "1.5". `aliases` maps
    alternative headings to column names, and applies only if that column is absent.
    """
    text = read_text(data, file)
    _check_length(text, file, max_rows)
    delimiter, header_line, raw_header = _find_header(text, file, required, aliases)
    header = _normalise_headings(raw_header, aliases)
    columns = {}
    for column in (*required, *optional):
        if header.count(column) > 1:
            raise InputError(f'{file}, line {header_line}: the column "{column}" appears twice.')
        if column in header:
            columns[column] = header.index(column)

    records = []
    for line, cells in _iter_records(text, delimiter, file):
        if line <= header_line or _normalise_headings(cells, aliases) == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                f"{file}, line {line}: {len(cells)} values under {len(header)} columns. "
                f'Put quotes around any value that holds "{delimiter}".'
            )
        records.append((line, {column: cells[index] for column, index in columns.items() if index < len(cells)}))
    if len(records) > max_rows:
        raise _make_row_limit_error(file, max_rows)
    mark = _detect_decimal_mark([cells[column] for _, cells in records for column in cells.keys() - names], delimiter)
    units = {
        column: unit[1]
        for column, index in columns.items()
        if (unit := _UNIT_PATTERN.search(raw_header[index].lower()))
    }
    return [Row(file, line, cells, units, mark) for line, cells in records]


def read_text(data: bytes, file: str) -> str:
    """Decode the encoding of a byte order mark, else UTF-8, else Windows-1252, which Excel's "CSV" uses."""
    if len(data) > MAX_BYTES:
        raise InputError(f"{file} is larger than {MAX_BYTES // 1_000_000} MB.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f'{file} is not a text file. Save it as text (in Excel, "CSV UTF-8").')
    return text


def escape_csv_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula. `read_table` removes it."""
    return f"'{text}" if re.match(r"'*[=+\-@]", text) else text


def _check_length(text: str, file: str, max_rows: int) -> None:
    """Reject a file that far exceeds `max_rows`, without parsing it."""
    non_blank_lines = re.finditer(r"\w[^\r\n]*", text)
    excess_lines = islice(non_blank_lines, 2 * max_rows + MAX_TITLE_ROWS, None)
    if any(excess_lines) or max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise _make_row_limit_error(file, max_rows)


def _make_row_limit_error(file: str, max_rows: int) -> InputError:
    return InputError(f"{file} has more than {max_rows:,} rows.")


def _find_header(
    text: str, file: str, required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[str, int, list[str]]:
    candidates = [
        (delimiter, line, cells)
        for line, row in enumerate(islice(io.StringIO(text, newline=None), MAX_TITLE_ROWS), start=1)
        for delimiter in DELIMITERS
        for cells in csv.reader([row[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)
        if cells
    ]
    if not candidates:
        raise InputError(f"{file} is empty.")
    delimiter, line, cells = max(
        candidates,
        key=lambda candidate: (
            len({*required} & {*_normalise_headings(candidate[2], aliases)}),
            len(candidate[2]),
            -candidate[1],
        ),
    )
    if missing := [column for column in required if column not in _normalise_headings(cells, aliases)]:
        raise InputError(
            f'{file}, line {line}: the header has no column "{missing[0]}". It needs: {", ".join(required)}.'
        )
    return delimiter, line, cells


def _normalise_headings(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    """Convert headings to snake case without units, and resolve `aliases`: "Floor area (m2)" is floor_area."""
    headings = ["_".join(re.findall(r"[^\W_]+", re.sub(r"\(.*\)|\[.*\]", "", cell).casefold())) for cell in cells]
    active_aliases = {alias: column for alias, column in aliases.items() if column not in headings}
    return [active_aliases.get(heading, heading) for heading in headings]


def _iter_records(text: str, delimiter: str, file: str) -> Iterator[tuple[int, list[str]]]:
    """Yield (first line number, cells) for each non-blank row."""
    reader = csv.reader(io.StringIO(f"{text}\n\0", newline=None), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for raw_cells in reader:
            # An unclosed quote consumes the rest of the file, including the NUL sentinel appended above.
            if raw_cells == ["\0"]:
                return
            if "\0" in "".join(raw_cells):
                raise InputError(f"{file}, line {line}: a quote is never closed.")
            cells = [re.sub(r"^'(?='*[=+\-@])", "", " ".join(cell.split())) for cell in raw_cells]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {line}: {error}.") from None


def _parse_number_candidates(text: str) -> dict[str, float]:
    """Return the value of `text` under each decimal mark for which it is a valid number."""
    text = text.replace("\N{MINUS SIGN}", "-").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(mark, "."))
        for mark, pattern in _NUMBER_PATTERNS.items()
        if pattern.fullmatch(text)
    }


def _detect_decimal_mark(cells: list[str], delimiter: str) -> str | None:
    """Return the mark shared by all unambiguous numbers. Without any, infer it from `delimiter` or return None."""
    marks = {
        mark
        for cell in set(cells)
        if len(values_by_mark := _parse_number_candidates(cell)) == 1
        for mark in values_by_mark
    }
    if not marks and delimiter == "," and not any("," in cell and _parse_number_candidates(cell) for cell in cells):
        return "."
    return marks.pop() if len(marks) == 1 else None
