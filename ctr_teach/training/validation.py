"""Which rows to hold out, so that their loss says how the model will do on new rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ctr_teach.training.defaults import FEW


def bundles(cell: NDArray) -> NDArray:
    """Number the sets of rows that must stay on one side, in order of first appearance.

    A few rows with equal features may be one impression logged twice, and a model that
    had seen one copy would know the other's label. Many are a popular kind of impression.
    """
    is_popular = np.bincount(cell)[cell] >= FEW
    return pd.factorize(np.where(is_popular, -1 - np.arange(len(cell)), cell))[0]


def hold_out(
    y: NDArray, fraction: float, rng: np.random.Generator, bundle: NDArray | None = None
) -> tuple[NDArray, NDArray]:
    """Row numbers to train on and to validate on, with about the same click rate."""
    bundle = np.arange(len(y)) if bundle is None else bundle
    has_click = np.bincount(bundle, y) > 0
    # A small log gives up more of its rows: with too few to watch, it would overfit.
    fraction = max(fraction, min(3 * FEW / len(has_click), 1 / 3))
    chosen = np.zeros(len(has_click), bool)
    for label in (False, True):
        members = np.flatnonzero(has_click == label)
        chosen[rng.choice(members, int(fraction * len(members)), replace=False)] = True
    held = chosen[bundle] & (chosen.sum() >= FEW)  # fewer say nothing about when to stop
    return np.flatnonzero(~held), np.flatnonzero(held)
