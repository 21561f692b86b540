"""FiBiNET: gate the fields, then multiply them bilinearly (Huang et al. 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import MLP, Tower, constant, n_pairs, normal
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_choice, check_counts


class Bilinear(eqx.Module):
    W: Array  # (k, k) for all fields, (f, k, k) for each, or (pairs, k, k) for each pair
    kind: str = eqx.field(static=True)

    def __call__(self, e: Array) -> Array:
        """p_ac = (e_a W) ⊙ e_c for the pairs a < c: (f, k) → (pairs, k). Eqs. 4 to 6."""
        a, c = np.triu_indices(len(e), 1)
        if self.kind == "pair":
            return jnp.vecmat(e[a], self.W) * e[c]
        return jnp.vecmat(e, self.W)[a] * e[c]


class FiBiNETNetwork(Network):
    senet: MLP
    plain: Bilinear
    gated: Bilinear
    deep: Tower

    def gates(self, row: Row) -> Array:
        """How much each field matters in this row: squeeze (eq. 1), excite (eq. 2). (f,)"""
        return self.senet(row.e.mean(axis=1))

    def __call__(self, row: Row) -> Array:
        reweighted = self.gates(row)[:, None] * row.e  # eq. 3
        products = jnp.concatenate([self.plain(row.e), self.gated(reweighted)])  # eq. 7
        return self.b + row.linear + self.deep(products.ravel())  # eqs. 8 and 9


@dataclass(kw_only=True, eq=False, repr=False)
class FiBiNET(DeepModel):
    """An MLP on f (f − 1) k products, so its first layer grows quickly with f.

    Departure from the paper: the gate's layers have biases, and the gates start near 1.
    Without them a gate that starts at ReLU's zero gets no gradient.

    Parameters
    ----------
    bilinear
        One matrix W for "all" fields, one for "each" field, or one for each "pair".
    reduction
        The gate's hidden layer has f // reduction units, and at least one.
    """

    has_linear = True

    k: int = 8
    hidden: Sequence[int] = (64, 32)
    bilinear: str = "all"
    reduction: int = 3

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        senet = MLP(f, (max(f // self.reduction, 1), f), rng)
        senet = eqx.tree_at(lambda mlp: mlp.layers[-1].b, senet, constant(1, f))
        k, copies = self.k, {"all": (), "each": (f,), "pair": (n_pairs(f),)}[self.bilinear]
        plain, gated = (
            Bilinear(normal(rng, *copies, k, k, std=k**-0.5), self.bilinear)
            for _ in range(2)
        )
        deep = Tower(2 * n_pairs(f) * k, self.hidden, rng)
        return FiBiNETNetwork(b, senet, plain, gated, deep)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(self, "reduction")
        check_choice(self, "bilinear", "all", "each", "pair")
