"""Embeddings and an MLP: the pattern that every later model starts from."""

from dataclasses import dataclass

from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower
from ctr_teach.deep.network import Network, Row


class DNNNetwork(Network):
    deep: Tower

    def __call__(self, row: Row) -> Array:
        """z = b + hᵀ MLP([e_1, …, e_f])"""
        return self.b + self.deep(row.e.ravel())  # (f, k) → (f k,) → ()


@dataclass(kw_only=True, eq=False, repr=False)
class DNN(DeepModel):
    """Lay the fields' embeddings end to end, and let an MLP find the interactions."""

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        return DNNNetwork(b, Tower(f * self.k, self.hidden, rng))
