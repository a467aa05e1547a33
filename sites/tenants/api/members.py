from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core.api.serializers import TenantSerializer, request_example
from sites.tenants.access import Permission
from sites.tenants.models import Membership
from sites.tenants.services import members
from sites.tenants.services.audit import record_audit_entry, record_grant_entry

from .base import OrganisationView, OrganisationViewSet
from .fields import ChosenSitesField, SiteIdsField


@request_example("May see positions", role="viewer", sees_positions=True)
class MemberSerializer(TenantSerializer):
    email = serializers.CharField(source="user.email", read_only=True)
    name = serializers.CharField(source="user.name", read_only=True)
    sites = SiteIdsField()
    chosen_sites = ChosenSitesField()

    class Meta:
        model = Membership
        fields = ["id", "user", "email", "name", "role", "sites", "chosen_sites", "sees_positions", "created_at"]
        read_only_fields = ["user"]


class MemberViewSet(OrganisationViewSet, mixins.ListModelMixin, mixins.UpdateModelMixin, mixins.DestroyModelMixin):
    """The people of an organisation. They join by invitation, and the last owner stays."""

    model = Membership
    serializer_class = MemberSerializer
    permissions = {"read": Permission.ADMINISTER, "write": Permission.ADMINISTER}
    http_method_names = ["get", "patch", "delete"]
    filterset_fields = ["role"]

    def get_queryset(self) -> Any:
        return super().get_queryset().select_related("user")

    def perform_update(self, serializer: serializers.BaseSerializer[Any]) -> None:
        member = members.update_member(self.access, self.get_object(), **serializer.validated_data)
        serializer.instance = member
        self.audited = False
        record_grant_entry(self.access, "membership.update", member)

    def perform_destroy(self, member: Membership) -> None:
        members.remove_member(self.access, member)


class LeaveView(OrganisationView):
    """End your own membership."""

    permissions = {"post": Permission.VIEW_PLAN}
    audited = False

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **kwargs: Any) -> Response:
        members.remove_member(self.access, Membership.objects.get(user=self.require_user()))
        record_audit_entry(self.access, "membership.leave")
        return Response(status=204)
