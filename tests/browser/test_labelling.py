import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from localization.simulation import Simulator, sample_plan
from tests.browser.actions import draw_floorplan, open_phone
from tests.browser.radios import SimulatedRadios
from tests.support.pages import check_page, click_button, submit_dialog
from tests.support.sample_site import create_sample_site

pytestmark = pytest.mark.browser


@pytest.fixture
def site(server):
    return create_sample_site(server, timezone="Asia/Kolkata")


@pytest.fixture
def page(page, site):
    page.goto(f"/sites/{site}/labelling")
    return page


@pytest.fixture
def start_radios(server, site, tmp_path):
    running_radios = []

    def start_scene():
        command = server.api.post(f"sites/{site}/agents/", json={"name": "Agent"}).json()["pairing"]["command"]
        running_radios.append(SimulatedRadios(Simulator(sample_plan()).walk(300), command, tmp_path))

    yield start_scene
    for radios in running_radios:
        radios.stop()


def get_sessions(server, site):
    return server.api.get(f"sites/{site}/label-sessions/").json()["results"]


def get_latest_session_labels(server, site):
    session_id = get_sessions(server, site)[0]["id"]
    return server.api.get(f"sites/{site}/label-sessions/{session_id}/labels/").json()["results"]


def test_walk_labels_survive_clock_offset_and_network_outage(page, open_page, server, site, start_radios):
    check_page(page)
    phone = open_phone(page, open_page, server, expected=["ERR_INTERNET_DISCONNECTED"])
    expect(phone.get_by_role("alert")).to_contain_text("No signal is arriving")
    assert "#" not in phone.url
    check_page(phone)
    start_radios()
    phone.add_init_script(
        """const now = Date.now; Date.now = () => now() - 3600_000;
        navigator.wakeLock.request = async () => {
          if (window.event?.type !== "click") throw new DOMException("iOS requires a tap.", "NotAllowedError");
          window.awake = true;
          return { release() {} };
        };"""
    )
    phone.reload()
    expect(phone.get_by_text("Signal", exact=True)).to_be_visible()

    click_button(phone, "Start a walk")
    kitchen = phone.get_by_role("button", name="Kitchen")
    expect(kitchen).to_be_visible()
    before = time.time()
    kitchen.click()
    after = time.time()
    expect(kitchen).to_have_accessible_description("1 of 10")
    assert phone.evaluate("window.awake")
    check_page(phone)

    expect(phone.get_by_text("All sent")).to_be_visible()
    click_button(phone, "Office")
    phone.reload()
    click_button(phone, "Undo")
    expect(phone.get_by_text("Last: Kitchen")).to_be_visible()
    expect(phone.get_by_text("All sent")).to_be_visible()
    phone.context.set_offline(True)
    click_button(phone, "Office")
    click_button(phone, "Undo")
    phone.wait_for_timeout(300)
    click_button(phone, "Hall")
    expect(phone.get_by_text("The server is out of reach")).to_be_visible()
    check_page(phone)
    click_button(phone, "Finish")
    expect(phone.get_by_text("Sending your last taps")).to_be_visible()
    phone_url, phone_context = phone.url, phone.context
    phone.close()
    phone_context.set_offline(False)
    phone = phone_context.new_page()
    phone.goto(phone_url)
    expect(phone.get_by_text("Walk 1 is saved")).to_be_visible()

    rooms = {room["zone"]: room["name"] for room in server.api.get(f"sites/{site}/coverage/").json()["rooms"]}
    first, second = get_latest_session_labels(server, site)
    assert (rooms[first["zone"]], rooms[second["zone"]]) == ("Kitchen", "Hall")
    assert before - 3 < first["start"] < after + 3

    expect(page.get_by_text("You can train")).to_be_visible()
    check_page(page)
    click_button(page, "Review Walk 1")
    page.get_by_role("button", name="Delete Hall").click()
    expect(page.get_by_role("button", name="Delete Hall")).to_have_count(0)
    check_page(page)
    click_button(page, "Undo")
    page.get_by_role("button", name="Delete Hall").click()
    expect(page.get_by_role("button", name="Delete Hall")).to_have_count(0)
    page.get_by_role("button", name="Trim Kitchen").click()
    submit_dialog(page, "Save", {"From second": 0, "To second": 0.5})
    (trimmed,) = get_latest_session_labels(server, site)
    assert trimmed["end"] - trimmed["start"] == pytest.approx(0.5, abs=1e-4)


