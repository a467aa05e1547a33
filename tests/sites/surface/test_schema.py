"""Fuzzes the API with schemathesis. FUZZ_EXAMPLES=50 runs 50 examples per operation, with random seeds."""

import os
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.sites.surface.client import PLACEHOLDER
from tests.sites.surface.openapi import get_document, get_operation
from tests.sites.surface.registry import ROUTES

FUZZ_EXAMPLE_COUNT = int(os.environ.get("FUZZ_EXAMPLES", 0))
FUZZ_SETTINGS = settings(
    derandomize=not FUZZ_EXAMPLE_COUNT,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture
def application(rolled_back):
    django = WSGIHandler()

    def handle_request(request, start_response):
        with rolled_back():
            response = django(request, start_response)
            content = response.getvalue()
            response.close()
        return [content]

    # Keep the connection that holds the test's transaction open, as Django's test client does.
    for signal in (signals.request_started, signals.request_finished):
        signal.disconnect(close_old_connections)
    yield handle_request
    for signal in (signals.request_started, signals.request_finished):
        signal.connect(close_old_connections)


def run_cases(cases, example_count, check_case):
    settings(FUZZ_SETTINGS, max_examples=example_count)(given(cases)(lambda case: check_case(case)))()


@pytest.mark.slow
@pytest.mark.parametrize("mode", GenerationMode, ids=lambda mode: mode.value)
def test_responses_conform_to_schema_without_server_errors(mode, application, seeded, api, make_member):
    make_member("owner")
    cookies = {"sessionid": api.cookies["sessionid"].value, "csrftoken": "a" * 32}
    owner_credentials = {"cookies": cookies, "headers": {"X-CSRFToken": cookies["csrftoken"]}}
    agent_credentials = {"headers": {"Authorization": f"Bearer {seeded.agent_secret}"}}
    # Sample existing IDs, or nearly every request would return 404.
    schemathesis.openapi.format("uuid", st.sampled_from([str(row.pk) for row in seeded.rows.values()]))
    schema = schemathesis.openapi.from_dict(get_document())
    schema.config.generation.update(with_security_parameters=False)
    schema.app = application
    failures, status_counts = {}, Counter()

    def check_case(route, case):
        ids = [seeded.ids[name] for name in PLACEHOLDER.findall(route.path)]
        case.path_parameters = dict(zip(PLACEHOLDER.findall(case.path), ids, strict=True))
        credentials = agent_credentials if "/agent/" in route.path else owner_credentials
        try:
            response = case.call_and_validate(**credentials, checks=CHECKS)
            status_counts[response.status_code] += 1
        except FailureGroup as group:
            failures[route.request] = f"{case.query} {case.body!r:.500}\n{group.message:.800}"

    for route in filter(get_operation, ROUTES):
        operation = schema.find_operation_by_id(get_operation(route)["operationId"])
        takes_input = operation.body or operation.query
        if takes_input or mode == GenerationMode.POSITIVE:
            example_count = (FUZZ_EXAMPLE_COUNT or 3) if takes_input else 1
            with suppress(Unsatisfiable):  # A file has no negative case: any bytes are valid.
                run_cases(operation.as_strategy(mode), example_count, partial(check_case, route))

    assert not failures, "\n".join(f"{request} {failure}" for request, failure in failures.items())
    assert status_counts[200] and status_counts[400] and not status_counts[401]
    assert status_counts[403] < status_counts.total() / 10


def test_every_json_request_body_has_example():
    bodies = {route.request: get_operation(route).get("requestBody", {}).get("content", {}) for route in ROUTES}
    json_bodies = {request: body["application/json"] for request, body in bodies.items() if "application/json" in body}
    assert json_bodies and [request for request, body in json_bodies.items() if "examples" not in body] == []
