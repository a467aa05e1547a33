"""Runs Espressif's esptool as a separate program."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from capture_agent.errors import BoardError

_BAUD_RATE = 460_800
_TIMEOUT_S = 600


class Chip(NamedTuple):
    name: str  # such as "ESP32-S3"
    mac: str


def identify_chip(port: str) -> Chip:
    """Read the chip's type and address, and leave it in its bootloader."""
    output = _run_esptool(port, "--no-stub", "--after", "no-reset", "read-mac")
    name = re.search(r"Connected to (ESP[\w-]+)", output)
    mac = re.search(r"MAC:\s+((?:[0-9a-f]{2}:){5}[0-9a-f]{2})\s", output)  # not the C6's 8-byte address
    if not (name and mac):
        raise BoardError(f"esptool does not name the chip on {port}:\n{output}")
    return Chip(name[1], mac[1])


def write_flash(port: str, chip: Chip, segments: dict[int, bytes]) -> None:
    """Erase the whole flash, write and verify `segments` (contents by offset), and start the board."""
    with TemporaryDirectory() as directory:
        file_arguments = []
        for offset, content in segments.items():
            path = Path(directory, f"{offset:x}.bin")
            path.write_bytes(content)
            file_arguments += [hex(offset), str(path)]
        chip_option = chip.name.replace("-", "").lower()
        _run_esptool(
            port, "--chip", chip_option, "--baud", str(_BAUD_RATE), "write-flash", "--erase-all", *file_arguments
        )


def _run_esptool(port: str, *arguments: str) -> str:
    command = [sys.executable, "-P", "-m", "esptool", f"--port={port}", *arguments]
    try:
        result = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=_TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise BoardError(f"esptool has not finished with {port} in {_TIMEOUT_S} s. Try another cable.") from None
    if result.returncode:
        raise BoardError(_describe_failure(port, " ".join(result.stderr.split())))
    return result.stdout


def _describe_failure(port: str, error_output: str) -> str:
    if "Permission denied" in error_output or "not readable" in error_output:
        return f"No permission to open {port}. Add the user to the group dialout, and sign in again."
    if "exclusively lock" in error_output or "resource busy" in error_output:
        return f"Another program has {port} open. Close it, or stop the agent."
    if "Failed to connect" in error_output:
        return f"No ESP32 bootloader answers on {port}. Hold BOOT, press RESET, release BOOT, and try again."
    if "MD5 of file does not match" in error_output:
        return "The flash's checksum is wrong after writing. Try another cable, power supply or board."
    return f"esptool failed: {error_output[-500:]}"
