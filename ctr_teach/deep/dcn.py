"""DCN: layers that each multiply by the input once more (Wang et al. 2017)."""

from dataclasses import dataclass
from typing import Any

import equinox as eqx
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower, constant, output_weights
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_counts


class VectorCrossLayer(eqx.Module):
    """One DCN layer; each raises the polynomial degree by one."""

    w: Array  # (d,)
    b: Array  # (d,)

    def __call__(self, x0: Array, x: Array) -> Array:
        """x0 xᵀ w + b + x, eq. 3. Taking the scalar xᵀ w first keeps the cost at O(d)."""
        return x0 * (x @ self.w) + self.b + x


class DCNNetwork(Network):
    layers: list[Any]
    head: Tower  # reads the last cross layer
    deep: Tower | None  # reads the embeddings

    def cross(self, x0: Array) -> Array:
        """The cross network: a polynomial of degree depth + 1 in x0. (d,) → (d,)"""
        x = x0
        for layer in self.layers:
            x = layer(x0, x)
        return x

    def __call__(self, row: Row) -> Array:
        x0 = row.e.ravel()  # d = f k
        z = self.b + self.head(self.cross(x0))
        return z if self.deep is None else z + self.deep(x0)  # eq. 5


@dataclass(kw_only=True, eq=False, repr=False)
class DCN(DeepModel):
    """A cross network beside an MLP. `hidden=()` leaves the cross network on its own.

    Departures from the paper: all embeddings have the same length, and no batch norm.

    Parameters
    ----------
    depth
        The number of cross layers.
    """

    depth: int = 2

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        d = f * self.k
        layers = [
            VectorCrossLayer(output_weights(d, rng), constant(0, d))
            for _ in range(self.depth)
        ]
        deep = Tower(d, self.hidden, rng) if self.hidden else None
        return DCNNetwork(b, layers, Tower(d, (), rng), deep)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(self, "depth")
