"""Signal handlers that keep label sessions and trained models consistent with the assignment of devices."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.dispatch import receiver

from sites.capture.signals import devices_swapped, radios_orphaned
from sites.labeling.services.layout import refresh_streams
from sites.plans.models import Radio, Site


@receiver(devices_swapped)
def swap_radio_references(site: Site, radio_ids: tuple[UUID, UUID], since: datetime, **kwargs: Any) -> None:
    """Keep feeding each model the devices that it was trained on, and mark it outdated: their positions were wrong.

    A model trained before the devices' first session has learnt the places, not the devices, and is unchanged.
    """
    sessions = list(site.label_sessions.filter(recording__imported=False).select_related("recording"))
    for session in sessions:
        refresh_streams(session)
    session_times = [session.created_at for session in sessions if session.created_at >= since]
    if not session_times:
        return
    first_id, second_id = map(str, radio_ids)
    replacements = {first_id: second_id, second_id: first_id}
    for model in site.trained_models.filter(created_at__gte=min(session_times)).defer("report"):
        model.radio_ids = {name: replacements.get(radio_id, radio_id) for name, radio_id in model.radio_ids.items()}
        model.plan_revision = ""
        model.save(update_fields=["radio_ids", "plan_revision"])


@receiver(radios_orphaned)
def delete_unused_radios(site: Site, radios: QuerySet[Radio], **kwargs: Any) -> None:
    """Delete `radios`, except those that a trained model reads from."""
    mappings = site.trained_models.values_list("radio_ids", flat=True)
    radios.exclude(pk__in={radio_id for mapping in mappings for radio_id in mapping.values()}).delete()
