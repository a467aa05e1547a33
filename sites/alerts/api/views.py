from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from sites.alerts.models import Alert, Broker, Delivery, DeliveryStatus, Rule, RuleKind, Webhook
from sites.alerts.services import mqtt, rules
from sites.alerts.services.deliveries import send_test
from sites.alerts.tasks import publish_broker
from sites.tenants.access import Permission
from sites.tenants.api.base import OrganisationViewSet, SiteViewSet

from .serializers import (
    AlertSerializer,
    BrokerSerializer,
    DeliverySerializer,
    NewWebhookSerializer,
    RuleSerializer,
    WebhookSerializer,
)

MANAGE_PERMISSIONS = {"read": Permission.MANAGE, "write": Permission.MANAGE}
ADMINISTER_PERMISSIONS = {"read": Permission.ADMINISTER, "write": Permission.ADMINISTER}


class CrudMixin(
    mixins.ListModelMixin,
    mixins.CreateModelMixin,
    mixins.RetrieveModelMixin,
    mixins.UpdateModelMixin,
    mixins.DestroyModelMixin,
):
    pass


class RuleViewSet(SiteViewSet, CrudMixin):
    """What a site raises alerts for."""

    model = Rule
    permissions = MANAGE_PERMISSIONS
    serializer_class = RuleSerializer

    def perform_update(self, serializer: BaseSerializer[Rule]) -> None:
        was_enabled = serializer.instance and serializer.instance.enabled
        rule = serializer.save(**({} if was_enabled else {"watching_since": timezone.now()}))
        if not rule.enabled:
            rules.end_open_alerts(rule)

    def perform_destroy(self, instance: Rule) -> None:
        rules.end_open_alerts(instance)
        instance.delete()

    @extend_schema(request=None, responses=DeliverySerializer(many=True))
    @action(detail=True, methods=["post"], pagination_class=None)
    def test(self, request: Request, **kwargs: Any) -> Response:
        """Send a test to the rule's email addresses."""
        return Response(DeliverySerializer(send_test(self.get_object()), many=True).data)


class AlertFilter(filters.FilterSet):
    kind = filters.ChoiceFilter(choices=RuleKind.choices)
    open = filters.BooleanFilter("ended_at", "isnull", help_text="Whether it still lasts.")


class AlertViewSet(SiteViewSet, mixins.ListModelMixin):
    """A site's alerts, newest first, each with its deliveries."""

    model = Alert
    permissions = MANAGE_PERMISSIONS
    serializer_class = AlertSerializer
    filterset_class = AlertFilter

    def get_queryset(self) -> QuerySet[Alert]:
        return super().get_queryset().prefetch_related("deliveries__webhook")


class WebhookViewSet(OrganisationViewSet, CrudMixin):
    """Addresses that alerts are posted to. The signing secret is shown once, on creation."""

    model = Webhook
    permissions = ADMINISTER_PERMISSIONS

    def get_queryset(self) -> QuerySet[Webhook]:
        return super().get_queryset().select_related("site")

    def get_serializer_class(self) -> type[WebhookSerializer]:
        return NewWebhookSerializer if self.action == "create" else WebhookSerializer

    @extend_schema(request=None, responses=DeliverySerializer)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, **kwargs: Any) -> Response:
        """Post a test event, and wait for the answer."""
        return Response(DeliverySerializer(send_test(self.get_object())[0]).data)


class DeliveryFilter(filters.FilterSet):
    webhook = filters.UUIDFilter()
    status = filters.ChoiceFilter(choices=DeliveryStatus.choices)


class DeliveryViewSet(OrganisationViewSet, mixins.ListModelMixin):
    """The log of everything sent to webhooks and by email, newest first."""

    model = Delivery
    permissions = ADMINISTER_PERMISSIONS
    serializer_class = DeliverySerializer
    filterset_class = DeliveryFilter

    def get_queryset(self) -> QuerySet[Delivery]:
        return super().get_queryset().select_related("webhook")


class BrokerViewSet(OrganisationViewSet, CrudMixin):
    """MQTT brokers that are told which rooms are occupied."""

    model = Broker
    permissions = ADMINISTER_PERMISSIONS
    serializer_class = BrokerSerializer

    def get_queryset(self) -> QuerySet[Broker]:
        return super().get_queryset().select_related("site")

    def perform_create(self, serializer: BaseSerializer[Broker]) -> None:
        publish_broker.delay_on_commit(str(serializer.save().id))

    def perform_update(self, serializer: BaseSerializer[Broker]) -> None:
        broker, changes = serializer.instance, serializer.validated_data
        if broker and (changes.get("host", broker.host), changes.get("port", broker.port)) != (
            broker.host,
            broker.port,
        ):
            mqtt.clear_retained_topics(broker)
        self.perform_create(serializer)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def test(self, request: Request, **kwargs: Any) -> Response:
        """Publish now. `error` tells how it went."""
        broker = self.get_object()
        mqtt.publish_all(broker)
        return Response(self.get_serializer(broker).data)
