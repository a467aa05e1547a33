from datetime import timedelta
from unittest import mock

import pytest
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from capture_agent.packets import MICROSECONDS_PER_SECOND
from roomwave.operations import checks
from roomwave.tasks import record_heartbeat
from sites.alerts.models import Alert
from sites.capture.models import Chunk
from sites.live.estimates import FrameEstimate, PersonEstimate
from sites.live.models import Backlog, PositionBlock
from sites.live.services import backlog, positions
from sites.occupancy.models import Day
from sites.pipeline.tasks import apply_retention_to_all_sites
from sites.tenants.models import Token
from sites.tenants.services import clock
from sites.tenants.tasks import delete_expired_credentials
from tests.sites.sensing import AgentClient, get_past_timestamp, get_simulator

THREE_YEARS = timedelta(days=3 * 365)
DAY = timedelta(days=1)


@pytest.fixture(autouse=True)
def start_heartbeat(time_machine, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    time_machine.move_to(timezone.now(), tick=False)
    record_heartbeat()


@pytest.fixture
def run_for(time_machine):
    def advance_with_heartbeats(duration):
        for _ in range(duration // clock.MAX_STEP):
            clock.record_clock_reading()
            time_machine.shift(clock.MAX_STEP)
        clock.record_clock_reading()

    return advance_with_heartbeats


def run_check(name):
    """Skip the skew check: a real jump also moves PostgreSQL's clock, but `time_machine` cannot."""
    with mock.patch.object(checks, "_check_database_clock_skew"):
        return next(checks.run_checks([name]))


def test_skew_fails_doctor_only_with_database_server(time_machine):
    time_machine.shift(timedelta(minutes=10))
    result = next(checks.run_checks(["clock"]))
    assert ("differs from the database's" in result.message) == (connection.vendor == "postgresql")


@pytest.mark.parametrize("heartbeat_runs_first", [True, False])
def test_forward_jump_deletes_nothing_until_confirmed(
    api, site, in_organisation, make_secret, time_machine, heartbeat_runs_first
):
    now, start = timezone.now(), get_past_timestamp(60)
    start_us = start * MICROSECONDS_PER_SECOND
    agent = AgentClient(site)
    agent.send(agent.encode_chunks(get_simulator().empty(1), 1), start)
    positions.store_frames(site, [FrameEstimate(start_us, (PersonEstimate("empty"),))])
    backlog.enqueue_period(site, start_us + 50 * MICROSECONDS_PER_SECOND, start_us + 51 * MICROSECONDS_PER_SECOND)
    Day.objects.create(site=site, date=now.date(), first_second=start, heat=b"heat")
    Alert.objects.create(site=site, kind="no_movement", subjects=[], ended_at=now)
    make_secret(expires_at=now + DAY)

    def count_rows_after_retention():
        apply_retention_to_all_sites()
        delete_expired_credentials()
        querysets = [model.objects.all() for model in (Chunk, PositionBlock, Backlog, Alert, Session)]
        querysets += [Day.objects.exclude(heat=b""), Token.objects.filter(kind="script")]
        return [queryset.count() for queryset in querysets]

    time_machine.shift(THREE_YEARS)
    if heartbeat_runs_first:
        record_heartbeat()
    assert count_rows_after_retention() == [1] * 7
    assert "confirm-clock" in run_check("clock").message
    clock.confirm_clock()
    assert count_rows_after_retention() == [0] * 7
    assert run_check("clock").passed


def test_reverted_jump_needs_no_confirmation(time_machine):
    for step in (THREE_YEARS, -THREE_YEARS):
        time_machine.shift(step)
        record_heartbeat()
    assert clock.get_retention_cutoff(DAY) == timezone.now() - DAY
    assert run_check("clock").passed


def test_weekend_of_downtime_is_confirmed_after_delay(time_machine, run_for):
    time_machine.shift(3 * DAY)
    run_for(clock.CONFIRMATION_DELAY - clock.MAX_STEP)
    assert clock.get_retention_cutoff(DAY) == timezone.now() - 4 * DAY
    assert run_check("clock").passed
    run_for(clock.MAX_STEP)
    assert clock.get_retention_cutoff(DAY) == timezone.now() - DAY


def test_unconfirmed_jump_stops_delaying_retention_that_has_elapsed_since(time_machine, run_for):
    time_machine.shift(THREE_YEARS)
    run_for(elapsed := timedelta(hours=2))
    assert clock.get_retention_cutoff(elapsed) == timezone.now() - elapsed
    assert clock.get_retention_cutoff(DAY) == timezone.now() - DAY - THREE_YEARS


def test_backward_step_fails_doctor(time_machine, run_for):
    time_machine.shift(timedelta(seconds=-3445))
    assert not run_check("schedule").passed
    record_heartbeat()
    assert run_check("schedule").passed
    assert not run_check("clock").passed and "back by 0:57:25" in run_check("clock").message
    assert clock.get_retention_cutoff(DAY) == timezone.now() - DAY
    run_for(clock.CONFIRMATION_DELAY)
    assert run_check("clock").passed
