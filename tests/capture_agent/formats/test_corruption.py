"""Properties of every format: corruption stays local, and the result does not depend on how the input is split."""

import gzip
import os
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from capture_agent.formats import CaptureError, Decoder, open_capture
from tests.capture_agent.formats.decoding import (
    assert_results_equal,
    assert_well_formed,
    decode_bytes,
    decode_datagrams,
)
from tests.support.encoders import (
    FILES,
    encode_atheros,
    encode_esp32_row,
    encode_espectre,
    encode_feitcsi,
    encode_intel,
    encode_intel_frame,
    encode_nexmon,
    encode_pcap,
    encode_pcap_header,
    encode_picoscenes,
    encode_ruview,
    generate_capture,
    generate_csi,
)

RECORD_COUNT = 8
FUZZ_EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 0))  # for long runs with fresh seeds
fuzz_settings = settings(
    max_examples=FUZZ_EXAMPLES or 25,
    derandomize=not FUZZ_EXAMPLES,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
parametrize_formats = pytest.mark.parametrize("name", FILES)
get_capture = cache(lambda name: generate_capture(name, RECORD_COUNT))


def assert_only_records(decoded, name, expected_indices):
    header, records = get_capture(name)
    expected = decode_bytes(header + b"".join(records)).single_stream
    assert len(expected) == RECORD_COUNT
    assert np.array_equal(decoded.single_stream.csi, expected.csi[expected_indices])
    assert np.array_equal(decoded.single_stream.time_us, expected.time_us[expected_indices])
    assert (decoded.counts.records, decoded.counts.skipped) == (
        len(expected_indices),
        RECORD_COUNT - len(expected_indices),
    )


@parametrize_formats
@pytest.mark.parametrize("bytes_left", [12, 100, -5])
def test_truncation_drops_only_the_last_record(name, bytes_left):
    header, records = get_capture(name)
    assert_only_records(
        decode_bytes(header + b"".join(records[:-1]) + records[-1][:bytes_left]), name, range(RECORD_COUNT - 1)
    )


@parametrize_formats
def test_partial_first_record_is_dropped(name):
    header, records = get_capture(name)
    assert_only_records(decode_bytes(header + b"".join(records)[60:]), name, range(1, RECORD_COUNT))


@parametrize_formats
def test_missing_bytes_drop_only_their_record(name):
    header, records = get_capture(name)
    corrupted = [*records[:3], records[3][:150] + records[3][170:], *records[4:]]
    assert_only_records(decode_bytes(header + b"".join(corrupted)), name, [0, 1, 2, 4, 5, 6, 7])


@parametrize_formats
@pytest.mark.parametrize("corrupt_index", [3, RECORD_COUNT - 1])
def test_corrupt_header_drops_only_its_record(name, corrupt_index):
    header, records = get_capture(name)
    corrupted = [
        b"\xee" * 12 + record[12:] if index == corrupt_index else record for index, record in enumerate(records)
    ]
    assert_only_records(
        decode_bytes(header + b"".join(corrupted)),
        name,
        [index for index in range(RECORD_COUNT) if index != corrupt_index],
    )


@pytest.mark.parametrize("break_offset", [8, 9, 30, 200])
@pytest.mark.parametrize("split", [False, True])
def test_line_break_inside_a_row_drops_only_that_row(break_offset, split):
    header, rows = get_capture("esp-csi")
    first_part = header + b"".join(rows[:3]) + rows[3][:break_offset] + b"\n"
    decoded = decode_bytes(
        first_part + rows[3][break_offset:] + b"".join(rows[4:]), split_offsets=[len(first_part)] * split
    )
    assert_only_records(decoded, "esp-csi", [0, 1, 2, 4, 5, 6, 7])


@parametrize_formats
def test_bytewise_feeding_gives_the_same_result(name):
    header, records = get_capture(name)
    data = header + b"".join(records[:2])
    assert_results_equal(
        decode_bytes(data, split_offsets=[*range(min(120, len(data))), *range(120, len(data), 7)]), decode_bytes(data)
    )


def build_mixed_file(name):
    """Return a capture with non-CSI records, encodings and layouts that `FILES` does not cover."""
    csi, clocks = generate_csi, [5, 2**32 - 9, 20, 10**9, 40, 30]
    if name == "intel-with-frames":
        return b"".join(encode_intel_frame() + encode_intel(csi(1, 1 + t % 3, 30), t) for t in clocks)
    if name == "atheros-big-endian":
        return b"\xff" + b"".join(
            encode_atheros(None, t, ">") * (t % 7) + encode_atheros(csi(1, 1, 114), t, ">") for t in clocks
        )
    if name == "picoscenes-devices":
        variants = [(30, 0x5300, 2, 1), (56, 0x2000, 4, 3)] * 3
        return b"".join(encode_picoscenes(csi(2, 2, k[0]), t, *k[1:]) for k, t in zip(variants, clocks, strict=True))
    if name == "nexmon-frames":
        cells = [encode_nexmon(csi(128), 0, core, stream) for core in (0, 1) for stream in (0, 1)]
        return encode_pcap([*cells, b"chatter", *cells[1:], *cells])
    rows = [
        encode_esp32_row(
            csi(count).real.astype(int), t, layout, tail="" if "64" in layout else f",180000000{t % 10}.25"
        )
        for (count, layout), t in zip(
            [(106, "c5"), (104, "radar-base64"), (512, "c5"), (384, "tool"), (216, "radar"), (52, "c5")],
            clocks,
            strict=True,
        )
    ]
    text = b"I (30) boot: ready\n".join(rows)
    return text.decode().encode("utf-16") if name == "esp32-utf-16" else text


MIXED_FORMATS = [
    "intel-with-frames",
    "atheros-big-endian",
    "picoscenes-devices",
    "nexmon-frames",
    "esp32-mix",
    "esp32-utf-16",
]
build_mixed_file = cache(build_mixed_file)


def mutate_bytes(data, rng, starts=(0,)):
    data = bytearray(data)
    for _ in range(rng.integers(0, 8)):
        # Half of the mutations target record headers.
        offset = int(rng.choice(starts) + rng.integers(130) if rng.random() < 0.5 else rng.integers(len(data) + 1))
        size = int(rng.choice([1, 1, 1, 2, 4, 30, 700, 9000]))
        source = int(rng.integers(len(data) + 1))
        replacements = [
            b"",
            rng.bytes(size),
            bytes([rng.choice([0, 1, 2, 10, 44, 57, 255])]) * size,
            data[source:][:size],
        ]
        data[offset : offset + size * int(rng.random() < 0.8)] = replacements[rng.integers(4)]
    return bytes(data)


@pytest.mark.parametrize("name", [*FILES, *MIXED_FORMATS])
@pytest.mark.slow
@fuzz_settings
@given(seed=st.integers(0, 2**32))
def test_mutated_files_decode_independently_of_splitting(name, seed):
    rng = np.random.default_rng(seed)
    header, records = get_capture(name) if name in FILES else (b"", [build_mixed_file(name)])
    data = mutate_bytes(header + b"".join(records), rng, np.cumsum([0, len(header), *map(len, records)]))
    expected = decode_bytes(data)

    assert_well_formed(expected)
    split = decode_bytes(data, split_offsets=rng.integers(len(data) + 1, size=rng.integers(1, 12)))
    assert_results_equal(split, expected)
    assert split.streamed_count == expected.streamed_count


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.slow
@fuzz_settings
@given(seed=st.integers(0, 2**32))
def test_mutated_archives_are_read_intact_or_rejected(tmp_path, save, seed):
    path, csi = tmp_path / "rx.npz", generate_csi(5, 1, 2, 4)
    save(path, time=np.arange(5), csi=csi)
    path.write_bytes(mutate_bytes(path.read_bytes(), np.random.default_rng(seed)))

    with suppress(CaptureError):
        assert np.array_equal(*[block.csi for block in open_capture(path).blocks()], csi)


@cache
def generate_datagrams(name):
    buffers = [generate_csi(count).real.astype(int) for count in (128, 256, 384, 106, 512, 128)]
    return {
        "ruview": lambda: [encode_ruview(buffer) for buffer in buffers],
        "espectre": lambda: [encode_espectre(buffer) for buffer in buffers],
        "nexmon": lambda: [encode_nexmon(generate_csi(64), 0, index % 2) for index in range(6)],
        "feitcsi": lambda: get_capture("feitcsi")[1],
        "esp32": lambda: get_capture("esp-csi")[1],
    }[name]()


@pytest.mark.parametrize("name", ["ruview", "espectre", "nexmon", "feitcsi", "esp32"])
@pytest.mark.slow
@fuzz_settings
@given(seed=st.integers(0, 2**32))
def test_mutated_datagrams_decode_independently_of_batching(name, seed):
    rng = np.random.default_rng(seed)
    datagrams = [mutate_bytes(data, rng) if rng.random() < 0.5 else data for data in generate_datagrams(name)]
    expected = decode_datagrams(datagrams)

    assert_well_formed(expected)
    assert_results_equal(decode_datagrams(datagrams, split_offsets=rng.integers(len(datagrams), size=3)), expected)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (np.random.default_rng(0).bytes(5000), "unknown format"),
        (bytes(5000), "unknown format"),
        (b"name,size\nhall,12\n", "no CSI in this text"),
        (gzip.compress(b"CSI"), "gzip"),
        (b"MATLAB 5.0 MAT-file", "MATLAB"),
        (encode_atheros(None) * 9, "no CSI in this atheros capture"),
        (encode_pcap([b"chatter"]), "no whole Nexmon datagram"),
        (encode_pcap_header(link_type=127), "link type 127"),
        (b"CSI_DATA,1,2,[3]\n", "4 columns"),
        (encode_esp32_row([1] * 70), "70 values"),
        (encode_feitcsi(generate_csi(1, 1, 100)), "100 subcarriers"),
        (encode_picoscenes(generate_csi(1, 1, 56), version=9), "CSI version 9"),
        (encode_picoscenes(generate_csi(1, 1, 56), basic_version=8), "RxSBasic version 8"),
        (encode_picoscenes(generate_csi(1, 1, 56), frame_version=7), "frame version 7"),
        (encode_picoscenes(generate_csi(1, 1, 56), device=0x1234), "device 0x1234"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_error_for_input_without_csi_names_the_cause(data, cause):
    assert cause in decode_bytes(data).error


def test_decoder_recovers_after_exceeding_the_probe_limit():
    decoder = Decoder()
    with pytest.raises(CaptureError, match="unknown format"):
        decoder.feed(np.random.default_rng(0).bytes(2**20 + 1))

    assert len(decoder.feed(get_capture("esp-csi")[1][0])) == 1
    assert decoder.problem is None
