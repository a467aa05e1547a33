from uuid import uuid4

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from capture_agent import chunks
from capture_agent.chunks import Chunk, ChunkError, ChunkVersionError
from capture_agent.packets import Packets, Stream
from tests.support.radios import STREAM, make_packets

quick_settings = settings(max_examples=60, deadline=None, derandomize=True)
BODY = chunks.encode(Chunk(uuid4(), 7, [("a", make_packets(range(0, 500_000, 10_000)))]))


def wrap_in_frame(content):
    return BODY[:8] + zstandard.ZstdCompressor(write_checksum=True).compress(content)


@quick_settings
@given(
    arrays(np.float32, (3, 1, 1, 16), elements=st.floats(width=32) | st.integers(-200, 200)),
    st.lists(st.integers(0, 10**8), min_size=3, max_size=3).map(sorted),
    st.integers(-(2**52), 2**52),
)
def test_round_trip_is_bit_exact(values, times, origin):
    original = Packets(STREAM, np.array(times) + origin, values.view(np.complex64), values[:, 0, 0, 0])
    chunk = Chunk(uuid4(), 3, [("usb:1-1.2", original)])
    decoded = chunks.decode(chunks.encode(chunk))
    [(receiver, actual)] = decoded.blocks
    assert (decoded.boot, decoded.sequence, receiver, actual.stream) == (chunk.boot, 3, "usb:1-1.2", STREAM)
    for field in ("time_us", "csi", "rssi"):
        assert getattr(actual, field).tobytes() == getattr(original, field).tobytes()


def test_small_integers_use_at_most_one_byte_each():
    original = make_packets(range(0, 10**7, 10_000))
    assert len(chunks.encode(Chunk(uuid4(), 0, [("a", original)]))) < 2 * original.csi.size + 500


def test_truncation_and_bit_flips_are_detected_or_harmless():
    original = chunks.decode(BODY).blocks[0][1]
    for offset in range(len(BODY)):
        with pytest.raises(ChunkError):
            chunks.decode(BODY[:offset])
        try:
            actual = chunks.decode(BODY[:offset] + bytes([BODY[offset] ^ 4]) + BODY[offset + 1 :]).blocks[0][1]
        except ChunkError:
            continue
        assert np.array_equal(actual.csi, original.csi) and np.array_equal(actual.time_us, original.time_us)


@quick_settings
@given(st.integers(0, 200), st.binary(min_size=1, max_size=4))
def test_corrupt_content_with_valid_checksum_raises_only_chunk_error(offset, replacement):
    content = zstandard.decompress(BODY[8:])
    try:
        assert (
            chunks.decode(
                wrap_in_frame(content[:offset] + replacement + content[offset + len(replacement) :])
            ).packet_count
            == 50
        )
    except ChunkError as error:
        assert "chunk" in str(error) or "receiver" in str(error)


def test_size_order_and_version_errors_name_the_cause():
    with pytest.raises(ChunkError, match="more than 8 MiB"):
        chunks.decode(wrap_in_frame(bytes(chunks.MAX_BYTES + 1)))
    with pytest.raises(ChunkError, match="run backwards"):
        chunks.decode(chunks.encode(Chunk(uuid4(), 0, [("a", make_packets([5, 4]))])))
    with pytest.raises(ChunkVersionError, match="version 9"):
        chunks.decode(BODY[:7] + b"\x09" + BODY[8:])


@pytest.mark.parametrize(
    "blocks",
    [
        [("a", make_packets(range(1500), Stream("", 2, (0, 1), tuple(range(242)))))],
        [(f"r{index}", make_packets([index, 1000])) for index in range(300)],
        [("a", make_packets([0, 10**9, 10**10]))],
    ],
    ids=["large", "many receivers", "long"],
)
def test_split_by_size_yields_decodable_chunks(blocks):
    parts = [chunks.decode(chunks.encode(Chunk(uuid4(), 0, part))) for part in chunks.split_by_size(blocks)]
    assert len(parts) > 1
    assert sum(part.packet_count for part in parts) == sum(len(block) for _, block in blocks)
    assert [part.start_us for part in parts] == sorted(part.start_us for part in parts)


def test_split_by_time_groups_all_receivers_by_window():
    recording = [("a", make_packets([0, 90, 110, 310])), ("b", make_packets([50, 150])), ("b", make_packets([320]))]
    windows = [{name: block.time_us.tolist() for name, block in part} for part in chunks.split_by_time(recording, 100)]
    assert windows == [{"a": [0, 90], "b": [50]}, {"a": [110], "b": [150]}, {"a": [310], "b": [320]}]
