from uuid import uuid4

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from localization.data import plan as spec
from localization.errors import InputError
from localization.simulation import sample_mesh_plan, sample_plan
from sites.plans.models import Building, Zone
from sites.plans.services import add_radio, export_plan, import_plan
from sites.plans.validation import find_zone_errors


def test_revision_depends_on_geometry_but_not_names(editor):
    zone_id = editor.create_element("zones", name="Den", polygon=editor.make_box(0, 0, 4, 3))
    radio = editor.create_element("radios", name="Router", role="transmitter", position=[1, 1])
    initial_revision = editor.plan["revision"]
    editor.patch_element("zones", zone_id, name="Study", private=True)
    editor.patch_element("radios", radio, name="Hub")
    editor.create_element("radios", name="Not placed yet", role="receiver")
    assert editor.plan["revision"] == initial_revision
    assert editor.plan["zones"][0]["polygon"] == editor.make_box(0, 0, 4, 3)

    for collection, element_id, field, changed_value, original_value in [
        ("zones", zone_id, "polygon", editor.make_box(0, 0, 5, 3), editor.make_box(0, 0, 4, 3)),
        ("radios", radio, "position", [2, 1], [1, 1]),
    ]:
        editor.patch_element(collection, element_id, **{field: changed_value})
        assert editor.plan["revision"] != initial_revision
        editor.patch_element(collection, element_id, **{field: original_value})
        assert editor.plan["revision"] == initial_revision


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [
        ({"polygon": [[3, 0], [8, 0], [8, 3], [3, 3]]}, "overlap by 3.0 m²"),
        ({"polygon": [[5, 0], [8, 3], [8, 0], [5, 3]]}, "cross each other"),
        ({"polygon": [[5, 0], [6, 0], [7, 0]]}, "has no area"),
        ({"name": " DEN "}, "Two rooms are called"),
        ({"name": "Outside"}, "a meaning of its own"),
        ({"top_floor": 0}, "must lead up"),
        ({"floor": -1, "top_floor": 0, "polygon": [[0, 0], [2, 0], [2, 2]]}, "overlap"),
    ],
)
def test_invalid_zone_is_reported_and_not_saved(editor, fields, expected_message):
    zones = [editor.make_zone("Den", 0, 0, 4, 3), editor.make_zone("Hall", 4, 0, 8, 3) | fields]
    assert expected_message in editor.post("plan/check", {"zones": zones}).json()[0]["message"]
    assert expected_message in editor.get_error_detail(editor.post("plan", {"zones": zones}))
    assert editor.plan["zones"] == []


def test_zones_may_be_adjacent_or_on_different_floors(editor):
    zones = [
        editor.make_zone("A", 0, 0, 4, 3),
        editor.make_zone("B", 3.99, 0, 8, 3),
        editor.make_zone("C", 0, 0, 4, 3, floor=1),
    ]
    assert [floor["level"] for floor in editor.post("plan", {"zones": zones}).json()["floors"]] == [0, 1]


def test_deleting_zone_deletes_its_doors(editor):
    den, hall = editor.make_zone("Den", 0, 0, 4, 3), editor.make_zone("Hall", 4, 0, 8, 3)
    doors = [{"id": str(uuid4()), "zone": hall["id"], "other_zone": other} for other in (den["id"], None)]
    editor.post("plan", {"zones": [den, hall], "doors": doors})
    assert [door["id"] for door in editor.post("plan", {"removed": [den["id"]]}).json()["doors"]] == [doors[1]["id"]]


def test_elements_of_other_site_are_inaccessible(editor, site):
    foreign_zone = import_plan(site.building, sample_plan()).zones.first()
    assert "no room with the id" in editor.get_error_detail(editor.post("doors", {"zone": str(foreign_zone.pk)}))
    assert "an id of its own" in editor.get_error_detail(
        editor.post("plan", {"zones": [{"id": str(foreign_zone.pk), "name": "X"}]})
    )
    editor.post("plan", {"removed": [str(foreign_zone.pk)]})
    assert Zone.objects.get(pk=foreign_zone.pk).name == "Studio"


def test_radios_are_validated(editor, site):
    receiver = editor.create_element("radios", name="Desk", role="receiver", mac="24-0A-C4-12-34-56")
    assert editor.plan["radios"][0]["mac"] == "24:0a:c4:12:34:56"
    assert "twelve digits" in editor.get_error_detail(editor.patch_element("radios", receiver, mac="24:0a"))
    assert "Two radios" in editor.get_error_detail(editor.post("radios", {"name": "desk", "role": "receiver"}))
    assert "cannot listen" in editor.get_error_detail(editor.patch_element("radios", receiver, transmitter=receiver))
    assert add_radio(site, "desk", "receiver").name == "desk 2"


