"""Runs every route as every kind of caller."""

import re

import pytest
from channels.testing import WebsocketCommunicator
from django.urls import URLResolver
from rest_framework.test import APIClient

from roomwave import urls
from roomwave.asgi import application
from sites.tenants.access import Permission
from tests.sites.surface.apps.roomwave import EXEMPT_URL_PATTERNS
from tests.sites.surface.callers import ALL_CALLERS, PLAN_READERS, SIBLING_ADMINS
from tests.sites.surface.client import PLACEHOLDER, call_route
from tests.sites.surface.registry import ROUTES, SOCKET_ROUTES


@pytest.fixture
def make_headers(seeded, sibling_seeded, foreign_seeded, client_as, make_member, make_secret):
    make_member("owner")  # the last owner cannot leave
    memberships = {
        "site admin": {"role": "admin", "sites": [seeded.site]},
        "sibling admin": {"role": "admin", "sites": [sibling_seeded.site]},
        "viewer with positions": {"role": "viewer", "sees_positions": True},
        "foreign owner": {"role": "owner", "organisation": foreign_seeded.organisation},
    }
    secrets = {
        "script": make_secret(Permission.VIEW_PLAN),
        "agent": seeded.agent_secret,
        "foreign agent": foreign_seeded.agent_secret,
    }

    def make_headers(caller):
        if caller in secrets:
            return {"Authorization": f"Bearer {secrets[caller]}"}
        if caller == "anonymous":
            return {}
        session = client_as(**memberships.get(caller, {"role": caller})).cookies["sessionid"].value
        return {"Cookie": f"sessionid={session}", "Origin": "http://testserver"}

    return make_headers


def iter_url_operations(patterns, prefix=""):
    for entry in patterns:
        path = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from iter_url_operations(entry.url_patterns, path)
        else:
            view = entry.callback.cls
            handler_names = getattr(entry.callback, "actions", None) or dir(view)
            methods = {*handler_names} & {*view.http_method_names} - {"head", "options"}
            yield from (f"{method.upper()} /{re.sub('<.*?>', '*', path)}" for method in methods)


def test_route_tables_cover_every_url():
    api_patterns = [entry for entry in urls.urlpatterns if str(entry.pattern) not in EXEMPT_URL_PATTERNS]
    listed_operations = {f"{route.method} {PLACEHOLDER.sub('*', route.path)}" for route in ROUTES}
    assert listed_operations == set(iter_url_operations(api_patterns))
    sockets = {re.sub("<.*?>", "*", f"/{entry.pattern}") for entry in urls.websocket_urlpatterns[:-1]}
    assert {PLACEHOLDER.sub("*", url) for url in SOCKET_ROUTES} == sockets


def get_rejection_statuses(caller, route):
    if caller == "anonymous":
        return {401}
    is_outsider = caller.startswith("foreign") or (caller == "sibling admin" and route.url.startswith("/api/v1/sites/"))
    if is_outsider and "{" in route.url:
        return {404}
    # For a caller limited to another site, the IDs in the request do not exist.
    return {400, 403, 404} if caller == "sibling admin" else {403, 404} if "{token}" in route.url else {403}


# Between them, the owner and the agent run the queries of every route that an allowed caller can reach.
@pytest.mark.slow
@pytest.mark.parametrize(
    "caller",
    sorted(ALL_CALLERS),
)
def test_each_route_accepts_only_allowed_callers(
    caller, make_headers, seeded, sibling_seeded, foreign_seeded, rolled_back
):
    client = APIClient(headers=make_headers(caller), raise_request_exception=False)
    hidden_sites = [foreign_seeded] if not caller.startswith("foreign") else []
    hidden_sites += [seeded] if caller not in PLAN_READERS | {"agent"} else []
    hidden_sites += [sibling_seeded] if caller not in PLAN_READERS - {"site admin"} | SIBLING_ADMINS else []
    failures = []
    for route in ROUTES:
        if route.url == "/api/v1/schema/" and caller != "anonymous":  # slow, and identical for all callers
            continue
        with rolled_back():
            status, text = call_route(client, route, seeded.ids)
        if caller in route.allowed_callers:
            expected_statuses = {route.expected_status} if route.expected_status else {200, 201, 204}
        else:
            expected_statuses = get_rejection_statuses(caller, route)
        if status not in expected_statuses:
            failures.append(f"{route.request} returns {status}: {text[:200]}")
        failures += [f"{route.request} leaks {hidden.marker}" for hidden in hidden_sites if hidden.marker in text]
    assert not failures, "\n".join(failures)


@pytest.mark.django_db(transaction=True)
async def test_each_websocket_accepts_only_allowed_callers(headers_by_caller, seeded):
    for url, allowed_callers in SOCKET_ROUTES.items():
        accepted_callers = set()
        for caller, headers in headers_by_caller.items():
            header_pairs = [(name.lower().encode(), value.encode()) for name, value in headers.items()]
            socket = WebsocketCommunicator(application, url.format(**seeded.ids), header_pairs)
            if (await socket.connect(30))[0]:
                accepted_callers.add(caller)
            await socket.disconnect()
        assert accepted_callers == allowed_callers


@pytest.fixture
def headers_by_caller(make_headers):
    return {caller: make_headers(caller) for caller in ALL_CALLERS}


def test_stored_files_have_no_direct_url(api, seeded, settings):
    for file in (path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()):
        for prefix in ("", "media/", "files/", "static/", "assets/"):
            assert api.get(f"/{prefix}{file.relative_to(settings.MEDIA_ROOT)}").getvalue() != file.read_bytes()
