from uuid import uuid4

from django.core.files.uploadedfile import SimpleUploadedFile


def test_writes_are_logged_with_actor_and_target(api, organisation_url, client_as, site):
    manager, zones_url = client_as("manager"), f"/api/v1/sites/{site.pk}/zones/"
    zone_id = manager.post(zones_url, {"name": "Hall"}).json()["id"]
    manager.patch(f"{zones_url}{zone_id}/", {"name": "Lobby"})
    manager.delete(f"{zones_url}{zone_id}/")
    entries = api.get(f"{organisation_url}/audit/").json()["results"]
    assert [entry["action"] for entry in entries] == ["zone.delete", "zone.update", "zone.create"]
    assert {(entry["actor"], entry["site"], entry["target_id"]) for entry in entries} == {
        (manager.user.email, str(site.pk), zone_id)
    }
    assert (entries[0]["target"], entries[1]["details"]["fields"]) == ("Lobby", ["name"])


def test_rejected_writes_and_reads_are_not_logged(api, organisation_url, client_as, site):
    client_as("viewer").patch(f"{organisation_url}/", {"name": "Mine"})
    api.patch(f"{organisation_url}/", {"name": ""})
    api.get(f"/api/v1/sites/{site.pk}/")
    assert api.get(f"{organisation_url}/audit/").json()["count"] == 0


def test_audit_log_survives_site_deletion_and_is_filterable(api, organisation_url, site):
    api.patch(f"{organisation_url}/", {"name": "Renamed"})
    api.delete(f"/api/v1/sites/{site.pk}/")

    def list_actions(**filters):
        return [entry["action"] for entry in api.get(f"{organisation_url}/audit/", filters).json()["results"]]

    assert list_actions(site=site.pk) == ["site.delete"]
    assert list_actions(action="organisation.", actor=api.user.email.upper()) == ["organisation.update"]
    assert list_actions(until="2020-01-01T00:00:00+17:30") == []
    assert api.get(f"{organisation_url}/audit/", {"since": "9999-12-31T23:00:00-10:00"}).status_code == 400


def test_plan_save_logs_each_changed_room(api, organisation_url, site):
    hall, office = ({"id": str(uuid4()), "name": name} for name in ("Hall", "Office"))
    for changes in (
        {"zones": [hall, office]},
        {"zones": [hall | {"private": True}, office]},
        {"removed": [hall["id"]]},
    ):
        assert api.post(f"/api/v1/sites/{site.pk}/plan/", changes).status_code == 200
    entries = api.get(f"{organisation_url}/audit/", {"action": "zone.", "site": site.pk}).json()["results"]
    assert [entry["action"] for entry in entries] == ["zone.delete", "zone.update", "zone.create", "zone.create"]
    assert (entries[1]["target"], entries[1]["details"]) == ("Hall", {"values": {"private": True}})


def test_entries_hold_new_values_but_no_free_text(api, organisation_url, site):
    api.patch(f"/api/v1/sites/{site.pk}/privacy/", {"raw_retention_hours": 6})
    api.patch(f"/api/v1/sites/{site.pk}/", {"name": "Annex", "notes": "Door code 1234"})
    table = SimpleUploadedFile("sites.csv", b"building,site,timezone\nTower,One,UTC\nTower,Two,UTC\n")
    api.post(f"{organisation_url}/portfolio/sites/", {"file": table}, format="multipart")
    entries = api.get(f"{organisation_url}/audit/", {"action": "site."}).json()["results"]
    expected_values = [{"sites": 2, "buildings": 1}, {"name": "Annex"}, {"raw_retention_hours": 6}]
    assert [entry["details"]["values"] for entry in entries] == expected_values


def test_member_change_logs_role_and_site_names(api, organisation_url, site, make_member):
    make_member("viewer")
    member_id = api.get(f"{organisation_url}/members/", {"role": "viewer"}).json()["results"][0]["id"]
    member = api.patch(f"{organisation_url}/members/{member_id}/", {"sites": [site.pk]}).json()
    assert member["chosen_sites"] == [{"id": str(site.pk), "name": site.name}]
    details = api.get(f"{organisation_url}/audit/").json()["results"][0]["details"]
    assert (details["role"], details["site_names"]) == ("viewer", [site.name])
