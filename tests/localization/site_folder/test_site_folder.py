import math
import shutil
import zipfile
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import product

import pytest

from capture_agent.packets import Packets
from localization.data.dataset import Dataset, Label, Recording
from localization.data.plan import FloorImage, RecordingDetails
from localization.errors import InputError
from localization.simulation import Hardware, Simulator, sample_mesh_plan, sample_plan
from localization.site_folder import archive, find_floor_image, open_site, write_site
from tests.support.encoders import encode_esp32_row


@pytest.fixture(scope="module")
def dataset():
    blocks = list(Simulator(sample_plan()).walk(2).read())
    return Dataset(sample_plan(), [Recording("walk", lambda: blocks)], [Label("walk", 0.5, math.inf, "Hall", (1, 4))])


@pytest.fixture
def site_directory(dataset, tmp_path):
    write_site(dataset, tmp_path / "outer" / "site")
    return tmp_path / "outer" / "site"


def take_snapshot(dataset):
    packets = {}
    for recording in dataset.recordings:
        for receiver, block in recording.read():
            packets.setdefault((recording.name, receiver, block.stream), []).append(block)
    joined = {key: Packets.join(blocks) for key, blocks in packets.items()}
    raw = {key: (entry.time_us.tolist(), entry.csi.tobytes(), entry.rssi.tolist()) for key, entry in joined.items()}
    return dataset.plan, dataset.labels, raw


def load_snapshot(path):
    with open_site(path) as loaded:
        return take_snapshot(loaded)


def create_zip(site_directory, rename=str, extra=(), method=zipfile.ZIP_DEFLATED):
    path = site_directory.parent.parent / "site.zip"
    with zipfile.ZipFile(path, "w", method) as file:
        for entry in site_directory.rglob("*.*"):
            file.writestr(rename(entry.relative_to(site_directory).as_posix()), entry.read_bytes())
        for name, data in extra:
            file.writestr(name, data)
    return path


def test_site_round_trips_via_directory_parent_or_plan_path(dataset, site_directory):
    assert (
        load_snapshot(site_directory)
        == load_snapshot(site_directory.parent)
        == load_snapshot(site_directory / "site.json")
        == take_snapshot(dataset)
    )


@pytest.mark.parametrize(
    "rename",
    [
        str,
        lambda name: f"Export/My site/{name}",
        lambda name: name.replace("/", "\\"),
        lambda name: name.replace("site.json", "Site.JSON").replace("recordings", "Recordings").replace("St", "st"),
    ],
)
def test_zip_variants_load_like_the_directory(dataset, site_directory, rename):
    system_files = ["__MACOSX/site.json", ".DS_Store", "recordings/walk/Thumbs.db", "~$labels.csv"]
    assert load_snapshot(
        create_zip(site_directory, rename, [(rename(name), b"\0") for name in system_files])
    ) == take_snapshot(dataset)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"extra": [("../stray.txt", b"")]}, "leads outside"),
        ({"extra": [("recordings\\walk\\Studio receiver.npz", b"")]}, "twice"),
        ({"extra": [("LABELS.csv", b"")]}, "Keep one|twice"),
        ({"extra": [("b/site.json", b"")], "rename": "a/{}".format}, "more than one site"),
        ({"rename": "{}.txt".format}, "holds no site.json"),
        ({"rename": lambda name: name.replace("labels.csv", "Labels.xlsx")}, "Labels.xlsx, but no labels.csv"),
        ({"method": zipfile.ZIP_BZIP2}, "unusual method"),
    ],
)
def test_invalid_zip_raises_input_error(site_directory, options, message):
    with pytest.raises(InputError, match=message):
        load_snapshot(create_zip(site_directory, **options))


def test_excessive_compression_ratio_is_rejected(site_directory, monkeypatch):
    monkeypatch.setattr(archive, "RATIO_EXEMPT_BYTES", 1_000_000)
    with pytest.raises(InputError, match="over the limit"):
        load_snapshot(create_zip(site_directory, extra=[("zeros.dat", bytes(20_000_000))]))


@pytest.mark.parametrize("limit", [("MAX_ENTRIES", 4), ("MAX_CENTRAL_DIRECTORY_BYTES", 300)])
def test_excessive_entry_count_is_rejected(site_directory, monkeypatch, limit):
    monkeypatch.setattr(archive, *limit)
    with pytest.raises(InputError, match=r"more than [\d,]+ files"):
        load_snapshot(create_zip(site_directory))


@pytest.mark.parametrize("fraction", [0.1, 0.4, 0.7])
def test_truncated_or_corrupt_zip_is_rejected(site_directory, fraction):
    path = create_zip(site_directory)
    original = path.read_bytes()
    offset = int(fraction * len(original))
    for corrupt in (original[:offset], original[:offset] + bytes(100) + original[offset + 100 :]):
        path.write_bytes(corrupt)
        with pytest.raises(InputError, match="complete zip"):
            load_snapshot(path)


