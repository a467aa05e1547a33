"""Real agents' uploaders and open maps against a real deployment with trained models, over loopback. Simulated CSI.

Run from the checkout, on an idle machine: .venv/bin/python -m benchmarks.load [steady] [office] [saturation]
The agents and maps run in this process, so they share the cores with the server.
"""

import logging
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache

import click
import numpy as np
import psutil

from localization.data.plan import Radio
from localization.simulation import Hardware, Simulator, sample_plan
from localization.training.pipeline import train
from tests.support.deployments import EmbeddedDeployment, ProductionDeployment, scrape_metrics
from tests.support.fleet import Fleet, split_into_steps
from tests.support.servers import wait_until
from tests.support.sites import add_live_sites

Deployment = EmbeddedDeployment | ProductionDeployment

MAPS_PER_SITE = 4
TRAINING_WALK_S = 150
LIVE_WALK_S = 60
SATURATION_SITE_COUNTS = (24, 28, 32, 40, 50, 65, 80)
SATURATION_STEP_S = 12
SATURATION_REJECTION_RATE = 0.02
HARDWARE_PROFILES = {"ESP32": Hardware(50, antennas=1, tones=52), "8-antenna": Hardware(100, antennas=8, tones=208)}


@dataclass(frozen=True)
class Workload:
    model: bytes
    steps: list[object]


@cache
def get_workload(profile: str) -> Workload:
    """The sample office, with its three 8-antenna receivers or with four ESP32."""
    plan = sample_plan()
    if profile == "ESP32":
        fourth_receiver = Radio(name="Meeting room receiver", role="receiver", position=(11.4, 8.4, 1.8))
        plan = plan.model_copy(
            update={"radios": [*plan.radios, fourth_receiver], "carrier_hz": 2.437e9, "bandwidth_hz": 20e6}
        )
    click.echo(f"Training a model for {profile} receivers", err=True)
    simulator = Simulator(plan, HARDWARE_PROFILES[profile])
    model = train(simulator.labelled_walk(TRAINING_WALK_S))
    return Workload(model.to_bytes(), split_into_steps(simulator.walk(LIVE_WALK_S, seed=1)))


@contextmanager
def start_deployment(embedded: bool, profile: str) -> Iterator[tuple[Deployment, Fleet]]:
    steps = get_workload(profile).steps
    with (
        tempfile.TemporaryDirectory() as directory,
        (EmbeddedDeployment if embedded else ProductionDeployment)(directory) as server,
    ):
        server.start()
        wait_until(lambda: scrape_metrics(server)["training_workers cpu"])
        with Fleet(server, steps, server.log.parent, MAPS_PER_SITE) as fleet:
            yield server, fleet


def get_backlog_size(server: Deployment) -> float:
    return scrape_metrics(server)["backlog_chunks"]


def wait_for_empty_backlog(server: Deployment) -> None:
    while get_backlog_size(server):
        time.sleep(2)


def get_cpu_seconds(server: Deployment) -> Counter[str]:
    cpu_seconds: Counter[str] = Counter()
    for name, processes in server.get_processes().items():
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                cpu_seconds[name] += sum(process.cpu_times()[:4])  # includes terminated children
    return cpu_seconds


@dataclass(frozen=True)
class Period:
    latencies_ms: np.ndarray
    delivery_ratio: float  # updates received, relative to the expected two per second and map
    cores: dict[str, float]
    client_cores: float

    def __str__(self) -> str:
        median, p95, p99 = np.percentile(self.latencies_ms, [50, 95, 99])
        return (
            f"median {median:.0f} ms, 95% {p95:.0f} ms, 99% {p99:.0f} ms; {self.delivery_ratio:.1%} delivered; "
            f"server {sum(self.cores.values()):.1%} of a core, agents and maps {self.client_cores:.1%}"
        )


def measure_period(server: Deployment, fleet: Fleet, duration_s: float) -> Period:
    server_cpu_before, client_cpu_before, start = get_cpu_seconds(server), time.process_time(), time.time()
    time.sleep(duration_s)
    end = time.time()
    cores = {
        name: cpu_seconds / (end - start) for name, cpu_seconds in (get_cpu_seconds(server) - server_cpu_before).items()
    }
    client_cores = (time.process_time() - client_cpu_before) / (end - start)
    latencies = [1000 * latency for client in fleet.maps for latency in client.compute_latencies(start, end)]
    delivery_ratio = len(latencies) / (2 * (end - start) * len(fleet.maps))
    return Period(np.array(latencies or [np.nan]), delivery_ratio, cores, client_cores)


