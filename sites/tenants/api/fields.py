from functools import cached_property
from typing import Any
from uuid import UUID

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from sites.core.api.serializers import BoundedList
from sites.tenants.access import get_site_model


class SiteIdsField(BoundedList):
    """A subset of the sites of the URL's organisation, stored as a JSON list of IDs."""

    def __init__(self) -> None:
        super().__init__(
            child=serializers.UUIDField(),
            allow_null=True,
            required=False,
            max_length=10_000,
            help_text="The sites that this is limited to. Null is the whole organisation.",
        )

    def to_internal_value(self, data: Any) -> list[str]:
        requested_ids = set(super().to_internal_value(data))
        sites = self.context["view"].limit_queryset(get_site_model().objects.filter(pk__in=requested_ids))
        accessible_ids = set(sites.values_list("pk", flat=True))
        # A client may send the stored list back unchanged, including the IDs of deleted sites.
        stored_ids = set(map(UUID, getattr(self.parent.instance, "sites", None) or []))
        if unknown_ids := requested_ids - accessible_ids - stored_ids:
            raise serializers.ValidationError(f"There is no site {min(unknown_ids)}.", "does_not_exist")
        if not accessible_ids:
            raise serializers.ValidationError("Choose at least one site.")
        return sorted(map(str, accessible_ids))


class ChosenSiteSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField()


@extend_schema_field(ChosenSiteSerializer(many=True))
class ChosenSitesField(serializers.Field):
    """The existing sites among `sites`, with their names. One query serves all rows of a list."""

    def __init__(self) -> None:
        super().__init__(source="sites", read_only=True, allow_null=True, help_text="`sites`, less the deleted ones.")

    def to_representation(self, site_ids: list[str]) -> list[dict[str, str]]:
        sites = [{"id": site_id, "name": name} for site_id in site_ids if (name := self._names_by_id.get(site_id))]
        return sorted(sites, key=lambda site: site["name"])

    @cached_property
    def _names_by_id(self) -> dict[str, str]:
        sites = self.context["view"].limit_queryset(get_site_model().objects.all())
        return {str(site_id): name for site_id, name in sites.values_list("pk", "name")}
