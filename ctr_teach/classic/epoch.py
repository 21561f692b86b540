"""The pass over impressions that trains every classic model: score, compare, update."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctr_teach.compiled.compiler import compile_loop, kernel, prefetch
from ctr_teach.compiled.vectors import ONE
from ctr_teach.features.rows import Rows


@kernel
def sigmoid(z: float) -> float:
    """σ(z), arranged so that the exponential never overflows."""
    e = np.exp(-abs(z))
    return ONE / (ONE + e) if z >= 0 else e / (ONE + e)


@kernel
def row(rows: Rows, r: int) -> tuple[NDArray, NDArray]:
    """The features that are non-zero in row r, and their values."""
    if r + 4 < len(rows.start):  # shuffled rows lie scattered in memory: ask early
        for at in range(rows.start[r + 4], rows.stop[r + 4] + 15, 16):
            prefetch(rows.feature, at)
            prefetch(rows.value, at)
    first, last = rows.start[r], rows.stop[r]
    return rows.feature[first:last], rows.value[first:last]


@cache
def training_loop(score: Callable, update: Callable, k: int = 0) -> Callable:
    def epoch(rows: Rows, y: NDArray, weight: NDArray, z: NDArray, *model: Any) -> None:
        theta, tables, work, rules = model
        if k and theta[-1].shape[-1] != k:
            raise ValueError  # past this line, the compiler knows the vectors' length
        for r in range(len(y)):
            ids, x = row(rows, r)
            z[r] = score(theta, ids, x, work)
            g = weight[r] * (sigmoid(z[r]) - y[r])  # ∂ℓ/∂z = p − y
            update(theta, tables, ids, x, g, work, rules)

    epoch.__qualname__ = f"epoch_{update.__module__}_{update.__name__}_{k}"
    return compile_loop(epoch, score, update)


@cache
def scoring_loop(score: Callable, k: int = 0) -> Callable:
    def logits(rows: Rows, z: NDArray, theta: Any, work: Any) -> None:
        if k and theta[-1].shape[-1] != k:
            raise ValueError
        for r in range(len(z)):
            ids, x = row(rows, r)
            z[r] = score(theta, ids, x, work)

    logits.__qualname__ = f"logits_{score.__module__}_{score.__name__}_{k}"
    return compile_loop(logits, score)
