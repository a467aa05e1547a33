"""Signal handlers that keep rules and brokers consistent with the plan and the members."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.signals import post_delete, pre_delete
from django.dispatch import receiver

from sites.alerts.models import Broker
from sites.alerts.services import deliveries, mqtt, rules
from sites.plans.models import Zone
from sites.tenants.models import tenant_scope
from sites.tenants.signals import site_access_revoked


@receiver(post_delete, sender=Broker)
def handle_broker_deleted(instance: Broker, **kwargs: Any) -> None:
    """A signal also covers cascading deletion through the site, building or organisation."""
    transaction.on_commit(lambda: mqtt.clear_retained_topics(instance))


@receiver(pre_delete, sender=Zone)
def handle_zone_deleted(instance: Zone, **kwargs: Any) -> None:
    with tenant_scope(instance.organisation_id):
        rules.disable_zone_rules(instance)


@receiver(site_access_revoked)
def handle_access_revoked(email: str, site_ids: set[UUID], **kwargs: Any) -> None:
    rules.remove_recipient(email, site_ids)
    deliveries.cancel_pending_emails(email, site_ids)
