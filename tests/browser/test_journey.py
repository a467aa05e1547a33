"""End-to-end test from an empty organisation to a building report, through the UI only, with simulated radios.

The main site is set up by following only the checklist's main button.
"""

import math
import re
import shutil
import statistics
import time
from collections import Counter
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from localization.simulation import Simulator, sample_plan
from localization.site_folder import write_site
from tests.browser.actions import finish_on_phone, open_phone, trace_plan
from tests.browser.radios import SimulatedRadios
from tests.support.pages import (
    check_page,
    click_button,
    click_link,
    fill_fields,
    get_copyable_text,
    import_site,
    submit_dialog,
)
from tests.support.servers import wait_until

pytestmark = pytest.mark.browser

PLAN = sample_plan()
BOARD_IDS = {radio.name: f"usb:A5028{index}" for index, radio in enumerate(PLAN.radios) if radio.role == "receiver"}
BUILDING_NAME = "Harbour House"
TRAINING_TIMEOUT_MS = 900_000
SCENE_DURATION_S = 1800
# Two more sites, trained on standing surveys, with the zone and position of one stationary person in each.
WING_POSITIONS = {"East wing": ("Kitchen", (9.125, 0.375)), "West wing": ("Studio", (0.375, 0.375))}


@pytest.fixture
def start_radios(tmp_path_factory, page):
    with ExitStack() as exit_stack:

        def start_scene(scene, hardware_ids=None):
            click_button(page, "Connect an agent")
            submit_dialog(page, "Show the command")
            command = get_copyable_text(page, "Agent command")
            radios = SimulatedRadios(scene, command, tmp_path_factory.mktemp("agent"), hardware_ids)
            exit_stack.callback(radios.stop)
            expect(page.get_by_role("dialog")).to_contain_text("Connected")
            click_button(page, "Done")
            expect(page.get_by_role("list", name="Receivers").get_by_text("Good", exact=True)).to_have_count(3)
            return radios

        yield start_scene


def press_main_button(page, expected_label):
    """Open the checklist, and press the button of its current step."""
    page.get_by_role("navigation").get_by_role("link", name="Setup").click()
    button = page.locator(".steps > [aria-current] > .button")
    expect(button).to_have_text(expected_label)
    button.click()


def match_board(page, board_id, option):
    select = page.get_by_label(f"Place of {board_id}")
    select.select_option(label=option)
    expect(select.locator("option[disabled]")).to_have_count(0)


def label_walk_on_phone(phone, radios):
    """Tap the true zone once a second, if it holds for the next 2 s, until every zone has 3 taps."""
    click_button(phone, "Start a walk")
    expect(phone.get_by_role("button", name="Finish")).to_be_visible()
    check_page(phone)
    tap_counts = Counter()
    while min(tap_counts[zone.name] for zone in PLAN.zones) < 3:
        now = time.time()
        rooms = {radios.get_ground_truth(now + offset_s).zone for offset_s in (0, 1, 2)}
        if len(rooms) == 1:
            click_button(phone, *rooms)
            tap_counts.update(rooms)
        time.sleep(max(0, now + 1 - time.time()))
    finish_on_phone(phone)
    check_page(phone)


def import_wing(page, organisation_url, name, site_directory):
    page.goto(f"{organisation_url}/buildings")
    dataset = Simulator(PLAN.model_copy(update={"name": name})).survey(points=8, seconds=8)
    write_site(dataset, site_directory, {})
    zip_path = shutil.make_archive(site_directory, "zip", site_directory)
    import_site(page, {"Zipped site folder": zip_path, "Building": BUILDING_NAME})
    click_button(page, "Train")
    expect(page.get_by_role("progressbar", name="Training progress")).to_be_visible()
    return page.url.removesuffix("/setup")


def measure_position_errors(page, radios):
    """Return the errors in metres of 10 displayed positions, against the nearest true position of the last 3 s."""
    errors = {}
    while len(errors) < 10:
        readout = page.locator(".position-readout").first.inner_text()
        estimate = tuple(map(float, re.search(r"(-?\d+\.\d), (-?\d+\.\d)", readout).groups()))
        recent_truths = [radios.get_ground_truth(time.time() - delay_s) for delay_s in (1, 2, 3)]
        errors.setdefault(estimate, min(math.dist(estimate, (truth.x, truth.y)) for truth in recent_truths))
        time.sleep(0.5)
    return list(errors.values())


