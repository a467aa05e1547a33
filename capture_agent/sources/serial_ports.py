"""Reads serial ports. A board is identified by its serial number or USB location, because `ttyUSBn` is not stable."""

import errno
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle

import serial
from serial.tools import list_ports

from capture_agent.chunks import Block
from capture_agent.health import diagnose_link
from capture_agent.receiver import Receiver
from capture_agent.sources.base import ByteQueue, Source

BAUD_RATES = (921_600, 115_200, 2_000_000, 460_800, 1_000_000, 1_500_000)
ESP32_VENDOR_IDS = {0x303A, 0x10C4, 0x1A86, 0x0403}  # Espressif, and the vendors of its boards' USB bridges
_MIN_UNIQUE_SERIAL_LENGTH = 10  # shorter numbers, such as the CP2102's "0001", are shared by whole batches
_SCAN_INTERVAL_S = 2
_BITS_PER_READ = 15_000  # a third of Linux's 4 KB tty buffer, beyond which the USB bridge overruns
_TEXT_CHARACTERS = bytes(range(32, 127)) + b"\t\r\n\x1b"
_GARBLED_POLLS_PER_BAUD_RATE = 3  # a booting board briefly prints at another baud rate


def list_usb_ports() -> dict[str, tuple[str, int]]:
    """Return the device path and vendor ID of each USB serial port, by hardware ID."""
    ports = [port for port in list_ports.comports() if port.vid is not None]
    serial_number_counts = Counter(port.serial_number for port in ports)
    devices = {}
    for port in ports:
        is_unique = (
            len(port.serial_number or "") >= _MIN_UNIQUE_SERIAL_LENGTH and serial_number_counts[port.serial_number] == 1
        )
        if name := port.serial_number if is_unique else port.location:
            devices[f"usb:{name}"] = port.device, port.vid or 0
    return devices


class SerialSource(Source):
    def __init__(self, paths: Sequence[str] = (), baud: int | None = None) -> None:
        """Without `paths`, open every port of an ESP32 vendor. Without `baud`, cycle through `BAUD_RATES`."""
        self._paths = paths
        self._baud = baud
        self._ports: dict[str, _Port] = {}
        self._hardware_ids: dict[str, str] = {}  # by path
        self._next_scan_s = 0.0
        self._is_closed = False
        self._reader_thread = threading.Thread(target=self._run_reader, daemon=True)
        self._reader_thread.start()

    def poll_blocks(self) -> list[Block]:
        blocks = [block for port in self._ports.values() for block in port.poll_blocks()]
        if time.monotonic() >= self._next_scan_s:
            self._next_scan_s = time.monotonic() + _SCAN_INTERVAL_S
            self._scan_ports()
        return blocks

    def close(self) -> list[Block]:
        self._is_closed = True
        blocks = [block for port in self._ports.values() for block in port.poll_blocks()]  # unblocks the reader thread
        self._reader_thread.join()
        return blocks + [block for port in self._ports.values() for block in port.close()]

    def get_receivers(self) -> list[Receiver]:
        return [port.receiver for port in self._ports.values() if self._paths or port.receiver.has_packets]

    def get_problems(self) -> list[str]:
        if self._paths:
            return [_describe_unidentified_port(path) for path in self._paths if path not in self._hardware_ids]
        if not self._ports:
            return [
                "No radio found. Plug in an ESP32 by USB, or name a source with --serial, --udp, --file or --stdin."
            ]
        silent_receivers = (
            port.receiver for port in self._ports.values() if not port.receiver.has_packets and port.is_present
        )
        return [f"{receiver.source}: {diagnose_link(receiver.build_report())[1]}" for receiver in silent_receivers]

    def _run_reader(self) -> None:
        """Poll all ports from one thread: a wake-up for each small USB transfer costs far more than the read."""
        while not self._is_closed:
            ports = [port for port in list(self._ports.values()) if port.is_readable]
            time.sleep(_BITS_PER_READ / max([BAUD_RATES[0], *(port.serial.baudrate for port in ports)]))
            for port in ports:
                port.read_available()

    def _scan_ports(self) -> None:
        devices = self._find_configured_devices() if self._paths else self._find_esp32_devices()
        for hardware_id in devices.keys() - self._ports.keys():
            self._ports[hardware_id] = _Port(hardware_id, self._baud)
        for hardware_id, port in self._ports.items():
            port.connect(devices.get(hardware_id))

    def _find_esp32_devices(self) -> dict[str, str]:
        return {name: device for name, (device, vendor) in list_usb_ports().items() if vendor in ESP32_VENDOR_IDS}

    def _find_configured_devices(self) -> dict[str, str]:
        """Return the devices at `paths`, and known boards that reappeared at another path, by hardware ID."""
        usb_devices = {name: device for name, (device, _) in list_usb_ports().items()}
        ids_by_device = {os.path.realpath(device): name for name, device in usb_devices.items()}
        devices = {name: device for name, device in usb_devices.items() if name in self._ports}
        for path in self._paths:
            name = ids_by_device.get(os.path.realpath(path))
            if name or (os.path.exists(path) and not _is_enumerated_device(path)):  # noqa: PTH110
                self._hardware_ids[path] = name or f"port:{path}"
                devices[self._hardware_ids[path]] = path
        return devices


