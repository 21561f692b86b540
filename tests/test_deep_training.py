"""The deep models' fit loop: its arithmetic, its sparsity, and what it can learn."""

import pickle
import subprocess
import sys
from collections import Counter
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from ctr_teach import LR, FieldEncoder, deep
from ctr_teach.datasets import Log, simulate
from ctr_teach.deep import DNN, FNN, DeepFM, WideAndDeep
from ctr_teach.deep.network import Layout, training_step
from ctr_teach.deep.table import sparse_gradient
from ctr_teach.features.cells import Entries
from ctr_teach.features.rows import lay_out

LOG = simulate(2_000, click_rate=0.3)
X, y = LOG.X, LOG.y
FROZEN = {"learning_rate": 0, "embedding_learning_rate": 0, "linear_learning_rate": 0}


def test_training_loss_is_the_weighted_log_loss_of_the_logits():
    model = DeepFM(**FROZEN, init_scale=0.3)
    model.partial_fit(X[:3], [1, 0, 1], sample_weight=[1, 2, 5])
    p = 1 / (1 + np.exp(-model.decision_function(X[:3])))
    by_hand = -(np.log(p[0]) + 2 * np.log(1 - p[1]) + 5 * np.log(p[2])) / 8
    assert model.history_.train[1] == pytest.approx(by_hand, rel=1e-5)


