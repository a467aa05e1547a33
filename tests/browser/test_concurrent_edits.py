import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import PlanEditorDriver
from tests.support.pages import check_page, click_button, fill_fields, submit_dialog

pytestmark = pytest.mark.browser


def test_settings_and_room_split_keep_concurrent_changes(page, server):
    def create_row(path, **fields):
        return server.api.post(f"{path}/", json=fields).raise_for_status().json()["id"]

    organisation_path = f"organisations/{server.organisation}"
    mill, barn = (create_row(f"{organisation_path}/buildings", name=name) for name in ("Mill", "Barn"))
    site_path = "sites/" + create_row(f"{organisation_path}/sites", name="West wing", building=mill)
    page.goto(f"/{site_path}/settings")
    expect(page.get_by_label("Building")).to_have_value(mill)
    server.api.patch(f"{site_path}/", json={"building": barn}).raise_for_status()
    for label, value, expected_body in [("Notes", "Quiet", {"notes": "Quiet"}), ("Name", "Annex", {"name": "Annex"})]:
        fill_fields(page, {label: value})
        with page.expect_request(lambda request: request.method == "PATCH") as request:
            click_button(page, "Save details")
        assert request.value.post_data_json == expected_body
        expect(page.get_by_label("Building")).to_have_value(barn)

    hall = create_row(f"{site_path}/zones", name="Hall", polygon=[[0, 0], [10, 0], [10, 2], [0, 2]])
    den = create_row(f"{site_path}/zones", name="Den", polygon=[[0, 2], [10, 2], [10, 6], [0, 6]], private=True)
    create_row(f"{site_path}/doors", zone=den, other_zone=hall, position=[9, 2])
    page.goto(f"/{site_path}/plan")
    editor = PlanEditorDriver(page, (10, 6))
    editor.select_tool("Split")
    editor.click((7, 2), (7, 6))
    submit_dialog(page, "Add", {"Name": "Store"})
    expect(page.get_by_text(re.compile("Store . Hall|Hall . Store"))).to_be_attached()
    editor.select_tool("Mesh node")
    editor.click((2, 5))
    fill_fields(page, {"MAC address": "02-00-00-00-00-07"})
    server.api.patch(f"{site_path}/zones/{den}/", json={"name": "Study"}).raise_for_status()
    editor.save()
    check_page(page)

    plan = server.api.get(f"{site_path}/plan/").json()
    _, study, store = plan["zones"]
    assert (study["id"], study["name"], store["name"], store["private"]) == (den, "Study", "Store", True)
    assert {plan["doors"][0]["zone"], plan["doors"][0]["other_zone"]} == {hall, store["id"]}
    assert [(radio["role"], radio["mac"]) for radio in plan["radios"]] == [("transceiver", "02:00:00:00:00:07")]
