import os

import pytest

from capture_agent.atomic import create_directory_durably, open_atomically, replace_atomically, write_atomically


@pytest.fixture
def synced_inodes(monkeypatch):
    inodes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: inodes.append(os.fstat(descriptor).st_ino))
    return inodes


def get_inodes(*paths):
    return [path.stat().st_ino for path in paths]


def test_write_replaces_the_file_and_syncs_it_before_its_directory(tmp_path, synced_inodes):
    path = tmp_path / "state"
    path.write_bytes(b"old")
    write_atomically(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
    assert list(tmp_path.iterdir()) == [path]
    assert synced_inodes == get_inodes(path, tmp_path)


def test_write_without_sync_skips_fsync(tmp_path, synced_inodes):
    write_atomically(tmp_path / "state", b"new", sync=False)
    assert ((tmp_path / "state").read_bytes(), synced_inodes) == (b"new", [])


def test_interrupted_write_preserves_the_old_file(tmp_path):
    path = tmp_path / "state"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), open_atomically(path) as file:
        file.write(b"partial")
        raise KeyboardInterrupt
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


def test_directory_tree_is_synced_and_renamed(tmp_path, synced_inodes):
    path = tmp_path / "export"
    with replace_atomically(path) as temporary_path:
        temporary_path.mkdir()
        (temporary_path / "file").write_bytes(b"content")
        assert not path.exists() and path.name not in temporary_path.name
    assert synced_inodes == get_inodes(path / "file", path, tmp_path)


def test_incomplete_directory_tree_is_removed(tmp_path):
    with pytest.raises(RuntimeError), replace_atomically(tmp_path / "export") as temporary_path:
        (temporary_path / "nested").mkdir(parents=True)
        raise RuntimeError
    assert not list(tmp_path.iterdir())


def test_each_new_directory_entry_is_synced(tmp_path, synced_inodes):
    create_directory_durably(tmp_path / "a" / "b")
    assert (tmp_path / "a" / "b").is_dir()
    assert synced_inodes == get_inodes(tmp_path, tmp_path / "a")
