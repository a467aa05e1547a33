"""Atomic writes: a crash leaves either the old content at a path or the complete new content.

Content goes to a temporary sibling, which is then renamed over the target. With `sync`, the content and the rename are
flushed with fsync, so they also survive a power failure.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

TEMPORARY_SUFFIX = ".unfinished"


@contextmanager
def replace_atomically(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield an unused path at which to create a file or a directory tree, and rename it to `path` on success."""
    # The name omits `path.name`, so that a consumer that scans the directory for a substring of it never matches.
    temporary_path = path.parent / f".{uuid4().hex}{TEMPORARY_SUFFIX}"
    try:
        yield temporary_path
        if sync:
            for written_path in [*temporary_path.rglob("*"), temporary_path]:
                _sync_path(written_path)
        temporary_path.replace(path)
    except BaseException:
        if temporary_path.is_dir():
            shutil.rmtree(temporary_path)
        else:
            temporary_path.unlink(missing_ok=True)
        raise
    if sync:
        _sync_path(path.parent)


@contextmanager
def open_atomically(path: Path, *, permissions: int = 0o600, sync: bool = True) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` on success. The umask applies to `permissions`."""
    with (
        replace_atomically(path, sync=sync) as temporary_path,
        open(temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, permissions)) as file,
    ):
        yield file


def write_atomically(path: Path, content: bytes, *, permissions: int = 0o600, sync: bool = True) -> None:
    with open_atomically(path, permissions=permissions, sync=sync) as file:
        file.write(content)


def create_directory_durably(directory: Path) -> None:
    """Create `directory` and its missing parents, and fsync each new directory entry."""
    if not directory.is_dir():
        create_directory_durably(directory.parent)
        directory.mkdir(exist_ok=True)
        _sync_path(directory.parent)


def _sync_path(path: Path) -> None:
    is_directory = path.is_dir()
    if is_directory and os.name != "posix":  # Windows cannot open a directory
        return
    descriptor = os.open(path, os.O_RDONLY if is_directory else os.O_WRONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
