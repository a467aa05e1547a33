"""Browser tests against `up --demo`: live tracking, playback, roles, and the accessibility of every page."""

import math
import re
import statistics

import pytest
from playwright.sync_api import expect

from tests.support.pages import INJECTION_NAME, check_page, click_button, click_link, fill_fields, wait_for_page_load
from tests.support.servers import Server, wait_until

pytestmark = pytest.mark.browser

ROUTES = {
    "organisations/{organisation}": [
        *("", "/compare?site={site}", "/buildings", "/buildings/{building}/report", "/buildings/{building}/monthly"),
        *("/members", "/tokens", "/integrations", "/audit", "/settings", "/account"),
    ],
    "sites/{site}": [
        *("/live", "/reports", "/reports/monthly", "/alerts"),
        *("/setup", "/plan", "/radios", "/labelling", "/models", "/settings"),
    ],
}
_POSITION_READOUTS_JS = (
    "() => ['.position-readout', '.legend li:last-child'].map(part => document.querySelector(part)?.textContent)"
)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("demo"), "--demo").start()
    try:
        sites = f"organisations/{server.organisation}/sites/"
        server.site = wait_until(lambda: server.api.get(sites).json()["results"])[0]
        wait_until(lambda: server.api.get(f"sites/{server.site['id']}/live/").json()["status"] == "live", 600)
        yield server
    finally:
        server.stop()
        print(server.log.read_text())


def read_displayed_positions(page):
    """Return the estimated and true (x, y) shown on the live map, or False if either is missing."""
    matches = [re.search(r"(-?\d+\.\d), (-?\d+\.\d)", text or "") for text in page.evaluate(_POSITION_READOUTS_JS)]
    return all(matches) and [tuple(map(float, match.groups())) for match in matches]


def test_live_marker_tracks_simulated_person(open_page, demo):
    page = open_page(demo, signed_in=False)
    page.goto("/")
    fill_fields(page, {"Email": demo.email, "Password": demo.password})
    click_button(page, "Sign in")
    click_link(page, demo.site["name"])
    expect(page.get_by_text("Simulated site.")).to_be_visible()

    samples = []

    def has_enough_samples():
        if (pair := read_displayed_positions(page)) and pair not in samples:
            samples.append(pair)
        return len(samples) >= 15 and max(math.dist(samples[0][1], truth) for _, truth in samples) > 4

    wait_until(has_enough_samples)
    errors = [math.dist(estimate, truth) for estimate, truth in samples]
    assert statistics.median(errors) < 2, samples
    assert max(math.dist(samples[0][0], estimate) for estimate, _ in samples) > 2, samples

    first_screenshot = page.locator(".map-canvas").screenshot()
    wait_until(lambda: page.locator(".map-canvas").screenshot() != first_screenshot)


def test_playback_shows_history_and_is_audited(open_page, demo):
    page = open_page(demo)
    page.goto(f"/sites/{demo.site['id']}/live")
    click_button(page, "Playback")
    page.get_by_label("Time", exact=True).press("Home")
    click_button(page, "Nothing recorded: skip ahead")
    click_button(page, "Play")
    before = page.locator(".position-readout").first.inner_text()
    expect(page.locator(".position-readout").first).not_to_have_text(before)
    click_button(page, "Pause")
    check_page(page)
    assert demo.api.get(f"organisations/{demo.organisation}/audit/?action=site.playback").json()["count"] > 0


