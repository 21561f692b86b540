"""FwFM: z = LR + Σ_{i<j} r_{F(i),F(j)} ⟨v_i, v_j⟩ x_i x_j (Pan et al. 2018)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ctr_teach.classic import lr
from ctr_teach.classic.base import Rules, Shapes
from ctr_teach.classic.pairwise import FactorModel, find_fields
from ctr_teach.classic.poly2 import pairs_below
from ctr_teach.compiled.compiler import kernel
from ctr_teach.compiled.vectors import HALF, ONE, ZERO, add, clear, dot, put, zeros
from ctr_teach.estimator.checks import check_amounts
from ctr_teach.features.rows import Rows
from ctr_teach.training.data import Data
from ctr_teach.training.optimiser import descend, descend_vector


class Theta(NamedTuple):
    b: NDArray  # (1,) bias
    w: NDArray  # (n,) linear weights
    V: NDArray  # (n, k) one vector per feature
    r: NDArray  # (f(f − 1)/2,) one strength per pair of fields; within a field it is 1


class Work(NamedTuple):
    F: NDArray  # (n,) the field of each feature
    S: NDArray  # (f, k) S[a] = Σ_{j in field a} v_j x_j
    U: NDArray  # (f, k) U[a] = Σ_c r_{a,c} S[c]: field a's partners, weighted
    gradient: NDArray  # (k,)


@kernel
def score(theta: Theta, ids: NDArray, x: NDArray, work: Work) -> float:
    """Σ_{i<j} = ½ (Σ_a ⟨S[a], U[a]⟩ − Σ_j ‖v_j x_j‖²)"""
    V, r, (F, S, U, _) = theta.V, theta.r, work
    clear(S)
    own = ZERO  # each feature paired with itself
    for j, x_j in zip(ids, x):
        add(S[F[j]], x_j, V[j])
        own += x_j * x_j * dot(V[j], V[j])
    for c in range(len(S)):
        put(U[c], ONE, S[c])
        for a in range(c):
            add(U[a], r[pairs_below(c) + a], S[c])
            add(U[c], r[pairs_below(c) + a], S[a])
    return lr.score(theta, ids, x, work) + HALF * (dot(S, U) - own)


@kernel
def update(
    theta: Theta, tables: Any, ids: NDArray, x: NDArray, g: float, work: Work, rules: Rules
) -> None:
    """∂ℓ/∂v_j = g x_j (U[F(j)] − v_j x_j) and ∂ℓ/∂r_{a,c} = g ⟨S[a], S[c]⟩."""
    lr.update(theta, tables, ids, x, g, work, rules)
    V, (F, S, U, gradient) = theta.V, work
    for j, x_j in zip(ids, x):
        put(gradient, g * x_j, U[F[j]])
        add(gradient, -g * x_j * x_j, V[j])
        descend_vector(tables.V, j, gradient, rules.pair)
    for c in range(len(S)):
        for a in range(c):
            descend(tables.r, pairs_below(c) + a, g * dot(S[a], S[c]), rules.strength)


@dataclass(kw_only=True, eq=False, repr=False)
class FwFM(FactorModel):
    """FM with a strength for each pair of fields: 1 + n + nk + f(f − 1)/2 parameters.

    Parameters
    ----------
    fields
        For ready-made features, the field number of each column of the matrix. None puts
        them all in one field. A DataFrame's fields are its columns.
    strength_learning_rate
        η for the strengths r, which pay no penalty.

    Attributes
    ----------
    field_of_, n_fields_
        F(j) for every feature, and the number of fields f.
    """

    Theta = Theta
    score_row = score
    update_row = update

    fields: ArrayLike | None = None
    strength_learning_rate: float = 0.03

    @property
    def field_strengths_(self) -> NDArray:
        """r as a symmetric f × f matrix."""
        r = np.eye(self.n_fields_)
        c, a = np.tril_indices(self.n_fields_, -1)
        r[a, c] = r[c, a] = self.theta_.r
        return r

    def _prepare(self, training: Data) -> None:
        self.field_of_, self.n_fields_ = find_fields(self, self.fields)

    def _add_features(self, source: NDArray, is_new: NDArray) -> None:
        super()._add_features(source, is_new)
        self.field_of_ = self.field_of_[source]

    def _shapes(self) -> Shapes:
        V, r = (self.n_features_, self.k), (pairs_below(self.n_fields_),)
        return super()._shapes() | {"V": V, "r": r}

    def _initialise(self, theta: Any) -> Any:
        theta.r[:] = 1  # start as FM
        return super()._initialise(theta)

    def _rules(self, epoch: int) -> Rules:
        strength = self._rule(self.strength_learning_rate)
        return super()._rules(epoch)._replace(strength=strength)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_amounts(self, "strength_learning_rate")

    def _work(self, rows: Rows) -> Work:
        f, k = self.n_fields_, self.theta_.V.shape[1]
        return Work(self.field_of_, zeros(f, k), zeros(f, k), zeros(k))
