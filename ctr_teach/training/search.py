"""One search for every model: turn its learning rates and its penalties up and down."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ctr_teach.training.defaults import FEW, STEP

Settings = dict[str, Any]

# How the names of the settings end, here and in scikit-learn, where C is 1 / penalty.
RATES = ("learning_rate", "learning_rate_init", "shrinkage", "C")
PENALTIES = ("l1", "l2", "penalty", "prior", "decay", "alpha", "regularization", "lambda")
# A move multiplies the rates and the penalties by these powers of STEP.
MOVES = [(1, -1), (-1, 1), (0, -1), (0, 1), (1, 0), (-1, 0)]


class Trial(NamedTuple):
    """What came of training with some settings."""

    settings: Settings
    losses: NDArray  # of each validation row; with several seeds, their mean
    result: Any


def search(evaluate: Callable, start: Settings, free: Collection, budget: int) -> Trial:
    """Try the start, and then each move in turn, repeating a move until it loses.

    `evaluate(settings)` returns a Trial, or None if the training diverged.
    """
    best, at, tried = evaluate(start), np.zeros(2), [start]
    for move in MOVES:
        here, is_riskier = at, move[0] > move[1]
        if is_riskier and len(best.losses) < FEW**2:  # too few rows to tell luck apart
            continue
        while len(tried) < budget:
            here = here + move
            settings = turn(start, free, *STEP**here)
            if settings in tried:
                break
            tried.append(settings)
            if (trial := evaluate(settings)) is None:
                break
            gain, standard_error = paired_gain(best, trial)
            # Higher rates and lower penalties must win by more than luck would explain.
            if gain > (standard_error if is_riskier else 0):
                best, at = trial, here
            elif gain < -standard_error:
                break
    return best


def paired_gain(best: Trial, trial: Trial) -> tuple[float, float]:
    """How much lower the trial's mean loss is, and the standard error of that."""
    gain = best.losses - trial.losses
    return gain.mean(), gain.std() / np.sqrt(len(gain))


def turn(start: Settings, free: Collection, rates: float, penalties: float) -> Settings:
    """Multiply the `free` rates by one factor, and the `free` penalties by another."""
    factor = {name: rates if is_one_of(name, RATES) else penalties for name in free}
    return start | {name: start[name] * float(factor[name]) for name in free}


def is_one_of(name: str, kinds: tuple[str, ...]) -> bool:
    return any(name == end or name.endswith(f"_{end}") for end in kinds)
