"""Substitutes another organisation's or site's ID for each ID in a path, query or body."""

import re

import pytest

from sites.tenants.models import Membership
from tests.sites.surface.client import PLACEHOLDER, call_route, dump_tenant_rows, list_placeholders
from tests.sites.surface.openapi import iter_inputs
from tests.sites.surface.registry import ROUTES

# These endpoints ignore an unknown ID and succeed, so the check is that no row is read, changed or linked.
ID_IGNORING_PATHS = ("/plan/", "/plan/check/", "/labels/")


def iter_isolation_failures(other, routes, api, seeded, rolled_back):
    rows = dump_tenant_rows()
    initial_rows = {name: {row for row in rows if row_id in row} for name, row_id in other.ids.items()}
    for route in routes:
        path_id_count = len(PLACEHOLDER.findall(route.path))
        for index, name in list(enumerate(list_placeholders(route)))[1:]:
            with rolled_back():
                status, text = call_route(api, route, seeded.ids, {index: other.ids[name]})
                request = f"{route.request} with a foreign {name} (placeholder {index})"
                if other.marker in text.replace(other.ids[name], ""):
                    yield f"{request} leaks foreign data"
                if index < path_id_count:
                    if status != 404:
                        yield f"{request} returns {status}"
                elif route.method != "GET" and status < 400:
                    if (
                        not route.url.endswith(ID_IGNORING_PATHS)
                        or {row for row in dump_tenant_rows() if other.ids[name] in row} != initial_rows[name]
                    ):
                        yield f"{request} is accepted"
                elif status >= 500:
                    yield f"{request} returns {status}"


@pytest.mark.slow
def test_foreign_organisation_ids_are_rejected_even_for_owner_of_both(api, seeded, foreign_seeded, rolled_back):
    Membership(organisation=foreign_seeded.organisation, user=api.user, role="owner").save()
    failures = list(iter_isolation_failures(foreign_seeded, ROUTES, api, seeded, rolled_back))
    assert not failures, "\n".join(failures)


@pytest.mark.slow
def test_sibling_site_ids_are_rejected(client_as, seeded, sibling_seeded, rolled_back):
    routes = [route for route in ROUTES if route.url.startswith("/api/v1/sites/")]
    site_admin = client_as("admin", sites=[seeded.site])
    failures = list(iter_isolation_failures(sibling_seeded, routes, site_admin, seeded, rolled_back))
    assert not failures, "\n".join(failures)


def test_route_tables_have_placeholder_for_every_uuid_input():
    for route in ROUTES:
        uuid_paths = [path for path, schema in iter_inputs(route) if schema.get("format") == "uuid"]
        uuid_fields = {path[-2] if path[-1] == 0 else path[-1] for path in uuid_paths}
        placeholder_fields = re.findall(r"(\w+)(?:=|': \[?')\{", f"{route.url} {route.body}")
        assert uuid_fields <= set(placeholder_fields), route.request
