"""Intel 5300, Atheros, FeitCSI and PicoScenes."""

import numpy as np
import pytest

from tests.capture_agent.formats.decoding import decode_bytes, decode_datagrams
from tests.support.encoders import (
    MAC,
    OTHER_MAC,
    encode_atheros,
    encode_feitcsi,
    encode_intel,
    encode_intel_frame,
    encode_picoscenes,
    generate_csi,
)


@pytest.mark.parametrize("tx", [1, 2, 3])
@pytest.mark.parametrize("antennas", [(1,), (2, 0), (1, 2, 0)])
def test_intel_values_are_in_antenna_order(tx, antennas):
    csi = generate_csi(tx, len(antennas), 30, limit=128)
    packets = decode_bytes(encode_intel(csi, antennas=antennas)).single_stream

    assert packets.stream.antennas == tuple(sorted(antennas))
    assert np.array_equal(packets.csi[0], csi[:, np.argsort(antennas)])


def test_intel_metadata():
    csi = generate_csi(1, 3, 30)
    narrow, wide = decode_bytes(
        encode_intel_frame() + encode_intel(csi, rssi=(40, 40, 0), agc=30) + encode_intel(csi, wide=True)
    ).blocks

    assert (narrow.stream.transmitter, wide.stream.transmitter) == (MAC, "")
    assert narrow.rssi[0] == pytest.approx(43.01 - 44 - 30, abs=0.01)
    assert narrow.stream.subcarriers[13:17] == (-2, -1, 1, 3)
    assert wide.stream.subcarriers == tuple(range(-58, 59, 4))


def test_atheros_separates_streams_by_channel_and_transmitter():
    csi = generate_csi(1, 1, 114)
    decoded = decode_bytes(
        encode_atheros(csi)
        + encode_atheros(None) * 9
        + encode_atheros(csi, mhz=5180)
        + encode_atheros(csi, mac=OTHER_MAC)
    )

    assert [(stream.transmitter, stream.carrier_hz) for stream in decoded.streams] == [
        (MAC, 2437e6),
        (MAC, 5180e6),
        (OTHER_MAC, 2437e6),
    ]
    assert (decoded.counts.skipped, decoded.blocks[0].rssi[0]) == (0, -50)


@pytest.mark.parametrize(
    ("stored", "he", "valid", "edge"),
    [
        (52, False, 48, 26),
        (56, False, 52, 28),
        (114, False, 108, 58),
        (242, False, 234, 122),
        (484, False, 468, 250),
        (242, True, 234, 122),
        (484, True, 468, 244),
        (996, True, 980, 500),
        (1992, True, 1960, 1012),
    ],
)
def test_feitcsi_layouts(stored, he, valid, edge):
    stream = decode_bytes(encode_feitcsi(generate_csi(1, 2, stored), he=he)).single_stream.stream

    assert (stream.shape, stream.subcarriers[-1]) == ((1, 2, valid), edge)
    assert stream.spacing_hz == (78_125 if he else 312_500)


@pytest.mark.parametrize("read", [decode_bytes, lambda record: decode_datagrams([record])])
def test_feitcsi_drops_pilots(read):
    csi = generate_csi(2, 2, 56, limit=30_000)
    packets = read(encode_feitcsi(csi)).single_stream

    assert np.array_equal(packets.csi[0], np.delete(csi, [7, 21, 34, 48], axis=2))
    assert (packets.stream.transmitter, packets.rssi[0]) == (MAC, pytest.approx(-46.99, abs=0.01))


def test_picoscenes_qca9300():
    csi = generate_csi(2, 3, 114, limit=512)
    packets = decode_bytes(encode_picoscenes(csi, clock=77)).single_stream

    assert np.array_equal(packets.csi[0], csi)
    assert (packets.time_us[0], packets.rssi[0]) == (77, -50)
    assert (packets.stream.transmitter, packets.stream.carrier_hz) == (MAC, 5.2e9)


def test_picoscenes_intel_5300_merges_antenna_permutations_into_one_stream():
    csi = generate_csi(1, 2, 30)
    packets = decode_bytes(
        b"".join(encode_picoscenes(csi, device=0x5300, selection=s) for s in (0b0010, 0b1000, 0b0010))
    ).single_stream

    assert packets.stream.antennas == (0, 2)
    assert np.array_equal(packets.csi, [csi[:, ::-1], csi, csi[:, ::-1]])


def test_picoscenes_ax200_uses_mvm_clock_and_drops_pilots():
    csi = generate_csi(2, 2, 56)
    packets = decode_bytes(
        b"".join(encode_picoscenes(csi, clock, 0x2000, version=4, basic_version=3) for clock in (5, 905))
    ).single_stream

    assert packets.time_us.tolist() == [5, 905]
    assert np.array_equal(packets.csi[0], np.delete(csi, [7, 21, 34, 48], axis=2))


@pytest.mark.parametrize(
    ("readings", "elapsed"),
    [
        ([2**32 - 10, 2**32 - 1, 5], [0, 9, 15]),
        ([60_000_000, 60_000_010, 3_000_000, 3_000_010], [0, 10, 10, 20]),
        ([100, 100, 110], [0, 0, 10]),
        ([100, 110, 3_000_000_000, 130], [0, 10, 10, 30]),
        ([100, 110, 90_000_110, 90_000_120], [0, 10, 90_000_010, 90_000_020]),
    ],
    ids=["wrap", "step back", "equal", "outlier", "pause"],
)
def test_timestamps_are_unwrapped_and_outliers_ignored(readings, elapsed):
    data = b"".join(encode_intel(generate_csi(1, 1, 30), reading) for reading in readings)

    for split_offsets in ((), range(0, len(data), 50)):
        times = decode_bytes(data, split_offsets).single_stream.time_us
        assert (times - times[0]).tolist() == elapsed
