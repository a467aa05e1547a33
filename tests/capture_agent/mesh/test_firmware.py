"""The firmware under MicroPython, with the agent's coordinator."""

import json
from collections import defaultdict

import numpy as np
import pytest

from capture_agent.health import diagnose_link
from capture_agent.mesh.firmware import wire
from capture_agent.mesh.records import SUBCARRIERS
from tests.support.mesh import FIRMWARE_DIRECTORY, KEY, PASSWORD, SECOND_US, SSID, WRAP_UPTIME_US, get_mac


def start_boards(mesh, board_count=3, **options):
    mesh.boot_boards(*range(board_count), **options)
    mesh.serve_for(3)
    mesh.serve_for(1)
    return mesh.get_links()


def get_times_by_link(blocks):
    parts = defaultdict(list)
    for receiver, packets in blocks:
        parts[packets.stream.transmitter, receiver].append(packets.time_us)
    return {link: np.concatenate(times) for link, times in parts.items()}


def get_states(mesh):
    return [state for _, (state, _) in sorted(mesh.get_diagnoses().items())]


def count_frames(mesh, duration_s, **options):
    mesh.world.run("air.frame_count = 0")
    mesh.serve_for(duration_s, **options)
    return mesh.world.run("result = air.frame_count")


def test_faulty_records_do_not_reach_the_packets(mesh):
    mesh.world.run("air.fault_rate = 0.05")
    start_boards(mesh)
    mesh.serve_for(10)
    assert len(mesh.get_links()) == 3 and get_states(mesh) == ["good"] * 3
    for _, packets in mesh.blocks:
        assert packets.stream.carrier_hz == 2437e6
        assert (packets.csi[:, 0, 0] == np.array(SUBCARRIERS) + 1j * int(packets.stream.transmitter[-2:], 16)).all()
    for times_us in get_times_by_link(mesh.blocks).values():
        assert 170 < len(times_us) <= 205 and np.diff(times_us).min() > 20_000


@pytest.mark.parametrize("wrap_us", [2**31, WRAP_UPTIME_US])
def test_packet_times_continue_across_a_clock_wrap(mesh, wrap_us):
    start_boards(mesh, 2, uptime_us=wrap_us - 6 * SECOND_US)
    mesh.serve_for(5)
    [times_us] = get_times_by_link(mesh.blocks).values()
    assert len(times_us) == pytest.approx(100, abs=3)
    assert np.diff(times_us) == pytest.approx(50_000, abs=500)
    assert 0 <= mesh.now_us - times_us[-1] < 200_000


@pytest.mark.parametrize(
    ("fault", "recovery_s"),
    [
        ("air.channel = 11", 2),
        ("get_board(0).wlan.stall = 'capture'", 6),
        ("get_board(0).wlan.stall = 'driver'", 22),
        ("get_board(0).espnow.is_stalled = True", 6),
        ("get_board(0).wlan.drop_connection()", 25),
    ],
)
def test_board_recovers_by_itself(mesh, fault, recovery_s):
    links = start_boards(mesh)
    mesh.world.run(fault)
    mesh.serve_for(recovery_s + 10)
    mesh.serve_for(1)
    assert mesh.get_links() == links and len(links) == 3
    assert sum(len(packets) for _, packets in mesh.blocks) == pytest.approx(60, abs=6)


@pytest.mark.slow
def test_twelve_boards_stay_within_the_budget_and_replan_around_a_lost_board(mesh):
    links = start_boards(mesh, 12)
    assert len(links) == 48 and count_frames(mesh, 1) == 960
    mesh.world.run("stop_board(4)")
    mesh.serve_for(6)
    assert count_frames(mesh, 1) == pytest.approx(960, abs=5)
    assert len(mesh.get_links()) == 48 and mesh.get_links() & links == {
        link for link in links if get_mac(4) not in link
    }
    assert "stopped reporting" in mesh.get_diagnoses()[4][1]
    mesh.boot_boards(4)
    mesh.serve_for(3)
    mesh.serve_for(1)
    assert mesh.get_links() == links
    assert all(0 <= mesh.now_us - packets.time_us[-1] < SECOND_US for _, packets in mesh.blocks)


def test_boards_stop_without_an_agent_and_resume_the_same_links(mesh):
    links = start_boards(mesh)
    mesh.serve_for(31, is_agent_running=False)
    assert count_frames(mesh, 1, is_agent_running=False) == 0
    mesh.restart_agent()
    mesh.serve_for(3)
    assert mesh.get_links() == links


def test_replacement_board_inherits_the_links(mesh):
    links = start_boards(mesh)
    mesh.world.run("stop_board(1)")
    mesh.restart_agent()
    mesh.boot_boards(7)
    mesh.serve_for(17)
    mesh.serve_for(1)
    assert mesh.get_links() == {tuple(mac.replace(get_mac(1), get_mac(7)) for mac in link) for link in links}


