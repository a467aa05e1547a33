"""Server-rendered pages work under the content security policy."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_api_docs_page_executes_request(page):
    page.goto("/api/v1/docs/")
    page.locator("#operations-tag-me").click()
    page.locator("#operations-me-me_retrieve .opblock-summary-control").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("admin@localhost")


def test_admin_site_opens_for_staff_user(page):
    page.goto("/admin/")
    page.get_by_role("link", name="Organisations").click()
    page.locator("#result_list a[href*='/change/']").first.click()
    expect(page.get_by_role("heading", name="Memberships")).to_be_visible()
