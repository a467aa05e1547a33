from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from sites.alerts.models import Alert
from sites.occupancy.services.aggregation import Period
from sites.occupancy.services.reports import SiteUsage, build_report
from sites.plans.models import Site

from .states import SiteState


@dataclass(frozen=True)
class SiteOverview:
    site: Site
    state: SiteState
    usage: SiteUsage | None
    open_alert_count: int | None


def count_open_alerts(sites: QuerySet[Site]) -> Counter[UUID]:
    return Counter(Alert._base_manager.filter(site__in=sites, ended_at=None).order_by().values_list("site", flat=True))


def build_overviews(
    states: dict[UUID, SiteState], alert_counts: Counter[UUID] | None, include_usage: bool
) -> list[SiteOverview]:
    sites_by_id = Site.objects.select_related("building").in_bulk(states)
    sites, today = [sites_by_id[site] for site in states if site in sites_by_id], timezone.now().date()
    week = Period(today - timedelta(days=6), today + timedelta(days=1))  # local dates east of UTC can be a day ahead
    usage_by_site = {usage.site.id: usage for usage in build_report(sites, week).sites} if include_usage else {}
    return [
        SiteOverview(
            site, states[site.id], usage_by_site.get(site.id), None if alert_counts is None else alert_counts[site.id]
        )
        for site in sites
    ]
