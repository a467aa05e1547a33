from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django_filters import rest_framework as filters
from rest_framework import mixins, serializers

from sites.tenants.access import Permission
from sites.tenants.models import AuditEntry

from .base import OrganisationViewSet


class AuditEntrySerializer(serializers.ModelSerializer):
    details = serializers.DictField(read_only=True)

    class Meta:
        model = AuditEntry
        fields = read_only_fields = ["id", "time", "actor", "token", "action", "site", "target_id", "target", "details"]


class TimeFilter(filters.IsoDateTimeFilter):
    def filter(self, qs: QuerySet[Any], value: datetime | None) -> QuerySet[Any]:
        # Convert to UTC and validate: PostgreSQL rejects offsets above 16 hours, and the conversion can overflow year
        # 9999.
        return super().filter(qs, value and serializers.DateTimeField().enforce_timezone(value))


class AuditFilter(filters.FilterSet):
    actor = filters.CharFilter(lookup_expr="iexact")
    action = filters.CharFilter(lookup_expr="startswith", help_text="Such as `zone.` or `site.export`.")
    site = filters.UUIDFilter()
    since = TimeFilter("time", "gte")
    until = TimeFilter("time", "lt")


class AuditViewSet(OrganisationViewSet, mixins.ListModelMixin):
    """Who changed, exported or played back what, newest first."""

    model = AuditEntry
    serializer_class = AuditEntrySerializer
    permissions = {"read": Permission.ADMINISTER}
    filterset_class = AuditFilter
