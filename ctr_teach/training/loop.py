"""The one training loop: shuffled epochs, and early stopping."""

from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from ctr_teach.metrics import logit_loss
from ctr_teach.training.data import Data, ids_dropped


def train(model: Any, data: Data, validation: Data | None, bar: Any) -> None:
    """Train a new model, and leave it as it was after its best epoch."""
    stopping = model.early_stopping and validation is not None
    best, best_loss, waited = None, np.inf, 0
    for epoch in range(1, model.max_epochs + 1):
        rows = data.take(model.rng_.permutation(len(data.y))) if model.shuffle else data
        loss = run_epoch(model, rows, validation, epoch, model.id_dropout_)
        bar.update()
        waited = 0 if loss < best_loss - model.tol else waited + 1
        if loss < best_loss if stopping else epoch == model.max_epochs:
            best, best_loss, model.best_epoch_ = model._snapshot(epoch), loss, epoch
        if stopping and waited == model.patience:
            break
    model.tables_, model.best_loss_ = best, best_loss


def run_epoch(
    model: Any, data: Data, validation: Data | None, epoch: int, id_dropout: float = 0
) -> float:
    """Learn from each row once, record the losses, and return the validation loss."""
    with np.errstate(all="ignore"):
        with ids_dropped(data.rows, model.unknown_, id_dropout, model.rng_):
            losses = [logit_loss(data.y, model._epoch(data, epoch), data.weight)]
        if validation is not None:
            z = model._logits(validation.rows)
            losses.append(logit_loss(validation.y, z, validation.weight))
    if not np.isfinite(losses).all():
        raise Diverged(
            f"{type(model).__name__} diverged in epoch {len(model.losses_) + 1}: the "
            "loss is not finite. Lower the learning rate, or scale large features."
        )
    model.losses_.append((losses[0], np.nan if validation is None else losses[1]))
    return model.losses_[-1][1]


def bias_error(data: Data, z: Any) -> float:
    """What to add to the logits z for predicted clicks to equal observed clicks."""
    weight, z = data.weight.astype(float), z.astype(float)
    clicks, reach = weight @ data.y, np.abs(z).max() + 50
    if data.y.min() == data.y.max():
        return 0.0
    return brentq(
        lambda b: weight @ expit(z + b) - clicks, -reach, reach, xtol=1e-4, maxiter=500
    )


class Diverged(ValueError):
    """The steps were so long that the loss overflowed."""
