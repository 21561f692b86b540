"""AFM: FM with a learned weight on each pair of a row (Xiao et al. 2017)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower, constant, n_pairs, pairs
from ctr_teach.deep.network import Network, Row


class AFMNetwork(Network):
    scorer: Tower
    p: Array  # (k,)

    def attention(self, row: Row) -> Array:
        """One weight per pair a < c, in `itertools.combinations` order. They sum to 1."""
        e_a, e_c = pairs(row.e)  # (pairs, k) each
        return jax.nn.softmax(self.scorer(e_a * e_c))  # eq. 5, over the pairs

    def __call__(self, row: Row) -> Array:
        """z = b + Σ_j w_j x_j + pᵀ Σ_{a<c} α_ac e_a ⊙ e_c"""
        e_a, e_c = pairs(row.e)
        return self.b + row.linear + self.attention(row) @ ((e_a * e_c) @ self.p)  # eq. 6

    def train_batch(self, rows: Row, real: Array) -> tuple[Array, Any, Network | None]:
        """With many fields a batch's products overflow the cache: take 8 at a time."""
        if rows.e.shape[1] <= 12:
            return super().train_batch(rows, real)
        return (
            jax.lax.map(jax.checkpoint(lambda row: self(row)), rows, batch_size=8),
            0,
            None,
        )


@dataclass(kw_only=True, eq=False, repr=False)
class AFM(DeepModel):
    """`hidden` gives the width of the attention network; no MLP follows the pooling.

    Departures from the paper: log loss in place of squared loss, and no pre-training.
    Instead p starts at the number of pairs, which with even attention makes the model FM.
    """

    has_linear = True

    hidden: Sequence[int] = (16,)
    weight_decay: float | None = 0.0  # it would pull p far below its start

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        return AFMNetwork(b, Tower(self.k, self.hidden, rng), constant(n_pairs(f), self.k))
