import io
import json
import zipfile
from contextlib import suppress

import numpy as np
import pytest
import shapely
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.errors import InputError
from localization.simulation import sample_mesh_plan, sample_plan
from sites.plans.geojson.reader import read_geojson
from sites.plans.services import export_plan, import_plan
from sites.plans.services.geojson import export_geojson
from tests.sites.plans.conftest import make_box

DEN_POLYGON = [[0, 0], [4, 0], [4, 3], [0, 3]]


def make_zone_feature(corners=DEN_POLYGON, **properties):
    geometry = {"type": "Polygon", "coordinates": [[*corners, corners[0]]]}
    return {"type": "Feature", "geometry": geometry, "properties": {"name": "Den"} | properties}


def make_point_feature(position, **properties):
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": position}, "properties": properties}


def make_zone_feature_with_hole(side_m):
    feature = make_zone_feature()
    feature["geometry"]["coordinates"].append(
        [[1, 1], [1, 1 + side_m], [1 + side_m, 1 + side_m], [1 + side_m, 1], [1, 1]]
    )
    return feature


def encode_collection(*features, **members):
    lines = ",\n".join(map(json.dumps, features))
    return (
        json.dumps({"type": "FeatureCollection", "features": "HERE"} | members)
        .replace('"HERE"', f"[\n{lines}]")
        .encode()
    )


def encode_archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def make_box_feature(*bounds, **properties):
    return make_zone_feature(make_box(*bounds), **{"name": None} | properties)


def make_imdf_feature(feature_type, *bounds, feature_id=None, **properties):
    return make_box_feature(*bounds, **properties) | {"id": feature_id, "feature_type": feature_type}


def summarise_zones(editor):
    return {
        zone["name"]: (zone["floor"], zone["top_floor"], round(shapely.Polygon(zone["polygon"]).area, 1))
        for zone in editor.plan["zones"]
    }


IMDF_UNITS = [
    make_imdf_feature("unit", 0, 0, 3, 3, category="conferenceroom", name={"de": "Saal"}, level_id="a"),
    make_imdf_feature("unit", 3, 0, 5, 3, category="walkway", level_id="a"),
    make_imdf_feature("unit", 0, 0, 3, 3, category="opentobelow", level_id="b"),
    make_imdf_feature("unit", 3, 0, 5, 3, category="walkway", level_id="b"),
]


@pytest.fixture
def upload_geojson(editor):
    return lambda data: editor.post("plan/geojson", {"file": SimpleUploadedFile("a.geojson", data)}, format="multipart")


def test_export_round_trips_and_import_is_idempotent(editor, site, upload_geojson):
    original = import_plan(site.building, sample_plan())
    for _ in range(2):
        response = upload_geojson(json.dumps(export_geojson(original)).encode())
        assert response.json() == {"zones": 5, "doors": 6, "radios": 4, "skipped": 0}
    fields = {"zones", "doors", "radios"}
    assert export_plan(site).model_dump(include=fields) == export_plan(original).model_dump(include=fields)


def test_transceivers_round_trip(site, upload_geojson):
    original = import_plan(site.building, sample_mesh_plan())
    assert upload_geojson(json.dumps(export_geojson(original)).encode()).status_code == 200
    assert export_plan(site).radios == sample_mesh_plan().radios


def test_openstreetmap_tags_give_rooms_stairs_and_doors(editor, upload_geojson):
    data = encode_collection(
        make_box_feature(0, 0, 9, 3, building="yes", name="Town hall"),
        make_box_feature(0, 0, 9, 3, indoor="level", level="-1"),
        make_box_feature(0, 0, 3, 3, indoor="room", level="-1", ref="K.1"),
        make_box_feature(3, 0, 5, 3, indoor="corridor", level="-1"),
        make_box_feature(5, 0, 6, 3, indoor="room", room="stairs", level="-1-1"),
        make_box_feature(6, 0, 9, 3, indoor="room", name="Lift", level="1;0"),
        make_point_feature([3, 1], door="hinged", level="-1"),
        make_point_feature([20, 1], entrance="main"),
    )
    assert upload_geojson(data).json() == {"zones": 4, "doors": 1, "radios": 0, "skipped": 3}
    assert summarise_zones(editor) == {
        "K.1": (-1, None, 9),
        "Corridor": (-1, None, 6),
        "Stairs": (-1, 1, 3),
        "Lift": (0, 1, 9),
    }
    assert editor.get_door_connections() == [({"K.1", "Corridor"}, -1)]


