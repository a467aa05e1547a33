"""NumPy archives, recording directories and the `inspect` command."""

from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from capture_agent.formats import CaptureError, open_capture, read_recording, write_npz
from capture_agent.formats.inspection import inspect
from capture_agent.packets import Packets, Stream
from tests.capture_agent.formats.decoding import run_inspect
from tests.support.encoders import (
    FILES,
    MAC,
    UNIX_US,
    build_esp32_buffer,
    build_lltf,
    encode_esp32_row,
    encode_intel,
    encode_intel_frame,
    encode_nexmon,
    encode_pcap,
    generate_capture,
    generate_csi,
)

OTHER_MAC = "02:00:00:00:00:99"
TIMES_S = np.array([10.0, 10.5, 11.0])
CSI = generate_csi(3, 1, 2, 4)


def read_arrays(tmp_path, **arrays):
    np.savez(tmp_path / "rx.npz", **{"time": TIMES_S, "csi": CSI} | arrays)
    capture = open_capture(tmp_path / "rx.npz")
    return Packets.join(list(capture.blocks())), capture.counts


def test_npz_round_trip(tmp_path):
    stream = Stream(MAC, 1, (0, 2), (-3, -1, 2, 9), 78_125.0, 5.2e9)
    packets = Packets(stream, UNIX_US + np.array([1, 2, 999_999]), CSI.astype(np.complex64), np.float32([-1, -2, -3]))
    write_npz(tmp_path / "rx.npz", [packets[:1], packets[1:]])
    (actual,) = open_capture(tmp_path / "rx.npz").blocks()

    assert actual.stream == stream
    for name in ("time_us", "csi", "rssi"):
        assert np.array_equal(getattr(actual, name), getattr(packets, name))


def test_npz_round_trip_keeps_transmitters_and_layouts(tmp_path):
    stream = Stream(MAC, 1, (0, 1), (-2, -1, 1, 2))
    streams = [stream, replace(stream, transmitter=OTHER_MAC), replace(stream, transmitter="", carrier_hz=2.4e9)]
    expected = [
        Packets(stream, np.array([0, 2, 4]) * 1_000_000 + index, (CSI + index).astype(np.complex64), np.zeros(3))
        for index, stream in enumerate(streams)
    ]
    write_npz(tmp_path / "rx.npz", expected)
    actual = list(open_capture(tmp_path / "rx.npz").blocks())

    assert [block.stream for block in actual] == streams
    for actual_block, expected_block in zip(actual, expected, strict=True):
        assert np.array_equal(actual_block.time_us, expected_block.time_us)
        assert np.array_equal(actual_block.csi, expected_block.csi)
    assert np.load(tmp_path / "rx.npz")["transmitter_index"].tolist() == [0, 1] * 3


def test_npz_is_split_by_transmitter_index(tmp_path):
    transmitters = [MAC.upper().replace(":", "-"), "unused", OTHER_MAC, MAC]
    np.savez(tmp_path / "rx.npz", time=TIMES_S, csi=CSI, transmitters=transmitters, transmitter_index=[2, 0, 3])
    blocks = open_capture(tmp_path / "rx.npz").blocks()
    assert [(block.stream.transmitter, block.time_us.tolist()) for block in blocks] == [
        (OTHER_MAC, [10_000_000]),
        (MAC, [10_500_000, 11_000_000]),
    ]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"transmitters": [MAC, MAC]}, "no 'transmitter_index'"),
        ({"transmitter_index": [0, 0, 0]}, "no 'transmitters'"),
        ({"transmitters": [MAC, MAC], "transmitter_index": [1, 2, 1]}, "holds 2; it must count from 0 to 1"),
        ({"transmitters": [MAC], "transmitter_index": [0, -1, 0]}, "holds -1"),
        ({"transmitters": [MAC], "transmitter_index": [0]}, "'transmitter_index' has shape"),
    ],
)
def test_inconsistent_transmitter_arrays_are_rejected(tmp_path, arrays, message):
    with pytest.raises(CaptureError, match=message):
        read_arrays(tmp_path, **arrays)


@pytest.mark.parametrize(
    ("stored", "values"),
    [(np.asfortranarray(CSI), CSI), (np.stack([CSI.real, CSI.imag], -1).astype(np.int8), CSI), (CSI.real, CSI.real)],
    ids=["column order", "integer pairs", "magnitudes"],
)
def test_npz_value_types(tmp_path, stored, values):
    assert np.array_equal(read_arrays(tmp_path, csi=stored)[0].csi, values)


def test_npz_subcarriers_are_sorted(tmp_path):
    packets, _ = read_arrays(tmp_path, subcarriers=[1, 2, -2, -1])

    assert packets.stream.subcarriers == (-2, -1, 1, 2)
    assert np.array_equal(packets.csi, np.roll(CSI, 2, axis=3))


