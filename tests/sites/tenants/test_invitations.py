import re

import pytest
from allauth.account.models import EmailAddress
from django.utils import timezone
from rest_framework.test import APIClient

from sites.tenants.models import Invitation, Membership, User

ACCEPT_URL = "/api/v1/invitations/accept/"
PREVIEW_URL = "/api/v1/invitations/preview/"
PASSWORD = "a long password"


@pytest.fixture
def create_invitation(api, organisation_url):
    def create_invitation(email="new@example.com", client=api, **grant):
        response = client.post(f"{organisation_url}/invitations/", {"email": email, "role": "viewer"} | grant)
        assert response.status_code == 201, response.text
        return response.json()["link"] and response.json()["link"].rpartition("/")[2]

    return create_invitation


def test_copied_link_is_single_use_and_signs_in_new_member(create_invitation, site):
    key, guest = create_invitation("New@Example.com", role="labeller", sites=[site.pk]), APIClient()
    assert guest.post(PREVIEW_URL, {"key": key}).json()["has_account"] is False
    assert guest.post(ACCEPT_URL, {"key": key, "password": PASSWORD}).status_code == 200
    profile = guest.get("/api/v1/me/").json()
    assert profile["user"]["email"] == "new@example.com"
    assert [(row["role"], row["sites"]) for row in profile["organisations"]] == [("labeller", [str(site.pk)])]
    assert not EmailAddress.objects.get(email="new@example.com").verified
    assert APIClient().post(ACCEPT_URL, {"key": key, "password": PASSWORD}).status_code == 404


def test_emailed_link_is_sent_only_to_invited_address(create_invitation, email_configured, mailoutbox, organisation):
    organisation.name = 'Büro "北"\r\nBcc: spy@example.com <b>'
    organisation.save()
    assert create_invitation() is None
    [mail] = mailoutbox
    assert mail.recipients() == ["new@example.com"]
    assert mail.message()["Bcc"] is None
    assert mail.subject == 'Join Büro "北" Bcc: spy@example.com <b> on Roomwave'
    APIClient().post(ACCEPT_URL, {"key": re.search(r"/invitations/(\S+)", mail.body)[1], "password": PASSWORD})
    assert EmailAddress.objects.get(email="new@example.com").verified


def test_smtp_failure_deletes_invitation(api, organisation_url, email_configured, settings, unused_tcp_port):
    settings.MAILERS = {"default": {"OPTIONS": {"host": "127.0.0.1", "port": unused_tcp_port}}}
    assert (
        api.post(f"{organisation_url}/invitations/", {"email": "new@example.com", "role": "viewer"}).status_code == 503
    )
    assert not Invitation._base_manager.exists()


def test_link_does_not_authenticate_existing_account(
    create_invitation, client_as, other_organisation, organisation_url
):
    existing_client = client_as("owner", organisation=other_organisation)
    key = create_invitation(existing_client.user.email)
    assert APIClient().post(ACCEPT_URL, {"key": key, "password": "another password"}).status_code == 403
    assert existing_client.post(ACCEPT_URL, {"key": key}).status_code == 200
    assert existing_client.get(f"{organisation_url}/").status_code == 200


def test_weak_password_does_not_consume_invitation(create_invitation):
    key = create_invitation()
    assert APIClient().post(ACCEPT_URL, {"key": key, "password": "short"}).json()["errors"][0]["attr"] == "password"
    assert not User.objects.filter(email="new@example.com").exists()
    assert APIClient().post(PREVIEW_URL, {"key": key}).status_code == 200


def test_replaced_and_expired_links_return_404(create_invitation):
    first, second = create_invitation(), create_invitation()
    assert [APIClient().post(PREVIEW_URL, {"key": key}).status_code for key in (first, second)] == [404, 200]
    Invitation._base_manager.update(expires_at=timezone.now())
    assert APIClient().post(PREVIEW_URL, {"key": second}).status_code == 404


def test_inviting_existing_member_is_rejected(api, organisation_url):
    response = api.post(f"{organisation_url}/invitations/", {"email": api.user.email.upper(), "role": "viewer"})
    assert "a member already" in response.text


@pytest.mark.parametrize("method", ["patch", "delete"])
def test_invitation_is_deleted_when_sender_loses_role(api, organisation_url, client_as, create_invitation, method):
    admin = client_as("admin")
    key = create_invitation(client=admin, role="admin")
    getattr(api, method)(
        f"{organisation_url}/members/{Membership._base_manager.get(user=admin.user).pk}/", {"role": "viewer"}
    )
    assert APIClient().post(PREVIEW_URL, {"key": key}).status_code == 404
