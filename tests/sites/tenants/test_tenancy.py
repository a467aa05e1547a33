from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone
from django_scopes import ScopeError

from sites.plans.models import Site, Zone
from sites.tenants.models import Invitation, TenantModel, Token, tenant_scope
from sites.tenants.tasks import delete_expired_credentials, update_planner_statistics

TENANT_MODELS = [model for model in apps.get_models() if issubclass(model, TenantModel)]
GLOBAL_MODEL_LABELS = {
    "tenants.ClockState",
    "tenants.Organisation",
    "tenants.User",
    "training.Worker",
    "pipeline.DeletedSite",
}


def test_every_model_is_tenant_model_or_listed_as_global():
    app_models = [model for model in apps.get_models() if model.__module__.startswith("sites.")]
    assert {model._meta.label for model in app_models if model not in TENANT_MODELS} == GLOBAL_MODEL_LABELS


def test_query_without_scope_raises():
    for model in TENANT_MODELS:
        with pytest.raises(ScopeError):
            model.objects.count()


def test_scope_excludes_other_organisations(site, other_site, in_organisation):
    assert list(Site.objects.all()) == [site]


def test_row_inherits_organisation_from_parent(other_site):
    zone = Zone(site=other_site, name="Hall")
    zone.save()
    assert zone.organisation_id == other_site.organisation_id


@pytest.mark.parametrize("by_id", [False, True])
def test_write_with_foreign_parent_raises(other_site, in_organisation, by_id):
    parent = {"site_id": other_site.pk} if by_id else {"site": other_site}
    with pytest.raises(ScopeError):
        Zone.objects.create(name="Hall", **parent)
    with pytest.raises(ScopeError):
        Zone.objects.bulk_create([Zone(name="Hall", **parent)])


def test_expired_credentials_are_deleted_only_after_retention(organisation, make_secret):
    past_retention, yesterday = (timezone.now() - timedelta(days=days) for days in (40, 1))
    for expiry in (past_retention, yesterday, None):
        make_secret(expires_at=expiry)
    with tenant_scope(organisation):
        Invitation.objects.create(email="late@example.com", role="viewer", digest="1", expires_at=past_retention)
    delete_expired_credentials()
    assert {token.expires_at for token in Token._base_manager.all()} == {yesterday, None}
    assert not Invitation._base_manager.exists()


def test_zone_query_uses_site_index_after_analyze(make_site, in_organisation):
    sites = [make_site() for _ in range(50)]
    Zone.objects.bulk_create(Zone(site=site, name=str(number)) for site in sites for number in range(10))
    update_planner_statistics()
    query_plan = Zone.objects.filter(site__in=sites[:3]).explain()
    assert connection.vendor != "sqlite" or "(site_id=?)" in query_plan
