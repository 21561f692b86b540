"""How good are predicted click probabilities, and is one model really better?"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

EPSILON = (
    1e-15  # a confident miss costs at most 34.5, so one row cannot make a mean infinite
)


class Interval(NamedTuple):
    """A mean and its confidence interval."""

    mean: float
    low: float
    high: float


def _check(y: ArrayLike, p: ArrayLike) -> tuple[NDArray, NDArray]:
    y, p = np.asarray(y, dtype=float), np.asarray(p, dtype=float)
    if y.ndim != 1 or y.shape != p.shape or not len(y):
        raise ValueError(
            f"Need one prediction per label, got shapes {y.shape} and {p.shape}. "
            "From predict_proba, take column 1."
        )
    if not ((y >= 0) & (y <= 1)).all():
        raise ValueError("Labels must be 0 or 1 (or true probabilities between them).")
    if np.isnan(p).any():
        raise ValueError("The predictions contain NaN.")
    return y, p


def _check_probabilities(y: ArrayLike, p: ArrayLike) -> tuple[NDArray, NDArray]:
    y, p = _check(y, p)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("Predictions must be probabilities between 0 and 1, not logits.")
    return y, p


def row_losses(y: ArrayLike, p: ArrayLike) -> NDArray:
    """Each row's log loss. With true probabilities as `y`, each row's expected loss."""
    y, p = _check_probabilities(y, p)
    p = p.clip(EPSILON, 1 - EPSILON)
    return -(y * np.log(p) + (1 - y) * np.log1p(-p))


def log_loss(y: ArrayLike, p: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
    """The mean of −[y ln p + (1 − y) ln(1 − p)]."""
    weight = None if sample_weight is None else np.asarray(sample_weight)
    return float(np.average(row_losses(y, p), weights=weight))


def logit_losses(y: NDArray, z: NDArray) -> NDArray:
    """Each row's loss from its logit, ln(1 + eᶻ) − y z, arranged never to overflow."""
    return (np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z))) - y * z).astype(float)


def logit_loss(y: NDArray, z: NDArray, weight: NDArray | None = None) -> float:
    return float(np.average(logit_losses(y, z), weights=weight))


def normalised_entropy(y: ArrayLike, p: ArrayLike, base_rate: float | None = None) -> float:
    """Log loss over the entropy of the click rate: 1 is no better than a constant.

    He et al. (2014) take `base_rate` from the training rows. The default is that of `y`.
    """
    rate = float(np.mean(np.asarray(y))) if base_rate is None else base_rate
    if not 0 < rate < 1:
        raise ValueError("Normalised entropy needs both clicks and non-clicks.")
    return log_loss(y, p) / log_loss([rate], [rate])


def auc(y: ArrayLike, p: ArrayLike) -> float:
    """The chance that a random click outranks a random non-click; a tie counts half."""
    y, p = _check(y, p)
    clicks, others = y.sum(), (1 - y).sum()
    if not clicks or not others:
        raise ValueError("AUC needs both clicks and non-clicks.")
    rank = pd.Series(p).rank().to_numpy()
    # A click of rank r outranks r − 1 rows; take away the pairs of two clicks.
    return float((rank @ y - clicks * (clicks + 1) / 2) / (clicks * others))


def group_auc(y: ArrayLike, p: ArrayLike, group: ArrayLike) -> float:
    """AUC within each group (user), weighted by its rows. One-class groups have none."""
    y, p = _check(y, p)
    groups = pd.Series(y).groupby(np.asarray(group)).indices.values()
    mixed = [rows for rows in groups if 0 < y[rows].sum() < len(rows)]
    if not mixed:
        raise ValueError("No group has both a click and a non-click.")
    aucs = [auc(y[rows], p[rows]) for rows in mixed]
    return float(np.average(aucs, weights=[len(rows) for rows in mixed]))


def calibration(y: ArrayLike, p: ArrayLike) -> float:
    """Predicted clicks over observed clicks; 1 is ideal."""
    y, p = _check_probabilities(y, p)
    if not y.sum():
        raise ValueError("Calibration needs at least one click.")
    return float(p.sum() / y.sum())


def reliability(y: ArrayLike, p: ArrayLike, n_bins: int = 10) -> pd.DataFrame:
    """Predicted and observed click rates in equally full bins of the prediction."""
    y, p = _check_probabilities(y, p)
    edges = np.quantile(p, np.arange(1, n_bins) / n_bins)
    bins = pd.DataFrame({"p": p, "y": y}).groupby(np.searchsorted(edges, p))
    table = bins.agg(predicted=("p", "mean"), observed=("y", "mean"), rows=("y", "size"))
    return table.reset_index(drop=True)


def mean_interval(values: ArrayLike, level: float = 0.95) -> Interval:
    """Student's t interval for the mean of independent values, such as one per seed."""
    values = np.asarray(values, dtype=float)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Interval(mean, np.nan, np.nan)
    half = float(stdtrit(count - 1, (1 + level) / 2) * values.std(ddof=1) / np.sqrt(count))
    return Interval(mean, mean - half, mean + half)


def paired_interval(
    y: ArrayLike,
    p: ArrayLike,
    p_baseline: ArrayLike,
    group: ArrayLike | None = None,
    level: float = 0.95,
) -> Interval:
    """Log loss of `p` less that of `p_baseline` on the same rows; negative is better.

    Pairing cancels the noise that both models share. Rows of one `group` (a user) are
    not independent, so with groups the interval counts each group once.
    """
    difference = row_losses(y, p) - row_losses(y, p_baseline)
    if group is None:
        return mean_interval(difference, level)
    mean = difference.mean()
    excess = pd.Series(difference - mean).groupby(np.asarray(group)).sum().to_numpy()
    return mean_interval(mean + excess * len(excess) / len(difference), level)
