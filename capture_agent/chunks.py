"""The chunk format: the unit of upload and storage, with a time range of packets from all of an agent's receivers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Annotated, Literal, Self
from uuid import UUID

import msgspec
import numpy as np
import zstandard
from msgspec import Meta
from numpy.typing import NDArray

from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream

MAGIC = b"RWCHUNK"
VERSION = 1
MEDIA_TYPE = "application/octet-stream"
MAX_BYTES = 8 * 2**20  # both compressed and decompressed
MAX_CSI_BYTES = 16 * 2**20  # as complex64
MAX_BLOCKS = 256
MAX_TIME_US = 2**53
MAX_SPAN_US = 600 * MICROSECONDS_PER_SECOND
MAX_ID_LENGTH = 100

# The target of `split_by_size`: leaves headroom below the limits for any stream header and one more packet.
_TARGET_BYTES = 4 * 2**20

Block = tuple[str, Packets]  # a receiver ID and its packets
_ValueType = Literal["<i1", "<i2", "<f4"]
_Index = Annotated[int, Meta(ge=-8192, le=8192)]
_Hertz = Annotated[float, Meta(ge=0, le=1e12)]
_PRINTABLE_PATTERN = r"\A[^\x00-\x1f]*\Z"


class ChunkError(ValueError):
    """The bytes are not a complete, valid chunk."""


class ChunkVersionError(ChunkError):
    """The chunk has an unsupported format version."""


@dataclass(frozen=True)
class Chunk:
    boot: UUID  # identifies the clock of the packets' times
    sequence: int  # unique within a boot
    blocks: list[Block]

    @property
    def packet_count(self) -> int:
        return sum(len(packets) for _, packets in self.blocks)

    @property
    def start_us(self) -> int:
        return min(int(packets.time_us[0]) for _, packets in self.blocks)

    @property
    def end_us(self) -> int:
        """The exclusive end: the last packet's time plus 1."""
        return max(int(packets.time_us[-1]) for _, packets in self.blocks) + 1


# The field names of the three `_Stored` structs are the MessagePack keys of format `VERSION`: do not rename them.
class _StoredStream(msgspec.Struct):
    transmitter: Annotated[str, Meta(max_length=17, pattern=_PRINTABLE_PATTERN)]
    spatial_streams: Annotated[int, Meta(ge=1, le=16)]
    antennas: Annotated[tuple[_Index, ...], Meta(min_length=1, max_length=256)]
    subcarriers: Annotated[tuple[_Index, ...], Meta(min_length=1, max_length=4096)]
    spacing_hz: _Hertz
    carrier_hz: _Hertz | None

    @classmethod
    def from_stream(cls, stream: Stream) -> Self:
        return cls(
            stream.transmitter,
            stream.spatial_streams,
            stream.antennas,
            stream.subcarriers,
            stream.spacing_hz,
            stream.carrier_hz,
        )

    def to_stream(self) -> Stream:
        return Stream(
            self.transmitter, self.spatial_streams, self.antennas, self.subcarriers, self.spacing_hz, self.carrier_hz
        )


class _StoredBlock(msgspec.Struct):
    receiver: Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH, pattern=_PRINTABLE_PATTERN)]
    stream: _StoredStream
    time_steps: bytes
    rssi: bytes
    value_type: _ValueType
    csi: bytes


class _StoredChunk(msgspec.Struct):
    boot: UUID
    sequence: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    blocks: Annotated[list[_StoredBlock], Meta(min_length=1, max_length=MAX_BLOCKS)]


def sanitize_receiver_id(text: str) -> str:
    """Replace unprintable characters, and truncate to the last `MAX_ID_LENGTH`, a path's most specific part."""
    return "".join(character if character.isprintable() else "?" for character in text)[-MAX_ID_LENGTH:]


def is_hardware_id(receiver: str) -> bool:
    """Return whether `receiver` is a live source's ID, such as `usb:A50285BI`, and not a radio's name."""
    return ":" in receiver


def encode(chunk: Chunk) -> bytes:
    stored_chunk = _StoredChunk(chunk.boot, chunk.sequence, [_pack_block(*block) for block in chunk.blocks])
    content = msgspec.msgpack.encode(stored_chunk, enc_hook=np.generic.item)
    return MAGIC + bytes([VERSION]) + zstandard.ZstdCompressor(level=1, write_checksum=True).compress(content)


