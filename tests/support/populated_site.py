"""Creates a site with every kind of stored data, and reads it back through the API."""

import io
import time
from datetime import UTC, datetime

from PIL import Image

from capture_agent.client import Client
from capture_agent.packets import MICROSECONDS_PER_SECOND
from capture_agent.replay import replay_recording
from tests.support.servers import wait_until
from tests.support.sites import get_tiny_simulator, import_site, run_in_server_shell

WALK_DURATION_S = 30


def add_populated_site(server, dataset, directory):
    """Return the site's id, its agent's token, and the Unix time at which its history starts."""
    site = import_site(server, dataset, directory)

    def post(path, **content):
        return server.api.post(f"sites/{site}/{path}", **content).raise_for_status().json()

    post("training-jobs/")
    picture = io.BytesIO()
    Image.new("RGB", (40, 20), "white").save(picture, "PNG")
    floor = server.api.get(f"sites/{site}/floors/").json()["results"][0]["id"]
    post(f"floors/{floor}/picture/", files={"file": ("plan.png", picture.getvalue())})
    code = post("agents/", json={"name": "Küche ☕"})["pairing"]["code"]
    token = Client(server.url).redeem_pairing_code(code)["token"]
    wait_until(lambda: server.api.get(f"sites/{site}/models/").json()["count"])
    run_in_server_shell(server, "activate_only_model", server.organisation)

    start = int(time.time()) - 3 * WALK_DURATION_S
    replay_recording(
        Client(server.url, token), get_tiny_simulator().walk(WALK_DURATION_S).read(), start * MICROSECONDS_PER_SECOND
    )
    run_in_server_shell(server, "run_backfill", server.organisation)
    return site, token, start


def read_site_snapshot(api, site, start):
    """Return the API responses that a backup and restore must preserve, without values that depend on the time."""

    def get(path, **query):
        return api.get(f"sites/{site}/{path}", params=query).raise_for_status()

    start_date, end_date = (datetime.fromtimestamp(start + offset, UTC).date() for offset in (0, WALK_DURATION_S))
    period = {"start": str(start_date), "end": str(end_date), "hours": "all"}
    rooms = get("report/", **period).json()["rooms"]
    [model], [floor] = get("models/").json()["results"], get("floors/").json()["results"]
    return {
        "use": {
            room["name"]: [room["figures"][key] for key in ("observed_seconds", "used_seconds", "visits")]
            for room in rooms
        },
        "heat": get("report/heat/", **period).json(),
        "positions": get("positions/", start=start, end=start + WALK_DURATION_S).json(),
        "plan": get("plan/").json(),
        "picture": get(f"floors/{floor['id']}/picture/").content,
        "model": get(f"models/{model['id']}/").json(),
        "model file": get(f"models/{model['id']}/file/").content,
        "sessions": get("label-sessions/").json(),
        "jobs": get("training-jobs/").json(),
        "chunks": get("chunks/").json(),
    }
