"""Opens and ends alerts from condition results: one alert per event, however often the rule is checked."""

from collections.abc import Iterator
from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from sites.alerts.models import Alert, Delivery, Rule, RuleKind
from sites.alerts.services.conditions import evaluate_rule
from sites.alerts.services.deliveries import enqueue_deliveries
from sites.plans.models import Site, Zone
from sites.tenants.services.clock import get_retention_cutoff

SENSING_RULE_KINDS = {RuleKind.OUTSIDE_HOURS, RuleKind.NO_MOVEMENT, RuleKind.RADIO_SILENT}
TEST_DELIVERY_RETENTION = timedelta(days=30)


def check_rule(rule: Rule) -> None:
    if rule.site.paused and rule.kind in SENSING_RULE_KINDS:
        # The rule starts afresh when sensing resumes: paused time is not silence, and the next visit is a new event.
        Rule.objects.filter(id=rule.id).update(watching_since=timezone.now())
        end_open_alerts(rule)
    elif any(_iter_changed_alerts(rule)):  # most checks change nothing, and need no lock
        with transaction.atomic():
            if locked_rule := Rule.objects.select_for_update(of=["self"]).filter(id=rule.id, enabled=True).first():
                for alert in list(_iter_changed_alerts(locked_rule)):
                    is_new = alert._state.adding
                    alert.save()
                    if is_new:
                        enqueue_deliveries(alert, locked_rule)


def _iter_changed_alerts(rule: Rule) -> Iterator[Alert]:
    now = timezone.now()
    result, alerted_subjects = evaluate_rule(rule, now), set()
    for alert in Alert.objects.filter(site=rule.site, rule=rule, ended_at=None):
        remaining = [subject for subject in alert.subjects if subject in result.triggered or subject in result.ongoing]
        alerted_subjects.update(remaining)
        if remaining != alert.subjects:
            alert.subjects, alert.ended_at = remaining, None if remaining else now
            yield alert
    if new_subjects := [subject for subject in result.triggered if subject not in alerted_subjects]:
        yield Alert(
            site=rule.site,
            rule=rule,
            kind=rule.kind,
            subjects=new_subjects,
            message=result.format_message(new_subjects),
            raised_at=now,
        )


def end_open_alerts(rule: Rule) -> None:
    """End the open alerts of a `rule` that is paused, disabled or about to be deleted."""
    Alert.objects.filter(rule=rule, ended_at=None).update(ended_at=timezone.now())


def disable_zone_rules(zone: Zone) -> None:
    """Disable the rules of a `zone` that is about to be deleted, and keep them for the user to reassign."""
    for rule in Rule.objects.filter(zone=zone):
        Rule.objects.filter(id=rule.id).update(enabled=False, deleted_zone_name=zone.name)
        end_open_alerts(rule)


def remove_recipient(email: str, site_ids: set[UUID]) -> None:
    """Remove the case-folded `email` from the rules of these sites."""
    for rule in Rule.objects.filter(site__in=site_ids):
        if (emails := [address for address in rule.emails if address.casefold() != email]) != rule.emails:
            Rule.objects.filter(id=rule.id).update(emails=emails)


def delete_expired_alerts(site: Site) -> None:
    """Alerts reveal when rooms were used, so they share the retention of the occupancy history."""
    cutoff = get_retention_cutoff(timedelta(days=site.history_retention_days))
    Alert.objects.filter(site=site, ended_at__lt=cutoff).delete()
    Delivery.objects.filter(alert=None, created_at__lt=get_retention_cutoff(TEST_DELIVERY_RETENTION)).delete()
