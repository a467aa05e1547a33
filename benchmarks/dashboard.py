"""Measures each page's JavaScript size, and the live map's memory over time. Run: python -m benchmarks.dashboard"""

import json
import math
import shutil
import tempfile

import click
from playwright.sync_api import Browser, Page, Playwright, WebSocketRoute, sync_playwright

from localization.simulation import sample_plan
from tests.support.pages import DESKTOP_VIEWPORT, click_button, sign_in, wait_for_page_load
from tests.support.servers import Server

SCRIPT_BYTES_JS = """() => performance.getEntriesByType("resource")
    .filter(({ name }) => name.endsWith(".js"))
    .reduce((sum, { encodedBodySize }) => sum + encodedBodySize, 0)"""
NEXT_FRAME_JS = "() => new Promise(requestAnimationFrame)"
MESSAGES_PER_MINUTE = 120
MESSAGES_PER_FRAME = 16
PERSON_COUNT = 3


def create_site(server: Server) -> str:
    organisation = f"organisations/{server.organisation}"
    building = server.api.post(f"{organisation}/buildings/", json={"name": "Benchmark"}).json()["id"]
    site = server.api.post(f"{organisation}/sites/", json={"name": "Benchmark", "building": building}).json()["id"]
    server.api.post(f"sites/{site}/floors/", json={"level": 1}).raise_for_status()
    for level in (0, 1):
        for zone in sample_plan().zones:
            room = {"name": f"{zone.name} {level}", "floor": level, "polygon": zone.polygon}
            server.api.post(f"sites/{site}/zones/", json=room).raise_for_status()
    return str(site)


def launch_browser(playwright: Playwright) -> Browser:
    return playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell"), args=["--enable-unsafe-swiftshader"]
    )


def open_page(browser: Browser, server: Server) -> Page:
    return browser.new_page(base_url=server.url, viewport=DESKTOP_VIEWPORT)


def make_live_message(message_index: int, zones: list[str], person_count: int = PERSON_COUNT) -> str:
    """Return 0.5 s of estimates for `person_count` circular tracks. Track ids change every minute."""
    estimates = [
        {
            "time": (time := 1_800_000_000 + message_index / 2 + quarter / 4),
            "state": "moving",
            "person": message_index // MESSAGES_PER_MINUTE * person_count + person,
            "zone_id": zones[(message_index // 20 + person) % len(zones)],
            "floor": 0,
            "x": 6 + 4 * math.cos(time / 4 + 2 * person),
            "y": 4.5 + 3 * math.sin(time / 4 + 2 * person),
            "radius": 1.2,
        }
        for quarter in range(2)
        for person in range(person_count)
    ]
    occupied_zones = {estimate["zone_id"] for estimate in estimates}
    rooms = [{"zone_id": zone, "state": "occupied" if zone in occupied_zones else "vacant"} for zone in zones]
    return json.dumps({"status": "live", "estimates": estimates, "rooms": rooms, "late_radios": []})


def open_live_map(page: Page, site: str) -> WebSocketRoute:
    """Open the live map, and return the mock of its WebSocket."""
    sockets: list[WebSocketRoute] = []
    page.route_web_socket("**/live/", lambda socket: sockets.append(socket))
    page.goto(f"/sites/{site}/live")
    page.locator(".map canvas").first.wait_for()
    return sockets[-1]


def measure_data_bytes(page: Page) -> int:
    """Return the size of the JavaScript values in a heap snapshot, excluding code and native objects."""
    chunks: list[str] = []
    cdp_session = page.context.new_cdp_session(page)
    cdp_session.on("HeapProfiler.addHeapSnapshotChunk", lambda event: chunks.append(event["chunk"]))
    cdp_session.send("HeapProfiler.takeHeapSnapshot")
    cdp_session.detach()
    snapshot = json.loads("".join(chunks))
    meta, nodes = snapshot["snapshot"]["meta"], snapshot["nodes"]
    fields, names = meta["node_fields"], meta["node_types"][0]
    kinds, sizes = (nodes[fields.index(field) :: len(fields)] for field in ("type", "self_size"))
    return sum(size for kind, size in zip(kinds, sizes, strict=True) if names[kind] not in ("code", "native"))


def print_live_memory(page: Page, site: str, zones: list[str], view: str, minutes: int) -> None:
    """Send `minutes` of generated messages as fast as the page accepts them, and print its memory at checkpoints."""
    socket = open_live_map(page, site)
    click_button(page, view)
    page.locator(".building-3d canvas" if view == "3D" else ".map canvas").first.wait_for()
    cdp_session = page.context.new_cdp_session(page)
    checkpoints = {minutes * MESSAGES_PER_MINUTE // divisor for divisor in (16, 8, 4, 2, 1)}
    for message_index in range(1, minutes * MESSAGES_PER_MINUTE + 1):
        socket.send(make_live_message(message_index, zones))
        if message_index % MESSAGES_PER_FRAME == 0:
            page.evaluate(NEXT_FRAME_JS)
        if message_index in checkpoints:
            assert page.locator(".position-readout").count() == PERSON_COUNT
            cdp_session.send("HeapProfiler.collectGarbage")
            heap, dom = cdp_session.send("Runtime.getHeapUsage"), cdp_session.send("Memory.getDOMCounters")
            print(
                f"{view} view after {message_index // MESSAGES_PER_MINUTE:3} min:"
                f" {heap['usedSize'] / 1e6:5.1f} MB of heap, {measure_data_bytes(page) / 1e6:.2f} MB of data,"
                f" {dom['nodes']} nodes, {dom['jsEventListeners']} listeners",
                flush=True,
            )


@click.command()
@click.option("--minutes", default=240, help="Simulated duration of the live messages.")
def main(minutes: int) -> None:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        server = Server(directory).start()
        try:
            browser = launch_browser(playwright)
            site = create_site(server)
            pages = {"Sign-in": "/sign-in", "Sites": "/"}
            for name, path in (pages | {tab: f"/sites/{site}/{tab}" for tab in ("live", "plan", "reports")}).items():
                page = open_page(browser, server)
                if path != "/sign-in":
                    sign_in(page, server)
                page.goto(path)
                wait_for_page_load(page)
                print(f"{name.capitalize()}: {page.evaluate(SCRIPT_BYTES_JS) / 1000:.0f} KB of gzipped script")
                page.close()
            zones = [zone["id"] for zone in server.api.get(f"sites/{site}/plan/").json()["zones"]]
            for view in ("Plan", "3D"):
                page = open_page(browser, server)
                sign_in(page, server)
                print_live_memory(page, site, zones, view, minutes)
                page.close()
        finally:
            server.stop()


if __name__ == "__main__":
    main()
