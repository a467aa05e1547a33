"""Plan mutations. Each validates the resulting plan as a whole, in one transaction."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from itertools import count
from typing import Any
from uuid import UUID

import shapely
from django.db import transaction

from localization.data.names import normalise_name
from localization.data.plan import check_area
from localization.errors import InputError
from sites.plans.doors import DoorLocator
from sites.plans.models import MAX_NAME_LENGTH, Building, Door, Floor, Radio, Site, Zone
from sites.plans.validation import find_zone_errors

MAX_ELEMENT_COUNT = 1000  # per site, for each of zones, doors and radios
MAX_LEVEL = 200
AREA_TOLERANCE_M2 = 0.5  # for vertices rounded to millimetres, as when a zone is split

Fields = Mapping[str, Any]
Polygon = Sequence[Sequence[float]]


@transaction.atomic
def create_site(building: Building, name: str, **fields: Any) -> Site:
    site = Site.objects.create(building=building, name=name, **fields)
    Floor.objects.create(site=site, level=0)
    return site


@contextmanager
def edit_plan(site: Site) -> Iterator[None]:
    """Run the block in a transaction that holds the site's lock, then check the area and update `plan_revision`."""
    with transaction.atomic():
        site.lock()
        previous_area_m2 = _compute_area(_get_polygons(site))
        yield
        # A site that was stored above the limit stays editable, as long as it does not grow.
        if _compute_area(polygons := _get_polygons(site)) > previous_area_m2 + AREA_TOLERANCE_M2:
            check_plan_area(polygons)
        site.plan_revision = _compute_revision(site)
        site.save(update_fields=["plan_revision"])


def update_plan(
    site: Site,
    zones: Sequence[Fields] = (),
    doors: Sequence[Fields] = (),
    radios: Sequence[Fields] = (),
    removed: Iterable[UUID] = (),
) -> None:
    """Upsert `zones`, `doors` and `radios` by `id`, and delete the IDs in `removed`. Other elements are unchanged."""
    removed = list(removed)
    with edit_plan(site):
        previous_revision = _compute_revision(site)
        # An imported site may already have overlaps. Only new errors reject the update.
        existing_errors = set(find_zone_errors(list(site.zones.all())))
        for model in (Door, Zone, Radio):
            model.objects.filter(site=site, pk__in=removed).delete()

        all_zones = _upsert_elements(site, Zone, zones)
        if new_errors := [error for error in find_zone_errors(all_zones) if error not in existing_errors]:
            raise InputError(new_errors[0].message)

        _check_references(doors, ("zone_id", "other_zone_id"), {zone.id for zone in all_zones}, "room")
        if any(door.zone_id == door.other_zone_id for door in _upsert_elements(site, Door, doors)):
            raise InputError("A door must lead to another room, or outside.")
        if _compute_revision(site) != previous_revision:  # renaming must not change the revision
            locator = DoorLocator(all_zones)
            for door in site.doors.select_related("zone", "other_zone"):
                locator.reconnect_door(door)

        radio_ids = {*site.radios.values_list("id", flat=True), *(radio["id"] for radio in radios)}
        _check_references(radios, ("transmitter_id",), radio_ids, "radio")
        existing_duplicates = _find_duplicate_macs(site.radios.all())
        all_radios = _upsert_elements(site, Radio, radios)
        _check_radios(all_radios)
        if new_duplicates := _find_duplicate_macs(all_radios) - existing_duplicates:
            raise InputError(f"Two radios send from the MAC address {min(new_duplicates)}. Give each its own address.")

        levels = {zone.floor for zone in all_zones} | {radio.floor for radio in all_radios if radio.position}
        add_missing_floors(site, levels | {zone.top_floor for zone in all_zones if zone.top_floor is not None})


def check_levels(levels: Iterable[int]) -> None:
    if any(abs(level) > MAX_LEVEL for level in levels):
        raise InputError(f"Floor levels must lie between -{MAX_LEVEL} and {MAX_LEVEL}.")


def check_element_counts(*element_lists: Sized) -> None:
    if max(map(len, element_lists)) > MAX_ELEMENT_COUNT:
        raise InputError(f"A site can have at most {MAX_ELEMENT_COUNT} zones, and as many doors and radios.")


