"""Bring a model that was pickled in format 1 or 2 to the present format, 3.

Its parameters, and so its scores, stay exactly as they are. Only the optimiser's memory
is translated, so that `partial_fit` can continue.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ctr_teach.training.defaults import G0, STEP
from ctr_teach.training.leader import TINY, LeaderTable
from ctr_teach.training.optimiser import Table
from ctr_teach.training.search import turn

DROPPED = (
    *("theta_", "G_", "pace_", "history_", "_plenty", "_loudness"),
    *("w_", "V_", "z_", "learner_", "count_", "seat_", "speed_"),
)


class State(tuple):
    """FTRL's and LS-PLM's totals, under the name by which those files ask for them."""

    def __new__(cls, *arrays: NDArray) -> Self:
        return super().__new__(cls, arrays)


def migrate(model: Any) -> None:
    """Change a model in place, just after it is loaded."""
    stored = vars(model)
    if "max_trials" in stored:
        return
    old = {name: stored.pop(name) for name in DROPPED if name in stored}
    is_deep = hasattr(model, "build_network")
    if is_deep:
        for name in "learning_rate", "weight_decay":
            if stored[name] is None:
                del stored[name]
    elif not hasattr(model, "l1"):  # these were paid by each row, and are not priors
        for name in "l2", "pair_l2":
            if stored.get(name):
                del stored[name]
    for name in model._get_param_names():
        stored.setdefault(name, getattr(model, name))
    if "classes_" not in stored:
        return

    model.weight_unit_, model.unknown_, model.averaging_ = 1.0, None, False
    model.trials_ = []
    if "lr_" in stored:
        for name in "losses_", "best_loss_", "chosen_":
            stored[name] = getattr(model.lr_, name, None)
        return
    # `pace_` is 1 if the fit had chosen weak priors. Strong ones would now undo its work.
    start, weaker = model._defaults(), STEP ** (-2 * old["pace_"])
    model.chosen_ = model._given(turn(start, model._searched(), 1, weaker))
    tables = deep_tables(model, old) if is_deep else classic_tables(model, old)
    model.tables_ = old["theta_"]._make(tables)
    if hasattr(model, "buckets"):
        model.number_ = np.arange(model.n_features_, dtype=np.uint32)


def classic_tables(model: Any, old: dict[str, Any]) -> list:
    theta, G = old["theta_"], old["G_"]
    if isinstance(G, State):
        bias = table(theta.b, np.full_like(theta.b, G0 + G[0][0]))
        return [bias, leader_table(model, theta[1], np.column_stack(G[1:]))]
    # Uses were not counted. Each added about p(1 − p) ≤ 1/4 to its weight's accumulator.
    uses = [4 * np.maximum(G.w if a.ndim > 1 else own, G0) for a, own in zip(theta, G)]
    return list(map(table, theta, G, uses, strict=True))


def deep_tables(model: Any, old: dict[str, Any]) -> list:
    (w, V, network), uses = old["theta_"], old["count_"].astype(np.float32)
    linear: Table | LeaderTable
    if "z_" in old and len(w):
        linear = leader_table(model, w, np.column_stack([old["z_"], old["w_"].G ** 0.5]))
    else:
        linear = table(w, old["w_"].G, uses[: len(w)].copy())
    return [linear, table(V, old["V_"].G, uses[: len(V)]), old["learner_"].start(network)]


def table(weights: NDArray, G: NDArray, uses: NDArray | None = None) -> Table:
    return Table(weights[:0], weights, G, np.zeros_like(G) if uses is None else uses)


def leader_table(model: Any, weights: NDArray, totals: NDArray) -> LeaderTable:
    """Set each total u to the one from which the present rule gives the stored weights."""
    eta, beta, l1, l2 = model._leader_rule()
    w = weights.reshape(totals[:, :-1].shape)
    length = np.linalg.norm(w, axis=1, keepdims=True)
    u = -w * ((beta + totals[:, -1:]) / eta + l2) - l1 * (w / (length + TINY))
    totals[:, :-1] = np.where(length > 0, u, totals[:, :-1])
    return LeaderTable(weights, totals)