def test_gis_walls_and_outlines_are_skipped(editor, upload_geojson):
    data = encode_collection(
        make_box_feature(0, 0, 9, 3, building="office", name="Mill"),
        make_box_feature(0, 0, 3, 3, building="Mill", name="Den"),
        make_box_feature(3, 0, 3.2, 3, Type="Wall", name="W1"),
        make_box_feature(3.2, 0, 5.2, 3, type="room"),
        make_box_feature(6, 0, 7, 1, type="planter"),
    )
    assert upload_geojson(data).json()["skipped"] == 3
    assert summarise_zones(editor) == {"Den": (0, None, 9), "Room": (0, None, 6)}


def test_imdf_archive_gives_rooms_and_doors_by_level_ordinal(editor, upload_geojson):
    levels = [
        make_imdf_feature("level", 0, 0, 5, 3, feature_id=level_id, ordinal=ordinal, name={"en": "Level"})
        for level_id, ordinal in [("b", 2), ("a", 0)]
    ]
    opening = make_imdf_feature("opening", 0, 0, 1, 1, category="pedestrian", level_id="a")
    opening["geometry"] = {"type": "LineString", "coordinates": [[3, 1], [3, 2]]}
    members = {"unit": IMDF_UNITS, "level": levels, "opening": [opening]}
    upload_geojson(encode_archive({f"Venue/{name}.geojson": encode_collection(*members[name]) for name in members}))
    assert summarise_zones(editor) == {"Saal": (0, None, 9), "Walkway": (0, None, 6), "Walkway (floor 2)": (2, None, 6)}
    assert editor.get_door_connections() == [({"Saal", "Walkway"}, 0)]


@pytest.mark.parametrize("is_one_file", [True, False])
def test_namesakes_get_suffixes_and_keep_their_ids_on_reimport(editor, upload_geojson, is_one_file):
    ground = [make_box_feature(0, 0, 2, 3, name="WC", level=0), make_box_feature(2, 0, 3, 3, name="WC", level=0)]
    upstairs = [make_box_feature(0, 0, 3, 3, name="WC", level=1)]
    for features in [upstairs + ground] if is_one_file else [ground, upstairs]:
        upload_geojson(encode_collection(*features))
    assert summarise_zones(editor) == {"WC": (0, None, 6), "WC (2)": (0, None, 3), "WC (floor 1)": (1, None, 9)}
    plan = editor.plan
    assert upload_geojson(encode_collection(*upstairs, *reversed(ground))).status_code == 200
    assert editor.plan == plan


def test_corridor_around_a_core_becomes_connected_parts(editor, upload_geojson):
    corridor = make_box_feature(0, 0, 10, 10, name="Ring")
    core = make_box_feature(4, 4, 6, 6, name="Core")
    corridor["geometry"]["coordinates"] += core["geometry"]["coordinates"]
    upload_geojson(encode_collection(corridor, core))
    assert summarise_zones(editor) == {"Ring": (0, None, 48), "Ring (2)": (0, None, 48), "Core": (0, None, 4)}
    assert editor.get_door_connections() == [({"Ring", "Ring (2)"}, 0)]


@pytest.mark.parametrize(("name", "format_name"), [("home.yaml", "YAML"), ("Floor.DXF", "DXF")])
def test_other_formats_are_rejected_by_name(name, format_name):
    with pytest.raises(InputError, match=f"{format_name} files can't be imported"):
        read_geojson(b"floors:", name)


def test_existing_zone_keeps_id_and_private_flag(editor, upload_geojson):
    den = editor.create_element("zones", name="Den", private=True)
    upload_geojson(encode_collection(make_zone_feature(name="den")))
    (zone,) = editor.plan["zones"]
    assert (zone["id"], zone["private"], zone["polygon"]) == (den, True, DEN_POLYGON)


