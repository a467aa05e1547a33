import time
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from sites.labeling.services.coverage import get_coverage, get_signal_status
from sites.labeling.services.phone import create_phone_link
from sites.labeling.services.sessions import confirm_radio_positions
from sites.labeling.services.survey import generate_survey_points
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteView

from . import serializers


class CoverageView(SiteView):
    permissions = {"get": Permission.VIEW_PLAN}
    serializer_class = serializers.CoverageSerializer

    def get(self, request: Request, **kwargs: Any) -> Response:
        """How much is labelled in each room, the open session included, and whether CSI is arriving."""
        live_fields = {"signal": get_signal_status(self.site), "server_time": time.time()}
        return Response(self.get_serializer(vars(get_coverage(self.site)) | live_fields).data)


class SurveyPointsView(SiteView):
    permissions = {"get": Permission.LABEL}
    pagination_class = None
    filter_backends = []

    @extend_schema(responses=serializers.SurveyPointSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Where to stand in a survey, in walking order."""
        return Response(serializers.SurveyPointSerializer(generate_survey_points(self.site), many=True).data)


class UnlabelledRecordingsView(SiteView):
    permissions = {"get": Permission.LABEL}
    pagination_class = None
    filter_backends = []

    @extend_schema(responses=serializers.UnlabelledRecordingSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        """Recordings made from uploaded files that have no label session yet."""
        unlabelled = self.site.recordings.filter(imported=True).exclude(
            pk__in=self.site.label_sessions.values("recording")
        )
        return Response(serializers.UnlabelledRecordingSerializer(unlabelled, many=True).data)


class PhoneLinkView(SiteView):
    permissions = {"post": Permission.LABEL}

    @extend_schema(request=None, responses={201: serializers.PhoneLinkSerializer})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """A link that lets a phone label this site for twelve hours. It needs a signed-in person."""
        return Response(
            serializers.PhoneLinkSerializer(create_phone_link(self.site, self.require_user())).data, status=201
        )


class ConfirmRadioPositionsView(SiteView):
    permissions = {"post": Permission.MANAGE}

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, **kwargs: Any) -> Response:
        """Say that the radios' last move only corrected the plan, so that the sessions before it count again."""
        confirm_radio_positions(self.site)
        return Response(status=204)