def test_transceiver_both_listens_and_transmits(editor):
    first, second = (
        editor.create_element("radios", name=f"Node {number}", role="transceiver", mac=f"02000000000{number}")
        for number in (1, 2)
    )
    assert editor.patch_element("radios", first, transmitter=second).status_code == 200
    assert "cannot listen" in editor.get_error_detail(editor.patch_element("radios", first, transmitter=first))
    assert "cannot listen" in editor.get_error_detail(editor.patch_element("radios", second, role="receiver"))
    assert "02:00:00:00:00:01" in editor.get_error_detail(editor.patch_element("radios", second, mac="020000000001"))


def test_mesh_plan_round_trips(site):
    assert export_plan(import_plan(site.building, sample_mesh_plan())).radios == sample_mesh_plan().radios


def test_area_above_limit_is_rejected_on_edit_and_import(editor, site):
    editor.create_element("zones", name="Hall", polygon=editor.make_box(0, 0, 200, 100))
    loft = editor.make_zone("Loft", 0, 0, 10, 10, floor=1)
    for response in (editor.post("zones", loft), editor.post("plan", {"zones": [loft]})):
        assert "cover 20,100 m²" in editor.get_error_detail(response)
    assert len(editor.plan["zones"]) == 1
    with pytest.raises(InputError, match="too large"):
        import_plan(site.building, spec.Plan(name="Field", zones=[loft | {"polygon": editor.make_box(0, 0, 999, 999)}]))


def test_stored_plan_above_area_limit_is_editable_but_cannot_grow(editor, site):
    zone_id = Zone.objects.create(site=site, name="Field", polygon=editor.make_box(0, 0, 1000, 1000)).pk
    assert export_plan(site).zones[0].name == "Field"
    assert editor.patch_element("zones", zone_id, name="Yard").status_code == 200
    assert editor.patch_element("zones", zone_id, polygon=editor.make_box(0, 0, 1000, 500)).status_code == 200
    assert editor.patch_element("zones", zone_id, polygon=editor.make_box(0, 0, 1000, 501)).status_code == 400


def test_floor_deletion_requires_no_zones(editor):
    ground, upper = editor.plan["floors"][0]["id"], editor.create_element("floors", level=1)
    assert "already has a floor" in editor.get_error_detail(editor.post("floors", {"level": 1}))
    stairs = editor.create_element("zones", name="Steps", top_floor=1)
    editor.create_element("radios", name="Up", role="receiver", floor=1, position=[1, 1])
    assert "Delete its rooms" in editor.get_error_detail(editor.api.delete(f"{editor.url}/floors/{upper}/"))
    editor.api.delete(f"{editor.url}/zones/{stairs}/")
    assert editor.api.delete(f"{editor.url}/floors/{upper}/").status_code == 204
    assert editor.plan["radios"][0]["position"] is None
    assert "at least one floor" in editor.get_error_detail(editor.api.delete(f"{editor.url}/floors/{ground}/"))


def test_two_floor_plan_round_trips(site):
    plan = sample_plan()
    plan.timezone = "Europe/Oslo"
    plan.floors.append(spec.Floor(level=1, elevation=2.8))
    plan.zones.append(spec.Zone(name="Loft", floor=1, private=True))
    plan.radios.append(spec.Radio(name="Up", role="receiver", position=(1, 1, 4.1), transmitter="Router"))
    plan.doors[0].between = ("Hall", "outside")
    imported = import_plan(site.building, plan)
    assert export_plan(imported) == plan
    assert imported.radios.values_list("floor", "height").get(name="Up") == (1, 1.3)


def test_site_settings_are_normalised_or_rejected(editor):
    def patch_site(**fields):
        return editor.api.patch(f"{editor.url}/", fields)

    saved = patch_site(timezone="europe/berlin", working_days=[3, 1, 3], holidays=["2030-12-26", "2030-12-25"]).json()
    assert (saved["timezone"], saved["working_days"], saved["holidays"][0]) == ("Europe/Berlin", [1, 3], "2030-12-25")
    assert "Europe/Berlin" in editor.get_error_detail(patch_site(timezone="Europe/Berln"))
    assert "quarter hour" in editor.get_error_detail(patch_site(working_start="08:10"))


def test_changing_building_requires_organisation_admin(editor, site, client_as):
    move_request = {"building": str(Building.objects.create(name="Barn").pk)}
    assert client_as("admin", sites=[site]).patch(f"{editor.url}/", move_request).status_code == 403
    assert client_as("admin").patch(f"{editor.url}/", move_request).json()["building_name"] == "Barn"


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 5), min_size=2, max_size=2), min_size=3, max_size=7))
def test_polygon_validation_matches_shapely_and_plan_schema(corners):
    errors = find_zone_errors([Zone(name="Den", polygon=corners)])
    assert (not errors) == shapely.Polygon(corners).is_valid
    if not errors:
        spec.Zone(name="Den", polygon=corners)
