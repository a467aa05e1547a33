from roomwave.operations import checks
from sites.core.tasks import periodic_task
from sites.tenants.services.clock import record_clock_reading


@periodic_task(checks.HEARTBEAT_INTERVAL_S)
def record_heartbeat() -> None:
    """Store the current time, which proves that beat, the broker and a default worker are running."""
    checks.store_heartbeat()
    record_clock_reading()
