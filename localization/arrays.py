"""Array type aliases and numerical helpers shared by the whole package."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Complexes = NDArray[np.complex64]
Indices = NDArray[np.intp]
Tensors = dict[str, NDArray[Any]]

EPSILON = np.float32(1e-12)  # added to denominators that may be zero


def phasor(angle: NDArray[np.floating]) -> Complexes:
    """Return exp(j·angle) in single precision, several times faster than `np.exp`."""
    angle = angle.astype(np.float32, copy=False)
    result = np.empty(angle.shape, np.complex64)
    result.real, result.imag = np.cos(angle), np.sin(angle)
    return result
