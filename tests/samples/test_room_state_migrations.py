"""Pauses, staged history and sensed zones of release 0.1.0 survive the migrations that moved or extended them."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path
from uuid import uuid4

import pytest

from tests.support.servers import Server

pytestmark = pytest.mark.slow


def test_rows_are_migrated(tmp_path):
    server = Server(tmp_path)
    with tarfile.open(Path(__file__).parent / "0.1.0/data.tar.xz") as archive:
        archive.extractall(server.data, filter="data")
    server.run("manage", "migrate", "occupancy", "0002")
    [database_path] = server.data.glob("*.sqlite3")
    seconds = [[1, [["hall", 0, 1.0, 1.0]]], [2, [["unsensed", 0, 1.0, 1.0]]]]
    with closing(sqlite3.connect(database_path, autocommit=True)) as database:
        owner = database.execute("SELECT organisation_id, id FROM plans_site").fetchone()
        database.execute(
            "INSERT INTO pipeline_pause (id, organisation_id, site_id, start_us, end_us) VALUES (?, ?, ?, 5, 9)",
            [uuid4().hex, *owner],
        )
        database.execute(
            "INSERT INTO occupancy_pendingoccupancy (id, organisation_id, site_id, sensed, seconds, created_at) "
            "VALUES (?, ?, ?, ?, ?, '2025-03-03')",
            [uuid4().hex, *owner, '["hall", "study"]', json.dumps(seconds)],
        )
        [[reliable_zone_ids]] = database.execute("SELECT reliable_zone_ids FROM training_trainedmodel WHERE active")

    server.run("migrate")

    with closing(sqlite3.connect(database_path)) as database:
        assert database.execute("SELECT start_us, end_us FROM occupancy_pause").fetchall() == [(5, 9)]
        rows = database.execute("SELECT occupied, seconds FROM occupancy_pendingoccupancy WHERE sensed LIKE '%hall%'")
        assert sorted([*map(json.loads, row)] for row in rows) == [[[], seconds[1:]], [["hall"], seconds[:1]]]
        [[sensed_zone_ids]] = database.execute("SELECT sensed_zone_ids FROM training_activation")
        assert json.loads(sensed_zone_ids) == json.loads(reliable_zone_ids) != []
