import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.errors import InputError
from localization.io.tables import MAX_BYTES, escape_csv_formula, read_table

seeded_settings = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def read_rows(content):
    data = content.encode() if isinstance(content, str) else content
    return [
        (row.get_text("name"), row.parse_number("floor_area"))
        for row in read_table(data, "a.csv", ["name", "floor_area"])
    ]


@pytest.mark.parametrize(
    "content",
    [
        "name,floor_area\nCafé,12.5\n",
        "name;floor_area\r\nCafé;12,5\r\n",
        "name\tfloor_area\rCafé\t12.5",
        "name|floor_area\nCafé|1.25E1",
        'Floor area (m2),NAME,notes\n"12,5", Café ,big\n',
        "Our rooms, 2nd floor\n\nname,floor_area,,\n,,,\nCafé,12.5,,\n\n",
        "sep=;\nname;floor_area\nname;floor_area\nCafé;12.5\n",
        "name,floor_area\nCafé,12.5\n".encode("utf-8-sig"),
        "name\tfloor_area\nCafé\t12.5\n".encode("utf-16"),
    ],
)
def test_csv_dialects_parse_identically(content):
    assert read_rows(content) == [("Café", 12.5)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2.000"], [1234.5, 2000]),
        (["1,234.5", "2.000"], [1234.5, 2]),
        (["1 234,5", "\N{MINUS SIGN}3"], [1234.5, -3]),
        (["1'234.5", ""], [1234.5, None]),
    ],
)
def test_decimal_mark_is_inferred_from_other_cells(cells, values):
    assert [area for _, area in read_rows("name;floor_area\n" + "".join(f"a;{cell}\n" for cell in cells))] == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "a.csv is empty"),
        ("name,size\na,1", 'line 1: the header has no column "floor_area"'),
        ("name,floor_area,Name\na,1,b", 'the column "name" appears twice'),
        ("name,floor_area\n\na,1,5", "line 3: 3 values under 2 columns"),
        ("name;floor_area\na;1,234", r"line 2: .* could be 1.234 or 1234"),
        ("name,floor_area\na,nan", "not a number"),
        ("name,floor_area\na,1e999", "not a number"),
        ('name,floor_area\n"a,1\nb,2', "line 2: a quote is never closed"),
        (b"PK\x03\x04\x14\x00\x06\x00\xe9", "not a text file"),
        pytest.param(b" " * (MAX_BYTES + 1), "larger than 20 MB", id="too large"),
        pytest.param("name,floor_area\n" + "a,1\n" * 200_000, "more than 50,000 rows", id="too long"),
    ],
)
def test_invalid_table_error_names_cause_and_line(content, message):
    with pytest.raises(InputError, match=message):
        read_rows(content)


@seeded_settings
@given(
    st.lists(st.tuples(st.text("ab é'\",;|=+-@", min_size=1).map(str.split).map(" ".join), st.floats(-1e9, 1e9))),
    st.sampled_from(",;\t|"),
)
def test_formula_escaping_round_trips(rows, delimiter):
    rows = [*rows, ("settles the decimal mark", 0.5)]
    escaped_rows = [(escape_csv_formula(name), area) for name, area in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("name", "floor_area"), *escaped_rows])
    assert read_rows(text.getvalue()) == rows
    assert not any(name.startswith(tuple("=+-@")) for name, _ in escaped_rows)


@seeded_settings
@given(st.binary() | st.text('a1.,;"\r\n\0 e-').map(str.encode))
def test_arbitrary_bytes_yield_finite_numbers_or_input_error(body):
    with suppress(InputError):
        assert all(area is None or abs(area) < float("inf") for _, area in read_rows(b"name,floor_area\n" + body))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["Küche", "Étage 1", "Œuvre € \N{EN DASH} Süd", "Ø"])
def test_spreadsheet_encodings_give_the_same_text(encoding, name):
    (row,) = read_table(f"name;area\r\n{name};1\r\n".encode(encoding), "rooms.csv", ["name"])
    assert row.get_text("name") == name
