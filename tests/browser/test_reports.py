"""Browser tests of the portfolio, reports, alert rules and integrations, as an admin."""

import pytest
import standardwebhooks
from playwright.sync_api import expect

from tests.sites.alerts.receiver import receiver  # noqa: F401
from tests.support.pages import (
    INJECTION_NAME,
    check_page,
    click_button,
    click_link,
    fill_fields,
    get_copyable_text,
    submit_dialog,
)
from tests.support.sites import run_in_server_shell

pytestmark = pytest.mark.browser

WORKDAY_START_S = 1_740_988_800  # Monday 3 March 2025, 08:00 UTC


@pytest.fixture
def organisation_path(server):
    return f"organisations/{server.organisation}"


@pytest.fixture
def site(server, organisation_path):
    building = server.api.post(f"{organisation_path}/buildings/", json={"name": "Report House"}).json()
    body = {"name": "Studio", "building": building["id"]}
    yield server.api.post(f"{organisation_path}/sites/", json=body).json()["id"]
    server.api.delete(f"{organisation_path}/buildings/{building['id']}/").raise_for_status()


def test_sites_are_bulk_created_searched_retrained_and_compared(page, server, organisation_path, tmp_path):
    csv_path = tmp_path / "sites.csv"
    csv_path.write_text("Building;Site\n" + "".join(f"Bulk Tower;Floor {number}\n" for number in range(1, 53)))
    page.goto(f"/{organisation_path}")
    click_button(page, "Import CSV")
    submit_dialog(page, "Create sites", {"CSV file": csv_path})
    expect(page.get_by_text("Created 52 sites and 1 building.")).to_be_visible()

    page.get_by_label("Search").press_sequentially("bulk TOWER")
    expect(page.get_by_text("1\N{EN DASH}50 of 52")).to_be_visible()
    page.get_by_label("Select Floor 1, Bulk Tower").press("Space")
    click_button(page, "Select all 52")
    expect(page.get_by_text("52 selected")).to_be_visible()
    click_button(page, "Retrain")
    submit_dialog(page, "Start training")
    expect(page.get_by_role("dialog", name="52 sites could not start training")).to_be_visible()
    page.keyboard.press("Escape")

    for number in (2, 10):
        page.get_by_label(f"Select Floor {number}, Bulk Tower").check()
    click_link(page, "Compare")
    expect(page.get_by_text("Nothing was observed in working hours")).to_be_visible()
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("bulk TOWER")
    [site, *_] = server.api.get(f"{organisation_path}/portfolio/?search=bulk").json()["results"]
    server.api.delete(f"{organisation_path}/buildings/{site['building']}/").raise_for_status()


def test_report_is_displayed_exported_and_scheduled(page, server, site):
    for name in (INJECTION_NAME, "Store"):
        server.api.post(f"sites/{site}/zones/", json={"name": name}).raise_for_status()
    segments = [
        (duration_s, [("empty",)], [(INJECTION_NAME, state), ("Store", "vacant")])
        for duration_s, state in [(9000, "occupied"), (27_000, "vacant")]
    ]
    run_in_server_shell(server, "record_frames", site, WORKDAY_START_S, segments)
    page.goto(f"/sites/{site}/reports")
    fill_fields(page, {"Period": "Choose days…", "First day": "2025-03-03", "Last day": "2025-03-03"})
    rows = page.get_by_role("region", name="Room use").locator("tbody tr")
    expect(rows).to_have_text(["Store0%100%0 s0\N{EN DASH}", f"{INJECTION_NAME}25%100%2 h 30 min12 h 30 min"])
    check_page(page)

    click_link(page, INJECTION_NAME)
    expect(page.get_by_role("heading", level=1)).to_have_text(INJECTION_NAME)
    click_button(page, "Export")
    with page.expect_download() as download:
        page.get_by_role("link", name="A row for each day").click()
    assert download.value.path().read_text().splitlines()[1] == "2025-03-03,25.0,2.5,10.0,"

    page.goto(f"/sites/{site}/reports/monthly?month=2025-04")
    click_button(page, "Earlier month")
    expect(page.get_by_role("heading", level=1)).to_have_text("Room use in March 2025")
    expect(rows).to_have_count(2)
    click_button(page, "Email monthly")
    submit_dialog(page, "Save", {"Send to": "a@example.com; b@example.com"})
    expect(page.get_by_role("button", name="Emailed to 2 people")).to_be_visible()
    check_page(page)


def test_rule_is_created_and_disabled_by_keyboard(page, server, site):
    page.goto(f"/sites/{site}/alerts")
    page.get_by_role("button", name="New rule").press("Enter")
    fields = {"Alert when": "No movement", "For (minutes)": 90, "Watch": "At these times…", "Sat": True, "Email to": ""}
    submit_dialog(page, "Save rule", fields)
    expect(page.get_by_text("For 1 h 30 min · Mon\N{EN DASH}Sat, 08:00\N{EN DASH}18:00 · No email")).to_be_visible()
    page.get_by_role("switch").press("Space")
    expect(page.get_by_role("switch")).not_to_be_checked()
    click_button(page, "Edit")
    submit_dialog(page, "Save rule", {"Watch": "Day and night"})
    [rule] = server.api.get(f"sites/{site}/alert-rules/").json()["results"]
    assert (rule["enabled"], rule["weekdays"], rule["minutes"]) == (False, None, 90)


def test_added_webhook_and_broker_receive_messages(page, organisation_path, site, receiver, mosquitto_port):  # noqa: F811
    page.goto(f"/{organisation_path}/integrations")
    click_button(page, "Add webhook")
    submit_dialog(
        page, "Create webhook", {"Address": receiver.url, "Name": INJECTION_NAME, "Alerts of": "Studio, Report House"}
    )
    secret = get_copyable_text(page, "Signing secret")
    click_button(page, "Done")
    click_button(page.get_by_role("list", name="Webhooks"), "Send test")
    expect(page.get_by_role("list", name="Deliveries").get_by_text("Delivered")).to_be_visible()
    assert standardwebhooks.Webhook(secret).verify(*receiver.requests[0])["data"]["site"]["id"] == site

    click_button(page, "Add broker")
    fields = {"Host": "127.0.0.1", "Port": mosquitto_port, "Use TLS": False, "Rooms of": "Studio, Report House"}
    submit_dialog(page, "Connect", fields)
    expect(page.get_by_text("Publishing")).to_be_visible()  # set by the real Celery worker
    check_page(page)
