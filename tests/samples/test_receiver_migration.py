"""Receivers of release 0.1.0 are classified as devices or imported files."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.servers import Server

pytestmark = pytest.mark.slow


def test_imported_receivers_are_linked_to_their_recordings(tmp_path):
    server = Server(tmp_path)
    with tarfile.open(Path(__file__).parent / "0.1.0/data.tar.xz") as archive:
        archive.extractall(server.data, filter="data")
    server.run("manage", "migrate", "capture")
    [database_path] = server.data.glob("*.sqlite3")
    with closing(sqlite3.connect(database_path)) as database:
        rows = database.execute("SELECT agent_id IS NULL, imported, recording_id IS NOT NULL FROM capture_receiver")
        assert set(rows) == {(False, False, False), (True, True, True)}
