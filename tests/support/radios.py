"""Simulated radios. Each packet encodes a sequence number in its CSI, so that tests detect loss and duplication."""

import os
import socket
import threading
import time
import tty
from contextlib import suppress
from functools import cache

import numpy as np

from capture_agent.packets import Packets, Stream
from tests.support import encoders

STREAM = Stream(encoders.MAC, 1, (0,), tuple(range(1, 9)), carrier_hz=2437e6)
_NUMBER_TONE = 10  # the number is written into this subcarrier and the next


def make_packets(times_us, stream=STREAM, rssi=-50, seed=0):
    times_us = np.asarray(times_us, np.int64)
    csi = encoders.generate_csi(len(times_us), *stream.shape, seed=seed).astype(np.complex64)
    return Packets(stream, times_us, csi, np.full(len(times_us), rssi, np.float32))


@cache
def _generate_values(seed):
    return encoders.generate_csi(166, seed=seed, limit=30)


def make_buffer(number, wide=False):
    values = _generate_values(number % 997).copy()
    digits = [number // 100**position % 100 + 1 for position in range(4)]
    index = encoders.make_symmetric_tones(1, 26).index(_NUMBER_TONE)
    values[index : index + 2] = complex(*digits[:2]), complex(*digits[2:])
    if not wide:
        return encoders.build_esp32_buffer(encoders.build_lltf(values[:52]))
    high_throughput = encoders.build_spectrum(values[52:], encoders.make_symmetric_tones(2, 58), 128, fft_order=True)
    return encoders.build_esp32_buffer(encoders.build_lltf(values[:52], secondary=2), high_throughput)


def encode_row(number, clock_us=None, wide=False):
    """Return an esp-csi row. By default, packets are 10 ms apart."""
    clock_us = 10_000 * number if clock_us is None else clock_us
    return encoders.encode_esp32_row(make_buffer(number, wide), clock_us, secondary=2 * wide)


def encode_rows(numbers):
    return b"".join(map(encode_row, numbers))


def encode_datagram(number, node=1):
    return encoders.encode_ruview(make_buffer(number), node)


def extract_packet_numbers(blocks):
    numbers = []
    for _, block in blocks:
        index = block.stream.subcarriers.index(_NUMBER_TONE)
        digits = np.ascontiguousarray(block.csi[:, 0, 0, index : index + 2]).view(np.float32).astype(int) - 1
        numbers += (digits @ 100 ** np.arange(4)).tolist()
    return numbers


class PseudoTerminal:
    """A pseudo-terminal behind a symlink, which simulates unplugging. Like a UART, it drops bytes on overrun."""

    def __init__(self, path):
        self.path = path
        self.overrun_count = 0
        self.connect()

    def connect(self):
        self.board_descriptor, self._port_descriptor = os.openpty()
        tty.setraw(self._port_descriptor)
        os.set_blocking(self.board_descriptor, False)
        self.path.symlink_to(os.ttyname(self._port_descriptor))

    def disconnect(self):
        self.path.unlink()
        os.close(self.board_descriptor)
        os.close(self._port_descriptor)

    def write(self, data):
        written_size = 0
        with suppress(BlockingIOError):
            written_size = os.write(self.board_descriptor, data)
        self.overrun_count += written_size < len(data)


def find_free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def send_datagrams(port, *datagrams, address="127.0.0.1"):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        sender.bind((address, 0))
        for data in datagrams:
            sender.sendto(data, ("127.0.0.1", port))


class Transmitter(threading.Thread):
    """A context manager that calls `emit(number, clock_us)` at `rate_hz`. `send_times_s` holds the Unix times."""

    def __init__(self, emit, rate_hz=100):
        super().__init__(daemon=True)
        self.send_times_s = []
        self._emit = emit
        self._rate_hz = rate_hz
        self._stop_event = threading.Event()

    def run(self):
        start_s = time.monotonic()
        while not self._stop_event.wait(start_s + len(self.send_times_s) / self._rate_hz - time.monotonic()):
            now_s = time.time()
            self._emit(len(self.send_times_s), round((time.monotonic() - start_s) * 1e6))
            self.send_times_s.append(now_s)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self._stop_event.set()
        self.join()
