"""Logistic regression: z = b + Σ_j w_j x_j."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ctr_teach.classic.base import Rules, SparseModel
from ctr_teach.compiled.compiler import kernel
from ctr_teach.training.optimiser import descend


class Theta(NamedTuple):
    b: NDArray  # (1,) bias
    w: NDArray  # (n,) one weight per feature


@kernel
def score(theta: Any, ids: NDArray, x: NDArray, work: Any) -> float:
    """z = b + Σ_j w_j x_j, over the row's non-zero features `ids` only."""
    z = theta.b[0]
    for j, x_j in zip(ids, x):
        z += theta.w[j] * x_j
    return z


@kernel
def update(
    theta: Any, tables: Any, ids: NDArray, x: NDArray, g: float, work: Any, rules: Rules
) -> None:
    """∂ℓ/∂b = g and ∂ℓ/∂w_j = g x_j, where g = p − y."""
    descend(tables.b, 0, g, rules.bias)
    for j, x_j in zip(ids, x):
        descend(tables.w, j, g * x_j, rules.linear)


@dataclass(kw_only=True, eq=False, repr=False)
class LR(SparseModel):
    """Logistic regression: one weight per feature, 1 + n parameters."""

    Theta = Theta
    score_row = score
    update_row = update
