"""Divides polygons with holes into simple ones, because a zone stores only an exterior ring."""

from itertools import pairwise

import shapely

MAX_PILLAR_AREA_FRACTION = 0.05  # of the area within the exterior ring
MAX_HOLE_COUNT = 20


def split_at_holes(polygon: shapely.Polygon, other_rooms: shapely.STRtree) -> list[shapely.Polygon]:
    """Cut `polygon` vertically through each hole, except for pillars: small holes with none of `other_rooms` inside.

    `other_rooms` holds one interior point of each room on the same floor.
    """
    max_pillar_area = MAX_PILLAR_AREA_FRACTION * shapely.Polygon(polygon.exterior).area
    holes = [
        hole
        for hole in map(shapely.Polygon, polygon.interiors)
        if hole.area > max_pillar_area or len(other_rooms.query(hole, "contains"))
    ]
    polygon = shapely.Polygon(polygon.exterior, [hole.exterior for hole in holes])
    if not holes:
        return [polygon]
    if len(holes) > MAX_HOLE_COUNT or not polygon.is_valid:
        raise ValueError("its holes are too many, or cross its walls. Split it into rooms that surround nothing")
    left, bottom, right, top = polygon.bounds
    cuts = sorted({left, right, *(hole.representative_point().x for hole in holes)})
    strips = [shapely.box(start, bottom, end, top) for start, end in pairwise(cuts)]
    return [part for part in shapely.get_parts(shapely.intersection(polygon, strips)) if part.area]
