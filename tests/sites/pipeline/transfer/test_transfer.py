import csv
import io
import shutil
import zipfile

import numpy as np
import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.site_folder import open_site
from roomwave.cli import site_commands
from sites.labeling.models import LabelSession
from sites.live.estimates import FrameEstimate, PersonEstimate, RoomStatus
from sites.live.services import positions
from sites.occupancy.services import record_occupancy
from sites.plans.models import Building, Site
from sites.tenants.models import AuditEntry
from tests.sites.sensing import add_model, get_past_timestamp

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def skip_bootstrap(monkeypatch):
    monkeypatch.setattr(site_commands, "prepare_database", lambda: None)


def run_command(command, *arguments):
    return CliRunner().invoke(getattr(site_commands, command), list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def imported_site(site_directory, in_organisation):
    return Site.objects.get(pk=run_command("import_site", site_directory).stdout.strip())


def post_zip(api, organisation, content, **fields):
    body = {"file": SimpleUploadedFile("site.zip", content)} | fields
    return api.post(f"/api/v1/organisations/{organisation.pk}/site-imports/", body, format="multipart")


def assert_same_site(first_path, second_path):
    def read_packets(dataset):
        blocks = list(dataset.recordings[0].read())
        return {name: Packets.join([block for key, block in blocks if key == name]) for name in dict(blocks)}

    with open_site(first_path) as first, open_site(second_path) as second:
        for door in first.plan.doors + second.plan.doors:
            door.between = tuple(sorted(door.between))
        server_filled_fields = {"recordings", "timezone"}
        assert first.plan.model_dump(exclude=server_filled_fields) == second.plan.model_dump(
            exclude=server_filled_fields
        )
        assert first.labels == second.labels != []
        first_packets, second_packets = read_packets(first), read_packets(second)
    assert first_packets.keys() == second_packets.keys()
    for name in first_packets:
        np.testing.assert_equal(vars(first_packets[name]), vars(second_packets[name]))


@pytest.mark.parametrize("name", ["out", "out.zip"])
def test_import_and_export_round_trip(site_directory, imported_site, tmp_path, name):
    run_command("export_site", "sample OFFICE", tmp_path / name)
    assert_same_site(site_directory, tmp_path / name)
    assert "exists already" in run_command("export_site", imported_site.pk, tmp_path / name).stderr


def test_organisation_export_can_be_reimported(api, site_directory, imported_site, in_organisation, tmp_path):
    add_model(imported_site)
    archive = zipfile.ZipFile(io.BytesIO(api.get(f"/api/v1/organisations/{in_organisation.pk}/export/").getvalue()))
    [name] = archive.namelist()
    assert "models/model-1.model" in zipfile.ZipFile(archive.open(name)).namelist()
    response = post_zip(api, in_organisation, archive.read(name), building=imported_site.building_id)
    reimported_site = Site.objects.get(pk=response.json()["site"])
    assert "no models, room history" in response.json()["notices"][0]
    assert reimported_site.simulated and reimported_site.building == imported_site.building
    assert reimported_site.recordings.get().start_us == imported_site.recordings.get().start_us
    (tmp_path / "copy.zip").write_bytes(api.get(f"/api/v1/sites/{reimported_site.pk}/export/").getvalue())
    assert_same_site(site_directory, tmp_path / "copy.zip")
    assert {"organisation.export", "site.export", "site.import"} <= {entry.action for entry in AuditEntry.objects.all()}


def test_export_contains_history_positions_and_check_walks(imported_site, tmp_path):
    imported_site.zones.filter(name="Hall").update(name="=Hall")
    hall = imported_site.zones.get(name="=Hall").pk
    frames = [
        FrameEstimate(
            get_past_timestamp(60) * MICROSECONDS_PER_SECOND,
            (PersonEstimate("still", 1, hall, 0, -1.5, 4.0, 0.0, 1.0),),
            {hall: RoomStatus("occupied")},
        )
    ]
    positions.store_frames(imported_site, frames)
    record_occupancy(imported_site, frames)
    LabelSession.objects.update(kind="check")
    run_command("export_site", imported_site.name, output_directory := tmp_path / "out")
    [position], [use] = (
        csv.DictReader((output_directory / name).read_text("utf-8-sig").splitlines())
        for name in ("positions.csv", "history.csv")
    )
    assert (position["zone"], position["x"], use["room"], use["state"]) == ("'=Hall", "-1.5", "'=Hall", "used")
    with open_site(output_directory) as main, open_site(output_directory / "set-aside") as excluded:
        assert (len(main.recordings), len(excluded.recordings)) == (0, 1)


def test_failed_import_is_rolled_back(
    api, site_directory, in_organisation, tmp_path, settings, django_capture_on_commit_callbacks
):
    invalid_directory = shutil.copytree(site_directory, tmp_path / "faulty")
    (invalid_directory / "recordings/zzz").mkdir()
    (invalid_directory / "recordings/zzz/Studio receiver.dat").write_text("No capture")
    shutil.make_archive(invalid_directory, "zip", invalid_directory)
    with django_capture_on_commit_callbacks(execute=True):
        response = post_zip(api, in_organisation, (tmp_path / "faulty.zip").read_bytes())
        assert "zzz/Studio receiver.dat" in run_command("import_site", invalid_directory).stderr
    assert response.status_code == 400 and "zzz/Studio receiver.dat" in response.json()["errors"][0]["detail"]
    assert not Building.objects.exists() and not list(settings.MEDIA_ROOT.glob("*/*"))


def test_non_zip_upload_is_rejected(api, in_organisation):
    assert "zip" in post_zip(api, in_organisation, b"Hello").json()["errors"][0]["detail"]


def test_import_requires_organisation_option_if_ambiguous(site_directory, organisation, other_organisation):
    assert "more than one organisation" in run_command("import_site", site_directory).stderr
    run_command("import_site", site_directory, "--organisation", "theirs")
    assert Site._base_manager.get().organisation == other_organisation
