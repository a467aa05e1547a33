import base64
import email
import email.policy
import re
import time
from uuid import uuid4

import httpx
import pytest
from cryptography.hazmat.primitives.hashes import SHA1
from cryptography.hazmat.primitives.twofactor.totp import TOTP
from playwright.sync_api import expect

from tests.support.pages import (
    INJECTION_NAME,
    check_page,
    click_button,
    click_link,
    fill_fields,
    get_copyable_text,
    submit_dialog,
)
from tests.support.servers import wait_until

pytestmark = pytest.mark.browser

PASSWORD = "a long way round the hall"


@pytest.fixture
def owner_page(page):
    """Return a page signed in as the owner of a newly created organisation."""
    page.goto("/new-organisation")
    check_page(page)
    fill_fields(page, {"Name": INJECTION_NAME})
    click_button(page, "Create organisation")
    page.wait_for_url("**/organisations/*")
    return page


def invite_member(owner_page, guest_page, role):
    email_address = f"{uuid4().hex[:8]}@example.com"
    click_link(owner_page, "Members")
    click_button(owner_page, "Invite")
    submit_dialog(owner_page, "Create invitation", {"Email": email_address, "Role": role})
    guest_page.goto(get_copyable_text(owner_page, "Invitation link"))
    click_button(owner_page, "Done")
    expect(guest_page.get_by_role("heading")).to_have_text(f"Join {INJECTION_NAME}")
    check_page(guest_page)
    fill_fields(guest_page, {"Your name": INJECTION_NAME, "Choose a password": PASSWORD})
    click_button(guest_page, "Accept invitation")
    guest_page.wait_for_url("**/organisations/*")
    return email_address


def sign_in_with_form(page, email_address, password=PASSWORD):
    fill_fields(page, {"Email": email_address, "Password": password})
    click_button(page, "Sign in")


def test_member_access_follows_invitation_role_change_and_removal(owner_page, open_page, server):
    guest_page = open_page(server, signed_in=False)
    email_address = invite_member(owner_page, guest_page, "Viewer")
    guest_page.goto(owner_page.url)
    expect(guest_page.get_by_text("Your role does not include this page")).to_be_visible()

    owner_page.reload()
    member_row = owner_page.get_by_role("listitem").filter(has_text=email_address)
    expect(member_row).to_contain_text(INJECTION_NAME)
    click_button(member_row, "Change")
    check_page(owner_page)
    submit_dialog(owner_page, "Save", {"Role": "Admin"})
    guest_page.reload()
    expect(guest_page.get_by_role("button", name="Invite")).to_be_visible()

    click_button(member_row, "Remove")
    submit_dialog(owner_page, "Remove member")
    guest_page.reload()
    expect(guest_page.get_by_role("heading")).to_have_text("Nothing here")

    click_link(owner_page, "Audit log")
    fill_fields(owner_page, {"About": "Members"})
    expect(owner_page.get_by_role("list", name="Audit log").get_by_role("listitem")).to_contain_text(
        ["Removed member", "Changed member"]
    )
    check_page(owner_page)


def test_two_factor_sign_in(owner_page, open_page, server):
    page = open_page(server, signed_in=False, expected=["400", "401", "404"])
    email_address = invite_member(owner_page, page, "Viewer")
    click_link(page, "Your account")
    account_url = page.url
    click_button(page, "Set up two-factor")
    submit_dialog(page, "Continue", {"Password": PASSWORD})
    totp = TOTP(base64.b32decode(get_copyable_text(page, "Key to type in instead")), 6, SHA1(), 30)
    check_page(page)
    submit_dialog(page, "Turn on", {"Code": totp.generate(time.time()).decode()})
    recovery_code = get_copyable_text(page, "Recovery codes").split()[0]
    click_button(page, "Done")
    click_button(page, "Sign out")
    page.wait_for_url("**/sign-in")

    page.goto(account_url)
    sign_in_with_form(page, email_address, "not the password")
    expect(page.get_by_role("alert")).to_contain_text("not correct")
    check_page(page)
    sign_in_with_form(page, email_address)
    fill_fields(page, {"Code": recovery_code})
    click_button(page, "Continue")
    expect(page.get_by_text("9 recovery codes left")).to_be_visible()


def test_token_is_shown_once_and_valid_until_revoked(owner_page, server):
    page = owner_page
    click_link(page, "API tokens")
    click_button(page, "New token")
    submit_dialog(page, "Create token", {"Name": INJECTION_NAME})
    secret = get_copyable_text(page, "Token")
    click_button(page, "Done")

    def get_status_code():
        headers = {"Authorization": f"Bearer {secret}"}
        return httpx.get(f"{server.url}/api/v1/me/", headers=headers, trust_env=False, timeout=60).status_code

    assert get_status_code() == 200
    expect(page.get_by_role("list", name="Tokens")).to_contain_text(INJECTION_NAME)
    assert secret not in page.content()
    click_button(page, "Revoke")
    submit_dialog(page, "Revoke token")
    assert get_status_code() == 401


def test_sign_in_rejects_cross_origin_redirects(page, server):
    for target in ("//elsewhere.invalid/", "https://elsewhere.invalid/", "/.//elsewhere.invalid"):
        page.goto(f"/sign-in?next={target}")
        page.wait_for_url(f"{server.url}/organisations/*")


def test_sign_up_and_password_reset_by_email(open_page, start_server, tmp_path):
    server = start_server(EMAIL_URL=f"filemail:///{tmp_path}", ROOMWAVE_OPEN_SIGN_UP="1")
    page = open_page(server, signed_in=False, expected=["401"])

    def find_emailed_link(path):
        messages = (
            email.message_from_bytes(file.read_bytes(), policy=email.policy.default) for file in tmp_path.iterdir()
        )
        return re.search(rf"http\S+/{path}/\S+", " ".join(message.get_content() for message in messages))

    page.goto("/")
    click_link(page, "Create an account")
    expect(page.get_by_role("heading")).to_have_text("Create an account")
    check_page(page)
    fill_fields(page, {"Email": "new@example.com", "Password": PASSWORD})
    click_button(page, "Create account")
    page.goto(wait_until(lambda: find_emailed_link("verify-email"))[0])
    check_page(page)
    click_button(page, "Confirm")

    click_link(page, "Forgot your password?")
    expect(page.get_by_role("heading")).to_have_text("Reset your password")
    check_page(page)
    fill_fields(page, {"Email": "new@example.com"})
    click_button(page, "Send the link")
    page.goto(wait_until(lambda: find_emailed_link("reset-password"))[0])
    fill_fields(page, {"New password": PASSWORD.upper()})
    click_button(page, "Save password")
    sign_in_with_form(page, "new@example.com", PASSWORD.upper())
    expect(page.get_by_role("heading")).to_have_text("Create an organisation")
