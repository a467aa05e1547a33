"""Schedules the monthly report, and delivers it to each recipient separately."""

import logging
from collections.abc import Collection
from copy import copy
from datetime import date, timedelta
from itertools import groupby
from operator import attrgetter
from uuid import UUID
from zoneinfo import ZoneInfo

from django.core.mail import EmailMessage
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from sites.core.mail import MailError, PermanentMailError, send_email
from sites.occupancy.models import ReportDelivery, Subscription
from sites.occupancy.services.aggregation import Period
from sites.occupancy.services.monthly_email import build_monthly_email, get_previous_month, get_report_url
from sites.tenants.models import Membership
from sites.tenants.roles import Role
from sites.tenants.services.clock import CONFIRMATION_DELAY, read_clock_state

SEND_TIME_OF_DAY = timedelta(hours=6)  # local time
MAX_ATTEMPTS = 72  # one per hour

logger = logging.getLogger(__name__)


def get_due_month(subscription: Subscription) -> Period:
    """Return the latest month whose send date has been reached in the time zones of all the sites."""
    now = timezone.now()
    timezones = [site.tzinfo for site in subscription.list_sites()] or [ZoneInfo("UTC")]
    today = min((now.astimezone(tzinfo) - SEND_TIME_OF_DAY).date() for tzinfo in timezones)
    month = get_previous_month(today)
    return month if today.day >= subscription.day_of_month else get_previous_month(month.start)


@transaction.atomic
def update_subscription(subscription: Subscription, recipients: list[str], day_of_month: int) -> None:
    """Save the settings. Reports start on the next send date, and no month is sent twice."""
    subscription.day_of_month = day_of_month
    subscription.last_month = max(get_due_month(subscription).start, subscription.last_month or date.min)
    subscription.save()
    _set_recipients(subscription, recipients)


def remove_recipient(email: str, site_ids: Collection[UUID]) -> None:
    """Remove the casefolded `email` from every subscription whose report covers one of `site_ids`."""
    subscriptions = Subscription.objects.filter(Q(site__in=site_ids) | Q(building__sites__in=site_ids)).distinct()
    for subscription in subscriptions:
        recipients = [recipient for recipient in subscription.recipients if recipient.casefold() != email]
        if recipients != subscription.recipients:
            _set_recipients(subscription, recipients)


def send_if_due(subscription: Subscription) -> None:
    """Queue the due month's deliveries, and attempt all pending ones."""
    clock_state = read_clock_state()
    if clock_state.offset and clock_state.observed_at - clock_state.jumped_at < CONFIRMATION_DELAY:
        return  # the clock has just jumped, so the due month may be wrong
    _queue_deliveries(subscription, get_due_month(subscription))
    pending_deliveries = list(subscription.deliveries.filter(pending=True))
    for month_start, deliveries in groupby(pending_deliveries, attrgetter("month")):
        email = build_monthly_email(subscription, get_previous_month(month_start + timedelta(days=31)))
        failures = [delivery for delivery in deliveries if not _try_delivery(delivery, email) and not delivery.pending]
        if failures:
            _notify_owners(subscription, email, failures)


def _set_recipients(subscription: Subscription, recipients: list[str]) -> None:
    subscription.recipients = recipients
    subscription.save(update_fields=["recipients"])
    subscription.deliveries.exclude(recipient__in=recipients).delete()


@transaction.atomic
def _queue_deliveries(subscription: Subscription, month: Period) -> None:
    rows = Subscription.objects.filter(id=subscription.id)
    rows.filter(last_month__gt=timezone.now().date()).update(last_month=month.start)  # set while the clock was ahead
    if rows.filter(last_month__lt=month.start).update(last_month=month.start):
        subscription.refresh_from_db(fields=["recipients"])
        subscription.deliveries.filter(pending=False).delete()
        recipients = {recipient.casefold(): recipient for recipient in subscription.recipients}.values()
        for recipient in recipients:
            ReportDelivery.objects.create(subscription=subscription, month=month.start, recipient=recipient)


def _try_delivery(delivery: ReportDelivery, email: EmailMessage) -> bool:
    """Return False if sending failed. A delivery that was cancelled or claimed meanwhile is skipped."""
    rows = ReportDelivery.objects.filter(id=delivery.id)
    if not rows.filter(attempt_count=delivery.attempt_count).update(attempt_count=delivery.attempt_count + 1):
        return True
    email = copy(email)
    email.to = [delivery.recipient]
    try:
        send_email(email)
    except MailError as error:
        delivery.error = str(error)
        delivery.pending = not isinstance(error, PermanentMailError) and delivery.attempt_count + 1 < MAX_ATTEMPTS
        rows.update(error=delivery.error, pending=delivery.pending)
        return False
    rows.delete()
    return True


def _notify_owners(subscription: Subscription, email: EmailMessage, failures: list[ReportDelivery]) -> None:
    body = "\n".join(
        [
            "This monthly report did not reach:\n",
            *(f"{delivery.recipient}: {delivery.error}" for delivery in failures),
            f"\nChange who gets it: {get_report_url(subscription, failures[0].month)}\n",
        ]
    )
    for address in Membership.objects.filter(role=Role.OWNER).values_list("user__email", flat=True):
        try:
            send_email(EmailMessage(f"Not delivered: {email.subject}", body, to=[address]))
        except MailError as error:  # the report's page still lists the failures
            logger.warning("Failed to report undelivered emails of subscription %s: %s", subscription.id, error)
