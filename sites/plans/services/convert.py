"""Conversion between a site's database rows and `localization`'s `Plan`."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from django.db import transaction

from localization.data import plan as spec
from sites.plans.images import read_image
from sites.plans.models import Building, Door, Floor, Floorplan, Radio, Site, Zone

from .editing import add_missing_floors, check_element_counts, check_levels, check_plan_area, edit_plan
from .floors import set_floorplan

DEFAULT_RADIO_HEIGHT_M = 1.0  # for a radio off level 0 with no height: a position without z implies level 0


def export_plan(site: Site) -> spec.Plan:
    floors = [
        spec.Floor(level=floor.level, elevation=floor.elevation, image=_export_floor_image(floor))
        for floor in site.floors.select_related("floorplan")
    ]
    floors_plan = spec.Plan(name=site.name, floors=floors)
    zones = {zone.id: zone for zone in site.zones.all()}
    radios = {radio.id: radio for radio in site.radios.all()}
    return spec.Plan(
        name=site.name,
        notes=site.notes,
        timezone=site.timezone,
        simulated=site.simulated,
        carrier_hz=site.carrier_hz,
        bandwidth_hz=site.bandwidth_hz,
        floors=floors,
        zones=[spec.Zone.model_validate(zone, from_attributes=True) for zone in zones.values()],
        doors=[
            spec.Door(
                between=(
                    zones[door.zone_id].name,
                    zones[door.other_zone_id].name if door.other_zone_id else spec.OUTSIDE,
                ),
                position=door.position,
            )
            for door in site.doors.all()
        ],
        radios=[
            spec.Radio.model_validate(
                {
                    "name": radio.name,
                    "role": radio.role,
                    "position": _export_radio_position(radio, floors_plan),
                    "mac": radio.mac,
                    "transmitter": radio.transmitter_id and radios[radio.transmitter_id].name,
                }
            )
            for radio in radios.values()
        ],
    )


def read_floor_images(site: Site) -> dict[str, bytes]:
    """Return the content of each image file that `export_plan` references, by file name."""
    images = {}
    for floorplan in Floorplan.objects.filter(floor__site=site).select_related("floor"):
        with floorplan.file.open("rb") as file:
            images[_get_image_file_name(floorplan)] = file.read()
    return images


@transaction.atomic
def import_plan(building: Building, plan: spec.Plan, images: Mapping[str, bytes] | None = None, **fields: Any) -> Site:
    """Create a site from `plan`. `images` maps its floors' file names to content; `fields` are set on `Site`."""
    levels = {floor.level for floor in plan.floors} | {zone.floor for zone in plan.zones}
    levels |= {zone.top_floor for zone in plan.zones if zone.top_floor is not None}
    check_levels(levels)
    check_element_counts(plan.zones, plan.doors, plan.radios)
    check_plan_area(zone.polygon for zone in plan.zones if zone.polygon)
    images = images or {}
    images_by_level = {
        floor.level: read_image(images[floor.image.file])
        for floor in plan.floors
        if floor.image and floor.image.file in images
    }

    site_field_names = {"name", "notes", "timezone", "carrier_hz", "bandwidth_hz", "simulated"}
    plan_fields = plan.model_dump(include=site_field_names, exclude_none=True)
    site = Site.objects.create(building=building, **plan_fields | fields)
    with edit_plan(site):
        floors = [
            Floor.objects.create(site=site, level=floor.level, elevation=floor.elevation) for floor in plan.floors
        ]
        add_missing_floors(site, levels or {0})
        zones = {zone.name: Zone.objects.create(site=site, **zone.model_dump()) for zone in plan.zones}
        for door in plan.doors:
            zone_name, other_zone_name = sorted(door.between, key=lambda name: name == spec.OUTSIDE)
            Door.objects.create(
                site=site, zone=zones[zone_name], other_zone=zones.get(other_zone_name), position=door.position
            )
        _import_radios(site, plan, sorted(levels or {0}))

        for floor, source in zip(floors, plan.floors, strict=True):
            if source.image and (image := images_by_level.get(floor.level)):
                floorplan = set_floorplan(floor, image)
                floorplan.metres_per_pixel = source.image.metres_per_pixel * image.downscale_factor
                floorplan.origin, floorplan.scale_set = source.image.origin, True
                floorplan.save()
    return site


def _import_radios(site: Site, plan: spec.Plan, levels: list[int]) -> None:
    radios = {}
    for source in plan.radios:
        radio = radios[source.name] = Radio(site=site, name=source.name, role=source.role, mac=source.mac or "")
        radio.position = source.position and source.position[:2]
        if source.position and len(source.position) == 3:
            z = source.position[2]
            radio.floor = max((level for level in levels if plan.get_elevation(level) <= z), default=levels[0])
            radio.height = round(z - plan.get_elevation(radio.floor), 9)
        elif 0 not in levels:
            radio.floor = levels[0]
        radio.save()
    for source in plan.radios:
        if source.transmitter:
            radios[source.name].transmitter = radios[source.transmitter]
            radios[source.name].save()


def _export_floor_image(floor: Floor) -> spec.FloorImage | None:
    if floorplan := getattr(floor, "floorplan", None):
        return spec.FloorImage(
            file=_get_image_file_name(floorplan), metres_per_pixel=floorplan.metres_per_pixel, origin=floorplan.origin
        )
    return None


def _get_image_file_name(floorplan: Floorplan) -> str:
    return f"floor-{floorplan.floor.level}{PurePosixPath(floorplan.file.name).suffix}"


def _export_radio_position(radio: Radio, floors_plan: spec.Plan) -> list[float] | None:
    if radio.position is None or (radio.floor == 0 and radio.height is None):
        return radio.position
    height = DEFAULT_RADIO_HEIGHT_M if radio.height is None else radio.height
    return [*radio.position, round(floors_plan.get_elevation(radio.floor) + height, 9)]
