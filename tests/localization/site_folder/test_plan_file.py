import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.data.plan import Plan
from localization.errors import InputError
from localization.simulation import sample_plan
from localization.site_folder.plan_file import read_plan

KEYS = st.sampled_from([*Plan.model_fields, "polygon", "between", "position", "role", "level", "image", "mac", "start"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_plan_round_trips(encoding):
    assert read_plan(sample_plan().model_dump_json().encode(encoding)) == sample_plan()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"name": "a",\n"zones": [}', "line 2: this is not valid JSON"),
        ('{"name": "a", "Name": "b"}', 'the key "Name" appears twice'),
        ('{"name": "a [",\n"zones": [\n{"name": "b"},\n{"floor": 1}]}', r"line 4: zones\[1\].name: Field required"),
        ('{"name": "a", "radios": [{"name": "b",\n"role": "router"}]}', r"line 2: radios\[0\].role"),
        ('{"name": "a",\n"zones": [{"name": "b", "polygon": [[0, 0], [4000, 0], [0, 3000]]}]}', "line 2: .* in metres"),
        ('{"name": "a\\u0000"}', "control character"),
        ('{"name": "a", "recordings": {"b": {\n"start": "03/04/2030"}}}', "line 2: .* like 2030-03-14T09:30:00"),
        ("[]", "valid dictionary"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_invalid_plan_error_names_line_and_path(text, message):
    with pytest.raises(InputError, match=message):
        read_plan(text.encode())


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_arbitrary_json_yields_serialisable_plan_or_input_error(content):
    plan = sample_plan()
    with suppress(InputError):
        plan = read_plan(json.dumps({"name": "a"} | content).encode())
    assert read_plan(plan.model_dump_json().encode()) == plan


def read_plan_content(**content):
    return read_plan(json.dumps({"name": "Site"} | content).encode())


def test_key_synonyms_are_read_where_their_values_fit():
    corners = [(0, 0), (4, 0), (4, 5)]
    plan = read_plan_content(
        rooms=[{"name": "Attic", "Level": 2, "outline": corners}, {"name": "Den", "level": "split"}],
        radios=[
            {"name": "a", "role": "receiver", "point": [1, 2, 3]},
            {"name": "b", "role": "Transceiver", "location": "on the shelf"},
        ],
    )
    assert [(zone.floor, zone.polygon) for zone in plan.zones] == [(2, corners), (0, None)]
    assert [radio.position for radio in plan.radios] == [(1, 2, 3), None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"zones": [{"name": "a", "footprint": [[0, 0], [1, 0], [1, 1]]}]}, 'corners as "polygon"'),
        ({"radios": [{"name": "a", "role": "receiver", "x": 1, "y": 2}]}, 'coordinates as "position"'),
        ({"radios": [{"name": "a", "role": "transceiver", "transmitter": "A"}]}, "pinned to itself"),
    ],
)
def test_unusable_geometry_or_pin_raises_input_error(content, message):
    with pytest.raises(InputError, match=message):
        read_plan_content(**content)


def test_area_limit_applies_to_site_folders_but_not_to_stored_plans():
    zones = [{"name": name, "polygon": [[0, 0], [100, 0], [100, 100], [0, 100]]} for name in "abc"]
    assert len(read_plan_content(zones=zones[:2]).zones) == 2
    with pytest.raises(InputError, match=r"cover 30,000 m², and the limit for one site is 20,000 m²"):
        read_plan_content(zones=zones)
    assert len(Plan(name="Site", zones=zones).zones) == 3
