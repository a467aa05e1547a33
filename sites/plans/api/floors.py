from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from sites.plans import images
from sites.plans.models import Floor, Floorplan
from sites.plans.services import edit_plan, floors
from sites.tenants.api.base import SiteViewSet

from . import serializers
from .plan import FORM_OVERHEAD_BYTES, PERMISSIONS

METRES_PER_UNIT = {"m": 1, "ft": 0.3048}


class IgnoreAcceptNegotiation(DefaultContentNegotiation):
    """Ignores the Accept header: a file response has a fixed content type, and only errors use a renderer."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


class FloorViewSet(
    SiteViewSet,
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
):
    model = Floor
    serializer_class = serializers.FloorSerializer
    permissions = PERMISSIONS
    http_method_names = ["get", "post", "patch", "delete"]
    content_negotiation_class = IgnoreAcceptNegotiation

    def get_queryset(self) -> QuerySet[Floor]:
        return super().get_queryset().select_related("floorplan")

    def perform_create(self, serializer: BaseSerializer[Floor]) -> None:
        with edit_plan(self.site):
            if self.site.floors.filter(level=serializer.validated_data["level"]).exists():
                raise ValidationError({"level": "This site already has a floor on that level."})
            serializer.save(site=self.site)

    def perform_update(self, serializer: BaseSerializer[Floor]) -> None:
        with edit_plan(self.site):
            serializer.save()

    def perform_destroy(self, instance: Floor) -> None:
        floors.remove_floor(instance)

    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY, (200, "image/jpeg"): OpenApiTypes.BINARY})
    @action(detail=True, parser_classes=[MultiPartParser], max_body_bytes=images.MAX_BYTES + FORM_OVERHEAD_BYTES)
    def picture(self, request: Request, **kwargs: Any) -> FileResponse:
        """The floor's picture."""
        return FileResponse(self._get_floorplan().file.open("rb"), headers={"Cache-Control": "private, max-age=600"})

    @extend_schema(request=serializers.FloorplanUploadSerializer, responses=serializers.FloorplanSerializer)
    @picture.mapping.post
    def upload_picture(self, request: Request, **kwargs: Any) -> Response:
        """Set the floor's picture from a PNG, JPEG, WebP, SVG or PDF of up to 25 MB and 80 megapixels."""
        floor = self.get_object()
        upload = self.get_validated_data(serializers.FloorplanUploadSerializer)
        image = images.read_image(upload["file"].read(images.MAX_BYTES + 1), upload["page"])
        return Response(serializers.FloorplanSerializer(floors.set_floorplan(floor, image)).data)

    @extend_schema(responses={204: None})
    @picture.mapping.delete
    def remove_picture(self, request: Request, **kwargs: Any) -> Response:
        floors.remove_floorplan(self.get_object())
        return Response(status=204)

    @action(detail=True, methods=["post"], serializer_class=serializers.FloorplanSerializer)
    def origin(self, request: Request, **kwargs: Any) -> Response:
        """Slide the picture under the rooms, to line it up with them or with another floor."""
        floorplan = self._get_floorplan()
        floorplan.origin = self.get_validated_data(serializers.FloorplanSerializer)["origin"]
        floorplan.save(update_fields=["origin"])
        return Response(serializers.FloorplanSerializer(floorplan).data)

    @extend_schema(request=serializers.ScaleSerializer, responses=serializers.FloorplanSerializer)
    @action(detail=True, methods=["post"])
    def scale(self, request: Request, **kwargs: Any) -> Response:
        """Set the picture's scale from one known length."""
        floorplan = self._get_floorplan()
        reference = self.get_validated_data(serializers.ScaleSerializer)
        metres = reference["length"] * METRES_PER_UNIT[reference["unit"]]
        floors.set_scale(floorplan, reference["start"], reference["end"], metres, reference["with_rooms"])
        return Response(serializers.FloorplanSerializer(floorplan).data)

    def _get_floorplan(self) -> Floorplan:
        floorplan: Floorplan | None = getattr(self.get_object(), "floorplan", None)
        if floorplan is None:
            raise NotFound("This floor has no picture yet.")
        return floorplan
