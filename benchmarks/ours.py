"""Our side of each comparison, and scikit-learn's."""

from collections.abc import Callable
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import sparse

from benchmarks import networks as size
from benchmarks.tables import load
from benchmarks.worker import fastest, timed
from ctr_teach import FieldEncoder, registry
from ctr_teach.metrics import log_loss
from ctr_teach.training import loop


def make(model: str, **settings: Any) -> Any:
    estimator = registry.find(model).load()(**settings)
    return (
        estimator.set_params(progress=False)
        if hasattr(estimator, "progress")
        else estimator
    )


def matrix(folder: str, part: str) -> tuple[sparse.csr_array, np.ndarray]:
    ids, n = np.load(f"{folder}/{part}.npy"), np.load(f"{folder}/offsets.npy")[-1]
    starts = np.arange(0, ids.size + 1, ids.shape[1], dtype=np.int32)
    rows = sparse.csr_array(
        (np.ones(ids.size, np.float32), ids.ravel(), starts), (len(ids), n)
    )
    return rows, np.load(f"{folder}/{part}_y.npy")


def poly2_epoch(folder: str) -> dict[str, Any]:
    X, y = matrix(folder, "train")
    model = make("Poly2", buckets=2**22, max_epochs=1, early_stopping=False)
    model.fit(X[:1000], np.arange(1000) % 2)
    return {"seconds": fastest(lambda: model.fit(X, y))}


def factor_fit(folder: str, model: str, k: int) -> dict[str, Any]:
    """Fit at the defaults, noting the clock and the validation loss after each epoch."""
    sizes = np.diff(np.load(f"{folder}/offsets.npy"))
    fields = {"fields": np.repeat(np.arange(len(sizes)), sizes)} if model == "FFM" else {}
    (X, y), (X_val, y_val) = matrix(folder, "train"), matrix(folder, "validation")
    make(model, k=k, max_epochs=1).fit(np.eye(2), [0, 1]).predict(np.eye(2))  # compile
    epochs, run_epoch = [], loop.run_epoch

    def watched(*arguments: Any) -> float:
        seconds, loss = timed(lambda: run_epoch(*arguments))
        epochs.append({"seconds": seconds, "clock": perf_counter() - start, "loss": loss})
        return loss

    start = perf_counter()
    with patch.object(loop, "run_epoch", watched):
        fitted = make(model, k=k, **fields).fit(X, y, X_val=X_val, y_val=y_val)
    X, y = matrix(folder, "test")
    return {"epochs": epochs, "test": log_loss(y, fitted.predict_proba(X)[:, 1])}


def _timed_fit(folder: str, fit: Callable) -> dict[str, Any]:
    X, y = load(folder, "train")
    fit(X[:500], y[:500])  # imports and compiling are reported separately
    seconds, model = timed(lambda: fit(X, y))
    result = {"seconds": seconds}
    for part in ("validation", "test"):
        X, y = load(folder, part)
        result[part] = log_loss(y, model.predict_proba(X)[:, 1])
    return result


def from_table(folder: str, model: str, setting: dict[str, Any]) -> dict[str, Any]:
    """From a DataFrame to a fitted model."""
    return _timed_fit(folder, make(model, patience=1, max_trials=1, **setting).fit)


def scikit_learn(folder: str, setting: dict[str, Any]) -> dict[str, Any]:
    from sklearn.linear_model import LogisticRegression, SGDClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    if "solver" in setting:
        model = LogisticRegression(max_iter=1000, **setting)
    else:
        model = SGDClassifier("log_loss", random_state=0, **setting)
    pipeline = make_pipeline(OneHotEncoder(handle_unknown="ignore"), model)
    return _timed_fit(folder, pipeline.fit)


def network_steps(folder: str, model: str) -> dict[str, Any]:
    """The same batches as the peers get, with tables for the whole log's vocabulary."""
    ids, history, y, sizes = size.batches(folder)
    X = pd.DataFrame(ids).add_prefix("f")
    every_id = pd.DataFrame({name: np.arange(sizes.max()) % n for name, n in zip(X, sizes)})
    sequence = {"candidate": X.columns[-1], "max_length": size.HISTORY}
    settings = {
        "DCNv2": {"depth": size.CROSS_LAYERS, "rank": None},
        "XDeepFM": {"maps": size.CIN_MAPS},
        "DIN": sequence | {"attention_hidden": size.ATTENTION},
        "DIEN": sequence,
    }.get(model, {})
    if "candidate" in settings:
        X["history"], every_id["history"] = history.tolist(), [[1]] * len(every_id)
    settings |= {"k": size.K, "hidden": size.HIDDEN, "batch_size": size.BATCH}
    estimator = make(model, encoder=FieldEncoder(min_count=1), **settings)
    with estimator._from_scratch():
        estimator.classes_ = np.arange(2)
        vocabulary = estimator._data(every_id, np.arange(len(every_id)) % 2, reset=True)
        estimator._begin(vocabulary, estimator._given(estimator._defaults()))
    train = estimator._data(X, y)
    estimator.n_rows_ = len(y)
    first, _ = timed(lambda: estimator._epoch(train, 1))
    seconds = fastest(lambda: estimator._epoch(train, 1))
    return {"seconds": seconds, "compile": first - seconds}
