"""Playwright helpers that work on any dashboard page, shared by the browser tests and the benchmarks."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

DESKTOP_VIEWPORT = {"width": 1360, "height": 860}
PHONE_VIEWPORT = {"width": 390, "height": 800}
AXE_SCRIPT_PATH = Path(__file__).parents[2] / "frontend/node_modules/axe-core/axe.min.js"

INJECTION_NAME = '<img src=x onerror=alert(1)><b>"O\'Neil"</b> =1+1 会议室 مكتب'

_AXE_VIOLATIONS_JS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`));
}"""


def sign_in(page, server):
    """Sign in as the server's first admin through the API, which is faster than the form."""
    page.request.get("/")
    csrf_token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
    credentials = {"email": server.email, "password": server.password}
    headers = {"X-CSRFToken": csrf_token}
    response = page.request.post("/api/auth/browser/v1/auth/login", data=credentials, headers=headers)
    assert response.ok, response.text()


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def click_link(scope, name):
    """Click the link called `name` in `scope`, and wait for the URL to change."""
    link = scope.get_by_role("link", name=name, exact=True)
    previous_url = link.page.url
    link.click()
    expect(link.page).not_to_have_url(previous_url)


def fill_fields(scope, fields):
    """Fill `fields`, a mapping of label to value. A select takes an option's text, and a file input a path."""
    for label, value in fields.items():
        field = scope.get_by_label(label, exact=True)
        field_type = field.evaluate("field => field.type")
        if field_type == "select-one":
            field.select_option(label=value)
        elif field_type == "file":
            field.set_input_files(value)
        elif field_type == "checkbox":
            field.set_checked(value)
        else:
            field.fill(str(value))


def submit_dialog(page, button_name, fields=None):
    dialog = page.get_by_role("dialog").last
    fill_fields(dialog, fields or {})
    click_button(dialog, button_name)
    expect(page.get_by_role("dialog").get_by_role("button", name=button_name, exact=True)).to_have_count(0)


def import_site(page, fields):
    """Import a site folder without a time zone on the Buildings page, and open the new site's Setup page."""
    click_button(page, "Import site")
    submit_dialog(page, "Import", fields)
    expect(page.get_by_role("dialog")).to_contain_text("names no time zone")
    click_link(page, "Open the site")


def wait_for_page_load(page):
    expect(page.locator("h1").first).to_be_visible()
    expect(page.locator(".loading")).to_have_count(0)


def check_page(page):
    """Assert that the page has loaded, with no serious axe violation, horizontal overflow or injected markup."""
    if not AXE_SCRIPT_PATH.exists():
        pytest.skip("axe-core is not installed")
    wait_for_page_load(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT_PATH.read_text())
    assert page.evaluate(_AXE_VIOLATIONS_JS) == [], page.url
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url
    assert page.locator("img[src=x]").count() == 0, page.url
    assert page.get_by_text("could not be loaded").or_(page.get_by_text("could not be shown")).count() == 0, page.url


def get_copyable_text(page, label):
    """Return the text of the `Copyable` component called `label`."""
    return page.get_by_role("group", name=label, exact=True).locator("code").inner_text()
