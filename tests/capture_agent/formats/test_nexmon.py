import numpy as np
import pytest

from tests.capture_agent.formats.decoding import decode_bytes, decode_datagrams
from tests.support.encoders import (
    MAC,
    UNIX_US,
    encode_nexmon,
    encode_pcap,
    encode_pcap_header,
    encode_pcap_record,
    encode_pcapng_block,
    encode_pcapng_header,
    encode_pcapng_record,
    encode_udp_packet,
    generate_csi,
    make_symmetric_tones,
)

SPECTRUM = generate_csi(64)
LEGACY = make_symmetric_tones(1, 26)


@pytest.mark.parametrize(
    ("chip", "exponent"), [(0x0001, 0), (0x0065, 0), (0xA6DC, 0), (0x0003, -16), (0xDEAD, 15), (0x006A, -32)]
)
def test_values_of_each_chip(chip, exponent):
    packets = decode_bytes(encode_pcap([encode_nexmon(SPECTRUM, chip=chip, exponent=exponent)])).single_stream

    assert np.array_equal(packets.csi[0, 0, 0], SPECTRUM[LEGACY] * 2.0**exponent)
    assert (packets.stream.transmitter, packets.stream.carrier_hz, packets.rssi[0]) == (MAC, 5210e6, -50)


def generate_containers():
    def encode_packets(link_header_size):
        return [
            encode_udp_packet(encode_nexmon(SPECTRUM), link=link_header_size),
            encode_udp_packet(b"", port=53, link=link_header_size),
        ]

    for order in "<>":
        for nanoseconds, link_type, link_header_size in [
            (False, 1, 14),
            (True, 113, 16),
            (False, 276, 20),
            (False, 101, 0),
        ]:
            records = [
                encode_pcap_record(p, t, order, nanoseconds) for t in (7, 19) for p in encode_packets(link_header_size)
            ]
            yield encode_pcap_header(order, nanoseconds, link_type) + b"".join(records)
        records = [encode_pcapng_record(p, t, order) for t in (7, 19) for p in encode_packets(14)]
        yield encode_pcapng_header(order) + b"".join(records) + encode_pcapng_block(5, bytes(12), order)
    yield b"".join(encode_pcap_header() + encode_pcap_record(encode_packets(14)[0] + bytes(4), t) for t in (7, 19))


@pytest.mark.parametrize("data", list(generate_containers()), ids=lambda _: "")
def test_containers_with_other_traffic(data):
    decoded = decode_bytes(data)

    assert (decoded.single_stream.time_us - UNIX_US).tolist() == [7, 19]
    assert (decoded.counts.skipped, decoded.decoder.shared_clock) == (0, True)


def test_the_old_header_has_no_rssi():
    assert np.isnan(decode_bytes(encode_pcap([encode_nexmon(SPECTRUM, rssi=None)])).single_stream.rssi[0])


def test_swapped_core_and_stream_bytes():
    first, second = (encode_nexmon(SPECTRUM, core=core) for core in (0, 1))
    swapped = second[:12] + second[12:14][::-1] + second[14:]

    assert decode_bytes(encode_pcap([first, swapped])).single_stream.stream.shape == (1, 2, 52)


def test_frames_resynchronise_after_loss_with_constant_sequence_number():
    cells = [encode_nexmon(SPECTRUM * (1 + index // 3), stream=index % 3) for index in range(12)]
    decoded = decode_datagrams(cells[:3] + cells[4:])

    assert np.array_equal(decoded.single_stream.csi[:, :, 0, -1] / SPECTRUM[26], [[1] * 3, [3] * 3, [4] * 3])
    assert decoded.counts.incomplete_frames == 1


@pytest.mark.parametrize(
    ("occupied", "control", "tones"),
    [
        (range(-128, 128), 0x88, [t for t in make_symmetric_tones(2, 122) if t not in (2, -122, -121)]),
        (range(0, 128), 0x88, [64 + t for t in make_symmetric_tones(2, 58)]),
        (range(-64, 0), 0x88, [-32 + t for t in LEGACY]),
        (range(0, 128), 0x94, [centre + t for centre in (32, 96) for t in LEGACY]),
    ],
    ids=["80", "40", "20", "control frame"],
)
def test_subcarriers_are_limited_to_the_occupied_band(occupied, control, tones):
    spectrum = generate_csi(256, limit=8)
    spectrum[occupied] *= 20
    packets = decode_bytes(encode_pcap([encode_nexmon(spectrum, control=control)])).single_stream

    assert list(packets.stream.subcarriers) == tones
    assert np.array_equal(packets.csi[0, 0, 0], spectrum[tones])
