"""POLY2: z = LR + Σ_{i<j} W_{h(i,j)} x_i x_j."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from ctr_teach.classic import lr
from ctr_teach.classic.base import Rules, Shapes, SparseModel
from ctr_teach.compiled.compiler import kernel
from ctr_teach.estimator.checks import check_amounts, check_counts
from ctr_teach.features.rows import Rows
from ctr_teach.training.data import Data
from ctr_teach.training.defaults import for_weights
from ctr_teach.training.optimiser import Table, descend
from ctr_teach.training.search import Settings


class Theta(NamedTuple):
    b: NDArray  # (1,) bias
    w: NDArray  # (n,) linear weights
    W: NDArray  # (B,) cross weights


@kernel
def pairs_below(j: int) -> int:
    """How many pairs the features 0, …, j − 1 make."""
    return int(j) * (int(j) - 1) // 2


@kernel
def h(i: int, j: int, B: int) -> uint64:
    """The slot of a pair. Number the pairs 0, 1, 2, …, and wrap around at B."""
    if i > j:
        return uint64(pairs_below(i) + j) % uint64(B)
    # Division is slow. The first remainder serves every partner of j; the second is rare.
    slot = uint64(pairs_below(j)) % uint64(B) + uint64(i)
    return slot if slot < uint64(B) else slot % uint64(B)


@kernel
def score(theta: Theta, ids: NDArray, x: NDArray, number: NDArray) -> float:
    """z = b + Σ_j w_j x_j + Σ_{i<j} W_{h(i,j)} x_i x_j"""
    z, B = lr.score(theta, ids, x, None), len(theta.W)
    for q in range(len(ids)):
        for p in range(q):
            z += theta.W[h(number[ids[p]], number[ids[q]], B)] * x[p] * x[q]
    return z


@kernel
def update(
    theta: Theta,
    tables: Any,
    ids: NDArray,
    x: NDArray,
    g: float,
    number: NDArray,
    rules: Rules,
) -> None:
    """∂ℓ/∂W_{h(i,j)} = g x_i x_j: only the crosses present in this row move."""
    lr.update(theta, tables, ids, x, g, None, rules)
    B = len(theta.W)
    for q in range(len(ids)):
        for p in range(q):
            slot = h(number[ids[p]], number[ids[q]], B)
            descend(tables.W, slot, g * x[p] * x[q], rules.pair)


@dataclass(kw_only=True, eq=False, repr=False)
class Poly2(SparseModel):
    """One weight per pair of features: 1 + n + B parameters.

    Parameters
    ----------
    buckets
        The most cross weights to keep. While the n(n − 1)/2 pairs fit, each has its own;
        beyond that they are hashed and share. None never hashes.
    pair_learning_rate, pair_l2
        η for the cross weights, and λ in their prior, ½ λ ‖W‖².

    Attributes
    ----------
    number_
        The number by which each feature is hashed. It is j until `partial_fit` adds
        features: those move the indices of others, whose crosses must stay in their slots.
    """

    Theta = Theta
    score_row = score
    update_row = update

    buckets: int | None = 2**22
    pair_learning_rate: float | None = None
    pair_l2: float | None = None

    def _prepare(self, training: Data) -> None:
        self.number_ = np.arange(self.n_features_, dtype=np.uint32)

    def _shapes(self) -> Shapes:
        pairs = pairs_below(int(self.number_.max()) + 1)
        return super()._shapes() | {"W": (min(pairs, self.buckets or pairs),)}

    def _work(self, rows: Rows) -> NDArray:
        return self.number_

    def _defaults(self) -> Settings:
        m = self.row_length_
        eta, lam = for_weights(max(m * (m - 1) / 2, m))
        return super()._defaults() | {"pair_learning_rate": eta, "pair_l2": lam}

    def _rules(self, epoch: int) -> Rules:
        eta, lam = self.chosen_["pair_learning_rate"], self.chosen_["pair_l2"]
        return super()._rules(epoch)._replace(pair=self._rule(eta, lam * epoch))

    def _ready(self, averaging: bool) -> None:
        super()._ready(averaging)
        self.tables_ = self.tables_._replace(W=self.tables_.W.interleaved())

    def _add_features(self, source: NDArray, is_new: NDArray) -> None:
        first, self.number_ = self.number_.max() + 1, self.number_[source]
        self.number_[is_new] = first + np.arange(is_new.sum())
        old, (B,) = self.tables_.W, self._shapes()["W"]
        if (extra := B - len(old.G)) > 0:
            self._count_parameters()
            new = Table.start(np.zeros(extra, np.float32)).ready(old.has_latest)
            old = old.ready(old.has_latest)
            W = Table(*map(np.append, old, new, strict=True))
            self.tables_ = self.tables_._replace(W=W)
        super()._add_features(source, is_new)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_amounts(self, "pair_learning_rate", "pair_l2")
        if self.buckets is not None:
            check_counts(self, "buckets")
