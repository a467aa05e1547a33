from django.conf import settings

from sites.core.tasks import periodic_task, tenant_task
from sites.occupancy.models import PendingOccupancy, Subscription
from sites.occupancy.services import aggregate_pending_rows
from sites.occupancy.services.monthly import send_if_due
from sites.plans.models import Site


@tenant_task(Site, expires=60)
def aggregate_site(site: Site) -> None:
    aggregate_pending_rows(site)


@periodic_task(15)
def aggregate_sites() -> None:
    for site_id in PendingOccupancy._base_manager.values_list("site", flat=True).distinct():
        aggregate_site.delay(str(site_id))


@tenant_task(Subscription, expires=1800)  # expires before the next run, to avoid duplicate emails
def send_monthly_report(subscription: Subscription) -> None:
    send_if_due(subscription)


@periodic_task(3600)
def send_monthly_reports() -> None:
    if settings.EMAIL_CONFIGURED:
        for subscription_id in Subscription._base_manager.values_list("id", flat=True):
            send_monthly_report.delay(str(subscription_id))
