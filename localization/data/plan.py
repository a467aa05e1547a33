"""The schema of `site.json`: zones, doors and radios, in metres with the y axis pointing up the plan.

Field names are the keys of `site.json`, and of the plan in a model file.
"""

import difflib
import re
import zoneinfo
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Literal, Self

import shapely
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)

from localization.data.names import NameIndex, normalise_key, normalise_name

OUTSIDE = "outside"  # the zone name of an entrance's exterior side
EMPTY = "empty"  # the zone name of a label for an unoccupied site

MAX_SPAN_M = 2000  # a larger imported plan is assumed to be in the wrong unit
MAX_AREA_M2 = 20_000  # of all rooms on all floors
DEFAULT_STOREY_HEIGHT_M = 3.0

Point = tuple[float, float]


def check_span(points: Sequence[Point]) -> float:
    """Return the longer side of the bounding box of `points`. Raise `ValueError` if it exceeds `MAX_SPAN_M`."""
    span = max((max(values) - min(values) for values in zip(*points, strict=True)), default=0)
    if span > MAX_SPAN_M:
        raise ValueError(f"the plan is {span:,.0f} units across. Give it in metres, not millimetres or pixels")
    return span


def check_area(polygons: Iterable[Sequence[Sequence[float]]]) -> None:
    """Raise `ValueError` if the total area of `polygons` exceeds `MAX_AREA_M2`.

    This is no validator of `Plan`, because stored models and sites with a larger area must still load.
    """
    if (area_m2 := sum(shapely.Polygon(polygon).area for polygon in polygons)) > MAX_AREA_M2:
        raise ValueError(
            f"the rooms cover {area_m2:,.0f} m², and the limit for one site is {MAX_AREA_M2:,} m². "
            "Check that the plan is in metres, or divide it into several sites"
        )


def parse_time_zone(text: str) -> str:
    """Return the canonical IANA name for `text`, in any letter case. Raise `ValueError` if there is none."""
    try:
        return zoneinfo.ZoneInfo(text).key
    except zoneinfo.ZoneInfoNotFoundError, ValueError, OSError:
        if name := _get_time_zones_by_key().get(normalise_key(text)):
            return name
    matches = difflib.get_close_matches(normalise_key(text), _get_time_zones_by_key(), n=1, cutoff=0.85)
    example = _get_time_zones_by_key()[matches[0]] if matches else "America/New_York"
    raise ValueError(f'no time zone is named "{text}". Give a region and a city, such as {example}')


@cache
def _get_time_zones_by_key() -> dict[str, str]:
    return {normalise_key(name): name for name in zoneinfo.available_timezones()}


def parse_mac_address(text: str) -> str:
    """Return `text` in lower case with colons, or an empty string for no address. Raise `ValueError` if malformed."""
    digits = re.sub(r"[:.\- ]", "", text).lower()
    if not re.fullmatch("([0-9a-f]{12})?", digits):
        raise ValueError(f'"{text}" is not a MAC address, which has twelve digits, as in 24:0a:c4:12:34:56')
    return ":".join(re.findall("..", digits))


def is_reserved_zone_name(name: str) -> bool:
    return normalise_name(name) in (OUTSIDE, EMPTY)


def is_valid_floor_range(floor: int, top_floor: int | None) -> bool:
    return top_floor is None or top_floor > floor


@dataclass(frozen=True)
class PolygonDefect:
    intersection: Point | None = None  # where the boundary meets itself; None for a degenerate polygon


def find_polygon_defect(vertices: Sequence[Sequence[float]], min_area_m2: float = 0) -> PolygonDefect | None:
    """Return None for a simple polygon of at least 3 distinct vertices, whose convex hull has `min_area_m2`."""
    if len(set(map(tuple, vertices))) < 3 or shapely.MultiPoint(vertices).convex_hull.area < min_area_m2:
        return PolygonDefect()
    reason = shapely.is_valid_reason(shapely.Polygon(vertices))  # "Valid Geometry", or "Self-intersection[1 2]"
    if "[" not in reason:
        return None
    x, y = map(float, reason.partition("[")[2].rstrip("]").split()[:2])
    return PolygonDefect((x, y))


