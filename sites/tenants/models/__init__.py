from .audit import AuditEntry
from .base import Organisation, TenantModel, tenant_scope
from .clock import ClockState
from .members import Invitation, Membership
from .tokens import Token
from .users import User

__all__ = [
    "AuditEntry",
    "ClockState",
    "Invitation",
    "Membership",
    "Organisation",
    "TenantModel",
    "Token",
    "User",
    "tenant_scope",
]
