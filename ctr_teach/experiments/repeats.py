"""Rows that repeat one another, and so must not end up on both sides of a split."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binom

from ctr_teach.features import FieldEncoder
from ctr_teach.features.rows import Rows
from ctr_teach.training.data import summarise
from ctr_teach.training.validation import bundles


def find_bundles(X: pd.DataFrame, encoder: FieldEncoder) -> NDArray:
    """Number the sets of rows that the models cannot tell apart, as `fit` does."""
    matrix = encoder.fit_transform(X)
    return bundles(summarise(Rows.of(matrix), matrix.shape[1])[0])


def count_copies(bundle: NDArray, y: NDArray) -> int:
    """How many rows repeat another's features and label, if chance cannot explain it.

    Two separate impressions often differ in their labels, and two copies never do.
    """
    rows, clicks = np.bincount(bundle), np.bincount(bundle, y)
    pairs, chance = rows == 2, 2 * y.mean() * (1 - y.mean())
    if not pairs.any():
        pairs = rows > 2
    differ = (pairs & (clicks > 0) & (clicks < rows)).sum()
    # Equal features make equal labels likelier, so compare with half of pure chance.
    if binom.cdf(differ, pairs.sum(), chance / 2) > 0.001:
        return 0
    return len(y) - int((clicks > 0).sum() + (clicks < rows).sum())
