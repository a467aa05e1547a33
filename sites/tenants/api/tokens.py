from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core.api.serializers import BoundedList, TenantSerializer, request_example
from sites.tenants.access import Permission
from sites.tenants.models import Token
from sites.tenants.services.audit import record_grant_entry
from sites.tenants.services.tokens import issue_token, revoke_token

from .account import APP_AUTHENTICATION_CLASSES
from .base import OrganisationViewSet
from .fields import ChosenSitesField, SiteIdsField

DEFAULT_LIFETIME = timedelta(days=90)
MAX_LIFETIME = timedelta(days=10 * 366)


@request_example("For reports", name="Reports", permissions=["view_use"])
class TokenSerializer(TenantSerializer):
    email = serializers.CharField(source="user.email", read_only=True, allow_null=True, help_text="Whom it acts for.")
    permissions = BoundedList(child=serializers.ChoiceField(Permission.choices), allow_empty=False, max_length=100)
    sites = SiteIdsField()
    chosen_sites = ChosenSitesField()

    class Meta:
        model = Token
        fields = ["id", "name", "kind", "prefix", "email", "permissions", "sites", "chosen_sites"]
        fields += ["created_at", "expires_at", "revoked_at", "last_used_at"]
        read_only_fields = ["kind"]
        extra_kwargs = {"expires_at": {"help_text": "In 90 days if left out. Null is never."}}

    def validate_permissions(self, permissions: list[str]) -> list[str]:
        if missing_permissions := set(permissions) - self.context["view"].access.permissions:
            raise serializers.ValidationError(f"You don't have the permission '{min(missing_permissions)}' yourself.")
        return permissions

    def validate_expires_at(self, expires_at: datetime | None) -> datetime | None:
        if expires_at and not timezone.now() < expires_at < timezone.now() + MAX_LIFETIME:
            raise serializers.ValidationError("Choose a time within the next ten years.")
        return expires_at


class NewTokenSerializer(TokenSerializer):
    secret = serializers.CharField(read_only=True, help_text="Shown only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]


class TokenViewSet(OrganisationViewSet, mixins.ListModelMixin, mixins.DestroyModelMixin):
    """Your own tokens; admins see everybody's. Deleting one revokes it. A token cannot make another."""

    model = Token
    serializer_class = TokenSerializer
    authentication_classes = APP_AUTHENTICATION_CLASSES
    permissions = {"read": Permission.VIEW_PLAN, "write": Permission.VIEW_PLAN}
    filterset_fields = ["kind"]

    def limit_queryset(self, rows: Any) -> Any:
        access = self.access
        if rows.model is not Token or (access.has_permission(Permission.ADMINISTER) and access.site_ids is None):
            return super().limit_queryset(rows)
        return rows.filter(pk=access.token.pk) if access.token else rows.filter(user=access.user)

    def get_queryset(self) -> Any:
        return super().get_queryset().select_related("user")

    @extend_schema(responses={201: NewTokenSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        user = self.require_user()
        fields = {"expires_at": timezone.now() + DEFAULT_LIFETIME} | self.get_validated_data()
        token, secret = issue_token(user=user, **fields)
        self.audited = False
        record_grant_entry(self.access, "token.create", token)
        return Response({**self.get_serializer(token).data, "secret": secret}, 201)

    def perform_destroy(self, token: Token) -> None:
        revoke_token(token)
