import time
from dataclasses import replace
from functools import cache
from itertools import count
from uuid import uuid4

import pytest

from capture_agent import chunks
from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.simulation import Hardware, Simulator, sample_plan
from sites.capture.services import create_agent, store_chunk
from sites.plans.models import Building
from sites.plans.services import import_plan


@cache
def _simulate_blocks(scene):
    simulator = Simulator(sample_plan(), Hardware(antennas=2))
    return list((simulator.walk(12) if scene == "walk" else simulator.empty(12)).read())


class FakeClock:
    """Frozen at one hour before the real time, until `advance` is called."""

    def __init__(self):
        self.start = self.now = float(int(time.time()) - 3600)

    def advance(self, seconds):
        self.now += seconds


class PhoneClient:
    def __init__(self, api, site, clock):
        self.api, self.site, self.clock, self.url = api, site, clock, f"/api/v1/sites/{site.pk}"
        self._ids, self._agent = count(), create_agent(site, "Agent")

    def get(self, path):
        return self.api.get(f"{self.url}/{path}/").json()

    def post(self, path, **body):
        return self.api.post(f"{self.url}/{path}/", body)

    def start_session(self, kind="walk", **body):
        response = self.post("label-sessions", kind=kind, **body)
        assert response.status_code == 201, response.json()
        self.session_path = f"label-sessions/{response.json()['id']}"
        return response.json()

    def send_labels(self, *labels, **body):
        labels = [{"client_id": str(next(self._ids))} | label for label in labels]
        return self.post(f"{self.session_path}/labels", labels=labels, **body).json()["results"]

    def finish_session(self, **body):
        return self.post(f"{self.session_path}/finish", **body).json()

    def get_label_times(self):
        """Return each label's (start, end) in seconds since `clock.start`."""
        labels = self.get(f"{self.session_path}/labels")["results"]
        return [tuple(label[key] and label[key] - self.clock.start for key in ("start", "end")) for label in labels]

    def upload_csi(self, scene="walk", rename=None, **stream):
        """Store 12 s of simulated CSI for `scene`, and advance the clock by as much."""
        blocks = [
            ((rename or {}).get(name, name), replace(packets, stream=replace(packets.stream, **stream)))
            for name, packets in _simulate_blocks(scene)
        ]
        store_chunk(
            self._agent, chunks.encode(chunks.Chunk(uuid4(), 0, blocks)), int(self.clock.now * MICROSECONDS_PER_SECOND)
        )
        self.clock.advance(12)

    def record_walk(self, zone="Kitchen", kind="walk", **upload_options):
        self.start_session(kind)
        self.send_labels({"zone": zone})
        self.upload_csi(**upload_options)
        self.finish_session()


@pytest.fixture
def clock(monkeypatch):
    clock = FakeClock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    return clock


@pytest.fixture
def site(in_organisation):
    return import_plan(Building.objects.create(name="Sample"), sample_plan())


@pytest.fixture
def phone(api, site, clock):
    return PhoneClient(api, site, clock)
