from uuid import UUID

from django.db import models
from django.db.models import Q

from sites.plans.models import Site
from sites.tenants.models import TenantModel


class TrainedModel(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="trained_models")
    number = models.PositiveIntegerField()
    method = models.CharField(max_length=32)
    file = models.FileField(max_length=200)
    size = models.PositiveBigIntegerField()  # bytes
    report = models.JSONField()  # localization.data.report.Report
    accuracy = models.FloatField()
    usable = models.BooleanField()
    cannot_detect_empty = models.BooleanField(default=False)  # always reports presence
    check_accuracy = models.FloatField(null=True, blank=True)  # set on the two models last compared
    verdict = models.TextField(blank=True)  # reason for the activation decision
    active = models.BooleanField(default=False)
    drift = models.TextField(blank=True)  # the cause, while the live signal is out of distribution
    plan_revision = models.CharField(max_length=16, blank=True)
    # The model file identifies zones and radios by their names at training time. These map those names to IDs.
    zone_ids = models.JSONField(default=dict)
    radio_ids = models.JSONField(default=dict)
    reliable_zone_ids = models.JSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["site", "number"], name="one_model_per_number"),
            models.UniqueConstraint(fields=["site"], condition=Q(active=True), name="one_active_model_per_site"),
        ]

    def __str__(self) -> str:
        return f"Model {self.number}"

    @property
    def outdated(self) -> bool:
        return self.plan_revision != self.site.plan_revision

    @property
    def sensed_zone_ids(self) -> list[UUID]:
        return [UUID(zone) for zone in self.reliable_zone_ids]


class Activation(TenantModel):
    """The start of a period in which `model` was active. It lasts until the site's next activation."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    model = models.ForeignKey(TrainedModel, models.SET_NULL, null=True, related_name="activations")
    start_us = models.BigIntegerField()
    sensed_zone_ids = models.JSONField(default=list)  # copied from `model`, because playback outlives it
    undone = models.BooleanField(default=False)  # skipped by rollbacks

    class Meta:
        ordering = ["start_us"]


class JobKind(models.TextChoices):
    TRAIN = "train"
    CHECK = "check"


class JobStatus(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Method(models.TextChoices):
    AUTO = "auto"
    WICLUSTER = "wicluster"
    MONOSTREAM = "monostream"


class Preset(models.TextChoices):
    DEFAULT = "default"
    PAPER = "paper"


OPEN_JOB_FILTER = Q(status__in=["queued", "running"])


class TrainingJob(TenantModel):
    """The source of truth for a job's state. Queue messages only wake a worker."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="training_jobs")
    kind = models.CharField(max_length=8, choices=JobKind, default=JobKind.TRAIN)
    method = models.CharField(max_length=16, choices=Method, default=Method.AUTO)
    preset = models.CharField(max_length=16, choices=Preset, default=Preset.DEFAULT)
    status = models.CharField(max_length=16, choices=JobStatus, default=JobStatus.QUEUED, db_index=True)
    queue = models.CharField(max_length=8, blank=True)  # queue of the latest attempt
    stage = models.CharField(max_length=100, blank=True)
    progress = models.FloatField(default=0)
    error = models.TextField(blank=True)
    model = models.ForeignKey(TrainedModel, models.SET_NULL, null=True, blank=True, related_name="+")
    attempts = models.PositiveSmallIntegerField(default=0)  # also the fencing token of the lease
    lease_expires_at = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-created_at", "id"]
        constraints = [
            models.UniqueConstraint(fields=["site"], condition=OPEN_JOB_FILTER, name="one_open_job_per_site")
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} job"


class Worker(models.Model):
    """A worker's heartbeat on one training queue. A busy worker cannot answer Celery's ping."""

    name = models.CharField(max_length=255)
    queue = models.CharField(max_length=8)
    seen_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "queue"], name="one_row_per_worker_and_queue")]

    def __str__(self) -> str:
        return f"{self.name} on {self.queue}"