def print_costs(server: Deployment, period: Period, site_count: int) -> None:
    memory = {
        name: sum(process.memory_full_info().pss for process in processes)
        for name, processes in server.get_processes().items()
    }
    for name, size in memory.items():
        cores = period.cores.get(name, 0)
        print(f"  {name:11} {cores:6.1%} of a core, {cores / site_count:6.2%} a site {size / 1e6:6.0f} MB")


def print_audit(server: Deployment, fleet: Fleet) -> None:
    fleet.drain_spools()
    audit = fleet.audit_chunks()
    sizes = [path.stat().st_size for path in (server.data / "files").rglob("*.chunk")]
    print(f"  {audit['created']} chunks: {audit['lost']} lost, {audit['duplicated']} duplicated")
    print(f"  Uploads: {dict(fleet.count_responses())}")
    print(f"  {np.mean(sizes) / 1e3:.1f} kB a chunk")


def run_steady_load(embedded: bool, profile: str, site_count: int, duration_s: float) -> None:
    with start_deployment(embedded, profile) as (server, fleet):
        model = get_workload(profile).model
        fleet.add_sites(add_live_sites(server, model, site_count))
        # Warm up: each process loads the models, and a site's first seconds pass through the backlog.
        fleet.wait_until_live(time.time())
        wait_for_empty_backlog(server)
        print(f"{site_count} {profile} sites, {len(fleet.maps)} maps, {duration_s:.0f} s, model {len(model):,} B")
        queue_sizes = [(fleet.count_spooled_packets(), get_backlog_size(server))]
        period = measure_period(server, fleet, duration_s)
        queue_sizes.append((fleet.count_spooled_packets(), get_backlog_size(server)))
        print(f"  Upload to map: {period}")
        for when, (spooled, chunks) in zip(("start", "end"), queue_sizes, strict=True):
            print(f"  Waiting at the {when}: {spooled} packets in spools, {chunks:.0f} chunks in the server's backlog")
        print_costs(server, period, site_count)
        print_audit(server, fleet)


def run_saturation(embedded: bool) -> None:
    """Add sites until the server rejects uploads, then stop capturing and time the recovery."""
    with start_deployment(embedded, "ESP32") as (server, fleet):
        sites = add_live_sites(server, get_workload("ESP32").model, max(SATURATION_SITE_COUNTS))
        for site_count in SATURATION_SITE_COUNTS:
            fleet.add_sites(sites[len(fleet.agents) : site_count])
            time.sleep(SATURATION_STEP_S)  # the new sites start, and their models load
            initial_counts = fleet.count_responses()
            period = measure_period(server, fleet, SATURATION_STEP_S)
            response_counts = fleet.count_responses() - initial_counts
            print(f"{site_count} ESP32 sites: {period}; {dict(response_counts)}", flush=True)
            if response_counts["retry_after"] > SATURATION_REJECTION_RATE * response_counts.total():
                break
        spooled_count, start = fleet.count_spooled_packets(), time.monotonic()
        fleet.drain_spools()
        print(f"  The agents delivered {spooled_count} spooled packets in {time.monotonic() - start:.0f} s", flush=True)
        wait_for_empty_backlog(server)
        print(f"  The server's backlog was tracked after {time.monotonic() - start:.0f} s")
        print_audit(server, fleet)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(["steady", "office", "saturation"]))
@click.option("--embedded", is_flag=True, help="Measure `roomwave up` instead of production.")
@click.option("--sites", default=20, show_default=True, help="Number of sites in the steady load.")
@click.option("--seconds", default=300.0, show_default=True, help="Of the steady load; a fifth for office.")
def main(parts: tuple[str, ...], embedded: bool, sites: int, seconds: float) -> None:
    logging.getLogger("capture_agent").setLevel(logging.ERROR)
    if not parts or "steady" in parts:
        run_steady_load(embedded, "ESP32", sites, seconds)
    if not parts or "office" in parts:
        run_steady_load(embedded, "8-antenna", 1, seconds / 5)
    if not parts or "saturation" in parts:
        run_saturation(embedded)


if __name__ == "__main__":
    main()
