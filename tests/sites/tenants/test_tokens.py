from datetime import timedelta

import pytest
from django.utils import timezone
from rest_framework.test import APIClient

from sites.tenants.models import AuditEntry, Membership, Token, User


def make_bearer_client(token):
    return APIClient(headers={"Authorization": f"Bearer {token['secret']}"})


@pytest.fixture
def create_token(api, organisation_url):
    def create_token(*permissions, creator=api, **fields):
        return creator.post(
            f"{organisation_url}/tokens/", {"name": "Script", "permissions": ["view_plan", *permissions]} | fields
        ).json()

    return create_token


def test_secret_is_returned_once_and_never_stored(api, organisation_url, create_token):
    token = create_token()
    assert make_bearer_client(token).get(f"{organisation_url}/").status_code == 200
    list_response = api.get(f"{organisation_url}/tokens/")
    stored_rows = [*Token._base_manager.values(), *AuditEntry._base_manager.values()]
    assert token["secret"] not in f"{list_response.text}{stored_rows}"
    assert list_response.json()["results"][0]["last_used_at"]


def test_token_lifetime_defaults_to_90_days(create_token):
    assert Token._base_manager.get(pk=create_token()["id"]).expires_at - timezone.now() > timedelta(days=89)
    assert create_token(expires_at=None)["expires_at"] is None
    assert create_token(expires_at="2020-01-01T00:00:00Z")["errors"][0]["attr"] == "expires_at"


def test_token_is_limited_to_its_permissions_and_sites(create_token, make_site):
    granted_site, excluded_site = make_site(), make_site()
    script = make_bearer_client(create_token(sites=[granted_site.pk]))
    assert script.get(f"/api/v1/sites/{granted_site.pk}/").status_code == 200
    assert script.get(f"/api/v1/sites/{granted_site.pk}/live/").status_code == 403
    assert script.get(f"/api/v1/sites/{excluded_site.pk}/").status_code == 404


def test_token_is_limited_to_its_organisation(api, create_token, other_site):
    Membership(organisation=other_site.organisation, user=api.user, role="owner").save()
    script = make_bearer_client(create_token())
    assert script.get(f"/api/v1/sites/{other_site.pk}/").status_code == 404
    assert [row["name"] for row in script.get("/api/v1/me/").json()["organisations"]] == ["Ours"]


def test_token_cannot_exceed_creator_permissions(client_as, create_token):
    assert create_token("manage", creator=client_as("viewer"))["errors"][0]["attr"] == "permissions"
    assert create_token("upload")["errors"][0]["attr"] == "permissions"
    assert (
        create_token(creator=make_bearer_client(create_token("administer")))["errors"][0]["code"] == "permission_denied"
    )


def test_token_loses_permissions_with_creator_role(organisation_url, create_token):
    script = make_bearer_client(create_token("administer"))
    assert script.get(f"{organisation_url}/members/").status_code == 200
    Membership._base_manager.update(role="viewer")
    assert script.get(f"{organisation_url}/members/").status_code == 403


@pytest.mark.parametrize("cause", ["revoked", "expired", "member removed", "account disabled"])
def test_invalidated_token_returns_401(api, organisation_url, client_as, create_token, cause):
    viewer = client_as("viewer")
    token = create_token(creator=viewer)
    match cause:
        case "revoked":
            api.delete(f"{organisation_url}/tokens/{token['id']}/")
        case "expired":
            Token._base_manager.update(expires_at=timezone.now())
        case "member removed":
            api.delete(f"{organisation_url}/members/{Membership._base_manager.get(user=viewer.user).pk}/")
        case "account disabled":
            User.objects.filter(pk=viewer.user.pk).update(is_active=False)
    assert make_bearer_client(token).get(f"{organisation_url}/").status_code == 401


def test_only_admins_list_and_revoke_other_users_tokens(api, organisation_url, client_as, create_token):
    manager, owner_token = client_as("manager"), create_token()
    create_token(creator=manager)
    assert [client.get(f"{organisation_url}/tokens/").json()["count"] for client in (api, manager)] == [2, 1]
    assert manager.delete(f"{organisation_url}/tokens/{owner_token['id']}/").status_code == 404
