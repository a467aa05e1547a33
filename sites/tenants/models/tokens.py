from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone

from .base import TenantModel
from .users import User


class Token(TenantModel):
    class Kind(models.TextChoices):
        SCRIPT = "script"
        PHONE = "phone"
        AGENT = "agent"

    name = models.CharField(max_length=200)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.SCRIPT)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    prefix = models.CharField(max_length=12, editable=False, help_text="The start of the secret, to recognise it by.")
    # If set, the token's effective access is intersected with this user's current membership.
    user = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", editable=False)
    permissions = models.JSONField()
    sites = models.JSONField(null=True, blank=True, encoder=DjangoJSONEncoder)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, editable=False)
    last_used_at = models.DateTimeField(null=True, editable=False)

    site_path = None

    class Meta:
        ordering = ["-created_at", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_valid(self) -> bool:
        is_expired = self.expires_at is not None and self.expires_at <= timezone.now()
        return not is_expired and self.revoked_at is None and (self.user is None or self.user.is_active)
