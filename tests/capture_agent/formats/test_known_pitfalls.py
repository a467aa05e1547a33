"""Regression tests for failure modes known from other CSI tools."""

import numpy as np
import pytest

from capture_agent.formats import Decoder
from capture_agent.health import LinkMonitor, diagnose_link
from tests.capture_agent.formats.decoding import assert_results_equal, decode_bytes, decode_datagrams, run_inspect
from tests.support.encoders import (
    UNIX_US,
    build_esp32_buffer,
    build_lltf,
    build_spectrum,
    encode_atheros,
    encode_esp32_row,
    encode_intel,
    encode_nexmon,
    encode_pcap,
    encode_pcap_header,
    encode_pcap_record,
    encode_ruview,
    encode_udp_packet,
    generate_csi,
    make_symmetric_tones,
)

VALUES = generate_csi(52)
BUFFER = build_esp32_buffer(build_lltf(VALUES))
ROW = encode_esp32_row(BUFFER, layout="tool")
SPECTRUM = generate_csi(64)
LEGACY = make_symmetric_tones(1, 26)


def test_intel_chain_counts_mix_and_absent_antennas_are_missing_not_zero():
    chains = [(2,), (2, 0), (1, 0, 2)]
    streams = decode_bytes(b"".join(encode_intel(generate_csi(1, len(c), 30), antennas=c) for c in chains)).streams

    assert [stream.antennas for stream in streams] == [(2,), (0, 2), (0, 1, 2)]
    assert all(packets.csi.all() for packets in streams.values())


def test_intel_stream_counts_alternate_and_each_share_is_reported(tmp_path):
    summary = run_inspect(tmp_path, b"".join(encode_intel(generate_csi(tx, 3, 30)) for tx in (1, 2, 1, 1)))

    assert [(s["shape"], s["share"]) for s in summary["streams"]] == [([1, 3, 30], 0.75), ([2, 3, 30], 0.25)]


def test_intel_clock_with_its_top_bit_set_is_unsigned_and_unwrapped():
    clocks = [2**31 - 5, 2**31 + 5, 2**32 - 15, 2**32 - 5, 5]
    packets = decode_bytes(b"".join(encode_intel(generate_csi(1, 1, 30), clock) for clock in clocks)).single_stream

    assert packets.time_us.tolist() == [*clocks[:-1], 2**32 + 5]


@pytest.mark.parametrize(("marker", "order"), [(b"", "<"), (b"\0", "<"), (b"", ">"), (b"\xff", ">")])
def test_atheros_byte_order_and_marker_are_detected(marker, order):
    csi = generate_csi(1, 2, 56)
    decoded = decode_bytes(marker + b"".join(encode_atheros(csi, clock, order) for clock in (1, 2, 3)))

    assert np.array_equal(decoded.single_stream.csi, [csi] * 3)
    assert (decoded.single_stream.time_us.tolist(), decoded.counts.skipped) == ([1, 2, 3], 0)


def test_atheros_non_square_shapes_use_the_correct_stride():
    matrices = [generate_csi(*shape, 56, limit=512) for shape in [(2, 3), (3, 3), (3, 2)]]

    for packets, csi in zip(decode_bytes(b"".join(map(encode_atheros, matrices))).blocks, matrices, strict=True):
        assert np.array_equal(packets.csi[0], csi)


def test_nexmon_chip_and_bandwidth_are_read_from_each_packet():
    blocks = decode_bytes(
        encode_pcap([encode_nexmon(generate_csi(bins), chip=0xA6DC) for bins in (64, 128, 256)])
    ).blocks

    assert [block.stream.shape[2] for block in blocks] == [52, 113, 239]
    assert all(block.csi.all() for block in blocks)


def test_nexmon_unknown_chip_is_reported_and_can_be_overridden(tmp_path):
    data = encode_pcap([encode_nexmon(SPECTRUM, chip=0x4321)])

    assert "chip id 0x4321; name the chip with --chip" in decode_bytes(data).error
    assert run_inspect(tmp_path, data, "--chip", "bcm43455c0")["records"] == 1


def test_nexmon_frames_are_assembled_and_incomplete_frames_counted():
    csi = generate_csi(4, 4, 64)
    cells = [encode_nexmon(csi[tx, rx], seq, rx, tx) for seq in range(3) for rx in range(4) for tx in range(4)]
    decoded = decode_bytes(encode_pcap(cells[:21] + cells[22:]))

    assert np.array_equal(decoded.single_stream.csi, [csi[..., LEGACY]] * 2)
    assert (decoded.counts.records, decoded.counts.incomplete_frames) == (47, 1)


def test_nexmon_block_acks_with_sequence_zero_are_kept_or_filtered_by_type():
    data = encode_pcap([encode_nexmon(SPECTRUM, control=control) for control in (0x94, 0x94, 0x88, 0x94)])

    assert [
        len(decode_bytes(data, frame_type=frame_type).single_stream) for frame_type in (None, "control", "data")
    ] == [4, 3, 1]


def test_nexmon_beacons_in_80_mhz_capture_form_a_separate_stream():
    weak_beacon = generate_csi(256)
    weak_beacon[128:192] *= 2
    wide, narrow = decode_bytes(
        encode_pcap([encode_nexmon(generate_csi(256)), encode_nexmon(weak_beacon, control=0x80)])
    ).streams

    assert (len(wide.subcarriers), narrow.subcarriers[-1], len(narrow.subcarriers)) == (239, -70, 50)


