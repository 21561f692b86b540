"""FFM: z = LR + Σ_{i<j} ⟨v_{i,F(j)}, v_{j,F(i)}⟩ x_i x_j (Juan et al. 2016)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy.typing import ArrayLike, NDArray

from ctr_teach.classic import lr
from ctr_teach.classic.base import Rules, Shapes
from ctr_teach.classic.pairwise import FactorModel, find_fields
from ctr_teach.compiled.compiler import kernel
from ctr_teach.compiled.vectors import add, aligned_rows, clear, dot
from ctr_teach.features.rows import Rows
from ctr_teach.training.data import Data
from ctr_teach.training.optimiser import descend_vector


class Theta(NamedTuple):
    b: NDArray  # (1,) bias
    w: NDArray  # (n,) linear weights
    V: NDArray  # (n, f, k) one vector per feature and partner field


class Work(NamedTuple):
    F: NDArray  # (n,) the field of each feature
    gradient: NDArray  # (m, f, k) for the vectors of each feature in the row


@kernel
def score(theta: Theta, ids: NDArray, x: NDArray, work: Work) -> float:
    """z = b + Σ_j w_j x_j + Σ_{i<j} ⟨v_{i,F(j)}, v_{j,F(i)}⟩ x_i x_j"""
    V, F = theta.V, work.F
    z = lr.score(theta, ids, x, work)
    for q, j in enumerate(ids):
        for p in range(q):
            i = ids[p]
            z += dot(V[i, F[j]], V[j, F[i]]) * x[p] * x[q]
    return z


@kernel
def update(
    theta: Theta, tables: Any, ids: NDArray, x: NDArray, g: float, work: Work, rules: Rules
) -> None:
    """∂ℓ/∂v_{i,F(j)} = g x_i x_j v_{j,F(i)}: each of the two moves along the other."""
    lr.update(theta, tables, ids, x, g, work, rules)
    V, (F, gradient) = theta.V, work
    for q, j in enumerate(ids):
        clear(gradient[q])
        F_j, x_j = F[j], x[q]  # read once: the compiler would read them after every `add`
        for p in range(q):
            i = ids[p]
            F_i, scale = F[i], g * x[p] * x_j
            add(gradient[p, F_j], scale, V[j, F_i])
            add(gradient[q, F_i], scale, V[i, F_j])
    for q, j in enumerate(ids):
        descend_vector(tables.V, j, gradient[q], rules.pair)


@dataclass(kw_only=True, eq=False, repr=False)
class FFM(FactorModel):
    """Each feature has one vector per partner field: 1 + n + nfk parameters.

    Parameters
    ----------
    fields
        For ready-made features, the field number of each column of the matrix. None puts
        them all in one field. A DataFrame's fields are its columns.

    Attributes
    ----------
    field_of_, n_fields_
        F(j) for every feature, and the number of fields f.
    """

    Theta = Theta
    score_row = score
    update_row = update

    k: int = 4
    init_scale: float = 0.02
    fields: ArrayLike | None = None

    def _prepare(self, training: Data) -> None:
        self.field_of_, self.n_fields_ = find_fields(self, self.fields)

    def _add_features(self, source: NDArray, is_new: NDArray) -> None:
        super()._add_features(source, is_new)
        self.field_of_ = self.field_of_[source]

    def _shapes(self) -> Shapes:
        return super()._shapes() | {"V": (self.n_features_, self.n_fields_, self.k)}

    def _fixed_width(self) -> int:
        return self.theta_.V.shape[2]

    def _work(self, rows: Rows) -> Work:
        m = (rows.stop - rows.start).max(initial=0)
        return Work(self.field_of_, aligned_rows(m, *self.theta_.V.shape[1:]))
