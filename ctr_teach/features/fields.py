"""Four ways to turn one column into features. Each has a `size` and slot `names`."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ctr_teach.features.cells import MISSING, Entries, as_numbers, read_ids

TRAILING_ZERO = re.compile(r"-?\d+\.\d+0")
WHOLE_OR_BLANK = re.compile(r"(-?\d+)?")


def _refuse_floats(column: pd.Series, ids: Iterable[str]) -> None:
    """Read as a number, version 9.10 would silently become version 9.1."""
    if isinstance(column.dtype, pd.Float64Dtype):
        for id_ in filter(TRAILING_ZERO.fullmatch, ids):
            raise ValueError(
                f"Column {column.name!r} was fitted on ids such as {id_!r}, which "
                f"floats cannot spell. Read it as text: text=[{column.name!r}]."
            )


def count_ids(ids: list[str], entries: Entries) -> dict[str, int]:
    """How often each id occurs. Two spellings, such as 7 and "7", are one id."""
    counts: dict[str, int] = {}
    for id_, count in zip(ids, np.bincount(entries.slot).tolist(), strict=True):
        counts[id_] = counts.get(id_, 0) + count
    return counts


class Vocabulary:
    """One slot per frequent id, commonest first; slot 0 is for rare and unknown ids."""

    kind = "category"
    rare_share = 0.0  # of the training entries

    def __init__(self, min_count: int) -> None:
        self.min_count = min_count

    def fit_encode(self, column: pd.Series) -> Entries:
        ids, entries = read_ids(column)
        counts = count_ids(ids, entries)
        # Rare ids train slot 0, so that it is ready for ids first met at prediction.
        kept = [id_ for id_, count in counts.items() if count >= self.min_count]
        kept.sort(key=counts.__getitem__, reverse=True)
        self.slots = {id_: slot for slot, id_ in enumerate(kept, start=1)}
        self.size = 1 + len(kept)
        self.rare_share = 1 - sum(map(counts.__getitem__, kept)) / len(entries.slot)
        return self._look_up(ids, entries)

    def encode(self, column: pd.Series) -> Entries:
        _refuse_floats(column, self.slots)
        return self._look_up(*read_ids(column))

    @property
    def all_whole(self) -> bool:
        """Is every id a whole number or blank?"""
        return all(map(WHOLE_OR_BLANK.fullmatch, self.slots))

    def admit(self, counts: Mapping[str, int]) -> None:
        """Give a slot to each of these ids once a stream has shown it often enough."""
        waiting = vars(self).setdefault("waiting", {})
        for id_, count in counts.items():
            if id_ not in self.slots:
                waiting[id_] = waiting.get(id_, 0) + count
                if waiting[id_] >= self.min_count:
                    del waiting[id_]
                    self.slots[id_] = self.size
                    self.size += 1

    def _look_up(self, ids: list[str], entries: Entries) -> Entries:
        slots = np.array([self.slots.get(id_, 0) for id_ in ids], np.int32)
        return entries._replace(slot=slots[entries.slot])

    def names(self) -> list[str]:
        return ["(rare)", *("(missing)" if id_ == MISSING else id_ for id_ in self.slots)]


class Hashed:
    """The hashing trick: an id's slot is its hash, so there is no vocabulary to store."""

    kind = "hashed"
    all_whole = False

    def __init__(self, buckets: int) -> None:
        self.size = buckets
        self.unspellable: list[str] = []

    def fit_encode(self, column: pd.Series) -> Entries:
        ids, entries = read_ids(column)
        self.unspellable = list(islice(filter(TRAILING_ZERO.fullmatch, ids), 1))
        self.all_whole = all(map(WHOLE_OR_BLANK.fullmatch, ids))
        return self._hash(ids, entries)

    def encode(self, column: pd.Series) -> Entries:
        _refuse_floats(column, self.unspellable)
        return self._hash(*read_ids(column))

    def _hash(self, ids: list[str], entries: Entries) -> Entries:
        # Unlike Python's hash(), this one is the same in every process.
        hashes = pd.util.hash_array(np.array(ids, dtype=object), categorize=False)
        slots = (hashes % np.uint64(self.size)).astype(np.int32)
        return entries._replace(slot=slots[entries.slot])

    def names(self) -> list[str]:
        return [f"#{bucket}" for bucket in range(self.size)]


class Bins:
    """One slot per range of a number, equally full in training; slot 0 is for missing."""

    kind = "binned"
    sample: NDArray | None = None  # the numbers so far, while too few to fix the edges

    def __init__(self, n_bins: int) -> None:
        self.n_bins = n_bins

    def fit_encode(self, column: pd.Series) -> Entries:
        self.cut(as_numbers(column))
        return self.encode(column)

    def cut(self, numbers: NDArray) -> None:
        """Choose the edges."""
        finite = np.sort(numbers[np.isfinite(numbers)])
        self.sample = finite if len(finite) < self.n_bins**2 else None
        cuts = np.arange(1, self.n_bins) * len(finite) // self.n_bins
        edges = np.unique(finite[cuts]) if len(finite) else finite
        # A range ends at its edge; an edge at the maximum would leave an empty last bin,
        # so it moves down to the next value, and the maximum gets that bin.
        if len(edges) and edges[-1] == finite[-1]:
            edges = np.union1d(edges[:-1], finite[finite < finite[-1]][-1:])
        self.edges, self.size = edges, len(edges) + 2

    def encode(self, column: pd.Series) -> Entries:
        numbers = as_numbers(column)
        slot = np.where(np.isnan(numbers), 0, 1 + np.searchsorted(self.edges, numbers))
        return Entries(slot.astype(np.int32))

    def names(self) -> list[str]:
        ends = [-np.inf, *self.edges, np.inf]
        ranges = [f"({ends[i]:.6g}, {ends[i + 1]:.6g}]" for i in range(len(ends) - 1)]
        return ["(missing)", *ranges]


class Raw:
    """One feature whose value is the number itself, and 0 where it is missing."""

    kind = "raw"
    size = 1

    def encode(self, column: pd.Series) -> Entries:
        numbers = as_numbers(column)
        value = np.where(np.isnan(numbers), 0, numbers).astype(np.float32)
        return Entries(np.zeros(len(value), np.int32), value)

    fit_encode = encode

    def names(self) -> list[str]:
        return ["(value)"]


Field = Vocabulary | Hashed | Bins | Raw
