import time

import httpx
import pytest

from capture_agent import chunks, uploader
from capture_agent.chunks import Chunk
from capture_agent.client import Client
from capture_agent.clock import BOOT_ID, ServerClock, get_uptime_us
from capture_agent.errors import ServerError, UnreachableError
from capture_agent.spool import Spool
from tests.support.radios import make_packets

SERVER_CLOCK_OFFSET_US = 3600 * 10**6


class UploadHarness:
    """An uploader with a mock server, whose `responses` override the response by sequence number."""

    def __init__(self, directory):
        self.responses, self.stored_sequences, self.offsets_us = {}, [], []
        self.spool = Spool(directory, 10**6)
        client = Client("http://localhost", "token")
        client._http._transport = httpx.MockTransport(self._handle_request)
        self.uploader = uploader.Uploader(client, self.spool, ServerClock(directory / "clock.json", {}))

    def add_chunks(self, *sequences):
        self.spool.add_chunks([Chunk(BOOT_ID, sequence, [("a", make_packets([1, 2]))]) for sequence in sequences], {})

    def run_uploader(self):
        for _ in range(10):
            self.uploader.upload_next()

    def _handle_request(self, request):
        if request.url.path.endswith("status/"):
            return httpx.Response(200, json={"server_time_us": time.time_ns() // 1000 + SERVER_CLOCK_OFFSET_US})
        sequence = chunks.decode(request.content).sequence
        if sequence in self.responses:
            return self.responses[sequence]
        self.stored_sequences.append(sequence)
        self.offsets_us.append(int(request.url.params["offset_us"]))
        return httpx.Response(201, json={"result": "stored"})


@pytest.fixture
def harness(tmp_path, monkeypatch):
    monkeypatch.setattr(uploader, "_BACKLOG_INTERVAL_S", 0)
    return UploadHarness(tmp_path)


def make_live_sequence():
    return get_uptime_us() + 60 * 10**6


def test_live_chunks_are_uploaded_before_the_backlog(harness):
    sequence = make_live_sequence()
    harness.add_chunks(1, 2, sequence, sequence + 1)
    harness.run_uploader()
    assert (harness.stored_sequences, harness.spool.packet_count) == ([sequence, sequence + 1, 1, 2], 0)


def test_offset_converts_uptime_to_server_time(harness):
    harness.add_chunks(1)
    harness.run_uploader()
    assert get_uptime_us() + harness.offsets_us[0] == pytest.approx(
        time.time_ns() // 1000 + SERVER_CLOCK_OFFSET_US, abs=10**6
    )
    assert harness.uploader.get_status().clock_error_s == pytest.approx(-3600, abs=1)


@pytest.mark.parametrize("status", [301, 400, 401, 403, 404, 409, 413, 415, 429, 500, 503])
def test_unacknowledged_chunk_stays_spooled(harness, status):
    sequence = make_live_sequence()
    harness.add_chunks(sequence)
    harness.responses[sequence] = httpx.Response(status)
    with pytest.raises(ServerError):
        harness.run_uploader()
    assert (harness.spool.packet_count, harness.spool.dropped_packets) == (2, 0)


@pytest.mark.parametrize("page", ["<h1>Sign in to the guest network</h1>", "{}", "[1]"])
def test_captive_portal_response_is_not_an_acknowledgement(harness, page):
    harness.add_chunks(1)
    harness.responses[1] = httpx.Response(200, text=page)
    with pytest.raises(UnreachableError, match="does not answer like a Roomwave server"):
        harness.run_uploader()
    assert harness.spool.packet_count == 2


def test_422_drops_and_counts_the_chunk(harness):
    harness.add_chunks(1, 2)
    harness.responses[1] = httpx.Response(422)
    harness.run_uploader()
    assert (harness.stored_sequences, harness.uploader.get_status().dropped_packets) == ([2], 2)


def test_500_does_not_block_other_chunks(harness, monkeypatch):
    monkeypatch.setattr(ServerError, "get_retry_delay_s", lambda error, failure_count: 0)
    harness.add_chunks(1, 2)
    harness.responses[1] = httpx.Response(500)
    harness.run_uploader()
    assert harness.stored_sequences == [2]
    harness.responses.clear()
    harness.run_uploader()
    assert harness.stored_sequences == [2, 1]


def test_retry_after_delays_only_the_backlog(harness):
    harness.add_chunks(1)
    harness.responses[1] = httpx.Response(503, headers={"Retry-After": "60"})
    harness.run_uploader()
    harness.responses.clear()
    harness.add_chunks(sequence := make_live_sequence())
    harness.run_uploader()
    assert harness.stored_sequences == [sequence]


def test_backoff_is_exponential_and_capped():
    delays_s = [ServerError("down").get_retry_delay_s(failure_count) for failure_count in (0, 3, 5000)]
    assert delays_s[0] <= 0.25 < 1 <= delays_s[1] <= 2 <= delays_s[2] <= 4


@pytest.mark.parametrize("address", ["http://roomwave.example", "roomwave.example", "ftp://localhost", "https://"])
def test_remote_server_requires_https(address):
    with pytest.raises(ServerError, match="must start with https://"):
        Client(address, "token")
