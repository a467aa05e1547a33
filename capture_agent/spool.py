"""The on-disk queue that holds each chunk until the server has acknowledged it."""

import errno
import logging
import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self
from uuid import UUID

import msgspec

from capture_agent import chunks
from capture_agent.atomic import TEMPORARY_SUFFIX, write_atomically
from capture_agent.chunks import Chunk
from capture_agent.clock import BOOT_ID
from capture_agent.state import load_state, save_state

logger = logging.getLogger(__name__)

_COMMIT_FILE_NAME = "bookmarks.json"
_DROPPED_FILE_NAME = "dropped.json"
_DISK_BLOCK_BYTES = 4096
_parse_interned_uuid = cache(UUID)


class FileCheckpoint(msgspec.Struct, frozen=True):
    """The read offset in a tailed file."""

    inode: int = msgspec.field(name="inode")
    position: int = msgspec.field(name="position")
    checksum: int = msgspec.field(name="checksum")  # CRC-32 of the bytes that precede `position`


class _CommitRecord(msgspec.Struct, frozen=True):
    """Saving this record atomically commits the staged chunks up to `order`, together with `checkpoints`."""

    boot: UUID = msgspec.field(name="boot")
    order: int = msgspec.field(name="order")
    checkpoints: dict[str, FileCheckpoint] = msgspec.field(name="bookmarks")


@dataclass(frozen=True, slots=True, eq=False)
class SpoolEntry:
    """A spooled chunk's metadata, which its file name encodes."""

    order: int
    boot: UUID
    sequence: int
    packet_count: int
    size_bytes: int

    @property
    def name(self) -> str:
        return f"{self.order:012}_{self.boot}_{self.sequence}_{self.packet_count}"

    @classmethod
    def from_path(cls, path: Path) -> Self:
        order, boot, sequence, packet_count = path.stem.split("_")
        return cls(
            int(order),
            _parse_interned_uuid(boot),
            int(sequence),
            int(packet_count),
            _round_up_to_disk_block(path.stat().st_size),
        )


def _round_up_to_disk_block(size_bytes: int) -> int:
    return -(-size_bytes // _DISK_BLOCK_BYTES) * _DISK_BLOCK_BYTES


class Spool:
    """Thread-safe for one producer and one consumer. Above `limit_bytes`, the oldest chunks are dropped."""

    def __init__(self, directory: Path, limit_bytes: int) -> None:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.directory = directory
        self.chunk_added = threading.Event()
        self.dropped_packets = load_state(directory / _DROPPED_FILE_NAME, int) or 0
        self._limit_bytes = limit_bytes
        self._lock = threading.RLock()
        commit = load_state(directory / _COMMIT_FILE_NAME, _CommitRecord) or _CommitRecord(BOOT_ID, 0, {})
        # A power failure may have reverted later commits, and resuming from a stale checkpoint would duplicate packets.
        self.checkpoints = commit.checkpoints if commit.boot == BOOT_ID else {}
        for temporary_path in directory.glob(f"*{TEMPORARY_SUFFIX}"):
            temporary_path.unlink()
        for staged_path in directory.glob("*.staged"):
            if SpoolEntry.from_path(staged_path).order <= commit.order:
                staged_path.replace(staged_path.with_suffix(".chunk"))
            else:
                staged_path.unlink()
        self._entries = deque(
            sorted(map(SpoolEntry.from_path, directory.glob("*.chunk")), key=lambda entry: entry.order)
        )
        self._last_order = max(commit.order, self._entries[-1].order if self._entries else 0)
        self._total_bytes = sum(entry.size_bytes for entry in self._entries)
        self.packet_count = sum(entry.packet_count for entry in self._entries)

    def get_last_sequences(self) -> dict[UUID, int]:
        """Return the last spooled sequence number of each boot, oldest boot first."""
        with self._lock:
            return {entry.boot: entry.sequence for entry in self._entries}

    def add_chunks(self, new_chunks: Sequence[Chunk], checkpoints: dict[str, FileCheckpoint]) -> None:
        """Store `new_chunks` and `checkpoints` atomically: after a crash, both are stored or neither is."""
        has_advanced = checkpoints != self.checkpoints
        new_entries = [
            entry for chunk in new_chunks if (entry := self._write_chunk(chunk, "staged" if has_advanced else "chunk"))
        ]
        if has_advanced:
            self.checkpoints = checkpoints
            save_state(
                self.directory / _COMMIT_FILE_NAME, _CommitRecord(BOOT_ID, self._last_order, checkpoints), sync=False
            )
            for entry in new_entries:
                self._get_path(entry, "staged").replace(self._get_path(entry))
        with self._lock:
            self._entries += new_entries
            self._total_bytes += sum(entry.size_bytes for entry in new_entries)
            self.packet_count += sum(entry.packet_count for entry in new_entries)
            while self._total_bytes > self._limit_bytes and len(self._entries) > 1:
                self.drop_entry(self._entries[0])
        if new_entries:
            self.chunk_added.set()

    def get_oldest(self, skip_count: int = 0) -> SpoolEntry | None:
        with self._lock:
            return self._entries[skip_count] if skip_count < len(self._entries) else None

    def get_oldest_since(self, boot: UUID, sequence: int) -> SpoolEntry | None:
        oldest_entry = None
        with self._lock:
            for entry in reversed(self._entries):
                if entry.boot != boot or entry.sequence < sequence:
                    break
                oldest_entry = entry
        return oldest_entry

    def read_entry(self, entry: SpoolEntry) -> bytes:
        return self._get_path(entry).read_bytes()

    def remove_entry(self, entry: SpoolEntry) -> bool:
        """Delete the chunk of `entry`. Return False if it was already removed."""
        with self._lock:
            try:
                self._entries.remove(entry)
            except ValueError:
                return False
            self._total_bytes -= entry.size_bytes
            self.packet_count -= entry.packet_count
        self._get_path(entry).unlink(missing_ok=True)
        return True

    def drop_entry(self, entry: SpoolEntry) -> None:
        with self._lock:
            if self.remove_entry(entry):
                self.dropped_packets += entry.packet_count
                save_state(self.directory / _DROPPED_FILE_NAME, self.dropped_packets, sync=False)

    def _write_chunk(self, chunk: Chunk, extension: str) -> SpoolEntry | None:
        body = chunks.encode(chunk)
        self._last_order += 1
        entry = SpoolEntry(
            self._last_order, chunk.boot, chunk.sequence, chunk.packet_count, _round_up_to_disk_block(len(body))
        )
        while True:
            try:
                # Skip fsync while there is no backlog: the chunk is uploaded at once, which reduces SD card wear.
                write_atomically(self._get_path(entry, extension), body, sync=bool(self._entries))
                return entry
            except OSError as error:
                if error.errno == errno.ENOSPC and (oldest := self.get_oldest()):
                    self.drop_entry(oldest)
                    continue
                logger.error("Dropped %d packets, as the spool cannot be written: %s", entry.packet_count, error)
                with self._lock:
                    self.dropped_packets += entry.packet_count
                return None

    def _get_path(self, entry: SpoolEntry, extension: str = "chunk") -> Path:
        return self.directory / f"{entry.name}.{extension}"
