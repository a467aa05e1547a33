"""Times each page in Chromium, at a typical data size and at ten times that. Run: python -m benchmarks.pages"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import count
from uuid import uuid4

from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.dashboard import NEXT_FRAME_JS, launch_browser, make_live_message, open_live_map, open_page
from tests.support.pages import click_button, sign_in
from tests.support.servers import Server

SITE_COUNT = 100
ROOM_COUNT = 50
PERSON_COUNT = 3
RUN_COUNT = 3
PAGE_READY_JS = "() => document.querySelector('h1') && !document.querySelector('.loading') && performance.now()"
CREATE_HISTORY_SCRIPT = """
import time
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus
from sites.occupancy.services import aggregate_pending_rows, record_occupancy
from sites.plans.models import Site
from sites.tenants.models import tenant_scope
site = Site._base_manager.get(id={site!r})
with tenant_scope(site.organisation_id):
    rooms = [zone.id for zone in site.zones.all()]
    vacant_rooms = dict.fromkeys(rooms, RoomStatus("vacant"))
    now = int(time.time())
    frames = []
    for second in range(now - 3600, now):
        room = rooms[second // 20 % len(rooms)]
        states = vacant_rooms | {{room: RoomStatus("occupied")}}
        frames.append(FrameEstimate(second * 10**6, (PersonEstimate("still", 1, room),), states))
    record_occupancy(site, frames)
    aggregate_pending_rows(site)
"""


def make_plan(room_count: int) -> dict[str, list[dict[str, object]]]:
    """One floor of rooms in a grid, each with a door, and a receiver in every tenth."""
    parts: dict[str, list[dict[str, object]]] = {"zones": [], "doors": [], "radios": []}
    for index in range(room_count):
        row, column = divmod(index, round(room_count**0.5))
        x, y, zone = 5 * column, 4 * row, str(uuid4())
        polygon = [[x, y], [x + 5, y], [x + 5, y + 4], [x, y + 4]]
        parts["zones"].append({"id": zone, "name": f"Room {index}", "polygon": polygon})
        parts["doors"].append({"id": str(uuid4()), "zone": zone, "position": [x + 1, y]})
        if index % 10 == 0:
            receiver = {"name": f"Receiver {index}", "role": "receiver", "position": [x + 1, y + 1]}
            parts["radios"].append({"id": str(uuid4()), **receiver})
    return parts


def make_site_csv(site_count: int) -> str:
    return "building,site,timezone\n" + "".join(
        f"Building {index // 10},Floor {index % 10},UTC\n" for index in range(site_count)
    )


def create_sites(server: Server, scale: int) -> dict[str, str]:
    """Create many sites, and return the one that has rooms and an hour of history."""
    organisation = f"organisations/{server.organisation}"
    server.api.post(
        f"{organisation}/portfolio/sites/", files={"file": make_site_csv(SITE_COUNT * scale)}
    ).raise_for_status()
    site: dict[str, str] = server.api.get(f"{organisation}/sites/").json()["results"][0]
    server.api.post(f"sites/{site['id']}/plan/", json=make_plan(ROOM_COUNT * scale)).raise_for_status()
    server.run("manage", "shell", "-c", CREATE_HISTORY_SCRIPT.format(site=site["id"]))
    return site


def measure_page_load_ms(page: Page, path: str) -> float:
    page.goto(path)
    return float(page.wait_for_function(PAGE_READY_JS).json_value())


def measure_main_thread_ms(page: Page, action: Callable[[], object], repeat_count: int) -> float:
    """Return the main thread's mean CPU time for `action` and the frame that renders it."""
    cdp_session = page.context.new_cdp_session(page)
    cdp_session.send("Performance.enable")

    def get_thread_time_s() -> float:
        metrics = cdp_session.send("Performance.getMetrics")["metrics"]
        return next(float(metric["value"]) for metric in metrics if metric["name"] == "ThreadTime")

    before = get_thread_time_s()
    for _ in range(repeat_count):
        action()
        page.evaluate(NEXT_FRAME_JS)
    return 1000 * (get_thread_time_s() - before) / repeat_count


def measure_pages(browser: Browser, server: Server, scale: int) -> Iterator[tuple[str, float]]:
    site = create_sites(server, scale)
    organisation, base = f"/organisations/{server.organisation}", f"/sites/{site['id']}"
    paths = {
        "Sites": organisation,
        **{tab.capitalize(): f"{organisation}/{tab}" for tab in ("buildings", "members", "integrations", "audit")},
        "Building report": f"{organisation}/buildings/{site['building']}/report?hours=all",
        "Site report": f"{base}/reports?hours=all",
        "Monthly report": f"{base}/reports/monthly?month={time.strftime('%Y-%m')}",
        **{tab.capitalize(): f"{base}/{tab}" for tab in ("setup", "radios", "labelling", "alerts", "settings")},
        "Live map": f"{base}/live",
        "Plan": f"{base}/plan",
    }
    page = open_page(browser, server)
    page.emulate_media(reduced_motion="reduce")  # one frame per message, with no interpolation
    sign_in(page, server)
    for name, path in paths.items():
        yield f"Opening {name}", statistics.median(measure_page_load_ms(page, path) for _ in range(RUN_COUNT))

    click_button(page, "Room 1")
    page.get_by_label("Name", exact=True).focus()
    yield "Plan: a letter of a room's name", measure_main_thread_ms(page, lambda: page.keyboard.press("a"), 20)

    page.on("dialog", lambda dialog: dialog.accept())
    zones = [zone["id"] for zone in server.api.get(f"sites/{site['id']}/plan/").json()["zones"]]
    socket, message_indices = open_live_map(page, site["id"]), count()
    yield (
        "Live map: a message",
        measure_main_thread_ms(
            page, lambda: socket.send(make_live_message(next(message_indices), zones, PERSON_COUNT * scale)), 60
        ),
    )
    page.close()


def main() -> None:
    columns = []
    with sync_playwright() as playwright:
        browser = launch_browser(playwright)
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as directory:
                server = Server(directory).start()
                try:
                    columns.append(dict(measure_pages(browser, server, scale)))
                finally:
                    server.stop()
    print("| Milliseconds | Typical | Ten times |\n|---|--:|--:|")
    for name, baseline_ms in columns[0].items():
        print(f"| {name} | {baseline_ms:.0f} | {columns[1][name]:.0f} |")


if __name__ == "__main__":
    main()
