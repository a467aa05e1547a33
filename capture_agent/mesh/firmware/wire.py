"""The mesh's UDP protocol. Both the boards and the agent import this module.

A datagram is a header, a body, and a truncated HMAC-SHA-256 of both. A board sends HELLO each second. The agent answers
with a PLAN or, if the header lacks its current nonce, with a CHALLENGE that carries it. Each side chooses one of the
session's two nonces, so no datagram is valid in a later session. Within one, each kind's sequence number increases,
and an answer repeats the number of its HELLO.
"""

import hashlib
import struct
from collections import namedtuple

DEFAULT_PORT = 5577
MAGIC = b"RWM1"
HELLO, CHALLENGE, PLAN, DATA = 1, 2, 3, 4
NONCE_BYTES = 8
TAG_BYTES = 16
MAX_BODY_BYTES = 1350  # so that a datagram is never fragmented
BROADCAST_MAC = b"\xff" * 6

HEADER_FORMAT = "<4sB6s8s8sI"  # MAGIC, then the fields of `Header`
HELLO_FORMAT = "<BBII"  # channel, whether the driver accepted the rate, dropped records, WiFi connections
# A PLAN is one byte, whose change requests a WiFi reconnection, and then entries.
PLAN_ENTRY_FORMAT = "<6sHB"  # peer, period of the frames to it in ms (0: none), whether to report its frames
# DATA is a sequence of records, each followed by its CSI buffer.
RECORD_FORMAT = "<6sIbBH"  # sender, the receiver's clock in µs, RSSI, channel, buffer size

Header = namedtuple("Header", ("kind", "mac", "board_nonce", "agent_nonce", "sequence"))

_HEADER_BYTES = struct.calcsize(HEADER_FORMAT)
_SHA256_BLOCK_BYTES = 64


class Codec:
    """Encodes and authenticates datagrams. MicroPython has no `hmac` module, so this implements RFC 2104."""

    def __init__(self, key: bytes) -> None:
        padded_key = key + bytes(_SHA256_BLOCK_BYTES - len(key))
        self._inner_key = bytes(byte ^ 0x36 for byte in padded_key)
        self._outer_key = bytes(byte ^ 0x5C for byte in padded_key)

    def encode(self, header: Header, body: bytes = b"") -> bytes:
        message = struct.pack(HEADER_FORMAT, MAGIC, *header) + body
        return message + self._compute_tag(message)

    def decode(self, datagram: bytes) -> "tuple[Header, bytes] | None":
        """Return the header and the body, or None if `datagram` is not authentic."""
        if len(datagram) < _HEADER_BYTES + TAG_BYTES or not datagram.startswith(MAGIC):
            return None
        message, tag = datagram[:-TAG_BYTES], datagram[-TAG_BYTES:]
        expected_tag = self._compute_tag(message)
        if sum(tag[index] ^ expected_tag[index] for index in range(TAG_BYTES)):  # constant time
            return None
        return Header(*struct.unpack_from(HEADER_FORMAT, message)[1:]), message[_HEADER_BYTES:]

    def _compute_tag(self, message: bytes) -> bytes:
        inner_digest = hashlib.sha256(self._inner_key + message).digest()
        return hashlib.sha256(self._outer_key + inner_digest).digest()[:TAG_BYTES]
