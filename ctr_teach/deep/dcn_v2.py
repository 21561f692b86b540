"""DCN-V2: DCN with a matrix in each cross layer (Wang et al. 2021)."""

from dataclasses import dataclass

import equinox as eqx
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.dcn import DCNNetwork
from ctr_teach.deep.layers import Linear, Tower, normal
from ctr_teach.deep.network import Network
from ctr_teach.estimator.checks import check_choice, check_counts


class CrossLayer(eqx.Module):
    """One DCN-V2 layer; each raises the polynomial degree by one."""

    U: Array | None  # (d, rank), in a low-rank layer
    linear: Linear  # (d, d), or (rank, d)

    def __call__(self, x0: Array, x: Array) -> Array:
        mixed = self.linear(x if self.U is None else x @ self.U)  # eq. 2 if low-rank
        return x0 * mixed + x  # x0 ⊙ (W x + b) + x, eq. 1

    @property
    def W(self) -> Array:
        """The paper's W. Its k × k block (a, c) multiplies field a by field c."""
        return (self.linear.W if self.U is None else self.U @ self.linear.W).T


@dataclass(kw_only=True, eq=False, repr=False)
class DCNv2(DeepModel):
    """A cross network and an MLP. `hidden=()` leaves the cross network on its own.

    Departure from the paper: there is no mixture of low-rank experts.

    Parameters
    ----------
    depth
        The number of cross layers.
    rank
        Write each W as a product of two matrices of this width. None keeps it full.
    structure
        "parallel": the MLP reads the embeddings. "stacked": it reads the last cross layer.
    """

    depth: int = 2
    rank: int | None = None
    structure: str = "parallel"

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        d, r = f * self.k, self.rank
        layers = [
            CrossLayer(
                normal(rng, d, r, std=d**-0.5) if r else None, Linear(r or d, d, rng)
            )
            for _ in range(self.depth)
        ]
        if self.structure == "stacked" or not self.hidden:
            return DCNNetwork(b, layers, Tower(d, self.hidden, rng), None)
        return DCNNetwork(b, layers, Tower(d, (), rng), Tower(d, self.hidden, rng))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_counts(self, "depth", *([] if self.rank is None else ["rank"]))
        check_choice(self, "structure", "parallel", "stacked")
