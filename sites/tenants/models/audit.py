from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from .base import TenantModel


class AuditEntry(TenantModel):
    """Stores names and IDs instead of foreign keys, so that an entry survives the deletion of its target."""

    time = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=254, blank=True, help_text="The person's email; blank for the server itself.")
    token = models.CharField(max_length=200, blank=True, help_text="The name of the token used, if any.")
    action = models.CharField(max_length=100)
    site = models.UUIDField(null=True)
    target_id = models.CharField(max_length=64, blank=True)
    target = models.CharField(max_length=200, blank=True)
    details = models.JSONField(default=dict, encoder=DjangoJSONEncoder)

    class Meta:
        ordering = ["-time", "id"]
        indexes = [models.Index(fields=["organisation", "-time"])]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return self.action
