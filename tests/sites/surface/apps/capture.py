import io
import time
from uuid import uuid4

import numpy as np
from django.core.files.uploadedfile import SimpleUploadedFile

from capture_agent import chunks
from capture_agent.formats import write_npz
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets, Stream
from sites.capture import services as capture
from sites.capture.models import Receiver
from tests.sites.surface.callers import AGENTS, ALL_CALLERS, MANAGERS, PLAN_READERS
from tests.sites.surface.route import API_PREFIX, NAME_BODY, SITE_PREFIX, make_crud_rows, make_routes

STATUS_BODY = {"links": [], "problems": [], "clock_error_s": 0, "spooled_packets": 0, "dropped_packets": 0}


def make_packets():
    stream = Stream("", 1, (0,), (-1, 1), 312_500.0, None)
    return Packets(stream, np.arange(4) * 10_000, np.ones((4, *stream.shape), np.complex64), np.zeros(4, np.float32))


def make_chunk(receiver="usb:1"):
    return chunks.encode(chunks.Chunk(uuid4(), 0, [(receiver, make_packets())]))


def make_capture_file():
    buffer = io.BytesIO()
    write_npz(buffer, [make_packets()])
    return SimpleUploadedFile("Hall.npz", buffer.getvalue())


ROUTES = [
    *make_routes(
        API_PREFIX,
        ("GET agent/roomwave-agent.zip", ALL_CALLERS),
        ("POST agent/pair/", ALL_CALLERS, {"code": "unknown"}, 400),
        ("GET agent/status/", AGENTS),
        ("POST agent/status/", AGENTS, STATUS_BODY),
    ),
    *make_routes(
        SITE_PREFIX,
        *make_crud_rows("agents", "agent", PLAN_READERS, MANAGERS, NAME_BODY),
        ("POST agents/{agent}/pairing/", MANAGERS),
        ("GET receivers/", PLAN_READERS),
        ("GET receivers/{receiver}/", PLAN_READERS),
        ("PATCH receivers/{receiver}/", MANAGERS, {"radio": "{radio}"}),
        ("POST receivers/{receiver}/swap/", MANAGERS, {"radio": "{radio}"}),
        ("GET link-motion/", MANAGERS),
        ("GET recordings/", MANAGERS),
        ("POST recordings/", MANAGERS, NAME_BODY | {"files": make_capture_file, "receivers": "Hall"}),
        ("GET recordings/{recording}/", MANAGERS),
        ("DELETE recordings/{recording}/", MANAGERS),
        ("GET chunks/", MANAGERS),
        ("GET chunks/{chunk}/", MANAGERS),
    ),
]


def seed_rows(seeded):
    site, marker = seeded.site, seeded.marker
    start_us = int(time.time() - 3600) * MICROSECONDS_PER_SECOND
    agent = seeded.add_row("agent", capture.create_agent(site, marker))
    seeded.agent_secret = capture.issue_token(agent)
    capture.agents.create_pairing_line(agent)
    seeded.add_row("chunk", capture.store_chunk(agent, make_chunk(marker), start_us).chunk)
    seeded.add_row("receiver", Receiver.objects.get(site=site))
    seeded.add_row("recording", capture.import_recording(site, marker, [(marker, make_packets())], start_us))