def _is_enumerated_device(path: str) -> bool:
    return bool(re.search(r"/tty(USB|ACM)\d+$", path))


def _describe_unidentified_port(path: str) -> str:
    if os.path.exists(path):  # noqa: PTH110
        return f"Cannot tell which board {path} is. Name its link under /dev/serial/by-path instead."
    return f"There is no port {path}. Plug the radio in."


class _Port:
    def __init__(self, hardware_id: str, baud: int | None) -> None:
        self.receiver = Receiver(hardware_id, "")
        self.is_present = False
        self.is_readable = False  # while True, the reader thread may use the port
        self._baud_rates = cycle([baud] if baud else BAUD_RATES)
        self._has_fixed_baud_rate = baud is not None
        self.serial = serial.Serial(baudrate=next(self._baud_rates), timeout=0, exclusive=True)
        self._queue = ByteQueue()
        self._garbled_poll_count = 0

    def connect(self, device: str | None) -> None:
        if self.serial.is_open:
            return
        self.is_present = device is not None
        if device is None:
            self.receiver.source_problem = "The radio is unplugged. Check its cable and its power."
            return
        self.receiver.source = self.serial.port = device
        try:
            self.serial.open()
        except (OSError, ValueError) as error:
            self.receiver.source_problem = _describe_open_error(device, error)
            return
        self.receiver.source_problem = ""
        self.is_readable = True

    def read_available(self) -> None:
        try:
            while data := self.serial.read(2**16):
                self._queue.put(data)
                if len(data) < _BITS_PER_READ // 8:  # the buffer is drained
                    return
        except OSError:
            self.is_readable = False

    def poll_blocks(self) -> list[Block]:
        if not self.serial.is_open:
            return []
        is_disconnected = not self.is_readable
        data, arrival_us = self._queue.take_joined()
        blocks = self.receiver.feed(data, arrival_us)
        if is_disconnected:
            self.serial.close()
            return blocks + self.receiver.flush()
        if blocks or len(data.translate(None, _TEXT_CHARACTERS)) * 4 < len(data):
            self._garbled_poll_count, self.receiver.source_problem = 0, ""
        elif data:
            self._handle_garbled_input()
        return blocks

    def close(self) -> list[Block]:
        if self.is_readable:
            self.read_available()
        self.is_readable = False
        return self.poll_blocks()

    def _handle_garbled_input(self) -> None:
        self._garbled_poll_count += 1
        if self._garbled_poll_count % _GARBLED_POLLS_PER_BAUD_RATE:
            return
        tried_rates = self.serial.baudrate if self._has_fixed_baud_rate else "every usual rate"
        if self._has_fixed_baud_rate or self._garbled_poll_count >= _GARBLED_POLLS_PER_BAUD_RATE * len(BAUD_RATES):
            self.receiver.source_problem = (
                f"Wrong baud rate: the bytes are garbled at {tried_rates}. Set --baud to the firmware's."
            )
        else:
            self.receiver.source_problem = "Wrong baud rate: the bytes are garbled. Trying the usual rates in turn."
        with suppress(OSError, ValueError):  # not every USB bridge supports every baud rate
            self.serial.baudrate = next(self._baud_rates)
        self.receiver.reset()


def _describe_open_error(device: str, error: Exception) -> str:
    error_number = getattr(error, "errno", None)
    if error_number == errno.EACCES:
        return f"No permission to open {device}. Add the user to the group dialout, and sign in again."
    if error_number in (errno.EBUSY, errno.EAGAIN):
        return f"Another program has {device} open. Close it."
    return f"Cannot open {device}: {error}"
