"""ESP32 text with a header of its own, or with host timestamps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.capture_agent.formats.decoding import assert_results_equal, assert_well_formed, decode_bytes
from tests.support.encoders import MAC, UNIX_US, build_esp32_buffer, build_lltf, encode_esp32_row, generate_csi

VALUES = generate_csi(52)
BUFFER = build_esp32_buffer(build_lltf(VALUES))
OFFSETS_US = [0, 20_000, 40_000]
FIELDS = {
    "mac": MAC.upper(),
    "commas": ",".join(map(str, BUFFER)),
    "spaces": " ".join(map(str, BUFFER)),
    "floats": " ".join(str(float(value)) for value in BUFFER),
    "radio": "-52,11,1,7,0,1,1,0,0,0,1,-93,0,6,0",
}
RADIO_NAMES = "rssi,rate,sig_mode,mcs,bw,smoothing,not_sounding,aggr,stbc,fec,sgi,noise,ampdu,channel,secondary_channel"
VALUE_NAMES = ",".join(f"v{index}" for index in range(128))
# By name: the header, the row template, and the first packet's time.
TABLES = {
    "one added column": (
        f"type,id,mac,{RADIO_NAMES},local_timestamp,room,ant,sig_len,rx_state,len,first_word,data",
        'CSI_DATA,1,{mac},{radio},{us},Küche,0,47,0,128,0,"[{commas}]"',
        0,
    ),
    "firmware columns without brackets": (
        f"type,id,mac,{RADIO_NAMES},local_timestamp,ant,sig_len,rx_state,len,first_word,data",
        "CSI_DATA,1,{mac},{radio},{us},0,47,0,128,0,{spaces}",
        0,
    ),
    "reordered": ("Data,MAC,Local Timestamp,Type,Note", '"{commas}",{mac},{us},CSI_DATA,"a, b"', 0),
    "unquoted array": ("rssi,local_timestamp,csi,label", "-52,{us},[{commas}],walk", 0),
    "blank last cell": ("rssi,local_timestamp,csi,label", "-52,{us},{spaces},", 0),
    "semicolons": ("Time (s);RSSI;CSI", "0,{us:06};-52,0;{spaces}", 0),
    "pandas floats": ("time_us,csi", "{us}.0,{floats}", 0),
    "milliseconds": ("timestamp_ms\tcsi_data", "{ms}\t[{commas}]", 0),
    "host and radio clock": ("ts,local_timestamp,len,csi", "18000000000{ms:02},{us},128,{spaces}", UNIX_US),
    "one column per value": (f"Date,{VALUE_NAMES},label", "2027-01-15T08:00:00.{us:06}Z,{commas},still", UNIX_US),
}


def encode_table(header, template):
    rows = [template.format(us=offset, ms=offset // 1000, **FIELDS) for offset in OFFSETS_US]
    return "\n".join(["Hall", header, *rows, ""])


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
def test_columns_come_from_the_header(name, encoding, line_end):
    header, template, start_us = TABLES[name]
    decoded = decode_bytes(encode_table(header, template).replace("\n", line_end).encode(encoding))
    packets = decoded.single_stream

    assert (packets.time_us - start_us).tolist() == OFFSETS_US
    assert np.array_equal(packets.csi[:, 0, 0], [VALUES] * 3)
    assert packets.stream.transmitter == (MAC if "{mac}" in template else "")
    assert (decoded.counts.skipped, decoded.decoder.shared_clock) == (0, start_us > 0)


def test_damaged_rows_are_counted_even_at_the_start():
    header, template, _ = TABLES["one added column"]
    lines = encode_table(header, template).splitlines(keepends=True)
    damaged = [lines[2].replace("Küche,", ""), lines[2].replace(",0,0,0,0,", ",", 1), lines[2][:150] + "\n"]
    counts = decode_bytes("".join([*lines[:2], *damaged, *lines[1:]]).encode()).counts
    assert (counts.records, counts.skipped, counts.first_damaged_line) == (3, 3, 3)


def test_host_time_is_used_although_the_first_row_lacks_it():
    text = encode_table(*TABLES["host and radio clock"][:2]).replace("1800000000000,", "n/a,")
    assert (decode_bytes(text.encode()).single_stream.time_us - UNIX_US).tolist() == OFFSETS_US[1:]


def test_header_that_does_not_fit_the_rows_is_ignored():
    rows = encode_esp32_row(BUFFER) * 3
    assert decode_bytes(b"type,mac,rssi,local_timestamp,data\n" + rows).counts.records == 3


def test_time_column_without_a_unit_is_rejected():
    assert "time with its unit" in decode_bytes(encode_table("time,csi", "{ms},{spaces}").encode()).error


def test_amplitude_columns_are_not_read_as_csi():
    header = "time_ms," + VALUE_NAMES.replace("v", "amp_")
    assert "no CSI" in decode_bytes(encode_table(header, "{ms},{commas}").encode()).error


@pytest.mark.parametrize(
    ("prefix", "start_us"),
    [
        ("1800000000.25,", UNIX_US + 250_000),
        ("7,1800000000250,hall,", UNIX_US + 250_000),
        ("[2027-01-15 08:00:00,250] ", UNIX_US + 250_000),
        ("2027-01-15T03:00:00-05:00\t", UNIX_US),
        ("15.01.2027 13:30:00.000 +05:30 ", UNIX_US),
        ("1/15/2027 1:00:00 PM,", 13 * 3600 * 10**6),
        ("00:00:01.500 -> ", 1_500_000),
    ],
)
def test_leading_host_time_gives_a_shared_clock(prefix, start_us):
    data = b"".join(prefix.encode() + encode_esp32_row(BUFFER, 77 + offset) for offset in OFFSETS_US)
    for split_offsets in ((), range(0, len(data), 61)):
        decoded = decode_bytes(data, split_offsets)
        assert decoded.decoder.shared_clock
        assert (decoded.single_stream.time_us - start_us).tolist() == OFFSETS_US


@pytest.mark.parametrize("prefix", [b"12345,", b"24:01:10:12:34:56,", b"10:12:34:ab:cd:ef "])
def test_other_prefixes_are_no_host_time(prefix):
    assert not decode_bytes(prefix + encode_esp32_row(BUFFER)).decoder.shared_clock


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.sampled_from(sorted(TABLES)), st.integers(0, 2**32))
def test_corrupt_table_decodes_independently_of_splits(name, seed):
    rng, data = np.random.default_rng(seed), bytearray(encode_table(*TABLES[name][:2]).encode())
    for offset in rng.integers(len(data), size=4):
        data[offset : offset + rng.integers(4)] = rng.choice([b"", b",", b"\n", b'"', b"9" * 30, b"\xff", b"-", b"e9"])
    expected = decode_bytes(bytes(data))
    assert_well_formed(expected)
    assert_results_equal(decode_bytes(bytes(data), rng.integers(len(data), size=5)), expected)
