"""Each model's search as a joblib job. One that fails takes no other with it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from pickle import PicklingError
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from ctr_teach.estimator import ClickModel
from ctr_teach.experiments.comparison import Entry, Fit
from ctr_teach.metrics import row_losses
from ctr_teach.training.search import PENALTIES, RATES, Settings, Trial, is_one_of, search


class Parts(NamedTuple):
    """All that a fit may see. The test labels are not among it."""

    X: pd.DataFrame
    y: NDArray
    X_val: pd.DataFrame
    y_val: NDArray
    X_test: pd.DataFrame


class Job(NamedTuple):
    model: BaseEstimator
    candidates: Sequence[Settings] | None  # None: search
    seeds: tuple[int, ...]
    budget: int


def tune(job: Job, parts: Parts) -> Entry:
    """Fit each setting with every seed, and choose by the mean over the seeds."""
    trials: list[Trial] = []

    def evaluate(settings: Settings) -> Trial | None:
        try:
            losses, fits = zip(*(fit(job.model, settings, s, parts) for s in job.seeds))
        except Exception:
            if not trials:
                raise
            return None  # a later trial that fails is just spent
        trials.append(Trial(settings, np.mean(losses, axis=0), list(fits)))
        return trials[-1]

    if job.candidates is not None:
        if not job.candidates:
            raise ValueError("It was given no candidates to try.")
        for settings in job.candidates[: job.budget]:
            evaluate(settings)
        best = min(trials, key=lambda trial: trial.losses.mean())
    else:
        evaluate({})  # the model as it was entered says where the search starts
        start = trials[0].result[0].dials
        first = trials[0] = trials[0]._replace(settings=start)
        best = search(
            lambda s: first if s is start else evaluate(s), start, start, job.budget
        )
    return Entry(
        [(t.settings, float(t.losses.mean()), t is best) for t in trials], best.result
    )


def fit(
    model: BaseEstimator, settings: Settings, seed: int, parts: Parts
) -> tuple[NDArray, Fit]:
    """Train once. Returns the validation rows' losses, and what is kept of the model."""
    model = clone(model).set_params(**settings)
    seeded = [name for name in model.get_params() if name.endswith("random_state")]
    model.set_params(**dict.fromkeys(seeded, seed))
    start = time.process_time()
    if isinstance(model, ClickModel):
        model.set_params(max_trials=1, progress=False)
        model.fit(parts.X, parts.y, X_val=parts.X_val, y_val=parts.y_val)
    else:
        model.fit(parts.X, parts.y)
    seconds = time.process_time() - start
    losses = row_losses(parts.y_val, model.predict_proba(parts.X_val)[:, 1])
    p = model.predict_proba(parts.X_test)[:, 1]
    row_losses([0] * len(parts.X_test), p)  # raises unless each row has a probability
    size = getattr(model, "n_parameters_", float("nan"))
    return losses, Fit(dials(model), p, size, seconds)


def dials(model: BaseEstimator) -> Settings:
    """The rates and penalties that the search may turn, as a fitted model used them."""
    if isinstance(model, ClickModel):  # those that its own `fit` turns, even if given
        chosen, defaults = model.chosen_, type(model)
        return {
            n: chosen[n] for n in model._searched() if chosen[n] != getattr(defaults, n)
        }
    return {
        name: value
        for name, value in model.get_params().items()
        if is_one_of(name, RATES + PENALTIES) and isinstance(value, int | float)
    }


def explain(error: BaseException) -> str:
    """An error as one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def run(
    jobs: Mapping[str, Job], parts: Parts, n_jobs: int
) -> Iterator[tuple[str, Entry | str]]:
    """Each model's name with its entry, or the reason for its failure, as they finish."""
    waiting = dict(jobs)
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
    try:
        # The later models are usually the slower, so they start first.
        for name, result in parallel(
            delayed(_try)(*item, parts) for item in reversed(waiting.copy().items())
        ):
            del waiting[name]
            yield name, result
    except (BrokenExecutor, PicklingError) as error:
        # This ends the whole pool without naming the culprit, so run the rest singly.
        for name, job in waiting.items():
            if len(jobs) > 1:
                yield from run({name: job}, parts, n_jobs)
            elif isinstance(error, PicklingError):
                yield name, "It cannot be sent to another process; use n_jobs=1."
            else:
                yield name, "Its process died, perhaps for lack of memory."


def _try(name: str, job: Job, parts: Parts) -> tuple[str, Entry | str]:
    try:
        return name, tune(job, parts)
    except Exception as error:
        return name, explain(error)