def check_plan_area(polygons: Iterable[Polygon]) -> None:
    try:
        check_area(polygons)
    except ValueError as error:
        raise InputError(f"This plan is too large: {error}.") from None


def add_missing_floors(site: Site, levels: set[int]) -> None:
    missing_levels = levels - set(site.floors.values_list("level", flat=True))
    Floor.objects.bulk_create(Floor(site=site, level=level) for level in missing_levels)


def add_radio(site: Site, name: str, role: str, mac: str = "") -> Radio:
    """Create a radio without a position. A duplicate name gets a numeric suffix."""
    name = name.strip()[: MAX_NAME_LENGTH - 10]
    with edit_plan(site):
        existing_names = {normalise_name(radio.name) for radio in site.radios.all()}
        candidates = (name if number == 1 else f"{name} {number}" for number in count(1))
        unique_name = next(candidate for candidate in candidates if normalise_name(candidate) not in existing_names)
        return Radio.objects.create(site=site, name=unique_name, role=role, mac=mac)


def _upsert_elements(site: Site, model: type[Any], elements: Sequence[Fields]) -> list[Any]:
    rows = {row.id: row for row in model.objects.filter(site=site)}
    new_ids = {element["id"] for element in elements} - rows.keys()
    if len(rows) + len(new_ids) > MAX_ELEMENT_COUNT:
        raise InputError(
            f"A site can have at most {MAX_ELEMENT_COUNT} {model._meta.verbose_name_plural}. Split it in two."
        )
    if model._base_manager.filter(pk__in=new_ids).exists():
        raise InputError(f"A new {model._meta.verbose_name} needs an id of its own. Use a random UUID.")
    for element in elements:
        row = rows.setdefault(element["id"], model(site=site))
        if row._state.adding or any(getattr(row, field) != value for field, value in element.items()):
            for field, value in {**element, "site": site}.items():
                setattr(row, field, value)
            row.save()
    return list(rows.values())


def _check_references(elements: Sequence[Fields], fields: Sequence[str], valid_ids: set[UUID], kind: str) -> None:
    if unknown_ids := {element.get(field) for element in elements for field in fields} - valid_ids - {None}:
        raise InputError(f"This site has no {kind} with the id {unknown_ids.pop()}.")


def _check_radios(radios: Sequence[Radio]) -> None:
    transmitter_ids = {radio.id for radio in radios if radio.can_transmit}
    names = set()
    for radio in radios:
        if normalise_name(radio.name) in names:
            raise InputError(f"Two radios are called “{radio}”. Give each its own name.")
        names.add(normalise_name(radio.name))
        if radio.transmitter_id and not (radio.can_receive and radio.transmitter_id in transmitter_ids - {radio.id}):
            raise InputError(
                f"“{radio}” cannot listen to that radio: a receiver or mesh node listens, to another radio that sends."
            )


def _find_duplicate_macs(radios: Iterable[Radio]) -> set[str]:
    """Return the MAC addresses of more than one transmitting radio, whose packets could not be attributed."""
    counts = Counter(radio.mac for radio in radios if radio.can_transmit and radio.mac)
    return {mac for mac, radio_count in counts.items() if radio_count > 1}


def _get_polygons(site: Site) -> list[Polygon]:
    return [polygon for polygon in site.zones.values_list("polygon", flat=True) if polygon]


def _compute_area(polygons: Iterable[Polygon]) -> float:
    return float(sum(shapely.Polygon(polygon).area for polygon in polygons))


def _compute_revision(site: Site) -> str:
    geometry = [
        site.floors.exclude(elevation=None).values_list("level", "elevation"),
        site.zones.values_list("id", "floor", "top_floor", "polygon"),
        site.doors.values_list("zone", "other_zone", "position"),
        site.radios.filter(position__isnull=False).values_list("id", "role", "floor", "position", "height"),
    ]
    # Integers are parsed as floats, because PostgreSQL's jsonb may return 2.0 as 2.
    rows = sorted(
        repr(json.loads(json.dumps(row, default=str), parse_int=float)) for queryset in geometry for row in queryset
    )
    return hashlib.sha256(repr(rows).encode()).hexdigest()[:16] if rows else ""