def test_end_to_end_from_empty_organisation_to_building_report(page, open_page, server, start_radios, tmp_path):
    page.goto("/new-organisation")
    fill_fields(page, {"Name": "Harbour Estates"})
    click_button(page, "Create organisation")
    expect(page.get_by_text("No sites yet")).to_be_visible()
    organisation_url = page.url
    click_button(page, "Add site")
    submit_dialog(page, "Create site", {"Site name": "Main floor", "Building name": BUILDING_NAME})
    press_main_button(page, "See what to buy")
    expect(page.get_by_text("has not met a real radio")).to_be_visible()
    check_page(page)
    click_link(page, "Upload a floorplan")
    main_site_url = page.url.removesuffix("/plan")
    trace_plan(page, PLAN, tmp_path)
    expect(page.locator(".next-step")).to_contain_text("Start the agent")

    # The wings train while the main floor's walk is labelled.
    wing_urls = [import_wing(page, organisation_url, name, tmp_path / name) for name in WING_POSITIONS]

    page.goto(main_site_url)
    press_main_button(page, "Connect an agent")
    agents = [start_radios(Simulator(PLAN).walk(SCENE_DURATION_S, seed=6), BOARD_IDS)]
    press_main_button(page, "Match the boards")
    expect(page.locator(".board progress:not([value='0'])").first).to_be_visible()
    check_page(page)
    # The first two boards are confused, and swapped back after the walk.
    first_name, second_name, *other_names = BOARD_IDS
    for board_id, place in zip(BOARD_IDS.values(), [second_name, first_name, *other_names], strict=True):
        match_board(page, board_id, place)
    expect(page.get_by_text("Every board has its place")).to_be_visible()
    matching_url = page.url

    # To keep the test short, most of the walk is uploaded as a pre-recorded, unlabelled capture.
    write_site(Simulator(PLAN).labelled_walk(240, seed=9), tmp_path / "before", {})
    click_link(page.get_by_role("navigation"), "Radios")
    for name, label_target in (("walk", "One person, walking through the site"), ("empty", "Nobody was in")):
        click_button(page, "Upload captures")
        files = list((tmp_path / "before/recordings" / name).iterdir())
        submit_dialog(page, "Upload", {"Name": f"Earlier {name}", "Files": files, "Who was where": label_target})
        expect(page.get_by_text("The next training will use it")).to_be_visible()

    press_main_button(page, "Start labelling")
    phone = open_phone(page, open_page, server)
    label_walk_on_phone(phone, agents[0])
    phone.close()

    page.goto(matching_url)
    match_board(page, BOARD_IDS[first_name], f"{first_name} (swap with {BOARD_IDS[second_name]})")
    expect(page.get_by_label(f"Place of {BOARD_IDS[second_name]}").locator("option:checked")).to_have_text(second_name)
    click_link(page.get_by_role("navigation"), "Radios")
    expect(page.get_by_role("list", name="Receivers").locator("> li")).to_have_count(len(BOARD_IDS))

    press_main_button(page, "Train")
    expect(page.get_by_role("progressbar", name="Training progress")).to_be_visible()
    for wing, zone_and_position in zip(wing_urls, WING_POSITIONS.values(), strict=True):
        page.goto(f"{wing}/models")
        expect(page.get_by_text("Live", exact=True)).to_be_visible(timeout=TRAINING_TIMEOUT_MS)
        click_link(page.get_by_role("navigation"), "Radios")
        agents.append(start_radios(Simulator(PLAN).stand(*zone_and_position, SCENE_DURATION_S, seed=3)))
    page.goto(f"{main_site_url}/models")
    expect(page.get_by_text("Live", exact=True)).to_be_visible(timeout=TRAINING_TIMEOUT_MS)
    click_link(page, "Live map")
    assert statistics.median(measure_position_errors(page, agents[0])) < 2

    click_link(page, "All sites")
    expect(page.get_by_role("table").get_by_text("Live", exact=True)).to_have_count(3)
    page.get_by_role("link", name=BUILDING_NAME).first.click()
    for radios in agents:
        radios.stop()
    check_report_aggregation(page, [main_site_url, *wing_urls])


def check_report_aggregation(page, site_urls):
    """Assert that each site's report is correct, and that the building report is their sum."""

    def fetch_report(url):
        with page.expect_response(re.compile(r"/api/.*/report/\?.*hours=all")) as response:
            page.goto(f"{url}?hours=all")
        return response.value.json()

    page.wait_for_url("**/report")
    building_url = page.url

    def fetch_consistent_reports():
        before, site_reports, after = (
            fetch_report(building_url),
            [fetch_report(f"{site}/reports") for site in site_urls],
            fetch_report(building_url),
        )
        totals = [report["figures"]["observed_seconds"] for report in (before, after, *site_reports)]
        return totals[0] == totals[1] and all(totals) and (after, site_reports)

    building_report, site_reports = wait_until(fetch_consistent_reports)
    for metric in ("used_seconds", "observed_seconds", "visits"):
        assert building_report["figures"][metric] == pytest.approx(
            sum(site["figures"][metric] for site in site_reports)
        )
    for wing, (zone, _) in zip(site_reports[1:], WING_POSITIONS.values(), strict=True):
        utilisation_by_room = {room["name"]: room["figures"]["utilisation"] or 0 for room in wing["rooms"]}
        assert utilisation_by_room == pytest.approx(dict.fromkeys(utilisation_by_room, 0) | {zone: 1}, abs=0.15)
    assert site_reports[0]["figures"]["used_seconds"] > 0
    rows = page.get_by_role("region", name="Site use").get_by_role("rowheader")
    expect(rows).to_contain_text(["East wing", "Main floor", "West wing"])
    expect(page.locator(".stat").first).to_contain_text(f"{building_report['figures']['utilisation']:.0%}")
