"""Pausing a site's sensing."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q

from sites.capture.models import Chunk
from sites.core import local_cache
from sites.live.estimates import get_current_time_us
from sites.occupancy.models import Pause
from sites.plans.models import Site


@transaction.atomic
def set_paused(site: Site, paused: bool) -> None:
    if Site.objects.filter(pk=site.pk, paused=not paused).update(paused=paused):
        local_cache.invalidate_cache(site)
        if paused:
            Pause.objects.create(site=site, start_us=get_current_time_us())
        else:
            Pause.objects.filter(site=site, end_us=None).update(end_us=get_current_time_us())
    site.paused = paused


def discard_if_captured_in_pause(chunk: Chunk) -> bool:
    """Delete `chunk` if it overlaps a pause of its site. Return whether it was deleted."""
    pauses = Pause.objects.filter(Q(end_us=None) | Q(end_us__gt=chunk.start_us), start_us__lt=chunk.end_us)
    if not pauses.filter(site=chunk.site_id).exists():
        return False
    default_storage.delete(chunk.file)
    Chunk.objects.filter(pk=chunk.pk).delete()
    return True
