"""LR, POLY2, FM, FFM and FwFM against their papers' formulas, as literal float64 loops."""

from copy import deepcopy
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from ctr_teach import FFM, FM, LR, FieldEncoder, FwFM, Poly2

FIELDS = np.array([0, 0, 0, 1, 1, 2, 2, 2, 3])  # several features per field
N_FEATURES = len(FIELDS)
PAIRS = sorted(combinations(range(N_FEATURES), 2), key=lambda pair: pair[::-1])
FIELD_PAIRS = sorted(combinations(range(4), 2), key=lambda pair: pair[::-1])


def fwfm_weight(theta, i, j):
    a, c = FIELDS[i], FIELDS[j]
    r = 1 if a == c else theta["r"][FIELD_PAIRS.index((a, c))]
    return r * theta["V"][i] @ theta["V"][j]


CASES = {
    "LR": (LR, {}, lambda t, i, j: 0),
    "exact": (Poly2, {"buckets": None}, lambda t, i, j: t["W"][PAIRS.index((i, j))]),
    "hashed": (Poly2, {"buckets": 5}, lambda t, i, j: t["W"][PAIRS.index((i, j)) % 5]),
    "FM": (FM, {"k": 3}, lambda t, i, j: t["V"][i] @ t["V"][j]),
    "FFM": (
        FFM,
        {"k": 4, "fields": FIELDS},
        lambda t, i, j: t["V"][i, FIELDS[j]] @ t["V"][j, FIELDS[i]],
    ),
    "FwFM": (FwFM, {"k": 3, "fields": FIELDS}, fwfm_weight),
}


def literal_logit(case, theta, x):
    pair_weight = CASES[case][2]
    pairs = sum(pair_weight(theta, i, j) * x[i] * x[j] for i, j in PAIRS)
    return theta["b"][0] + theta["w"] @ x + pairs


def parameters(model):
    return {name: array.astype(float) for name, array in model.theta_._asdict().items()}


def random_model(case, seed, **settings):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, N_FEATURES)) * (rng.random((8, N_FEATURES)) < 0.7)
    X[-1] = 0
    kind, fixed, _ = CASES[case]
    model = kind(max_epochs=1, **fixed).fit(X, np.arange(8) % 2).set_params(**settings)
    for array in model.theta_:
        array[...] = rng.normal(scale=0.4, size=array.shape)
    return model, X


def numerical_gradient(case, theta, x, y):
    def loss():
        z = literal_logit(case, theta, x)
        return np.logaddexp(0, z) - y * z

    gradient = {name: np.zeros_like(array) for name, array in theta.items()}
    for name, array in theta.items():
        for at in np.ndindex(array.shape):
            array[at] += 1e-5
            up = loss()
            array[at] -= 2e-5
            gradient[name][at] = (up - loss()) / 2e-5
            array[at] += 1e-5
    return gradient


def all_rates(case, eta):
    names = ["learning_rate", "pair_learning_rate", "strength_learning_rate"]
    return dict.fromkeys(names[: {"LR": 1, "FwFM": 3}.get(case, 2)], eta)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_score_is_the_literal_formula(case, seed):
    model, X = random_model(case, seed)
    z = np.array([literal_logit(case, parameters(model), x) for x in X])
    np.testing.assert_allclose(model.decision_function(X), z, atol=1e-5)
    np.testing.assert_allclose(
        model.predict_proba(X)[:, 1], 1 / (1 + np.exp(-z)), atol=1e-5
    )


@pytest.mark.parametrize("y", [0, 1])
@pytest.mark.parametrize("case", CASES)
def test_an_sgd_step_is_the_weighted_numerical_gradient(case, y):
    penalties = {"l2": 0} if case == "LR" else {"l2": 0, "pair_l2": 0}
    model, X = random_model(case, y, optimiser="sgd", **all_rates(case, 0.5), **penalties)
    before = parameters(model)
    model.partial_fit(X[:1], [y], sample_weight=[3.0])
    for name, gradient in numerical_gradient(case, before, X[0], y).items():
        assert np.abs(gradient).max() > 1e-3
        step = before[name] - parameters(model)[name]
        np.testing.assert_allclose(step, 0.5 * 3 * gradient, atol=1e-5)


@pytest.mark.parametrize("case", ["FM", "FFM"])
def test_an_adagrad_step_with_the_prior_and_the_running_mean(case):
    settings = {"l2": 2, "pair_l2": 3, "average": True} | all_rates(case, 0.5)
    model, X = random_model(case, 0, **settings)
    before, tables = parameters(model), deepcopy(model.tables_)
    gradients = numerical_gradient(case, before, X[0], 1)
    model.partial_fit(X[:1], [1])
    for name, lam in {"b": 0, "w": 2, "V": 3}.items():
        table, expected = getattr(tables, name), before[name].copy()
        for j in [0] if name == "b" else np.flatnonzero(X[0]):
            g, uses = gradients[name][j], table.uses[j] + 1
            rate = 0.5 / np.sqrt(table.G[j] + np.mean(g**2))
            latest = (expected[j] - rate * g) / (1 + rate * lam / uses)
            expected[j] += 5 / (4 + uses) * (latest - expected[j])
        np.testing.assert_allclose(parameters(model)[name], expected, atol=1e-5)


