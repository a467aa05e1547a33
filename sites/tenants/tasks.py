from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db import connection

from sites.core.tasks import periodic_task

from .models import Invitation, Token
from .services.clock import get_retention_cutoff

# Expired tokens stay listed for this long, so that users can diagnose a failing script.
EXPIRED_RETENTION = timedelta(days=30)
EXPIRED_SESSION_RETENTION = timedelta(days=1)


@periodic_task(seconds=3600)
def delete_expired_credentials() -> None:
    Session.objects.filter(expire_date__lt=get_retention_cutoff(EXPIRED_SESSION_RETENTION)).delete()
    cutoff = get_retention_cutoff(EXPIRED_RETENTION)
    Invitation._base_manager.filter(expires_at__lt=cutoff).delete()
    Token._base_manager.exclude(kind=Token.Kind.AGENT).filter(expires_at__lt=cutoff).delete()


@periodic_task(seconds=3600)
def update_planner_statistics() -> None:
    """Run ANALYZE on SQLite. Without statistics, its planner picks the organisation index over the selective site
    index.
    """
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA analysis_limit=1000")
            cursor.execute("ANALYZE")
