"""A UDP socket with a reader thread, which stamps each datagram with its arrival time."""

import socket
import threading
from contextlib import suppress

from capture_agent.sources.base import ByteQueue

_RECEIVE_BUFFER_BYTES = 4 * 2**20


class UdpListener:
    def __init__(self, host: str, port: int) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        try:
            self._socket.bind((host, port))
        except OSError as error:
            self._socket.close()
            raise OSError(f"Cannot listen on UDP {host}:{port}: {error.strerror}") from error
        self.port: int = self._socket.getsockname()[1]
        self.queue = ByteQueue()
        threading.Thread(target=self._run_reader, daemon=True).start()

    def send_datagram(self, datagram: bytes, address: tuple[str, int]) -> None:
        """Send `datagram`, or drop it if the network is down."""
        with suppress(OSError):
            self._socket.sendto(datagram, address)

    def close(self) -> None:
        with suppress(OSError):  # Linux raises ENOTCONN, but still wakes the reader thread
            self._socket.shutdown(socket.SHUT_RD)
        self._socket.close()

    def _run_reader(self) -> None:
        while self._socket.fileno() >= 0:
            with suppress(OSError):
                data, sender = self._socket.recvfrom(2**16)
                if data:
                    self.queue.put(data, sender)
