"""Times the plan and labelling requests over HTTP, for a typical site and for one ten times its size.

python -m benchmarks.labelling
"""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any
from uuid import uuid4

import httpx

from tests.support.servers import Server

TYPICAL_ROOM_COUNT = 10
TYPICAL_TAP_COUNT = 100
RUN_COUNT = 7


def measure_median_ms(send_request: Callable[[], httpx.Response]) -> float:
    return statistics.median(send_request().raise_for_status().elapsed.total_seconds() * 1000 for _ in range(RUN_COUNT))


def make_room(index: int) -> dict[str, Any]:
    x, y = 4 * (index % 10), 4 * (index // 10)
    return {"id": str(uuid4()), "name": f"Room {index}", "polygon": [[x, y], [x + 4, y], [x + 4, y + 4], [x, y + 4]]}


def time_requests(api: httpx.Client, site: str, scale: int) -> Iterator[tuple[str, float]]:
    rooms = {"zones": [make_room(index) for index in range(scale * TYPICAL_ROOM_COUNT)]}
    yield "Save every room", measure_median_ms(lambda: api.post(f"{site}/plan/", json=rooms))
    yield "Check every room", measure_median_ms(lambda: api.post(f"{site}/plan/check/", json=rooms))
    yield "Read the plan", measure_median_ms(lambda: api.get(f"{site}/plan/"))

    tap_count = scale * TYPICAL_TAP_COUNT
    start = time.time() - tap_count
    session = api.post(f"{site}/label-sessions/", json={"start": start}).json()["id"]

    def post_labels(label_count: int) -> httpx.Response:
        labels = [{"client_id": uuid4().hex, "zone": "Room 0", "start": start + tap} for tap in range(label_count)]
        return api.post(f"{site}/label-sessions/{session}/labels/", json={"labels": labels})

    yield "All taps in one late batch", post_labels(tap_count).raise_for_status().elapsed.total_seconds() * 1000
    yield "One more tap", measure_median_ms(lambda: post_labels(1))
    for path in ("coverage", "label-sessions", "survey-points"):
        yield f"Read {path}", measure_median_ms(lambda path=path: api.get(f"{site}/{path}/"))  # type: ignore[misc]


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory).start()
        try:
            organisation_path = f"organisations/{server.organisation}"
            building = server.api.post(f"{organisation_path}/buildings/", json={"name": "Benchmark"}).json()["id"]
            for scale in (1, 10):
                site = server.api.post(
                    f"{organisation_path}/sites/", json={"name": f"Site {scale}", "building": building}
                ).json()
                print(f"{scale * TYPICAL_ROOM_COUNT} rooms, {scale * TYPICAL_TAP_COUNT} taps")
                for name, elapsed_ms in time_requests(server.api, f"sites/{site['id']}", scale):
                    print(f"  {name:28}{elapsed_ms:6.0f} ms")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
