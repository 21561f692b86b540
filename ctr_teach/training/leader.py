"""FTRL-Proximal (McMahan et al. 2013): the update of FTRL, LS-PLM and the wide part."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctr_teach.compiled.compiler import kernel
from ctr_teach.compiled.vectors import ZERO, zeros
from ctr_teach.training.optimiser import Real

TINY = np.finfo(np.float32).tiny


class LeaderTable(NamedTuple):
    """A weight, or a row of them, for each feature, with FTRL's totals."""

    weights: NDArray  # (n,) or (n, width)
    totals: NDArray  # (n, width + 1) u_j and then √G_j, which one memory read fetches

    @classmethod
    def start(cls, weights: NDArray) -> LeaderTable:
        return cls(weights, zeros(len(weights), prod(weights.shape[1:]) + 1))

    @property
    def average(self) -> NDArray:
        """FTRL keeps no running mean, which would blur its exact zeros."""
        return self.weights

    def ready(self, averaging: bool) -> LeaderTable:
        return self

    def snapshot(self, epochs: int) -> LeaderTable:
        return LeaderTable(self.weights.copy(), self.totals.copy())

    def grown(self, source: NDArray, is_new: NDArray) -> LeaderTable:
        totals = self.totals[source]
        totals[is_new] = 0
        return LeaderTable(self.weights[source], totals)


class LeaderRule(NamedTuple):
    eta: Real  # feature j's learning rate is η_j = η / (β + √G_j)
    beta: Real
    l1: Real  # λ₁ and λ₂, paid once for the whole stream
    l2: Real


@kernel
def follow_leader(w: NDArray, u: NDArray, gradient: Any, rule: LeaderRule) -> None:
    """Add a gradient to one feature's totals u, and solve for its weights w afresh.

    They minimise ⟨u, w⟩ + ½ (1/η_j + λ₂) ‖w‖² + λ₁ ‖w‖, and are exactly 0 if ‖u‖ ≤ λ₁.
    """
    width = len(gradient)
    old_root = u[width]  # √G_j
    G = old_root * old_root
    for t in range(width):
        G += gradient[t] * gradient[t]
    root = u[width] = np.sqrt(G)
    pull = (root - old_root) / rule.eta  # s = how much 1/η_j has just grown
    squares = ZERO
    for t in range(width):
        u[t] += gradient[t] - pull * w[t]
        squares += u[t] * u[t]
    length = np.sqrt(squares)
    kept = max(length - rule.l1, ZERO) / (length + TINY)
    for t in range(width):
        w[t] = -kept * u[t] / ((rule.beta + root) / rule.eta + rule.l2)