def test_non_finite_npz_packets_are_skipped(tmp_path):
    packets, counts = read_arrays(tmp_path, csi=CSI * np.array([1, np.nan, 1])[:, None, None, None])

    assert (packets.time_us.tolist(), counts.skipped) == ([10_000_000, 11_000_000], 1)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"csi": CSI[:, 0]}, "packets x tx x rx x subcarriers"),
        ({"csi": CSI.astype(object)}, "type object"),
        ({"time": TIMES_S[:2]}, "holds 3 packets"),
        ({"time": TIMES_S * 1e11}, "must be in seconds"),
        ({"time": [10, 2, 11]}, "steps back"),
        ({"subcarriers": [1, 1, 2, 3]}, "distinct"),
        ({"format_version": 2}, "version 2"),
    ],
)
def test_invalid_npz_error_names_file_and_cause(tmp_path, arrays, cause):
    with pytest.raises(CaptureError, match=f"rx.npz: .*{cause}"):
        read_arrays(tmp_path, **arrays)


def test_truncated_npz_is_rejected(tmp_path):
    read_arrays(tmp_path)
    (tmp_path / "rx.npz").write_bytes((tmp_path / "rx.npz").read_bytes()[:-40])

    with pytest.raises(CaptureError, match="damaged"):
        open_capture(tmp_path / "rx.npz")


def test_shared_clocks_are_aligned_and_radio_clocks_start_together(tmp_path):
    np.savez(tmp_path / "late.npz", time=UNIX_US / 1e6 + TIMES_S, csi=CSI)
    (tmp_path / "early.pcap").write_bytes(encode_pcap([encode_nexmon(generate_csi(64))]))
    (tmp_path / "own.dat").write_bytes(encode_intel(generate_csi(1, 1, 30), clock=123_456))
    (tmp_path / ".DS_Store").write_bytes(b"clutter")
    starts = [(name, packets.time_us[0]) for name, packets in read_recording(tmp_path)]

    assert starts == [("early", 0), ("own", 0), ("late", 10_000_000)]
    assert [name for name, _ in read_recording({"hall": tmp_path / "own.dat"})] == ["hall"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [([], "no capture file"), (["rx.csv", "rx.dat"], "same receiver"), (["rx.csv"], "/rx.csv: there is no CSI")],
)
def test_invalid_recording_error_names_the_cause(tmp_path, files, cause):
    for name in files:
        (tmp_path / name).write_text("notes")

    with pytest.raises(CaptureError, match=cause):
        list(read_recording(tmp_path))


@pytest.mark.parametrize("name", FILES)
def test_inspect_detects_the_format_from_the_content(tmp_path, name):
    header, records = generate_capture(name, 3)
    summary = run_inspect(tmp_path, header + b"".join(records))

    assert summary["format"] == ("esp32" if name.startswith("esp") else name.split("-")[0])
    assert (summary["records"], summary["skipped"], summary["duration_s"]) == (3, 0, 0.02)
    assert [(stream["packets"], stream["packet_rate"]) for stream in summary["streams"]] == [(3, 100)]


def test_inspect_prints_a_table_or_an_error(tmp_path):
    path = tmp_path / "capture"
    path.write_bytes(b"".join(generate_capture("atheros", 2)[1]))
    row = CliRunner().invoke(inspect, [str(path)]).stdout.splitlines()[-1]
    assert " ".join(row.split()) == f"{MAC} 2 x 3 x 56 0,1,2 2437 2 100.0% 100.0 -50.0"

    path.write_bytes(b"")
    result = CliRunner().invoke(inspect, [str(path)])
    assert (result.exit_code, result.stdout, result.stderr) == (1, "", "Error: capture: the capture is empty\n")


@pytest.mark.parametrize(
    "times", [{"wifi_rx_ts_us": np.uint32([2**32 - 500_000, 0, 500_000])}, {"duration_ms": 1000.0}]
)
def test_espectre_archive_is_read(tmp_path, times):
    values = generate_csi(52)
    buffers = np.int8([build_esp32_buffer(build_lltf(values, secondary=1))] * 3)
    np.savez(tmp_path / "rx.npz", csi_data=buffers, format_version="1.2", channel=[1] * 3, rssi_dbm=[-40] * 3, **times)
    capture = open_capture(tmp_path / "rx.npz")
    (packets,) = capture.blocks()

    assert (capture.format, capture.shared_clock, packets.stream.carrier_hz) == ("espectre", False, 2412e6)
    assert np.diff(packets.time_us).tolist() == [500_000] * 2
    assert np.array_equal(packets.csi[:, 0, 0], [values] * 3)
    assert packets.rssi.tolist() == [-40] * 3


def test_intel_log_with_little_endian_lengths_is_read(tmp_path):
    records = [
        record for clock in (0, 1000) for record in (encode_intel_frame(), encode_intel(generate_csi(2, 3, 30), clock))
    ]
    swapped = b"".join(record[1::-1] + record[2:] for record in records)
    assert run_inspect(tmp_path, swapped) == run_inspect(tmp_path, b"".join(records))


def test_local_and_unix_host_times_are_aligned_across_time_zones(tmp_path):
    row = encode_esp32_row(build_esp32_buffer(build_lltf(generate_csi(52))))
    for name, prefix in {"a": b"1800000000.0,", "b": b"2027-01-15 13:30:08,", "c": b"13:30:03 -> "}.items():
        (tmp_path / name).write_bytes(prefix + row)
    starts = [(name, packets.time_us[0]) for name, packets in read_recording(tmp_path)]
    assert starts == [("a", 0), ("c", 3_000_000), ("b", 8_000_000)]
