"""Whether every spooled packet is stored exactly once through a long outage and kills at random moments. Linux only.

Run from the checkout: .venv/bin/python -m benchmarks.agent_outage
"""

import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import click
import numpy as np

from tests.support.agent_outage import DeliveryResult, OutageHarness
from tests.support.servers import Server


def inject_faults(harness: OutageHarness, outage_s: float, kill_count: int, rng: random.Random) -> None:
    time.sleep(rng.uniform(3, 6))
    harness.kill_server()
    outage_end_s = time.monotonic() + outage_s
    while time.monotonic() < outage_end_s:
        time.sleep(rng.uniform(5, 25))
        restart_agent(harness, rng)
    # These kills occur during the backlog upload.
    for _ in range(kill_count):
        harness.server.start()
        time.sleep(rng.uniform(0, 3))
        restart_agent(harness, rng)
        time.sleep(rng.uniform(2, 6))
        harness.kill_server()
    harness.server.start()


def restart_agent(harness: OutageHarness, rng: random.Random) -> None:
    harness.kill_agent()
    click.echo(f"Killed the agent with {len(harness.list_spooled_chunks())} chunks in its spool", err=True)
    if rng.random() < 0.3:
        harness.rotate_log()
    time.sleep(rng.uniform(0, 1))
    harness.start_agent()


def print_result(result: DeliveryResult) -> None:
    print("source     sent  spooled   stored  lost  twice  time error: median, 99%")
    for source_type, errors_s in sorted(result.time_errors_s.items()):
        spooled, stored = (
            Counter({key: count for key, count in counts.items() if key[0] == source_type})
            for counts in (result.spooled, result.stored)
        )
        median, p99 = np.percentile(errors_s, [50, 99]) * 1000
        print(
            f"{source_type:6} {result.sent_count:8} {spooled.total():8} {stored.total():8}"
            f" {(spooled - stored).total():5} {stored.total() - len(stored):6}  {median:.0f} ms, {p99:.0f} ms"
        )


@click.command()
@click.option("--outage", default=120.0, help="Seconds without a server.")
@click.option("--kills", default=4, help="Further kills of the server, each with one of the agent.")
@click.option("--seed", default=0)
def main(outage: float, kills: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory).start()
        try:
            with OutageHarness(server, Path(directory)) as harness:
                inject_faults(harness, outage, kills, random.Random(seed))
                result = harness.collect_result()
        finally:
            server.stop()
    print_result(result)
    sys.exit(result.stored != result.spooled or set(result.stored.values()) != {1})


if __name__ == "__main__":
    main()
