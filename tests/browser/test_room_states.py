"""The map, playback and reports show the same room states. The live path is real; the people are simulated."""

import json
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from capture_agent import chunks
from capture_agent.client import Client
from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.features.timing import FRAME_US
from localization.tracking.state import SMOOTHING_LAG_FRAMES
from tests.localization.trained import get_simulator, get_trained_model
from tests.support.pages import check_page, click_button
from tests.support.servers import wait_until
from tests.support.sites import add_live_sites, run_in_server_shell

pytestmark = pytest.mark.browser

SCENE_S = 16
STATE_LABELS = {"occupied": "Occupied", "vacant": "Empty", "unknown": "Unknown"}
# With this offset, the last frame that a one-second chunk closes starts a second, so playback stores its room states.
SCENE_OFFSET_US = (SMOOTHING_LAG_FRAMES + 2) * FRAME_US % MICROSECONDS_PER_SECOND
READ_ROOM_LIST_JS = """() => [...document.querySelectorAll(".rooms > li")].map((row) => [
    row.textContent.match(/Occupied|Empty|Unknown/)[0],
    row.querySelectorAll(".position-readout").length,
])"""


@pytest.fixture
def sites(server):
    live_sites = add_live_sites(server, get_trained_model().to_bytes(), 2)
    yield live_sites
    for site in live_sites:
        building = server.api.get(f"sites/{site.id}/").json()["building"]
        server.api.delete(f"organisations/{server.organisation}/buildings/{building}/").raise_for_status()


def upload_scene(server, site, scene, start_s):
    """Upload `scene` as from Unix time `start_s`, at most 4 s ahead of the clock. Yield after each second."""
    boot, offset_us = uuid4(), start_s * MICROSECONDS_PER_SECOND + SCENE_OFFSET_US
    with closing(Client(server.url, site.agent_token)) as client:
        for sequence, blocks in enumerate(chunks.split_by_time(scene.read(), MICROSECONDS_PER_SECOND)):
            wait_until(lambda end_s=start_s + sequence + 1: time.time() + 4 > end_s)
            client.upload_chunk(chunks.encode(chunks.Chunk(boot, sequence, blocks)), offset_us)
            yield


def count_positions(message):
    return Counter(row["zone_id"] for row in message["estimates"] if row["x"] is not None)


def wait_for_room_list(page, message):
    """Wait until the page lists each room of the live `message` with its state and its number of positions."""
    expected = [[STATE_LABELS[room["state"]], count_positions(message)[room["zone_id"]]] for room in message["rooms"]]
    wait_until(lambda: page.evaluate(READ_ROOM_LIST_JS) == expected, 60)


def test_map_playback_and_report_show_the_same_room_states(page, open_page, server, sites):
    site, warm_up_site = sites
    scene = get_simulator().walk(SCENE_S, seed=2, people=2)
    next(upload_scene(server, warm_up_site, scene, int(time.time()) - 1))  # makes the server import the method
    page.goto(f"/sites/{site.id}/live")
    expect(page.get_by_text("No signal")).to_be_visible()
    # The second page opens playback before anything is recorded, in a time zone whose date is not the site's.
    other_page = open_page(server, timezone_id="Etc/GMT-14" if datetime.now(UTC).hour > 10 else "Etc/GMT+12")
    other_page.goto(f"/sites/{site.id}/live")
    click_button(other_page, "Playback")
    other_page.get_by_label("Time", exact=True).press("End")
    zone_id = server.api.get(f"sites/{site.id}/plan/").json()["zones"][0]["id"]
    server.api.patch(f"sites/{site.id}/zones/{zone_id}/", json={"name": "Renamed"}).raise_for_status()

    start_s, messages = int(time.time()) - 2, []
    for _ in upload_scene(server, site, scene, start_s):
        if (message := server.api.get(f"sites/{site.id}/live/").json())["status"] == "live":
            wait_for_room_list(page, message)
            messages.append(message)
    expect(page.get_by_role("list", name="Rooms")).to_contain_text("Renamed")
    message = max(reversed(messages), key=lambda message: count_positions(message).total())
    assert count_positions(message).total() >= 2 and any(room["state"] == "occupied" for room in message["rooms"])

    late_radio = server.api.get(f"sites/{site.id}/plan/").json()["radios"][-1]
    late_message = message | {"late_radios": [{"radio": late_radio["id"], "seconds": 2.5}]}
    page.route_web_socket("**/live/", lambda socket: socket.send(json.dumps(late_message)))
    page.reload()
    expect(page.get_by_text(f"waits up to 2.5 s for {late_radio['name']}")).to_be_visible()
    page.close()

    page = other_page
    shown_at = datetime.fromtimestamp(message["rooms"][0]["time"], UTC)
    page.get_by_label("Date and time in UTC").fill(shown_at.strftime("%Y-%m-%dT%H:%M:%S").removesuffix(":00"))
    wait_for_room_list(page, message)
    check_page(page)

    run_in_server_shell(server, "run_backfill", server.organisation)
    period = {"start": start_s - 10, "end": start_s + SCENE_S + 10}
    rooms = server.api.get(f"sites/{site.id}/positions/", params=period).json()["rooms"]
    occupied_seconds = Counter(room["zone"] for room in rooms if room["state"] == "occupied")
    first_day, last_day = (shown_at.date() + timedelta(days=offset) for offset in (-1, 1))
    page.goto(f"/sites/{site.id}/reports?hours=all&start={first_day}&end={last_day}")
    rows = page.get_by_role("region", name="Room use").locator("tbody tr")
    for name in {room["zone"] for room in rooms if room["state"] != "unknown"}:
        row = rows.filter(has=page.get_by_role("link", name=name, exact=True))
        expect(row.get_by_role("cell", name=f"{occupied_seconds[name]} s", exact=True).first).to_be_visible()

    building = server.api.get(f"sites/{site.id}/").json()["building"]
    with page.expect_request(lambda request: f"{building}/report/?" in request.url) as request:
        page.goto(f"/organisations/{server.organisation}/buildings/{building}/report?period=today")
    assert f"start={datetime.now(UTC).date()}" in request.value.url
