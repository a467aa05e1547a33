"""`flash`, with the real esptool, mpremote and MicroPython, against a board on a pseudo-terminal."""

import hashlib
import json
import struct
import tarfile
import threading
from contextlib import ExitStack, closing
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from io import BytesIO

import pytest
from click.testing import CliRunner

from capture_agent.cli import main
from capture_agent.errors import BoardError
from capture_agent.flashing import MeshFirmware, NetworkSettings, RuViewFirmware, esptool, mesh, ports, ruview
from capture_agent.mesh.keys import load_key
from tests.capture_agent.flashing.fake_board import MAC, FakeBoard, build_executable, build_micropython_image
from tests.support.mesh import FIRMWARE_DIRECTORY, PASSWORD, SSID, World

S3 = esptool.Chip("ESP32-S3", MAC)
BUNDLE_NAME = "esp32-csi-node-firmware-4mb.tar.gz"
RUVIEW_OPTIONS = ["--firmware=ruview", "--bssid=02-AA-00-00-00-01", "--agent=127.0.0.1"]
RUVIEW_SETTINGS = NetworkSettings(SSID, PASSWORD, "02aa00000001", "127.0.0.1", None)


@pytest.fixture(autouse=True)
def download_directory(tmp_path, monkeypatch):
    """Serve the images from a local server, and hide the computer's own USB ports."""
    directory = tmp_path / "downloads"
    directory.mkdir()
    images = {chip_name: build_micropython_image(chip_name) for chip_name in mesh._IMAGES}
    for chip_name, image in images.items():
        (directory / f"{chip_name}.bin").write_bytes(image)
        monkeypatch.setitem(mesh._IMAGES, chip_name, (f"{chip_name}.bin", hashlib.sha256(image).hexdigest()))
    with tarfile.open(directory / BUNDLE_NAME, "w:gz") as archive:
        for name in ["bootloader", "partition-table-4mb", "ota_data_initial", "esp32-csi-node-4mb"]:
            content = build_executable(S3.name) if name.startswith(("boot", "esp32")) else bytes(32)
            member = tarfile.TarInfo(f"./{name}.bin")
            member.size = len(content)
            archive.addfile(member, BytesIO(content))
    checksum = hashlib.sha256((directory / BUNDLE_NAME).read_bytes()).hexdigest()
    (directory / "SHA256SUMS.txt").write_text(f"{'0' * 64}  other.tar.gz\n{checksum}  {BUNDLE_NAME}\n")
    monkeypatch.setattr(SimpleHTTPRequestHandler, "log_message", lambda *_: None)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(ports, "list_board_ports", lambda: [])
    monkeypatch.setattr(ports, "_RESTART_DELAY_S", 0)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=directory)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        for module in (mesh, ruview):
            monkeypatch.setattr(module, "_DOWNLOAD_URL", f"http://127.0.0.1:{server.server_port}/")
        yield directory
        server.shutdown()


@pytest.fixture
def plug_in(tmp_path):
    """Return a function that connects a board, whose file system is `tmp_path / "board"`."""
    with ExitStack() as stack:

        def create_board(chip_name=S3.name, log=b"", **hardware_options):
            (tmp_path / "board").mkdir()
            world = stack.enter_context(closing(World(tmp_path / "board", tmp_path / "board")))
            world.run(f"install_hardware(0, **{hardware_options!r})")
            return stack.enter_context(closing(FakeBoard(tmp_path / "tty", chip_name, world, log)))

        yield create_board


@pytest.fixture
def invoke_flash(tmp_path):
    def invoke(*options, answers=f"{PASSWORD}\n"):
        arguments = ["flash", f"--state={tmp_path / 'state'}", f"--ssid={SSID}", *options]
        return CliRunner().invoke(main, arguments, input=answers, catch_exceptions=False)

    return invoke


