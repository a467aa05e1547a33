"""Real captures outside the checkout, compared with reference values from other readers."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from capture_agent.formats import Decoder, get_datagram_receiver_id
from capture_agent.formats.inspection import inspect
from tests.capture_agent.formats.decoding import decode_bytes
from tests.support import encoders

SAMPLES = Path(__file__).parents[4] / "shared" / "formats"
if not SAMPLES.is_dir():
    pytest.skip("the sample captures are not in ../shared", allow_module_level=True)

EXPECTED = json.loads((SAMPLES / "expected.json").read_text())["files"]
RUVIEW = EXPECTED.pop("ruview/two_nodes.jsonl")


def sort_packets(blocks):
    """Return each packet's (time, stream, CSI), sorted by time."""
    packets = [
        (time, block.stream, csi) for block in blocks for time, csi in zip(block.time_us, block.csi, strict=True)
    ]
    return sorted(packets, key=lambda packet: packet[0])


@pytest.mark.parametrize("name", EXPECTED)
def test_inspect_matches_reference(name):
    expected = EXPECTED[name]
    summary = json.loads(CliRunner().invoke(inspect, [str(SAMPLES / name), "--json"], catch_exceptions=False).stdout)

    assert summary["records"] == expected["packets"]
    assert summary["skipped"] == expected["counts"].get("broken", 0) + ("tail_bytes" in expected["counts"])
    if expected["duration_s"] is not None:
        assert summary["duration_s"] == pytest.approx(expected["duration_s"], abs=1e-6)
    assert {tuple(s["shape"]): s["records"] for s in summary["stored_shapes"]} == {
        tuple(s["shape"]): s["packets"] for s in expected["shapes"]
    }
    frames = expected.get("frames", expected["packets"])
    transmitters = Counter()
    for stream in summary["streams"]:
        transmitters[stream["transmitter"]] += stream["packets"] * expected["packets"] // frames
    assert transmitters.total() == expected["packets"]
    assert {mac: records for mac, records in transmitters.items() if mac} == expected["transmitter_macs"]
    shapes = [expected["frame_shape"]] if "frames" in expected else [s["shape"] for s in expected["shapes"]]
    assert {tuple(s["shape"][:2]) for s in summary["streams"]} == {tuple(shape[:2]) for shape in shapes}


@pytest.mark.parametrize("name", EXPECTED)
def test_csi_values_match_reference(name):
    expected = EXPECTED[name]
    packets = sort_packets(decode_bytes((SAMPLES / name).read_bytes(), as_stored=True).blocks)
    streams, antennas, _ = expected.get("frame_shape", (1, 1, 0))

    for cell in expected["cells"]:
        index, datagram = divmod(cell["packet"], streams * antennas)
        tx, rx = cell["tx"] + datagram % streams, cell["rx"] + datagram // streams
        candidates = [  # packets with equal times have no order across streams
            abs(csi[tx, stream.antennas.index(rx), cell["subcarrier"]])
            for time, stream, csi in packets
            if time == packets[index][0] and rx in stream.antennas and tx < len(csi)
        ]
        assert cell["magnitude"] in [pytest.approx(candidate, rel=1e-5) for candidate in candidates]


@pytest.mark.parametrize("name", EXPECTED)
def test_valid_subcarriers_exclude_nulls_and_spikes(name):
    block = max(decode_bytes((SAMPLES / name).read_bytes()).streams.values(), key=len)
    level = np.median(np.abs(block.csi), axis=0).sum(axis=(0, 1))
    adjacent = np.diff(block.stream.subcarriers) <= 4
    steps = (level[1:] / level[:-1])[adjacent]

    assert 1 / 4 < steps.min() < steps.max() < 4


def test_ruview_payloads_match_reference():
    log = [json.loads(line) for line in (SAMPLES / "ruview/two_nodes.jsonl").read_text().splitlines()]
    datagrams = [
        (
            round(entry["timestamp"] * 1e6),
            encoders.encode_ruview(np.frombuffer(bytes.fromhex(entry["iq_hex"]), np.int8), node=entry["node_id"])
            if "iq_hex" in entry
            else int(entry["magic"], 16).to_bytes(4, "little") + bytes([entry["node_id"]] * (entry["size"] - 4)),
        )
        for entry in log
    ]
    decoder = Decoder(as_stored=True)
    packets = sort_packets(decoder.feed_datagrams(datagrams))

    assert decoder.counts.stored_shapes == {tuple(s["shape"]): s["packets"] for s in RUVIEW["shapes"]}
    assert (decoder.counts.skipped, decoder.counts.other) == (0, sum(RUVIEW["counts"].values()))
    assert {get_datagram_receiver_id(data) for _, data in datagrams} == {"ruview-1", "ruview-2"}
    assert (packets[-1][0] - packets[0][0]) / 1e6 == pytest.approx(RUVIEW["duration_s"], abs=1e-5)
    for cell in RUVIEW["cells"]:
        assert abs(packets[cell["packet"]][2][0, 0, cell["subcarrier"]]) == pytest.approx(cell["magnitude"], rel=1e-5)
    assert [len(block) for block in Decoder().feed_datagrams(datagrams)] == [RUVIEW["packets"]]
