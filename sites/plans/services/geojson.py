"""GeoJSON export of a site's plan, and import by merging."""

from collections import defaultdict
from typing import Any
from uuid import uuid4

import shapely

from localization.data import plan as spec
from localization.data.names import NameIndex, normalise_name
from localization.errors import InputError
from sites.plans.doors import DoorLocator
from sites.plans.geojson.elements import Door, ParsedPlan
from sites.plans.geojson.reader import read_geojson
from sites.plans.models import Site, Zone

from .editing import Fields, check_element_counts, check_levels, edit_plan, update_plan
from .zone_matching import match_zones


def export_geojson(site: Site) -> dict[str, Any]:
    zones = [
        _make_feature("zone", zone, ("name", "floor", "top_floor", "private"), _make_polygon_geometry(zone))
        for zone in site.zones.all()
    ]
    doors = [
        _make_feature(
            "door",
            door,
            ("floor",),
            _make_point_geometry(door.position),
            between=[str(door.zone), str(door.other_zone or spec.OUTSIDE)],
        )
        for door in site.doors.select_related("zone", "other_zone")
    ]
    radios = [
        _make_feature(
            "radio",
            radio,
            ("name", "role", "floor", "height", "mac"),
            _make_point_geometry(radio.position),
            transmitter=radio.transmitter and radio.transmitter.name,
        )
        for radio in site.radios.select_related("transmitter")
    ]
    return {"type": "FeatureCollection", "name": site.name, "features": zones + doors + radios}


def import_geojson(site: Site, data: bytes, name: str) -> dict[str, int]:
    """Merge the file into the plan. Zones and radios that match stored ones keep their labels and history."""
    parsed_plan = read_geojson(data, name)
    check_element_counts(parsed_plan.zones, parsed_plan.doors, parsed_plan.radios)
    check_levels(level for zone in parsed_plan.zones for level in (zone.floor, zone.top_floor or 0))
    check_levels(radio.floor for radio in parsed_plan.radios)
    check_levels(door.floor or 0 for door in parsed_plan.doors)
    with edit_plan(site):
        stored_zones = list(site.zones.all())
        zones = match_zones(parsed_plan.zones, stored_zones)
        imported_ids = {zone.id for zone in zones}
        other_zones = [zone for zone in stored_zones if zone.id not in imported_ids]
        try:
            if parsed_plan.is_georeferenced:
                _check_no_outlines(other_zones)
            doors = _build_doors(parsed_plan, zones, other_zones)
            radios = _build_radios(site, parsed_plan)
        except ValueError as error:
            raise InputError(f"{name}: {error}.") from None
        zone_pairs = {frozenset((door["zone_id"], door["other_zone_id"])) for door in doors}
        update_plan(
            site,
            zones=[{field: getattr(zone, field) for field in ("id", *spec.Zone.model_fields)} for zone in zones],
            doors=doors,
            radios=radios,
            removed=[
                door.id for door in site.doors.all() if frozenset((door.zone_id, door.other_zone_id)) in zone_pairs
            ],
        )
    skipped_door_count = len(parsed_plan.doors) + len(parsed_plan.passages) - len(doors)
    return {
        "zones": len(zones),
        "doors": len(doors),
        "radios": len(radios),
        "skipped": parsed_plan.skipped_count + skipped_door_count,
    }


def _check_no_outlines(missing_zones: list[Zone]) -> None:
    """Require every outlined zone in the file: the plan stores no georeference by which to align a subset."""
    if zone := next((zone for zone in missing_zones if zone.polygon), None):
        raise ValueError(f"a file in map coordinates must hold every room, to line up, and “{zone}” is missing")


def _build_doors(parsed_plan: ParsedPlan, zones: list[Zone], other_zones: list[Zone]) -> list[Fields]:
    """Return the fields of each door. One with neither `between` nor a wall at its position is omitted."""
    zones_by_name = defaultdict(list)
    source_names = [zone.name for zone in parsed_plan.zones] + [zone.name for zone in other_zones]
    for source_name, zone in zip(source_names, zones + other_zones, strict=True):
        for name in {normalise_name(source_name), normalise_name(zone.name)}:
            zones_by_name[name].append(zone)
    names, locator = NameIndex("room", zones_by_name), DoorLocator(zones + other_zones)

    def resolve_zone(name: str, door: Door) -> Zone:
        candidates = zones_by_name[names[name]]
        candidates = [zone for zone in candidates if door.floor in zone.levels] or candidates
        # Among namesakes on one floor, `update_plan` selects by the door's position.
        if len(candidates) > 1 and not (door.position and len({zone.floor for zone in candidates}) == 1):
            raise ValueError(f"several rooms are named “{name}”. Give its doors a floor and a position")
        return candidates[0]

    connections = [(Door(), [zones[index], zones[other]]) for index, other in parsed_plan.passages]
    for door in parsed_plan.doors:
        if door.between:
            door_zones = [resolve_zone(name, door) for name in door.between if normalise_name(name) != spec.OUTSIDE]
            if not door_zones:
                raise ValueError("a door leads from outside to outside")
            connections.append((door, door_zones))
        elif door.position and (door_zones := locator.find_zones(door.position, door.floor or 0)):
            connections.append((door, door_zones))
    return [
        {
            "id": uuid4(),
            "zone_id": door_zones[0].id,
            "other_zone_id": door_zones[1].id if len(door_zones) == 2 else None,
            "position": door.position,
            "level": door.floor,
        }
        for door, door_zones in connections
    ]


def _build_radios(site: Site, parsed_plan: ParsedPlan) -> list[Fields]:
    NameIndex("radio", [radio.name for radio in parsed_plan.radios])  # raises ValueError for a duplicate name
    ids = {normalise_name(radio.name): uuid4() for radio in parsed_plan.radios}
    ids |= {normalise_name(radio.name): radio.id for radio in site.radios.all()}
    names = NameIndex("radio", ids)
    return [
        radio.model_dump(exclude_unset=True, exclude_none=True, exclude={"transmitter"})
        | {"id": ids[names[radio.name]]}
        | ({"transmitter_id": ids[names[radio.transmitter]]} if radio.transmitter else {})
        for radio in parsed_plan.radios
    ]


def _make_feature(
    kind: str, element: Any, fields: tuple[str, ...], geometry: Any, **extra_properties: Any
) -> dict[str, Any]:
    properties = {"kind": kind} | {name: getattr(element, name) for name in fields} | extra_properties
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _make_polygon_geometry(zone: Zone) -> Any:
    return zone.polygon and shapely.Polygon(zone.polygon).__geo_interface__


def _make_point_geometry(position: list[float] | None) -> Any:
    return position and {"type": "Point", "coordinates": position}
