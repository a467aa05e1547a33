from django.db.models import TextChoices


class Permission(TextChoices):
    VIEW_PLAN = "view_plan", "See sites, plans, coverage and link health"
    VIEW_USE = "view_use", "See room use and reports"
    VIEW_POSITIONS = "view_positions", "See positions and playback"
    LABEL = "label", "Label rooms"
    MANAGE = "manage", "Edit plans, pair agents, train models and set alerts"
    ADMINISTER = "administer", "Manage sites, members, tokens and privacy"
    OWN = "own", "Export everything, and delete the organisation"
    UPLOAD = "upload", "Upload CSI, as an agent"


class Role(TextChoices):
    OWNER = "owner"
    ADMIN = "admin"
    MANAGER = "manager"
    LABELLER = "labeller"
    VIEWER = "viewer"


_VIEWER = frozenset({Permission.VIEW_PLAN, Permission.VIEW_USE})
_LABELLER = frozenset({Permission.VIEW_PLAN, Permission.LABEL})
_MANAGER = _VIEWER | _LABELLER | {Permission.VIEW_POSITIONS, Permission.MANAGE}

ROLE_PERMISSIONS: dict[str, frozenset[Permission]] = {
    Role.VIEWER: _VIEWER,
    Role.LABELLER: _LABELLER,
    Role.MANAGER: _MANAGER,
    Role.ADMIN: _MANAGER | {Permission.ADMINISTER},
    Role.OWNER: _MANAGER | {Permission.ADMINISTER, Permission.OWN},
}
