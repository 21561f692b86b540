"""Impressions as lists of entries: which feature, with what value, for which embedding."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ctr_teach.features.cells import Entries

NOWHERE = -1  # the place of a feature that has a linear weight but no vector


class Rows(NamedTuple):
    """Row r owns the entries from `start[r]` up to `stop[r]`.

    In a deep model, an entry adds `value` times the vector of `feature` to the row's
    embedding number `place`. A place is a field, or one step of a user's history.
    """

    start: NDArray
    stop: NDArray
    feature: NDArray  # unsigned, which spares compiled loops the test for negative indices
    value: NDArray
    place: NDArray

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Rows:
        """The rows of a sparse matrix, which have no places."""
        bounds = matrix.indptr.astype(np.int64)
        feature = np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32)
        value = np.require(matrix.data, None, ["C", "W"])
        return cls(bounds[:-1], bounds[1:], feature, value, np.empty(0, np.int32))

    @property
    def n_rows(self) -> int:
        return len(self.start)

    def take(self, which: NDArray | slice) -> Rows:
        """Some of the rows. Their entries are shared, not copied."""
        return self._replace(start=self.start[which], stop=self.stop[which])

    def copy(self) -> Rows:
        """The same rows, each with entries of its own."""
        length = self.stop - self.start
        at, stop = runs(self.start, length), np.cumsum(length)
        place = self.place[at] if len(self.place) else self.place
        return Rows(stop - length, stop, self.feature[at], self.value[at], place)

    def matrix(self, n_features: int) -> sparse.csr_array:
        """The same rows as a sparse matrix."""
        _, stop, feature, value, _ = self.copy()
        arrays = value, feature.view(np.int32), np.append(0, stop)
        return sparse.csr_array(arrays, shape=(self.n_rows, n_features))


def runs(start: NDArray, length: NDArray) -> NDArray:
    """start[r], start[r] + 1, … (length[r] numbers) for each r, end to end."""
    return np.repeat(start - (np.cumsum(length) - length), length) + np.arange(length.sum())


def lay_out(columns: Iterable[tuple[int, int, Entries]], n_rows: int) -> Rows:
    """Interleave columns into rows. Each is (its place, its first feature, its entries)."""
    columns = list(columns)
    if all(entries.value is None and entries.length is None for *_, entries in columns):
        places, offsets, fields = zip(*columns, strict=True)  # the common case: one-hot
        slots = np.array([entries.slot for entries in fields], np.uint32)
        feature = np.add(slots.T, np.array(offsets, np.uint32), order="C").ravel()
        start = np.arange(n_rows) * len(columns)
        place = np.tile(np.array(places, np.int32), n_rows)
        return Rows(start, start + len(columns), feature, np.ones(len(place), "f4"), place)
    lengths = [np.ones(n_rows, int) if e.length is None else e.length for *_, e in columns]
    total = np.sum(lengths, axis=0)
    start = np.cumsum(total) - total
    feature, value, place = (np.empty(total.sum(), kind) for kind in ("u4", "f4", "i4"))
    stop = start.copy()
    for (a, offset, entries), length in zip(columns, lengths, strict=True):
        at = runs(stop, length)
        feature[at], place[at] = offset + entries.slot, a
        value[at] = 1 if entries.value is None else entries.value
        stop += length
    return Rows(start, stop, feature, value, place)