def decode(data: bytes) -> Chunk:
    version, frame = data[len(MAGIC) : len(MAGIC) + 1], data[len(MAGIC) + 1 :]
    if not data.startswith(MAGIC) or not frame:
        raise ChunkError("This is not a Roomwave chunk.")
    if version[0] != VERSION:
        raise ChunkVersionError(f"The chunk has format version {version[0]}; this release reads version {VERSION}.")
    try:
        parameters = zstandard.get_frame_parameters(frame)
        if not parameters.has_checksum:
            raise ChunkError("The chunk has no checksum.")
        if parameters.content_size > MAX_BYTES:  # an undeclared size reads as 2**64 - 1
            raise ChunkError(f"The chunk unpacks to more than {MAX_BYTES // 2**20} MiB.")
        content = zstandard.ZstdDecompressor().decompress(frame, allow_extra_data=False)
        stored_chunk = msgspec.msgpack.decode(content, type=_StoredChunk)
    except (zstandard.ZstdError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ChunkError(f"The chunk is damaged: {error}") from error
    if sum(len(block.csi) * 4 // np.dtype(block.value_type).itemsize for block in stored_chunk.blocks) > MAX_CSI_BYTES:
        raise ChunkError(f"The chunk's CSI unpacks to more than {MAX_CSI_BYTES // 2**20} MiB.")
    chunk = Chunk(
        stored_chunk.boot,
        stored_chunk.sequence,
        [(block.receiver, _unpack_block(block)) for block in stored_chunk.blocks],
    )
    if chunk.end_us - chunk.start_us > MAX_SPAN_US:
        raise ChunkError(f"The chunk spans more than {MAX_SPAN_US // MICROSECONDS_PER_SECOND} seconds.")
    return chunk


def split_by_size(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Merge `blocks` by receiver and stream, and yield them in time order, in lists that each fit one chunk."""
    parts: defaultdict[tuple[str, Stream], list[Packets]] = defaultdict(list)
    for receiver, packets in blocks:
        if len(packets):
            parts[receiver, packets.stream].append(packets)
    pending = [[(receiver, Packets.join(part)) for (receiver, _), part in parts.items()]] if parts else []
    while pending:
        group = pending.pop()
        if _is_within_limits([packets for _, packets in group]):
            yield group
        else:
            pending += reversed(_split_in_half(group))


def split_by_time(recording: Iterable[Block], span_us: int) -> Iterator[list[Block]]:
    """Regroup `recording`, sorted by block start, into windows of `span_us`, in lists that each fit one chunk."""
    windows: defaultdict[int, list[Block]] = defaultdict(list)
    for receiver, packets in recording:
        if not len(packets):
            continue
        window_indices = packets.time_us // span_us
        for completed_index in sorted(index for index in windows if index < window_indices[0]):
            yield from split_by_size(windows.pop(completed_index))
        indices, starts = np.unique(window_indices, return_index=True)
        for index, start, stop in zip(indices.tolist(), starts, [*starts[1:], len(packets)], strict=True):
            windows[index].append((receiver, packets[start:stop]))
    for index in sorted(windows):
        yield from split_by_size(windows[index])


def _is_within_limits(blocks: list[Packets]) -> bool:
    size_bytes = sum(packets.csi.nbytes + 12 * len(packets) + 3 * len(packets.stream.subcarriers) for packets in blocks)
    span_us = max(int(packets.time_us[-1]) for packets in blocks) - min(int(packets.time_us[0]) for packets in blocks)
    return len(blocks) <= MAX_BLOCKS and size_bytes <= _TARGET_BYTES and span_us < MAX_SPAN_US


def _split_in_half(group: list[Block]) -> list[list[Block]]:
    times = np.concatenate([packets.time_us for _, packets in group])
    if len(times) == 1:
        raise ChunkError(f"One packet of shape {group[0][1].stream.shape} is too large for a chunk.")
    is_first_half = np.zeros(len(times), bool)
    is_first_half[np.argsort(times, kind="stable")[: len(times) // 2]] = True
    masks = np.split(is_first_half, np.cumsum([len(packets) for _, packets in group])[:-1])
    split_points = [
        (receiver, packets, int(mask.sum())) for (receiver, packets), mask in zip(group, masks, strict=True)
    ]
    return [
        [(receiver, packets[:split_index]) for receiver, packets, split_index in split_points if split_index],
        [
            (receiver, packets[split_index:])
            for receiver, packets, split_index in split_points
            if split_index < len(packets)
        ],
    ]


def _pack_block(receiver: str, packets: Packets) -> _StoredBlock:
    value_type, values = _encode_values(np.ascontiguousarray(packets.csi, "<c8").view("<f4"))
    time_deltas_us = np.diff(packets.time_us, prepend=0).astype("<i8")
    stream = _StoredStream.from_stream(packets.stream)
    return _StoredBlock(
        receiver, stream, time_deltas_us.tobytes(), packets.rssi.astype("<f4").tobytes(), value_type, values
    )


def _encode_values(values: NDArray[np.float32]) -> tuple[_ValueType, bytes]:
    """Encode `values` in the narrowest type that round-trips bit for bit. Most radios report small integers."""
    value_type: _ValueType
    for value_type in ("<i1", "<i2"):
        with np.errstate(invalid="ignore"):
            integers = values.astype(value_type)
        if np.array_equal(integers.astype("<f4").view("<u4"), values.view("<u4")):
            return value_type, integers.tobytes()
    return "<f4", values.tobytes()


def _unpack_block(block: _StoredBlock) -> Packets:
    stream, packet_count = block.stream.to_stream(), len(block.rssi) // 4
    packet_bytes = 2 * prod(stream.shape) * np.dtype(block.value_type).itemsize
    sizes = len(block.time_steps), len(block.rssi), len(block.csi)
    if not packet_count or sizes != (8 * packet_count, 4 * packet_count, packet_bytes * packet_count):
        raise ChunkError(f"The arrays of receiver {block.receiver} do not match its stream.")
    time_us = np.cumsum(np.frombuffer(block.time_steps, "<i8"), dtype=np.int64)
    if time_us.min() < -MAX_TIME_US or time_us.max() > MAX_TIME_US or (np.diff(time_us) < 0).any():
        raise ChunkError(f"The times of receiver {block.receiver} run backwards or out of range.")
    csi = np.frombuffer(block.csi, block.value_type).astype(np.float32).view(np.complex64)
    rssi = np.frombuffer(block.rssi, "<f4").astype(np.float32)
    return Packets(stream, time_us, csi.reshape(packet_count, *stream.shape), rssi)