def _reject_null_character(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a control character")
    return text


Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_reject_null_character)]


def _is_valid_value(annotation: Any, value: object) -> bool:
    try:
        TypeAdapter(annotation).validate_python(value)
    except ValidationError:
        return False
    return True


_POSITION_SYNONYMS = ("point", "pos", "location", "coordinates", "coords", "xyz", "xy")


class _PlanModel(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False, coerce_numbers_to_str=True)
    key_synonyms: ClassVar[dict[str, tuple[str, ...]]] = {}  # by field; used if it is absent and the value fits

    @model_validator(mode="before")
    @classmethod
    def _normalise_keys(cls, data: Any) -> Any:
        """Normalise keys and drop nulls. Allow an unknown key, unless it appears to stand for a missing field."""
        if not isinstance(data, dict):
            return data
        normalised = {normalise_key(key): value for key, value in data.items()}
        for field in cls.key_synonyms.keys() - normalised.keys():
            for key in cls.key_synonyms[field]:
                if key in normalised and _is_valid_value(cls.model_fields[field].annotation, normalised[key]):
                    normalised.setdefault(field, normalised.pop(key))
        missing_fields = cls.model_fields.keys() - normalised.keys()
        for key in normalised.keys() - cls.model_fields.keys():
            if matches := difflib.get_close_matches(key, missing_fields, n=1, cutoff=0.8):
                raise ValueError(f'the key "{key}" is unknown (the closest is "{matches[0]}")')
            if "polygon" in missing_fields and normalised[key] and _is_valid_value(list[Point], normalised[key]):
                raise ValueError(f'the key "{key}" is unknown: give the corners as "polygon"')
            if "position" in missing_fields and key == "x":
                raise ValueError('the key "x" is unknown: give the coordinates as "position": [x, y]')
        return {key: value for key, value in normalised.items() if value is not None}


class FloorImage(_PlanModel):
    file: str
    metres_per_pixel: float = Field(gt=0)
    origin: Point = (0, 0)


class Floor(_PlanModel):
    level: int
    elevation: float | None = None
    image: FloorImage | None = None


class Zone(_PlanModel):
    key_synonyms = {
        "floor": ("level", "storey", "story"),
        "top_floor": ("top_level",),
        "polygon": ("points", "outline", "corners", "vertices", "coordinates", "coords"),
    }

    name: Name
    floor: int = 0
    polygon: list[Point] | None = Field(default=None, max_length=10_000)
    private: bool = False
    top_floor: int | None = None  # set for stairs

    @model_validator(mode="after")
    def _validate_zone(self) -> Self:
        if is_reserved_zone_name(self.name):
            raise ValueError(f'"{self.name}" is a reserved word and cannot name a zone')
        if not is_valid_floor_range(self.floor, self.top_floor):
            raise ValueError(f'the top_floor of "{self.name}" must be above its floor')
        if self.polygon is not None and (defect := find_polygon_defect(self.polygon)):
            if defect.intersection is None:
                raise ValueError(f'the polygon of "{self.name}" needs at least three corners')
            raise ValueError(f'the polygon of "{self.name}" crosses itself or has no area')
        return self


class Door(_PlanModel):
    key_synonyms = {"position": _POSITION_SYNONYMS}

    between: tuple[str, str]
    position: Point | None = None


class Radio(_PlanModel):
    key_synonyms = {"position": _POSITION_SYNONYMS}

    name: Name
    role: Annotated[
        Literal["transmitter", "receiver", "transceiver"], BeforeValidator(lambda role: normalise_name(str(role)))
    ]
    position: Point | tuple[float, float, float] | None = None
    mac: str | None = None  # identifies the radio as a transmitter in other radios' captures
    transmitter: str | None = None  # the name of the radio to which a receiver is pinned

    @property
    def can_transmit(self) -> bool:
        return self.role != "receiver"

    @property
    def can_receive(self) -> bool:
        return self.role != "transmitter"

    @field_validator("mac")
    @classmethod
    def _normalise_mac(cls, mac: str) -> str | None:
        return parse_mac_address(mac) or None


