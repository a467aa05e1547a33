import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from localization.data.plan import Plan, Radio, Zone

HALL = {"name": "Hall"}


def test_names_and_keys_are_normalised():
    plan = Plan.model_validate(
        {
            "Name": " Flat ",
            "timezone": "europe/berlin",
            "Carrier Hz": "5.18e9",
            "our own key": 1,
            "floors": None,
            "zones": [HALL, {"name": "Café  bar"}, {"name": 101}],
            "doors": [{"between": ["HALL", "cafe\u0301 bar"]}, {"between": ["Outside", "101"]}],
            "radios": [{"name": "AP", "role": "Transmitter"}, {"name": "rx", "role": "receiver", "transmitter": "ap"}],
        }
    )
    assert (plan.name, plan.timezone, plan.carrier_hz, plan.floors) == ("Flat", "Europe/Berlin", 5.18e9, [])
    assert [door.between for door in plan.doors] == [("Hall", "Café  bar"), ("outside", "101")]
    assert plan.radios[1].transmitter == "AP"


@pytest.mark.parametrize("text", ["0A:1B:2C:3D:4E:5F", "0a-1b-2c-3d-4e-5f", "0a1b.2c3d.4e5f"])
def test_mac_address_is_normalised(text):
    assert Radio(name="a", role="transmitter", mac=text).mac == "0a:1b:2c:3d:4e:5f"


def test_storey_height_defaults_to_three_metres():
    plan = Plan(name="House", floors=[{"level": 1, "elevation": 2.6}])
    assert [plan.get_elevation(level) for level in (-1, 0, 1, 2)] == [-3, 0, 2.6, 6]


def test_nearest_zone_prefers_the_lowest_floor():
    west, east = [(0, 0), (2, 0), (2, 2), (0, 2)], [(2, 0), (4, 0), (4, 2), (2, 2)]
    zones = [HALL, Zone(name="Loft", floor=1, polygon=west), Zone(name="West", polygon=west)]
    plan = Plan(name="House", zones=[*zones, Zone(name="East", polygon=east)])
    assert [plan.find_nearest_zone(point) for point in [(1, 1), (3, 1), (9, 9)]] == ["West", "East", "East"]
    assert Plan(name="Flat", zones=[HALL]).find_nearest_zone((1, 1)) is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format_version": 2}, "less than or equal to 1"),
        ({"zone": [HALL]}, 'the closest is "zones"'),
        ({"zones": [HALL, {"name": "hall"}]}, "more than one zone"),
        ({"zones": [{"name": "Empty"}]}, "reserved word"),
        ({"zones": [HALL | {"top_floor": 0}]}, "must be above"),
        ({"zones": [HALL | {"polygon": [(0, 0), (1, 1), (0, 0)]}]}, "three corners"),
        ({"zones": [HALL | {"polygon": [(0, 0), (1, 1), (1, 0), (0, 1)]}]}, "crosses itself"),
        ({"zones": [HALL | {"polygon": [(0, 0), (1, math.nan), (1, 0)]}]}, "finite"),
        ({"zones": [HALL], "doors": [{"between": ["Hal", "outside"]}]}, 'the closest is "Hall"'),
        ({"zones": [HALL], "doors": [{"between": ["Hall", "hall"]}]}, "to itself"),
        ({"floors": [{"level": 0}, {"level": 0}]}, "same level"),
        ({"radios": [{"name": "a", "role": "receiver", "transmitter": "a"}]}, "no transmitter"),
        ({"radios": [{"name": "a", "role": "receiver", "mac": "12:34"}]}, "not a MAC address"),
        ({"carrier_hz": 5.18}, "give hertz"),
        ({"timezone": "Mars/Olympus"}, "no time zone"),
    ],
)
def test_invalid_plan_raises_validation_error(content, message):
    with pytest.raises(ValidationError, match=message):
        Plan.model_validate({"name": "Flat"} | content)


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.floats(1, 20), min_size=3, max_size=12), st.booleans(), st.booleans())
def test_simple_polygon_is_valid_in_either_orientation(radii, clockwise, closed):
    angle_step = (-2 if clockwise else 2) * math.pi / len(radii)
    vertices = [
        (radius * math.cos(index * angle_step), radius * math.sin(index * angle_step))
        for index, radius in enumerate(radii)
    ]
    vertices += vertices[:1] if closed else []
    assert Zone(name="Star", polygon=vertices).polygon == vertices
