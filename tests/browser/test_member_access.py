import pytest
from playwright.sync_api import expect

from tests.support.pages import check_page, click_button, click_link, fill_fields, submit_dialog

pytestmark = pytest.mark.browser

PASSWORD = "a long way round the hall"


def test_labeller_scope_tokens_audit_and_ended_session(open_page, server):
    page = open_page(server)
    page.goto("/new-organisation")
    fill_fields(page, {"Name": "Many sites"})
    click_button(page, "Create organisation")
    page.wait_for_url("**/organisations/*")
    organisation_url = page.url.replace(server.url, "/api/v1")
    csrf_token = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")

    def call_api(method, url, **options):
        response = page.request.fetch(url, method=method, headers={"X-CSRFToken": csrf_token}, **options)
        assert response.ok, response.text()
        return response

    table = "building,site,timezone\n" + "".join(f"Tower,Site {number:02},UTC\n" for number in range(52))
    file = {"name": "sites.csv", "mimeType": "text/csv", "buffer": table.encode()}
    call_api("POST", f"{organisation_url}/portfolio/sites/", multipart={"file": file})
    site_id = call_api("GET", f"{organisation_url}/sites/").json()["results"][0]["id"]
    grant = {"email": "scoped@example.com", "role": "labeller", "sites": [site_id], "sees_positions": True}
    guest_page = open_page(server, signed_in=False, expected=["401"])
    guest_page.goto(call_api("POST", f"{organisation_url}/invitations/", data=grant).json()["link"])
    fill_fields(guest_page, {"Choose a password": PASSWORD})
    click_button(guest_page, "Accept invitation")
    click_link(guest_page, "API tokens")
    click_button(guest_page, "New token")
    submit_dialog(guest_page, "Create token", {"Name": "Tablet"})
    click_button(guest_page, "Done")
    expect(guest_page.get_by_role("list", name="Tokens")).to_contain_text("scoped@example.com")

    call_api("DELETE", f"/api/v1/sites/{site_id}/")
    click_link(page, "Members")
    member_row = page.get_by_role("listitem").filter(has_text="scoped@example.com").first
    expect(member_row).to_contain_text("No sites left")
    click_button(member_row, "Change")
    click_button(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Choose at least one site.")
    click_button(page, "Next")
    page.get_by_label("Site 51 · Tower").check()
    check_page(page)
    submit_dialog(page, "Save")
    expect(member_row).to_contain_text("Site 51, with positions")

    click_link(page, "Audit log")
    audit_log = page.get_by_role("list", name="Audit log")
    expect(audit_log).to_contain_text("role: labeller · with positions · Site 51")
    expect(audit_log).to_contain_text("sites: 52")

    click_link(guest_page, "Your account")
    click_button(guest_page, "Change password")
    fill_fields(guest_page, {"Current password": PASSWORD, "New password": PASSWORD.upper()})
    guest_page.context.clear_cookies(name="sessionid")
    click_button(guest_page, "Save password")
    expect(guest_page.get_by_role("heading", level=1)).to_have_text("Sign in")
    expect(guest_page.get_by_text("You were signed out, so nothing was changed")).to_be_visible()
    expect(guest_page.get_by_text("Password changed")).to_have_count(0)
