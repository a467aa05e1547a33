"""Conventions common to all endpoints: the error body, pagination and throttling."""

from unittest import mock

import pytest
from django.db import OperationalError
from rest_framework.test import APIClient


def parse_error(response):
    [error] = response.json()["errors"]
    assert set(response.json()) == {"type", "errors"}
    assert set(error) == {"code", "detail", "attr"}
    return response.status_code, error["code"]


def test_all_errors_use_standard_body(api, organisation_url):
    assert parse_error(APIClient().get(f"{organisation_url}/")) == (401, "not_authenticated")
    assert parse_error(api.get("/api/v1/nothing")) == (404, "not_found")
    assert parse_error(api.put(f"{organisation_url}/")) == (405, "method_not_allowed")
    assert parse_error(api.patch(f"{organisation_url}/", {"name": ""})) == (400, "blank")
    assert parse_error(api.patch(f"{organisation_url}/", {"name": "x" * 3_000_000})) == (413, "too_large")
    assert parse_error(api.patch(f"{organisation_url}/", "name=x", content_type="text/plain")) == (
        415,
        "unsupported_media_type",
    )


@pytest.mark.parametrize("body", [b"{", b"\xff", b'{"name": "\\ud800"}', b'{"name": NaN}', b"[" * 100_000], ids=len)
def test_malformed_json_returns_400(api, organisation_url, body):
    assert parse_error(api.patch(f"{organisation_url}/", body, content_type="application/json")) == (400, "parse_error")


@pytest.mark.parametrize(("error", "status"), [(OperationalError, 503), (ConnectionError, 503), (KeyError, 500)])
def test_outage_returns_503_and_exception_details_stay_hidden(api, organisation_url, error, status):
    api.raise_request_exception = False
    with mock.patch("sites.tenants.api.base.get_access", side_effect=error("a secret")):
        response = api.get(f"{organisation_url}/")
    assert (parse_error(response)[0], "Retry-After" in response) == (status, status == 503)
    assert "a secret" not in response.text


def test_lists_are_paginated(api, organisation_url, make_member):
    make_member("viewer"), make_member("viewer")
    first_page = api.get(f"{organisation_url}/members/?limit=2").json()
    second_page = api.get(first_page["next"]).json()
    assert (first_page["count"], len(first_page["results"]), len(second_page["results"]), second_page["next"]) == (
        3,
        2,
        1,
        None,
    )
    assert api.get(f"{organisation_url}/members/?offset={10**30}").json()["results"] == []


def test_rate_limit_is_per_caller(api, organisation_url, client_as, settings):
    settings.REQUESTS_PER_MINUTE = {"anonymous": 1, "signed_in": 2}
    with mock.patch("sites.core.api.throttling.time") as clock:
        clock.time.return_value = 615
        assert [APIClient().get("/api/v1/server/").status_code for _ in range(2)] == [200, 429]
        assert [api.get(f"{organisation_url}/").status_code for _ in range(3)] == [200, 200, 429]
        assert api.get(f"{organisation_url}/")["Retry-After"] == "45"
        assert client_as("viewer").get(f"{organisation_url}/").status_code == 200
        clock.time.return_value += 45
        assert api.get(f"{organisation_url}/").status_code == 200
