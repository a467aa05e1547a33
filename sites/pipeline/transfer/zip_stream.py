"""Streaming zip writer."""

import io
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

READ_BLOCK_BYTES = 2**20
COMPRESSED_SUFFIXES = (".npz", ".zip")


class _WriteBuffer(io.RawIOBase):
    """An unseekable sink, which makes zipfile write each member's size in a trailing data descriptor."""

    def __init__(self) -> None:
        self._blocks: list[bytes] = []

    def write(self, data: Any) -> int:
        self._blocks.append(bytes(data))
        return len(data)

    def take_bytes(self) -> bytes:
        blocks, self._blocks = self._blocks, []
        return b"".join(blocks)


def stream_zip(files: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    buffer = _WriteBuffer()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, blocks in files:
            entry = zipfile.ZipInfo(name, time.localtime()[:6])
            entry.compress_type = zipfile.ZIP_DEFLATED
            if name.endswith(COMPRESSED_SUFFIXES):  # some unzip tools reject ZIP_STORED with a data descriptor
                entry.compress_level = 0
            with archive.open(entry, "w", force_zip64=True) as member:
                for block in blocks:
                    member.write(block)
                    yield buffer.take_bytes()
    yield buffer.take_bytes()


def iter_file_blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(READ_BLOCK_BYTES):
            yield block