@pytest.mark.slow
def test_corrupt_central_directory_never_drops_a_file_silently(tmp_path):
    files = {"site.json": b"{}", "a": b"1", "b": b"2"}
    with zipfile.ZipFile(path := tmp_path / "site.zip", "w") as file:
        for name, data in files.items():
            file.writestr(name, data)
    original = path.read_bytes()
    for offset, value in product(range(original.index(b"PK\x01\x02"), len(original)), b"./\x7f"):
        path.write_bytes(original[:offset] + bytes([value]) + original[offset + 1 :])
        with suppress(InputError), archive.open_site_root(path) as root:
            assert {entry.name: entry.read_bytes() for entry in root.iterdir()} == files


@pytest.mark.parametrize(("system", "encoded_name"), [(3, "Ku\u0308che".encode()), (0, "Küche".encode("cp850"))])
def test_macos_and_windows_member_names_are_decoded(tmp_path, system, encoded_name):
    member = zipfile.ZipInfo("x" * len(encoded_name))
    member.create_system = system
    with zipfile.ZipFile(path := tmp_path / "site.zip", "w") as file:
        file.writestr("site.json", "{}")
        file.writestr(member, "")
    path.write_bytes(path.read_bytes().replace(member.filename.encode(), encoded_name))
    with archive.open_site_root(path) as root:
        assert archive.find_entry(root, "Küche")


def test_recording_details_match_case_insensitively(site_directory):
    (site_directory / "site.json").write_text(
        '{"name": "a", "zones": [{"name": "Hall"}], "recordings": {"WALK": {"start": "2026-03-01"}}}'
    )
    with open_site(site_directory) as loaded:
        assert loaded.plan.recordings["walk"].start == datetime(2026, 3, 1)


def test_misplaced_or_misnamed_capture_raises_input_error(site_directory):
    walk = site_directory / "recordings" / "walk"
    (walk / "Studio receiver.npz").rename(walk / "Studio reciever.npz")
    with pytest.raises(InputError, match='the closest is "Studio receiver"'):
        load_snapshot(site_directory)
    shutil.move(walk / "Office receiver.npz", walk.parent)
    shutil.rmtree(walk)
    with pytest.raises(InputError, match="must lie in a folder"):
        load_snapshot(site_directory)


def test_label_times_shift_with_the_first_packet(dataset, tmp_path):
    start = datetime(2026, 3, 1, tzinfo=UTC)
    shifted_blocks = [(name, packets.shift_time(10_000_000)) for name, packets in dataset.recordings[0].read()]
    plan = dataset.plan.model_copy(update={"recordings": {"Walk 10:30": RecordingDetails(start=start)}})
    labels = [Label("Walk 10:30", 0, 5, "Hall"), Label("Walk 10:30", 8, 11, "Office")]
    write_site(Dataset(plan, [Recording("Walk 10:30", lambda: shifted_blocks)], labels), tmp_path)
    plan, labels, _ = load_snapshot(tmp_path)
    assert labels == [Label("Walk 10-30", 0, 1, "Office")]
    assert plan.recordings["Walk 10-30"].start == start + timedelta(seconds=10)


def test_only_the_main_stream_is_written(dataset, tmp_path):
    blocks = dataset.recordings[0].read()
    name, packets = blocks[0]
    minor_stream_packets = replace(packets[:5], stream=replace(packets.stream, transmitter="02:00:00:00:00:99"))
    write_site(
        replace(dataset, recordings=[Recording("walk", lambda: [(name, minor_stream_packets), *blocks])]), tmp_path
    )
    assert load_snapshot(tmp_path) == take_snapshot(dataset)


def test_floor_image_round_trips_and_must_be_inside_the_site(dataset, tmp_path):
    plan = sample_plan()
    plan.floors[0].image = FloorImage(file="scans/ground.png", metres_per_pixel=0.02)
    write_site(replace(dataset, plan=plan), tmp_path / "site", {"scans/ground.png": b"picture"})
    image = load_snapshot(tmp_path / "site")[0].floors[0].image
    assert find_floor_image(tmp_path / "site", image).read_bytes() == b"picture"
    (tmp_path / "other.png").write_bytes(b"private")
    with pytest.raises(InputError, match="not in the site folder"):
        find_floor_image(tmp_path / "site", FloorImage(file="../other.png", metres_per_pixel=1))


def test_mesh_round_trips_with_every_link(tmp_path):
    plan = sample_mesh_plan()
    recording = Simulator(plan, Hardware(20, antennas=1)).empty(6).to_recording("empty")

    def collect_times(recording):
        times_by_link = {}
        for receiver, packets in recording.read():
            times_by_link.setdefault((receiver, packets.stream), []).extend(packets.time_us.tolist())
        return times_by_link

    write_site(Dataset(plan, [recording], []), tmp_path)
    with open_site(tmp_path) as actual:
        assert actual.plan.radios == plan.radios
        assert collect_times(actual.recordings[0]) == collect_times(recording)


def test_damaged_capture_is_logged_once(site_directory, caplog):
    rows = [encode_esp32_row([1] * (128 if index < 2 else 120), index, length=128) for index in range(10)]
    (site_directory / "recordings/damaged").mkdir()
    (site_directory / "recordings/damaged/studio receiver.csv").write_bytes(b"".join(rows))
    with open_site(site_directory) as actual:
        for recording in actual.recordings * 2:
            list(recording.read())
    assert caplog.messages == [
        "damaged/studio receiver.csv: 8 of 10 records are damaged, the first in line 3. They were skipped."
    ]
