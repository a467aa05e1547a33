from typing import Any, get_args

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.estimates import RoomState, State
from sites.core.api.errors import Conflict
from sites.core.api.serializers import BoundedList, request_example
from sites.live.estimates import SiteZones
from sites.live.services import feed, positions
from sites.live.services.sensed_zones import SensedZoneHistory
from sites.tenants.access import Permission
from sites.tenants.api.base import SiteView
from sites.tenants.services.audit import record_audit_entry

ESTIMATE_STATES = list(get_args(State))
ROOM_STATES = list(get_args(RoomState))
LIVE_STATUSES = ["live", "silent", "paused", "no_model"]


class FiniteField(serializers.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not abs(value) < 1e11:  # also rejects NaN; 1e11 s is the year 5138
            self.fail("invalid")
        return value


class EstimateSerializer(serializers.Serializer):
    time = serializers.FloatField(help_text="Unix seconds. Rows with the same time are one moment.")
    state = serializers.ChoiceField(ESTIMATE_STATES)
    person = serializers.IntegerField(allow_null=True, help_text="A track number, never an identity.")
    zone = serializers.CharField(allow_null=True)
    zone_id = serializers.UUIDField(allow_null=True)
    floor = serializers.IntegerField(allow_null=True)
    x = serializers.FloatField(allow_null=True)
    y = serializers.FloatField(allow_null=True)
    z = serializers.FloatField(allow_null=True)
    radius = serializers.FloatField(allow_null=True, help_text="Holds the true position nine times in ten.")


class RoomEstimateSerializer(serializers.Serializer):
    time = serializers.FloatField(help_text="Unix seconds.")
    zone = serializers.CharField()
    zone_id = serializers.UUIDField()
    state = serializers.ChoiceField(ROOM_STATES)
    probability = serializers.FloatField(allow_null=True, help_text="That somebody is in. Null without a signal.")
    people = serializers.IntegerField(allow_null=True, help_text="Null if the radios can't count, or it is private.")


class LateRadioSerializer(serializers.Serializer):
    radio = serializers.UUIDField()
    seconds = serializers.FloatField(help_text="How far its packets arrive behind those of the site's other radios.")


class TruePositionSerializer(serializers.Serializer):
    time = FiniteField()
    floor = serializers.IntegerField(min_value=-1000, max_value=1000)
    x = FiniteField()
    y = FiniteField()


@request_example("One position", positions=[{"time": 1800000000.25, "floor": 0, "x": 9.1, "y": 1.4}])
class TruthSerializer(serializers.Serializer):
    positions = BoundedList(child=TruePositionSerializer(), max_length=100)


class LiveSerializer(serializers.Serializer):
    status = serializers.ChoiceField(LIVE_STATUSES)
    drift = serializers.CharField(allow_null=True)
    sensed_zones = serializers.ListField(child=serializers.UUIDField(), help_text="Any other room is unknown.")
    doubtful_zones = serializers.ListField(
        child=serializers.UUIDField(), help_text="Left out of `sensed_zones` for now: `rooms` has their states."
    )
    simulated = serializers.BooleanField()
    estimates = EstimateSerializer(many=True)
    rooms = RoomEstimateSerializer(many=True, help_text="Every room's state at the last moment.")
    delay = serializers.FloatField(allow_null=True, help_text="Seconds from the last moment until it was sent.")
    late_radios = LateRadioSerializer(many=True)
    truth = TruePositionSerializer(allow_null=True)


class PeriodSerializer(serializers.Serializer):
    start = FiniteField(help_text="Unix seconds.")
    end = FiniteField(help_text="Unix seconds.")


class SensedSerializer(PeriodSerializer):
    zones = serializers.ListField(child=serializers.UUIDField())


class PlaybackSerializer(serializers.Serializer):
    estimates = EstimateSerializer(many=True)
    rooms = RoomEstimateSerializer(many=True, help_text="Every room's state, once a second.")
    sensed = SensedSerializer(many=True, help_text="The rooms that were sensed reliably at each time.")
    next = serializers.FloatField(allow_null=True, help_text="The `start` that gives the rest of the period.")


class LiveView(SiteView):
    """The present moment, as the WebSocket sends it."""

    serializer_class = LiveSerializer
    permissions = {"read": Permission.VIEW_USE}

    def get(self, request: Request, **kwargs: Any) -> Response:
        snapshot = feed.get_snapshot(self.site)
        return Response(
            snapshot if self.access.has_permission(Permission.VIEW_POSITIONS) else feed.redact_message(snapshot)
        )


class TruthView(SiteView):
    """Tell a simulated site's maps where the simulated person really is."""

    serializer_class = TruthSerializer
    permissions = {"write": Permission.MANAGE}
    audited = False

    @extend_schema(responses={204: None})
    def post(self, request: Request, **kwargs: Any) -> Response:
        if not self.site.simulated:
            raise Conflict("Only a simulated site has true positions.")
        feed.store_true_positions(self.site, self.get_validated_data()["positions"])
        return Response(status=204)


class PlaybackView(SiteView):
    """Past estimates and room states, at most ten minutes of them at a time. Time without rows is unknown."""

    serializer_class = PlaybackSerializer
    permissions = {"read": Permission.VIEW_POSITIONS}

    @extend_schema(parameters=[PeriodSerializer])
    def get(self, request: Request, **kwargs: Any) -> Response:
        period = PeriodSerializer(data=request.query_params)
        period.is_valid(raise_exception=True)
        start_us, end_us = (round(period.validated_data[bound] * MICROSECONDS_PER_SECOND) for bound in ("start", "end"))
        zones = SiteZones(self.site)
        frames, next_us = positions.read_page(self.site, zones, start_us, end_us)
        record_audit_entry(self.access, "site.playback", self.site, site=self.site.pk, **period.validated_data)
        periods = SensedZoneHistory(self.site).iter_periods(frames, start_us, next_us or end_us)
        return Response(
            {
                "estimates": feed.serialize_frames(frames, zones.names),
                "rooms": feed.serialize_rooms((frame for frame in frames if frame.starts_second), zones.names),
                "sensed": [
                    {"start": start / MICROSECONDS_PER_SECOND, "end": end / MICROSECONDS_PER_SECOND, "zones": zone_ids}
                    for start, end, zone_ids in periods
                ],
                "next": next_us and next_us / MICROSECONDS_PER_SECOND,
            }
        )
