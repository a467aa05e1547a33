"""Simulated agents and map clients for many sites. Agents use the real spool and uploader."""

import asyncio
import json
import random
import threading
import time
from bisect import bisect_left
from collections import Counter
from contextlib import suppress
from itertools import count, pairwise

from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from capture_agent import chunks
from capture_agent.client import Client
from capture_agent.clock import BOOT_ID, ServerClock, get_uptime_us
from capture_agent.errors import ServerError, UnreachableError
from capture_agent.health import REPORT_INTERVAL_S, LinkMonitor
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.spool import Spool
from capture_agent.uploader import Uploader
from localization.features.timing import FRAME_US
from localization.tracking.state import SMOOTHING_LAG_FRAMES
from tests.support.servers import wait_until
from tests.support.sites import run_in_server_shell

STEP_US = MICROSECONDS_PER_SECOND // 2
# A frame's estimates are published by the first upload in which every receiver is this far past the frame.
ESTIMATE_LAG_S = (SMOOTHING_LAG_FRAMES + 1) * FRAME_US / MICROSECONDS_PER_SECOND
# The same reconnection policy as the dashboard's.
MAP_INITIAL_BACKOFF_S = 0.5
MAP_MAX_BACKOFF_S = 3
MAP_IDLE_TIMEOUT_S = 15


