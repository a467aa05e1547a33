"""Installs a release bundle of RuView's firmware, with its settings in the NVS partition."""

import ipaddress
import re
import tarfile
import time
import zlib
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePosixPath

import serial
from esp_idf_nvs_partition_gen import nvs_partition_gen as nvs

from capture_agent.errors import BoardError
from capture_agent.flashing.base import JOIN_TIMEOUT_S, Firmware, NetworkSettings
from capture_agent.flashing.esptool import Chip
from capture_agent.flashing.images import MAX_IMAGE_BYTES, download_file, fetch_image, read_image, verify_executable
from capture_agent.state import load_state, save_state

_DOWNLOAD_URL = "https://github.com/ruvnet/RuView/releases/download/v0.8.16-esp32/"
# The bundle, and the suffix of its chip-specific files. The 8 MB bundle expects a display.
_BUNDLES = {
    "ESP32-S3": ("esp32-csi-node-firmware-4mb.tar.gz", "4mb"),
    "ESP32-C6": ("esp32-csi-node-firmware-c6-4mb.tar.gz", "c6"),
}
_DEFAULT_PORT = 5005
_MAX_NODE_ID = 255
_APPLICATION_OFFSET = 0x20000
_NVS_OFFSET, _NVS_BYTES = 0x9000, 0x6000
_CONSOLE_BAUD_RATE = 115_200
_MAX_FAILED_JOINS = 4


class RuViewFirmware(Firmware):
    name = "RuView"
    chip_names = tuple(_BUNDLES)

    def __init__(self, settings: NetworkSettings, state_directory: Path, image_path: Path | None) -> None:
        super().__init__(settings, state_directory, image_path)
        if not settings.bssid:
            raise BoardError(
                "RuView needs --bssid, the access point's 2.4 GHz MAC address. Without it, a board mixes the packets "
                "of every transmitter. `nmcli device wifi list` shows it."
            )
        try:
            ipaddress.IPv4Address(settings.agent_host)
        except ValueError:
            raise BoardError("RuView needs --agent, the IPv4 address of the agent's computer.") from None
        self._agent_port = settings.agent_port or _DEFAULT_PORT

    def build_segments(self, chip: Chip) -> dict[int, bytes]:
        bundle_name, suffix = _BUNDLES[chip.name]
        bundle = read_image(self.image_path) if self.image_path else self._fetch_bundle(bundle_name)
        file_names = {
            0: "bootloader.bin",
            0x8000: f"partition-table-{suffix}.bin",
            0xF000: "ota_data_initial.bin",
            _APPLICATION_OFFSET: f"esp32-csi-node-{suffix}.bin",
        }
        contents = _extract_files(bundle, set(file_names.values()))
        if missing_names := [name for name in file_names.values() if name not in contents]:
            raise BoardError(f"The bundle lacks {', '.join(missing_names)}. An {chip.name} needs {bundle_name}.")
        segments = {offset: contents[name] for offset, name in file_names.items()}
        for offset in (0, _APPLICATION_OFFSET):
            verify_executable(segments[offset], chip.name, file_names[offset])
        return segments | {_NVS_OFFSET: self._build_nvs_partition(self._assign_node_id(chip))}

    def configure_board(self, port: str, chip: Chip) -> str:
        """Restart the board, so that none of its log is missed, and read there whether it joins."""
        reasons: list[int] = []
        deadline_s = time.monotonic() + JOIN_TIMEOUT_S
        with serial.Serial(port, _CONSOLE_BAUD_RATE, timeout=1) as console:
            _reset_board(console)
            while time.monotonic() < deadline_s and len(reasons) < _MAX_FAILED_JOINS:
                line = console.readline(1000)
                if b"Got IP: " in line:
                    node_id = self._assign_node_id(chip)
                    return f"{chip.mac} has joined “{self.settings.ssid}” as ruview-{node_id}. Write {node_id} on it."
                reasons += map(int, re.findall(rb"WiFi disconnected, reason=(\d+)", line))
        raise BoardError(self.settings.describe_join_failure(max(reasons, key=reasons.count, default=None)))

    def describe_next_steps(self) -> str:
        return f"Power the boards, and start `roomwave-agent run --udp {self._agent_port}`."

    def _fetch_bundle(self, bundle_name: str) -> bytes:
        checksums = download_file(f"{_DOWNLOAD_URL}SHA256SUMS.txt").decode(errors="replace")
        entry = re.search(rf"^([0-9a-f]{{64}}) [ *](?:\S*/)?{re.escape(bundle_name)}\s*$", checksums, re.MULTILINE)
        if not entry:
            raise BoardError(f"The release's SHA256SUMS.txt has no checksum for {bundle_name}.")
        return fetch_image(_DOWNLOAD_URL + bundle_name, entry[1], self.state_directory)

    def _assign_node_id(self, chip: Chip) -> int:
        """Return the board's node ID: the one that it had before, or the next free one."""
        path = self.state_directory / "ruview-nodes.json"
        node_ids = load_state(path, dict[str, int]) or {}
        if node_ids.setdefault(chip.mac, max(node_ids.values(), default=0) + 1) > _MAX_NODE_ID:
            raise BoardError(f"All {_MAX_NODE_ID} node ids in {path} are taken.")
        save_state(path, node_ids)
        return node_ids[chip.mac]

    def _build_nvs_partition(self, node_id: int) -> bytes:
        """Only NVS can set `filter_mac`: RuView's serial onboarding has no field for it."""
        entries = [
            ("ssid", "string", self.settings.ssid),
            ("password", "string", self.settings.password),
            ("target_ip", "string", self.settings.agent_host),
            ("target_port", "u16", str(self._agent_port)),
            ("node_id", "u8", str(node_id)),
            ("filter_mac", "hex2bin", self.settings.bssid),
        ]
        partition = BytesIO()
        with nvs.nvs_open(partition, nvs.check_size(hex(_NVS_BYTES))[0], nvs.Page.VERSION2) as writer:
            nvs.write_entry(writer, "csi_cfg", "namespace", "", "")
            for key, encoding, value in entries:
                nvs.write_entry(writer, key, "data", encoding, value)
        return partition.getvalue()


def _extract_files(bundle: bytes, names: set[str]) -> dict[str, bytes]:
    contents = {}
    try:
        with tarfile.open(fileobj=BytesIO(bundle), mode="r:gz") as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if name in names and member.isfile() and (file := archive.extractfile(member)):
                    contents[name] = file.read(MAX_IMAGE_BYTES)
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise BoardError(f"The bundle is damaged, or is no .tar.gz file: {error}.") from error
    return contents


def _reset_board(console: serial.Serial) -> None:
    """Pulse EN through RTS, with DTR released so that the board does not enter its bootloader."""
    with suppress(OSError):  # not every port has control lines
        console.dtr = False
        console.rts = True
        time.sleep(0.2)
        console.rts = False
