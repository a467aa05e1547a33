"""Builds a `ParsedPlan` from the features of an upload."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import combinations
from typing import Annotated, Any

import shapely
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from localization.data import plan as spec
from localization.io.json_files import JsonFile, describe_first_error

from .elements import Door, ParsedPlan, Radio
from .features import NON_ROOM_CATEGORIES, Feature
from .files import get_features, read_files
from .outlines import split_at_holes
from .projection import convert_to_metres

OTHER_GEOMETRY_TYPES = ("Point", "MultiPoint", "LineString", "MultiLineString", "GeometryCollection", None)

MAX_COORDINATE = 10**9  # above any map grid in feet; larger values overflow in geometry operations

_Coordinate = Annotated[float, Field(allow_inf_nan=False, ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_RING_ADAPTER = TypeAdapter(list[tuple[_Coordinate, _Coordinate]])


@dataclass
class _Entry:
    """A feature with its location in the upload, and its polygons."""

    file: JsonFile
    index: int
    feature: Feature
    polygons: list[shapely.Polygon] = field(default_factory=list)
    floor_fields: dict[str, int] = field(default_factory=dict)


def read_geojson(data: bytes, name: str) -> ParsedPlan:
    """Parse `data`, or raise `InputError`. `name` is the file name for error messages."""
    files = read_files(data, name)
    entries = _resolve_imdf_levels([entry for file in files for entry in _parse_entries(file)])
    parsed_plan = ParsedPlan()
    room_entries = _select_rooms(
        [entry for entry in entries if entry.polygons or entry.feature.is_zone_without_outline]
    )
    _add_zones(parsed_plan, room_entries)
    for entry in entries:
        with _report_errors(entry.file, entry.index):
            if not entry.polygons:
                _add_door_or_radio(parsed_plan, entry.feature)
    parsed_plan.skipped_count = len(entries) - len(room_entries) - len(parsed_plan.doors) - len(parsed_plan.radios)
    if not (parsed_plan.zones or parsed_plan.doors or parsed_plan.radios):
        raise files[0].make_error("it holds no rooms. Draw each room as a Polygon with a “name” property")
    try:
        convert_to_metres(parsed_plan, crs=str(files[0].content.get("crs")))
    except ValueError as error:
        raise files[0].make_error(str(error)) from None
    return parsed_plan


@contextmanager
def _report_errors(file: JsonFile, index: int) -> Iterator[None]:
    """Convert a parsing error to an `InputError` that locates the feature at `index`."""
    try:
        yield
    except (ValueError, TypeError, KeyError, IndexError, shapely.errors.ShapelyError) as error:
        if isinstance(error, ValidationError):
            cause = describe_first_error(error)[0]
        else:
            cause = str(error) if isinstance(error, ValueError) else "its coordinates do not fit its type of geometry"
        raise file.make_error(f"feature {index + 1}: {cause}", ["features", index]) from None


def _parse_entries(file: JsonFile) -> Iterator[_Entry]:
    for index, content in enumerate(get_features(file)):
        with _report_errors(file, index):
            entry = _Entry(file, index, Feature.model_validate(content))
            geometry = entry.feature.geometry
            if geometry and geometry.type in ("Polygon", "MultiPolygon"):
                for rings in [geometry.coordinates] if geometry.type == "Polygon" else geometry.coordinates:
                    exterior, *holes = [_parse_points(ring) for ring in rings] or [[]]
                    if len(set(exterior)) < 3:
                        raise ValueError("its polygon needs at least three corners")
                    entry.polygons.append(shapely.Polygon(exterior, holes))
            elif geometry and geometry.type not in OTHER_GEOMETRY_TYPES:
                raise ValueError(f"“{geometry.type}” is not a type of GeoJSON geometry")
        yield entry


def _parse_points(coordinates: list[Any]) -> list[spec.Point]:
    return _RING_ADAPTER.validate_python([vertex[:2] for vertex in coordinates])


def _resolve_imdf_levels(entries: list[_Entry]) -> list[_Entry]:
    """Set the `level` of each IMDF feature to the ordinal of its level feature. Return the entries without those."""
    features = [entry.feature for entry in entries]
    ordinals = {str(level.id): level.properties.get("ordinal") for level in features if level.feature_type == "level"}
    other_entries = [entry for entry in entries if entry.feature.feature_type != "level"]
    for entry in other_entries:
        properties = entry.feature.properties
        if entry.feature.feature_type and "level_id" in properties:
            if not ordinals:
                raise entry.file.make_error(
                    "this is one file of an IMDF archive, whose floors are in level.geojson. Upload the whole zip"
                )
            with _report_errors(entry.file, entry.index):
                if (ordinal := ordinals.get(str(properties["level_id"]))) is None:
                    raise ValueError("its level_id is not in level.geojson")
                properties["level"] = ordinal
    return other_entries


def _select_rooms(entries: list[_Entry]) -> list[_Entry]:
    """Exclude walls, building outlines and other polygons that are not rooms."""
    if any(entry.feature.is_osm_room for entry in entries):
        return [entry for entry in entries if entry.feature.is_osm_room]
    for entry in entries:
        feature = entry.feature
        if feature.get_room_name() is None and not feature.categories and "building" not in feature.properties:
            with _report_errors(entry.file, entry.index):
                raise ValueError("a room needs a “name” property. If this is no room, give it a “type”, such as wall")
    interior_points = _index_interior_points(entries)

    def is_building_outline(entry: _Entry) -> bool:
        # `building` is also an ordinary attribute of rooms, so require that the polygon surrounds another.
        properties = entry.feature.properties
        return (
            "building" in properties
            and not properties.keys() & {"floor", "level"}
            and any(len(interior_points.query(polygon, "contains")) > 1 for polygon in entry.polygons)
        )

    return [
        entry
        for entry in entries
        if entry.feature.get_room_name() is not None
        and NON_ROOM_CATEGORIES.isdisjoint(entry.feature.categories)
        and not is_building_outline(entry)
    ]


def _index_interior_points(entries: list[_Entry]) -> shapely.STRtree:
    return shapely.STRtree(shapely.point_on_surface([polygon for entry in entries for polygon in entry.polygons]))


def _add_zones(parsed_plan: ParsedPlan, entries: list[_Entry]) -> None:
    entries_by_floor = defaultdict(list)
    for entry in entries:
        with _report_errors(entry.file, entry.index):
            entry.floor_fields = entry.feature.get_floor_fields()
        entries_by_floor[entry.floor_fields.get("floor", 0)].append(entry)
    interior_points = {floor: _index_interior_points(group) for floor, group in entries_by_floor.items()}
    zones = parsed_plan.zones
    for entry in entries:
        fields = _select_fields(entry.feature, spec.Zone) | entry.floor_fields | {"name": entry.feature.get_room_name()}
        with _report_errors(entry.file, entry.index):
            if not entry.polygons:
                zones.append(spec.Zone.model_validate(fields | {"polygon": None}))
            for polygon in entry.polygons:
                parts = dict(enumerate(split_at_holes(polygon, interior_points[fields.get("floor", 0)]), len(zones)))
                for part in parts.values():
                    zones.append(spec.Zone.model_validate(fields | {"polygon": list(part.exterior.coords)[:-1]}))
                parsed_plan.passages += [
                    (index, other) for index, other in combinations(parts, 2) if parts[index].intersects(parts[other])
                ]


def _add_door_or_radio(parsed_plan: ParsedPlan, feature: Feature) -> None:
    match feature.geometry:
        case None:
            position = None
        case geometry if geometry.type == "Point":
            position = geometry.coordinates[:2] or None
        case geometry if geometry.type == "LineString" and feature.is_door:
            position = shapely.MultiPoint(_parse_points(geometry.coordinates)).centroid.coords[0]
        case _:
            return
    if feature.is_door:
        fields = _select_fields(feature, Door) | feature.get_floor_fields()
        parsed_plan.doors.append(Door.model_validate(fields | {"position": position}))
    elif "radio" in feature.categories or "role" in feature.properties:
        fields = _select_fields(feature, Radio) | feature.get_floor_fields()
        parsed_plan.radios.append(Radio.model_validate(fields | {"position": position}))


def _select_fields(feature: Feature, model: type[BaseModel]) -> dict[str, Any]:
    return {key: value for key, value in feature.properties.items() if key in model.model_fields}
