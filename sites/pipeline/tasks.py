"""Celery tasks of all subpackages. Autodiscovery imports only an app's top-level `tasks` module."""

from celery import shared_task
from django.utils import timezone

from sites.core.tasks import periodic_task, tenant_task
from sites.live.models import Backlog
from sites.pipeline.ingest import backfill
from sites.pipeline.retention import deletion, expiry
from sites.plans.models import Site

BACKFILL_INTERVAL_S = 10
RETENTION_INTERVAL_S = 600


@tenant_task(Site, expires=BACKFILL_INTERVAL_S)
def backfill_site(site: Site) -> None:
    backfill.backfill_site(site)


@periodic_task(BACKFILL_INTERVAL_S)
def backfill_all_sites() -> None:
    # Tasks still queued after BACKFILL_INTERVAL_S expire, and the next run enqueues them again.
    for site_id in Backlog._base_manager.filter(due_at__lte=timezone.now()).values_list("site", flat=True).distinct():
        backfill_site.delay(str(site_id))


@tenant_task(Site)
def apply_site_retention(site: Site) -> None:
    expiry.apply_retention(site)


@periodic_task(RETENTION_INTERVAL_S)
def apply_retention_to_all_sites() -> None:
    for site_id in Site._base_manager.values_list("pk", flat=True):
        apply_site_retention.delay(str(site_id))


@shared_task
def delete_directory(directory: str) -> None:
    deletion.delete_directory(directory)


@periodic_task(RETENTION_INTERVAL_S)
def purge_deleted_sites() -> None:
    deletion.purge_deleted_sites()