class RecordingDetails(_PlanModel):
    start: datetime | None = None


class Plan(_PlanModel):
    key_synonyms = {"zones": ("rooms",), "floors": ("levels",)}

    format_version: int = Field(default=1, ge=1, le=1)
    name: Name
    notes: Annotated[str, AfterValidator(_reject_null_character)] = ""
    simulated: bool = False
    timezone: str | None = None
    carrier_hz: float | None = None
    bandwidth_hz: float | None = None
    floors: list[Floor] = []
    zones: list[Zone] = []
    doors: list[Door] = []
    radios: list[Radio] = []
    recordings: dict[str, RecordingDetails] = {}

    def get_elevation(self, level: int) -> float:
        """Return the height of `level` above level 0, in metres."""
        elevation = {floor.level: floor.elevation for floor in self.floors}.get(level)
        return DEFAULT_STOREY_HEIGHT_M * level if elevation is None else elevation

    def find_nearest_zone(self, point: Point) -> str | None:
        """Return the name of the zone whose polygon is nearest to `point`. Ties go to the lowest floor."""
        candidates = [zone for zone in self.zones if zone.polygon]
        geometry = shapely.Point(point)
        nearest = min(
            candidates, key=lambda zone: (geometry.distance(shapely.Polygon(zone.polygon)), zone.floor), default=None
        )
        return nearest.name if nearest else None

    def get_pinned_mac(self, receiver: str) -> str | None:
        """Return the MAC address of the transmitter to which `receiver` is pinned, if any."""
        radios = {radio.name: radio for radio in self.radios}
        transmitter = radios[receiver].transmitter if receiver in radios else None
        return radios[transmitter].mac if transmitter else None

    def get_transmitter_macs(self, receiver: str) -> set[str]:
        """Return the MAC addresses from which `receiver` forms links: none if its main stream is its only link.

        These are the address of its pinned transmitter or, if it is not pinned, of every other transmitting radio.
        """
        pinned_name = next((radio.transmitter for radio in self.radios if radio.name == receiver), None)
        return {
            radio.mac
            for radio in self.radios
            if radio.mac and radio.can_transmit and radio.name != receiver and pinned_name in (None, radio.name)
        }

    @field_validator("timezone")
    @classmethod
    def _normalise_timezone(cls, name: str) -> str | None:
        return parse_time_zone(name) if name else None

    @field_validator("carrier_hz", "bandwidth_hz")
    @classmethod
    def _validate_frequency(cls, value: float) -> float:
        if value < 1e6:
            raise ValueError(f"{value:g} is too low: give hertz, such as 5.18e9 or 20e6")
        return value

    @model_validator(mode="after")
    def _resolve_names(self) -> Self:
        if len({floor.level for floor in self.floors}) < len(self.floors):
            raise ValueError("two floors have the same level")
        zones = NameIndex("zone", [OUTSIDE, *(zone.name for zone in self.zones)])
        for door in self.doors:
            door.between = zones[door.between[0]], zones[door.between[1]]
            if door.between[0] == door.between[1]:
                raise ValueError(f'a door leads from "{door.between[0]}" to itself')
        NameIndex("radio", (radio.name for radio in self.radios))
        transmitters = NameIndex("transmitter", (radio.name for radio in self.radios if radio.can_transmit))
        for radio in self.radios:
            radio.transmitter = transmitters[radio.transmitter] if radio.transmitter else None
            if radio.role == "transceiver" and radio.transmitter == radio.name:
                raise ValueError(f'"{radio.name}" is pinned to itself as its transmitter')
        return self
