"""The three parts of a log: rows to learn from, to choose with, and to be judged on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctr_teach.datasets import is_late
from ctr_teach.training.validation import hold_out

TEST, VALIDATION = 0.2, 0.125  # a fifth of the rows, then an eighth of the rest: 70/10/20
FEWEST = {"train": 20, "validation": 2, "test": 2}  # clicks, and as many non-clicks


class Split(NamedTuple):
    """Row numbers, in the order in which a model meets the rows."""

    train: NDArray
    validation: NDArray
    test: NDArray

    @classmethod
    def at_random(cls, y: NDArray, seed: int = 0, bundle: NDArray | None = None) -> Split:
        """Shuffled parts with the same click rate. Rows of one `bundle` stay together."""
        rng = np.random.default_rng(seed)
        bundle = np.arange(len(y)) if bundle is None else bundle
        rest, test = hold_out(y, TEST, rng, bundle)
        others = np.unique(bundle[rest], return_inverse=True)[1]
        train, validation = hold_out(y[rest], VALIDATION, rng, others)
        return cls(rng.permutation(rest[train]), rest[validation], test)

    @classmethod
    def by_time(cls, time: ArrayLike, group: ArrayLike | None = None) -> Split:
        """Train on the past and test on the latest rows, overall or within each group."""
        time = np.asarray(time)
        group = np.zeros(len(time)) if group is None else np.asarray(group)
        rows = np.argsort(time, kind="stable")
        test = is_late(time[rows], TEST, group[rows])
        rest = rows[~test]
        validation = is_late(time[rest], VALIDATION, group[rest])
        if not test.any() or not validation.any():
            raise ValueError(
                "Too many rows share a time to split 70/10/20 by it: rows with the same "
                "time must stay together. Use a finer time column, or split at random."
            )
        return cls(rest[~validation], rest[validation], rows[test])

    def check(self, y: NDArray) -> None:
        """Refuse parts that overlap, or that are too small to compare anything on."""
        rows = np.concatenate(self)
        if rows.dtype.kind not in "iu" or not ((rows >= 0) & (rows < len(y))).all():
            raise ValueError(f"A split must hold row numbers from 0 to {len(y) - 1}.")
        if len(np.unique(rows)) < len(rows):
            raise ValueError("A row appears twice in the split.")
        for (name, fewest), part in zip(FEWEST.items(), self, strict=True):
            clicks = int(y[part].sum())
            if min(clicks, len(part) - clicks) < fewest:
                raise ValueError(
                    f"Too little data to compare models: the {name} part has {clicks:,} "
                    f"clicks in {len(part):,} rows, and needs at least {fewest} clicks "
                    f"and {fewest} non-clicks."
                )
