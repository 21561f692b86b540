"""Logs on which a trainer can go wrong in silence. Every model gets each of them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from ctr_teach.metrics import log_loss
from ctr_teach.registry import MODELS, NEED_HISTORY

each_model = pytest.mark.parametrize("name", MODELS)
each_streaming_model = pytest.mark.parametrize("name", [m for m in MODELS if m != "GBDTLR"])


def make(name, **settings):
    """Small networks, to be quick. Rates, penalties and stopping are the defaults."""
    model = MODELS[name].load()(**settings)
    small = {"k": 4, "hidden": (16,), "max_length": 2, "buckets": 2**16}
    return model.set_params(
        **{key: small[key] for key in small.keys() & model.get_params()}
    )


def fit(name, X, y, weight=None, **settings):
    return make(name, **settings).fit(for_model(name, X), y, weight)


def for_model(name, X):
    return X.assign(history=[[]] * len(X)) if name in NEED_HISTORY else X


def predict(model, X):
    return model.predict_proba(for_model(type(model).__name__, X))[:, 1]


@cache
def draw(n_rows, seed, sizes=(60, 40, 30), bias=-1.0):
    """Three fields, each id with an effect of its own. Returns X, y and the true p."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(0)
    ids = [rng.integers(size, size=n_rows) for size in sizes]
    p = expit(bias + sum(0.7 * effects.normal(size=s)[i] for s, i in zip(sizes, ids)))
    X = pd.DataFrame(dict(zip(["user", "item", "site"], ids)))
    return X, (rng.random(n_rows) < p).astype(int), p


def true_loss(predicted, p):
    """The log loss on endless rows: unlike a sample of labels, it adds no noise."""
    return -np.mean(p * np.log(predicted) + (1 - p) * np.log1p(-predicted))


def loss(model, **kind):
    X, _, p = draw(2000, 99, **kind)
    return true_loss(predict(model, X), p)


def scikit_learn(X, y, X_test, p):
    """The loss of the best of scikit-learn's LRs, which may peek at the truth."""
    models = (
        make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression(alpha=a))
        for a in (1, 3, 10)
    )
    return min(true_loss(m.fit(X, y).predict_proba(X_test)[:, 1], p) for m in models)


@cache
def clean(name, seed=0):
    return fit(name, *draw(4000, 1)[:2], random_state=seed)


@each_model
def test_new_users_are_scored_well_and_no_single_row_decides_how(name):
    (X, y, _), (later, _, p) = draw(4000, 1), draw(2000, 99)
    X = X.assign(user=X["user"].mask(X.index == 0, 500))  # the only user seen once
    later = later.assign(user=later["user"] + 1000)
    flipped = np.append(1 - y[0], y[1:])
    losses = [true_loss(predict(fit(name, X, own), later), p) for own in (y, flipped)]
    assert max(losses) < 1.03 * scikit_learn(X, y, later, p)
    assert max(losses) < 1.02 * min(losses)


@each_model
def test_predicted_clicks_add_up_to_the_observed_clicks(name):
    X, y, _ = draw(4000, 1)
    for seed in (0, 1):
        assert predict(clean(name, seed), X).sum() == pytest.approx(y.sum(), rel=0.005)


@each_model
def test_rows_logged_twice_give_about_the_same_model(name):
    X, y, _ = draw(4000, 1)
    twice = np.random.default_rng(0).permutation(np.tile(np.arange(len(y)), 2))
    assert loss(fit(name, X.iloc[twice], y[twice])) < 1.03 * loss(clean(name))


@each_model
def test_counts_as_weights_give_the_model_of_the_repeated_rows(name):
    X, y, _ = draw(6000, 1, sizes=(6, 5, 4))
    cells = X.assign(y=y).value_counts().sort_index().reset_index()
    counted = fit(name, cells[list(X)], cells["y"], cells["count"])
    expected = loss(fit(name, X, y), sizes=(6, 5, 4))
    assert loss(counted, sizes=(6, 5, 4)) == pytest.approx(expected, rel=0.01)


@each_model
def test_equal_weights_of_any_size_change_nothing(name):
    X, y, _ = draw(4000, 1)
    for weight in (1 / len(y), 1e6):
        model = fit(name, X, y, np.full(len(y), weight))
        assert loss(model) == pytest.approx(loss(clean(name)), rel=0.003)


@each_model
def test_ninety_rows_are_about_as_good_as_a_constant_at_worst(name):
    p = draw(2000, 99)[2]
    for seed in range(3):
        X, y, _ = draw(90, seed)
        assert loss(fit(name, X, y)) < 1.05 * true_loss(y.mean(), p)


@each_model
def test_rows_sorted_by_label_give_about_the_same_model(name):
    X, y, _ = draw(4000, 1)
    order = np.argsort(y, kind="stable")
    assert loss(fit(name, X.iloc[order], y[order])) < 1.03 * loss(clean(name))


@each_model
def test_downsampled_negatives_give_about_scikit_learns_loss(name):
    (X, y, _), (X_test, _, p) = draw(20_000, 1, bias=-4.0), draw(2000, 99, bias=-4.0)
    p = p / (p + (1 - p) / 10)  # the truth among the rows that are kept
    for seed in range(3):
        kept = (y == 1) | (np.random.default_rng(seed).random(len(y)) < 0.1)
        ours = true_loss(predict(fit(name, X[kept], y[kept]), X_test), p)
        assert ours < 1.05 * scikit_learn(X[kept], y[kept], X_test, p)


@each_streaming_model
@pytest.mark.parametrize("start", ["fit", "one row"])
def test_a_stream_learns_ids_and_numbers_that_its_start_did_not_show(name, start):
    X, y, _ = draw(4000, 1)
    model, first = make(name), for_model(name, X.assign(price=np.nan))
    if start == "fit":
        model.fit(first[:1000], y[:1000])
    else:
        model.partial_fit(first[:1], y[:1])
    rng = np.random.default_rng(0)
    later = X.assign(item=1000 + rng.integers(2, size=len(X)), price=rng.random(len(X)))
    p = expit(3 * (later["item"] - 1000.5) + 3 * (later["price"] > 0.5) - 1.5)
    clicked = (rng.random(len(X)) < p).astype(int)
    for rows in 8 * np.array_split(np.arange(len(X)), 4):
        model.partial_fit(for_model(name, later.iloc[rows]), clicked.iloc[rows])
    predicted = pd.Series(predict(model, later))
    # Each truth is 0.45, and what is never learnt gives 0. The price is slower, since its
    # rows are spread over sixteen ranges.
    for group, least in ((later["item"], 0.3), (later["price"] > 0.5, 0.08)):
        assert np.diff(predicted.groupby(group).mean())[0] > least
    assert log_loss(clicked, predicted) < 0.6  # a constant has 0.69


@each_model
def test_the_chosen_settings_give_the_same_model_without_a_search(name):
    (X, y, _), model = draw(4000, 1), clean(name)
    again = fit(name, X, y, **model.chosen_)
    assert len(again.trials_) == 1 < len(model.trials_)
    np.testing.assert_array_equal(predict(again, X), predict(model, X))
