"""Wide & Deep's cross features φ(x): one for each frequent combination of some fields."""

from functools import reduce
from math import prod

import numpy as np
from numpy.typing import NDArray

from ctr_teach.features import FieldEncoder
from ctr_teach.features.cells import Entries
from ctr_teach.features.rows import runs


class Cross:
    """A vocabulary of combinations. A rare or new combination switches nothing on."""

    def __init__(
        self, group: tuple[int, ...], encoder: FieldEncoder, fields: list[Entries]
    ) -> None:
        self.group, self.columns = group, [list(encoder.fields_)[a] for a in group]
        self._measure(encoder)
        self.keys = self._frequent(encoder, fields)

    def grow(self, encoder: FieldEncoder, fields: list[Entries], moved: NDArray) -> NDArray:
        """Add these rows' frequent combinations. Returns each one's old slot, or −1.

        The encoder has grown: its feature j is now `moved[j]`, or gone if that is −1.
        """
        slots = np.unravel_index(self.keys, self.sizes)
        features = np.array([moved[first + s] for first, s in zip(self.offsets, slots)])
        kept = np.flatnonzero((features >= 0).all(axis=0))
        self._measure(encoder)
        old = np.ravel_multi_index(features[:, kept] - self.offsets[:, None], self.sizes)
        self.keys = np.union1d(old, self._frequent(encoder, fields))
        source = np.full(len(self.keys), -1)
        source[np.searchsorted(self.keys, old)] = kept
        return source

    def _measure(self, encoder: FieldEncoder) -> None:
        self.offsets = encoder.offsets_[list(self.group)]
        self.sizes = np.diff(encoder.offsets_)[list(self.group)].tolist()
        if prod(self.sizes) >= 2**63:
            raise ValueError(f"{self.columns} have too many combinations to cross.")

    def _frequent(self, encoder: FieldEncoder, fields: list[Entries]) -> NDArray:
        keys, counts = np.unique(self._combine(fields)[0], return_counts=True)
        return keys[counts >= encoder.min_count]

    def __len__(self) -> int:
        return len(self.keys)

    def encode(self, fields: list[Entries]) -> Entries:
        key, value, row = self._combine(fields)
        slot = np.searchsorted(self.keys, key)
        known = np.append(self.keys, -1)[slot] == key
        length = np.bincount(row[known], minlength=len(_lengths(fields[0])))
        return Entries(slot[known], value[known], length)

    def names(self, features: NDArray) -> NDArray:
        """Each combination's name, given the names of the encoder's features."""
        slots = np.unravel_index(self.keys, self.sizes)
        parts = (features[first + s] for first, s in zip(self.offsets, slots, strict=True))
        return reduce(lambda left, right: left + " × " + right, parts)

    def _combine(self, fields: list[Entries]) -> tuple[NDArray, NDArray, NDArray]:
        """Each way to pick one entry per field of a row: its number, value and row."""
        row = np.arange(len(_lengths(fields[0])))
        key, value = np.zeros(len(row), np.int64), np.ones(len(row), np.float32)
        for a, size in zip(self.group, self.sizes, strict=True):
            length = _lengths(fields[a])
            at = runs((np.cumsum(length) - length)[row], length[row])
            copies = np.repeat(np.arange(len(row)), length[row])
            key, value, row = key[copies], value[copies], row[copies]
            key = key * size + fields[a].slot[at]
            if (x := fields[a].value) is not None:
                value *= x[at]  # φ(x) = Π x_j, eq. 1
        return key, value, row


def _lengths(entries: Entries) -> NDArray:
    return np.ones(len(entries.slot), int) if entries.length is None else entries.length
