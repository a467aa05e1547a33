import itertools

import pytest
from django.core.cache import cache
from rest_framework.test import APIClient

from sites.tenants.access import get_site_model
from sites.tenants.models import Membership, Organisation, User, tenant_scope
from sites.tenants.services.tokens import issue_token

_sequence = itertools.count(1)


@pytest.fixture(autouse=True)
def isolate_storage_and_cache(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    cache.clear()


@pytest.fixture
def organisation():
    return Organisation.objects.create(name="Ours")


@pytest.fixture
def organisation_url(organisation):
    return f"/api/v1/organisations/{organisation.pk}"


@pytest.fixture
def other_organisation():
    return Organisation.objects.create(name="Theirs")


@pytest.fixture
def in_organisation(organisation):
    """Run the test inside the organisation's tenant scope."""
    with tenant_scope(organisation):
        yield organisation


@pytest.fixture
def make_site(organisation):
    def create_site(organisation=organisation, **fields):
        site_model = get_site_model()
        with tenant_scope(organisation):
            if "building" not in fields:
                fields["building"] = site_model.building.field.related_model.objects.create(
                    name=f"House {next(_sequence)}"
                )
            return site_model.objects.create(**{"name": f"Floor {next(_sequence)}"} | fields)

    return create_site


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture
def other_site(make_site, other_organisation):
    return make_site(other_organisation)


@pytest.fixture
def make_member(organisation):
    def create_member(role, organisation=organisation, sites=None, **fields):
        user = User.objects.create_user(f"{role}{next(_sequence)}@example.com", "a long password")
        with tenant_scope(organisation):
            Membership.objects.create(user=user, role=role, sites=sites and [site.pk for site in sites], **fields)
        return user

    return create_member


@pytest.fixture
def client_as(make_member):
    """`client_as("viewer", sites=[site])` returns an API client signed in as a new member, available as `.user`."""

    def create_client(role, **membership):
        client = APIClient()
        client.user = make_member(role, **membership)
        client.force_login(client.user)
        return client

    return create_client


@pytest.fixture
def api(client_as):
    return client_as("owner")


@pytest.fixture
def make_secret(organisation):
    """`make_secret(Permission.LABEL, sites=[site.pk])` issues a token and returns its secret."""

    def create_secret(*permissions, organisation=organisation, **fields):
        with tenant_scope(organisation):
            return issue_token("Test", permissions, **fields)[1]

    return create_secret
