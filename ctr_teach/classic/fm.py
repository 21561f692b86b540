"""The factorization machine: z = LR + Σ_{i<j} ⟨v_i, v_j⟩ x_i x_j (Rendle 2010)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ctr_teach.classic import lr
from ctr_teach.classic.base import Rules, Shapes
from ctr_teach.classic.pairwise import FactorModel
from ctr_teach.compiled.compiler import kernel
from ctr_teach.compiled.vectors import HALF, ZERO, add, clear, dot, put, zeros
from ctr_teach.features.rows import Rows
from ctr_teach.training.optimiser import descend_vector


class Theta(NamedTuple):
    b: NDArray  # (1,) bias
    w: NDArray  # (n,) linear weights
    V: NDArray  # (n, k) one vector per feature


class Work(NamedTuple):
    s: NDArray  # (k,) s = Σ_j v_j x_j, left by `score` for `update`
    gradient: NDArray  # (k,)


@kernel
def score(theta: Theta, ids: NDArray, x: NDArray, work: Work) -> float:
    """Σ_{i<j} ⟨v_i, v_j⟩ x_i x_j = ½ (‖s‖² − Σ_j ‖v_j x_j‖²), with s = Σ_j v_j x_j."""
    V, s = theta.V, work.s
    clear(s)
    own = ZERO  # Σ_j ‖v_j x_j‖²: each feature paired with itself
    for j, x_j in zip(ids, x):
        add(s, x_j, V[j])
        own += x_j * x_j * dot(V[j], V[j])
    return lr.score(theta, ids, x, work) + HALF * (dot(s, s) - own)


@kernel
def update(
    theta: Theta, tables: Any, ids: NDArray, x: NDArray, g: float, work: Work, rules: Rules
) -> None:
    """∂ℓ/∂v_j = g x_j (s − v_j x_j): a vector moves along the sum of its partners."""
    lr.update(theta, tables, ids, x, g, work, rules)
    V, (s, gradient) = theta.V, work
    for j, x_j in zip(ids, x):
        put(gradient, g * x_j, s)
        add(gradient, -g * x_j * x_j, V[j])
        descend_vector(tables.V, j, gradient, rules.pair)


@dataclass(kw_only=True, eq=False, repr=False)
class FM(FactorModel):
    """A pair's weight is the inner product of two vectors: 1 + n + nk parameters."""

    Theta = Theta
    score_row = score
    update_row = update

    def _shapes(self) -> Shapes:
        return super()._shapes() | {"V": (self.n_features_, self.k)}

    def _work(self, rows: Rows) -> Work:
        k = self.theta_.V.shape[1]
        return Work(zeros(k), zeros(k))
