import pytest
from rest_framework.test import APIClient

from sites.tenants.models import Membership, Organisation


@pytest.fixture
def get_member_url(organisation_url):
    return lambda user: f"{organisation_url}/members/{Membership._base_manager.get(user=user).pk}/"


def test_last_owner_cannot_be_removed_or_demoted(api, organisation_url, get_member_url):
    responses = [
        api.delete(get_member_url(api.user)),
        api.patch(get_member_url(api.user), {"role": "admin"}),
        api.post(f"{organisation_url}/leave/"),
    ]
    assert [response.status_code for response in responses] == [400] * 3
    assert all("needs an owner" in response.text for response in responses)
    assert Membership._base_manager.get().role == "owner"


def test_one_of_two_owners_can_leave(api, organisation_url, make_member):
    make_member("owner")
    assert api.post(f"{organisation_url}/leave/").status_code == 204
    assert api.get(f"{organisation_url}/").status_code == 404


def test_admin_cannot_create_update_or_remove_owner(api, organisation_url, client_as, get_member_url, make_member):
    admin, owner = client_as("admin"), make_member("owner")
    assert admin.patch(get_member_url(admin.user), {"role": "owner"}).status_code == 403
    assert admin.patch(get_member_url(owner), {"role": "viewer"}).status_code == 403
    assert admin.delete(get_member_url(owner)).status_code == 403
    assert (
        admin.post(f"{organisation_url}/invitations/", {"email": "new@example.com", "role": "owner"}).status_code == 403
    )


def test_owner_cannot_be_limited_to_sites(api, site, get_member_url):
    assert api.patch(get_member_url(api.user), {"sites": [site.pk]}).json()["errors"][0]["attr"] == "sites"


def test_role_can_be_limited_to_sites(api, organisation_url, client_as, make_site, get_member_url):
    granted_site, other_site, viewer = make_site(), make_site(), client_as("viewer")
    assert api.patch(get_member_url(viewer.user), {"sites": [granted_site.pk]}).status_code == 200
    assert [site["id"] for site in viewer.get(f"{organisation_url}/sites/").json()["results"]] == [str(granted_site.pk)]
    assert viewer.get(f"/api/v1/sites/{other_site.pk}/").status_code == 404


def test_deleting_only_granted_site_does_not_grant_other_sites(api, organisation_url, client_as, make_site):
    granted_site, _ = make_site(), make_site()
    viewer = client_as("viewer", sites=[granted_site])
    assert api.delete(f"/api/v1/sites/{granted_site.pk}/").status_code == 204
    assert viewer.get(f"{organisation_url}/sites/").json()["count"] == 0


def test_deleted_site_id_does_not_block_member_update(api, make_member, make_site, get_member_url):
    remaining_site, deleted_site = make_site(), make_site()
    member_url = get_member_url(make_member("viewer", sites=[remaining_site, deleted_site]))
    api.delete(f"/api/v1/sites/{deleted_site.pk}/")
    site_ids = api.patch(member_url, {"role": "labeller"}).json()["sites"]
    assert api.patch(member_url, {"sites": site_ids}).json()["sites"] == [str(remaining_site.pk)]


def test_view_positions_is_granted_separately(api, client_as, site, get_member_url):
    viewer, playback_url = client_as("viewer"), f"/api/v1/sites/{site.pk}/positions/?start=0&end=60"
    assert viewer.get(playback_url).status_code == 403
    api.patch(get_member_url(viewer.user), {"sees_positions": True})
    assert viewer.get(playback_url).status_code == 200


def test_user_can_belong_to_multiple_organisations(api, other_organisation):
    Membership(organisation=other_organisation, user=api.user, role="viewer").save()
    memberships = api.get("/api/v1/me/").json()["organisations"]
    assert [(row["name"], row["role"]) for row in memberships] == [("Ours", "owner"), ("Theirs", "viewer")]


def test_me_returns_null_user_for_anonymous_caller():
    assert APIClient().get("/api/v1/me/").json() == {
        "user": None,
        "organisations": [],
        "can_create_organisation": False,
    }


def test_only_staff_create_organisations_unless_sign_up_is_open(api, settings):
    assert api.post("/api/v1/organisations/", {"name": "New"}).status_code == 403
    settings.OPEN_SIGN_UP = True
    assert api.post("/api/v1/organisations/", {"name": "New"}).status_code == 201
    assert Membership._base_manager.get(organisation=Organisation.objects.get(name="New")).role == "owner"


def test_user_cannot_update_is_staff_or_email(api):
    user = api.patch("/api/v1/me/", {"name": "New name", "is_staff": True, "email": "other@example.com"}).json()["user"]
    assert (user["name"], user["is_staff"], user["email"]) == ("New name", False, api.user.email)