def split_into_steps(scene):
    """Split the scene's packets into steps of `STEP_US`, with times relative to each step's start."""
    steps = [[] for _ in range(int(scene.seconds * MICROSECONDS_PER_SECOND) // STEP_US)]
    for receiver, packets in scene.read():
        step_indices = packets.time_us // STEP_US
        for step_index in range(step_indices[0], min(step_indices[-1] + 1, len(steps))):
            if len(step_packets := packets[step_indices == step_index]):
                steps[step_index].append((receiver, step_packets.shift_time(-step_index * STEP_US)))
    return steps


class InstrumentedClient(Client):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.response_counts = Counter()
        self.first_attempt_times = {}  # keyed by the chunk's earliest end time across receivers

    def upload_chunk(self, chunk, offset_us, **options):
        end_times_us = {receiver: int(packets.time_us[-1]) for receiver, packets in chunks.decode(chunk).blocks}
        self.first_attempt_times.setdefault(
            (min(end_times_us.values()) + offset_us) / MICROSECONDS_PER_SECOND, time.time()
        )
        try:
            super().upload_chunk(chunk, offset_us, **options)
        except UnreachableError:
            self.response_counts["unreachable"] += 1
            raise
        except ServerError as error:
            self.response_counts["failed" if error.retry_after_s is None else "retry_after"] += 1
            raise
        self.response_counts["acknowledged"] += 1


class SimulatedAgent:
    def __init__(self, url, site, directory, steps):
        self.site, self._steps = site, steps
        self.client = InstrumentedClient(url, site.agent_token)
        self.spool = Spool(directory / site.id, 10**9)
        self.uploader = Uploader(self.client, self.spool, ServerClock(self.spool.directory / "clock.json", {}))
        self.created_chunks = []  # [sequence, packet count] of each chunk
        self.capture_finished = threading.Event()
        self._monitors = {receiver: LinkMonitor(receiver) for receiver, _ in steps[0]}

    def run(self, delay_s, stop_capture, stop_upload):
        """After `delay_s`, capture twice a second until `stop_capture` is set. Upload until `stop_upload` is set."""
        upload_thread = threading.Thread(target=self.uploader.run, args=[stop_upload])
        stop_capture.wait(delay_s)
        upload_thread.start()
        for end_us in count(get_uptime_us() + STEP_US, STEP_US):
            if stop_capture.wait((end_us - get_uptime_us()) / MICROSECONDS_PER_SECOND):
                break
            self._capture_step(end_us)
        self.capture_finished.set()
        upload_thread.join()
        self.client.close()

    def _capture_step(self, end_us):
        """Spool the step that ends at uptime `end_us`. The scene loops."""
        step = self._steps[len(self.created_chunks) % len(self._steps)]
        chunk = chunks.Chunk(BOOT_ID, end_us, [(name, packets.shift_time(end_us - STEP_US)) for name, packets in step])
        self.created_chunks.append([chunk.sequence, chunk.packet_count])
        for receiver, packets in chunk.blocks:
            self._monitors[receiver].add_packets(packets)
        if len(self.created_chunks) % 10 == 1:
            self.uploader.set_health(
                [monitor.build_report(end_us, "simulated") for monitor in self._monitors.values()], []
            )
        self.spool.add_chunks([chunk], {})


class MapClient:
    def __init__(self, server, agent):
        self.agent = agent
        self._url = f"{server.url.replace('http', 'ws')}/ws/sites/{agent.site.id}/live/"
        self._headers = {"Authorization": f"Bearer {server.token}"}
        self.updates = []  # (arrival time, frame time), in Unix seconds
        self.seen_frame_times = set()

    async def receive_updates(self):
        backoff_s = MAP_INITIAL_BACKOFF_S
        while True:
            with suppress(OSError, TimeoutError, WebSocketException):
                async with connect(self._url, additional_headers=self._headers, proxy=None) as websocket:
                    while True:
                        async with asyncio.timeout(MAP_IDLE_TIMEOUT_S):
                            self._record_message(json.loads(await websocket.recv()))
                        backoff_s = MAP_INITIAL_BACKOFF_S
            await asyncio.sleep(backoff_s)
            backoff_s = min(2 * backoff_s, MAP_MAX_BACKOFF_S)

    def _record_message(self, message):
        last = message["estimates"][-1]
        if message["status"] == "live" and last["time"] not in self.seen_frame_times:
            self.seen_frame_times.update(row["time"] for row in message["estimates"])
            if last["state"] != "unknown":
                self.updates.append((time.time(), last["time"]))

    def get_recovery_time(self, frame_time):
        """Return the arrival time of the first known frame after `frame_time`, or None if there is none yet.

        The next update must follow within 1 s of frame time, because keep-alives alone also advance the map every 2 s.
        """
        for (received_at, shown_time), (_, next_time) in pairwise(self.updates):
            if shown_time > frame_time and next_time - shown_time < 1:
                return received_at
        return None

    def compute_latencies(self, start, end):
        """Return the seconds from the start of the upload that completed each frame to that frame's arrival."""
        chunk_end_times, sent_at = zip(*sorted(self.agent.client.first_attempt_times.copy().items()), strict=True)
        period_updates = [
            (received_at, frame_time) for received_at, frame_time in self.updates if start <= received_at < end
        ]
        return [
            received_at
            - sent_at[min(bisect_left(chunk_end_times, frame_time + ESTIMATE_LAG_S), len(chunk_end_times) - 1)]
            for received_at, frame_time in period_updates
        ]


class Fleet:
    """Sites capture from `add_sites` until `drain_spools`. Each agent uploads at a random phase, as real ones do."""

    def __init__(self, server, steps, directory, maps_per_site):
        self._server, self._steps, self._directory, self._maps_per_site = server, steps, directory, maps_per_site
        self._start_us, self._rng = get_uptime_us(), random.Random(0)
        self.agents, self.maps, self._threads = [], [], []
        self._stop_capture, self._stop_upload = threading.Event(), threading.Event()

    def add_sites(self, sites):
        agents = [SimulatedAgent(self._server.url, site, self._directory / "spools", self._steps) for site in sites]
        maps = [MapClient(self._server, agent) for agent in agents for _ in range(self._maps_per_site)]
        self.agents += agents
        self.maps += maps
        for agent in agents:
            delay_s = self._rng.uniform(0, min(len(sites) * STEP_US / MICROSECONDS_PER_SECOND, REPORT_INTERVAL_S))
            self._start_thread(agent.run, delay_s, self._stop_capture, self._stop_upload)
        self._start_thread(asyncio.run, self._watch_maps(maps))

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._stop_capture.set()
        self._stop_upload.set()
        for thread in self._threads:
            thread.join()

    def wait_until_live(self, since):
        """Wait until every map shows a known frame after `since`. Return the delay, at least the 1 s estimate lag."""
        wait_until(lambda: all(client.get_recovery_time(since) for client in self.maps))
        return max(client.get_recovery_time(since) for client in self.maps) - since

    def count_spooled_packets(self):
        return sum(agent.spool.packet_count for agent in self.agents)

    def count_responses(self):
        return sum((agent.client.response_counts.copy() for agent in self.agents), Counter())

    def drain_spools(self):
        self._stop_capture.set()
        wait_until(
            lambda: all(agent.capture_finished.is_set() for agent in self.agents) and not self.count_spooled_packets(),
            900,
        )

    def audit_chunks(self):
        """After `drain_spools`, count the chunks that were created, lost (missing or incomplete) and duplicated."""
        chunks_by_site = run_in_server_shell(self._server, "list_stored_chunks", self._server.organisation)
        created = Counter((agent.site.id, *chunk) for agent in self.agents for chunk in agent.created_chunks)
        stored = Counter(
            (site, *chunk) for site in chunks_by_site for chunk in chunks_by_site[site] if chunk[0] > self._start_us
        )
        return {
            "created": created.total(),
            "lost": (created - stored).total(),
            "duplicated": (stored - created).total(),
        }

    def _start_thread(self, target, *arguments):
        self._threads.append(threading.Thread(target=target, args=arguments))
        self._threads[-1].start()

    async def _watch_maps(self, maps):
        tasks = [asyncio.create_task(client.receive_updates()) for client in maps]
        await asyncio.to_thread(self._stop_upload.wait)
        for task in tasks:
            task.cancel()
