"""Dice, DIN's activation, and the batch statistics that it needs in training."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array
from numpy.random import Generator

from ctr_teach.deep.layers import Linear, constant, output_weights

EPSILON = 1e-8
MOMENTUM = 0.9  # of the running statistics


class Dice(eqx.Module):
    """A leaky ReLU whose bend is smooth, and sits at the mean of each unit's inputs."""

    alpha: Array  # the learned slope below the bend
    mean: Array  # running statistics, which are measured and not learned
    variance: Array

    def __call__(self, x: Array, batch: Batch | None = None, mask: Any = 1.0) -> Array:
        if batch is None:  # prediction: a row's score must not depend on its neighbours
            mean, variance = self.mean, self.variance
        else:
            mean, variance = batch.measure(self, x, mask)
        gate = jax.nn.sigmoid((x - mean) * jax.lax.rsqrt(variance + EPSILON))
        return x * (self.alpha + (1 - self.alpha) * gate)  # eq. 9, rearranged


class Batch:
    """One impression's view of its training batch, inside a `vmap` named "rows"."""

    def __init__(self, real: Array) -> None:
        self.real = real  # False for a row that only pads the batch
        self.auxiliary_loss: Any = 0.0  # the forward pass may add to the row's loss
        self.updated: dict[int, Dice] = {}

    def measure(self, dice: Dice, x: Array, mask: Any) -> tuple[Array, Array]:
        """Each unit's mean and variance over the batch's real rows and unmasked steps."""
        x, weight = jnp.atleast_2d(x), jnp.atleast_1d(mask * self.real)
        count = jax.lax.psum(weight.sum(), "rows")
        weight = weight / jnp.maximum(count, 1)
        mean = jax.lax.psum(weight @ x, "rows")
        variance = jax.lax.psum(weight @ (x - mean) ** 2, "rows")
        share = (1 - MOMENTUM) * (count > 0)
        self.updated[id(dice)] = Dice(
            dice.alpha,
            dice.mean + share * (mean - dice.mean),
            dice.variance + share * (variance - dice.variance),
        )
        return mean, variance

    def refresh(self, network: Any) -> Any:
        """The network, with the running statistics moved towards this batch's."""
        return jax.tree.map(
            lambda part: self.updated.get(id(part), part), network, is_leaf=_is_dice
        )

    @staticmethod
    def n_statistics(network: Any) -> int:
        parts = jax.tree.leaves(network, is_leaf=_is_dice)
        return sum(2 * part.mean.size for part in parts if _is_dice(part))


def _is_dice(part: Any) -> bool:
    return isinstance(part, Dice)


class DiceTower(eqx.Module):
    """hᵀ MLP(x), with Dice in place of ReLU. It takes one vector, or one for each step."""

    layers: list[tuple[Linear, Dice]]
    h: Array

    def __init__(self, n_in: int, hidden: Sequence[int], rng: Generator) -> None:
        self.layers = [
            (Linear(m, n, rng, 2**0.5), Dice(*(constant(0, n) for _ in range(3))))
            for m, n in pairwise([n_in, *hidden])
        ]
        self.h = output_weights([n_in, *hidden][-1], rng)

    def __call__(self, parts: list[Array], batch: Batch | None, mask: Any = 1.0) -> Array:
        """The input is `parts` laid end to end."""
        for linear, dice in self.layers:
            parts = [dice(linear.b + times(parts, linear.W), batch, mask)]
        return times(parts, self.h)


def times(parts: list[Array], W: Array) -> Any:
    """[x, x′, …] W = x W₁ + x′ W₂ + …, so a part shared by all steps is multiplied once."""
    cuts = list(accumulate(x.shape[-1] for x in parts[:-1]))
    return sum(x @ block for x, block in zip(parts, jnp.split(W, cuts), strict=True))
