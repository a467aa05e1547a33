"""Writes this release's sample of each stored format, from a simulated site. Every later release must open them.

Run from the checkout, once for each release: .venv/bin/python -m tests.samples.make
"""

import gzip
import json
import shutil
import sqlite3
import tarfile
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from statistics import mode
from uuid import uuid4

import msgspec

from capture_agent import chunks
from capture_agent.clock import ServerClock
from capture_agent.pairing import Pairing
from capture_agent.spool import FileCheckpoint, Spool
from localization.locator import locate
from localization.model import Model
from localization.site_folder import open_site
from tests.support.deployments import EmbeddedDeployment
from tests.support.fleet import split_into_steps
from tests.support.populated_site import add_populated_site
from tests.support.sites import get_tiny_simulator, run_in_server_shell


def write_server_samples(output_directory, temporary_directory):
    with EmbeddedDeployment(temporary_directory, ROOMWAVE_SECRET_KEY="only for samples") as server:
        site, _, start = add_populated_site(
            server.start(), get_tiny_simulator().survey(points=4, seconds=12), output_directory / "site"
        )
    (server.data / "first-password").unlink()
    run_in_server_shell(server, "disable_retention")
    with closing(sqlite3.connect(server.data / "roomwave.sqlite3")) as database:
        database.execute("VACUUM")
    with tarfile.open(output_directory / "data.tar.xz", "w:xz") as archive:
        for name in ("roomwave.sqlite3", "files"):
            archive.add(server.data / name, name)
    server.run("backup", output_directory / "backup.tar.zst")
    [model] = server.data.glob("files/**/*.model")
    (output_directory / "model.gz").write_bytes(gzip.compress(model.read_bytes()))
    return {"site": site, "start": start, "history": run_in_server_shell(server, "read_history", site, start)}


def write_agent_samples(output_directory):
    chunk = chunks.Chunk(uuid4(), 1, split_into_steps(get_tiny_simulator().walk(1))[0])
    (output_directory / "chunk").write_bytes(chunks.encode(chunk))
    spool = Spool(output_directory / "agent/spool", 10**6)
    spool.add_chunks([chunk], {"capture.csv": FileCheckpoint(inode=1, position=2, checksum=3)})
    ServerClock(spool.directory / "clock.json", {}, chunk.boot).add_measurement(0, 1_800_000_000_000_000, 0)
    pairing = Pairing("https://roomwave.example.com", uuid4(), "Two rooms", "no token", None, "no code")
    (output_directory / "agent/pairing.json").write_bytes(msgspec.json.encode(pairing))
    [(_, packets)] = chunk.blocks
    return {"times_us": packets.time_us.tolist(), "first_csi": str(packets.csi[0].tolist())}


def predict_modal_zones(sample_directory):
    """Return the most frequent estimated zone per recording, which is robust to tracker changes."""
    model = Model.from_bytes(gzip.decompress((sample_directory / "model.gz").read_bytes()))
    with open_site(sample_directory / "site") as dataset:
        return {
            recording.name: mode(estimate.zone for estimate in locate(model, recording))
            for recording in dataset.recordings
        }


def main():
    output_directory = Path(__file__).with_name(version("roomwave"))
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir()
    with tempfile.TemporaryDirectory() as temporary_directory:
        expected = write_server_samples(output_directory, Path(temporary_directory)) | write_agent_samples(
            output_directory
        )
    (output_directory / "expected.json").write_text(
        json.dumps(expected | {"rooms": predict_modal_zones(output_directory)}) + "\n"
    )


if __name__ == "__main__":
    main()
