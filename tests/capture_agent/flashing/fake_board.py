"""An ESP32 on a pseudo-terminal: its ROM bootloader for the real esptool, and then its firmware's console."""

import hashlib
import os
import select
import struct
import threading
import zlib

from tests.support.radios import PseudoTerminal

CHIP_IDS = {"ESP32-C3": 5, "ESP32-S3": 9, "ESP32-C6": 13}
MAC = "02:00:00:00:01:01"
_SLIP_END = b"\xc0"
_MEM_END, _SYNC, _READ_REG, _SECURITY_INFO = 0x06, 0x08, 0x0A, 0x14
_DEFLATE_BEGIN, _DEFLATE_DATA, _MD5, _ERASE = 0x10, 0x11, 0x13, 0xD0
_MAC_REGISTERS = (0x60007044, 0x60008844, 0x600B0844)  # S3, C3, C6
_SPI_DATA_REGISTERS = (0x60002058, 0x60003058)
_FLASH_ID_4_MB = 0x1640EF
_RAW_REPL_BANNER = b"raw REPL; CTRL-B to exit\r\n>"


def build_executable(chip_name, content=b"code"):
    """Return an image in ESP-IDF's format, as esptool itself writes it."""
    from esptool.bin_image import ESP32C3FirmwareImage, ESP32C6FirmwareImage, ESP32S3FirmwareImage, ImageSegment

    classes = {"ESP32-C3": ESP32C3FirmwareImage, "ESP32-S3": ESP32S3FirmwareImage, "ESP32-C6": ESP32C6FirmwareImage}
    image = classes[chip_name]()
    image.max_rev_full = 0xFFFF
    image.segments = [ImageSegment(0x40380000, content)]
    image.segments[0].name = "code"
    return image.save(None)


def build_micropython_image(chip_name):
    return build_executable(chip_name).ljust(0x10000, b"\xff") + build_executable(chip_name, b"application!")


class FakeBoard(threading.Thread):
    """The console runs code in the MicroPython of `world`. With `log`, it prints that instead."""

    def __init__(self, path, chip_name, world=None, log=b""):
        super().__init__(daemon=True)
        self.port = str(path)
        self.segments = {}  # the written contents, by offset
        self.is_erased = False
        self.is_flash_faulty = False
        self.unplug_trigger = None  # the board is unplugged when it receives these bytes
        self._chip_name, self._world, self._log = chip_name, world, log
        self._terminal = PseudoTerminal(path)
        self._input = b""
        self._is_running = True
        self.start()

    def run(self):
        while self._is_running:
            if select.select([self._terminal.board_descriptor], [], [], 0.1)[0]:
                self._input += os.read(self._terminal.board_descriptor, 2**16)
                if self.unplug_trigger and self.unplug_trigger in self._input:
                    break
                while self._handle_frame() if self._input.startswith(_SLIP_END) else self._handle_console_input():
                    pass
            elif self.segments:
                self._terminal.write(self._log)
        self._terminal.disconnect()

    def close(self):
        self._is_running = False
        self.join()

    def _handle_frame(self):
        if self._input.count(_SLIP_END) < 2:
            return False
        _, frame, self._input = self._input.split(_SLIP_END, 2)
        frame = frame.replace(b"\xdb\xdc", _SLIP_END).replace(b"\xdb\xdd", b"\xdb")
        command = frame[1]
        value, result = self._run_command(command, frame[8:])
        for _ in range(8 if command == _SYNC else 1):
            self._send_frame(struct.pack("<BBHI", 1, command, len(result) + 2, value) + result + bytes(2))
        if command == _MEM_END:
            self._send_frame(b"OHAI")
        return True

    def _send_frame(self, frame):
        self._terminal.write(
            _SLIP_END + frame.replace(b"\xdb", b"\xdb\xdd").replace(_SLIP_END, b"\xdb\xdc") + _SLIP_END
        )

    def _run_command(self, command, data):
        if command == _SYNC:
            return 1, b""
        if command == _READ_REG:
            mac = int(MAC.replace(":", ""), 16)
            registers = dict.fromkeys(_SPI_DATA_REGISTERS, _FLASH_ID_4_MB)
            for address in _MAC_REGISTERS:
                registers |= {address: mac % 2**32, address + 4: mac >> 32}
            return registers.get(struct.unpack("<I", data)[0], 0), b""
        if command == _SECURITY_INFO:
            return 0, struct.pack("<12xII", CHIP_IDS[self._chip_name], 0)
        if command == _MD5:
            offset, size = struct.unpack_from("<II", data)
            content = b"" if self.is_flash_faulty else self.segments.get(offset, b"")
            return 0, hashlib.md5(content[:size]).digest()
        if command == _ERASE:
            self.is_erased = True
        elif command == _DEFLATE_BEGIN:
            self._offset, self._decompressor = struct.unpack_from("<I", data, 12)[0], zlib.decompressobj()
            self.segments[self._offset] = b""
        elif command == _DEFLATE_DATA:
            self.segments[self._offset] += self._decompressor.decompress(data[16:])
        return 0, b""

    def _handle_console_input(self):
        answers = {
            b"\r\x03": b"\r\n>>> ",
            b"\r\x01": _RAW_REPL_BANNER,
            b"\x05A\x01": b"R\x00",  # no raw-paste mode
            b"\x04": b"OK\r\nMPY: soft reboot\r\n" + _RAW_REPL_BANNER,
        }
        for request, answer in answers.items():
            if self._input.startswith(request):
                self._input = self._input.removeprefix(request)
                self._terminal.write(answer)
                return True
        if b"\x04" not in self._input:
            return False
        source, self._input = self._input.split(b"\x04", 1)
        output, traceback = self._world.run(f"result = run_console({source.hex()!r})")
        self._terminal.write(f"OK{output}\x04{traceback}\x04>".replace("\n", "\r\n").encode())
        return True