@pytest.mark.parametrize("kind", [FFM, FwFM])
def test_one_field_is_fm(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 6)), rng.integers(2, size=60)
    same = {"k": 4, "init_scale": 0.1, "pair_l2": 0.01, "max_epochs": 3}
    same |= all_rates("FM", 0.1)
    expected = FM(**same).fit(X, y).decision_function(X)
    np.testing.assert_allclose(
        kind(**same).fit(X, y).decision_function(X), expected, atol=1e-4
    )


def test_ffm_keeps_the_pair_of_two_genres():
    X = pd.DataFrame({"user": ["a", "b"], "genres": [["war", "drama"], ["war"]]})
    model = FFM(encoder=FieldEncoder(min_count=1), init_scale=1, max_epochs=1).fit(
        X, [1, 0]
    )
    names = list(model.encoder_.get_feature_names_out())
    user, war, drama = map(names.index, ["user=a", "genres=war", "genres=drama"])
    b, w, V = parameters(model).values()
    z = (
        b[0]
        + w[user]
        + (w[war] + w[drama]) / 2
        + V[user, 1] @ (V[war, 0] + V[drama, 0]) / 2
    )
    assert model.decision_function(X)[0] == pytest.approx(
        z + V[war, 1] @ V[drama, 1] / 4, abs=1e-5
    )


def test_training_loss_is_the_hand_calculation():
    model, X = random_model("LR", 0, learning_rate=0)
    model.theta_.b[:], model.theta_.w[:] = 0, np.log(3)
    X = np.eye(N_FEATURES)[:3] * [[1], [-1], [0]]  # p = 3/4, 1/4, 1/2
    model.partial_fit(X, [1, 1, 0])
    assert model.history_["train"].iloc[-1] == pytest.approx(-np.log(3 / 32) / 3, abs=1e-6)


@pytest.mark.parametrize(
    ("case", "count"),
    [("LR", 10), ("exact", 46), ("hashed", 15), ("FM", 37), ("FFM", 154), ("FwFM", 43)],
)
def test_parameter_counts(case, count):
    model, _ = random_model(case, 0)
    assert model.n_parameters_ == count == sum(array.size for array in model.theta_)


def test_lr_converges_to_scikit_learns_solution():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = rng.random(2000) < 1 / (1 + np.exp(1 - X @ [1, -1, 0.5, 0]))
    ours = LR(l2=40, early_stopping=False, max_epochs=200).fit(X, y)
    theirs = LogisticRegression(alpha=40).fit(X, y)
    np.testing.assert_allclose(ours.theta_.w, theirs.coef_[0], atol=0.015)
    np.testing.assert_allclose(ours.theta_.b, theirs.intercept_, atol=0.015)


def test_unsorted_and_repeated_indices_are_summed_without_touching_the_input():
    model, _ = random_model("exact", 0)
    messy = sparse.csr_array((np.float32([1, 2, 3]), [5, 1, 5], [0, 3]), (1, N_FEATURES))
    assert model.decision_function(messy) == model.decision_function(messy.toarray())
    assert messy.indices.tolist() == [5, 1, 5]


def test_both_names_of_the_vectors_prior_give_the_same_model():
    X, y = np.random.default_rng(0).random((20, 4)), np.arange(20) % 2
    given = {"pair_l2": 2}, {"pair_prior": 2}, {"pair_l2": 0}
    V, same, free = (FM(max_epochs=3, **own).fit(X, y).theta_.V for own in given)
    np.testing.assert_array_equal(V, same)
    assert np.abs(V).sum() < 0.5 * np.abs(free).sum()


def test_ffm_scores_rows_longer_than_any_that_it_was_fitted_on():
    model = FFM(fields=FIELDS, init_scale=1, max_epochs=1).fit(np.eye(9), np.arange(9) % 2)
    x = np.linspace(-1, 2, N_FEATURES)
    z = literal_logit("FFM", parameters(model), x)
    assert model.decision_function([x]) == pytest.approx(z, abs=1e-4)


@pytest.mark.parametrize(("case", "k"), [("FM", 67), ("FwFM", 67), ("FFM", 17)])
def test_long_rows_of_vectors_are_right_despite_their_padding(case, k):
    kind, fixed, _ = CASES[case]
    model = kind(**fixed | {"k": k}, optimiser="sgd", l2=0, pair_l2=0, init_scale=0.1)
    x = np.linspace(-1, 1, N_FEATURES) + 0.1
    before = parameters(model.set_params(**all_rates(case, 0.5)).partial_fit([0 * x], [0]))
    assert not model.theta_.V.flags.contiguous
    step = before["V"] - model.partial_fit([x], [1]).theta_.V
    expected = 0.5 * numerical_gradient(case, before, x, 1)["V"]
    np.testing.assert_allclose(step, expected, atol=1e-5)
