"""The agent's decoder. For a longer search, set MESH_FUZZ_EXAMPLES."""

import hmac
import os
import struct
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capture_agent import chunks
from capture_agent.clock import BOOT_ID
from capture_agent.health import Status, diagnose_link
from capture_agent.mesh.coordinator import Coordinator
from capture_agent.mesh.firmware import wire
from capture_agent.mesh.planner import Planner
from capture_agent.mesh.records import SUBCARRIERS, Record, decode_records
from sites.capture.api.agent_serializers import AgentStatusSerializer
from tests.support.mesh import KEY

CODEC = wire.Codec(KEY)
MACS = [bytes([2, 0, 0, 0, 0, index]) for index in range(3)]
HELLO_BODY = struct.pack(wire.HELLO_FORMAT, 6, 1, 0, 1)
fuzz_settings = settings(
    max_examples=int(os.environ.get("MESH_FUZZ_EXAMPLES", 25)), derandomize=True, deadline=None, database=None
)


def encode_record(sender, clock_us, rssi, channel, buffer):
    return struct.pack(wire.RECORD_FORMAT, sender, clock_us, rssi, channel, len(buffer)) + buffer


def start_sessions(directory):
    """Return a coordinator with three boards, and the header of each board's session."""
    coordinator = Coordinator(KEY, Planner(directory / "links.json"), 0)
    headers = []
    for mac in MACS:
        hello = CODEC.encode(wire.Header(wire.HELLO, mac, b"12345678", bytes(8), 1), HELLO_BODY)
        challenge, _ = CODEC.decode(coordinator.handle_datagram(hello, "127.0.0.1", 0))
        headers.append(challenge._replace(kind=wire.HELLO, sequence=2))
        assert coordinator.handle_datagram(CODEC.encode(headers[-1], HELLO_BODY), "127.0.0.1", 0)
    coordinator.poll_blocks(0)
    coordinator.poll_blocks(0)
    return coordinator, headers


@pytest.fixture(scope="module")
def state_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("mesh")


def test_tag_is_standard_hmac():
    datagram = CODEC.encode(wire.Header(wire.DATA, MACS[0], bytes(8), bytes(8), 1), b"body")
    assert datagram[-16:] == hmac.digest(KEY, datagram[:-16], "sha256")[:16]


def test_altered_cut_reflected_and_malformed_datagrams_change_nothing(state_directory):
    coordinator, headers = start_sessions(state_directory)
    header = headers[0]._replace(kind=wire.DATA, sequence=3)
    body = b"".join(encode_record(sender, 5, -50, 6, bytes(128)) for sender in MACS[1:])
    valid = CODEC.encode(header, body)
    reports = coordinator.build_reports(10)
    for datagram in [
        *(valid[:index] + bytes([valid[index] ^ 1]) + valid[index + 1 :] for index in range(len(valid))),
        *(valid[:size] for size in range(len(valid))),
        wire.Codec(bytes(32)).encode(header, body),
        CODEC.encode(header._replace(kind=wire.PLAN), body),
        CODEC.encode(header._replace(kind=wire.HELLO), body),
        CODEC.encode(header._replace(agent_nonce=bytes(8)), body),
        CODEC.encode(header, body[:-1]),
        CODEC.encode(header),
    ]:
        assert coordinator.handle_datagram(datagram, "127.0.0.9", 10) is None
    assert not coordinator.poll_blocks(10) and coordinator.build_reports(10) == reports
    coordinator.handle_datagram(valid, "127.0.0.1", 10)
    assert len(coordinator.poll_blocks(10)) == 1


@pytest.mark.parametrize("tones", [[*range(32), *range(-32, 0)], range(-32, 32), range(-28, 29)])
@pytest.mark.parametrize("copy_count", [1, 2])
def test_every_layout_gives_the_same_subcarriers(tones, copy_count):
    pairs = np.array([(9, tone) if 0 < abs(tone) <= 28 else (0, 0) for tone in tones], np.int8)
    pairs[:2] = 127
    packets = decode_records([Record("02:00:00:00:00:01", 0, -50, 6, pairs.tobytes() * copy_count)])
    assert packets.csi[0, 0, 0].tolist() == [tone + 9j for tone in SUBCARRIERS]


records = st.builds(
    encode_record,
    st.sampled_from([*MACS, bytes(6)]),
    st.integers(0, 2**32 - 1),
    st.integers(-128, 127),
    st.integers(0, 255),
    st.builds(
        lambda seed, size: (seed * size)[:size], st.binary(max_size=9), st.sampled_from([106, 114, 128, 256, 512])
    ),
)
messages = st.tuples(
    st.integers(0, 2),
    st.sampled_from([wire.DATA, wire.DATA, wire.DATA, wire.HELLO, 0]),
    st.lists(records, max_size=4).map(b"".join) | st.binary(min_size=10, max_size=10) | st.binary(),
    st.integers(0, 10**7),
)


@fuzz_settings
@given(st.lists(messages, min_size=1, max_size=12), st.binary())
def test_any_authentic_content_gives_valid_chunks_and_reports(state_directory, messages, noise):
    coordinator, headers = start_sessions(state_directory)
    now_us = 0
    for sequence, (index, kind, body, delay_us) in enumerate(messages, 3):
        now_us += delay_us
        for datagram in (CODEC.encode(headers[index]._replace(kind=kind, sequence=sequence), body), wire.MAGIC + noise):
            coordinator.handle_datagram(datagram, "127.0.0.1", now_us)
        for part in chunks.split_by_size(coordinator.poll_blocks(now_us)):
            assert chunks.decode(chunks.encode(chunks.Chunk(BOOT_ID, sequence, part))).end_us <= now_us + 1
    reports = coordinator.build_reports(now_us)
    assert all(diagnose_link(report)[1] for report in reports)
    AgentStatusSerializer(data=asdict(Status(reports))).is_valid(raise_exception=True)
