import pytest
from django.contrib import admin
from django.test import Client

from sites.tenants.models import Membership, Organisation, Token, User


@pytest.fixture
def superuser_client():
    client = Client()
    client.force_login(User.objects.create_superuser("operator@example.com", "a long password"))
    return client


def test_every_admin_page_returns_200(superuser_client, api, organisation_url, make_secret):
    make_secret()
    api.patch(f"{organisation_url}/", {"name": "Renamed"})
    for model in admin.site._registry:
        page = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        assert superuser_client.get(page, {"q": "a"}).status_code == 200
        for row in model._base_manager.all()[:1]:
            assert superuser_client.get(f"{page}{row.pk}/change/").status_code == 200


def test_admin_login_redirects_to_dashboard_sign_in(api, superuser_client):
    credentials = {"username": "operator@example.com", "password": "a long password"}
    assert Client().post("/admin/login/", credentials)["Location"].startswith("/sign-in")
    assert api.get("/admin/", follow=True).status_code == 403


def test_superuser_has_no_implicit_membership(superuser_client, site):
    assert superuser_client.get(f"/api/v1/sites/{site.pk}/").status_code == 404


def test_superuser_creates_organisation_only_with_owner(superuser_client):
    password = {"usable_password": "true", "password1": "a long password", "password2": "a long password"}
    superuser_client.post("/admin/tenants/user/add/", {"email": "New@example.com"} | password)
    owner = {"0-user": User.objects.get(email="new@example.com").pk, "0-role": "owner"}
    prefix = superuser_client.get("/admin/tenants/organisation/add/").context["inline_admin_formsets"][0].formset.prefix
    inline = {f"{prefix}-{name}": value for name, value in (owner | {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0}).items()}
    ownerless = {"name": "New"} | inline | {f"{prefix}-0-role": "admin"}
    assert "needs an owner" in superuser_client.post("/admin/tenants/organisation/add/", ownerless).text
    superuser_client.post("/admin/tenants/organisation/add/", {"name": "New"} | inline)
    assert Membership._base_manager.get(organisation__name="New").role == "owner"


def test_superuser_revokes_tokens_and_deletes_organisations(superuser_client, make_secret, site):
    make_secret()
    superuser_client.post(
        "/admin/tenants/token/", {"action": "revoke", "_selected_action": Token._base_manager.get().pk}
    )
    assert not Token._base_manager.get().is_valid
    superuser_client.post(f"/admin/tenants/organisation/{site.organisation_id}/delete/", {"post": "yes"})
    assert not Organisation.objects.exists()


def test_last_owner_account_cannot_be_deleted(superuser_client, make_member):
    owners = make_member("owner"), make_member("owner")
    for owner in owners:
        superuser_client.post(f"/admin/tenants/user/{owner.pk}/delete/", {"post": "yes"})
    assert Membership._base_manager.get().user == owners[1]
