import errno
from pathlib import Path
from uuid import uuid4

import pytest

from capture_agent import chunks
from capture_agent import spool as spool_module
from capture_agent.chunks import Chunk
from capture_agent.clock import BOOT_ID
from capture_agent.spool import FileCheckpoint, Spool
from tests.support.radios import make_packets

LIMIT_BYTES = 10**6
OLD_CHECKPOINTS = {"log": FileCheckpoint(1, 100, 0)}
NEW_CHECKPOINTS = {"log": FileCheckpoint(1, 200, 0)}


class KilledError(BaseException):
    pass


def make_chunk(sequence):
    return Chunk(BOOT_ID, sequence, [("a", make_packets(range(10)))])


def read_sequences(spool):
    sequence_numbers = []
    while entry := spool.get_oldest(len(sequence_numbers)):
        sequence_numbers.append(chunks.decode(spool.read_entry(entry)).sequence)
    return sequence_numbers


def test_chunks_persist_until_removed(tmp_path):
    first = Spool(tmp_path, LIMIT_BYTES)
    first.add_chunks([make_chunk(1), make_chunk(2), make_chunk(3)], {})
    first.remove_entry(first.get_oldest(1))
    second = Spool(tmp_path, LIMIT_BYTES)
    second.add_chunks([make_chunk(4)], {})
    assert (read_sequences(second), second.packet_count, second.get_last_sequences()) == ([1, 3, 4], 30, {BOOT_ID: 4})


def test_full_spool_drops_oldest_chunks_and_persists_the_count(tmp_path):
    spool = Spool(tmp_path, 3 * 4096)
    for sequence in range(5):
        spool.add_chunks([make_chunk(sequence)], {})
    reopened = Spool(tmp_path, 3 * 4096)
    assert (read_sequences(reopened), reopened.dropped_packets) == ([2, 3, 4], 20)


def test_enospc_drops_the_oldest_chunk(tmp_path, monkeypatch):
    spool, write = Spool(tmp_path, LIMIT_BYTES), spool_module.write_atomically

    def write_until_disk_full(path, content, **options):
        if len(list(tmp_path.glob("*.chunk"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content, **options)

    monkeypatch.setattr(spool_module, "write_atomically", write_until_disk_full)
    for sequence in range(3):
        spool.add_chunks([make_chunk(sequence)], {})
    assert (read_sequences(spool), spool.dropped_packets) == ([1, 2], 10)


@pytest.mark.parametrize("rename_count", range(5))
def test_chunks_and_checkpoints_commit_atomically(tmp_path, monkeypatch, rename_count):
    spool, replace, remaining_renames = Spool(tmp_path, LIMIT_BYTES), Path.replace, iter(range(rename_count))
    spool.add_chunks([make_chunk(1)], OLD_CHECKPOINTS)

    def replace_until_killed(path, target):
        if next(remaining_renames, None) is None:
            raise KilledError
        return replace(path, target)

    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr(Path, "replace", replace_until_killed)
        spool.add_chunks([make_chunk(2), make_chunk(3)], NEW_CHECKPOINTS)
    reopened = Spool(tmp_path, LIMIT_BYTES)
    assert (read_sequences(reopened), reopened.checkpoints) == (
        ([1, 2, 3], NEW_CHECKPOINTS) if rename_count > 2 else ([1], OLD_CHECKPOINTS)
    )


def test_checkpoints_are_discarded_after_reboot(tmp_path, monkeypatch):
    Spool(tmp_path, LIMIT_BYTES).add_chunks([make_chunk(1)], OLD_CHECKPOINTS)
    monkeypatch.setattr(spool_module, "BOOT_ID", uuid4())
    reopened = Spool(tmp_path, LIMIT_BYTES)
    assert (read_sequences(reopened), reopened.checkpoints) == ([1], {})
