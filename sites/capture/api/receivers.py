"""API for a site's receivers: link health, motion levels and matching."""

from typing import Any

from django.db import transaction
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from capture_agent.health import STATES
from sites.capture.models import Receiver
from sites.capture.services import health, matching, motion, receivers
from sites.core.api.serializers import TenantRelatedField, request_example
from sites.plans.models import Radio
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteView, SiteViewSet

from .agent_serializers import StreamReportSerializer

PERMISSIONS = {"read": Permission.VIEW_PLAN, "write": Permission.MANAGE}


class LinkSerializer(serializers.Serializer):
    transmitter = serializers.CharField(source="stream.transmitter", help_text="Its MAC address, or blank if unnamed.")
    radio = serializers.UUIDField(
        source="transmitter.pk", allow_null=True, help_text="The radio on the plan that has this MAC address."
    )
    name = serializers.CharField(source="transmitter.name", allow_null=True)
    state = serializers.ChoiceField(STATES)
    diagnosis = serializers.CharField()
    packet_rate = serializers.FloatField(help_text="Packets a second.")
    longest_gap_s = serializers.FloatField(source="stream.longest_gap_s")
    rssi = serializers.FloatField(source="stream.rssi", allow_null=True, help_text="Mean, in dBm.")


class LinkMotionSerializer(serializers.Serializer):
    radio = serializers.UUIDField(source="radio_id", help_text="The receiving radio.")
    transmitter = serializers.CharField(help_text="The sender's MAC address, or blank if unnamed.")
    level = serializers.FloatField(help_text="From 0 (still) to 1, over the last second of packets.")


class ReceiverSerializer(serializers.Serializer):
    """Figures are over the last ten seconds that its agent reported, and are those of its busiest link."""

    id = serializers.UUIDField(source="receiver.pk")
    agent = serializers.UUIDField(source="receiver.agent_id")
    hardware_id = serializers.CharField(source="receiver.hardware_id")
    attached_to = serializers.CharField(source="report.source", help_text="The port, socket or file it is read from.")
    radio = serializers.UUIDField(source="radio.pk", help_text="The radio on the plan that it is assigned to.")
    name = serializers.CharField(source="radio.name")
    placed = serializers.BooleanField(source="is_placed")
    state = serializers.ChoiceField(STATES)
    diagnosis = serializers.CharField()
    last_seen = serializers.DateTimeField(allow_null=True, help_text="When its last packet came.")
    packet_rate = serializers.FloatField(help_text="Packets a second.")
    longest_gap_s = serializers.FloatField(source="stream.longest_gap_s", allow_null=True)
    rssi = serializers.FloatField(source="stream.rssi", allow_null=True, help_text="Mean, in dBm.")
    channel = serializers.IntegerField(allow_null=True)
    skipped = serializers.IntegerField(source="report.skipped", help_text="Damaged records since its agent started.")
    transmitter = serializers.CharField(help_text="The pinned MAC address, or blank.")
    links = LinkSerializer(
        many=True,
        help_text="One for each transmitter on the plan that it hears. If it is pinned, only that one. "
        "If it hears none with a known MAC address, its busiest transmitter.",
    )
    streams = StreamReportSerializer(source="report.streams", many=True, help_text="By packet rate, descending.")


@request_example("Pin a transmitter", transmitter="1a:00:00:00:00:00")
class ReceiverChangeSerializer(serializers.Serializer):
    radio = TenantRelatedField(
        queryset=Radio.objects, help_text="Assign it to this radio, replacing the radio's current device."
    )
    transmitter = serializers.RegexField(
        r"^([0-9A-Fa-f]{2}([:-][0-9A-Fa-f]{2}){5})?$",
        allow_blank=True,
        error_messages={"invalid": "This is not a MAC address such as 1a:00:00:00:00:00."},
        help_text="Listen to this MAC address alone, from the next training on. Blank removes the pin.",
    )


@request_example("The right place", radio="7d0f6c1e-3b52-4a86-9d41-52c8e1a07b93")
class ReceiverSwapSerializer(serializers.Serializer):
    radio = TenantRelatedField(queryset=Radio.objects, help_text="The place where the device has been all along.")


class LinkMotionView(SiteView):
    """How much each link's signal is changing now. Waving at a board raises its links. Needs no trained model."""

    serializer_class = LinkMotionSerializer
    permissions = {"read": Permission.MANAGE}
    pagination_class = None
    filter_backends = ()

    @extend_schema(responses=LinkMotionSerializer(many=True))
    def get(self, request: Request, **kwargs: Any) -> Response:
        return Response(self.get_serializer(motion.measure_link_motion(self.site), many=True).data)


class ReceiverViewSet(SiteViewSet):
    """The devices attached to agents, with the health of each link."""

    model = Receiver
    serializer_class = ReceiverSerializer
    permissions = PERMISSIONS

    def get_queryset(self) -> Any:
        return super().get_queryset().exclude(agent=None)

    def list(self, request: Request, **kwargs: Any) -> Response:
        links: Any = health.list_link_health(self.site)
        page: Any = self.paginate_queryset(links)
        return self.get_paginated_response(ReceiverSerializer(page, many=True).data)

    def retrieve(self, request: Request, **kwargs: Any) -> Response:
        return Response(ReceiverSerializer(health.get_link_health(self.get_object())).data)

    @extend_schema(request=ReceiverChangeSerializer)
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Replace a radio's hardware, or pin a transmitter. A receiver that leaves a placed radio gets a new id."""
        receiver = self.get_object()
        serializer = ReceiverChangeSerializer(data=request.data, partial=True, context=self.get_serializer_context())
        serializer.is_valid(raise_exception=True)
        with transaction.atomic():
            if "radio" in serializer.validated_data:
                receiver = matching.move_receiver(receiver, serializer.validated_data["radio"])
            if "transmitter" in serializer.validated_data:
                mac = serializer.validated_data["transmitter"].lower().replace("-", ":")
                receivers.pin_transmitter(receiver.radio, mac)
        return Response(ReceiverSerializer(health.get_link_health(receiver)).data)

    @extend_schema(request=ReceiverSwapSerializer)
    @action(detail=True, methods=["post"])
    def swap(self, request: Request, **kwargs: Any) -> Response:
        """Correct a wrong match. The device takes its recorded signal along, so the walks stay valid.

        A device that is assigned to `radio` gets this device's previous radio in the same way.
        """
        receiver = matching.swap_receiver(self.get_object(), self.get_validated_data(ReceiverSwapSerializer)["radio"])
        return Response(ReceiverSerializer(health.get_link_health(receiver)).data)
