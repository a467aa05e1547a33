"""Installs official MicroPython, and the mesh program on top of it."""

import hashlib
import json
from contextlib import suppress
from importlib.resources import files

from mpremote.transport import TransportError, TransportExecError
from mpremote.transport_serial import SerialTransport

from capture_agent.errors import BoardError
from capture_agent.flashing.base import JOIN_TIMEOUT_S, Firmware
from capture_agent.flashing.esptool import Chip
from capture_agent.flashing.images import fetch_image, read_image, verify_executable
from capture_agent.mesh.firmware import wire
from capture_agent.mesh.keys import get_key_path, load_or_create_key

_DOWNLOAD_URL = "https://micropython.org/resources/firmware/"
# Pinned, because builds on ESP-IDF 6 set the ESP-NOW rate differently.
_IMAGES = {
    "ESP32-S3": (
        "ESP32_GENERIC_S3-20260824-v1.29.0.bin",
        "1dd9dcd27ba2d6a1cb7f7b49a063f46d3d807d68b0151161233920228285e300",
    ),
    "ESP32-C3": (
        "ESP32_GENERIC_C3-20260824-v1.29.0.bin",
        "bf72ed9eb88ad3a8f49d02c3d371f9ea34c90a8a303aeb9e324d8efd4a2a655a",
    ),
}
_APPLICATION_OFFSET = 0x10000
_MODULE_NAMES = ("wire.py", "timer.py", "radio.py", "node.py", "main.py")  # `main.py` last, as it runs at boot
_SERIAL_TIMEOUT_S = 5
_PORT_WAIT_S = 3  # for udev to set a new port's permissions
_CONSOLE_ATTEMPTS = 3  # the first boot formats the file system
_STAT_GOT_IP = 1010
# With unlimited retries, which is the default, a handshake timeout reads as "connecting" for ever.
_JOIN_SCRIPT = f"""
import json, network, node, radio, time
wlan = network.WLAN(network.WLAN.IF_STA)
wlan.config(reconnects=3)
with open("roomwave.json") as file:
    radio.connect_wifi(wlan, json.load(file))
for _ in range({JOIN_TIMEOUT_S} * 4):
    if wlan.isconnected():
        break
    time.sleep_ms(250)
"""


class MeshFirmware(Firmware):
    name = "the mesh firmware"
    chip_names = tuple(_IMAGES)

    def build_segments(self, chip: Chip) -> dict[int, bytes]:
        file_name, sha256 = _IMAGES[chip.name]
        if self.image_path:
            file_name, image = str(self.image_path), read_image(self.image_path)
        else:
            image = fetch_image(_DOWNLOAD_URL + file_name, sha256, self.state_directory)
        for offset in (0, _APPLICATION_OFFSET):
            verify_executable(image[offset:], chip.name, file_name)
        return {0: image}

    def configure_board(self, port: str, chip: Chip) -> str:
        try:
            console = SerialTransport(port, wait=_PORT_WAIT_S, timeout=_SERIAL_TIMEOUT_S)
            try:
                _enter_raw_repl(console)
                self._install_program(console)
                channel = self._join_wifi(console)
                console.exec_raw_no_follow("import machine; time.sleep_ms(200); machine.reset()")
            finally:
                with suppress(OSError):  # a board on native USB has gone by now
                    console.close()
        except TransportExecError as error:
            raise BoardError(f"The installation failed on the board: {error.error_output.strip()}") from error
        except TransportError as error:
            raise BoardError(
                f"MicroPython does not answer on {port} ({error}). Flash again, and if you held BOOT to connect, "
                "press RESET once the writing is done."
            ) from error
        label = chip.mac[-5:]
        return f"{chip.mac} has joined “{self.settings.ssid}” on channel {channel}. Write {label} on the board."

    def describe_next_steps(self) -> str:
        return (
            "Power the boards, test them with `roomwave-agent check`, and then start or restart `roomwave-agent run`. "
            f"Keep a copy of {get_key_path(self.state_directory).parent}: only an agent with it can use these boards."
        )

    def _install_program(self, console: SerialTransport) -> None:
        console.exec("import network")
        if not console.eval("hasattr(network.WLAN, 'csi_enable')"):
            raise BoardError("This MicroPython image cannot capture CSI. Use an official one, of version 1.29 or 1.30.")
        settings = {
            "ssid": self.settings.ssid,
            "password": self.settings.password,
            "bssid": self.settings.bssid,
            "agent": self.settings.agent_host,
            "port": self.settings.agent_port or wire.DEFAULT_PORT,
            "key": load_or_create_key(self.state_directory).hex(),
        }
        # MicroPython does not join escaped surrogate pairs.
        contents = {"roomwave.json": json.dumps(settings, ensure_ascii=False).encode()}
        contents |= {name: files("capture_agent.mesh.firmware").joinpath(name).read_bytes() for name in _MODULE_NAMES}
        for name, content in contents.items():
            console.fs_writefile(name, content, chunk_size=1024)
            if console.fs_hashfile(name, "sha256") != hashlib.sha256(content).digest():
                raise BoardError(f"The checksum of {name} is wrong after copying. Try another cable.")

    def _join_wifi(self, console: SerialTransport) -> int:
        """Return the channel."""
        output, error_output = console.exec_raw(_JOIN_SCRIPT, timeout=JOIN_TIMEOUT_S + _SERIAL_TIMEOUT_S * 2)
        if error_output:
            raise TransportExecError(output, error_output.decode(errors="replace"))
        if (status := console.eval("wlan.status()")) != _STAT_GOT_IP:
            raise BoardError(self.settings.describe_join_failure(status))
        return console.eval("wlan.config('channel')")


def _enter_raw_repl(console: SerialTransport) -> None:
    for _ in range(_CONSOLE_ATTEMPTS - 1):
        with suppress(TransportError):
            return console.enter_raw_repl()
    console.enter_raw_repl()
