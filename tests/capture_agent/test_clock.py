from uuid import uuid4

import numpy as np
import pytest

from capture_agent import clock
from capture_agent.clock import RadioClock, ServerClock
from tests.support.radios import make_packets

SECOND_US = 10**6
BOOT_TIME_US = 1_800_000_000 * SECOND_US
FIRST_BOOT = uuid4()
SECOND_BOOT = uuid4()
THIRD_BOOT = uuid4()


@pytest.fixture
def start_clock(tmp_path, monkeypatch):
    """A factory for the `ServerClock` of a host whose wall clock puts its boot at `wall_us`."""

    def create_clock(boot_id, wall_us, spooled=None):
        monkeypatch.setattr(clock, "_get_wall_offset_us", lambda: wall_us)
        return ServerClock(tmp_path / "clock.json", spooled or {}, boot_id)

    return create_clock


def measure_offset(server_clock, booted_us, uptime_us):
    server_clock.add_measurement(uptime_us - 1000, booted_us + uptime_us, uptime_us)


def test_measurement_applies_to_earlier_uptimes(start_clock):
    server_clock = start_clock(FIRST_BOOT, wall_us=BOOT_TIME_US - 3600 * SECOND_US)
    measure_offset(server_clock, BOOT_TIME_US, uptime_us=500 * SECOND_US)
    assert server_clock.get_offset_us(FIRST_BOOT, 10 * SECOND_US) == (BOOT_TIME_US, False)
    assert server_clock.wall_error_s == -3600


def test_slow_response_does_not_change_the_offset(start_clock):
    server_clock = start_clock(FIRST_BOOT, BOOT_TIME_US)
    measure_offset(server_clock, BOOT_TIME_US, 10 * SECOND_US)
    server_clock.add_measurement(20 * SECOND_US, BOOT_TIME_US + 20 * SECOND_US + 5000, 24 * SECOND_US)
    assert server_clock.get_offset_us(FIRST_BOOT, 30 * SECOND_US) == (BOOT_TIME_US, False)


def test_offset_is_interpolated_across_an_outage(start_clock):
    server_clock = start_clock(FIRST_BOOT, BOOT_TIME_US)
    measure_offset(server_clock, BOOT_TIME_US, 0)
    measure_offset(server_clock, BOOT_TIME_US + SECOND_US, 50_000 * SECOND_US)
    assert server_clock.get_offset_us(FIRST_BOOT, 25_000 * SECOND_US) == (BOOT_TIME_US + SECOND_US // 2, False)


def test_offsets_are_stored_per_boot(start_clock):
    measure_offset(start_clock(FIRST_BOOT, wall_us=0), BOOT_TIME_US, 10 * SECOND_US)
    rebooted_clock = start_clock(SECOND_BOOT, wall_us=0, spooled={FIRST_BOOT: 100 * SECOND_US})
    measure_offset(rebooted_clock, BOOT_TIME_US + 900 * SECOND_US, 60 * SECOND_US)
    assert rebooted_clock.get_offset_us(FIRST_BOOT, 90 * SECOND_US) == (BOOT_TIME_US, False)
    assert rebooted_clock.get_offset_us(SECOND_BOOT, 5 * SECOND_US) == (BOOT_TIME_US + 900 * SECOND_US, False)


@pytest.mark.parametrize(
    ("wall_s", "expected_s"), [(300 + 7, 300), (-86_400, 100), (86_400, 800)], ids=["in range", "behind", "ahead"]
)
def test_offline_boot_is_clamped_between_adjacent_boots(start_clock, wall_s, expected_s):
    measure_offset(start_clock(FIRST_BOOT, wall_us=BOOT_TIME_US + 7 * SECOND_US), BOOT_TIME_US, 10 * SECOND_US)
    start_clock(SECOND_BOOT, BOOT_TIME_US + wall_s * SECOND_US, {FIRST_BOOT: 100 * SECOND_US})
    third_clock = start_clock(THIRD_BOOT, 0, {FIRST_BOOT: 100 * SECOND_US, SECOND_BOOT: 200 * SECOND_US})
    measure_offset(third_clock, BOOT_TIME_US + 1000 * SECOND_US, 30 * SECOND_US)
    assert third_clock.get_offset_us(SECOND_BOOT, 50 * SECOND_US) == (BOOT_TIME_US + expected_s * SECOND_US, True)


def simulate_errors_us(radio_time, duration_s):
    """Return each packet's timestamp error, with batch delays of up to 60 ms."""
    radio_clock, rng, errors = RadioClock(), np.random.default_rng(0), []
    for start_us in range(0, duration_s * SECOND_US, SECOND_US // 2):
        true_us = start_us + np.arange(0, SECOND_US // 2, 100_000)
        [converted] = radio_clock.to_uptime(
            [make_packets(radio_time(true_us))], int(true_us[-1] + rng.integers(60_000))
        )
        errors.append(converted.time_us - true_us)
    return np.concatenate(errors)


@pytest.mark.parametrize("drift", [-50e-6, 50e-6])
def test_radio_drift_is_corrected_and_spacing_preserved(drift):
    errors = simulate_errors_us(lambda true_us: 12345 + true_us * (1 + drift), 1200)[300:]
    assert np.abs(errors).max() < 20_000
    assert np.median(np.abs(np.diff(errors))) < 10


@pytest.mark.parametrize("lost_s", [0.5, 1.5, 30])
def test_radio_clock_recovers_after_losing_time(lost_s):
    errors = simulate_errors_us(lambda true_us: true_us - (true_us >= 10 * SECOND_US) * lost_s * SECOND_US, 20)
    assert np.abs(errors[-30:]).max() < 60_000


def test_converted_time_is_monotonic():
    radio_clock = RadioClock()
    [first] = radio_clock.to_uptime([make_packets([0, 10_000])], 900_000)
    [second] = radio_clock.to_uptime([make_packets([20_000, 500_000])], 950_000)
    assert second.time_us[0] >= first.time_us[-1]
