"""A small version of `benchmarks.mesh`: three boards in one room."""

import pytest

from localization.data.plan import OUTSIDE, Door
from localization.simulation import sample_mesh_plan
from tests.support.mesh import SECOND_US, WRAP_UPTIME_US
from tests.support.mesh_site import MeshSite
from tests.support.servers import wait_until


@pytest.mark.slow
def test_room_state_reaches_the_map_through_a_clock_wrap_and_a_reboot(server, tmp_path):
    def fetch_room_states():
        return [row["state"] for row in site.fetch_json("live/")["rooms"]]

    office = sample_mesh_plan()
    plan = office.model_copy(
        update={"zones": office.zones[:1], "doors": [Door(between=(OUTSIDE, "Studio"), position=(3, 3.6))]}
    )
    with MeshSite(server, tmp_path, plan, [(0.5, 0.5), (7, 0.5), (4, 3.2)]) as site:
        site.train_model(60)
        simulator = site.create_simulator()
        site.start(simulator.empty(30, seed=1), WRAP_UPTIME_US - 4 * SECOND_US)
        wait_until(lambda: fetch_room_states() == ["vacant"])
        site.boot_board(0)
        site.boot_board(1)  # now every link has a rebooted end
        site.play_scene(simulator.walk(30, seed=1))
        wait_until(lambda: fetch_room_states() == ["occupied"])
        wait_until(lambda: [receiver["state"] for receiver in site.fetch_json("receivers/")["results"]] == ["good"] * 3)
