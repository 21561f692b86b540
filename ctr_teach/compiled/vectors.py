"""Vector arithmetic for the compiled loops, done in place because allocating is slow."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctr_teach.compiled.compiler import kernel
from ctr_teach.compiled.lanes import lanewise

# A plain 0.5 would turn float32 sums into float64.
ZERO: Any = np.float32(0)
HALF: Any = np.float32(0.5)
ONE: Any = np.float32(1)


def zeros(*shape: int) -> NDArray:
    """float32 zeros that start on a cache line, so that 16 numbers cost one memory read."""
    spare = np.zeros(prod(shape) + 16, np.float32)
    first = -spare.ctypes.data % 64 // 4
    return spare[first : first + prod(shape)].reshape(shape)


def aligned_rows(n: int, *shape: int) -> NDArray:
    """`zeros`, with gaps between long rows so that each of them starts on a cache line."""
    width = prod(shape)
    gap = -width % 16 if width > 64 else 0
    return zeros(n, width + gap)[:, :width].reshape(n, *shape)


def aligned_copy(array: NDArray) -> NDArray:
    copy = aligned_rows(*array.shape)
    copy[...] = array
    return copy


@lanewise
def fill(out: NDArray, number: float) -> None:
    out[:] = number


@kernel
def clear(out: NDArray) -> None:
    fill(out, ZERO)


@lanewise
def dot(u: NDArray, v: NDArray) -> float:
    """⟨u, v⟩, summed over every entry."""
    return (u * v).sum()


@lanewise
def add(out: NDArray, scale: float, v: NDArray) -> None:
    out += scale * v


@lanewise
def put(out: NDArray, scale: float, v: NDArray) -> None:
    out[:] = scale * v
