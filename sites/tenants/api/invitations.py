import logging
from typing import Any

from django.contrib.auth import login
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core.api.errors import Unavailable
from sites.core.api.serializers import TenantSerializer, request_example
from sites.core.api.views import PublicView
from sites.tenants.access import Permission
from sites.tenants.models import Invitation, User
from sites.tenants.roles import Role
from sites.tenants.services import invitations
from sites.tenants.services.audit import record_grant_entry

from .base import OrganisationViewSet
from .fields import ChosenSitesField, SiteIdsField

logger = logging.getLogger(__name__)


@request_example("A viewer", email="viewer@example.com", role="viewer")
class InvitationSerializer(TenantSerializer):
    sites = SiteIdsField()
    chosen_sites = ChosenSitesField()

    class Meta:
        model = Invitation
        fields = ["id", "email", "role", "sites", "chosen_sites", "sees_positions", "created_at", "expires_at"]


class NewInvitationSerializer(InvitationSerializer):
    link = serializers.CharField(read_only=True, allow_null=True, help_text="To pass on; null if it was emailed.")
    emailed = serializers.BooleanField(read_only=True)

    class Meta(InvitationSerializer.Meta):
        fields = [*InvitationSerializer.Meta.fields, "link", "emailed"]


class InvitationViewSet(OrganisationViewSet, mixins.ListModelMixin, mixins.DestroyModelMixin):
    """Invitations that nobody has accepted yet. Inviting an address again replaces its invitation."""

    model = Invitation
    serializer_class = InvitationSerializer
    permissions = {"read": Permission.ADMINISTER, "write": Permission.ADMINISTER}

    @extend_schema(responses={201: NewInvitationSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        try:
            invitation, link = invitations.create_invitation(self.access, **self.get_validated_data())
        except OSError:
            logger.exception("Failed to send the invitation email")
            raise Unavailable(
                "The email could not be sent. Check the address, or ask whoever runs the server."
            ) from None
        self.audited = False
        record_grant_entry(self.access, "invitation.create", invitation)
        return Response({**self.get_serializer(invitation).data, "link": link, "emailed": link is None}, 201)


@request_example("From the link", key="KEY")
class InvitationKeySerializer(serializers.Serializer):
    # Sent in the body, because URLs are logged.
    key = serializers.CharField(help_text="The last part of the invitation's link.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        invitation = invitations.find_invitation(attrs["key"])
        if invitation is None:
            raise NotFound("This invitation has expired, or was used or withdrawn. Ask for a new one.")
        return attrs | {"invitation": invitation}


class InvitationPreviewSerializer(serializers.Serializer):
    organisation = serializers.CharField(source="organisation.name")
    organisation_id = serializers.UUIDField()
    email = serializers.CharField()
    role = serializers.ChoiceField(Role.choices)
    has_account = serializers.SerializerMethodField()

    def get_has_account(self, invitation: Invitation) -> bool:
        return User.objects.filter(email=invitation.email).exists()


class InvitationPreviewView(PublicView):
    """What an invitation is for."""

    @extend_schema(request=InvitationKeySerializer, responses=InvitationPreviewSerializer)
    def post(self, request: Request) -> Response:
        return Response(
            InvitationPreviewSerializer(self.get_validated_data(InvitationKeySerializer)["invitation"]).data
        )


@request_example("A new account", key="KEY", name="Facilities desk", password="ten characters or more")
class AcceptanceSerializer(InvitationKeySerializer):
    name = serializers.CharField(max_length=200, allow_blank=True, default="")
    password = serializers.CharField(max_length=1000, allow_blank=True, default="", trim_whitespace=False)


class InvitationAcceptView(PublicView):
    """Join the organisation. Someone with an account signs in first; someone new gives a password, and is signed in."""

    authentication_classes = [SessionAuthentication]

    @extend_schema(request=AcceptanceSerializer, responses=InvitationPreviewSerializer)
    def post(self, request: Request) -> Response:
        data = self.get_validated_data(AcceptanceSerializer)
        current_user = request.user if isinstance(request.user, User) else None
        member = invitations.accept_invitation(data["invitation"], current_user, data["name"], data["password"])
        if member != current_user:
            login(request._request, member)
        return Response(InvitationPreviewSerializer(data["invitation"]).data)
