from datetime import date
from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from sites.core.api.serializers import BoundedList, TenantRelatedField, TenantSerializer, request_example
from sites.occupancy.models import ReportDelivery, Subscription
from sites.occupancy.services.aggregation import Period
from sites.occupancy.services.reports import UnrankedReason
from sites.plans.models import Zone

MAX_PERIOD_DAYS = 1100
MAX_COMPARED_SITES = 20


class PeriodSerializer(serializers.Serializer):
    start = serializers.DateField(help_text="The first day, in each site's own time zone.")
    end = serializers.DateField(help_text="The last day, which is included.")
    hours = serializers.ChoiceField(
        ["working", "all"], default="working", help_text="`working` also leaves holidays out."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        start, end = attrs["start"], attrs["end"]
        if end < start:
            raise serializers.ValidationError({"end": "The last day lies before the first."})
        if start < date(2000, 1, 1) or end > date(2200, 1, 1):
            raise serializers.ValidationError("Choose days between the years 2000 and 2200.")
        if (end - start).days >= MAX_PERIOD_DAYS:
            raise serializers.ValidationError(f"A report covers at most {MAX_PERIOD_DAYS} days.")
        return attrs | {"period": Period(start, end, attrs["hours"] == "working")}


class SitePeriodSerializer(PeriodSerializer):
    room = TenantRelatedField(queryset=Zone.objects, required=False, help_text="Report on this zone alone.")


class ComparisonSerializer(PeriodSerializer):
    site = BoundedList(child=serializers.UUIDField(), min_length=1, max_length=MAX_COMPARED_SITES)


class TableSerializer(serializers.Serializer):
    by = serializers.ChoiceField(["room", "day"], default="room", help_text="What each row stands for.")


def make_fraction_field(help_text: str) -> serializers.FloatField:
    return serializers.FloatField(allow_null=True, help_text=help_text)


class AttributeSerializer(serializers.Serializer):
    # Fast path for plain attributes: a year's report has thousands, and DRF makes five calls for each.
    def to_representation(self, instance: object) -> dict[str, Any]:
        return {name: getattr(instance, name) for name in self._declared_fields}


class FiguresSerializer(AttributeSerializer):
    """Sums over rooms. Shares run from 0 to 1, and are null where there is nothing to divide by."""

    counted_seconds = serializers.IntegerField(help_text="The chosen hours, from each room's creation up to now.")
    observed_seconds = serializers.IntegerField(help_text="Known to be used or empty.")
    used_seconds = serializers.IntegerField(help_text="At least one person was in the room.")
    visits = serializers.IntegerField()
    dwell_seconds = serializers.FloatField(allow_null=True, help_text="The average length of a visit.")
    utilisation = make_fraction_field(
        "Used, of observed. Null for rooms observed for under half of the time that their site was."
    )
    observed_share = make_fraction_field("Observed, of counted.")


class RoomUseSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="zone.id")
    name = serializers.CharField(source="zone.name")
    site = serializers.UUIDField(source="site.id")
    figures = FiguresSerializer(source="metrics")
    rank = serializers.IntegerField(allow_null=True, help_text="1 is the least used.")
    unranked = serializers.ChoiceField(
        UnrankedReason.choices, source="unranked_reason", allow_null=True, help_text="Why there is no rank."
    )


class SiteUseSerializer(serializers.Serializer):
    id = serializers.UUIDField(source="site.id")
    name = serializers.CharField(source="site.name")
    building = serializers.UUIDField(source="site.building_id")
    building_name = serializers.CharField(source="site.building.name")
    figures = FiguresSerializer(source="metrics")
    uptime = make_fraction_field("The site's state was known, of the unpaused time since its history began.")


class DayUseSerializer(AttributeSerializer):
    date = serializers.DateField()
    counted_seconds = serializers.IntegerField()
    observed_seconds = serializers.IntegerField()
    used_seconds = serializers.IntegerField()
    utilisation = make_fraction_field("Used, of observed. Null if the rooms were mostly unknown.")


class UseReportSerializer(serializers.Serializer):
    simulated = serializers.BooleanField(help_text="Some of the figures come from a simulated site.")
    figures = FiguresSerializer(source="metrics")
    uptime = make_fraction_field("As for a site, over all of them.")
    sites = SiteUseSerializer(many=True)
    rooms = RoomUseSerializer(many=True)
    days = DayUseSerializer(many=True)
    months = DayUseSerializer(many=True, help_text="The sums of `days`. Each `date` is the first of its month.")
    week = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField(allow_null=True)),
        help_text="Utilisation for each weekday, from Monday, and each hour of the local clock.",
    )


class HeatSerializer(serializers.Serializer):
    cell_size = serializers.FloatField(help_text="Metres.")
    cells = serializers.ListField(
        child=serializers.ListField(child=serializers.FloatField(), min_length=4, max_length=4),
        help_text="Floor, x and y of the centre, and seconds spent there.",
    )
    kept_from = serializers.DateField(allow_null=True, help_text="The first day that still has positions.")
    kept_days = serializers.IntegerField(help_text="How long the site keeps positions.")


class DeliveryFailureSerializer(serializers.Serializer):
    recipient = serializers.EmailField()
    month = serializers.DateField(help_text="The first day of the report's month.")
    error = serializers.CharField()
    retrying = serializers.BooleanField(source="pending", help_text="It is tried again every hour.")


@request_example("On the second", recipients=["facilities@example.com"], day_of_month=2)
class SubscriptionSerializer(TenantSerializer):
    recipients = BoundedList(child=serializers.EmailField(), max_length=50, help_text="Empty for nobody.")
    day_of_month = serializers.IntegerField(min_value=1, max_value=28)
    email_configured = serializers.SerializerMethodField(help_text="Whether this server can send mail.")
    failures = serializers.SerializerMethodField(help_text="Whom the latest report has not reached.")

    class Meta:
        model = Subscription
        fields = ["recipients", "day_of_month", "email_configured", "failures"]

    def get_email_configured(self, subscription: Subscription) -> bool:
        return bool(settings.EMAIL_CONFIGURED)

    @extend_schema_field(DeliveryFailureSerializer(many=True))
    def get_failures(self, subscription: Subscription) -> Any:
        deliveries = ReportDelivery.objects.filter(subscription=subscription.pk).exclude(error="")
        return DeliveryFailureSerializer(deliveries, many=True).data