def test_one_step_follows_the_numerical_gradient():
    rows = X[:10].assign(device=[{"a": 0.5, "b": r / 6} for r in range(10)])
    labels, weight = np.arange(10) % 2, np.linspace(0.5, 1.5, 10)
    settings = {"init_scale": 0.2, "l2": 3.0, "linear_l2": 0, "average": False}
    start = DeepFM(**FROZEN, **settings).partial_fit(rows, labels, sample_weight=weight)
    rates = {"embedding_learning_rate": 0.1, "linear_learning_rate": 0.2}
    moved = DeepFM(**rates, **settings).partial_fit(rows, labels, sample_weight=weight)

    def slope(array, at):
        losses, kept = [], array[at]
        for nudge in (1e-3, -1e-3):
            array[at] = kept + nudge
            z = start.decision_function(rows)
            losses.append(weight @ (np.logaddexp(0, z) - labels * z))
        array[at] = kept
        return (losses[0] - losses[1]) / 2e-3

    w, V, _ = start.theta_
    for j in (1, len(V) - 1):
        g = np.array([slope(V, (j, t)) for t in range(16)])
        rate = 0.1 / np.sqrt(0.1 + np.mean(g**2))
        expected = (V[j] - rate * g) / (1 + rate * 3.0)
        np.testing.assert_allclose(moved.theta_.V[j], expected, atol=2e-3)
        g = slope(w, j)
        assert moved.theta_.w[j] == pytest.approx(-0.2 * g / np.sqrt(0.1 + g**2), abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_sparse_gradient_equals_the_dense_one(seed):
    rng, N, n, k = np.random.default_rng(seed), 20, 9, 3
    dense, columns = np.zeros((N, 2, n)), []
    for a in range(2):
        length = rng.integers(4, size=N)
        slot, value = rng.integers(5, size=length.sum()), rng.normal(size=length.sum())
        np.add.at(dense, (np.repeat(np.arange(N), length), a, 3 * a + slot), value)
        columns.append((a, 3 * a, Entries(slot, value, length)))
    batch, seat = rng.permutation(N)[:8], np.full(n, -1, "i4")
    d_e, d_linear = rng.normal(size=(8, 2, k)).astype("f4"), rng.normal(size=8).astype("f4")
    rows = lay_out(columns, N).take(batch)
    features, _, d_w, d_V = sparse_gradient(rows, d_e, d_linear, seat)
    assert sorted(features) == list(np.flatnonzero(dense[batch].any(axis=(0, 1))))
    x = dense[batch][:, :, features]
    np.testing.assert_allclose(d_V, np.einsum("raj,rat->jt", x, d_e), atol=1e-5)
    np.testing.assert_allclose(d_w, np.einsum("raj,r->j", x, d_linear), atol=1e-5)
    assert (seat == -1).all()


@pytest.mark.parametrize("Model", [DeepFM, WideAndDeep])
def test_a_step_touches_only_the_features_of_its_batch(Model):
    model = Model(encoder=FieldEncoder(hash_buckets=5_000)).partial_fit(X, y)
    used = np.unique(model.encoder_.transform(X[:8]).indices)
    before = [array.copy() for array in model.tables_.V]
    model.partial_fit(X[:8], y[:8])
    for old, new in zip(before, model.tables_.V, strict=True):
        changed = (old != new).reshape(len(old), -1).any(axis=1)
        assert changed.any() and set(np.flatnonzero(changed)) <= set(used)


def test_compiled_code_depends_on_neither_data_nor_rates():
    first = DeepFM(max_epochs=1).fit(X, y)
    step = training_step(Layout.of(first.network_))
    programs = step._cache_size()
    other = simulate(777, fields=dict.fromkeys("abcde", 500))
    second = DeepFM(max_epochs=2, learning_rate=0.1, l2=1, average=False, random_state=5)
    second.set_params(encoder=FieldEncoder(hash_buckets=20_000)).fit(other.X, other.y)
    assert training_step(Layout.of(second.network_)) is step
    assert step._cache_size() == programs


def test_defaults_learn_planted_interactions():
    train, test = simulate(25_000, "low_rank").split()
    excess = {
        Model: test.excess_loss(Model().fit(train.X, train.y).predict_proba(test.X)[:, 1])
        for Model in (LR, DNN, DeepFM)
    }
    assert max(excess[DNN], excess[DeepFM]) < 0.6 * excess[LR]


def test_a_low_click_rate_stays_calibrated():
    log = simulate(30_000, "additive", click_rate=0.005)
    p = DNN().fit(log.X, log.y).predict_proba(log.X)[:, 1]
    assert p.mean() == pytest.approx(log.y.mean(), rel=0.01)


def test_the_wide_part_memorises_an_exception():
    base = simulate(20_000, "additive")
    odd = (base.X.publisher == "pub5") & (base.X.advertiser == "adv3")
    log = Log.draw(base.X, np.where(odd, 3.0, base.z))

    def fit(**settings):
        model = WideAndDeep(early_stopping=False, max_epochs=10, **settings)
        return model.fit(log.X, log.y)

    crossed, plain = fit(parts="wide"), fit(parts="wide", crosses=[])
    p_crossed, p_plain = (
        m.predict_proba(log.X[odd])[:, 1].mean() for m in (crossed, plain)
    )
    assert p_crossed > 0.5 > 0.3 > p_plain
    weights = crossed.wide_weights()
    assert weights.idxmax() == "publisher=pub5 × advertiser=adv3"
    sparse = fit(parts="wide", l1=20).wide_weights()
    assert (sparse == 0).mean() > 0.5 > (weights == 0).mean()  # FTRL's exact zeros
    assert crossed.n_parameters_ == 1 + len(weights)


def test_crosses_equal_a_literal_product_of_cells():
    rng = np.random.default_rng(0)
    installed = [list(rng.choice(list("abcd"), 1 + r % 3, False)) for r in range(60)]
    rows = pd.DataFrame({"installed": installed, "shown": rng.choice(list("abcdef"), 60)})
    rows["hour"] = rng.integers(3, size=60)
    model = WideAndDeep(crosses=[tuple(rows)], parts="wide", l1=0).fit(rows, y[:60])
    w, seen = model.wide_weights(), Counter()
    for row, z in zip(rows.itertuples(), model.decision_function(rows), strict=True):
        apps = [f"installed={app}" for app in row.installed]
        rest = [f"shown={row.shown}", f"hour={row.hour}"]
        crosses = [" × ".join(names) for names in product(apps, rest[:1], rest[1:])]
        seen.update(crosses)
        shared = sum(w.get(name, 0) for name in apps + crosses) / len(apps)
        assert z == pytest.approx(model.network_.b + shared + w[rest].sum(), abs=1e-5)
    kept = {name for name in w.index if " × " in name}
    assert kept == {name for name, count in seen.items() if count >= 2} != set(seen)
    assert model.decision_function(rows[:0]).shape == (0,)


def test_fnn_starts_from_an_fm_that_never_saw_the_held_out_rows(monkeypatch):
    model = FNN(**FROZEN, max_epochs=1).fit(X, y)
    fm = model.fm_.theta_
    np.testing.assert_array_equal(model.theta_.V, np.column_stack([fm.w, fm.V]))
    assert FNN(pretrain=False, max_epochs=1).fit(X, y).fm_ is None

    # The same split with the held-out labels flipped must give the same FM.
    split = np.arange(1_800), np.arange(1_800, 2_000)
    monkeypatch.setattr(FNN, "_hold_out", lambda *arguments: split)
    flipped = np.concatenate([y[:1_800], 1 - y[1_800:]])
    fms = [model.fit(X, labels).fm_.theta_.V for labels in (y, flipped)]
    np.testing.assert_array_equal(*fms)


def test_early_stopping_keeps_the_best_model_and_training_resumes_from_it():
    train, held = LOG.split()
    model = DeepFM(l2=0).fit(train.X, train.y, X_val=held.X, y_val=held.y)
    z = model.decision_function(held.X)
    assert model.best_epoch_ < len(model.history_)
    loss = np.mean(np.logaddexp(0, z) - held.y * z)  # after the bias's last correction
    assert loss == pytest.approx(model.history_.validation.min(), abs=0.005)
    assert loss < model.history_.validation.iloc[-1] - 0.01
    model.set_params(**FROZEN).partial_fit(train.X[:1], train.y[:1])
    np.testing.assert_allclose(model.decision_function(held.X), z, atol=1e-6)


def test_learning_curve_shows_the_overfit_that_the_defaults_hold_back():
    fields = dict.fromkeys("abcde", 1_500)
    train, held = simulate(
        8_000, "additive", fields=fields, zipf=0.3, click_rate=0.3
    ).split()
    data = train.X, train.y, held.X, held.y
    bare = DNN(l2=0, weight_decay=0, average=False, max_epochs=2).learning_curve(*data, 4)
    assert list(bare.index) == [0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75, 2]
    assert bare.validation[2] > bare.validation[1] + 0.015
    assert DNN(max_epochs=2).learning_curve(*data, 4).validation[2] < bare.validation[2]


def test_seeds_and_pickles_reproduce_in_another_process(tmp_path):
    model = WideAndDeep(max_epochs=2).fit(X, y)
    z = model.decision_function(X)
    assert (
        WideAndDeep(max_epochs=2, random_state=1).fit(X, y).decision_function(X) != z
    ).any()
    (tmp_path / "model").write_bytes(pickle.dumps((model, X, y, z)))
    script = """
import pickle, sys
model, X, y, z = pickle.load(open(sys.argv[1], "rb"))
assert (model.decision_function(X) == z).all()
assert (model.partial_fit(X, y).decision_function(X) != z).any()
assert (model.fit(X, y).decision_function(X) == z).all()
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "model"], check=True)
    assert all(isinstance(a, np.ndarray) for a in jax.tree.leaves(model.theta_))


def test_grid_search_over_a_pipeline():
    grid = {"deepfm__l2": [1.0, 30.0]}
    search = GridSearchCV(
        make_pipeline(DeepFM(max_epochs=3)), grid, scoring="neg_log_loss", cv=2
    )
    first, second = search.fit(X, y).cv_results_["mean_test_score"]
    assert first != second and min(first, second) > -np.log(2)


def test_without_jax_the_import_says_what_to_install():
    script = (
        "import sys; sys.modules['jax'] = None; import ctr_teach; import ctr_teach.deep"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "ImportError" in result.stderr and "[deep]" in result.stderr


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("DNN", {"hidden": 64}, "hidden must list widths"),
        ("DNN", {"l2": -1}, "l2 must be"),
        ("DNN", {"k": 10**10}, "GB"),
        ("DNN", {"hidden": (10**10,)}, "GB"),
        ("DNN", {"batch_size": 10**11}, "GB"),
        ("DeepFM", {"embedding_learning_rate": 1e30, "l2": 0}, "diverged"),
        ("PNN", {"product": "dot"}, "product must be one of"),
        ("XDeepFM", {"maps": ()}, "at least one layer"),
        ("WideAndDeep", {"crosses": [("gender", "age")]}, "age"),
        ("WideAndDeep", {"crosses": ["gender", "device"]}, "lists of the table's columns"),
        ("FinalMLP", {"heads": 5}, "multiple of heads"),
        ("FinalMLP", {"context": (["age"], [])}, "age"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(ValueError, match=message):
        getattr(deep, name)(**settings).fit(X, y)


@pytest.mark.parametrize("name", ["AFM", "FiBiNET", "Wukong", "DLRM", "PNN"])
def test_one_field_has_no_pairs_but_still_learns(name):
    rows = pd.DataFrame({"ad": np.arange(600) % 2})
    clicks = np.random.default_rng(0).random(600) < 0.1 + 0.7 * rows.ad
    model = getattr(deep, name)(hidden=(8,)).fit(rows, clicks)
    low, high = model.predict_proba(rows[:2])[:, 1]
    assert high > low + 0.3
