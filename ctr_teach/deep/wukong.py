"""Wukong: a stack of factorization machines (Zhang et al. 2024)."""

from collections.abc import Sequence
from dataclasses import dataclass

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import MLP, LayerNorm, Linear, Tower, normal
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_counts


class WukongLayer(eqx.Module):
    """f embeddings in, f out. Each layer doubles the highest order of interaction."""

    Y: Array  # (f, rank)
    fm_norm: LayerNorm
    mlp: MLP
    out: Linear
    W_L: Array  # (f // 2, f)
    norm: LayerNorm

    def __call__(self, X: Array) -> Array:
        fm = X @ (X.T @ self.Y)  # X Xᵀ Y without forming X Xᵀ, §3.6: (f, rank)
        fmb = self.out(self.mlp(self.fm_norm(fm.ravel())))  # §3.4
        fmb = fmb.reshape(-1, X.shape[1])  # new embeddings, made of products
        lcb = self.W_L @ X  # §3.5: mixtures of the old ones, which keep the low orders
        return self.norm(jnp.concatenate([fmb, lcb]) + X)  # §3.3: (f, k)


class WukongNetwork(Network):
    layers: list[WukongLayer]
    deep: Tower

    def __call__(self, row: Row) -> Array:
        X = row.e
        for layer in self.layers:
            X = layer(X)
        return self.b + self.deep(X.ravel())


@dataclass(kw_only=True, eq=False, repr=False)
class Wukong(DeepModel):
    """`hidden` gives the widths of the MLP inside each layer, and of the one on top.

    Departure from the paper: every layer returns f embeddings, half from each block, so
    the residual needs no projection.

    Parameters
    ----------
    depth
        The number of layers.
    rank
        The number of columns to which Y compresses the f × f inner products.
    """

    hidden: Sequence[int] = (64,)
    depth: int = 2
    rank: int = 8

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        layers = [self._layer(f, rng) for _ in range(self.depth)]
        return WukongNetwork(b, layers, Tower(f * self.k, self.hidden, rng))

    def _layer(self, f: int, rng: Generator) -> WukongLayer:
        products = f * self.rank
        return WukongLayer(
            Y=normal(rng, f, self.rank, std=f**-0.5),
            fm_norm=LayerNorm(products),
            mlp=MLP(products, self.hidden, rng),
            out=Linear([products, *self.hidden][-1], (f - f // 2) * self.k, rng, gain=0.1),
            W_L=normal(rng, f // 2, f, std=f**-0.5),
            norm=LayerNorm(self.k, scale=0.1),  # at 1, the first logits are loud noise
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(self, "depth", "rank")
