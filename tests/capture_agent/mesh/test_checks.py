import pytest

from capture_agent.mesh import checks


@pytest.fixture(autouse=True)
def shorten_measurements(monkeypatch):
    monkeypatch.setattr(checks, "_DISCOVERY_S", 2)
    monkeypatch.setattr(checks, "_MEASUREMENT_S", 2)


def run_checks(mesh):
    return [": ".join(result) for result in checks.run_checks(mesh.coordinator, mesh.serve_for)]


def test_working_boards_pass(mesh):
    mesh.boot_boards(0, 1, 2)
    found, unicast, broadcast, throughput, reconnection = run_checks(mesh)
    assert found.startswith("Passed: 3 boards answer")
    assert unicast.startswith("Passed") and "128 bytes" in unicast
    assert broadcast.startswith("Note: Broadcast frames give no")
    assert throughput.startswith("Passed") and "was sent no more" in throughput
    assert reconnection.startswith("Passed")


def test_broadcast_csi_and_a_slow_board_are_reported(mesh):
    mesh.boot_boards(0, 1)
    mesh.world.run("air.has_broadcast_csi = True; get_board(0).wlan.max_reads_per_second = 60")
    _, _, broadcast, throughput, _ = run_checks(mesh)
    assert "give CSI too" in broadcast
    assert throughput.startswith("Failed") and "drops some beyond that" in throughput


def test_capture_that_ends_with_a_reconnection_fails(mesh):
    mesh.boot_boards(0, 1)
    mesh.serve_for(1)
    mesh.world.run("get_board(0).wlan.active = lambda _: setattr(get_board(0).wlan, 'stall', 'driver')")
    assert run_checks(mesh)[-1].startswith("Failed: Capture does not resume")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("stop_board(0); stop_board(1)", "No mesh board has been heard"),
        ("stop_board(0)", "Only one board answers"),
        ("get_board(0).wlan.fixed_channel = 1", "must share a channel"),
        ("get_board(0).chip = 'ESP32-C6'", "refuses the rate"),
        ("air.transmit_frame = lambda *_: None", "No CSI arrived at all"),
    ],
)
def test_failure_names_its_cause(mesh, fault, cause):
    mesh.boot_boards(0, 1)
    mesh.world.run(fault)
    last_result = run_checks(mesh)[-1]
    assert last_result.startswith("Failed") and cause in last_result
