"""Nexmon's datagrams in pcap and pcapng files, as tcpdump and Wireshark write them."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from capture_agent.formats import nexmon
from capture_agent.formats.framing import FramedReader
from capture_agent.formats.records import Batch, Bytes, Ints, concatenate_batches, read_integers
from capture_agent.packets import MICROSECONDS_PER_SECOND

PCAP_TICK_RATES_HZ = {0xA1B2C3D4: 10**6, 0xA1B23C4D: 10**9}  # by magic number
SECTION_BLOCK, INTERFACE_BLOCK, PACKET_BLOCK = 0x0A0D0D0A, 1, 6
LINK_HEADER_SIZES = {1: 14, 101: 0, 113: 16, 228: 0, 276: 20}  # Ethernet, raw IP, and `tcpdump -i any`
IP_AND_UDP_HEADER_BYTES = 28
NEXMON_PORT = 5500
MAX_RECORD_BYTES = 1 << 18


class Preamble(NamedTuple):
    size: int
    byte_order: str
    is_pcapng: bool
    link_type: int
    tick_rate_hz: int


def _parse_preamble(head: bytes) -> Preamble | None:
    try:
        for order in "<>":
            magic, size, byte_order_magic = struct.unpack_from(order + "III", head)
            if magic in PCAP_TICK_RATES_HZ:
                return Preamble(
                    24, order, False, struct.unpack_from(order + "I", head, 20)[0] & 0xFFFF, PCAP_TICK_RATES_HZ[magic]
                )
            if magic == SECTION_BLOCK and byte_order_magic == 0x1A2B3C4D:
                return _parse_first_interface(head, order, size)
    except (struct.error, IndexError):  # the preamble is still incomplete
        pass
    return None


def _parse_first_interface(head: bytes, order: str, start: int) -> Preamble | None:
    block_type, size, link_type = struct.unpack_from(order + "IIH", head, start)
    while block_type != INTERFACE_BLOCK:
        start += max(size, 12)
        block_type, size, link_type = struct.unpack_from(order + "IIH", head, start)
    tick_rate_hz, option_offset = 10**6, start + 16
    while option_offset < start + size - 4:
        code, length = struct.unpack_from(order + "HH", head, option_offset)
        if code == 9:  # if_tsresol
            resolution = head[option_offset + 4]
            tick_rate_hz = min((2 if resolution & 0x80 else 10) ** (resolution & 0x7F), 10**12)
        option_offset += 4 + (length + 3) // 4 * 4
    return Preamble(start + size, order, True, link_type, tick_rate_hz) if start + max(size, 12) <= len(head) else None


@dataclass
class NexmonPcapReader(FramedReader):
    name = "nexmon"
    shared_clock = True
    clock_wraps = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._assembler = nexmon.NexmonFrameAssembler(self)

    @classmethod
    def detect_format(cls, head: bytes) -> int | None:
        preamble = _parse_preamble(head)
        return preamble.size if preamble else None

    def read(self, data: bytes, final: bool) -> Batch | None:
        if not self.header_size:
            self._read_preamble(data)
        batch = super().read(data, final)
        return concatenate_batches(batch, self._assembler.flush()) if final else batch

    def _read_preamble(self, head: bytes) -> None:
        preamble = _parse_preamble(head)
        assert preamble
        self._preamble = preamble
        self._record_header_size = 28 if preamble.is_pcapng else 16
        self._ip_offset = self._record_header_size + LINK_HEADER_SIZES.get(preamble.link_type, 0)
        self._payload_offset = self._ip_offset + IP_AND_UDP_HEADER_BYTES
        self.header_size = self._payload_offset + nexmon.HEADER_SIZE
        self.rejection_reason = (
            "the packet capture holds no whole Nexmon datagram; record with: tcpdump -i wlan0 -s 0 dst port 5500"
            if preamble.link_type in LINK_HEADER_SIZES
            else f"the packet capture has link type {preamble.link_type}; Nexmon's datagrams come as Ethernet"
        )

    @property
    def min_non_csi_size(self) -> int:
        return 12 if self._preamble.is_pcapng else 16

    def get_preamble_size(self, data: Bytes) -> int:
        return self._preamble.size

    def find_records(self, data: Bytes) -> tuple[Ints, Ints]:
        offsets = self.find_header_offsets(data == nexmon.MAGIC[0], self._payload_offset)
        offsets = offsets[
            (data[offsets + self._payload_offset + 1] == nexmon.MAGIC[1]) & (data[offsets + self._ip_offset] == 0x45)
        ]
        ip_size, sizes = (
            read_integers(data, ">u2", offsets + self._ip_offset + 2),
            self._get_record_sizes(data, offsets),
        )
        trailer_sizes = (
            self._read_uint32(data, offsets + self._record_header_size - 8)
            - (self._ip_offset - self._record_header_size)
            - ip_size
        )
        is_consistent = (
            (read_integers(data, ">u2", offsets + self._payload_offset - 4) == ip_size - 20)
            & (trailer_sizes >= 0)
            & (trailer_sizes <= 4)
        )
        is_consistent &= (ip_size >= IP_AND_UDP_HEADER_BYTES + nexmon.HEADER_SIZE) & (
            sizes >= self._ip_offset + ip_size
        )
        if self._preamble.is_pcapng:
            is_consistent &= self._read_uint32(data, offsets) == PACKET_BLOCK
        return offsets[is_consistent], sizes[is_consistent]

    def get_non_csi_sizes(self, data: Bytes, offsets: Ints) -> Ints:
        port, magic = (
            read_integers(data, ">u2", np.minimum(offsets + self._payload_offset - distance, len(data) - 2))
            for distance in (6, 0)
        )
        sizes = self._get_record_sizes(data, offsets)
        is_corrupt = (sizes > self.header_size) & (offsets + self.header_size <= len(data))
        is_corrupt &= (port == NEXMON_PORT) | (magic == 0x1111)
        if not self._preamble.is_pcapng:  # files joined with `cat`
            sizes[np.isin(self._read_uint32(data, offsets), list(PCAP_TICK_RATES_HZ))] = self._preamble.size
        return np.where(is_corrupt, 0, sizes)

    def decode_records(self, data: Bytes, starts: Ints) -> Batch | None:
        tick_rate_hz = self._preamble.tick_rate_hz
        if self._preamble.is_pcapng:
            seconds, fraction = np.divmod(
                self._read_uint32(data, starts + 12) << 32 | self._read_uint32(data, starts + 16), tick_rate_hz
            )
        else:
            seconds, fraction = self._read_uint32(data, starts), self._read_uint32(data, starts + 4)
        clock_us = seconds % (1 << 32) * MICROSECONDS_PER_SECOND + fraction * MICROSECONDS_PER_SECOND // tick_rate_hz
        sizes = read_integers(data, ">u2", starts + self._payload_offset - 4) - 8
        return self._assembler.decode_payloads(nexmon.Payloads(data, starts + self._payload_offset, clock_us), sizes)

    def _read_uint32(self, data: Bytes, offsets: Ints) -> Ints:
        return read_integers(data, self._preamble.byte_order + "u4", offsets)

    def _get_record_sizes(self, data: Bytes, offsets: Ints) -> Ints:
        """Return the size of the record of any type at each of `offsets`, or 0 if its header is invalid."""
        if self._preamble.is_pcapng:
            block_types, sizes = self._read_uint32(data, offsets), self._read_uint32(data, offsets + 4)
            is_valid = (
                (sizes >= 12)
                & (sizes % 4 == 0)
                & ((block_types > 0) & (block_types <= 10) | (block_types == SECTION_BLOCK))
            )
        else:
            captured_sizes, original_sizes = self._read_uint32(data, offsets + 8), self._read_uint32(data, offsets + 12)
            sizes = captured_sizes + self._record_header_size
            is_valid = (
                (captured_sizes > 0)
                & (captured_sizes <= original_sizes)
                & (original_sizes <= MAX_RECORD_BYTES)
                & (self._read_uint32(data, offsets + 4) < self._preamble.tick_rate_hz)
            )
        return np.where(is_valid & (sizes <= MAX_RECORD_BYTES), sizes, 0)
