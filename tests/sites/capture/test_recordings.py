import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from capture_agent.formats import CaptureError
from sites.capture import services
from sites.plans.services import add_radio
from sites.training.models import TrainedModel
from tests.support.radios import encode_row, encode_rows, extract_packet_numbers, make_packets


@pytest.fixture
def upload_files(api, site_url, in_organisation):
    def post_files(files, **fields):
        uploads = [SimpleUploadedFile(name, content) for name, content in files.items()]
        return api.post(f"{site_url}/recordings/", {"name": "Walk", "files": uploads, **fields}, format="multipart")

    return post_files


def test_imported_recording_is_retained_until_deleted(upload_files, api, site_url, site, settings):
    add_radio(site, "Hall", "receiver")
    response = upload_files(
        {"hall.csv": encode_rows(range(3)), "Attic.txt": encode_rows(range(7, 9))}, start=1000
    ).json()
    assert (response["start"], response["end"], response["imported"]) == (1000, 1000.020001, True)
    services.expire_chunks(site, 2**53)
    numbers_by_radio = {
        block[0].name: extract_packet_numbers([block]) for block in services.read_recording(site.recordings.get())
    }
    assert numbers_by_radio == {"Hall": [0, 1, 2], "Attic": [7, 8]}
    assert not list(services.read_range(site, 0, 2**53))
    assert api.delete(f"{site_url}/recordings/{response['id']}/").status_code == 204
    assert not list(settings.MEDIA_ROOT.rglob("*.chunk"))


@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"Hall.csv": encode_rows(range(3)), "notes.txt": b"Buy two boards."}, "notes.txt: there is no CSI"),
        ({"Hall.csv": encode_rows(range(3)), "hall.dat": encode_rows(range(3))}, "Two files are named after"),
        ({"Hall.csv": b""}, "The submitted file is empty"),
        ({"é" * 150: encode_rows(range(3))}, "The name of"),
    ],
)
def test_invalid_files_return_400_and_create_nothing(upload_files, site, files, expected_message):
    response = upload_files(files)
    assert response.status_code == 400 and response.json()["errors"][0]["detail"].startswith(expected_message)
    assert not site.recordings.exists() and not site.radios.exists()


def test_failed_import_is_rolled_back(site, in_organisation, settings):
    def iter_failing_blocks():
        yield from (("Hall", make_packets([second * 10**6])) for second in (0, 20, 40))
        raise CaptureError("cut")

    with pytest.raises(CaptureError):
        services.import_recording(site, "Walk", iter_failing_blocks(), 0)
    assert not (site.recordings.exists() or site.radios.exists() or list(settings.MEDIA_ROOT.rglob("*.chunk")))


def test_upload_to_paused_site_returns_409(upload_files, site):
    site.paused = True
    site.save()
    assert upload_files({"Hall.csv": encode_rows(range(3))}).status_code == 409


def test_unknown_file_names_need_explicit_receivers(upload_files, site):
    add_radio(site, "Hall", "receiver")
    add_radio(site, "Attic / roof", "receiver")
    files = {"log1.csv": encode_rows(range(3)), "log2.csv": encode_rows(range(7, 9))}
    assert "No receiver is called “log1”" in upload_files(files).json()["errors"][0]["detail"]
    assert upload_files(files, receivers=["Hall"]).status_code == 400
    assert upload_files(files, receivers=["Hall", "hall"]).status_code == 400
    assert upload_files(files, receivers=["Attic / roof", "Hall"]).json()["notices"] == []
    counts = {radio.name: len(packets) for radio, packets in services.read_recording(site.recordings.get())}
    assert counts == {"Attic / roof": 3, "Hall": 2} and site.radios.count() == 2


def test_added_receiver_is_deleted_with_its_last_recording(upload_files, api, site_url, site):
    add_radio(site, "Planned", "receiver")
    files = {f"{name}.csv": encode_rows(range(3)) for name in ("Planned", "Added", "Placed", "Trained")}
    first_id, second_id = (upload_files(files).json()["id"] for _ in range(2))
    site.radios.filter(name="Placed").update(position=[1, 2])
    radio_ids = {"Trained": str(site.radios.get(name="Trained").pk)}
    TrainedModel.objects.create(site=site, number=1, size=0, report={}, accuracy=1, usable=True, radio_ids=radio_ids)
    api.delete(f"{site_url}/recordings/{first_id}/")
    assert site.radios.count() == 4
    api.delete(f"{site_url}/recordings/{second_id}/")
    assert {radio.name for radio in site.radios.all()} == {"Planned", "Placed", "Trained"}


def test_mostly_damaged_file_gives_notice(upload_files):
    rows = [row if index % 5 == 0 else row[:200] + b"\n" for index, row in enumerate(map(encode_row, range(100)))]
    [notice] = upload_files({"Hall.csv": b"".join(rows), ".DS_Store": b"\0"}).json()["notices"]
    assert notice.startswith("Hall.csv: 80 of 100 records are damaged, the first in line 2")


def test_host_times_align_files(upload_files):
    def encode_log(start_s):
        return b"".join(f"{start_s + index / 100:.2f},".encode() + encode_row(index) for index in range(101))

    recording = upload_files({"Hall.csv": encode_log(1_800_000_000), "Attic.csv": encode_log(1_800_000_008)}).json()
    assert recording["end"] - recording["start"] == pytest.approx(9, abs=0.01)
