import itertools
from dataclasses import asdict
from uuid import uuid4

import pytest
from rest_framework.test import APIClient

from capture_agent import chunks
from capture_agent.health import LinkMonitor, Status
from sites.capture import services
from tests.support.radios import make_packets

CLOCK_OFFSET_US = 1_700_000_000 * 10**6


class AgentClient(APIClient):
    """API client of a paired agent, whose clock reads 0 at the Unix time `CLOCK_OFFSET_US`."""

    def __init__(self, agent):
        super().__init__(headers={"Authorization": f"Bearer {services.issue_token(agent)}"})
        self.agent = agent
        self._boot, self._sequence = uuid4(), itertools.count()

    def encode_chunk(self, blocks, sequence=None):
        sequence = next(self._sequence) if sequence is None else sequence
        return chunks.encode(chunks.Chunk(self._boot, sequence, list(blocks.items())))

    def upload_chunk(self, body, offset_us=CLOCK_OFFSET_US, **query):
        query = "".join(f"&{name}={value}" for name, value in query.items())
        return self.post(f"/api/v1/agent/chunks/?offset_us={offset_us}{query}", body, content_type=chunks.MEDIA_TYPE)

    def send_packets(self, times_us, receiver="usb:1", **query):
        assert self.upload_chunk(self.encode_chunk({receiver: make_packets(times_us)}), **query).status_code == 201

    def report_status(self, *receivers, step_us=10_000, **status):
        monitors = [LinkMonitor(receiver) for receiver in receivers]
        for monitor in monitors:
            monitor.add_packets(make_packets(range(0, 10**6, step_us)))
        links = [monitor.build_report(10**6, "a port") for monitor in monitors]
        assert self.post("/api/v1/agent/status/", asdict(Status(links, **status))).status_code == 200


@pytest.fixture
def make_agent_client(site, in_organisation):
    return lambda: AgentClient(services.create_agent(site, "Pi"))


@pytest.fixture
def agent_client(make_agent_client):
    return make_agent_client()


@pytest.fixture
def site_url(site):
    return f"/api/v1/sites/{site.pk}"
