"""Twelve boards under MicroPython, fed by the simulator, through a real agent and server to the map's room states.

Every clock wraps after a third of the run. At half time one board loses power for ten seconds. Linux only.
Run from the checkout: .venv/bin/python -m benchmarks.mesh
"""

import tempfile
import time
from pathlib import Path

import click
import numpy as np
import psutil

from localization.simulation import sample_mesh_plan
from tests.support.mesh import SECOND_US, WRAP_UPTIME_US
from tests.support.mesh_site import MeshSite
from tests.support.servers import Server

POSITIONS = [(x, y) for y in (0.5, 4.3, 8.5) for x in (0.5, 4.2, 8.3, 11.5)]
WARM_UP_S = 15
POWER_CUT_S = 10


def watch_map(site: MeshSite, duration_s: int) -> list[dict]:
    """Return the room states that the live map shows once a second, and cut one board's power at half time."""
    rows, start_s = [], time.time()
    for second in range(WARM_UP_S, duration_s):
        time.sleep(max(0, start_s + second - time.time()))
        if second == duration_s // 2:
            site.world.run("stop_board(5)")
        elif second == duration_s // 2 + POWER_CUT_S:
            site.boot_board(5)
        rows += [row | {"time": row["time"] - start_s} for row in site.fetch_json("live/")["rooms"]]
    return rows


def print_link_health(site: MeshSite) -> None:
    boards = site.fetch_json("receivers/")["results"]
    links = [link for board in boards for link in board["links"]]
    for name, rows in [("Boards", boards), ("Links", links)]:
        print(f"{name} good at the end: {sum(row['state'] == 'good' for row in rows)} of {len(rows)}")
    print(f"Packets a second: {sum(link['packet_rate'] for link in links):.0f}")


@click.command()
@click.option("--seconds", default=180)
@click.option("--walk-seconds", default=300, help="The length of the training walk.")
def main(seconds: int, walk_seconds: int) -> None:
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory, "--lan", "--host", "127.0.0.1").start()
        try:
            with MeshSite(server, Path(directory), sample_mesh_plan(), POSITIONS) as site:
                site.train_model(walk_seconds)
                scene = site.create_simulator(day=1).walk(seconds + 5, seed=1, rest_s=20)
                site.start(scene, WRAP_UPTIME_US - seconds // 3 * SECOND_US)
                agent = psutil.Process(site.agent.pid)
                agent.cpu_percent()
                rows = watch_map(site, seconds)
                print(f"Agent: {agent.cpu_percent():.1f}% of a core, {agent.memory_info().rss / 1e6:.0f} MB")
                print_link_health(site)
        finally:
            server.stop()
    times_s = np.array([row["time"] for row in rows])
    occupancy = scene.compute_occupancy(times_s)
    expected = np.array(["occupied" if occupancy[row["zone"]][index] else "vacant" for index, row in enumerate(rows)])
    actual = np.array([row["state"] for row in rows])
    periods = {
        "Whole run": (0, seconds),
        "Around the clock wrap": (seconds // 3 - 5, seconds // 3 + 15),
        "During and after the power cut": (seconds // 2, seconds // 2 + POWER_CUT_S + 10),
    }
    print("| Period | Room-seconds | Right | Unknown | Occupied, and shown so |\n|---|--:|--:|--:|--:|")
    for name, (start_s, end_s) in periods.items():
        is_selected = (times_s >= start_s) & (times_s < end_s)
        is_right = actual == expected
        masks = (
            is_right[is_selected],
            (actual == "unknown")[is_selected],
            is_right[is_selected & (expected == "occupied")],
        )
        print(f"| {name} | {is_selected.sum()} |", *(f"{mask.mean():.0%} |" for mask in masks))


if __name__ == "__main__":
    main()
