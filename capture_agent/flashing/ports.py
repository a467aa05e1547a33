"""Finds the board to flash among the USB serial ports."""

import time
from collections.abc import Collection
from pathlib import Path

from capture_agent.errors import BoardError
from capture_agent.sources.serial_ports import ESP32_VENDOR_IDS, list_usb_ports

_RESTART_DELAY_S = 2  # for the USB device of a resetting board to disappear
_RESTART_TIMEOUT_S = 30
_POLL_INTERVAL_S = 0.2


def list_board_ports() -> list[str]:
    return sorted(device for device, vendor_id in list_usb_ports().values() if vendor_id in ESP32_VENDOR_IDS)


def find_board_port() -> str:
    """Return the only candidate port. It never guesses among several, because flashing erases the board."""
    ports = list_board_ports()
    if not ports:
        raise BoardError("No board is plugged in. Use a USB cable with data wires, or name the port with --serial.")
    if len(ports) > 1:
        raise BoardError(f"Several boards may be plugged in: {', '.join(ports)}. Unplug the others, or use --serial.")
    return ports[0]


def wait_for_restart(port: str, other_ports: Collection[str]) -> str:
    """Return the board's port after a reset. On an ESP32-S3's native USB socket, new firmware is a new device."""
    time.sleep(_RESTART_DELAY_S)
    deadline_s = time.monotonic() + _RESTART_TIMEOUT_S
    while not (ports := [port] if Path(port).exists() else sorted({*list_board_ports()} - {*other_ports})):
        if time.monotonic() > deadline_s:
            raise BoardError(f"The board on {port} was unplugged, or has not restarted. Plug it in, and try again.")
        time.sleep(_POLL_INTERVAL_S)
    return ports[0]
