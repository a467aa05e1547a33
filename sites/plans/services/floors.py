"""Operations on floors, floorplan images and their scale."""

import hashlib
import math
from functools import partial

from django.core.files.base import ContentFile
from django.db import transaction
from django.db.models import Q
from django.dispatch import Signal

from localization.data.plan import Point
from localization.errors import InputError
from sites.plans.images import EncodedImage
from sites.plans.models import Floor, Floorplan

from .editing import edit_plan

DEFAULT_WIDTH_M = 20
WIDTH_RANGE_M = (1, 2000)

# Sent with `site`, `level` and `move(point) -> point`, so that other apps can rescale the positions they store.
floor_rescaled = Signal()


def set_floorplan(floor: Floor, image: EncodedImage) -> Floorplan:
    """Set the floor's image. A replacement keeps the width in metres, and `scale_set` at the same aspect ratio."""
    with edit_plan(floor.site):
        floorplan = Floorplan.objects.filter(floor=floor).first()
        if floorplan:
            old_file = floorplan.file.name
            aspect_ratio_change = image.width / image.height / (floorplan.width / floorplan.height)
            floorplan.scale_set &= math.isclose(aspect_ratio_change, 1, rel_tol=0.005)
            floorplan.metres_per_pixel *= floorplan.width / image.width
        else:
            old_file = None
            floorplan = Floorplan(floor=floor, metres_per_pixel=DEFAULT_WIDTH_M / image.width, origin=[0, 0])
        floorplan.width, floorplan.height, floorplan.size = image.width, image.height, len(image.data)
        name = f"{floor.id}-{hashlib.sha256(image.data).hexdigest()[:12]}.{image.extension}"
        floorplan.file.save(name, ContentFile(image.data))
        if old_file and old_file != floorplan.file.name:
            transaction.on_commit(partial(floorplan.file.storage.delete, old_file))
    return floorplan


def remove_floorplan(floor: Floor) -> None:
    for floorplan in Floorplan.objects.filter(floor=floor):
        floorplan.delete()
        transaction.on_commit(partial(floorplan.file.storage.delete, floorplan.file.name))


def remove_floor(floor: Floor) -> None:
    site = floor.site
    with edit_plan(site):
        if site.floors.count() == 1:
            raise InputError("A site needs at least one floor.")
        if zone := site.zones.filter(Q(floor=floor.level) | Q(top_floor=floor.level)).first():
            raise InputError(f"“{zone}” is on this floor. Delete its rooms and stairs first.")
        site.radios.filter(floor=floor.level).update(floor=0, position=None)
        remove_floorplan(floor)
        floor.delete()


def set_scale(floorplan: Floorplan, start: Point, end: Point, metres: float, with_rooms: bool = True) -> None:
    """Rescale the floorplan so that `start` to `end` measures `metres`. `with_rooms` also rescales the floor's
    elements.
    """
    if math.dist(start, end) < floorplan.metres_per_pixel:
        raise InputError("The two ends of the known length are on the same spot. Pick them again.")
    factor = metres / math.dist(start, end)
    width_m = floorplan.width * floorplan.metres_per_pixel * factor
    if not WIDTH_RANGE_M[0] <= width_m <= WIDTH_RANGE_M[1]:
        raise InputError(f"That would make the floorplan {width_m:,.1f} m wide. Check the length and its unit.")

    def scale_point(point: Point) -> list[float]:
        return [
            round(origin + (value - origin) * factor, 4) for value, origin in zip(point, floorplan.origin, strict=True)
        ]

    site, level = floorplan.floor.site, floorplan.floor.level
    with edit_plan(site):
        floorplan.metres_per_pixel *= factor
        floorplan.scale_set = True
        floorplan.save()
        if not with_rooms:
            return
        for zone in site.zones.filter(floor=level):
            zone.polygon = zone.polygon and [scale_point(corner) for corner in zone.polygon]
            zone.save()
        for doors_or_radios in (site.doors.select_related("zone", "other_zone"), site.radios.all()):
            for element in doors_or_radios:
                if element.floor == level and element.position:
                    element.position = scale_point(element.position)
                    element.save()
        floor_rescaled.send(Floor, site=site, level=level, move=scale_point)
