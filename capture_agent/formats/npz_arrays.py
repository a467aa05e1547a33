"""Reads the arrays of a NumPy archive in bounded memory."""

import math
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from capture_agent.formats.records import CaptureError

MAX_UNSTREAMED_BYTES = 1 << 27


def has_array(archive: zipfile.ZipFile, name: str) -> bool:
    return f"{name}.npy" in archive.namelist()


class ArrayReader:
    """An array in an archive, read along its first axis."""

    def __init__(self, archive: zipfile.ZipFile, name: str, dtype_kinds: str) -> None:
        if not has_array(archive, name):
            raise CaptureError(f"the archive has no array named '{name}'; unpack a zip, or save a spreadsheet as CSV")
        self._name = name
        self._file = archive.open(f"{name}.npy")
        read_header = npy.read_array_header_1_0 if npy.read_magic(self._file) == (1, 0) else npy.read_array_header_2_0
        self.shape, fortran_order, self.dtype = read_header(self._file)
        if self.dtype.kind not in dtype_kinds or min(self.shape, default=0) < 0:
            raise CaptureError(f"'{name}' cannot hold values of type {self.dtype}")
        # Fortran order, as MATLAB writes it, interleaves the packets, so the array cannot be streamed.
        self._unread_rows = self.read_all("F") if fortran_order else None

    def read_all(self, order: Any = "C") -> NDArray[Any]:
        if math.prod(self.shape) * self.dtype.itemsize > MAX_UNSTREAMED_BYTES:
            raise CaptureError(f"'{self._name}' is too large to read in one piece; save it with np.ascontiguousarray")
        return self._read_values(math.prod(self.shape)).reshape(self.shape, order=order)

    def read_rows(self, count: int) -> NDArray[Any]:
        if self._unread_rows is None:
            return self._read_values(count * math.prod(self.shape[1:])).reshape(count, *self.shape[1:])
        rows, self._unread_rows = self._unread_rows[:count], self._unread_rows[count:]
        return rows

    def _read_values(self, count: int) -> NDArray[Any]:
        return np.frombuffer(self._file.read(count * self.dtype.itemsize), self.dtype, count)


def open_optional_array(archive: zipfile.ZipFile, name: str, dtype_kinds: str) -> ArrayReader | None:
    return ArrayReader(archive, name, dtype_kinds) if has_array(archive, name) else None


def read_optional_array(
    archive: zipfile.ZipFile, name: str, dtype_kinds: str, count: int, default: Iterable[Any]
) -> list[Any]:
    if (array := open_optional_array(archive, name, dtype_kinds)) is None:
        return list(default)
    if math.prod(array.shape) != count:
        raise CaptureError(f"'{name}' has shape {array.shape}; it must hold {count} values")
    return list(array.read_all().ravel().tolist())