def read_nvs_entries(partition):
    """Return the values on the first page of an NVS partition, by key."""
    entries, offset = {}, 64
    while partition[offset] != 0xFF:
        value_type, span, key, value = struct.unpack_from("<xBB5x16s8s", partition, offset)
        size = int.from_bytes(value[:2], "little") if value_type > 0x20 else value_type
        entries.setdefault(key.rstrip(b"\0").decode(), (partition[offset + 32 :] if span > 1 else value)[:size])
        offset += 32 * span
    return entries


@pytest.mark.slow
def test_mesh_board_is_found_flashed_and_joins(plug_in, invoke_flash, tmp_path, monkeypatch):
    board = plug_in("ESP32-C3")
    monkeypatch.setattr(ports, "list_board_ports", lambda: [board.port])
    result = invoke_flash(answers=f"{PASSWORD}\nn\n")
    assert f"{MAC} has joined “{SSID}” on channel 6" in result.output and "next board" in result.output
    assert result.exit_code == 0 and PASSWORD not in result.output
    assert board.is_erased and board.segments == {0: build_micropython_image("ESP32-C3")}
    key = load_key(tmp_path / "state").hex()
    expected_settings = {"ssid": SSID, "password": PASSWORD, "bssid": "", "agent": "", "port": 5577, "key": key}
    assert json.loads((tmp_path / "board/roomwave.json").read_text()) == expected_settings
    assert (tmp_path / "state/mesh/key").stat().st_mode & 0o077 == 0
    for path in set(FIRMWARE_DIRECTORY.glob("*.py")) - {FIRMWARE_DIRECTORY / "__init__.py"}:
        assert (tmp_path / "board" / path.name).read_bytes() == path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ssid", "password", "can_capture", "cause"),
    [
        (SSID, "wrong horse", True, "the password is wrong"),
        ("Cafe", PASSWORD, True, "cannot find “Cafe”"),
        (SSID, PASSWORD, False, "cannot capture CSI"),
    ],
)
def test_failed_mesh_setup_names_its_cause(plug_in, tmp_path, ssid, password, can_capture, cause):
    firmware = MeshFirmware(NetworkSettings(ssid, password, "", "", None), tmp_path, None)
    with pytest.raises(BoardError, match=cause):
        firmware.configure_board(plug_in(can_capture=can_capture).port, S3)


@pytest.mark.slow
def test_wrong_chip_is_not_erased(plug_in, invoke_flash):
    board = plug_in("ESP32-C6")
    assert "is an ESP32-C6, and the mesh firmware needs an ESP32-S3 or" in invoke_flash("--serial", board.port).stderr
    assert not board.is_erased


@pytest.mark.slow
def test_faulty_flash_is_named(plug_in):
    board = plug_in()
    board.is_flash_faulty = True
    with pytest.raises(BoardError, match="checksum is wrong after writing"):
        esptool.write_flash(board.port, S3, {0: build_executable(S3.name)})


@pytest.mark.slow
@pytest.mark.parametrize("trigger", [b"\xc0\x00\x11", b"radio.py"], ids=["writing", "copying"])
def test_unplugged_board_is_named(plug_in, invoke_flash, trigger):
    board = plug_in()
    board.unplug_trigger = trigger
    assert "was unplugged" in invoke_flash("--serial", board.port).stderr


@pytest.mark.parametrize(
    ("edit_image", "cause"),
    [
        (lambda image: image[:-50] + b"?" + image[-49:], "checksum of .* is wrong"),
        (lambda image: image[:0x8000], "cut short"),
        (lambda image: build_micropython_image("ESP32-C3"), "is for an ESP32-C3, and the board is an ESP32-S3"),
        (lambda image: b"<html>Sign in to use this network</html>", "not a complete firmware image"),
    ],
)
def test_bad_image_is_refused(download_directory, tmp_path, edit_image, cause):
    path = download_directory / "ESP32-S3.bin"
    path.write_bytes(edit_image(path.read_bytes()))
    with pytest.raises(BoardError, match=cause):
        MeshFirmware(RUVIEW_SETTINGS, tmp_path, path).build_segments(S3)
    with pytest.raises(BoardError, match="its SHA-256 is"):
        MeshFirmware(RUVIEW_SETTINGS, tmp_path, None).build_segments(S3)


