"""Injects each fault into both deployments during uploads, labelling and training. The CSI is simulated.

Run from the checkout: .venv/bin/python -m benchmarks.faults
"""

import logging
import sys
import tempfile
from pathlib import Path

import click

from localization.simulation import Simulator, sample_plan
from tests.support.deployments import EmbeddedDeployment, ProductionDeployment, scrape_metrics
from tests.support.fault_injection import FaultInjector
from tests.support.servers import wait_until
from tests.support.sites import run_in_server_shell

RECOVERY_TARGET_S = 10
FAULTS = {
    ProductionDeployment: [
        *("kill_web_process", "kill_workers", "kill_postgres"),
        *("stop_redis", "flush_redis", "disconnect_storage"),
    ],
    EmbeddedDeployment: ["kill_all_processes"],
}
INSTANT_FAULTS = {"kill_web_process", "flush_redis"}


def run_faults(
    deployment: type[EmbeddedDeployment | ProductionDeployment], faults: list[str], outage_s: float, rounds: int
) -> bool:
    with (
        tempfile.TemporaryDirectory() as directory,
        deployment(directory) as server,
        FaultInjector(
            server.start(), Path(directory), Simulator(sample_plan()).survey(points=8, seconds=15)
        ) as injector,
    ):
        recovery_times_s = []
        for fault in faults:
            times_s = [
                injector.inject_fault(getattr(server, fault), 0 if fault in INSTANT_FAULTS else outage_s)
                for _ in range(rounds)
            ]
            print(f"{fault.replace('_', ' '):20} maps live after {', '.join(f'{time_s:.1f}' for time_s in times_s)} s")
            recovery_times_s += times_s
        audit = injector.stop_and_audit()
        wait_until(lambda: not scrape_metrics(server)["backlog_chunks"])
        retry_count = run_in_server_shell(server, "count_job_retries")
    for name, counts in audit.items():
        print(f"  {counts['created']} {name}: {counts['lost']} lost, {counts['duplicated']} duplicated")
    print(f"  Job retries: {retry_count}")
    print(f"  Uploads: {dict(injector.fleet.count_responses())}")
    return max(recovery_times_s) <= RECOVERY_TARGET_S and not any(
        counts["lost"] + counts["duplicated"] for counts in audit.values()
    )


@click.command()
@click.option("--outage", default=20.0, show_default=True, help="Seconds for which a service stays down.")
@click.option("--rounds", default=1, show_default=True, help="Number of injections of each fault.")
@click.option("--only", multiple=True, type=click.Choice([fault for faults in FAULTS.values() for fault in faults]))
def main(outage: float, rounds: int, only: tuple[str, ...]) -> None:
    logging.getLogger("capture_agent").setLevel(logging.ERROR)
    selected_faults = {
        deployment: [fault for fault in faults if fault in (only or faults)] for deployment, faults in FAULTS.items()
    }
    passed = [
        run_faults(deployment, faults, outage, rounds) for deployment, faults in selected_faults.items() if faults
    ]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
