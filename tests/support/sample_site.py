from uuid import uuid4

from localization.simulation import sample_plan


def create_sample_site(server, **fields):
    """Create a site with the sample plan's zones and radios through a running server's API. Return its ID."""
    organisation_path, plan = f"organisations/{server.organisation}", sample_plan()
    building = server.api.post(f"{organisation_path}/buildings/", json={"name": "Mill"}).json()["id"]
    site = server.api.post(
        f"{organisation_path}/sites/", json={"name": plan.name, "building": building, **fields}
    ).json()["id"]
    zones = [{"id": str(uuid4()), "name": zone.name, "polygon": zone.polygon} for zone in plan.zones]
    radios = [
        {"id": str(uuid4()), "name": radio.name, "role": radio.role, "position": radio.position[:2]}
        for radio in plan.radios
    ]
    server.api.post(f"sites/{site}/plan/", json={"zones": zones, "radios": radios}).raise_for_status()
    return site
