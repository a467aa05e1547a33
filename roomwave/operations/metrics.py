"""Deployment-wide Prometheus metrics. No label identifies an organisation, a site or a user."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from django.db.models import Count, Min, QuerySet, Sum
from django.utils import timezone
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from roomwave.operations import checks, request_metrics
from sites.alerts.models import Delivery, DeliveryStatus
from sites.capture.models import Agent
from sites.capture.services.health import OFFLINE_TIMEOUT
from sites.live.estimates import get_current_time_us
from sites.live.models import Backlog
from sites.plans.models import Site
from sites.tenants.models import TenantModel
from sites.training.models import JobStatus, TrainedModel, TrainingJob, Worker
from sites.training.services import workers


class DeploymentCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        """Yield all metrics, omitting those that depend on an unavailable service."""
        service_status = {result.name: result.passed for result in checks.run_checks(checks.READINESS_CHECKS)}
        yield _make_labelled_gauge(
            "service_up", "Whether this web process can use the service.", "service", service_status
        )
        yield _make_gauge(
            "disk_free_bytes", "Free space under this machine's data directory.", checks.get_free_disk_bytes()
        )
        if service_status["cache"]:
            yield _make_gauge(
                "schedule_last_run_seconds", "Unix time of the last scheduled task.", checks.get_heartbeat_time()
            )
            yield from request_metrics.collect_request_metrics()
        if service_status["database"]:
            yield from _collect_site_metrics()
            yield from _collect_queue_metrics()


def _collect_site_metrics() -> Iterator[Metric]:
    active_models = TrainedModel._base_manager.filter(active=True)
    yield _make_gauge("sites", "Number of sites.", Site._base_manager.count())
    yield _make_gauge("live_models", "Sites with a live model.", active_models.count())
    yield _make_gauge("drifting_models", "Active models with detected drift.", active_models.exclude(drift="").count())

    paired_agents = Agent._base_manager.exclude(token=None)
    online_count = paired_agents.filter(last_seen__gt=timezone.now() - OFFLINE_TIMEOUT).count()
    yield _make_labelled_gauge(
        "agents", "Paired agents.", "state", {"online": online_count, "offline": paired_agents.count() - online_count}
    )
    packet_counts = paired_agents.aggregate(
        spooled=Sum("spooled_packets", default=0), dropped=Sum("dropped_packets", default=0)
    )
    yield _make_gauge("agent_spooled_packets", "Packets in agents' spools, as last reported.", packet_counts["spooled"])
    yield _make_gauge(
        "agent_dropped_packets", "Packets that agents dropped, such as on spool overflow.", packet_counts["dropped"]
    )


def _collect_queue_metrics() -> Iterator[Metric]:
    # Exclude each live site's trailing backlog row, which covers future seconds in case its uploads stop.
    backlog, jobs = Backlog._base_manager.filter(end_us__lt=get_current_time_us()), TrainingJob._base_manager.all()
    yield _make_gauge("backlog_chunks", "Chunks that are stored but not yet tracked.", backlog.count())
    yield _make_gauge(
        "backlog_overdue_seconds", "Time since the oldest backlog entry was due.", _get_oldest_age_s(backlog, "due_at")
    )

    worker_counts = _count_by_field(workers.get_live_workers(), "queue", [workers.CPU_QUEUE, workers.GPU_QUEUE])
    yield _make_labelled_gauge("training_workers", "Training workers with a current heartbeat.", "queue", worker_counts)
    yield _make_labelled_gauge(
        "training_jobs", "Stored training jobs.", "status", _count_by_field(jobs, "status", JobStatus.values)
    )
    queued_jobs = jobs.filter(status=JobStatus.QUEUED)
    yield _make_gauge(
        "training_wait_seconds", "The age of the oldest queued job.", _get_oldest_age_s(queued_jobs, "created_at")
    )

    delivery_counts = _count_by_field(Delivery._base_manager.all(), "status", DeliveryStatus.values)
    yield _make_labelled_gauge("alert_deliveries", "Stored email and webhook deliveries.", "status", delivery_counts)


def _count_by_field(rows: QuerySet[TenantModel | Worker], field: str, values: list[str]) -> dict[str, int]:
    return dict.fromkeys(values, 0) | dict(rows.order_by().values_list(field).annotate(Count("pk")))


def _get_oldest_age_s(rows: QuerySet[TenantModel], field: str) -> float:
    now = timezone.now()
    oldest: datetime = rows.aggregate(oldest=Min(field))["oldest"] or now
    return max((now - oldest).total_seconds(), 0)


def _make_gauge(name: str, help_text: str, value: float) -> Metric:
    return GaugeMetricFamily(f"roomwave_{name}", help_text, value)


def _make_labelled_gauge(name: str, help_text: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"roomwave_{name}", help_text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
