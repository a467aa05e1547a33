import tempfile
from dataclasses import replace
from functools import reduce

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from rest_framework.test import APIClient

from sites.core.api.serializers import MAX_ITEM_ERRORS
from tests.sites.surface.client import call_route, dump_tenant_rows
from tests.sites.surface.openapi import iter_inputs
from tests.sites.surface.registry import ROUTES
from tests.support.bad_uploads import make_endpoints

ENDPOINTS = make_endpoints(large=False)


@pytest.mark.parametrize("kind", ENDPOINTS)
def test_invalid_upload_is_rejected_without_leaving_rows_or_files(kind, api, seeded, tmp_path, monkeypatch):
    endpoint = ENDPOINTS[kind]
    url = f"/api/v1/{endpoint.path.format(**seeded.ids)}"
    agent = APIClient(headers={"Authorization": f"Bearer {seeded.agent_secret}"})
    agent.get("/api/v1/agent/status/")  # updates last_used_at before the snapshot
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    initial_state = dump_tenant_rows(), set(tmp_path.rglob("*"))

    for case, make_content in endpoint.contents.items():
        if endpoint.field:
            form = {"name": "New", endpoint.field: SimpleUploadedFile(endpoint.file_name, make_content())}
            response = api.post(url, form, format="multipart")
        else:
            response = (agent if kind == "chunk" else api).post(url, make_content(), content_type="application/json")
        assert response.status_code in (400, 413, 422), case
        assert response.json()["errors"][0]["detail"], case
        assert (dump_tenant_rows(), set(tmp_path.rglob("*"))) == initial_state, case


def test_every_request_list_limits_its_item_errors(api, seeded):
    agent = APIClient(headers={"Authorization": f"Bearer {seeded.agent_secret}"})
    failures = []
    for route in (route for route in ROUTES if route.method != "GET" and not route.is_form):
        for path in (path for path, schema in iter_inputs(route) if schema.get("type") == "array"):
            body = reduce(lambda inner, key: [inner] if key == 0 else {key: inner}, reversed(path), [None] * 100)
            _, text = call_route(agent if "/agent/" in route.url else api, replace(route, body=body), seeded.ids)
            if text.count('"code"') > 2 * MAX_ITEM_ERRORS:
                failures.append(f"{route.request} {path} is not a BoundedList")
    assert not failures, "\n".join(failures)
