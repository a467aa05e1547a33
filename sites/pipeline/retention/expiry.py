"""Enforcement of a site's retention periods."""

from datetime import timedelta

from django.db.models import QuerySet

from capture_agent.packets import MICROSECONDS_PER_SECOND
from sites.alerts import services as alerts
from sites.capture.models import Recording
from sites.capture.services import expire_chunks
from sites.labeling.queries import filter_retained_recordings
from sites.live.services import backlog, positions
from sites.occupancy import services as occupancy
from sites.plans.models import Site
from sites.tenants.services.clock import get_retention_cutoff


def apply_retention(site: Site) -> None:
    positions.delete_expired_blocks(site)
    occupancy.delete_expired_history(site)
    alerts.delete_expired_alerts(site)
    backlog.delete_expired_entries(site)
    cutoff = get_retention_cutoff(timedelta(hours=site.raw_retention_hours))
    before_us = min(round(cutoff.timestamp() * MICROSECONDS_PER_SECOND), backlog.get_earliest_required_us(site))
    expire_chunks(site, before_us, get_retained_recordings(site))


def get_retained_recordings(site: Site) -> QuerySet[Recording]:
    return filter_retained_recordings(site.recordings.all(), site.label_sessions.all())
