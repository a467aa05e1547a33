"""OpenID Connect sign-in, against a mock provider on loopback whose issuer ends in a slash."""

import json
import threading
from urllib.parse import parse_qs, urlsplit
from wsgiref.simple_server import make_server

import pytest
from rest_framework.test import APIClient

from roomwave.settings.accounts import make_openid_providers
from sites.tenants.models import User


@pytest.fixture
def sign_on(settings):
    """`sign_on(email)` completes the authorization code flow for that user, and returns the browser client."""
    user_info = {}

    def serve_provider(request, start_response):
        endpoints = {f"{name}_endpoint": f"{url}/{name}" for name in ("authorization", "token", "userinfo")}
        responses = {"/token": {"access_token": "granted"}, "/userinfo": user_info}
        responses["/tenant/.well-known/openid-configuration"] = {"issuer": f"{url}/tenant/", **endpoints}
        response = responses.get(request["PATH_INFO"])
        start_response("200 OK" if response else "404 Not Found", [("Content-Type", "application/json")])
        return [json.dumps(response).encode()]

    def sign_on(email, verified=True):
        user_info.clear()
        user_info.update(sub=email, email=email, **({} if verified is None else {"email_verified": verified}))
        browser, form = APIClient(), {"provider": "sso", "process": "login", "callback_url": "/"}
        redirect = browser.post("/api/auth/browser/v1/auth/provider/redirect", form, format="multipart")
        query = parse_qs(urlsplit(redirect["Location"]).query)
        assert query["redirect_uri"] == ["http://testserver/accounts/oidc/sso/login/callback/"]
        browser.get(query["redirect_uri"][0], {"code": "1", "state": query["state"][0]})
        return browser

    with make_server("127.0.0.1", 0, serve_provider) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        settings.SOCIALACCOUNT_PROVIDERS = make_openid_providers(
            f"{url}/tenant/", "Company", "client", "secret", [" Example.com"]
        )
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield sign_on
        server.shutdown()


def test_only_verified_email_authenticates_existing_account(sign_on, make_member):
    member = make_member("viewer")
    assert sign_on(member.email, verified=False).get("/api/v1/me/").json()["user"] is None
    assert sign_on(member.email).get("/api/v1/me/").json()["user"]["id"] == str(member.pk)


def test_new_account_requires_invitation(sign_on, api, organisation_url):
    sign_on("new@example.com")
    assert not User.objects.filter(email="new@example.com").exists()
    link = api.post(f"{organisation_url}/invitations/", {"email": "new@example.com", "role": "viewer"}).json()["link"]
    browser = sign_on("new@example.com")
    browser.post("/api/v1/invitations/accept/", {"key": link.rpartition("/")[2]})
    assert browser.get(f"{organisation_url}/").status_code == 200


def test_verified_sign_on_disables_password_set_through_copied_link(sign_on, api, organisation_url):
    link = api.post(f"{organisation_url}/invitations/", {"email": "new@example.com", "role": "viewer"}).json()["link"]
    APIClient().post("/api/v1/invitations/accept/", {"key": link.rpartition("/")[2], "password": "a long password"})
    sign_on("new@example.com")
    assert not User.objects.get(email="new@example.com").has_usable_password()


@pytest.mark.parametrize(
    ("email", "verified", "expects_sign_in"),
    [("user@example.com", None, True), ("user@example.com", False, False), ("user@sub.example.com", None, False)],
)
def test_trusted_domain_applies_only_without_email_verified_claim(sign_on, email, verified, expects_sign_in):
    User.objects.create_user(email)
    assert bool(sign_on(email, verified).get("/api/v1/me/").json()["user"]) == expects_sign_in
