"""The sparse half of a deep model: look rows of a table up, and update only those.

JAX never sees the tables. It gets each impression's embeddings and hands back the gradient
with respect to them, so neither a step's cost nor its compiled code depends on n.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctr_teach.compiled.compiler import compile_loop, prefetch
from ctr_teach.compiled.vectors import add, zeros
from ctr_teach.features.rows import NOWHERE, Rows
from ctr_teach.training.leader import LeaderRule, LeaderTable, follow_leader
from ctr_teach.training.optimiser import Rule, Table, descend, descend_vector


class Gradient(NamedTuple):
    """The gradient of a batch's summed loss, for the features that the batch uses."""

    features: NDArray
    uses: NDArray  # how many times each occurs
    w: NDArray  # (features,)
    V: NDArray  # (features, k)


@compile_loop
def look_up(
    rows: Rows, w: NDArray, V: NDArray, e: NDArray, linear: NDArray, x: NDArray
) -> None:
    """e_a = Σ_{j in field a} x_j v_j, and the linear term Σ_j x_j w_j, for each row."""
    start, stop, feature, value, place = rows
    for r in range(len(start)):
        for at in range(np.uint64(start[r]), np.uint64(stop[r])):
            j, x_j, a = feature[at], value[at], place[at]
            if len(w):
                linear[r] += x_j * w[j]
            if a != NOWHERE:
                x[r, a] += x_j
                add(e[r, a], x_j, V[j])


@compile_loop
def collect(
    rows: Rows, d_e: NDArray, d_linear: NDArray, seat: NDArray, out: Gradient
) -> int:
    """The chain rule through `look_up`: ∂ℓ/∂v_j = Σ x_j ∂ℓ/∂e_F(j) over the rows with j.

    Features are seated in `out` as they turn up. Returns how many did.
    """
    start, stop, feature, value, place = rows
    features, uses, d_w, d_V = out
    seated = 0
    for r in range(len(start)):
        for at in range(np.uint64(start[r]), np.uint64(stop[r])):
            j, x_j, a = feature[at], value[at], place[at]
            if seat[j] < 0:
                seat[j], features[seated] = seated, j
                seated += 1
            s = np.uint32(seat[j])
            uses[s] += 1
            d_w[s] += x_j * d_linear[r]
            if a != NOWHERE:
                add(d_V[s], x_j, d_e[r, a])
    for j in features[:seated]:
        seat[j] = -1
    return seated


def sparse_gradient(rows: Rows, d_e: NDArray, d_linear: NDArray, seat: NDArray) -> Gradient:
    """From ∂ℓ/∂e and ∂ℓ/∂linear to the tables' rows. `seat` is scratch: all −1."""
    most, k = min(int((rows.stop - rows.start).sum()), len(seat)), d_e.shape[-1]
    out = Gradient(np.empty(most, "u4"), zeros(most), zeros(most), zeros(most, k))
    seated = collect(rows, d_e, d_linear, seat, out)
    return Gradient(*(array[:seated] for array in out))


@compile_loop
def update_vectors(table: Table, gradient: Gradient, rule: Rule) -> None:
    """The classic models' step, for each feature of a batch."""
    features, k = gradient.features, table.weights.shape[1]
    for s, j in enumerate(features):
        soon = features[min(s + 16, len(features) - 1)]
        prefetch(table.weights, soon * k)  # the network has pushed them out of the cache
        prefetch(table.average, soon * k)
        prefetch(table.G, soon)
        prefetch(table.uses, soon)
        if j < len(table.G):  # a cross has a linear weight only
            descend_vector(table, j, gradient.V[s], rule, gradient.uses[s])


@compile_loop
def update_weights(table: Table, gradient: Gradient, rule: Rule) -> None:
    for s, j in enumerate(gradient.features):
        descend(table, j, gradient.w[s], rule, gradient.uses[s])


@compile_loop
def update_leaders(table: LeaderTable, gradient: Gradient, rule: LeaderRule) -> None:
    for s, j in enumerate(gradient.features):
        follow_leader(table.weights[j:], table.totals[j], (gradient.w[s],), rule)
