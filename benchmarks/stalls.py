"""The longest gap on one organisation's map while another organisation does heavy work. The CSI is simulated.

Run from the checkout, on an idle machine: .venv/bin/python -m benchmarks.stalls
"""

import logging
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import pairwise, product
from pathlib import Path
from uuid import uuid4

import click
import httpx

from capture_agent import chunks
from capture_agent.client import Client
from capture_agent.errors import ServerError
from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.data.plan import Door, Plan, Zone
from localization.simulation import Hardware, Simulator, sample_plan
from localization.training.pipeline import train
from tests.support.deployments import EmbeddedDeployment
from tests.support.fleet import Fleet, split_into_steps
from tests.support.shared_models import get_or_train_model_bytes
from tests.support.sites import LiveSite, add_live_sites, get_tiny_model_bytes, get_tiny_simulator, run_in_server_shell

MAX_GAP_S = 2
OBSERVATION_S = 15
ROOMS_PER_SIDE = 4
ROOM_SIDE_M = 25
FUTURE_LEAD_S = 590


def build_large_plan() -> Plan:
    """Return the sample office, with a 10,000 m² grid of rooms beyond its kitchen."""
    office, side = sample_plan(), ROOM_SIDE_M
    west = max(x for zone in office.zones for x, _ in zone.polygon or [])
    zones, doors = list(office.zones), [*office.doors, Door(between=("Kitchen", "0-0"), position=(west, 2))]
    for column, row in product(range(ROOMS_PER_SIDE), repeat=2):
        name, x, y = f"{column}-{row}", west + column * side, row * side
        zones.append(Zone(name=name, polygon=[(x, y), (x + side, y), (x + side, y + side), (x, y + side)]))
        if column:
            doors.append(Door(between=(f"{column - 1}-{row}", name), position=(x, y + side / 2)))
        if row:
            doors.append(Door(between=(f"{column}-{row - 1}", name), position=(x + side / 2, y)))
    return office.model_copy(update={"zones": zones, "doors": doors})


def create_organisation(server: EmbeddedDeployment) -> tuple[str, httpx.Client]:
    """Return the ID of a second organisation, and an API client that is signed in as its owner."""
    client = httpx.Client(base_url=f"{server.url}/api/v1/", timeout=60, trust_env=False)
    credentials = {"email": server.email, "password": server.password}
    client.get(server.url)
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]
    client.post(f"{server.url}/api/auth/browser/v1/auth/login", json=credentials).raise_for_status()
    client.headers["X-CSRFToken"] = client.cookies["csrftoken"]  # signing in rotates it
    return client.post("organisations/", json={"name": "Heavy"}).raise_for_status().json()["id"], client


def upload_future_chunk(url: str, site: LiveSite, blocks: list[chunks.Block]) -> str:
    future_blocks = [(name, packets.shift_time(FUTURE_LEAD_S * MICROSECONDS_PER_SECOND)) for name, packets in blocks]
    body = chunks.encode(chunks.Chunk(uuid4(), 0, blocks + future_blocks))
    with closing(Client(url, site.agent_token)) as client:
        try:
            client.upload_chunk(body, time.time_ns() // 1000)
        except ServerError as error:
            return f"refused: {error}"
    return "stored"


def save_huge_room(api: httpx.Client, site: LiveSite) -> str:
    room = {"name": "Huge", "polygon": [[200, 0], [1200, 0], [1200, 1000], [200, 1000]]}
    return f"answered {api.post(f'sites/{site.id}/zones/', json=room).status_code}"


def measure_gap(fleet: Fleet, name: str, run_action: Callable[[], object]) -> float:
    """Run the action, and return the longest time without a new frame on the first map of `fleet`."""
    start = time.time()
    outcome = run_action()
    time.sleep(OBSERVATION_S)
    arrivals = [received_at for received_at, _ in fleet.maps[0].updates]
    gap_s = max(later - earlier for earlier, later in pairwise([*arrivals, time.time()]) if later > start)
    print(f"{name:36} longest gap {gap_s:.2f} s  {outcome or ''}", flush=True)
    return gap_s


@click.command()
def main() -> None:
    logging.getLogger("capture_agent").setLevel(logging.ERROR)
    # The person stays in the office, where the radios are. The tracker's grid covers the whole plan.
    simulator = Simulator(sample_plan(), Hardware(50, antennas=2, tones=16))
    dataset = replace(simulator.labelled_walk(90, labelled_share=1), plan=build_large_plan())
    large_model = get_or_train_model_bytes("large-floor", lambda: train(dataset, "wicluster"))
    large_steps = split_into_steps(simulator.walk(OBSERVATION_S, seed=1))
    small_steps = split_into_steps(get_tiny_simulator().walk(60, seed=1))
    with tempfile.TemporaryDirectory() as directory, EmbeddedDeployment(directory) as server:
        server.start()
        organisation, api = create_organisation(server)
        (model_path := Path(directory) / "large.model").write_bytes(large_model)
        large_site = LiveSite(*run_in_server_shell(server, "add_live_sites", organisation, str(model_path), 1)[0])

        def start_large_site() -> None:
            large_fleet.add_sites([large_site])

        with (
            Fleet(server, small_steps, Path(directory), maps_per_site=1) as fleet,
            Fleet(server, large_steps, Path(directory), maps_per_site=0) as large_fleet,
        ):
            fleet.add_sites(add_live_sites(server, get_tiny_model_bytes(), 1))
            fleet.wait_until_live(time.time())
            actions: dict[str, Callable[[], object]] = {
                "Nothing": lambda: None,
                "A 10,000 m² site goes live": start_large_site,
                f"A chunk reaches {FUTURE_LEAD_S} s ahead": lambda: upload_future_chunk(
                    server.url, large_site, large_steps[0]
                ),
                "A 1 km² room is saved": lambda: save_huge_room(api, large_site),
            }
            gaps_s = [measure_gap(fleet, name, action) for name, action in actions.items()]
            snapshot = api.get(f"sites/{large_site.id}/live/").json()
            print(f"The large site is {snapshot['status']}, {snapshot['delay']} s behind")
    sys.exit(max(gaps_s) > MAX_GAP_S or snapshot["status"] != "live")


if __name__ == "__main__":
    main()
