"""The rows that a model learns from: their weights, their repeats and their unknown ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ctr_teach.compiled.compiler import compile_loop
from ctr_teach.features.rows import Rows
from ctr_teach.training.defaults import FEW

MAX_COPIES = 1_000_000  # counts that add up to more are scaled down to this many rows


class Data(NamedTuple):
    """Encoded rows with their labels (0.0 or 1.0) and weights."""

    rows: Any  # `Rows`, or whatever else the model's `_encode` returns
    y: NDArray
    weight: NDArray

    def take(self, which: NDArray | slice) -> Data:
        return Data(self.rows.take(which), self.y[which], self.weight[which])

    def scaled(self, unit: float) -> Data:
        """With weights near 1, which is what the rates and the prior are chosen for."""
        return self._replace(weight=(self.weight / unit).astype(np.float32))

    @property
    def base_logit(self) -> float:
        """The log-odds of the overall click rate: where a model's bias starts."""
        clicks = np.average(self.y, weights=self.weight.astype(float)) * len(self.y)
        return float(np.log((clicks + 0.5) / (len(self.y) - clicks + 0.5)))


@compile_loop
def _summarise(rows: Rows, code: NDArray, key: NDArray, length: NDArray) -> None:
    for r in range(len(key)):
        total, squares = 0.0, 0.0
        for at in range(rows.start[r], rows.stop[r]):
            x = rows.value[at]
            total += code[rows.feature[at]] * x
            squares += min(x * x, 1.0)
        key[r], length[r] = total, squares


def summarise(rows: Rows, n_features: int) -> tuple[NDArray, float]:
    """Each row's cell (rows with equal features share one), and the mean row length m.

    A feature with |x| < 1 moves the logit less, so it adds only x² to the length.
    """
    # Whole numbers add up exactly, in any order.
    code = np.random.default_rng(0).integers(2**44, size=n_features).astype(float)
    key, length = np.empty((2, rows.n_rows))
    _summarise(rows, code, key, length)
    return pd.factorize(key)[0], max(float(length.mean()), 1.0)


def copies(data: Data, cell: NDArray) -> NDArray | None:
    """How many impressions each row stands for, if the weights are counts.

    They are if they are whole numbers, not merely one weight for each label, and if the
    heavy cells mostly have both labels, which one impression with a high weight cannot.
    """
    if all(np.ptp(data.weight[data.y == label]) == 0 for label in np.unique(data.y)):
        return None
    weight = data.weight
    counts = weight / weight.min() if (weight % 1).any() else weight
    if counts.max() > 2**53 or not np.allclose(counts, counts.round(), rtol=1e-6):
        return None
    counts = counts.round() / np.gcd.reduce(counts.round().astype(np.int64))
    total, clicks = np.bincount(cell, counts), np.bincount(cell, counts * data.y)
    heavy, mixed = total >= FEW, (clicks > 0) & (clicks < total)
    if total[heavy & mixed].sum() < total[heavy & ~mixed].sum():
        return None
    return np.ceil(counts * min(MAX_COPIES / counts.sum(), 1)).astype(np.int64)


def expand(data: Data, cell: NDArray) -> tuple[Data, NDArray]:
    """Turn counts back into rows: one huge step teaches less than many small ones."""
    if (times := copies(data, cell)) is None:
        return data, cell
    which = np.repeat(np.arange(len(times)), times)
    rows, weight = data.rows.take(which).copy(), (data.weight / times)[which]
    return Data(rows, data.y[which], weight), cell[which]


def dropout_for(n_rows: int) -> float:
    """The share of ids to drop, so that an unknown slot learns from enough rows."""
    return float(np.clip(2 * FEW**2 / n_rows, 1 / FEW**2, 1 / FEW))


@contextmanager
def ids_dropped(
    rows: Rows, unknown: NDArray | None, rate: float, rng: np.random.Generator
) -> Iterator[None]:
    """For a while, replace a random share of the ids j by `unknown[j]`."""
    if unknown is None or not rate:
        yield
        return
    at = rng.integers(len(rows.feature), size=rng.binomial(len(rows.feature), rate))
    at = at[rows.value[at] == 1]  # a list keeps its members
    ids = rows.feature[at]
    rows.feature[at] = unknown[ids]
    try:
        yield
    finally:
        rows.feature[at] = ids