def test_download_is_cached(download_directory, tmp_path):
    firmware = MeshFirmware(RUVIEW_SETTINGS, tmp_path, None)
    segments = firmware.build_segments(S3)
    (download_directory / "ESP32-S3.bin").unlink()
    assert firmware.build_segments(S3) == segments
    (tmp_path / "firmware/ESP32-S3.bin").write_bytes(b"damaged")
    with pytest.raises(BoardError, match=r"status 404\. Pass a copy with --image"):
        firmware.build_segments(S3)


@pytest.mark.slow
def test_ruview_is_pinned_to_the_access_point(plug_in, invoke_flash):
    board = plug_in(log=b"I (3120) main: Got IP: 127.0.0.5\r\n")
    assert "as ruview-1" in invoke_flash("--serial", board.port, *RUVIEW_OPTIONS).output
    assert sorted(board.segments) == [0, 0x8000, 0x9000, 0xF000, 0x20000] and len(board.segments[0x9000]) == 0x6000
    assert read_nvs_entries(board.segments[0x9000]) == {
        "csi_cfg": b"\1",
        "ssid": f"{SSID}\0".encode(),
        "password": f"{PASSWORD}\0".encode(),
        "target_ip": b"127.0.0.1\0",
        "target_port": (5005).to_bytes(2, "little"),
        "node_id": b"\1",
        "filter_mac": bytes.fromhex("02aa00000001"),
    }


def test_each_ruview_board_keeps_its_own_node_id(tmp_path):
    firmware = RuViewFirmware(RUVIEW_SETTINGS, tmp_path, None)
    partitions = [firmware.build_segments(S3._replace(mac=mac))[0x9000] for mac in "aba"]
    assert [read_nvs_entries(partition)["node_id"] for partition in partitions] == [b"\1", b"\2", b"\1"]


def test_wrong_ruview_password_and_bundle_are_named(plug_in, download_directory, tmp_path):
    firmware = RuViewFirmware(RUVIEW_SETTINGS, tmp_path, download_directory / BUNDLE_NAME)
    board = plug_in(log=b"W (900) main: WiFi disconnected, reason=15 rssi=-50\r\n" * 4)
    board.segments = firmware.build_segments(S3)
    with pytest.raises(BoardError, match="the password is wrong"):
        firmware.configure_board(board.port, S3)
    with pytest.raises(BoardError, match="An ESP32-C6 needs esp32-csi-node-firmware-c6-4mb"):
        firmware.build_segments(S3._replace(name="ESP32-C6"))
    firmware.image_path.write_bytes(firmware.image_path.read_bytes()[:150])
    with pytest.raises(BoardError, match="bundle is damaged"):
        firmware.build_segments(S3)


@pytest.mark.parametrize(
    ("options", "usb_ports", "cause"),
    [
        ([], [], "No board is plugged in"),
        ([], ["first", "second"], "Several boards may be plugged in: first, second"),
        (["--serial=missing"], [], "There is no port missing"),
        (["--password=short"], [], "8 to 63 characters"),
        (["--bssid=12:34"], [], "not a MAC address"),
        (RUVIEW_OPTIONS[:1], [], "needs --bssid"),
        (RUVIEW_OPTIONS[:2], [], "needs --agent"),
    ],
)
def test_bad_usage_names_its_cause(invoke_flash, monkeypatch, options, usb_ports, cause):
    monkeypatch.setattr(ports, "list_board_ports", lambda: usb_ports)
    result = invoke_flash(*options)
    assert result.exit_code and cause in result.stderr


def test_board_is_followed_to_its_new_port(monkeypatch, tmp_path):
    monkeypatch.setattr(ports, "list_board_ports", lambda: ["modem", "new"])
    assert ports.wait_for_restart(str(tmp_path / "old"), {"modem"}) == "new"