@pytest.mark.parametrize(
    ("corners", "code"),
    [
        ([[13.4 + x / 67_767, 52.5 + y / 111_320] for x, y in DEN_POLYGON], 4326),
        ([[392_000 + x, 5_820_000 + y, 31.5] for x, y in DEN_POLYGON], 25833),
        ([[987_000 + x / 0.3048, 210_000 + y / 0.3048] for x, y in DEN_POLYGON], 2263),
        ([[1_000_000 + 2 * x, 8_399_738 + 2 * y] for x, y in DEN_POLYGON], 3857),  # at 60 degrees north
    ],
    ids=["degrees", "national grid", "grid in feet", "web map"],
)
def test_georeferenced_coordinates_are_converted_to_metres(corners, code):
    crs = {"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{code}"}}
    np.testing.assert_allclose(
        read_geojson(encode_collection(make_zone_feature(corners), crs=crs), "a").zones[0].polygon,
        DEN_POLYGON,
        atol=0.01,
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_property_case_and_multipolygon_are_accepted(encoding):
    feature = make_zone_feature() | {"properties": {"Name": " Küche ", "LEVEL": "2", "fill": "#fff"}}
    feature["geometry"] = {"type": "MultiPolygon", "coordinates": [feature["geometry"]["coordinates"]]}
    wall = {"type": "Feature", "geometry": {"type": "LineString", "coordinates": DEN_POLYGON}, "properties": None}
    parsed_plan = read_geojson(json.dumps({"features": [feature, wall]}, ensure_ascii=False).encode(encoding), "a")
    assert (parsed_plan.zones[0].name, parsed_plan.zones[0].floor, parsed_plan.skipped_count) == ("Küche", 2, 1)


def test_small_hole_is_ignored():
    assert read_geojson(encode_collection(make_zone_feature_with_hole(0.4)), "a").zones[0].polygon == list(
        map(tuple, DEN_POLYGON)
    )


def test_georeferenced_import_requires_all_existing_zones(editor, upload_geojson):
    den, attic = ([[392_000 + x + east, 5_820_000 + y] for x, y in DEN_POLYGON] for east in (0, 10))
    upload_geojson(encode_collection(make_zone_feature(den)))
    assert "“Den” is missing" in editor.get_error_detail(
        upload_geojson(encode_collection(make_zone_feature(attic, name="Attic", floor=1)))
    )
    upload_geojson(encode_collection(make_zone_feature(den), make_zone_feature(attic, name="Attic", floor=1)))
    assert [zone["polygon"][0] for zone in editor.plan["zones"]] == [[0, 0], [10, 0]]


INVALID_FILES = {
    "not valid JSON": b'{"features": [',
    "nested too deeply": b"[" * 100_000,
    "not GeoJSON": b"[]",
    "holds no rooms": encode_collection(),
    "needs a “name”": encode_collection(make_zone_feature(floor=1), make_zone_feature(name=None)),
    "crosses itself": encode_collection(make_zone_feature([[0, 0], [4, 3], [4, 0], [0, 3]])),
    "a.geojson, line 3: feature 2: its holes": encode_collection(
        make_point_feature([0, 0]), make_zone_feature_with_hole(2.5)
    ),
    "its floor is “0.5”": encode_collection(make_zone_feature(level="0.5")),
    "the limit for one site is 20,000 m²": encode_collection(make_zone_feature(make_box(0, 0, 1000, 1000))),
    "in level.geojson. Upload the whole zip": encode_collection(*IMDF_UNITS),
    "it has no level.geojson": encode_archive({"unit.geojson": encode_collection(*IMDF_UNITS)}),
    "is damaged": encode_archive({"unit.geojson": b"{}"})[:-30],
    "unit.geojson is larger than 10 MB": encode_archive({"unit.geojson": bytes(10_000_001), "level.geojson": b"{}"}),
    "finite": encode_collection(make_zone_feature([[0, 0], [4, float("nan")], [0, 3]])),
    "not millimetres": encode_collection(make_zone_feature([[0, 0], [4000, 0], [0, 3000]])),
    "overlap": encode_collection(make_zone_feature(), make_zone_feature(name="Hall")),
    'the closest is "den"': encode_collection(
        make_zone_feature(), make_point_feature([0, 1], between=["Dn", "outside"])
    ),
    "Floor levels": encode_collection(make_zone_feature(floor=10**9)),
    "control character": encode_collection(make_zone_feature(name="a\0b")),
    "height: Input should be less": encode_collection(
        make_zone_feature(), make_point_feature([0, 1], name="Den", role="receiver", height=1e300)
    ),
}


@pytest.mark.parametrize("expected_message", INVALID_FILES)
def test_invalid_file_is_reported_and_changes_nothing(editor, upload_geojson, expected_message):
    assert expected_message in editor.get_error_detail(upload_geojson(INVALID_FILES[expected_message]))
    assert editor.plan["zones"] == []


JSON_VALUES = st.recursive(st.none() | st.floats() | st.integers() | st.text(max_size=3), st.lists, max_leaves=6)
PROPERTIES = st.dictionaries(
    st.sampled_from(["name", "kind", "role", "between", "floor", "height", "mac", "indoor", "level_id"]), JSON_VALUES
)


@pytest.mark.slow
@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.sampled_from(["Polygon", "MultiPolygon", "Point"]), st.just([DEN_POLYGON]) | st.lists(JSON_VALUES), PROPERTIES
)
def test_arbitrary_feature_parses_or_raises_input_error(geometry_type, coordinates, properties):
    feature = {
        "type": "Feature",
        "geometry": {"type": geometry_type, "coordinates": coordinates},
        "properties": properties,
    }
    with suppress(InputError):
        parsed_plan = read_geojson(encode_collection(feature), "a")
        assert len(parsed_plan.zones + parsed_plan.doors + parsed_plan.radios) == 1
