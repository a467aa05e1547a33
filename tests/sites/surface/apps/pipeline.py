import io
import json
import zipfile

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.sites.surface.apps.capture import make_chunk
from tests.sites.surface.callers import (
    ADMINS,
    AGENTS,
    MANAGERS,
    ORGANISATION_ADMINS,
    OWNERS,
    PLAN_READERS,
    SIBLING_ADMINS,
)
from tests.sites.surface.route import API_PREFIX, ORGANISATION_PREFIX, SITE_PREFIX, make_routes


def make_site_list_file():
    return SimpleUploadedFile("sites.csv", b"building,site,timezone\nNew,New,UTC\n")


def make_site_archive_file():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("site.json", json.dumps({"name": "New", "zones": [{"name": "Hall"}], "radios": []}))
    return SimpleUploadedFile("site.zip", buffer.getvalue())


ROUTES = [
    *make_routes(API_PREFIX, ("POST agent/chunks/?offset_us=1700000000000000", AGENTS, make_chunk)),
    *make_routes(
        ORGANISATION_PREFIX,
        ("GET export/", OWNERS),
        ("POST site-imports/", ORGANISATION_ADMINS, {"file": make_site_archive_file, "building": "{building}"}),
        ("GET portfolio/?building={building}", PLAN_READERS | SIBLING_ADMINS),
        ("POST portfolio/sites/", ORGANISATION_ADMINS, {"file": make_site_list_file}),
    ),
    *make_routes(
        SITE_PREFIX,
        ("GET checklist/", MANAGERS),
        ("GET privacy/", MANAGERS),
        ("PATCH privacy/", ADMINS, {"paused": True}),
        ("GET export/", OWNERS),
    ),
]
