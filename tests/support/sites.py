"""Simulated sites for load and fault tests, and remote calls into a deployment."""

import json
from dataclasses import dataclass
from functools import cache

from localization.data.plan import OUTSIDE, Door, Plan, Radio, Zone
from localization.simulation import Hardware, Simulator
from localization.site_folder import write_site
from localization.training.pipeline import train
from tests.support.shared_models import get_or_train_model_bytes


@cache
def get_tiny_simulator():
    """Return a simulator for a minimal site, which trains in seconds and whose files are small enough to commit."""
    plan = Plan(
        name="Two rooms",
        notes="Simulated: no real building, people or radios.",
        simulated=True,
        zones=[
            Zone(name="Hall", polygon=[(0, 0), (2, 0), (2, 2), (0, 2)]),
            Zone(name="Study", polygon=[(2, 0), (4, 0), (4, 2), (2, 2)]),
        ],
        doors=[Door(between=(OUTSIDE, "Hall"), position=(0, 1)), Door(between=("Hall", "Study"), position=(2, 1))],
        radios=[
            Radio(name="Router", role="transmitter", position=(0.3, 0.3)),
            Radio(name="Receiver", role="receiver", position=(3.7, 1.7)),
        ],
    )
    return Simulator(plan, Hardware(packets_per_second=25, antennas=2, tones=8))


def make_tiny_dataset():
    return get_tiny_simulator().labelled_walk(50, labelled_share=1)


def get_tiny_model_bytes():
    return get_or_train_model_bytes("tiny-site", lambda: train(make_tiny_dataset()))


def import_site(server, dataset, directory):
    write_site(dataset, directory)
    return server.run("import-site", directory).strip()


@dataclass(frozen=True)
class LiveSite:
    id: str
    agent_token: str


def add_live_sites(server, model_bytes, site_count):
    """Create `site_count` sites, each with the model's plan, an agent and a copy of the model file."""
    path = server.log.with_name("model")
    path.write_bytes(model_bytes)
    return [
        LiveSite(*site)
        for site in run_in_server_shell(server, "add_live_sites", server.organisation, str(path), site_count)
    ]


def run_in_server_shell(server, function, *arguments):
    """Call the function named `function` in tests/support/shell.py on the server's data, and return its result."""
    code = f"import json; from tests.support import shell; print(json.dumps(shell.{function}(*{arguments!r})))"
    return json.loads(server.run("manage", "shell", "-v0", "-c", code))
