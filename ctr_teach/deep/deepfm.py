"""DeepFM: an FM and an MLP that read the same embeddings (Guo et al. 2017)."""

from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower, bi_interaction
from ctr_teach.deep.network import Network, Row


class DeepFMNetwork(Network):
    deep: Tower
    shared: bool = eqx.field(static=True)

    def __call__(self, row: Row) -> Array:
        """z = b + Σ_j w_j x_j + Σ_{a<c} ⟨e_a, e_c⟩ + hᵀ MLP([e_1, …, e_f])"""
        e_fm, e_deep = (row.e, row.e) if self.shared else jnp.split(row.e, 2, axis=1)
        fm = self.b + row.linear + bi_interaction(e_fm).sum()  # eq. 2
        return fm + self.deep(e_deep.ravel())  # eq. 1


@dataclass(kw_only=True, eq=False, repr=False)
class DeepFM(DeepModel):
    """FM's logit plus an MLP's, trained together on one table of embeddings.

    Departure from the paper: the MLP's output is added as a logit, with no sigmoid of its
    own.

    Parameters
    ----------
    shared
        False gives each part its own vectors: the first k columns of V are the FM's, and
        the last k the MLP's.
    """

    has_linear = True

    shared: bool = True

    def embedding_width(self) -> int:
        return self.k if self.shared else 2 * self.k

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        return DeepFMNetwork(b, Tower(f * self.k, self.hidden, rng), self.shared)
