from typing import Any

from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend, FilterSet, UUIDFilter
from rest_framework import filters, mixins
from rest_framework.exceptions import PermissionDenied
from rest_framework.serializers import BaseSerializer

from sites.core import local_cache
from sites.plans.models import Building, Site
from sites.plans.services import create_site
from sites.tenants.access import Permission
from sites.tenants.api.base import OrganisationViewSet, SiteViewSet

from .serializers import BuildingSerializer, SiteSerializer


class BuildingViewSet(
    OrganisationViewSet,
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
):
    """Deleting a building deletes its sites."""

    model = Building
    serializer_class = BuildingSerializer
    permissions = {"read": Permission.VIEW_PLAN, "write": Permission.ADMINISTER}
    http_method_names = ["get", "post", "patch", "delete"]

    def limit_queryset(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return self.access.limit_queryset(rows, "sites").distinct()


class SiteFilter(FilterSet):
    building = UUIDFilter()


class SiteListViewSet(OrganisationViewSet, mixins.ListModelMixin, mixins.CreateModelMixin):
    model = Site
    serializer_class = SiteSerializer
    permissions = {"read": Permission.VIEW_PLAN, "write": Permission.ADMINISTER}
    filter_backends = [DjangoFilterBackend, filters.SearchFilter]
    filterset_class = SiteFilter
    search_fields = ["name", "building__name"]

    def get_queryset(self) -> QuerySet[Site]:
        return super().get_queryset().select_related("building")

    def perform_create(self, serializer: BaseSerializer[Site]) -> None:
        serializer.instance = create_site(**serializer.validated_data)


class SiteDetailViewSet(SiteViewSet, mixins.RetrieveModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin):
    model = Site
    serializer_class = SiteSerializer
    permissions = {"read": Permission.VIEW_PLAN, "write": Permission.MANAGE, "destroy": Permission.ADMINISTER}
    lookup_url_kwarg = "site"

    def perform_update(self, serializer: BaseSerializer[Site]) -> None:
        changes = serializer.validated_data
        if changes.get("building", self.site.building) != self.site.building:
            self.require_permission(Permission.ADMINISTER)
            if self.access.site_ids is not None:
                raise PermissionDenied("Moving a site needs a role for the whole organisation, not for chosen sites.")
        # Update only the submitted fields, to preserve a concurrent change of `paused` or `plan_revision`.
        Site.objects.filter(pk=self.site.pk).update(**changes)
        local_cache.invalidate_cache(self.site)
        serializer.instance = Site.objects.get(pk=self.site.pk)
