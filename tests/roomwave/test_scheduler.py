import errno
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest

from roomwave import processes, scheduler
from roomwave.celery import app

HEARTBEAT_TASK = "roomwave.tasks.record_heartbeat"


@pytest.mark.parametrize("wall_clock_step", [timedelta(hours=-1), timedelta(days=1000)])
def test_schedule_survives_clock_step_and_failure_to_enqueue(time_machine, monkeypatch, wall_clock_step):
    monotonic_clock = mock.Mock()
    monkeypatch.setattr(scheduler, "time", monotonic_clock)
    monkeypatch.setattr(scheduler, "maintain_reserve_file", mock.Mock())
    monkeypatch.setenv("CELERY_SKIP_CHECKS", "1")  # Django's system checks would open the database.
    app.loader.import_default_modules()
    beat_scheduler = processes.Service(app, scheduler_cls=app.conf.beat_scheduler).scheduler
    heartbeat_times_s = []

    def fail_to_enqueue(entry, **options):
        if entry.task == HEARTBEAT_TASK:
            heartbeat_times_s.append(monotonic_clock.monotonic())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(beat_scheduler, "apply_async", fail_to_enqueue)
    for elapsed_s in range(21):
        monotonic_clock.monotonic.return_value = elapsed_s
        if elapsed_s == 5:
            time_machine.move_to(datetime.now(UTC) + wall_clock_step)
        assert 0 < beat_scheduler.tick() <= scheduler.TICK_INTERVAL_S
    assert heartbeat_times_s == [0, 10, 20]


def test_crash_of_embedded_beat_exits_worker_process(monkeypatch):
    monkeypatch.setattr(scheduler.MonotonicScheduler, "tick", mock.Mock(side_effect=OSError))
    with mock.patch("os._exit") as exit_process:
        processes._run_embedded_beat()
    exit_process.assert_called_once_with(1)
