import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from localization.simulation import Simulator, sample_plan
from localization.site_folder import write_site
from tests.support.pages import (
    INJECTION_NAME,
    check_page,
    click_button,
    click_link,
    fill_fields,
    import_site,
    submit_dialog,
)

pytestmark = pytest.mark.browser

TRAINING_TIMEOUT_MS = 300_000


@pytest.fixture(scope="module")
def site_folder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("import") / "site"
    write_site(Simulator(sample_plan()).survey(points=8, seconds=8), directory, {})
    return directory


@pytest.fixture
def page(open_page, server, site_folder, request):
    """Return a page on the Setup page of a site just imported from a zip file. The parameter lists expected errors."""
    page = open_page(server, expected=getattr(request, "param", ()))
    page.goto(f"/organisations/{server.organisation}/buildings")
    import_site(page, {"Zipped site folder": shutil.make_archive(site_folder, "zip", site_folder)})
    page.wait_for_url("**/setup")
    return page


@pytest.mark.parametrize("page", [["400"]], indirect=True)
def test_uploaded_captures_create_labelled_recording(page, server, site_folder, tmp_path):
    site = page.url.split("/")[-2]
    click_link(page, "Radios")
    click_button(page, "Upload captures")
    (tmp_path / "notes.txt").write_text("Not a capture.")
    fields = {"Name": INJECTION_NAME, "Files": tmp_path / "notes.txt", "Receiver of notes.txt": "Studio receiver"}
    fill_fields(page.get_by_role("dialog"), fields)
    click_button(page, "Upload")
    expect(page.get_by_role("alert")).to_contain_text("notes.txt")
    check_page(page)

    files = list((site_folder / "recordings/point-03").iterdir())
    submit_dialog(page, "Upload", {"Files": files, "Who was where": "One person, only in Kitchen"})
    expect(page.get_by_role("list", name="Recordings")).to_contain_text(INJECTION_NAME)
    rooms = server.api.get(f"sites/{site}/coverage/").json()["rooms"]
    assert next(room["seconds"] for room in rooms if room["name"] == "Kitchen") == pytest.approx(8 + 8, abs=0.5)


def test_models_are_trained_activated_and_rolled_back(page):
    click_link(page, "Models")
    first_row, second_row = (page.get_by_role("listitem").filter(has_text=f"Model {number}") for number in (1, 2))
    click_button(page, "Train")
    click_button(page, "Cancel")
    expect(page.get_by_text("No model yet")).to_be_visible()
    click_button(page, "Train")
    expect(first_row).to_contain_text("Live", timeout=TRAINING_TIMEOUT_MS)
    expect(page.get_by_role("region", name="Quality by room")).to_contain_text("Meeting room")
    expect(page.get_by_role("columnheader", name="Seated (simulated)")).to_be_visible()
    click_button(page, "Train")
    expect(second_row).to_be_visible(timeout=TRAINING_TIMEOUT_MS)
    check_page(page)

    active_row, inactive_row = (first_row, second_row) if "Live" in first_row.inner_text() else (second_row, first_row)
    click_button(inactive_row, "Activate")
    expect(inactive_row).to_contain_text("Live")
    click_button(page, "Roll back")
    expect(active_row).to_contain_text("Live")
    expect(inactive_row).to_contain_text("Not in use")


@pytest.mark.parametrize("page", [["400", "404"]], indirect=True)  # a poll can coincide with the deletion
def test_settings_privacy_export_and_deletion(page, server):
    site = page.url.split("/")[-2]
    expect(page.locator("[aria-current=step]")).to_contain_text("Train a model")
    click_link(page, "Settings")
    fill_fields(page, {"Holidays": "2030-12-24, 25/12/2030"})
    click_button(page, "Save hours")
    expect(page.get_by_role("alert")).to_contain_text("“25/12/2030” is not a date")
    fill_fields(page, {"Sat": True, "Mon": False, "From": "07:30", "Holidays": "2030-12-25\n2030-12-26"})
    click_button(page, "Save hours")
    expect(page.get_by_text("Saved")).to_be_visible()
    fill_fields(page, {"Positions (days)": 3})
    click_button(page, "Save, and delete older data")
    click_button(page, "Pause sensing")
    expect(page.get_by_text("Sensing is paused.")).to_be_visible()
    stored_site = server.api.get(f"sites/{site}/").json()
    assert (stored_site["working_days"], stored_site["working_start"]) == ([2, 3, 4, 5, 6], "07:30:00")
    assert stored_site["holidays"] == ["2030-12-25", "2030-12-26"]
    assert server.api.get(f"sites/{site}/privacy/").json()["position_retention_days"] == 3

    with page.expect_download() as download:
        page.get_by_role("link", name="Export site").click()
    assert any(name.endswith("site.json") for name in zipfile.ZipFile(download.value.path()).namelist())

    click_button(page, "Delete site")
    submit_dialog(page, "Delete for good", {"Type the name to confirm": stored_site["name"]})
    page.wait_for_url(f"**/organisations/{server.organisation}")
    assert server.api.get(f"sites/{site}/").status_code == 404
