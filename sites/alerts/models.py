import base64
import secrets
from datetime import time
from urllib.parse import urlsplit

from django.db import models
from django.utils import timezone

from sites.plans.models import MAX_NAME_LENGTH, Site, Zone
from sites.tenants.models import TenantModel


class Presence(TenantModel):
    """The latest live room states, persisted for the workers that evaluate rules and publish to MQTT."""

    site = models.OneToOneField(Site, models.CASCADE, related_name="+")
    second = models.BigIntegerField(default=0)  # latest observed second, in Unix time
    rooms = models.JSONField(default=dict)  # see services/presence.py


class RuleKind(models.TextChoices):
    OUTSIDE_HOURS = "outside_hours", "Occupied outside hours"
    NO_MOVEMENT = "no_movement", "No movement"
    RADIO_SILENT = "radio_silent", "Radio silent"
    MODEL_DRIFT = "model_drift", "Model drifting"
    TRAINING_FAILED = "training_failed", "Training failed"


class Rule(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=20, choices=RuleKind)
    zone = models.ForeignKey(Zone, models.SET_NULL, null=True, blank=True, related_name="+")  # null: the whole site
    # Set when `zone` is deleted. The rule stays disabled until it is given another zone or the whole site.
    deleted_zone_name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True, editable=False)
    minutes = models.PositiveIntegerField(default=0)
    weekdays = models.JSONField(null=True, blank=True)  # null: the rule has no custom schedule
    start = models.TimeField(default=time())
    end = models.TimeField(default=time())
    emails = models.JSONField(default=list, blank=True)
    enabled = models.BooleanField(default=True)
    watching_since = models.DateTimeField(default=timezone.now)  # earlier events raise no alert
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return self.get_kind_display()


class Alert(TenantModel):
    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    rule = models.ForeignKey(Rule, models.SET_NULL, null=True, related_name="+")
    kind = models.CharField(max_length=20, choices=RuleKind)
    subjects = models.JSONField()  # subject IDs, which raise no further alert while this one is open
    message = models.TextField()
    raised_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-raised_at", "id"]
        indexes = [models.Index(fields=["site", "ended_at"])]

    def __str__(self) -> str:
        return self.get_kind_display()


def webhook_secret() -> str:
    """Generate a Standard Webhooks signing secret. Migration 0001 refers to this function by name."""
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Webhook(TenantModel):
    site_path = None

    site = models.ForeignKey(Site, models.CASCADE, null=True, blank=True, related_name="+")  # null: every site
    name = models.CharField(max_length=MAX_NAME_LENGTH, blank=True)
    url = models.CharField(max_length=2000)
    secret = models.CharField(max_length=64, default=webhook_secret, editable=False)
    enabled = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        # Never the full URL, whose path is often a secret.
        return self.name or str(urlsplit(self.url).hostname)


class DeliveryStatus(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(TenantModel):
    """One event for one webhook or email address, with its delivery attempts."""

    site_path = None

    alert = models.ForeignKey(Alert, models.CASCADE, null=True, related_name="deliveries")  # null: a test event
    webhook = models.ForeignKey(Webhook, models.CASCADE, null=True, related_name="+")
    email = models.EmailField(blank=True)
    event = models.JSONField()
    status = models.CharField(max_length=10, choices=DeliveryStatus, default=DeliveryStatus.PENDING)
    attempts = models.JSONField(default=list)  # each with its `time` and `result`
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now, db_index=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at", "id"]

    def __str__(self) -> str:
        return str(self.webhook or self.email)


class Broker(TenantModel):
    """An MQTT broker to which room occupancy is published."""

    site_path = None

    site = models.ForeignKey(Site, models.CASCADE, null=True, blank=True, related_name="+")  # null: every site
    host = models.CharField(max_length=253)
    port = models.PositiveIntegerField(default=8883)
    tls = models.BooleanField(default=True)
    username = models.CharField(max_length=200, blank=True)
    password = models.CharField(max_length=500, blank=True)
    discovery_prefix = models.CharField(max_length=100, default="homeassistant")
    retained = models.JSONField(default=list, editable=False)  # topics to clear when their rooms are deleted
    published_at = models.DateTimeField(null=True, editable=False)
    error = models.TextField(blank=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
