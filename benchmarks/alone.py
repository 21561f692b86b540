"""Measurements with no peer, each run in a worker: what a reader waits for, and quality."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.logs import criteo_shaped, sample
from benchmarks.ours import make
from benchmarks.worker import fastest, timed
from ctr_teach import FieldEncoder, read_clicks
from ctr_teach.metrics import log_loss


def stream(path: str, model: str, rows: int) -> dict[str, Any]:
    estimator = make(model, encoder=FieldEncoder(hash_buckets=2**16))

    def learn() -> None:
        for i, (X, y) in enumerate(
            read_clicks(path, format="criteo", chunk_rows=50_000), 1
        ):
            estimator.partial_fit(X, y)
            if i * 50_000 >= rows:
                return

    return {"seconds": timed(learn)[0]}


def in_memory(path: str, model: str) -> dict[str, Any]:
    reading, (X, y) = timed(lambda: read_clicks(path, format="criteo"))
    estimator = make(model, max_epochs=2, early_stopping=False)
    estimator.fit(X[:1000], y[:1000])
    return {"reading": reading, "seconds": timed(lambda: estimator.fit(X, y))[0]}


def first_fit(model: str) -> dict[str, Any]:
    log = criteo_shaped(1000, 0)
    return {"seconds": timed(lambda: make(model).fit(log.X, log.y).predict_proba(log.X))[0]}


def predict(model: str) -> dict[str, Any]:
    train, X = criteo_shaped(30_000, 0), criteo_shaped(1_000_000, 1).X
    fitted, one = make(model).fit(train.X, train.y), train.X[:1]
    return {
        "one": fastest(lambda: fitted.predict_proba(one), repeats=20),
        "million": fastest(lambda: fitted.predict_proba(X)),
        "encoding": fastest(lambda: fitted.encoder_.transform(X)),
    }


def defaults(name: str, path: str, models: list[str]) -> dict[str, Any]:
    """Each model's test loss and time at its defaults, and tuned scikit-learn LR's loss."""
    import pandas as pd
    from sklearn.linear_model import LogisticRegression

    train, validation, test = sample(name, Path(path)).values()
    X, y = pd.concat([train[0], validation[0]]), np.concatenate([train[1], validation[1]])

    def fit_lr(alpha: float, X: Any, y: Any, scored: tuple) -> float:
        encoder = FieldEncoder()
        lr = LogisticRegression(alpha=alpha, max_iter=1000).fit(encoder.fit_transform(X), y)
        return log_loss(scored[1], lr.predict_proba(encoder.transform(scored[0]))[:, 1])

    alpha = min([100, 30, 10, 3, 1, 0.3, 0.1], key=lambda a: fit_lr(a, *train, validation))
    results: dict[str, Any] = {"tuned": fit_lr(alpha, X, y, test)}
    for model in models:
        seconds, fitted = timed(lambda model=model: make(model).fit(X, y))  # type: ignore[misc]
        results[model] = log_loss(test[1], fitted.predict_proba(test[0])[:, 1]), seconds
    return results
