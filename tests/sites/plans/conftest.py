from uuid import uuid4

import pytest

from sites.plans.models import Building
from sites.plans.services import create_site


def make_box(left, bottom, right, top):
    return [[left, bottom], [right, bottom], [right, top], [left, top]]


class PlanClient:
    """Reads and edits one site's plan through the API."""

    make_box = staticmethod(make_box)

    def __init__(self, api, site):
        self.api, self.url = api, f"/api/v1/sites/{site.pk}"

    @property
    def plan(self):
        return self.api.get(f"{self.url}/plan/").json()

    def post(self, path, body, **options):
        return self.api.post(f"{self.url}/{path}/", body, **options)

    def create_element(self, collection, **fields):
        response = self.post(collection, fields)
        assert response.status_code == 201, response.json()
        return response.json()["id"]

    def patch_element(self, collection, element_id, **fields):
        return self.api.patch(f"{self.url}/{collection}/{element_id}/", fields)

    def make_zone(self, name, *bounds, **fields):
        return {"id": str(uuid4()), "name": name, "polygon": make_box(*bounds), **fields}

    def get_door_connections(self):
        """Return the names of each door's zones, and its floor."""
        plan = self.plan
        names = {zone["id"]: zone["name"] for zone in plan["zones"]} | {None: "outside"}
        return [({names[door["zone"]], names[door["other_zone"]]}, door["floor"]) for door in plan["doors"]]

    def get_error_detail(self, response):
        assert response.status_code == 400, response.json()
        return response.json()["errors"][0]["detail"]


@pytest.fixture
def site(in_organisation):
    return create_site(Building.objects.create(name="Mill"), "West wing")


@pytest.fixture
def editor(api, site):
    return PlanClient(api, site)
