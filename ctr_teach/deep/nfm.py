"""NFM: an MLP on FM's pair term, before its k parts are summed (He and Chua 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass

from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower, bi_interaction
from ctr_teach.deep.network import Network, Row


class NFMNetwork(Network):
    deep: Tower

    def __call__(self, row: Row) -> Array:
        """z = b + Σ_j w_j x_j + hᵀ MLP(Σ_{a<c} e_a ⊙ e_c)"""
        pooled = bi_interaction(row.e)  # eq. 4: (f, k) → (k,)
        return self.b + row.linear + self.deep(pooled)  # eqs. 2 and 6


@dataclass(kw_only=True, eq=False, repr=False)
class NFM(DeepModel):
    """With `hidden=()` and h = 1, this is FM.

    Departures from the paper: log loss in place of squared loss, and no batch norm.
    """

    has_linear = True

    hidden: Sequence[int] = (64,)

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        return NFMNetwork(b, Tower(self.k, self.hidden, rng))
