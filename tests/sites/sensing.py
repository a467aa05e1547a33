"""Test helpers: a simulated site, a model trained once per run, and a client that uploads chunks as an agent."""

import time
from functools import cache
from itertools import count
from uuid import uuid4

import pytest
from rest_framework.test import APIClient

from capture_agent import chunks
from capture_agent.packets import MICROSECONDS_PER_SECOND
from localization.simulation import Simulator, sample_plan
from localization.training.pipeline import train
from sites.capture.services import create_agent, issue_token
from sites.plans.models import Building
from sites.plans.services import import_plan
from sites.training.models import Activation
from sites.training.services import activation, model_files
from tests.support.shared_models import get_or_train_model


@cache
def get_simulator():
    return Simulator(sample_plan())


def _train_model():
    """Train the fastest method. Its accuracy is irrelevant here, so the report marks it as usable and reliable."""
    model = train(get_simulator().labelled_walk(60, labelled_share=1), "monostream")
    model.report.usable = True
    for room in model.report.rooms:
        room.reliable = True
    return model


def load_trained_model(**report_fields):
    model = get_or_train_model("sites-monostream", _train_model)
    for field, value in report_fields.items():
        setattr(model.report, field, value)
    return model


def add_model(site, *, live=True, **fields):
    """Save a model for `site`, and activate it if `live`. The first model's activation is backdated to time 0."""
    row = model_files.build_model_row(site)
    model_files.save_model(row, load_trained_model())
    vars(row).update({"number": site.trained_models.count() + 1} | fields)
    row.save()
    if live:
        activation.activate_model(row)
        if row.number == 1:
            Activation.objects.filter(model=row).update(start_us=0)
    return row


@pytest.fixture
def site(in_organisation):
    return import_plan(Building.objects.create(name="Sample"), sample_plan(), simulated=True)


class AgentClient:
    def __init__(self, site):
        self._client = APIClient(headers={"Authorization": f"Bearer {issue_token(create_agent(site, 'Agent'))}"})
        self._boot, self._sequence = uuid4(), count()

    def encode_chunks(self, scene, seconds=0.5, receivers=None):
        blocks = ((name, packets) for name, packets in scene.read() if receivers is None or name in receivers)
        parts = chunks.split_by_time(blocks, round(seconds * MICROSECONDS_PER_SECOND))
        return [chunks.encode(chunks.Chunk(self._boot, next(self._sequence), part)) for part in parts]

    def send(self, bodies, start):
        """Upload `bodies` and return each result. `start` is the Unix second at which the scene starts."""
        url = f"/api/v1/agent/chunks/?offset_us={start * MICROSECONDS_PER_SECOND}"
        responses = [self._client.post(url, body, content_type=chunks.MEDIA_TYPE) for body in bodies]
        assert all(response.status_code < 300 for response in responses), responses
        return [response.json()["result"] for response in responses]


def get_past_timestamp(seconds):
    return int(time.time()) - seconds
