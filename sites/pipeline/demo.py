"""A simulated building, set up and sensed through the same API, task queue and agent code as a real one."""

import math
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import httpx
from django.db.models import QuerySet

from capture_agent.chunks import Block
from capture_agent.client import Client
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.replay import replay_recording
from localization.simulation import Simulator, sample_plan
from sites.capture.services import create_agent, expire_chunks, issue_token
from sites.plans.models import Building, Site
from sites.plans.services import import_plan
from sites.tenants.access import Permission
from sites.tenants.models import Token
from sites.tenants.services import tokens
from sites.training.models import OPEN_JOB_FILTER
from sites.training.services.activation import get_active_model

CLIENT_NAME = "Simulator"  # name of the demo's agent and API token
BUILDING_NAME = "Sample building (simulated)"
WALK_DURATION_S = 300
EMPTY_DURATION_S = 30
LABELLED_FRACTION = 0.6
TAP_INTERVAL_S = 2
POLL_INTERVAL_S = 0.5


class DemoError(Exception):
    pass


class Demo:
    """Requires an active tenant scope. Reuses the site of a previous run, if there is one."""

    def __init__(self, url: str, certificate: str | None, report_progress: Callable[[str], None]) -> None:
        self._report_progress = report_progress
        self._simulator = Simulator(sample_plan())
        self.site = Site.objects.filter(simulated=True, agents__name=CLIENT_NAME).first() or self._create_site()
        self._agent = Client(url, issue_token(self.site.agents.filter(name=CLIENT_NAME)[0]), certificate)
        ssl_context = ssl.create_default_context(cadata=certificate)
        ssl_context.check_hostname = certificate is None
        self._api = httpx.Client(
            base_url=f"{url}/api/v1/sites/{self.site.pk}/",
            headers={"Authorization": f"Bearer {self._rotate_api_token()}"},
            verify=ssl_context,
            timeout=60,
            trust_env=False,
        )

    def set_up(self) -> None:
        if get_active_model(self.site):
            return
        if not self.site.training_jobs.filter(OPEN_JOB_FILTER).exists():
            self._report_progress("uploading a simulated walk with its labels")
            self._record_sessions()
            _wait_until_empty(self.site.label_sessions.filter(outcome=""))  # awaits the motion check
            self._post_json("training-jobs/")
        self._report_progress("training")
        _wait_until_empty(self.site.training_jobs.filter(OPEN_JOB_FILTER))
        if get_active_model(self.site) is None:
            raise DemoError(f"Training produced no usable model. {self.site.training_jobs.all()[0].error}")

    def stream_walk(self) -> None:
        """Upload a simulated walk in real time, until the process exits."""
        self._report_progress(f'a simulated person is walking through "{self.site.name}"')
        start = int(time.time()) + 1
        replay_recording(self._agent, self._generate_live_packets(start), start * MICROSECONDS_PER_SECOND)

    def _create_site(self) -> Site:
        building = Building.objects.create(name=BUILDING_NAME)
        site = import_plan(building, self._simulator.plan, simulated=True, raw_retention_hours=1)
        create_agent(site, CLIENT_NAME)
        return site

    def _rotate_api_token(self) -> str:
        for previous_token in Token.objects.filter(name=CLIENT_NAME, kind=Token.Kind.SCRIPT, user=None):
            tokens.revoke_token(previous_token)
        return tokens.issue_token(CLIENT_NAME, [Permission.LABEL, Permission.MANAGE], sites=[self.site.pk])[1]

    def _record_sessions(self) -> None:
        """Backdate the sessions, so that their CSI uploads at full speed instead of in real time."""
        self.site.recordings.all().delete()  # left by an interrupted run
        expire_chunks(self.site, time.time_ns() // 1000)
        start = int(time.time()) - WALK_DURATION_S - EMPTY_DURATION_S - 60
        self._record_empty(start)
        self._record_walk(start + EMPTY_DURATION_S + 10)

    def _record_empty(self, start: int) -> None:
        replay_recording(self._agent, self._simulator.empty(EMPTY_DURATION_S).read(), start * MICROSECONDS_PER_SECOND)
        self._post_json("label-sessions/", kind="empty", start=start, duration=EMPTY_DURATION_S)

    def _record_walk(self, start: int) -> None:
        walk = self._simulator.walk(WALK_DURATION_S)
        replay_recording(self._agent, walk.read(), start * MICROSECONDS_PER_SECOND)
        session = self._post_json("label-sessions/", kind="walk", start=start)["id"]
        labels = [
            {"client_id": str(second), "kind": "room", "zone": label.zone, "start": start + second}
            for label in walk.generate_room_labels("walk", LABELLED_FRACTION)
            for second in range(math.ceil(label.start), math.floor(label.end), TAP_INTERVAL_S)
        ]
        self._post_json(f"label-sessions/{session}/labels/", labels=labels)
        self._post_json(f"label-sessions/{session}/finish/", end=start + WALK_DURATION_S)

    def _generate_live_packets(self, start: int) -> Iterator[Block]:
        for step in self._simulator.endless_walk(seed=start):
            truth = [
                {"time": start + row.time, "floor": row.floor, "x": row.x, "y": row.y}
                for row in step.truth
                if row.x is not None
            ]
            with suppress(httpx.TransportError, DemoError):  # the chunk upload handles outages
                self._post_json("live/truth/", positions=truth)
            yield from step.packets

    def _post_json(self, path: str, **body: Any) -> Any:
        response = self._api.post(path, json=body)
        if response.is_error:
            raise DemoError(f"POST {path} returned {response.status_code}: {response.text}")
        return response.content and response.json()


def _wait_until_empty(queryset: QuerySet[Any]) -> None:
    while queryset.exists():
        time.sleep(POLL_INTERVAL_S)
