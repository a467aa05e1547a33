import json

import numpy as np
import pytest
from playwright.sync_api import expect

from localization.simulation import sample_plan
from tests.browser.actions import PlanEditorDriver, trace_plan
from tests.support.pages import INJECTION_NAME, check_page, click_button, fill_fields, sign_in, submit_dialog

pytestmark = pytest.mark.browser

DEFAULT_EXTENT_M = (20, 12)


@pytest.fixture
def site(server):
    organisation_path = f"organisations/{server.organisation}"
    building = server.api.post(f"{organisation_path}/buildings/", json={"name": "Mill"}).json()["id"]
    return server.api.post(f"{organisation_path}/sites/", json={"name": "West wing", "building": building}).json()["id"]


@pytest.fixture
def get_stored_elements(server, site):
    return lambda element_kind: server.api.get(f"sites/{site}/plan/").json()[element_kind]


def test_traced_floorplan_is_stored(page, site, get_stored_elements, tmp_path):
    page.goto(f"/sites/{site}/plan")
    check_page(page)
    plan = sample_plan()
    trace_plan(page, plan, tmp_path)
    check_page(page)

    zones = {zone["name"]: zone for zone in get_stored_elements("zones")}
    for zone in plan.zones:
        np.testing.assert_allclose(zones[zone.name]["polygon"], zone.polygon, atol=0.06)
    assert zones["Studio"]["polygon"][1] == zones["Kitchen"]["polygon"][0], "Shared corners snap together."
    names = {zone["id"]: name for name, zone in zones.items()} | {None: "outside"}
    doors = {frozenset((names[door["zone"]], names[door["other_zone"]])) for door in get_stored_elements("doors")}
    assert doors == {frozenset(door.between) for door in plan.doors}
    radios = {radio["name"]: [*radio["position"], radio["height"]] for radio in get_stored_elements("radios")}
    for radio in plan.radios:
        np.testing.assert_allclose(radios[radio.name], radio.position, atol=0.06)


def test_reshape_validation_undo_and_save_on_leave(page, site, get_stored_elements):
    page.goto(f"/sites/{site}/plan")
    editor = PlanEditorDriver(page, DEFAULT_EXTENT_M)
    click_button(page, "Draw without one")
    for name, corners in {INJECTION_NAME: [(2, 2), (8, 8)], "Store": [(8, 2), (14, 8)]}.items():
        editor.click(*corners)
        submit_dialog(page, "Add", {"Name": name})
    editor.save()
    original_zones = get_stored_elements("zones")

    editor.select_tool("Select")
    editor.click((11, 5))
    editor.drag((8, 8), (5, 7))
    expect(page.get_by_role("alert")).to_contain_text("overlap by")
    expect(page.get_by_role("button", name="Save", exact=True)).to_be_disabled()
    check_page(page)
    page.keyboard.press("Control+z")
    editor.drag((14, 8), (11, 0.5))
    expect(page.get_by_role("alert")).to_contain_text("cross each other")
    click_button(page, "Undo")
    editor.drag((14, 5), (16, 5))
    fill_fields(page, {"Name": "Archive"})
    click_button(page, "Undo")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Store")
    click_button(page, "Redo")

    page.get_by_role("link", name="Labelling").click()
    click_button(page, "Save and leave")
    page.wait_for_url("**/labelling")
    unchanged_zone, reshaped_zone = get_stored_elements("zones")
    assert unchanged_zone == original_zones[0]
    assert reshaped_zone["id"] == original_zones[1]["id"]
    assert (reshaped_zone["name"], len(reshaped_zone["polygon"])) == ("Archive", 5)


def test_draft_survives_session_expiry_until_discarded(open_page, server, site):
    page = open_page(server, expected=["401"])
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"/sites/{site}/plan")
    click_button(page, "Draw without one")
    PlanEditorDriver(page, DEFAULT_EXTENT_M).click((2, 2), (8, 8))
    submit_dialog(page, "Add", {"Name": "Store"})
    page.context.clear_cookies(name="sessionid")
    page.keyboard.press("Control+s")  # the button is unmounted if the plan check gets its 401 first
    expect(page.get_by_label("Password", exact=True)).to_be_visible()

    sign_in(page, server)
    page.goto(f"/sites/{site}/plan")
    expect(page.get_by_role("button", name="Store")).to_be_visible()
    page.get_by_role("link", name="Labelling").click()
    click_button(page, "Leave without saving")
    page.get_by_role("link", name="Plan", exact=True).click()
    expect(page.get_by_role("button", name="Draw without one")).to_be_visible()


def test_room_and_stairs_are_drawn_by_keyboard(page, site, get_stored_elements):
    page.goto(f"/sites/{site}/plan")
    for tool, name, moves in [("Room", "Hall", "Left Left Up Up Up"), ("Stairs", "Steps", "Right Down Down Down")]:
        page.get_by_role("button", name=tool, exact=True).press("Enter")
        page.get_by_role("application").press("Enter")
        for move in moves.split():
            page.keyboard.press(f"Shift+Arrow{move}")
        page.keyboard.press("Enter")
        expect(page.get_by_label("Name", exact=True)).to_be_focused()
        page.keyboard.type(f"{name}\n")
        expect(page.get_by_role("dialog")).to_have_count(0)
        if name == "Hall":
            page.get_by_role("application").press("Shift+ArrowLeft")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("group", name="Floor").get_by_role("button")).to_have_text(["Ground floor", "Floor 1"])
    hall, steps = get_stored_elements("zones")
    assert hall["polygon"] == [[10, 6], [8, 6], [8, 9], [10, 9]]
    assert (steps["floor"], steps["top_floor"], steps["polygon"]) == (0, 1, [[7, 9], [8, 9], [8, 6], [7, 6]])


def test_radio_moves_to_another_floor(page, server, site, get_stored_elements):
    server.api.post(f"sites/{site}/floors/", json={"level": 1}).raise_for_status()
    radio = server.api.post(f"sites/{site}/radios/", json={"name": "Shelf", "role": "receiver", "position": [1, 2]})
    page.goto(f"/sites/{site}/plan")
    click_button(page, "Shelf")
    fill_fields(page, {"On floor": "Floor 1"})
    PlanEditorDriver(page, DEFAULT_EXTENT_M).save()
    assert get_stored_elements("radios") == [radio.json() | {"floor": 1}]


def test_geojson_import_and_export_on_phone(open_page, server, site, get_stored_elements, tmp_path):
    page = open_page(server, phone=True, color_scheme="dark")
    page.goto(f"/sites/{site}/plan")
    outline = {"type": "Polygon", "coordinates": [[[0, 0], [4, 0], [4, 3], [0, 3], [0, 0]]]}
    (tmp_path / "rooms.json").write_text(
        json.dumps({"type": "Feature", "geometry": outline, "properties": {"name": "Den"}})
    )
    click_button(page, "Import GeoJSON")
    submit_dialog(page, "Import", {"File": tmp_path / "rooms.json"})
    with page.expect_download() as download:
        page.get_by_role("link", name="Export GeoJSON").click()
    assert json.loads(download.value.path().read_text())["features"][0]["geometry"] == outline

    page.touchscreen.tap(*PlanEditorDriver(page, (4, 3)).to_viewport_pixels((2, 1)))
    expect(page.get_by_role("heading", name="Room, 12.0 m²")).to_be_visible()
    check_page(page)
    click_button(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("its labels and its history are deleted too")
    submit_dialog(page, "Delete")
    PlanEditorDriver(page, (4, 3)).save()
    assert get_stored_elements("zones") == []
