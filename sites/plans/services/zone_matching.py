"""Matches imported zones to stored ones, and makes their names unique within the site."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count

import shapely

from localization.data import plan as spec
from localization.data.names import normalise_name
from sites.plans.models import MAX_NAME_LENGTH, Zone

_SUFFIX_PATTERN = re.compile(r"( \(floor -?\d+\))?( \(\d+\))?$")
_MAX_SUFFIX_LENGTH = len(" (floor -200) (1000)")


def match_zones(imported_zones: Sequence[spec.Zone], stored_zones: Sequence[Zone]) -> list[Zone]:
    """Return an unsaved `Zone` for each of `imported_zones`: the updated stored zone, or a new one."""
    matches = _find_matches(imported_zones, stored_zones)
    zones_by_name = {normalise_name(zone.name): zone for zone in stored_zones}
    imported_names = {normalise_name(zone.name) for zone in imported_zones}
    # The lowest floor gets the name without a suffix.
    for index, source in sorted(enumerate(imported_zones), key=lambda item: item[1].floor):
        zone = matches.setdefault(index, Zone())
        # `exclude_unset` preserves stored values that the file omits, such as `private`.
        for field, value in source.model_dump(exclude_unset=True, exclude={"name"}).items():
            setattr(zone, field, value)
        namesake = zones_by_name.setdefault(normalise_name(source.name), zone)
        if namesake is zone:
            zone.name = source.name
        elif not zone.name:
            names = _iter_suffixed_names(source, is_on_other_floor=namesake.floor != zone.floor)
            zone.name = next(
                name
                for name in names
                if (key := normalise_name(name)) not in zones_by_name and key not in imported_names
            )
            zones_by_name[normalise_name(zone.name)] = zone
    return [matches[index] for index in range(len(imported_zones))]


def _iter_suffixed_names(zone: spec.Zone, is_on_other_floor: bool) -> Iterator[str]:
    name = zone.name[: MAX_NAME_LENGTH - _MAX_SUFFIX_LENGTH]
    if is_on_other_floor:
        yield (name := f"{name} (floor {zone.floor})")
    yield from (f"{name} ({number})" for number in count(2))


def _find_matches(imported_zones: Sequence[spec.Zone], stored_zones: Sequence[Zone]) -> dict[int, Zone]:
    """Pair zones of the same floor and name, ignoring suffixes. Among namesakes, the largest overlap goes first."""
    imported_names = {normalise_name(zone.name) for zone in imported_zones}
    candidates = defaultdict(list)
    for zone in stored_zones:
        name = normalise_name(zone.name)
        candidates[name if name in imported_names else _SUFFIX_PATTERN.sub("", name, count=1)].append(zone)
    polygons = {zone: shapely.make_valid(shapely.Polygon(zone.polygon)) for zone in stored_zones}
    pairs = []
    for index, source in enumerate(imported_zones):
        zones = [
            zone
            for zone in candidates[normalise_name(source.name)]
            if zone.floor == source.floor or "floor" not in source.model_fields_set or not zone.polygon
        ]
        polygon = shapely.make_valid(shapely.Polygon(source.polygon))
        overlaps_m2 = shapely.area(shapely.intersection(polygon, [polygons[zone] for zone in zones]))
        pairs += [(overlap_m2, index, zone) for overlap_m2, zone in zip(overlaps_m2.tolist(), zones, strict=True)]
    matches: dict[int, Zone] = {}
    matched_ids = set()
    for _, index, zone in sorted(pairs, key=lambda pair: -pair[0]):
        if index not in matches and zone.id not in matched_ids:
            matches[index] = zone
            matched_ids.add(zone.id)
    return matches
