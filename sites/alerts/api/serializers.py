import re
from copy import copy
from ipaddress import ip_address
from typing import Any

import httpx
from rest_framework import serializers

from sites.alerts.models import Alert, Broker, Delivery, Rule, RuleKind, Webhook
from sites.core.api.serializers import BoundedList, TenantSerializer, request_example
from sites.occupancy.schedule import DAY_S, WeeklySchedule

WEEK_MINUTES = 7 * 24 * 60
DEFAULT_MINUTES = {RuleKind.NO_MOVEMENT: 240, RuleKind.RADIO_SILENT: 5}


@request_example("Anyone in after work", kind="outside_hours", emails=["security@example.com"])
class RuleSerializer(TenantSerializer):
    minutes = serializers.IntegerField(
        min_value=0,
        max_value=WEEK_MINUTES,
        required=False,
        help_text="How long it must last. Unless given: 240 for `no_movement`, 5 for `radio_silent`, otherwise 0.",
    )
    weekdays = BoundedList(
        child=serializers.IntegerField(min_value=1, max_value=7),
        max_length=7,
        allow_null=True,
        required=False,
        help_text="With `start` and `end`, the rule's own hours; Monday is 1. "
        "Null means the site's working hours for `outside_hours`, and always for `no_movement`.",
    )
    emails = BoundedList(child=serializers.EmailField(), max_length=20, required=False)

    class Meta:
        model = Rule
        fields = ["id", "kind", "zone", "deleted_zone_name", "minutes", "weekdays", "start", "end", "emails", "enabled"]
        extra_kwargs = {
            "zone": {"help_text": "Null for the whole site."},
            "deleted_zone_name": {"help_text": "Its room, if that was deleted. The rule is off until `zone` is set."},
        }

    def validate_kind(self, kind: str) -> str:
        if self.instance and kind != self.instance.kind:
            raise serializers.ValidationError("A rule keeps its kind. Add a new rule instead.")
        return kind

    def validate_emails(self, emails: list[str]) -> list[str]:
        return list({email.casefold(): email for email in emails}.values())

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if not self.instance:
            attrs.setdefault("minutes", DEFAULT_MINUTES.get(attrs["kind"], 0))
        if "zone" in attrs:
            attrs["deleted_zone_name"] = ""
        rule = copy(self.instance) or Rule()
        for name, value in attrs.items():
            setattr(rule, name, value)
        if rule.enabled and rule.deleted_zone_name:
            raise serializers.ValidationError({"zone": f"“{rule.deleted_zone_name}” was deleted. Choose another room."})
        if rule.zone and rule.kind not in (RuleKind.OUTSIDE_HOURS, RuleKind.NO_MOVEMENT):
            raise serializers.ValidationError({"zone": "This kind of rule covers the whole site."})
        if rule.kind in DEFAULT_MINUTES and not rule.minutes:
            raise serializers.ValidationError({"minutes": "Give at least one minute."})
        if rule.kind == RuleKind.NO_MOVEMENT and rule.weekdays is not None:
            if not rule.weekdays:
                raise serializers.ValidationError({"weekdays": "Choose at least one day."})
            if 0 < WeeklySchedule(rule.weekdays, rule.start, rule.end).duration_s % DAY_S <= rule.minutes * 60:
                raise serializers.ValidationError({"minutes": "This must be shorter than the hours that are watched."})
        return attrs


class AttemptSerializer(serializers.Serializer):
    time = serializers.DateTimeField()
    result = serializers.CharField()


class DeliverySerializer(TenantSerializer):
    to = serializers.CharField(source="__str__", help_text="The email address, or the webhook's name.")
    message = serializers.CharField(source="event.data.message")
    attempts = AttemptSerializer(many=True)

    class Meta:
        model = Delivery
        fields = read_only_fields = [
            *("id", "alert", "webhook", "to", "message"),
            *("status", "attempts", "next_attempt_at", "created_at"),
        ]


class AlertSerializer(TenantSerializer):
    deliveries = DeliverySerializer(many=True)

    class Meta:
        model = Alert
        fields = read_only_fields = ["id", "site", "rule", "kind", "message", "raised_at", "ended_at", "deliveries"]


class TargetSerializer(TenantSerializer):
    site_name = serializers.CharField(source="site.name", read_only=True, allow_null=True)


@request_example("For every site", name="Help desk", url="https://hooks.example/roomwave")
class WebhookSerializer(TargetSerializer):
    class Meta:
        model = Webhook
        fields = ["id", "name", "url", "site", "site_name", "enabled"]
        extra_kwargs = {"site": {"help_text": "Null for the alerts of every site."}}

    def validate_url(self, text: str) -> str:
        try:
            url = httpx.URL(text)
            if url.scheme in ("http", "https") and url.host and 0 < (url.port or 1) < 2**16:
                validate_host(url.raw_host.decode())
                return text
        except httpx.InvalidURL, ValueError:
            pass
        raise serializers.ValidationError("Give a web address, such as https://example.com/roomwave.")


class NewWebhookSerializer(WebhookSerializer):
    class Meta(WebhookSerializer.Meta):
        fields = [*WebhookSerializer.Meta.fields, "secret"]


def validate_host(host: str) -> None:
    try:
        ip_address(host)
    except ValueError:
        if not re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", host):
            raise serializers.ValidationError("Give a name or address alone, such as mqtt.example.com.") from None


@request_example("With TLS", host="mqtt.example", username="roomwave", password="secret")
class BrokerSerializer(TargetSerializer):
    port = serializers.IntegerField(min_value=1, max_value=65_535, required=False)
    discovery_prefix = serializers.RegexField(
        r"^[A-Za-z0-9_-]+(/[A-Za-z0-9_-]+)*$",
        max_length=100,
        required=False,
        error_messages={"invalid": "Use letters, digits, - and _, with / between levels."},
    )

    class Meta:
        model = Broker
        fields = [
            *("id", "site", "site_name", "host", "port", "tls", "username", "password", "discovery_prefix"),
            *("published_at", "error"),
        ]
        extra_kwargs = {
            "site": {"help_text": "Null for the rooms of every site."},
            "host": {"validators": [validate_host]},
            "password": {"write_only": True, "trim_whitespace": False},
            "error": {"help_text": "Why the latest attempt to publish failed; blank if it worked."},
        }

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if self.instance and attrs.get("host", self.instance.host) != self.instance.host:
            attrs.setdefault("password", "")  # never send a stored password to another host
        return attrs
