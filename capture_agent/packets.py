"""Decoded CSI: the output of every reader, and the input of chunks and models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

MICROSECONDS_PER_SECOND = 1_000_000


@dataclass(frozen=True)
class Stream:
    """The properties that packets must share to be comparable: transmitter, channel and layout."""

    transmitter: str  # a lower-case MAC address, or "" where the format has none
    spatial_streams: int
    antennas: tuple[int, ...]  # physical receive antennas, ascending
    subcarriers: tuple[int, ...]  # valid tones only, ascending, in steps of `spacing_hz` from the carrier
    spacing_hz: float = 312_500.0
    carrier_hz: float | None = None

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.spatial_streams, len(self.antennas), len(self.subcarriers)


@dataclass(frozen=True, eq=False)
class Packets:
    """Consecutive packets of one stream."""

    stream: Stream
    time_us: NDArray[np.int64]  # non-decreasing; integers, so that a clock offset applies exactly
    csi: NDArray[np.complex64]  # shape (packet count, *stream.shape)
    rssi: NDArray[np.float32]  # dBm; NaN where the format has none

    def __len__(self) -> int:
        return len(self.time_us)

    def __getitem__(self, index: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(self.stream, self.time_us[index], self.csi[index], self.rssi[index])

    def shift_time(self, offset_us: int) -> Self:
        return type(self)(self.stream, self.time_us + offset_us, self.csi, self.rssi)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Concatenate `parts`, which belong to one stream, in the given order."""
        return cls(
            parts[0].stream,
            np.concatenate([part.time_us for part in parts]),
            np.concatenate([part.csi for part in parts]),
            np.concatenate([part.rssi for part in parts]),
        )
