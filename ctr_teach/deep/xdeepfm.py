"""xDeepFM: crosses of whole embeddings, one order per layer (Lian et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import equinox as eqx
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.layers import Tower, normal, output_weights
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_widths


class CIN(eqx.Module):
    """The compressed interaction network: no bias, no activation, every map pooled."""

    W: list[Array]  # layer l: (H_{l−1}, f, H_l), with H_0 = f

    def __call__(self, e: Array) -> Array:
        """(f, k) → (Σ_l H_l,). Layer l is a polynomial of degree l + 1."""
        X0 = X = e.T  # (k, f): the k coordinates never mix, so they act as a batch
        pools = []
        for W in self.W:
            # Eq. 7 sums each map over k. Summing before W is k times cheaper, and it
            # leaves the last layer's maps unused, so the compiler drops them.
            pools.append(jnp.tensordot(X.T @ X0, W, 2))  # (H_l,)
            # Eq. 6, X'_h = Σ_i Σ_j W_ijh X_i ⊙ X0_j. The sum over i is one large matrix
            # product, and doing it first never stores the H f products X_i ⊙ X0_j.
            X = jnp.einsum("tj,tjh->th", X0, jnp.tensordot(X, W, 1))  # (k, H_l)
        return jnp.concatenate(pools)


class XDeepFMNetwork(Network):
    cin: CIN
    h: Array  # (Σ_l H_l,)
    deep: Tower | None

    def __call__(self, row: Row) -> Array:
        z = self.b + row.linear + self.cin(row.e) @ self.h
        return z if self.deep is None else z + self.deep(row.e.ravel())  # eq. 15


@dataclass(kw_only=True, eq=False, repr=False)
class XDeepFM(DeepModel):
    """A linear term, a CIN and an MLP. `hidden=()` drops the MLP.

    The network is the paper's, with fewer maps by default.

    Parameters
    ----------
    maps
        The number of feature maps H_l in each layer of the CIN.
    """

    has_linear = True

    maps: Sequence[int] = (16, 16)

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        sizes = pairwise([f, *self.maps])
        cin = CIN([normal(rng, H, f, H_next, std=(H * f) ** -0.5) for H, H_next in sizes])
        deep = Tower(f * self.k, self.hidden, rng) if self.hidden else None
        return XDeepFMNetwork(b, cin, output_weights(sum(self.maps), rng), deep)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_widths(self, "maps")
        if not self.maps:
            raise ValueError("maps must give the CIN at least one layer.")
