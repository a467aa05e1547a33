import re
import time
from smtplib import SMTPRecipientsRefused
from unittest import mock
from urllib.parse import unquote

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from rest_framework.test import APIClient

from sites.tenants.models import User

BROWSER_PREFIX = "/api/auth/browser/v1"
APP_PREFIX = "/api/auth/app/v1"
PASSWORD = "a long password"


def sign_in(email, password=PASSWORD, prefix=BROWSER_PREFIX):
    client = APIClient()
    return client, client.post(f"{prefix}/auth/login", {"email": email, "password": password})


def get_signed_in_email(client):
    user = client.get("/api/v1/me/").json()["user"]
    return user and user["email"]


def compute_totp_code(secret, period_offset=0):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + period_offset))


@pytest.fixture
def email(make_member):
    return make_member("labeller").email


@pytest.fixture
def totp_secret(email):
    client, _ = sign_in(email)
    client.post(f"{BROWSER_PREFIX}/auth/reauthenticate", {"password": PASSWORD})
    secret = client.get(f"{BROWSER_PREFIX}/account/authenticators/totp").json()["meta"]["secret"]
    assert (
        client.post(f"{BROWSER_PREFIX}/account/authenticators/totp", {"code": compute_totp_code(secret)}).status_code
        == 200
    )
    return secret


def test_sign_in_email_is_case_insensitive(email):
    assert get_signed_in_email(sign_in(email.upper())[0]) == email
    assert get_signed_in_email(sign_in(email, "wrong")[0]) is None


def test_five_failed_attempts_lock_account(email):
    for _ in range(5):
        sign_in(email, "wrong")
    client, response = sign_in(email)
    assert response.json()["errors"][0]["code"] == "too_many_login_attempts"
    assert get_signed_in_email(client) is None


def test_sign_up_requires_open_sign_up_setting(settings):
    client, account = APIClient(), {"email": "new@example.com", "password": PASSWORD}
    assert client.post(f"{BROWSER_PREFIX}/auth/signup", account).status_code == 403
    settings.OPEN_SIGN_UP = True
    assert client.post(f"{BROWSER_PREFIX}/auth/signup", account).status_code == 200
    assert client.get("/api/v1/me/").json()["organisations"] == []


def test_password_reset_is_single_use_and_invalidates_sessions(email, email_configured, mailoutbox):
    old_session, _ = sign_in(email)
    for address in ("unknown@example.com", email):
        assert APIClient().post(f"{BROWSER_PREFIX}/auth/password/request", {"email": address}).status_code == 200
    [mail] = mailoutbox
    reset_request = {"key": unquote(re.search(r"/reset-password/(\S+)", mail.body)[1]), "password": "another password"}
    APIClient().post(f"{BROWSER_PREFIX}/auth/password/reset", reset_request)
    assert get_signed_in_email(sign_in(email, "another password")[0]) == email
    assert get_signed_in_email(old_session) is None
    assert APIClient().post(f"{BROWSER_PREFIX}/auth/password/reset", reset_request).status_code == 400


def test_two_factor_requires_valid_totp_code(email, totp_secret):
    client, response = sign_in(email)
    assert response.status_code == 401
    assert (
        client.post(f"{BROWSER_PREFIX}/auth/2fa/authenticate", {"code": compute_totp_code(totp_secret, 9)}).status_code
        == 400
    )
    assert get_signed_in_email(client) is None
    client.post(f"{BROWSER_PREFIX}/auth/2fa/authenticate", {"code": compute_totp_code(totp_secret, 1)})
    assert get_signed_in_email(client) == email


def test_mobile_app_exchanges_two_factor_session_for_token(email, totp_secret, organisation_url, site):
    token_request = {"name": "Phone", "permissions": ["view_plan", "label"]}
    app, response = sign_in(email, prefix=APP_PREFIX)
    app.credentials(HTTP_X_SESSION_TOKEN=response.json()["meta"]["session_token"])
    assert app.post(f"{organisation_url}/tokens/", token_request).status_code == 401

    response = app.post(f"{APP_PREFIX}/auth/2fa/authenticate", {"code": compute_totp_code(totp_secret, 1)})
    app.credentials(HTTP_X_SESSION_TOKEN=response.json()["meta"]["session_token"])
    assert get_signed_in_email(app) == email
    secret = app.post(f"{organisation_url}/tokens/", token_request).json()["secret"]
    app.credentials(HTTP_AUTHORIZATION=f"Bearer {secret}")
    assert app.get(f"/api/v1/sites/{site.pk}/plan/").status_code == 200


def test_session_write_requires_csrf_token(make_member, organisation_url):
    browser = APIClient(enforce_csrf_checks=True)
    browser.force_login(make_member("owner"))
    assert browser.patch(f"{organisation_url}/", {"name": "New"}).status_code == 403
    csrf_headers = {"X-CSRFToken": browser.get("/").cookies["csrftoken"].value}
    assert browser.patch(f"{organisation_url}/", {"name": "New"}, headers=csrf_headers).status_code == 200
    cross_origin_headers = csrf_headers | {"Origin": "https://elsewhere.example"}
    assert browser.patch(f"{organisation_url}/", {"name": "New"}, headers=cross_origin_headers).status_code == 403


@pytest.mark.parametrize("error", [ConnectionRefusedError(), SMTPRecipientsRefused({})])
def test_mail_failure_is_logged_and_reveals_no_account(email, email_configured, caplog, error):
    with mock.patch("django.core.mail.EmailMessage.send", side_effect=error):
        assert APIClient().post(f"{BROWSER_PREFIX}/auth/password/request", {"email": email}).status_code == 200
    assert "Failed to send the email" in caplog.text


def test_member_from_copied_link_confirms_address_once_mail_is_on(email_configured, mailoutbox):
    email = User.objects.create_user("copied@example.com", PASSWORD, verified=False).email
    client, response = sign_in(email)
    assert {"id": "verify_email", "is_pending": True} in response.json()["data"]["flows"]
    key = unquote(re.search(r"/verify-email/(\S+)", mailoutbox[0].body)[1])
    client.post(f"{BROWSER_PREFIX}/auth/email/verify", {"key": key})
    assert get_signed_in_email(sign_in(email)[0]) == email


def test_operator_can_confirm_address_in_admin_site(email_configured, client):
    user = User.objects.create_user("copied@example.com", PASSWORD, verified=False)
    client.force_login(User.objects.create_superuser("operator@example.com"))
    selection = {"action": "make_verified", "_selected_action": user.emailaddress_set.get().pk}
    client.post("/admin/account/emailaddress/", selection)
    assert get_signed_in_email(sign_in(user.email)[0]) == user.email
