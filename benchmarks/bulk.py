"""Times the commands and requests whose work grows with the data: at a typical size, and at ten times that size.

python -m benchmarks.bulk
"""

import io
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from PIL import Image

from benchmarks.pages import make_plan, make_site_csv
from capture_agent.packets import MICROSECONDS_PER_SECOND, Packets
from localization.data.dataset import Dataset, Recording
from localization.simulation import Simulator, sample_plan
from localization.site_folder import write_site
from tests.support.servers import ROOMWAVE_COMMAND, Server

WALK_MINUTES = 15
SITE_COUNT = 500
ROOM_COUNT = 50
FLOORPLAN_MEGAPIXELS = 2
Timings = Iterator[tuple[str, float]]


def write_walk(directory: Path, minutes: int) -> None:
    scene = Simulator(sample_plan()).walk(60)
    blocks = list(scene.read())

    def generate_blocks() -> Iterator[tuple[str, Packets]]:
        return (
            (name, packets.shift_time(minute * 60 * MICROSECONDS_PER_SECOND))
            for minute in range(minutes)
            for name, packets in blocks
        )

    write_site(
        Dataset(scene.plan, [Recording("walk", generate_blocks)], scene.generate_room_labels("walk", 0.5)), directory
    )


def time_commands(server: Server, directory: Path) -> Timings:
    def time_command(*command: object, data_directory: Path = server.data) -> float:
        environment, start = server.environment | {"ROOMWAVE_DATA_DIR": str(data_directory)}, time.perf_counter()
        subprocess.run([*map(str, command)], env=environment, check=True, capture_output=True)
        return time.perf_counter() - start

    capture, backup = next((directory / "site/recordings/walk").iterdir()), directory / "backup.tar.zst"
    yield "`roomwave-agent inspect`", time_command(Path(sys.executable).with_name("roomwave-agent"), "inspect", capture)
    yield "`import-site`", time_command(*ROOMWAVE_COMMAND, "import-site", directory / "site")
    yield "`export-site`", time_command(*ROOMWAVE_COMMAND, "export-site", sample_plan().name, directory / "export.zip")
    yield "`backup`", time_command(*ROOMWAVE_COMMAND, "backup", backup)
    yield "`restore`", time_command(*ROOMWAVE_COMMAND, "restore", backup, data_directory=directory / "restored")
    yield "`migrate`, with nothing to do", time_command(*ROOMWAVE_COMMAND, "migrate")
    yield "`doctor`", time_command(*ROOMWAVE_COMMAND, "doctor")


def time_requests(api: httpx.Client, organisation_path: str, directory: Path, scale: int) -> Timings:
    def time_request(method: str, path: str, **options: Any) -> float:
        return api.request(method, path, **options).raise_for_status().elapsed.total_seconds()

    site = f"sites/{api.get(f'{organisation_path}/sites/').json()['results'][0]['id']}"
    archive_path = Path(shutil.make_archive(f"{directory}/site", "zip", directory / "site"))
    captures = [("files", (file.name, file.read_bytes())) for file in (directory / "site/recordings/walk").iterdir()]
    yield "Export a site", time_request("GET", f"{site}/export/")
    yield (
        "Import a site",
        time_request("POST", f"{organisation_path}/site-imports/", files={"file": archive_path.read_bytes()}),
    )
    yield "Upload captures", time_request("POST", f"{site}/recordings/", data={"name": "Again"}, files=captures)
    yield "Delete a site", time_request("DELETE", f"{site}/")

    yield (
        "Create the sites",
        time_request(
            "POST", f"{organisation_path}/portfolio/sites/", files={"file": make_site_csv(SITE_COUNT * scale)}
        ),
    )
    sites = [
        row["id"] for row in api.get(f"{organisation_path}/sites/", params={"limit": 100 * scale}).json()["results"]
    ]
    yield "Retrain a fifth of them", time_request("POST", f"{organisation_path}/training-jobs/", json={"sites": sites})

    api.post(f"sites/{sites[0]}/plan/", json=make_plan(ROOM_COUNT * scale)).raise_for_status()
    exported, site = api.get(f"sites/{sites[0]}/plan/geojson/"), f"sites/{sites[1]}"
    yield "Export GeoJSON", exported.elapsed.total_seconds()
    yield "Import GeoJSON", time_request("POST", f"{site}/plan/geojson/", files={"file": exported.content})

    photo, side_pixels = io.BytesIO(), round(1000 * (FLOORPLAN_MEGAPIXELS * scale) ** 0.5)
    Image.effect_noise((side_pixels, side_pixels), 4).convert("RGB").save(photo, "JPEG")
    floor = api.get(f"{site}/floors/").json()["results"][0]["id"]
    yield (
        "Upload a floorplan",
        time_request("POST", f"{site}/floors/{floor}/picture/", files={"file": photo.getvalue()}),
    )
    yield "Export the organisation", time_request("GET", f"{organisation_path}/export/")
    yield "Delete the organisation", time_request("DELETE", f"{organisation_path}/")


def time_operations(directory: Path, scale: int) -> Timings:
    write_walk(directory / "site", WALK_MINUTES * scale)
    server, start = Server(directory), time.perf_counter()
    server.start()
    try:
        yield "`up`, the first time", time.perf_counter() - start
        yield from time_commands(server, directory)
        yield from time_requests(server.api, f"organisations/{server.organisation}", directory, scale)
    finally:
        server.stop()


def main() -> None:
    columns = []
    for scale in (1, 10):
        with tempfile.TemporaryDirectory() as directory:
            columns.append(dict(time_operations(Path(directory), scale)))
    print("| Seconds | Typical | Ten times |\n|---|--:|--:|")
    for name, baseline_s in columns[0].items():
        print(f"| {name} | {baseline_s:.2f} | {columns[1][name]:.2f} |")


if __name__ == "__main__":
    main()
