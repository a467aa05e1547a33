"""Bulk creation of sites from a CSV file."""

from collections import defaultdict
from dataclasses import dataclass

from django.db import transaction

from localization.data.names import normalise_name
from localization.data.plan import parse_time_zone
from localization.errors import InputError
from localization.io.tables import Row, read_table
from sites.plans.models import MAX_NAME_LENGTH, Building, Floor, Site
from sites.tenants.models import Organisation

MAX_SITES = 5000
REQUIRED_COLUMNS = ["building", "site"]
OPTIONAL_COLUMNS = ["address", "notes", "timezone"]
COLUMN_ALIASES = {"building_name": "building", "site_name": "site", "time_zone": "timezone", "tz": "timezone"}
MAX_CELL_LENGTHS = {
    "building": MAX_NAME_LENGTH,
    "site": MAX_NAME_LENGTH,
    "address": 300,
    "notes": 10_000,
    "timezone": 64,
}


@dataclass
class CreationCounts:
    sites: int
    buildings: int
    skipped: int


def create_sites(organisation: Organisation, data: bytes, file_name: str, default_timezone: str) -> CreationCounts:
    """Create all sites atomically. Idempotent: a site whose name exists in its building is skipped."""
    rows = read_table(data, file_name, REQUIRED_COLUMNS, OPTIONAL_COLUMNS, aliases=COLUMN_ALIASES, max_rows=MAX_SITES)
    if not rows:
        raise InputError(f"{file_name} has no rows below its header.")
    for row in rows:
        _validate_cells(row)
    timezones = [_parse_timezone(row, default_timezone) for row in rows]
    with transaction.atomic():
        Organisation.objects.select_for_update(no_key=True).get(id=organisation.id)  # serialises concurrent uploads
        buildings = defaultdict(list)
        for building in Building.objects.all():
            buildings[normalise_name(building.name)].append(building)
        existing_keys = {
            (building, normalise_name(name)) for building, name in Site.objects.values_list("building", "name")
        }
        sites = []
        for row, timezone in zip(rows, timezones, strict=True):
            building = _resolve_building(row, buildings[normalise_name(row.get_text("building"))])
            if (key := (building.id, normalise_name(row.get_text("site")))) not in existing_keys:
                existing_keys.add(key)
                sites.append(
                    Site(building=building, name=row.get_text("site"), timezone=timezone, notes=row.get_text("notes"))
                )

        used_buildings = {site.building for site in sites}
        counts = CreationCounts(
            len(sites), sum(building._state.adding for building in used_buildings), len(rows) - len(sites)
        )
        Building.objects.bulk_create(
            used_buildings, update_conflicts=True, unique_fields=["id"], update_fields=["address"]
        )
        Site.objects.bulk_create(sites)
        Floor.objects.bulk_create(Floor(site=site, level=0) for site in sites)
    return counts


def _validate_cells(row: Row) -> None:
    for column in REQUIRED_COLUMNS:
        if not row.get_text(column):
            raise row.make_error(f"the {column} has no name")
    for column, max_length in MAX_CELL_LENGTHS.items():
        if len(row.get_text(column)) > max_length:
            raise row.make_error(f"the {column} is longer than {max_length} characters")


def _resolve_building(row: Row, candidates: list[Building]) -> Building:
    """Return the row's building among the same-named `candidates`, appending an unsaved one if there are none."""
    name, address = row.get_text("building"), row.get_text("address")
    if not candidates:
        candidates.append(Building(name=name))
    matches = [
        building
        for building in candidates
        if not address or normalise_name(building.address) in ("", normalise_name(address))
    ]
    if not matches:
        raise row.make_error(
            f'"{name}" is at "{candidates[0].address}", not "{address}". Give each building its own name'
        )
    if len(matches) > 1:
        raise row.make_error(f'several buildings are named "{name}". Give its address, or rename one')
    matches[0].address = matches[0].address or address
    return matches[0]


def _parse_timezone(row: Row, default_timezone: str) -> str:
    if not (timezone_name := row.get_text("timezone") or default_timezone):
        raise row.make_error("the site has no time zone. Give one such as Europe/Berlin in a timezone column")
    try:
        return parse_time_zone(timezone_name)
    except ValueError as error:
        raise row.make_error(str(error)) from None
