import os
import termios
from contextlib import closing
from types import SimpleNamespace

import pytest

from capture_agent.health import diagnose_link
from capture_agent.sources import SerialSource, serial_ports
from tests.capture_agent.sources.polling import collect_blocks, receive_packet_numbers
from tests.support.radios import PseudoTerminal, encode_rows, extract_packet_numbers
from tests.support.servers import wait_until

GARBLED_BYTES = bytes(range(128, 256)) * 4


@pytest.fixture(autouse=True)
def usb_ports(monkeypatch):
    """Mocks the system's port list, so that no real port is opened."""
    port_list = []
    monkeypatch.setattr(serial_ports.list_ports, "comports", lambda: port_list)
    monkeypatch.setattr(serial_ports, "_SCAN_INTERVAL_S", 0)
    return port_list


@pytest.fixture
def terminal(tmp_path):
    return PseudoTerminal(tmp_path / "radio")


def make_port_info(device, location, serial_number=None, vid=0x10C4):
    return SimpleNamespace(device=str(device), location=location, serial_number=serial_number, vid=vid)


def open_source(*paths, baud=None):
    source = SerialSource([str(path) for path in paths], baud)
    source.poll_blocks()
    return closing(source)


def poll_diagnosis(source):
    source.poll_blocks()
    return diagnose_link(source.get_receivers()[0].build_report())[1]


def test_hardware_id_is_unique_serial_number_or_usb_location(usb_ports):
    usb_ports += [
        make_port_info("a", "1-1.1:1.0", "F4:12:FA:00:00:01"),
        make_port_info("b", "1-1.2", "0001"),
        make_port_info("c", "1-1.3"),
        make_port_info("d", "1-1.4", "SAME-ON-BOTH"),
        make_port_info("e", "1-1.5", "SAME-ON-BOTH"),
        make_port_info("f", None, vid=None),
    ]
    assert list(serial_ports.list_usb_ports()) == [
        "usb:F4:12:FA:00:00:01",
        "usb:1-1.2",
        "usb:1-1.3",
        "usb:1-1.4",
        "usb:1-1.5",
    ]


def test_unplugged_radio_is_reported_and_reconnected(terminal):
    with open_source(terminal.path) as source:
        terminal.write(b"rst:0x1 (POWERON_RESET)\r\n" + encode_rows(range(5)))
        assert receive_packet_numbers(source, 5) == [0, 1, 2, 3, 4]
        terminal.disconnect()
        wait_until(lambda: source.poll_blocks() or "unplugged" in source.get_receivers()[0].build_report().problem, 30)
        terminal.connect()
        source.poll_blocks()
        terminal.write(encode_rows(range(3)))
        assert receive_packet_numbers(source, 3) == [0, 1, 2]
        assert len(source.get_receivers()) == 1


def test_hardware_id_is_stable_across_device_paths(tmp_path, usb_ports):
    old_terminal = PseudoTerminal(tmp_path / "ttyUSB0")
    usb_ports.append(make_port_info(old_terminal.path, "1-1.2"))
    with open_source(old_terminal.path) as source:
        old_terminal.disconnect()
        new_terminal = PseudoTerminal(tmp_path / "ttyUSB1")
        usb_ports[0] = make_port_info(new_terminal.path, "1-1.2")
        wait_until(lambda: source.poll_blocks() or source.get_receivers()[0].source == str(new_terminal.path), 30)
        new_terminal.write(encode_rows(range(3)))
        assert {receiver for receiver, _ in collect_blocks(source, 3)} == {"usb:1-1.2"}


def test_enumerated_device_path_is_not_used_as_id(tmp_path):
    with open_source(PseudoTerminal(tmp_path / "ttyUSB0").path, tmp_path / "absent") as source:
        assert not source.get_receivers()
        assert "/dev/serial/by-path" in source.get_problems()[0] and "There is no port" in source.get_problems()[1]


def test_discovered_ports_become_receivers_after_first_packet(tmp_path, usb_ports):
    with open_source() as source:
        assert "No radio found" in source.get_problems()[0]
        radio, transmitter, modem = (PseudoTerminal(tmp_path / name) for name in "abc")
        usb_ports += [
            make_port_info(radio.path, "1-1"),
            make_port_info(transmitter.path, "1-2"),
            make_port_info(modem.path, "1-3", vid=0x1234),
        ]
        source.poll_blocks()
        radio.write(encode_rows(range(3)))
        assert receive_packet_numbers(source, 3) == [0, 1, 2]
        assert [receiver.hardware_id for receiver in source.get_receivers()] == ["usb:1-1"]
        assert [problem.split(":")[0] for problem in source.get_problems()] == [str(transmitter.path)]


def test_wrong_baud_rate_is_reported(terminal):
    with open_source(terminal.path, baud=115_200) as source:
        wait_until(lambda: terminal.write(GARBLED_BYTES) or "Wrong baud rate" in poll_diagnosis(source), 30)
        assert "115200" in poll_diagnosis(source)


def test_baud_rate_is_detected(terminal):
    def poll_packet_numbers():
        is_correct_rate = termios.tcgetattr(terminal.board_descriptor)[4] == termios.B115200
        terminal.write(encode_rows([1, 1]) if is_correct_rate else GARBLED_BYTES)
        return extract_packet_numbers(source.poll_blocks())

    with open_source(terminal.path) as source:
        assert set(wait_until(poll_packet_numbers, 30)) == {1}
        assert not source.get_receivers()[0].source_problem


def test_port_is_opened_exclusively(terminal):
    with open_source(terminal.path), open_source(os.path.realpath(terminal.path)) as second:
        assert "Another program" in poll_diagnosis(second)
