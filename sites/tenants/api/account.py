"""Endpoints for server information, the current user and organisations."""

from importlib.metadata import version
from typing import Any

from allauth.headless.contrib.rest_framework.authentication import XSessionTokenAuthentication
from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.exceptions import NotAuthenticated, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from sites.core.api.serializers import request_example
from sites.core.api.views import ApiView, PublicView
from sites.tenants.access import Permission, intersect_grants
from sites.tenants.models import Membership, Organisation, Token, User
from sites.tenants.roles import Role
from sites.tenants.services import members

from .base import OrganisationView

# A mobile app's session token can only list organisations and create an API token. Other routes need that API token.
APP_AUTHENTICATION_CLASSES = [*ApiView.authentication_classes, XSessionTokenAuthentication]


class ServerSerializer(serializers.Serializer):
    version = serializers.CharField()
    open_sign_up = serializers.BooleanField()
    email_configured = serializers.BooleanField()


class ServerView(PublicView):
    """What the sign-in page needs to know."""

    serializer_class = ServerSerializer

    def get(self, request: Request) -> Response:
        features = {"open_sign_up": settings.OPEN_SIGN_UP, "email_configured": settings.EMAIL_CONFIGURED}
        return Response({"version": version("roomwave"), **features})


@request_example("A new name", name="Facilities desk")
class UserSerializer(serializers.ModelSerializer):
    has_password = serializers.BooleanField(source="has_usable_password", read_only=True)

    class Meta:
        model = User
        fields = ["id", "email", "name", "is_staff", "has_password"]
        read_only_fields = ["email", "is_staff"]


class MyOrganisationSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    role = serializers.ChoiceField(Role.choices)
    permissions = serializers.ListField(child=serializers.ChoiceField(Permission.choices))
    sites = serializers.ListField(child=serializers.UUIDField(), allow_null=True, help_text="Null is every site.")


class MeSerializer(serializers.Serializer):
    user = UserSerializer(allow_null=True, help_text="Null when nobody is signed in.")
    organisations = MyOrganisationSerializer(many=True)
    can_create_organisation = serializers.BooleanField()


class UserView(ApiView):
    def require_user(self) -> User:
        if isinstance(self.request.auth, Token):
            raise PermissionDenied("This needs a signed-in person, not a token.")
        if not isinstance(self.request.user, User):
            raise NotAuthenticated
        return self.request.user


def _can_create_organisation(user: User) -> bool:
    return user.is_staff or settings.OPEN_SIGN_UP


class MeView(UserView):
    """The signed-in person and their organisations. With a token: its organisation, and what the token may do."""

    authentication_classes = APP_AUTHENTICATION_CLASSES
    permission_classes = ()
    serializer_class = MeSerializer

    def get(self, request: Request) -> Response:
        user = request.user if isinstance(request.user, User) else None
        profile = {
            "user": user,
            "organisations": self._list_organisations(user) if user else [],
            "can_create_organisation": bool(user and _can_create_organisation(user)),
        }
        return Response(MeSerializer(profile).data)

    @extend_schema(request=UserSerializer)
    def patch(self, request: Request) -> Response:
        serializer = UserSerializer(self.require_user(), request.data, partial=True)
        serializer.is_valid(raise_exception=True)
        serializer.save()
        return self.get(request)

    def _list_organisations(self, user: User) -> list[dict[str, Any]]:
        token = self.request.auth if isinstance(self.request.auth, Token) else None
        memberships = Membership._base_manager.filter(user=user).select_related("organisation")
        if token:
            memberships = memberships.filter(organisation=token.organisation_id)
        rows = []
        for member in memberships.order_by("organisation__name"):
            access = intersect_grants(member, token)
            sites = None if access.site_ids is None else sorted(access.site_ids)
            grant = {"role": member.role, "permissions": sorted(access.permissions), "sites": sites}
            rows.append({"id": member.organisation_id, "name": member.organisation.name, **grant})
        return rows


@request_example("By its name", name="Harbour Estates")
class OrganisationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Organisation
        fields = ["id", "name", "created_at"]


class NewOrganisationView(UserView):
    """Start an organisation, as its owner. Only for whoever runs the server, unless sign-up is open."""

    serializer_class = OrganisationSerializer

    @extend_schema(responses={201: OrganisationSerializer})
    def post(self, request: Request) -> Response:
        user = self.require_user()
        if not _can_create_organisation(user):
            raise PermissionDenied("On this server, only whoever runs it can start an organisation.")
        organisation = members.create_organisation(self.get_validated_data()["name"], user)
        return Response(self.get_serializer(organisation).data, 201)


class OrganisationDetailView(OrganisationView, mixins.RetrieveModelMixin, mixins.UpdateModelMixin):
    model = Organisation
    serializer_class = OrganisationSerializer
    permissions = {"read": Permission.VIEW_PLAN, "patch": Permission.ADMINISTER, "delete": Permission.OWN}

    def get_object(self) -> Organisation:
        return self.organisation

    def get(self, request: Request, **kwargs: Any) -> Response:
        return self.retrieve(request)

    def patch(self, request: Request, **kwargs: Any) -> Response:
        return self.partial_update(request)

    def delete(self, request: Request, **kwargs: Any) -> Response:
        """Delete the organisation with all of its sites, history and files."""
        self.audited = False  # The audit log is deleted with the organisation.
        members.delete_organisation(self.organisation)
        return Response(status=204)
