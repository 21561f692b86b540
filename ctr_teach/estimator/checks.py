"""Checks on labels, weights, settings and size, made before any training starts."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import psutil
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_scalar, column_or_1d


def as_labels(y: ArrayLike | None) -> NDArray:
    """Labels as a flat array with none missing."""
    if y is None:
        raise ValueError("This model requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if pd.isna(labels).any():
        raise ValueError("The labels y contain NaN or blanks; drop or fill those rows.")
    return column_or_1d(labels, warn=True)


def find_classes(labels: NDArray) -> NDArray:
    """The two labels, sorted. As in scikit-learn, the second one is the click."""
    distinct = pd.unique(labels)
    if distinct.dtype == object:
        distinct = np.array(distinct.tolist()) if len(distinct) <= 2 else distinct
    check_classification_targets(distinct[:20])
    if len(distinct) > 2:
        raise ValueError(
            "Only binary classification is supported. The labels y hold "
            f"{len(distinct)} classes, starting with {distinct[:5].tolist()}."
        )
    if len(distinct) < 2:
        raise ValueError(
            f"The labels y hold only {len(distinct)} class, {distinct.tolist()}: "
            "training needs both clicks and non-clicks."
        )
    return np.sort(distinct)


def as_clicks(labels: NDArray, classes: NDArray) -> NDArray:
    """1.0 for a click and 0.0 otherwise."""
    clicked = labels == classes[1]
    if (strange := ~clicked & (labels != classes[0])).any():
        raise ValueError(
            f"The label {labels[strange].tolist()[0]!r} is not one of {classes.tolist()}."
        )
    return clicked.astype(np.float32)


def as_weights(sample_weight: ArrayLike | None, n_rows: int) -> NDArray:
    """One finite, non-negative weight per row."""
    if sample_weight is None:
        return np.ones(n_rows)
    weight = np.array(np.asarray(sample_weight), float)
    if weight.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weight.shape}, expected ({n_rows},).")
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise ValueError("sample_weight must be finite and not negative.")
    if not weight.any():
        raise ValueError("Every sample_weight is zero; at least one must be non-zero.")
    return weight


def check_counts(model: Any, *names: str) -> None:
    """Each named setting must be a whole number, at least 1."""
    for name in names:
        check_scalar(getattr(model, name), name, Integral, min_val=1)


def check_amounts(model: Any, *names: str) -> None:
    """Each named setting must be a finite number, at least 0, or None."""
    for name in names:
        value = getattr(model, name)
        if value is not None and not (
            isinstance(value, Real) and 0 <= float(value) < np.inf
        ):
            raise ValueError(f"{name} must be a finite number >= 0, got {value!r}.")


def check_widths(model: Any, *names: str) -> None:
    """Each named setting must list the widths of some layers."""
    for name in names:
        widths = getattr(model, name)
        if not isinstance(widths, tuple | list) or not all(
            isinstance(width, Integral) and int(width) > 0 for width in widths
        ):
            raise ValueError(f"{name} must list widths, like (64, 32); got {widths!r}.")


def check_choice(model: Any, name: str, *choices: str) -> None:
    """The named setting must be one of `choices`."""
    if (value := getattr(model, name)) not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}.")


def check_memory(model: str, n_parameters: int, copies: float) -> None:
    """Refuse a model that cannot fit, given how many float32 copies training keeps."""
    needed, memory = 4 * n_parameters * copies, psutil.virtual_memory().total
    if needed > 0.8 * memory:
        raise ValueError(
            f"{model} would have {n_parameters:,} parameters and need "
            f"{needed / 1e9:,.1f} GB of memory to train; this machine has "
            f"{memory / 1e9:,.1f} GB. Use a smaller model (k, buckets), or fewer features "
            "(FieldEncoder's min_count or hash_buckets)."
        )
