"""Interprets a feature's properties: those of this product's export, of OpenStreetMap, of IMDF and of GIS layers."""

import re
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from localization.data.names import normalise_key

NAME_KEYS = ("name", "room_name", "ref", "room_number", "label", "alt_name")
CATEGORY_KEYS = ("room", "indoor", "category", "type", "kind", "feature_type")  # the most specific first
OSM_ROOM_CATEGORIES = {"room", "corridor", "area"}  # values of `indoor`
ROOM_CATEGORIES = {*OSM_ROOM_CATEGORIES, "unit", "hallway", "office", "stairs"}
NON_ROOM_CATEGORIES = {
    *("building", "building_outline", "outline", "footprint", "venue", "level", "floor"),
    *("wall", "column", "pillar", "structure", "opentobelow", "window", "furniture", "fixture"),
    *("brick", "concrete", "drywall", "glass", "wood"),  # IMDF's categories of walls
}
DOOR_CATEGORIES = {"door", "entrance", "opening"}

_LEVEL_RANGE_PATTERN = re.compile(r"([+-]?\d{1,12}(?:\.\d+)?)(?: *- *([+-]?\d{1,12}(?:\.\d+)?))?")


class Geometry(BaseModel):
    type: str
    coordinates: list[Any] = []


class Feature(BaseModel):
    type: Literal["Feature"]
    id: Any = None
    feature_type: str | None = None  # set in IMDF
    geometry: Geometry | None = None
    properties: dict[str, Any] = {}

    @field_validator("properties", mode="before")
    @classmethod
    def _normalise_properties(cls, properties: Any) -> Any:
        if not isinstance(properties, dict):
            return properties or {}
        if isinstance(properties.get("tags"), dict):  # as older OpenStreetMap converters write them
            properties = properties["tags"]
        return {normalise_key(key): value for key, value in properties.items() if value not in (None, "")}

    @property
    def categories(self) -> list[str]:
        values = {"feature_type": self.feature_type} | self.properties
        return [normalise_key(str(values[key])) for key in CATEGORY_KEYS if values.get(key)]

    @property
    def is_osm_room(self) -> bool:
        return str(self.properties.get("indoor")) in OSM_ROOM_CATEGORIES

    @property
    def is_zone_without_outline(self) -> bool:
        return self.geometry is None and "zone" in self.categories

    @property
    def is_door(self) -> bool:
        has_door_tag = any(self.properties.get(key, "no") != "no" for key in ("between", "door", "entrance"))
        return has_door_tag or not DOOR_CATEGORIES.isdisjoint(self.categories)

    def get_room_name(self) -> Any:
        """Return the name or number of a room, or else its category, such as "Corridor". None if it has neither."""
        for key in NAME_KEYS:
            name = self.properties.get(key)
            if isinstance(name, dict):  # IMDF has one name per language
                name = name.get("en") or next(iter(name.values()), None)
            if name is not None:
                return name
        if ROOM_CATEGORIES.isdisjoint(self.categories):
            return None
        return next(name for name in self.categories if name not in ("yes", "unspecified")).capitalize()

    def get_floor_fields(self) -> dict[str, int]:
        """Return `floor`, and `top_floor` for a range of levels such as "0;1" or "-1-2". Empty without a level."""
        value = self.properties.get("floor", self.properties.get("level"))
        if value is None:
            return {}
        items = map(str, value) if isinstance(value, list) else str(value).split(";")
        matches = [_LEVEL_RANGE_PATTERN.fullmatch(item.strip().replace("\N{MINUS SIGN}", "-")) for item in items]
        levels = sorted({float(level) for match in matches if match for level in match.groups() if level})
        if not (levels and all(matches) and levels[0].is_integer() and levels[-1].is_integer()):
            raise ValueError(
                f"its floor is “{value}”. Give a whole number, with 0 for the ground floor, or “0;1” for stairs"
            )
        return {"floor": int(levels[0])} | ({"top_floor": int(levels[-1])} if len(levels) > 1 else {})