@pytest.mark.parametrize(
    ("bins", "invalid_bins"), [(64, [0, 28, 29, 30]), (128, [0, 1, 2, 64]), (256, [0, 1, 2, -122, -121])]
)
def test_nexmon_null_and_overwritten_bins_are_masked(bins, invalid_bins):
    spectrum = generate_csi(bins)
    spectrum[invalid_bins] = 30_000

    assert np.abs(decode_bytes(encode_pcap([encode_nexmon(spectrum)])).single_stream.csi).max() < 150


def test_nexmon_rssi_is_preserved_without_scaling_csi():
    packets = decode_bytes(encode_pcap([encode_nexmon(SPECTRUM, rssi=rssi) for rssi in (-35, -75)])).single_stream

    assert np.array_equal(*packets.csi)
    assert packets.rssi.tolist() == [-35, -75]


def test_nexmon_pcap_is_decoded_incrementally_and_missing_packets_reported():
    decoder = Decoder()
    decoder.feed(encode_pcap_header())
    assert "tcpdump" in decoder.problem

    packets = [
        decoder.feed(encode_pcap_record(encode_udp_packet(encode_nexmon(SPECTRUM)), clock)) for clock in range(4)
    ]
    assert [len(blocks) for blocks in packets] == [0, 0, 1, 1]
    assert decoder.problem is None


def test_stopped_capture_is_reported_as_stalled():
    monitor = LinkMonitor("pi")
    monitor.add_packets(decode_bytes(encode_pcap([encode_nexmon(SPECTRUM)] * 50)).single_stream)
    state, message = diagnose_link(monitor.build_report(UNIX_US + 60_000_000, "stdin"))

    assert state == "silent"
    assert "stalled" in message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_esp32_text_decodes_identically_in_each_encoding(encoding):
    text = "\ufeff" + (ROW * 3).decode().replace("\n", "\r\n")

    assert_results_equal(decode_bytes(text.encode(encoding), split_offsets=[1, 101]), decode_bytes(ROW * 3))


def test_esp32_garbled_bytes_are_skipped_and_a_wrong_baud_rate_is_suggested():
    corrupt_row = ROW[:150] + b"\xfe\xff" + ROW[152:]
    noise = np.random.default_rng(0).bytes(300)

    assert len(decode_bytes(noise + ROW + corrupt_row + ROW).single_stream) == 2
    assert "baud rate" in decode_bytes(ROW + corrupt_row * 20).decoder.problem
    assert "baud rate" in decode_bytes(noise).decoder.problem


def test_esp32_rows_that_lost_bytes_are_counted(tmp_path):
    row = encode_esp32_row(BUFFER)
    summary = run_inspect(tmp_path, row + row[:200] + row[210:] + row[:300] + row + row[:30] + row[40:] + row)

    assert (summary["records"], summary["skipped"]) == (3, 3)


def test_esp32_csi_tool_prints_only_the_legacy_field_of_a_longer_buffer():
    buffer = build_esp32_buffer(build_lltf(VALUES, secondary=1))

    assert np.array_equal(
        decode_bytes(encode_esp32_row(buffer, 0, "tool", secondary=1, length=384)).single_stream.csi[0, 0, 0], VALUES
    )
    assert "damaged" in decode_bytes(encode_esp32_row(buffer, 0, "esp-csi", secondary=1, length=384)).error


def test_esp32_invalid_first_word_is_dropped_from_the_first_field_only():
    wide = build_spectrum(generate_csi(114), make_symmetric_tones(2, 58), 128, fft_order=True)
    rows = encode_esp32_row([127] * 4 + [*BUFFER[4:]], first_word=1)
    rows += encode_esp32_row(build_esp32_buffer(build_lltf(VALUES, 2), wide), secondary=2, first_word=1)
    narrow, wide = decode_bytes(rows).blocks

    assert np.array_equal(narrow.csi[0, 0, 0], np.delete(VALUES, 26))
    assert wide.stream.shape == (1, 1, 114)


def test_esp32_c5_twelve_bit_values_are_recognised():
    values = generate_csi(26, limit=2048)
    message = (np.append(build_esp32_buffer(values), 0) & 0xFFF).astype("<u2")
    packets = decode_bytes(encode_esp32_row(message.view(np.int8), layout="c5")).single_stream

    assert packets.stream.subcarriers == tuple(tone for tone in range(-26, 26, 2) if tone)
    assert np.array_equal(packets.csi[0, 0, 0], np.delete(values, 13))


def test_esp32_c6_order_is_detected_per_packet_from_null_subcarriers():
    good = build_esp32_buffer(build_spectrum(VALUES, LEGACY, 64, fft_order=False))
    corrupt = build_esp32_buffer(generate_csi(64))
    packets = decode_bytes(
        b"".join(encode_esp32_row(buffer, layout="c5") for buffer in (corrupt, good, good))
    ).single_stream

    assert np.array_equal(packets.csi[1:, 0, 0], [VALUES] * 2)


def test_ruview_subcarrier_count_is_sixteen_bits_and_must_fit_the_datagram():
    values = generate_csi(242)
    datagram = encode_ruview(
        build_esp32_buffer(build_spectrum(values, make_symmetric_tones(2, 122), 256, fft_order=False)), rssi=-61
    )
    decoded = decode_datagrams([datagram, datagram[:-2]])

    assert np.array_equal(decoded.single_stream.csi[:, 0, 0], [values])
    assert (decoded.single_stream.rssi[0], decoded.counts.skipped) == (-61, 1)


def test_ruview_non_csi_packets_are_counted_as_other():
    decoded = decode_datagrams([(0xC5110002).to_bytes(4, "little") + bytes(28), encode_ruview(BUFFER)])

    assert (decoded.counts.records, decoded.counts.other, decoded.counts.skipped) == (1, 1, 0)
    assert decoded.decoder.problem is None