@pytest.mark.parametrize(
    ("role", "tabs"),
    [("viewer", ["Plan", "Radios", "Reports", "Live map"]), ("labeller", ["Plan", "Radios", "Labelling"])],
)
def test_restricted_roles_see_only_permitted_pages(open_page, demo, role, tabs):
    invitation = {"email": f"{role}@example.com", "role": role, "sites": [demo.site["id"]]}
    page = open_page(demo, signed_in=False)
    page.goto(demo.api.post(f"organisations/{demo.organisation}/invitations/", json=invitation).json()["link"])
    fill_fields(page, {"Choose a password": "a long way round the hall"})
    click_button(page, "Accept invitation")
    click_link(page, demo.site["name"])
    page.wait_for_url(re.compile("/(live|labelling)$"))
    menu = page.get_by_role("navigation")
    assert set(menu.get_by_role("link").all_inner_texts()) == {*tabs, "All sites", "Your account"}
    for tab in tabs:
        click_link(menu, tab)
        expect(menu.get_by_role("link", name=tab)).to_have_attribute("aria-current", "page")
        wait_for_page_load(page)
    if role == "viewer":
        expect(page.get_by_role("list", name="Rooms")).to_contain_text("Occupied")
        expect(
            page.locator(".position-readout").or_(page.get_by_text(re.compile("Playback|True position")))
        ).to_have_count(0)


@pytest.fixture(scope="module")
def injection_demo(demo):
    """Return the demo server, with every named resource renamed to `INJECTION_NAME`."""
    organisation, site = f"organisations/{demo.organisation}/", f"sites/{demo.site['id']}/"
    plan = demo.api.get(f"{site}plan/").json()
    for path in (
        organisation,
        f"{organisation}buildings/{demo.site['building']}/",
        site,
        f"{site}zones/{plan['zones'][0]['id']}/",
        f"{site}radios/{plan['radios'][-1]['id']}/",
        f"{site}agents/{demo.api.get(f'{site}agents/').json()['results'][0]['id']}/",
    ):
        demo.api.patch(path, json={"name": INJECTION_NAME}).raise_for_status()
    return demo


@pytest.mark.parametrize(("phone", "color_scheme"), [(False, "light"), (True, "dark")])
def test_every_page_is_accessible_and_escapes_names(open_page, injection_demo, phone, color_scheme):
    page = open_page(injection_demo, phone=phone, color_scheme=color_scheme)
    ids = {
        "organisation": injection_demo.organisation,
        "site": injection_demo.site["id"],
        "building": injection_demo.site["building"],
    }
    for base, paths in ROUTES.items():
        for path in paths:
            page.goto(f"/{base}{path}".format(**ids))
            check_page(page)
            expect(page.locator("main.auth-layout")).to_have_count(0)
            expect(page.locator("body")).to_contain_text(INJECTION_NAME)


def test_live_map_polls_while_websocket_is_refused(open_page, demo):
    page = open_page(demo)
    page.route_web_socket("**/ws/**", lambda socket: socket.close())
    page.goto(f"/sites/{demo.site['id']}/live")
    expect(page.get_by_role("list", name="Rooms")).to_contain_text("Occupied")
    expect(page.get_by_text("This map is out of date")).to_have_count(0)


def test_multi_floor_3d_view_and_reconnection(open_page, demo):
    site = f"sites/{demo.site['id']}/"
    demo.api.post(f"{site}floors/", json={"level": 1}).raise_for_status()
    loft = {"name": "Loft", "floor": 1, "polygon": [[0, 0], [12, 0], [12, 9], [0, 9]]}
    demo.api.post(f"{site}zones/", json=loft).raise_for_status()
    page = open_page(demo, expected=["ERR_CONNECTION", "ERR_EMPTY_RESPONSE", "WebSocket connection", "503"])
    page.goto(f"/{site}live")
    rooms = page.get_by_role("list", name="Rooms")
    expect(rooms).to_contain_text("Occupied")
    expect(rooms.get_by_role("listitem").filter(has_text="Loft")).to_contain_text("Unknown")
    click_button(page, "Floor 1")
    expect(page.get_by_role("application", name="Plan: Floor 1")).to_be_visible()
    click_button(page, "3D")
    expect(page.locator(".building-3d canvas")).to_be_visible()
    check_page(page)
    click_button(page, "Plan")

    demo.stop()
    expect(page.get_by_text("This map is out of date")).to_be_visible()
    expect(rooms).not_to_contain_text(re.compile("Occupied|Empty"))
    demo.arguments = ()
    demo.start()
    expect(page.get_by_text("The radios are silent")).to_be_visible()
