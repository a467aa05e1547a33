"""Converts geographic and projected coordinates to metres."""

import math
import re
from typing import Any

import numpy as np
lazy import pyproj  # slow to import, and rarely needed

from localization.data import plan as spec

from .elements import Door, ParsedPlan, Radio

MAX_SPAN_DEGREES = 0.1  # a smaller span is in degrees: no room is under 0.1 m, and no building over 0.1°
EARTH_RADIUS_M = 6_378_137
WEB_MERCATOR_PATTERN = re.compile(r"\b(3857|900913|102100)\b")  # its scale varies with latitude
CRS_CODE_PATTERN = re.compile(r"\b(EPSG|ESRI)\b.{1,40}?\b(\d{4,6})\b", re.IGNORECASE)


def _get_metres_per_unit(crs: str) -> float:
    """Return the length unit of `crs`, since many US grids use feet. Without an authority code, assume metres."""
    if not (code_match := CRS_CODE_PATTERN.search(crs)):
        return 1
    try:
        reference_system = pyproj.CRS.from_authority(*code_match.groups())
    except pyproj.exceptions.CRSError:
        raise ValueError(
            f"its coordinate system {code_match[1]}:{code_match[2]} is unknown. Export it in WGS 84"
        ) from None
    return reference_system.axis_info[0].unit_conversion_factor if reference_system.is_projected else 1


def convert_to_metres(parsed_plan: ParsedPlan, crs: str) -> None:
    """Convert geographic or projected coordinates in place to metres from the south-west corner."""
    point_elements: list[Door | Radio] = [*parsed_plan.doors, *parsed_plan.radios]
    vertices = [vertex for zone in parsed_plan.zones for vertex in zone.polygon or []]
    points = np.array(vertices + [element.position for element in point_elements if element.position])
    if not len(points):
        return
    origin, span, max_magnitude = points.min(axis=0), spec.check_span(points.tolist()), np.abs(points).max(axis=0)
    if 0 < span < MAX_SPAN_DEGREES and (max_magnitude <= (180, 90)).all():
        scale = math.radians(EARTH_RADIUS_M) * np.array([math.cos(math.radians(origin[1])), 1])
    elif WEB_MERCATOR_PATTERN.search(crs):
        scale = np.ones(2) / np.cosh(origin[1] / EARTH_RADIUS_M)
    elif max_magnitude.max() > 2 * spec.MAX_SPAN_M:
        scale = np.full(2, _get_metres_per_unit(crs))
    else:
        return
    if not vertices:
        raise ValueError("doors and radios in map coordinates need the rooms in the same file, to line up with them")
    parsed_plan.is_georeferenced = True

    def convert_point(point: Any) -> spec.Point:
        x, y = ((point - origin) * scale).round(3).tolist()
        return x, y

    for zone in parsed_plan.zones:
        zone.polygon = zone.polygon and [convert_point(vertex) for vertex in zone.polygon]
    for element in point_elements:
        element.position = element.position and convert_point(element.position)
