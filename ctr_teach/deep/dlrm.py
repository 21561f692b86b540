"""DLRM: an MLP for the numbers, inner products for the ids (Naumov et al. 2019)."""

from collections.abc import Sequence
from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import MLP, Tower, constant, inner_products, n_pairs
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_widths


class DLRMNetwork(Network):
    bottom: MLP
    top: Tower
    dense: tuple[int, ...] = eqx.field(static=True)  # the fields that hold raw numbers

    def __call__(self, row: Row) -> Array:
        """z = b + hᵀ MLP([e_0, ⟨e_a, e_c⟩ for 0 ≤ a < c]), with e_0 = MLP(numbers)"""
        is_dense = np.isin(np.arange(len(row.x)), self.dense)
        x = row.x[is_dense]
        e_0 = self.bottom(jnp.sign(x) * jnp.log1p(jnp.abs(x)))  # (k,)
        e = jnp.vstack([e_0, row.e[~is_dense]])  # ids reach the top only through products
        return self.b + self.top(jnp.concatenate([e_0, inner_products(e)]))


@dataclass(kw_only=True, eq=False, repr=False)
class DLRM(DeepModel):
    """The dense inputs are the columns named in `FieldEncoder(raw=...)`.

    Departures from the paper: log(1 + x) is mirrored for negative numbers, and a table
    with no raw column gets a learned constant for e_0.

    Parameters
    ----------
    bottom
        The hidden widths of the MLP for the numbers. A last layer of width k follows.
    """

    bottom: Sequence[int] = (64,)

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        fields = self.encoder_.fields_.values()
        dense = tuple(a for a, field in enumerate(fields) if field.kind == "raw")
        bottom = MLP(len(dense), (*self.bottom, self.k) if dense else (self.k,), rng)
        bottom = eqx.tree_at(lambda mlp: mlp.layers[-1].b, bottom, constant(0.5, self.k))
        top = Tower(self.k + n_pairs(1 + f - len(dense)), self.hidden, rng)
        return DLRMNetwork(b, bottom, top, dense)

    def _count_parameters(self) -> None:
        super()._count_parameters()
        self.n_parameters_ -= len(self.network_.dense) * self.k  # their rows of V go unused

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_widths(self, "bottom")
