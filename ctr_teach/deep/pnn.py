"""PNN: hand the MLP products of embeddings, not just embeddings (Qu et al. 2016)."""

from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower, inner_products, n_pairs
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_choice


class PNNNetwork(Network):
    deep: Tower
    product: str = eqx.field(static=True)

    def __call__(self, row: Row) -> Array:
        """z = b + hᵀ MLP([e_1, …, e_f, products])"""
        if self.product == "inner":
            products = inner_products(row.e)  # ⟨e_a, e_c⟩ for a < c: (f (f − 1) / 2,)
        else:
            s = row.e.sum(axis=0)
            products = jnp.outer(s, s).ravel()  # Σ_a Σ_c e_a e_cᵀ, eq. 14: (k²,)
        return self.b + self.deep(jnp.concatenate([row.e.ravel(), products]))  # eqs. 1 to 3


@dataclass(kw_only=True, eq=False, repr=False)
class PNN(DeepModel):
    """An MLP on the embeddings and their products.

    Departure from the paper: each inner product of two different fields has its own
    weights, without the rank-one shortcut of eq. 11.

    Parameters
    ----------
    product
        "inner" (IPNN) or "outer" (OPNN).
    """

    product: str = "inner"

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        products = n_pairs(f) if self.product == "inner" else self.k**2
        return PNNNetwork(b, Tower(f * self.k + products, self.hidden, rng), self.product)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self, "product", "inner", "outer")
