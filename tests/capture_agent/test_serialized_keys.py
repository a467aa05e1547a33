"""The keys of stored files and requests, which must not change when the code behind them is renamed."""

import json
from dataclasses import asdict
from uuid import uuid4

import msgspec
import zstandard

from capture_agent import chunks
from capture_agent.clock import BOOT_ID, ServerClock
from capture_agent.health import LinkMonitor, Status
from capture_agent.pairing import Pairing
from capture_agent.spool import FileCheckpoint, Spool
from tests.support.radios import make_packets

CHUNK = chunks.Chunk(BOOT_ID, 7, [("a", make_packets([0, 10]))])


def join_keys(mapping):
    return " ".join(mapping)


def test_chunk_keys():
    stored = msgspec.msgpack.decode(zstandard.decompress(chunks.encode(CHUNK)[len(chunks.MAGIC) + 1 :]))
    [block] = stored["blocks"]
    assert join_keys(stored) == "boot sequence blocks"
    assert join_keys(block) == "receiver stream time_steps rssi value_type csi"
    assert join_keys(block["stream"]) == "transmitter spatial_streams antennas subcarriers spacing_hz carrier_hz"


def test_spool_file_names_and_checkpoint_keys(tmp_path):
    Spool(tmp_path, 10**6).add_chunks([CHUNK], {"log": FileCheckpoint(1, 2, 3)})
    assert (tmp_path / f"000000000001_{BOOT_ID}_7_2.chunk").is_file()
    assert json.loads((tmp_path / "bookmarks.json").read_text()) == {
        "boot": str(BOOT_ID),
        "order": 1,
        "bookmarks": {"log": {"inode": 1, "position": 2, "checksum": 3}},
    }


def test_clock_keys(tmp_path):
    ServerClock(tmp_path / "clock.json", {})
    stored = json.loads((tmp_path / "clock.json").read_text())
    assert join_keys(stored) == "boots wall_error_us"
    assert join_keys(stored["boots"][str(BOOT_ID)]) == "guess_us measured"


def test_pairing_keys():
    stored = msgspec.to_builtins(Pairing("https://roomwave.example", uuid4(), "Flat", "secret", None, "CODE"))
    assert join_keys(stored) == "server site site_name token certificate code"


def test_status_request_keys():
    monitor = LinkMonitor("a")
    monitor.add_packets(make_packets([0, 10]))
    status = asdict(Status([monitor.build_report(10, "a port")]))
    [link] = status["links"]
    assert join_keys(status) == "links problems clock_error_s spooled_packets dropped_packets"
    assert join_keys(link) == "hardware_id source problem silent_s skipped skipped_share streams mac"
    assert join_keys(link["streams"][0]) == (
        "transmitter shape channel packet_rate longest_gap_s rssi silent_s expected_rate foreign_share"
    )
