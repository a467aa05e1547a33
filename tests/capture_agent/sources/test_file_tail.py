import os
import random
import time
from itertools import pairwise

import numpy as np
import pytest

from capture_agent.clock import get_uptime_us
from capture_agent.formats import open_capture
from capture_agent.sources import FileTailSource, file_tail
from tests.support import encoders
from tests.support.radios import encode_rows, extract_packet_numbers


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "csi.log"


def append_bytes(path, data):
    with path.open("ab") as file:
        file.write(data)


def start_source(path, previous_source=None):
    """Return a source that resumes from the checkpoints of `previous_source`, and its backlog."""
    source = FileTailSource(path)
    return source, [
        block
        for blocks in source.read_backlog(previous_source.get_checkpoints() if previous_source else {})
        for block in blocks
    ]


def test_existing_content_is_skipped_and_partial_row_is_buffered(log_path):
    data = encode_rows(range(10))
    append_bytes(log_path, data[: len(data) // 2 + 40])
    source, backlog = start_source(log_path)
    assert not backlog and not source.poll_blocks()
    append_bytes(log_path, data[len(data) // 2 + 40 :])
    assert extract_packet_numbers(source.poll_blocks()) == [5, 6, 7, 8, 9]
    assert source.get_receivers()[0].build_report().skipped == 0


def test_file_created_later_is_read_from_offset_zero(log_path):
    source, _ = start_source(log_path)
    assert "There is no file" in source.get_receivers()[0].build_report().problem
    append_bytes(log_path, encode_rows(range(3)))
    assert extract_packet_numbers(source.poll_blocks()) == [0, 1, 2]


def test_rotation_by_rename_loses_no_packets(log_path):
    source, _ = start_source(log_path)
    append_bytes(log_path, encode_rows([0, 1]))
    blocks = source.poll_blocks()
    rotated_path = log_path.rename(log_path.with_suffix(".1"))
    log_path.touch()
    blocks += source.poll_blocks()
    append_bytes(rotated_path, encode_rows([2, 3]))
    append_bytes(log_path, encode_rows([4, 5]))
    assert extract_packet_numbers(blocks + source.poll_blocks()) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("row_count", [1, 2, 9])
def test_truncation_is_detected_after_rewrite(log_path, row_count):
    source, _ = start_source(log_path)
    append_bytes(log_path, encode_rows([0, 1]))
    source.poll_blocks()
    log_path.write_bytes(encode_rows(range(2, 2 + row_count)))
    assert extract_packet_numbers(source.poll_blocks()) == list(range(2, 2 + row_count))


def test_backlog_of_rotated_file_is_timed_by_mtime(log_path):
    first, _ = start_source(log_path)
    append_bytes(log_path, encode_rows([0, 1]))
    first.close()
    append_bytes(log_path, encode_rows([2, 3]))
    os.utime(log_path.rename(log_path.with_suffix(".1")), (time.time() - 600,) * 2)
    append_bytes(log_path, encode_rows([4, 5]))
    _, backlog = start_source(log_path, first)
    assert extract_packet_numbers(backlog) == [2, 3, 4, 5]
    ages_s = (get_uptime_us() - np.concatenate([block.time_us for _, block in backlog])) / 1e6
    assert ages_s == pytest.approx([600, 600, 0, 0], abs=20)
    assert ages_s[0] - ages_s[1] == pytest.approx(0.01)


@pytest.mark.parametrize("name", encoders.FILES)
def test_restart_at_any_offset_delivers_each_packet_once(log_path, name, monkeypatch):
    monkeypatch.setattr(file_tail, "_CONTEXT_BYTES", 2**13)
    header, encode_record = encoders.FILES[name]
    data = header + b"".join(encode_record(index, 10_000 * index + 3 * 10**6 * (index // 3)) for index in range(90))
    split_offsets = [0, *sorted(random.Random(name).sample(range(len(data)), 24)), len(data)]
    source, blocks = start_source(log_path)
    for index, (start, end) in enumerate(pairwise(split_offsets)):
        append_bytes(log_path, data[start:end])
        if index % 3 == 2:
            source, backlog = start_source(log_path, source)
            blocks += backlog
        else:
            blocks += source.poll_blocks()
    blocks += source.get_receivers()[0].flush()
    expected_csi = np.concatenate([block.csi for block in open_capture(log_path).blocks()])
    assert np.array_equal(np.concatenate([block.csi for _, block in blocks]), expected_csi)
