import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from capture_agent.formats import get_datagram_receiver_id
from capture_agent.formats.decimals import parse_fields, parse_lists
from tests.capture_agent.formats.decoding import assert_results_equal, decode_bytes, decode_datagrams
from tests.support.encoders import (
    MAC,
    UNIX_US,
    build_esp32_buffer,
    build_lltf,
    build_spectrum,
    encode_esp32_row,
    encode_espectre,
    encode_ruview,
    generate_csi,
    make_symmetric_tones,
)

LEGACY = make_symmetric_tones(1, 26)
HT20 = make_symmetric_tones(1, 28)
HT40 = make_symmetric_tones(2, 58)
HE20 = make_symmetric_tones(2, 122)
VALUES = generate_csi(52)
BUFFER = build_esp32_buffer(build_lltf(VALUES))
HT40_VALUES = generate_csi(114)
HT20_FIELD = build_spectrum(generate_csi(56), HT20, 64, fft_order=True)
HT40_BUFFER = build_esp32_buffer(
    build_lltf(VALUES, secondary=1), build_spectrum(HT40_VALUES, HT40, 128, fft_order=True)
)


def get_values_by_tone(packets):
    return dict(zip(packets.stream.subcarriers, packets.csi[0, 0, 0].tolist(), strict=True))


def map_tones(tones, values, without=None):
    return {tone: value for tone, value in zip(tones, values, strict=True) if tone != without}


@pytest.mark.parametrize("secondary", [0, 1, 2])
@pytest.mark.parametrize("layout", ["tool", "esp-csi", "radar", "old-radar", "radar-base64"])
def test_each_row_layout_is_decoded(layout, secondary):
    buffer = build_esp32_buffer(build_lltf(VALUES, secondary))
    if "radar" in layout:
        buffer = buffer[buffer != 0]
    packets = decode_bytes(encode_esp32_row(buffer, 2**32 - 5, layout, secondary=secondary)).single_stream

    assert get_values_by_tone(packets) == map_tones(
        LEGACY, VALUES, without=None if secondary or layout == "esp-csi" else 1
    )
    assert (packets.stream.transmitter, packets.stream.carrier_hz) == (MAC, 2437e6)
    assert (packets.time_us[0], packets.rssi[0]) == (2**32 - 5, -52)


def test_all_20_mhz_packets_share_one_stream():
    rows = [encode_esp32_row(build_esp32_buffer(build_lltf(VALUES), *[HT20_FIELD] * fields)) for fields in (0, 1, 2, 0)]

    assert np.array_equal(decode_bytes(b"".join(rows)).single_stream.csi[:, 0, 0], [VALUES] * 4)


def test_40_mhz_packets_use_the_ht_field():
    assert get_values_by_tone(decode_bytes(encode_esp32_row(HT40_BUFFER, secondary=1)).single_stream) == map_tones(
        HT40, HT40_VALUES
    )


@pytest.mark.parametrize("fft_order", [False, True])
@pytest.mark.parametrize(
    ("bins", "tones", "fields"),
    [(53, LEGACY, 1), (57, HT20, 1), (57, HT20, 2), (117, HT40, 1), (245, HE20, 1), (128, HT40, 1), (256, HE20, 1)],
    ids=lambda value: "" if isinstance(value, list) else value,
)
def test_c5_and_c6_in_either_order(bins, tones, fields, fft_order):
    values = generate_csi(len(tones), limit=3000)  # newer firmware prints values multiplied by the gain
    packets = decode_bytes(
        encode_esp32_row(build_esp32_buffer(*[build_spectrum(values, tones, bins, fft_order)] * fields), layout="c5")
    ).single_stream

    assert get_values_by_tone(packets) == map_tones(tones, values)
    assert packets.stream.spacing_hz == (78_125 if tones is HE20 else 312_500)


