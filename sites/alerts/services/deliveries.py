"""Delivers alerts by webhook and email. The `Delivery` row is the source of truth; messages only wake a worker."""

import json
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import standardwebhooks
from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q
from django.utils import timezone

from sites.alerts import outbound
from sites.alerts.models import Alert, Delivery, DeliveryStatus, Rule, RuleKind, Webhook
from sites.alerts.threaded_task import threaded_task
from sites.core.mail import MailError, PermanentMailError, send_email
from sites.plans.models import Site

RETRY_DELAYS = [timedelta(seconds=seconds) for seconds in (10, 60, 300, 1800, 7200, 18_000, 36_000)]
LEASE_DURATION = timedelta(minutes=2)  # an attempt whose worker died is retried after this
TEST_MESSAGE = "This is a test. Alerts will arrive like this."


def enqueue_deliveries(alert: Alert, rule: Rule) -> None:
    zone = rule.zone and {"id": str(rule.zone.id), "name": rule.zone.name}
    details = {"id": str(alert.id), "rule": str(rule.id), "kind": alert.kind, "message": alert.message, "zone": zone}
    event = _build_event("alert.raised", alert.site, details)
    webhooks = Webhook.objects.filter(Q(site=None) | Q(site=alert.site), enabled=True)
    deliveries = [Delivery(alert=alert, event=event, webhook=webhook) for webhook in webhooks]
    deliveries += [Delivery(alert=alert, event=event, email=email) for email in rule.emails]
    for delivery in Delivery.objects.bulk_create(deliveries):
        send_delivery.delay_on_commit(str(delivery.id))


def send_test(target: Webhook | Rule) -> list[Delivery]:
    """Synchronously attempt one test delivery to a webhook, or to each email address of a rule."""
    event = _build_event("test", target.site, {"message": TEST_MESSAGE})
    if isinstance(target, Webhook):
        deliveries = [Delivery(event=event, webhook=target, next_attempt_at=None)]
    else:
        deliveries = [Delivery(event=event, email=email, next_attempt_at=None) for email in target.emails]
    for delivery in Delivery.objects.bulk_create(deliveries):
        _try_delivery(delivery)
    return deliveries


@threaded_task(Delivery)
def send_delivery(delivery: Delivery) -> None:
    now = timezone.now()
    if Delivery.objects.filter(id=delivery.id, next_attempt_at__lte=now).update(next_attempt_at=now + LEASE_DURATION):
        _try_delivery(delivery)


def cancel_pending_emails(email: str, site_ids: set[UUID]) -> None:
    pending = Delivery.objects.filter(status=DeliveryStatus.PENDING, email__iexact=email, alert__site__in=site_ids)
    for delivery in pending:
        _record_attempt(delivery, DeliveryStatus.FAILED, "Not sent: this person no longer has access to the site.")


def format_site_name(name: str, building_name: str, is_simulated: bool) -> str:
    return f"{name}, {building_name}{' (simulated)' * is_simulated}"


def _build_event(event_type: str, site: Site | None, data: dict[str, Any]) -> dict[str, Any]:
    site_data = site and {
        "id": str(site.id),
        "name": site.name,
        "building": site.building.name,
        "simulated": site.simulated,
        "url": f"{settings.PUBLIC_URL}/sites/{site.id}/alerts",
    }
    return {"type": event_type, "timestamp": timezone.now().isoformat(), "data": data | {"site": site_data}}


def _try_delivery(delivery: Delivery) -> None:
    status, retry_at, attempt_count = DeliveryStatus.DELIVERED, None, len(delivery.attempts)
    try:
        result = _post_webhook(delivery, delivery.webhook) if delivery.webhook else _send_email(delivery)
    except outbound.DeliveryError as error:
        status, result = DeliveryStatus.FAILED, str(error)
        if (
            delivery.alert_id
            and attempt_count < len(RETRY_DELAYS)
            and not isinstance(error, outbound.PermanentDeliveryError)
        ):
            status, retry_at = DeliveryStatus.PENDING, timezone.now() + RETRY_DELAYS[attempt_count]
    _record_attempt(delivery, status, result, retry_at)


def _record_attempt(delivery: Delivery, status: DeliveryStatus, result: str, retry_at: datetime | None = None) -> None:
    delivery.status, delivery.next_attempt_at = status, retry_at
    delivery.attempts.append({"time": timezone.now().isoformat(), "result": result})
    # The status filter keeps an attempt in progress from reviving a delivery that was cancelled meanwhile.
    pending = Delivery.objects.filter(id=delivery.id, status=DeliveryStatus.PENDING)
    pending.update(status=status, next_attempt_at=retry_at, attempts=delivery.attempts)


def _post_webhook(delivery: Delivery, webhook: Webhook) -> str:
    if delivery.alert_id and not webhook.enabled:
        raise outbound.PermanentDeliveryError("The webhook is switched off.")
    message_id, now, body = f"msg_{delivery.id.hex}", timezone.now(), json.dumps(delivery.event)
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Roomwave",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": standardwebhooks.Webhook(webhook.secret).sign(message_id, now, body),
    }
    status = outbound.post_request(webhook.url, body, headers)
    if status == 410:
        raise outbound.PermanentDeliveryError("The server answered 410: it wants no more.")
    if 300 <= status < 400:
        raise outbound.DeliveryError(
            f"The server answered {status}. Redirects are not followed: use the final address."
        )
    if not 200 <= status < 300:
        raise outbound.DeliveryError(f"The server answered {status}.")
    return f"The server answered {status}."


def _send_email(delivery: Delivery) -> str:
    if not settings.EMAIL_CONFIGURED:
        raise outbound.PermanentDeliveryError("This server cannot send email yet. Whoever runs it can set EMAIL_URL.")
    data = delivery.event["data"]
    site = data["site"]
    event_label = RuleKind(data["kind"]).label if "kind" in data else "Test"
    location = format_site_name(site["name"], site["building"], site["simulated"])
    subject = " ".join(f"[Roomwave] {event_label}: {location}".split())
    body = f"{data['message']}\n\n{location}\nSee this site's alerts, or change who gets them: {site['url']}\n"
    try:
        send_email(EmailMessage(subject, body, to=[delivery.email], headers={"Auto-Submitted": "auto-generated"}))
    except PermanentMailError as error:
        raise outbound.PermanentDeliveryError(str(error)) from None
    except MailError as error:
        raise outbound.DeliveryError(str(error)) from None
    return "The mail server took it."