def test_phone_survey_skips_and_labels_points(page, open_page, server, site, tmp_path):
    draw_floorplan(sample_plan(), tmp_path / "plan.png")
    floor = f"sites/{site}/floors/{server.api.get(f'sites/{site}/plan/').json()['floors'][0]['id']}"
    server.api.post(f"{floor}/picture/", files={"file": (tmp_path / "plan.png").read_bytes()})
    server.api.post(f"{floor}/scale/", json={"start": [0, 0], "end": [20, 0], "length": 12, "with_rooms": False})
    # Backdate the session by 60 s and the reported server time by 50 s, so that the fake clock can skip the countdown.
    server.api.post(f"sites/{site}/label-sessions/", json={"kind": "survey", "start": time.time() - 60})
    phone = open_phone(page, open_page, server, color_scheme="dark")

    def mock_server_time(route):
        coverage = route.fetch().json()
        route.fulfill(json=coverage | {"server_time": coverage["server_time"] - 50})

    phone.route("**/coverage/", mock_server_time)
    phone.clock.install()
    phone.reload()
    points = server.api.get(f"sites/{site}/survey-points/").json()
    click_button(phone, "Skip")
    check_page(phone)
    click_button(phone, "I stand here")
    check_page(phone)
    phone.clock.fast_forward(23_000)
    expect(phone.get_by_text(f"1 of {len(points)}")).to_be_visible()
    expect(phone.get_by_text("All sent")).to_be_visible()
    phone.unroute_all(behavior="ignoreErrors")
    done_flags = [point["done"] for point in server.api.get(f"sites/{site}/survey-points/").json()]
    assert done_flags[:3] == [False, True, False]


def test_empty_recording_is_scheduled_in_site_time_zone(page, server, site):
    click_button(page, "Record empty at night")
    submit_dialog(page, "Schedule", {"Time": "02:15"})
    (session,) = get_sessions(server, site)
    assert datetime.fromtimestamp(session["start"], ZoneInfo("Asia/Kolkata")).strftime("%H:%M") == "02:15"
    click_button(page, "Delete Empty site 1")
    submit_dialog(page, "Delete")
    assert get_sessions(server, site) == []


def test_phone_schedules_and_cancels_empty_recording(page, open_page, server, site):
    phone = open_phone(page, open_page, server)
    click_button(phone, "Record the empty site")
    expect(phone.get_by_text("Leave now")).to_be_visible()
    (session,) = get_sessions(server, site)
    assert session["end"] - session["start"] == pytest.approx(30, abs=1e-4)
    click_button(phone, "Cancel")
    expect(phone.get_by_role("button", name="Start a walk")).to_be_enabled()
    assert get_sessions(server, site) == []


def test_revoked_phone_link_shows_expiry_message(open_page, server, site):
    phone = open_page(server, phone=True, signed_in=False, expected=["401"])
    phone.goto(f"/phone/{site}#rw_revoked")
    expect(phone.get_by_text("This link has expired")).to_be_visible()
    check_page(phone)


def test_editing_newly_registered_receiver_keeps_its_radio(page, server, site, start_radios):
    def get_receivers():
        return server.api.get(f"sites/{site}/receivers/").json()["results"]

    for radio in server.api.get(f"sites/{site}/plan/").json()["radios"]:
        server.api.patch(f"sites/{site}/radios/{radio['id']}/", json={"name": f"Old {radio['name']}"})
    page.goto(f"/sites/{site}/radios")
    expect(page.get_by_text("Old Kitchen receiver")).to_be_visible()
    start_radios()
    edit_buttons = page.get_by_role("button", name="Edit")
    expect(edit_buttons).to_have_count(3)
    before = {receiver["id"]: receiver["radio"] for receiver in get_receivers()}
    edit_buttons.last.click()
    submit_dialog(page, "Save")
    assert {receiver["id"]: receiver["radio"] for receiver in get_receivers()} == before


def test_page_reports_stale_data_and_deleted_site(open_page, server, site):
    page = open_page(server, expected=["ERR_INTERNET_DISCONNECTED", "404"])
    page.goto(f"/sites/{site}/radios")
    expect(page.get_by_text("No agent yet")).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("The server is not answering")).to_be_hidden()
    server.api.delete(f"sites/{site}/").raise_for_status()
    expect(page.get_by_role("heading", name="Nothing here")).to_be_visible()
