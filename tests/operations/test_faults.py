"""Quick versions of benchmarks/faults.py, which also times the recovery."""

from datetime import datetime

import pytest

from tests.support.deployments import EmbeddedDeployment, ProductionDeployment
from tests.support.fault_injection import FaultInjector
from tests.support.servers import wait_until
from tests.support.sites import make_tiny_dataset, run_in_server_shell

pytestmark = pytest.mark.slow


def assert_no_loss_or_duplicates(injector):
    for name, counts in injector.stop_and_audit().items():
        assert counts["created"] and (counts["lost"], counts["duplicated"]) == (0, 0), (name, counts)


def has_map_update_during_job(injector):
    finished_jobs = [job for job in injector.list_jobs() if job["finished_at"]]
    intervals = [
        [datetime.fromisoformat(job[key]).timestamp() for key in ("started_at", "finished_at")] for job in finished_jobs
    ]
    return any(
        start < received_at < end for start, end in intervals for received_at, _ in injector.fleet.maps[0].updates
    )


def test_production_loses_no_data_under_each_fault(tmp_path):
    with (
        ProductionDeployment(tmp_path) as server,
        FaultInjector(server.start(), tmp_path, make_tiny_dataset()) as injector,
    ):
        injector.inject_fault(server.kill_web_process, 0)
        injector.inject_fault(server.flush_redis, 0)
        injector.inject_fault(server.stop_redis, 1)
        for fault in (server.disconnect_storage, server.kill_postgres, server.kill_workers):
            injector.inject_fault(fault, 1)
            run_in_server_shell(server, "expire_abandoned_leases")
        assert_no_loss_or_duplicates(injector)
        assert injector.fleet.count_responses()["retry_after"] and not injector.fleet.count_responses()["failed"]


def test_embedded_stays_live_during_training_and_recovers_from_sigkill(tmp_path):
    with (
        EmbeddedDeployment(tmp_path) as server,
        FaultInjector(server.start(), tmp_path, make_tiny_dataset()) as injector,
    ):
        wait_until(lambda: has_map_update_during_job(injector))
        injector.inject_fault(server.kill_all_processes, 0)
        run_in_server_shell(server, "expire_abandoned_leases")
        assert_no_loss_or_duplicates(injector)
