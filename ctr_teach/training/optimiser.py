"""One step downhill for a weight or an embedding, in classic and deep models alike."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctr_teach.compiled.compiler import kernel
from ctr_teach.compiled.lanes import lanewise
from ctr_teach.compiled.vectors import ONE, aligned_copy, dot, zeros
from ctr_teach.training.defaults import G0, RECENCY

Index = int | np.integer
Real = Any  # float32 in compiled loops
C = np.float32(RECENCY)


class Table(NamedTuple):
    """A weight or a vector for each feature, with what the optimiser remembers of it."""

    weights: NDArray  # the latest values, from which training continues
    average: NDArray  # their running mean, which is what predicts
    G: NDArray  # AdaGrad's accumulators
    uses: NDArray  # how many times each feature has been stepped

    @classmethod
    def start(cls, weights: NDArray) -> Table:
        n = len(weights)
        return cls(weights[:0], weights, np.full(n, G0, np.float32), zeros(n))

    @property
    def has_latest(self) -> bool:
        """Are the latest weights kept apart from their mean? Only averaging needs both."""
        return len(self.weights) > 0 and self.weights is not self.average

    def ready(self, averaging: bool) -> Table:
        """The table for a pass over the rows."""
        if not averaging:
            return self._replace(weights=self.average)
        return (
            self if self.has_latest else self._replace(weights=aligned_copy(self.average))
        )

    def interleaved(self) -> Table:
        """Each weight beside its other three numbers: one memory read fetches them all."""
        if all(array.strides == (16,) for array in self):
            return self
        memory = zeros(len(self.G), 4)
        for column, array in zip(memory.T, self):
            column[:] = array
        return Table(*memory.T).ready(self.has_latest)

    def snapshot(self, epochs: int) -> Table:
        """A copy to keep, whose `uses` count each row once, as in a stream."""
        average = aligned_copy(self.average)
        return Table(average[:0], average, self.G.copy(), self.uses / np.float32(epochs))

    def grown(self, source: NDArray, is_new: NDArray) -> Table:
        """A table in which feature j starts with the values of the old `source[j]`."""
        average = aligned_copy(self.average[source])
        weights = aligned_copy(self.weights[source]) if self.has_latest else average
        G, uses = self.G[source], self.uses[source]
        G[is_new], uses[is_new] = G0, 0
        return Table(weights, average, G, uses)


class Rule(NamedTuple):
    """How one table moves."""

    eta: Real  # the learning rate η
    lam: Real  # the prior's strength λ, times the number of this epoch
    adagrad: bool
    averaging: bool


@kernel
def step_sizes(table: Table, j: Index, squares: Real, uses: Real, rule: Rule) -> tuple:
    """Feature j's learning rate, its shrinkage by the prior, and its share of the mean."""
    table.G[j] += squares
    table.uses[j] += uses
    rate = rule.eta / np.sqrt(table.G[j]) if rule.adagrad else rule.eta
    total = table.uses[j]  # about N_j × epoch, so each use pays λ / N_j
    shrink = total / (total + rate * rule.lam * uses)
    share = C * uses / (total + (C - ONE) * uses)
    return rate, shrink, share


@kernel
def descend(table: Table, j: Index, gradient: Real, rule: Rule, uses: Real = ONE) -> None:
    """w_j ← (w_j − η_j ∂ℓ/∂w_j) / (1 + η_j λ / N_j)"""
    w, average = table.weights, table.average
    rate, shrink, share = step_sizes(table, j, gradient * gradient, uses, rule)
    w[j] = (w[j] - rate * gradient) * shrink
    if rule.averaging:
        average[j] += share * (w[j] - average[j])


@kernel
def descend_vector(
    table: Table, j: Index, gradient: NDArray, rule: Rule, uses: Real = ONE
) -> None:
    """The same step for feature j's vector, with one accumulator for all of it."""
    squares = dot(gradient, gradient) / np.float32(gradient.size)
    rate, shrink, share = step_sizes(table, j, squares, uses, rule)
    step(table.weights[j], rate, gradient, shrink)
    if rule.averaging:
        blend(table.average[j], share, table.weights[j])


@lanewise
def step(v: NDArray, rate: Real, gradient: NDArray, shrink: Real) -> None:
    v[:] = (v - rate * gradient) * shrink


@lanewise
def blend(average: NDArray, share: Real, v: NDArray) -> None:
    average += share * (v - average)
