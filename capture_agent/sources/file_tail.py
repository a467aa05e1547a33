"""Tails a log file, across rotation by renaming or truncation."""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from capture_agent.chunks import Block
from capture_agent.clock import get_uptime_us
from capture_agent.formats import Decoder
from capture_agent.receiver import DecoderFactory, Receiver
from capture_agent.sources.base import Source
from capture_agent.spool import FileCheckpoint

_BACKLOG_READ_BYTES = 2**20
_MAX_POLL_BYTES = 16 * 2**20
_CONTEXT_BYTES = 2**18  # several of the largest records
_CHECKSUM_BYTES = 1024
_EMPTY_CHECKPOINT = FileCheckpoint(inode=0, position=0, checksum=0)


class FileTailSource(Source):
    def __init__(self, path: Path, decoder_factory: DecoderFactory = Decoder) -> None:
        self._path = path.absolute()
        self._receiver = Receiver(f"file:{self._path}", str(self._path), decoder_factory)
        self._file: BinaryIO | None = None
        self._checkpoint = _EMPTY_CHECKPOINT

    def read_backlog(self, checkpoints: dict[str, FileCheckpoint]) -> Iterator[list[Block]]:
        """Without a checkpoint, skip the file's existing content, because its age is unknown."""
        checkpoint = checkpoints.get(str(self._path))
        if (
            checkpoint
            and (rotated_path := self._find_rotated_file(checkpoint.inode))
            and self._open_file(rotated_path)
            and self._is_checkpoint_valid(checkpoint)
        ):
            yield from self._read_backlog_from(checkpoint.position)
            last_blocks = self._receiver.flush()
            self._close_file()
            yield last_blocks
        if self._open_file(self._path):
            yield from self._read_backlog_from(
                self._get_stat().st_size
                if checkpoint is None
                else checkpoint.position * self._is_checkpoint_valid(checkpoint)
            )

    def poll_blocks(self) -> list[Block]:
        if self._file is None and not self._open_file(self._path):
            return []
        blocks = []
        if not self._is_checkpoint_valid(self._checkpoint):  # truncated, and possibly rewritten
            blocks += self._receiver.flush()
            self._set_position(0)
        # Check before reading, so that no write to the old file follows its last read.
        is_replaced = self._is_replaced()
        data = self._read_next(_MAX_POLL_BYTES)
        blocks += self._receiver.feed(data, get_uptime_us())
        if is_replaced and len(data) < _MAX_POLL_BYTES:
            blocks += self._receiver.flush()
            self._close_file()
            blocks += self.poll_blocks()
        return blocks

    def close(self) -> list[Block]:
        """An incomplete last record is left for the next run."""
        blocks = self.poll_blocks()
        if self._file:
            self._file.close()
        return blocks

    def get_receivers(self) -> list[Receiver]:
        return [self._receiver]

    def get_checkpoints(self) -> dict[str, FileCheckpoint]:
        return {str(self._path): self._checkpoint}

    def _read_backlog_from(self, start: int) -> Iterator[list[Block]]:
        """Read in two passes. The first finds the last packet, whose time is the file's mtime."""
        stat = self._get_stat()
        last_us = None
        self._seek_decoder(start)
        for data in self._read_until(stat.st_size):
            last_us = self._receiver.skip_bytes(data) or last_us
        if last_us is not None:
            self._seek_decoder(start)
            age_us = max(0, time.time_ns() - stat.st_mtime_ns) // 1000
            self._receiver.clock.update_offset(last_us, get_uptime_us() - age_us)
            for data in self._read_until(stat.st_size):
                yield self._receiver.feed(data, None)

    def _seek_decoder(self, position: int) -> None:
        """Restore the decoder's state at `position` by feeding it the file's header and the preceding records."""
        self._receiver.reset()
        head_end = min(position, _CONTEXT_BYTES)
        tail_start = max(head_end, (position // _CONTEXT_BYTES - 1) * _CONTEXT_BYTES)
        self._receiver.skip_bytes(self._read_range(0, head_end))
        self._receiver.skip_bytes(self._read_range(tail_start, position))
        self._set_position(position)

    def _read_until(self, end: int) -> Iterator[bytes]:
        while data := self._read_next(min(_BACKLOG_READ_BYTES, end - self._checkpoint.position)):
            yield data

    def _read_next(self, max_bytes: int) -> bytes:
        start = self._checkpoint.position
        data = self._read_range(start, min(start + max_bytes, self._get_stat().st_size))
        self._set_position(start + len(data))
        return data

    def _set_position(self, position: int) -> None:
        self._checkpoint = self._create_checkpoint(position)

    def _is_checkpoint_valid(self, checkpoint: FileCheckpoint) -> bool:
        return self._create_checkpoint(checkpoint.position) == checkpoint

    def _create_checkpoint(self, position: int) -> FileCheckpoint:
        preceding_bytes = self._read_range(max(0, position - _CHECKSUM_BYTES), position)
        return FileCheckpoint(self._get_stat().st_ino, position, zlib.crc32(preceding_bytes))

    def _read_range(self, start: int, end: int) -> bytes:
        assert self._file
        self._file.seek(start)
        return self._file.read(max(0, end - start))

    def _get_stat(self) -> os.stat_result:
        assert self._file
        return os.fstat(self._file.fileno())

    def _is_replaced(self) -> bool:
        """Return whether the path names another, non-empty file, so that the writer has left the open one."""
        with suppress(OSError):
            path_stat = self._path.stat()
            return path_stat.st_ino != self._checkpoint.inode and path_stat.st_size > 0
        return False

    def _find_rotated_file(self, inode: int) -> Path | None:
        with suppress(OSError), os.scandir(self._path.parent) as entries:
            return next(
                (Path(entry) for entry in entries if entry.inode() == inode and Path(entry) != self._path), None
            )
        return None

    def _open_file(self, path: Path) -> bool:
        self._close_file()
        if not path.is_file():
            self._receiver.source_problem = f"There is no file {path}. Start the program that writes it."
            return False
        try:
            self._file = path.open("rb", buffering=0)
        except OSError as error:
            self._receiver.source_problem = f"Cannot read {path}: {error.strerror}."
            return False
        self._receiver.source_problem = ""
        self._set_position(0)
        return True

    def _close_file(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._checkpoint = None, _EMPTY_CHECKPOINT
