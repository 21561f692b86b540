"""DIEN: read the history in order, to follow changing interests (Zhou et al. 2019)."""

from dataclasses import dataclass

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import sigmoid, softplus
from numpy.random import Generator

from ctr_teach.deep.dice import Batch
from ctr_teach.deep.history import HistoryModel, HistoryNetwork
from ctr_teach.deep.layers import constant, normal
from ctr_teach.deep.network import Network, Row
from ctr_teach.estimator.checks import check_amounts
from ctr_teach.features.rows import Rows, runs
from ctr_teach.training.data import Data


class AUGRU(eqx.Module):
    """A GRU whose update gate is scaled by a_s: 1 is a plain step, and 0 skips the step."""

    W: Array  # (3, k, k) for the update gate, the reset gate and the proposal
    U: Array  # (3, k, k)
    b: Array  # (3, k)

    def __init__(self, k: int, rng: Generator) -> None:
        self.W, self.U = (normal(rng, 3, k, k, std=k**-0.5) for _ in range(2))
        self.b = constant(0, 3, k)

    def __call__(self, inputs: Array, attention: Array) -> Array:
        """The state after each step: (T, k) and (T,) → (T, k)."""
        (W_g, W_r, W_c), (U_g, U_r, U_c), (b_g, b_r, b_c) = self.W, self.U, self.b

        @jax.checkpoint  # backpropagation redoes each step: quicker than storing it
        def step(h: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            x, a = now
            gate = a * sigmoid(x @ W_g + h @ U_g + b_g)  # eq. 2 and 11
            reset = sigmoid(x @ W_r + h @ U_r + b_r)  # eq. 3
            proposal = jnp.tanh(x @ W_c + reset * (h @ U_c) + b_c)  # eq. 4
            h = (1 - gate) * h + gate * proposal  # eq. 5 and 12
            return h, h

        return jax.lax.scan(step, jnp.zeros_like(b_g), (inputs, attention))[1]


class DIENNetwork(HistoryNetwork):
    extractor: AUGRU
    evolver: AUGRU
    W: Array  # (k, k)
    auxiliary_weight: float = eqx.field(static=True)

    def attention(self, row: Row, h: Array) -> Array:
        """a_s ∝ exp(h_sᵀ W v), eq. 8. An empty history gets all zeros."""
        v, _, mask = self.unpack(row)
        return jax.nn.softmax(h @ (self.W @ v), where=mask > 0)

    def interest(self, row: Row, batch: Batch | None = None) -> Array:
        _, e, mask = self.unpack(row)
        h = self.extractor(e, mask)  # (T, k); a plain GRU that skips the padding
        if batch is not None:  # in training only
            batch.auxiliary_loss = self.auxiliary_weight * self.next_item_loss(row, h)
        return self.evolver(h, self.attention(row, h))[-1]

    def next_item_loss(self, row: Row, h: Array) -> Array:
        """Each state must tell the item that came next from a decoy, eq. 6."""
        _, e, mask = self.unpack(row)
        decoy, has_decoy = row.e[-self.T :], row.x[-self.T :]
        hit, miss = (h[:-1] * e[1:]).sum(axis=1), (h[:-1] * decoy[1:]).sum(axis=1)
        losses = softplus(-hit) + softplus(miss)  # −log σ(hit) − log(1 − σ(miss))
        counted = mask[:-1] * has_decoy[1:]
        return counted @ losses / jnp.maximum(counted.sum(), 1)


@dataclass(kw_only=True, eq=False, repr=False)
class DIEN(HistoryModel):
    """One GRU turns items into interests; a second follows those that suit the candidate.

    Departures from the paper: the states have length k, so that the auxiliary loss can
    score by inner product; that loss is a mean over the steps, as in the authors' code,
    with decoys from the batch's histories; and the MLP is also given u ⊙ v.

    Parameters
    ----------
    auxiliary_weight
        The weight of the next-item loss beside the click loss. 0 switches it off.
    """

    auxiliary_weight: float = 1.0

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        return DIENNetwork(
            b,
            **self._shared(f, rng),
            extractor=AUGRU(self.k, rng),
            evolver=AUGRU(self.k, rng),
            W=np.eye(self.k, dtype="f4"),  # type: ignore[arg-type]
            # At 0 there are no decoys and so no loss, and the same compiled code serves.
            auxiliary_weight=self.auxiliary_weight or 1.0,
        )

    def _n_places(self, f: int) -> int:
        return f + 2 * self.max_length  # the last T are for the decoys

    def _batch(self, data: Data) -> Data:
        """Give each step a decoy, by shuffling the items of the batch's histories."""
        if not self.auxiliary_weight:
            return data
        rows, y, weight = data
        length = rows.stop - rows.start
        at = runs(rows.start, length)
        copies = 1 + (rows.place[at] >= self.network_.f)
        ends, at = np.cumsum(copies), np.repeat(at, copies)
        index, value, place = rows.feature[at], rows.value[at], rows.place[at]
        decoys = ends[copies == 2] - 1
        index[decoys] = self.rng_.permutation(index[decoys])
        place[decoys] += self.network_.T
        stop = ends[np.cumsum(length) - 1]
        return Data(Rows(np.r_[0, stop[:-1]], stop, index, value, place), y, weight)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_amounts(self, "auxiliary_weight")
