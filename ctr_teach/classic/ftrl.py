"""Logistic regression trained by FTRL-Proximal (McMahan et al. 2013)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctr_teach.classic import lr
from ctr_teach.classic.base import Rules, SparseModel
from ctr_teach.compiled.compiler import kernel, prefetch
from ctr_teach.estimator.checks import check_amounts
from ctr_teach.estimator.migration import State  # noqa: F401  (saved models look here)
from ctr_teach.training.leader import LeaderRule, LeaderTable, follow_leader
from ctr_teach.training.optimiser import Table, descend


@kernel
def update(
    theta: lr.Theta, tables: Any, ids: NDArray, x: NDArray, g: float, _: None, rules: Rules
) -> None:
    """LR's gradient, g x_j, with FTRL's step for every weight that pays a penalty."""
    totals = tables.w.totals
    for j in ids:
        prefetch(totals, 2 * j)  # ask for all of the row's totals now, to wait only once
    descend(tables.b, 0, g, rules.bias)
    for j, x_j in zip(ids, x):
        follow_leader(theta.w[j:], totals[j], (g * x_j,), rules.linear)


@dataclass(kw_only=True, eq=False, repr=False)
class LeaderModel(SparseModel):
    """A model trained by following the regularised leader.

    Parameters
    ----------
    learning_rate, beta
        A feature's rate is η / (β + √G), where G sums its squared gradients. Keep both
        fixed between calls to `partial_fit`: the optimiser's totals are scaled by them.
    """

    optimiser: str = field(default="adagrad", init=False)  # not a choice here
    beta: float = 1.0

    def _initialise(self, theta: Any) -> Any:
        b, weights = theta
        return theta._make([Table.start(b), LeaderTable.start(weights)])

    def _leader_rule(self) -> LeaderRule:
        raise NotImplementedError

    def _rules(self, epoch: int) -> Rules:
        return Rules(self._rule(self.chosen_["learning_rate"]), self._leader_rule())

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_amounts(self, "beta")
        if not self.beta or self.learning_rate == 0:
            raise ValueError("learning_rate and beta must be greater than 0.")


@dataclass(kw_only=True, eq=False, repr=False)
class FTRL(LeaderModel):
    """LR's 1 + n parameters, learnt so that many weights are exactly zero.

    To learn from a stream, call `partial_fit` on each batch.

    Parameters
    ----------
    l1, l2
        λ₁ and λ₂, weighed against the summed loss of every row seen, not the mean.
        A weight is zero until its gradients add up to more than λ₁.
    """

    Theta = lr.Theta
    score_row = lr.score
    update_row = update

    l1: float = 0.5

    def _leader_rule(self) -> LeaderRule:
        eta, l2 = self.chosen_["learning_rate"], self.chosen_["l2"]
        return LeaderRule(*np.array([eta, self.beta, self.l1, l2], np.float32))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_amounts(self, "l1")