def test_pair_out_of_range_is_only_probed_until_it_recovers(mesh):
    start_boards(mesh, 2)
    assert get_states(mesh) == ["good", "good"]
    mesh.world.run("air.blocked_pairs.add(frozenset([get_mac(0), get_mac(1)]))")
    mesh.serve_for(4)
    [report] = [report for report in mesh.coordinator.build_reports(mesh.now_us) if report.streams]
    assert diagnose_link(report, report.streams[0].transmitter)[0] == "silent"
    mesh.serve_for(16)
    assert count_frames(mesh, 3) == 3
    assert all("hears no other board" in message for _, message in mesh.get_diagnoses().values())
    mesh.world.run("air.blocked_pairs.clear()")
    mesh.serve_for(22)
    assert count_frames(mesh, 1) == 20 and get_states(mesh) == ["good", "good"]


def test_wrong_channel_and_refused_rate_are_diagnosed(mesh):
    mesh.boot_boards(3, chip="ESP32-C6")
    start_boards(mesh)
    mesh.world.run("get_board(2).wlan.fixed_channel = 1")
    mesh.serve_for(2)
    diagnoses = mesh.get_diagnoses()
    assert "on channel 1, and 3 of the others on 6" in diagnoses[2][1] and "refuses the rate" in diagnoses[3][1]
    assert "good" not in (diagnoses[2][0], diagnoses[3][0])


def test_board_with_another_key_is_named(mesh):
    assert "No mesh board has been heard" in mesh.coordinator.describe_missing_boards()
    assert not start_boards(mesh, 1, key=bytes(32)) and not mesh.coordinator.boards
    assert "127.0.0.1 has another mesh key" in mesh.coordinator.describe_missing_boards()


def test_board_ignores_forged_replayed_and_malformed_answers(mesh):
    start_boards(mesh, 2)
    old_answers = [(answer, address) for _, address, answer in mesh.exchanges if answer]
    mesh.restart_agent()
    mesh.coordinator.fixed_plan = {}
    mesh.serve_for(2)
    assert count_frames(mesh, 2, is_agent_running=False) == 0  # a HELLO is now unanswered
    codec = wire.Codec(KEY)
    for answer, address in old_answers:
        header, body = codec.decode(answer)
        awaited_header = header._replace(sequence=mesh.world.run("result = nodes[0]._sequences[1]"))
        for datagram in [
            answer,
            answer[:20],
            wire.Codec(bytes(32)).encode(awaited_header, body),
            codec.encode(awaited_header._replace(board_nonce=bytes(8)), body),
            codec.encode(awaited_header._replace(kind=wire.DATA), body),
            codec.encode(awaited_header._replace(kind=wire.PLAN), body + b"\0\0"),
        ]:
            mesh.socket.sendto(datagram, address)
    assert count_frames(mesh, 1, is_agent_running=False) == 0


def test_agent_ignores_replays_from_this_and_earlier_sessions(mesh):
    start_boards(mesh, 2)
    for restart in [lambda: None, lambda: mesh.boot_boards(0, 1), mesh.restart_agent]:
        restart()
        mesh.serve_for(3)
        reports = mesh.coordinator.build_reports(mesh.now_us)
        for datagram, _, _ in mesh.exchanges:
            answer = mesh.coordinator.handle_datagram(datagram, "127.0.0.9", mesh.now_us + 1)
            assert answer is None or wire.Codec(KEY).decode(answer)[0].kind == wire.CHALLENGE
        assert not mesh.coordinator.poll_blocks(mesh.now_us)
        assert mesh.coordinator.build_reports(mesh.now_us) == reports and reports


def test_entry_point_announces_the_board_and_can_be_interrupted(mesh, tmp_path):
    settings = {"ssid": SSID, "password": PASSWORD, "bssid": "02aa00000001", "agent": "127.0.0.1", "key": KEY.hex()}
    settings["port"] = mesh.socket.getsockname()[1]
    (tmp_path / "roomwave.json").write_text(json.dumps(settings, ensure_ascii=False))
    assert mesh.world.run(f"""
install_hardware(0)
def sleep_ms(duration_ms):
    air.time_us += 1000 * duration_ms
    if air.time_us > 1_000_000:
        raise KeyboardInterrupt
sys.modules["time"].sleep_ms = sleep_ms
try:
    exec(open("{FIRMWARE_DIRECTORY}/main.py").read(), {{"__name__": "__main__"}})
except KeyboardInterrupt:
    result = True
""")
    header, _ = wire.Codec(KEY).decode(mesh.socket.recv(2**16))
    assert (header.kind, header.mac.hex(":")) == (wire.HELLO, get_mac(0))
