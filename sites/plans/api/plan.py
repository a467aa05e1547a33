"""Endpoints for the whole plan, and for its individual elements: zones, doors and radios."""

from typing import Any, ClassVar
from uuid import uuid4

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from sites.plans.geojson.files import MAX_BYTES
from sites.plans.models import Door, Radio, Zone
from sites.plans.services import geojson, update_plan
from sites.plans.validation import find_zone_errors
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteView, SiteViewSet
from sites.tenants.services.audit import audit_row_changes

from . import serializers

PERMISSIONS = {"read": Permission.VIEW_PLAN, "write": Permission.MANAGE}
FORM_OVERHEAD_BYTES = 10_000
AUDITED_ZONE_FIELDS = ("name", "private")


class PlanView(SiteView):
    permissions = PERMISSIONS
    serializer_class = serializers.PlanSerializer

    def get(self, request: Request, **kwargs: Any) -> Response:
        """The site's floors, rooms, doors and radios, in metres with y pointing up the plan."""
        plan = {
            "revision": self.site.plan_revision,
            "floors": self.site.floors.select_related("floorplan"),
            "zones": self.site.zones.all(),
            "doors": self.site.doors.select_related("zone", "other_zone"),
            "radios": self.site.radios.all(),
        }
        return Response(self.get_serializer(plan).data)

    @extend_schema(request=serializers.PlanChangeSerializer, responses={200: serializers.PlanSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Make several changes, all or none. A part with a known id is replaced, and one with a new id is added."""
        with audit_row_changes(self.access, self.site.zones.all(), AUDITED_ZONE_FIELDS):
            update_plan(self.site, **self.get_validated_data(serializers.PlanChangeSerializer))
        return self.get(request)


class PlanCheckView(SiteView):
    permissions = {"post": Permission.MANAGE}
    audited = False
    pagination_class = None
    filter_backends = []

    @extend_schema(request=serializers.PlanDraftSerializer, responses=serializers.PlanProblemSerializer(many=True))
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Say what is wrong with these rooms, such as crossed walls or overlaps. Nothing is saved."""
        zones = [Zone(**fields) for fields in self.get_validated_data(serializers.PlanDraftSerializer)["zones"]]
        return Response(serializers.PlanProblemSerializer(find_zone_errors(zones), many=True).data)


class GeoJsonView(SiteView):
    permissions = PERMISSIONS
    parser_classes = [MultiPartParser]
    max_body_bytes = MAX_BYTES + FORM_OVERHEAD_BYTES

    @extend_schema(responses={(200, "application/geo+json"): OpenApiTypes.OBJECT})
    def get(self, request: Request, **kwargs: Any) -> Response:
        """The rooms, doors and radios as GeoJSON, in the plan's metres."""
        disposition = {"Content-Disposition": 'attachment; filename="plan.geojson"'}
        return Response(geojson.export_geojson(self.site), content_type="application/geo+json", headers=disposition)

    @extend_schema(request=serializers.UploadSerializer, responses=serializers.GeoJsonImportSerializer)
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Add a GeoJSON file or an IMDF zip of up to 2 MB. Rooms with a known name and floor are updated."""
        file = self.get_validated_data(serializers.UploadSerializer)["file"]
        with audit_row_changes(self.access, self.site.zones.all(), AUDITED_ZONE_FIELDS):
            return Response(geojson.import_geojson(self.site, file.read(MAX_BYTES + 1), file.name))


class PlanElementViewSet(
    SiteViewSet,
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
):
    permissions = PERMISSIONS
    http_method_names = ["get", "post", "patch", "delete"]
    element_kind: ClassVar[str]

    def perform_create(self, serializer: BaseSerializer[Any]) -> None:
        element_id = serializer.instance.id if serializer.instance else uuid4()
        changes: dict[str, Any] = {self.element_kind: [{**serializer.validated_data, "id": element_id}]}
        update_plan(self.site, **changes)
        serializer.instance = self.get_queryset().get(pk=element_id)

    perform_update = perform_create

    def perform_destroy(self, instance: Any) -> None:
        update_plan(self.site, removed=[instance.id])


class ZoneViewSet(PlanElementViewSet):
    """Rooms and stairs. Renaming one keeps its labels and history; deleting it deletes them."""

    model = Zone
    serializer_class = serializers.ZoneSerializer
    element_kind = "zones"


class DoorViewSet(PlanElementViewSet):
    """A door whose position is in a wall joins the rooms on its two sides, and follows when they change."""

    model = Door
    serializer_class = serializers.DoorSerializer
    element_kind = "doors"

    def get_queryset(self) -> QuerySet[Door]:
        return super().get_queryset().select_related("zone", "other_zone")


class RadioViewSet(PlanElementViewSet):
    """Access points (transmitters), receivers, and mesh nodes (transceivers), which both send and receive."""

    model = Radio
    serializer_class = serializers.RadioSerializer
    element_kind = "radios"
