from typing import Any
from uuid import UUID

from django.dispatch import receiver

from sites.occupancy.services.monthly import remove_recipient
from sites.tenants.signals import site_access_revoked


@receiver(site_access_revoked)
def handle_access_revoked(email: str, site_ids: set[UUID], **kwargs: Any) -> None:
    remove_recipient(email, site_ids)