ROWS = b"".join(encode_esp32_row(BUFFER, clock, "tool") for clock in (10, 20, 30))
TEXT_VARIANTS = {
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "doubled carriage returns": lambda text: text.replace("\n", "\r\r\n"),
    "old mac line ends": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "no final line end": str.rstrip,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "pandas floats": lambda text: text.replace("-52,", "-52.0,").replace(",128,", ",128.0,"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "a space after the marker": lambda text: text.replace("CSI_DATA", "CSI_DATA "),
    "every field quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "header with an old mac line end": lambda text: "type,len,CSI_DATA\r" + text,
    "title, header and empty rows": lambda text: "Hall,,\n\ntype,len,CSI_DATA\n" + text.replace("\n", ",,\n,,,\n"),
    "index column": lambda text: text.replace("CSI_DATA", "5,CSI_DATA"),
    "console noise": lambda text: text.replace("CSI_DATA", "\x1b[0;32mI (52) wifi: [up]\x1b[0m\ncsi> \x1b[6nCSI_DATA"),
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_text_variants_decode_identically(variant):
    decoded = decode_bytes(TEXT_VARIANTS[variant](ROWS.decode()).encode())
    decoded.counts.other = 0

    assert_results_equal(decoded, decode_bytes(ROWS))


@pytest.mark.parametrize("split_offsets", [(), range(0, 1500, 50)])
def test_error_names_the_first_corrupt_line(split_offsets):
    rounded = b"Hall\n\n" + ROWS.replace(b",-52,", b",-5.2E+01,")
    assert "3 of 3 records are damaged, the first in line 3;" in decode_bytes(rounded, split_offsets).error


def test_reordered_columns_are_rejected():
    marker_last = ROWS.replace(b"CSI_DATA,", b"").replace(b"\n", b",CSI_DATA\n")
    assert "firmware's order" in decode_bytes(marker_last).error


def test_host_timestamps_give_a_shared_clock_across_resets():
    timestamps = [(100, "1800000000.5"), (10_100, "1800000000.7000001"), (50, "1800000030"), (10_050, "1800000030.2")]
    decoded = decode_bytes(
        b"".join(encode_esp32_row(BUFFER, clock, "tool", tail=f",{host}") for clock, host in timestamps)
    )

    assert decoded.decoder.shared_clock
    assert (decoded.single_stream.time_us - UNIX_US).tolist() == [500_000, 510_000, 30_000_000, 30_010_000]


def test_row_is_emitted_at_its_line_end():
    assert len(decode_bytes(b"").decoder.feed(encode_esp32_row(BUFFER))) == 1


def test_decimal_fields():
    fields = [b"4294967295", b" -52", b"0", b"", b"1 2", b"--1", b"1.5", b"1-", b"1" * 13]
    sizes = np.array([len(field) for field in fields])
    ends = 12 + np.cumsum(sizes + 1)
    values, is_valid = parse_fields(np.frombuffer(b",".join([b"9" * 12, *fields]), np.uint8), ends - sizes, ends)

    assert values[is_valid].tolist() == [4294967295, -52, 0]


def parse_joined_lists(lists):
    sizes = np.array([len(text) for text in lists])
    return parse_lists(b"".join(lists) + b"]", np.cumsum(sizes) - sizes, np.cumsum(sizes))


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.lists(st.integers(-9999, 9999), max_size=9), min_size=1, max_size=5), st.sampled_from([",", " ", ", "])
)
def test_decimal_lists(lists, separator):
    values, counts = parse_joined_lists([separator.join(map(str, numbers)).encode() for numbers in lists])

    assert [part.tolist() for part in np.split(values, np.cumsum(counts)[:-1])] == lists


@pytest.mark.parametrize("text", [b"1,2-3", b"1,--2", b"1,-", b"1,12345", b"x1,2", b"1.5", b"1,2\xff"])
def test_malformed_list_does_not_affect_other_lists(text):
    assert [array.tolist() for array in parse_joined_lists([b"1,2", text, b"3"])] == [[1, 2, 3], [2, 0, 1]]


@pytest.mark.parametrize("encode", [encode_ruview, encode_espectre])
@pytest.mark.parametrize(
    ("buffer", "values"),
    [
        (BUFFER, map_tones(LEGACY, VALUES, without=1)),
        (build_esp32_buffer(build_lltf(VALUES, secondary=1)), map_tones(LEGACY, VALUES)),
        (build_esp32_buffer(build_lltf(VALUES), HT20_FIELD), map_tones(LEGACY, VALUES, without=1)),
        (build_esp32_buffer(build_lltf(VALUES), HT20_FIELD, HT20_FIELD), map_tones(LEGACY, VALUES, without=1)),
        (HT40_BUFFER, map_tones(HT40, HT40_VALUES)),
        (build_esp32_buffer(build_spectrum(HT40_VALUES, HT40, 128, fft_order=False)), map_tones(HT40, HT40_VALUES)),
    ],
    ids=["legacy", "secondary channel", "ht20", "stbc", "ht40", "c6 ht40"],
)
def test_datagram_layout_is_detected_from_null_subcarriers(encode, buffer, values):
    packets = decode_datagrams([encode(buffer)] * 2).single_stream

    assert get_values_by_tone(packets) == values
    assert packets.time_us.tolist() == [0, 10_000]


def test_ruview_header_gives_node_id_and_antenna_count():
    datagram = encode_ruview(np.tile(BUFFER, 2), node=7, antennas=2)

    assert decode_datagrams([datagram]).single_stream.stream.shape == (1, 2, 51)
    assert (get_datagram_receiver_id(datagram), get_datagram_receiver_id(encode_espectre(BUFFER))) == ("ruview-7", None)


def test_older_espectre_header_is_rejected():
    assert "unknown version" in decode_datagrams([b"SC\x09\x40" + encode_espectre(BUFFER)[7:]]).error


def test_text_rows_in_datagrams_are_timed_by_arrival():
    assert decode_datagrams(
        [ROWS, b"hello", encode_esp32_row(BUFFER, layout="tool")[:-1]]
    ).single_stream.time_us.tolist() == [
        *[0] * 3,
        20_000,
    ]
