"""Renders the monthly report as an email."""

from datetime import date, timedelta

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string

from sites.occupancy.models import Subscription
from sites.occupancy.services.aggregation import Period
from sites.occupancy.services.csv_export import render_rooms_csv
from sites.occupancy.services.history import aggregate_pending_rows
from sites.occupancy.services.reports import UsageMetrics, build_report


def get_previous_month(day: date) -> Period:
    end = day.replace(day=1) - timedelta(days=1)
    return Period(end.replace(day=1), end)


def get_report_url(subscription: Subscription, month_start: date) -> str:
    page_path = (
        f"sites/{subscription.site_id}/reports/monthly"
        if subscription.site_id
        else f"organisations/{subscription.organisation_id}/buildings/{subscription.building_id}/monthly"
    )
    return f"{settings.PUBLIC_URL}/{page_path}?month={month_start:%Y-%m}"


def build_monthly_email(subscription: Subscription, month: Period) -> EmailMultiAlternatives:
    """Return the email, without a recipient."""
    sites = subscription.list_sites()
    for site in sites:
        aggregate_pending_rows(site)
    current, previous = build_report(sites, month), build_report(sites, get_previous_month(month.start))
    previous_by_zone = {room.zone.id: _format_metrics(room.metrics) for room in previous.rooms}
    title = " ".join(f"{subscription}: room use in {month.start:%B %Y}{' (simulated)' * current.simulated}".split())
    current_summary, previous_summary = (
        {**_format_metrics(report.metrics), "Sensor uptime": _format_percent(report.uptime)}
        for report in (current, previous)
    )
    context = {
        "title": title,
        "months": [f"{report.period.start:%B}" for report in (current, previous)],
        "summary": [(term, current_summary[term], previous_summary[term]) for term in current_summary],
        "rooms": [
            (room, _format_metrics(room.metrics), previous_by_zone.get(room.zone.id, _format_metrics(UsageMetrics())))
            for room in sorted(current.rooms, key=lambda room: (room.rank is None, room.rank))
        ],
        "several_sites": len(sites) > 1,
        "link": get_report_url(subscription, month.start),
    }
    email = EmailMultiAlternatives(title, render_to_string("occupancy/monthly.txt", context))
    email.attach_alternative(render_to_string("occupancy/monthly.html", context), "text/html")
    email.attach(f"room-use-{month.start:%Y-%m}.csv", render_rooms_csv(current), "text/csv")
    return email


def _format_percent(fraction: float | None) -> str:
    return "no data" if fraction is None else f"{fraction:.0%}"


def _format_metrics(metrics: UsageMetrics) -> dict[str, str]:
    is_observed = metrics.observed_seconds > 0
    return {
        "Utilisation": _format_percent(metrics.utilisation),
        "Time used": f"{metrics.used_seconds / 3600:,.1f} h" if is_observed else "no data",
        "Visits": f"{metrics.visits:,}" if is_observed else "no data",
        "Dwell": f"{metrics.dwell_seconds / 60:,.1f} min" if metrics.dwell_seconds else "no data",
        "Observed": _format_percent(metrics.observed_share),
    }
