"""Signal handlers that keep the coordinates in sessions and labels consistent with the plan."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from sites.plans.models import Radio, Site
from sites.plans.services.floors import floor_rescaled

from .models import Label, LabelSession, get_radio_position


@receiver(post_save, sender=Radio)
def record_initial_position(instance: Radio, **kwargs: Any) -> None:
    """Apply a radio's first position to the sessions recorded while it was unplaced."""
    for session in LabelSession._base_manager.filter(site=instance.site_id) if instance.position else ():
        if str(instance.pk) not in session.radio_positions:
            session.radio_positions[str(instance.pk)] = get_radio_position(instance)
            session.save(update_fields=["radio_positions"])


@receiver(floor_rescaled)
def transform_positions(site: Site, level: int, move: Callable[[Sequence[float]], list[float]], **kwargs: Any) -> None:
    for session in site.label_sessions.all():
        for position in session.radio_positions.values():
            if position[0] == level:
                position[1:] = move(position[1:])
        session.save(update_fields=["radio_positions"])
    for label in Label.objects.filter(session__site=site).exclude(x=None).select_related("zone"):
        if label.point and (label.zone.floor if label.zone else 0) == level:
            label.x, label.y = move(label.point)
            label.save(update_fields=["x", "y"])
