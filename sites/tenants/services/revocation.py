from uuid import UUID

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.db import transaction


def get_access_group_name(organisation_id: UUID) -> str:
    return f"access.{organisation_id}"


def notify_access_changed(organisation_id: UUID) -> None:
    """Make the organisation's WebSocket consumers recheck their access when the transaction commits."""

    def send() -> None:
        if layer := get_channel_layer():
            async_to_sync(layer.group_send)(get_access_group_name(organisation_id), {"type": "access.changed"})

    transaction.on_commit(send, robust=True)
