from contextlib import closing

import pytest

from capture_agent.sources import UdpSource, udp
from capture_agent.sources.base import ReceivedBytes
from capture_agent.sources.node_ids import NodeIdResolver
from tests.capture_agent.sources.polling import collect_blocks
from tests.support import encoders
from tests.support.radios import encode_datagram, extract_packet_numbers, make_buffer, send_datagrams
from tests.support.servers import wait_until


@pytest.fixture
def source():
    with closing(UdpSource("127.0.0.1", 0)) as udp_source:
        yield udp_source


def test_hardware_id_is_node_id_or_address(source):
    send_datagrams(
        source.port,
        encode_datagram(1, node=3),
        encode_datagram(2, node=4),
        encoders.encode_espectre(make_buffer(3)),
        encode_datagram(4, node=3),
    )
    blocks = collect_blocks(source, 4)
    numbers_by_receiver = {
        name: extract_packet_numbers(block for block in blocks if block[0] == name) for name, _ in blocks
    }
    assert numbers_by_receiver == {"udp:ruview-3": [1, 4], "udp:ruview-4": [2], "udp:127.0.0.1": [3]}
    assert not source.get_problems()


def test_first_board_keeps_a_shared_node_id(source):
    for number, host in enumerate([2, 3, 2, 4, 3, 2], 1):
        send_datagrams(source.port, encode_datagram(number), address=f"127.0.0.{host}")
    blocks = collect_blocks(source, 6)
    assert {name: extract_packet_numbers(block for block in blocks if block[0] == name) for name, _ in blocks} == {
        "udp:ruview-1": [1, 3, 6],
        "udp:127.0.0.3": [2, 5],
        "udp:127.0.0.4": [4],
    }
    [problem] = source.get_problems()
    assert "share node id 1" in problem and "127.0.0.3, 127.0.0.4" in problem


def resolve_names(resolver, arrivals):
    datagrams = [ReceivedBytes(time_s * 10**6, b"", (address, 1)) for time_s, address in arrivals]
    return [name for datagram in datagrams for name, _ in resolver.resolve_datagram("ruview-1", datagram)]


def test_board_keeps_its_node_id_at_a_new_address():
    resolver = NodeIdResolver(None)
    assert resolve_names(resolver, [(0, "old"), (1, "new"), (2, "new"), (4, "new")]) == ["ruview-1"] * 4
    assert not resolver.describe_conflicts(4 * 10**6)


def test_boards_with_a_shared_node_id_keep_their_names_after_a_restart(tmp_path):
    resolve_names(NodeIdResolver(tmp_path / "ids.json"), [(0, "first"), (1, "second"), (2, "first")])
    assert resolve_names(NodeIdResolver(tmp_path / "ids.json"), [(3, "second"), (4, "first")]) == ["second", "ruview-1"]


def test_missing_and_non_csi_datagrams_are_reported_as_problems(source):
    assert f"Nothing has arrived on UDP port {source.port}" in source.get_problems()[0]
    send_datagrams(source.port, b"", b"hello")
    wait_until(lambda: source.poll_blocks() or "none holds CSI" in source.get_problems()[0], 30)
    assert not source.get_receivers()


def test_receiver_limit_evicts_senders_without_csi(source, monkeypatch):
    monkeypatch.setattr(udp, "MAX_RECEIVERS", 2)
    send_datagrams(
        source.port,
        b"hello",
        encode_datagram(1, node=1),
        encode_datagram(2, node=2),
        encode_datagram(3, node=3),
        encode_datagram(4, node=1),
    )
    assert sorted(extract_packet_numbers(collect_blocks(source, 3))) == [1, 2, 4]


def test_bind_error_names_the_address(source):
    with pytest.raises(OSError, match=f"Cannot listen on UDP 127.0.0.1:{source.port}"):
        UdpSource("127.0.0.1", source.port)
