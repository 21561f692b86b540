"""DIN: the candidate decides how much each item of a history counts (Zhou et al. 2018)."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.dice import Batch, DiceTower
from ctr_teach.deep.history import HistoryModel, HistoryNetwork
from ctr_teach.deep.layers import constant
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_choice, check_widths


class MeanNetwork(HistoryNetwork):
    def attention(self, row: Row, batch: Batch | None = None) -> Array:
        """Equal weights, whatever the candidate."""
        _, _, mask = self.unpack(row)
        return mask / jnp.maximum(mask.sum(), 1)

    def interest(self, row: Row, batch: Batch | None = None) -> Array:
        """u = Σ_s a_s e_s"""
        _, e, _ = self.unpack(row)
        return self.attention(row, batch) @ e  # (T,) @ (T, k)


class DINNetwork(MeanNetwork):
    unit: DiceTower
    a_0: Array  # () the unit's output bias

    def attention(self, row: Row, batch: Batch | None = None) -> Array:
        """a_s = a_0 + unit([e_s, v, e_s ⊙ v]). No softmax: the total is free to vary."""
        v, e, mask = self.unpack(row)
        return mask * (self.a_0 + self.unit([e, v, e * v], batch, mask))  # (T,)


@dataclass(kw_only=True, eq=False, repr=False)
class DIN(HistoryModel):
    """Pool a history with weights that depend on the candidate.

    Departures from the paper: the unit sees the element-wise product of item and candidate,
    as in the authors' code, and the MLP is also given u ⊙ v.

    Parameters
    ----------
    pooling
        "attention", or "mean" for the baseline, which differs in nothing else.
    attention_hidden
        The widths of the activation unit, the small network that weighs each item.
    """

    pooling: str = "attention"
    attention_hidden: Sequence[int] = (16,)

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        shared = self._shared(f, rng)
        if self.pooling == "mean":
            return MeanNetwork(b, **shared)
        unit = DiceTower(3 * self.k, self.attention_hidden, rng)
        return DINNetwork(b, **shared, unit=unit, a_0=constant(0.1))

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self, "pooling", "attention", "mean")
        check_widths(self, "attention_hidden")
