import io
import json

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from sites.plans.images import read_image
from sites.plans.models import Building, Door, Floor, Radio, Zone
from sites.plans.services import create_site
from sites.plans.services.floors import set_floorplan
from sites.tenants.models import AuditEntry
from tests.sites.surface.callers import ADMINS, MANAGERS, ORGANISATION_ADMINS, PLAN_READERS, SIBLING_ADMINS
from tests.sites.surface.route import NAME_BODY, ORGANISATION_PREFIX, SITE_PREFIX, make_crud_rows, make_routes

SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]
ZONE_BODY = {"id": "{zone}", "name": "New", "polygon": SQUARE}
DOOR_BODY = {"zone": "{zone}", "other_zone": "{other_zone}", "position": [4, 2]}
RADIO_BODY = {"name": "New", "role": "receiver", "transmitter": "{transmitter}"}
PLAN_BODY = {
    "zones": [ZONE_BODY],
    "doors": [DOOR_BODY | {"id": "{door}"}],
    "radios": [RADIO_BODY | {"id": "{radio}"}],
    "removed": ["{spare_zone}"],
}


def make_image_file():
    buffer = io.BytesIO()
    Image.new("RGB", (40, 30)).save(buffer, "PNG")
    return SimpleUploadedFile("plan.png", buffer.getvalue())


def make_geojson_file():
    ring = [[x + 20, y] for x, y in [*SQUARE, SQUARE[0]]]
    zone = {"type": "Feature", "properties": {"name": "New"}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
    return SimpleUploadedFile("plan.geojson", json.dumps({"type": "FeatureCollection", "features": [zone]}).encode())


ROUTES = [
    *make_routes(
        ORGANISATION_PREFIX,
        ("GET buildings/", PLAN_READERS | SIBLING_ADMINS),
        ("POST buildings/", ORGANISATION_ADMINS, NAME_BODY),
        ("GET buildings/{building}/", PLAN_READERS),
        ("PATCH buildings/{building}/", ORGANISATION_ADMINS, NAME_BODY),
        ("DELETE buildings/{building}/", ORGANISATION_ADMINS),
        ("GET sites/?building={building}", PLAN_READERS | SIBLING_ADMINS),
        ("POST sites/", ORGANISATION_ADMINS, NAME_BODY | {"building": "{building}"}),
    ),
    *make_routes(
        SITE_PREFIX,
        ("GET ?", PLAN_READERS),
        ("PATCH ?", MANAGERS, NAME_BODY | {"building": "{building}"}),
        ("DELETE ?", ADMINS),
        ("GET plan/", PLAN_READERS),
        ("POST plan/", MANAGERS, PLAN_BODY),
        ("POST plan/check/", MANAGERS, {"zones": [ZONE_BODY]}),
        ("GET plan/geojson/", PLAN_READERS),
        ("POST plan/geojson/", MANAGERS, {"file": make_geojson_file}),
        ("GET floors/", PLAN_READERS),
        ("POST floors/", MANAGERS, {"level": 2}),
        ("GET floors/{floor}/", PLAN_READERS),
        ("PATCH floors/{floor}/", MANAGERS, NAME_BODY),
        ("DELETE floors/{empty_floor}/", MANAGERS),
        ("GET floors/{floor}/picture/", PLAN_READERS),
        ("POST floors/{floor}/picture/", MANAGERS, {"file": make_image_file}),
        ("DELETE floors/{floor}/picture/", MANAGERS),
        ("POST floors/{floor}/origin/", MANAGERS, {"origin": [1, 1]}),
        ("POST floors/{floor}/scale/", MANAGERS, {"start": [0, 0], "end": [5, 0], "length": 5}),
        *make_crud_rows("zones", "zone", PLAN_READERS, MANAGERS, NAME_BODY),
        *make_crud_rows("doors", "door", PLAN_READERS, MANAGERS, DOOR_BODY),
        *make_crud_rows("radios", "radio", PLAN_READERS, MANAGERS, RADIO_BODY),
    ),
]


def seed_rows(seeded):
    marker = seeded.marker
    building = seeded.create_row("building", Building, name=marker)
    site = seeded.add_row("site", create_site(building, marker, simulated=True))
    AuditEntry.objects.create(action="site.update", site=site.pk, target=marker)
    set_floorplan(seeded.add_row("floor", site.floors.get()), read_image(make_image_file().read()))
    seeded.create_row("empty_floor", Floor, site=site, level=1)
    zone = seeded.create_row("zone", Zone, site=site, name=marker, polygon=SQUARE)
    seeded.create_row("other_zone", Zone, site=site, name=f"{marker} other", polygon=[[x + 4, y] for x, y in SQUARE])
    seeded.create_row("spare_zone", Zone, site=site, name=f"{marker} spare")
    seeded.create_row("door", Door, site=site, zone=zone, position=[0, 2])
    seeded.create_row("transmitter", Radio, site=site, name=f"{marker} AP", role="transmitter", position=[1, 1])
    seeded.create_row("radio", Radio, site=site, name=marker, role="receiver", position=[3, 3])
