from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core import local_cache
from sites.core.api.serializers import TenantSerializer, request_example
from sites.pipeline.retention import pauses, storage_usage
from sites.plans.models import Site
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteView

MAX_RETENTION_DAYS = 3650


class StorageSerializer(serializers.Serializer):
    raw_bytes = serializers.IntegerField(help_text="CSI that will expire.")
    labelled_bytes = serializers.IntegerField(help_text="CSI that stays until its recording is deleted.")
    model_bytes = serializers.IntegerField()
    position_bytes = serializers.IntegerField()
    history_bytes = serializers.IntegerField()


@request_example("Pause", paused=True)
class PrivacySerializer(TenantSerializer):
    storage = serializers.SerializerMethodField()

    class Meta:
        model = Site
        fields = ["paused", "raw_retention_hours", "position_retention_days", "history_retention_days", "storage"]
        extra_kwargs = {
            "paused": {"required": True},
            "raw_retention_hours": {"required": True, "max_value": 24 * MAX_RETENTION_DAYS},
            "position_retention_days": {"required": True, "max_value": MAX_RETENTION_DAYS},
            "history_retention_days": {"required": True, "max_value": MAX_RETENTION_DAYS},
        }

    @extend_schema_field(StorageSerializer)
    def get_storage(self, site: Site) -> dict[str, int]:
        return vars(storage_usage.get_storage_usage(site))

    def update(self, site: Site, validated_data: dict[str, Any]) -> Site:
        if "paused" in validated_data:
            pauses.set_paused(site, validated_data.pop("paused"))
        Site.objects.filter(pk=site.pk).update(**validated_data)
        local_cache.invalidate_cache(site)
        return Site.objects.get(pk=site.pk)


class PrivacyView(SiteView, mixins.RetrieveModelMixin, mixins.UpdateModelMixin):
    """Pause or resume sensing, set how long data is kept, and see what it takes up."""

    model = Site
    lookup_url_kwarg = "site"
    serializer_class = PrivacySerializer
    permissions = {"read": Permission.MANAGE, "write": Permission.ADMINISTER}

    def get(self, request: Request, **kwargs: Any) -> Response:
        return self.retrieve(request)

    def patch(self, request: Request, **kwargs: Any) -> Response:
        return self.partial_update(request)
