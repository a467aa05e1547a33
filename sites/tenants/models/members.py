from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from sites.tenants.roles import ROLE_PERMISSIONS, Permission, Role

from .base import TenantModel
from .users import User


class Grant(TenantModel):
    role = models.CharField(max_length=20, choices=Role)
    # A list of IDs, not a relation, because `Site` is in a higher layer. Null means all sites.
    sites = models.JSONField(null=True, blank=True, encoder=DjangoJSONEncoder)
    sees_positions = models.BooleanField(default=False, help_text="Lets a viewer or labeller see positions too.")
    created_at = models.DateTimeField(auto_now_add=True)

    site_path = None

    class Meta:
        abstract = True

    @property
    def permissions(self) -> frozenset[Permission]:
        return ROLE_PERMISSIONS[self.role] | ({Permission.VIEW_POSITIONS} if self.sees_positions else set())


class Membership(Grant):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")

    class Meta:
        ordering = ["created_at", "id"]
        constraints = [models.UniqueConstraint(fields=["organisation", "user"], name="one_membership_each")]

    def __str__(self) -> str:
        return self.user.email


class Invitation(Grant):
    email = models.EmailField()
    digest = models.CharField(max_length=64, unique=True, editable=False)
    invited_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+", editable=False)
    expires_at = models.DateTimeField(editable=False)

    class Meta:
        ordering = ["created_at", "id"]

    def __str__(self) -> str:
        return self.email
