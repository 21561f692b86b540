import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit

from ctr_teach import FTRL, LR, FieldEncoder
from ctr_teach.datasets import simulate


def stream(seed, rows=300, n=12):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, n)) * (rng.random((rows, n)) < 0.3)
    y = (rng.random(rows) < expit(2 * X[:, 0] - X[:, 1])).astype(int)
    return X, y, np.log((y.sum() + 0.5) / (rows - y.sum() + 0.5))


def algorithm_1(X, y, weight, b, alpha, beta, l1, l2):
    """McMahan et al. 2013, in their symbols, beside a bias that takes AdaGrad's step."""
    (z, n), G = np.zeros((2, X.shape[1])), 0.1

    def w(i):
        if abs(z[i]) <= l1:
            return 0.0
        return -(z[i] - np.sign(z[i]) * l1) / ((beta + np.sqrt(n[i])) / alpha + l2)

    for x, label, importance in zip(X, y, weight):
        active = {i: w(i) for i in np.flatnonzero(x)}
        error = importance * (expit(b + sum(x[i] * active[i] for i in active)) - label)
        G += error**2
        b -= alpha / np.sqrt(G) * error
        for i, w_i in active.items():
            g = error * x[i]
            sigma = (np.sqrt(n[i] + g * g) - np.sqrt(n[i])) / alpha
            z[i] += g - sigma * w_i
            n[i] += g * g
    return np.array([b, *map(w, range(X.shape[1]))])


@pytest.mark.parametrize("seed", range(4))
def test_weights_and_scores_equal_the_papers_algorithm(seed):
    X, y, _ = stream(seed)
    weight = np.random.default_rng(seed).choice([0.5, 1, 2], len(y))
    b = np.average(y, weights=weight) * len(y)
    b = np.log((b + 0.5) / (len(y) - b + 0.5))
    model = FTRL(learning_rate=0.3, beta=0.7, l1=3.0, l2=2.0)
    model.partial_fit(X, y, sample_weight=weight)
    w = algorithm_1(X, y, weight / weight.mean(), b, 0.3, 0.7, 3.0, 2.0)
    assert 0 < np.count_nonzero(w[1:]) < X.shape[1]
    np.testing.assert_array_equal(model.theta_.w == 0, w[1:] == 0)
    np.testing.assert_allclose(np.concatenate(model.theta_), w, atol=2e-5)
    np.testing.assert_allclose(model.decision_function(X), w[0] + X @ w[1:], atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_without_penalties_it_is_per_coordinate_gradient_descent(seed):
    X, y, b = stream(seed)
    w, G = np.append(b, np.zeros(X.shape[1])), np.zeros(1 + X.shape[1])
    for x, label in zip(np.column_stack([np.ones(len(X)), X]), y):
        gradient = (expit(w @ x) - label) * x
        G += gradient**2
        w[0] -= 0.2 / np.sqrt(0.1 + G[0]) * gradient[0]
        w[1:] -= 0.2 / (1 + np.sqrt(G[1:])) * gradient[1:]
    model = FTRL(learning_rate=0.2, l1=0, l2=0).partial_fit(X, y)
    np.testing.assert_allclose(np.concatenate(model.theta_), w, atol=2e-5)


def test_a_stronger_penalty_keeps_fewer_weights_and_the_size_counts_no_state():
    log = simulate(5000, "additive")
    models = [FTRL(l1=l1).partial_fit(log.X, log.y) for l1 in (0, 1, 5, 1e6)]
    kept = [np.count_nonzero(model.theta_.w) for model in models]
    assert kept[0] > kept[1] > kept[2] > kept[3] == 0
    assert {model.n_parameters_ for model in models} == {1 + models[0].n_features_}


def test_a_hashed_stream_does_not_depend_on_its_batches_and_survives_pickling():
    log = simulate(3000, "additive", fields={"user": 2000, "ad": 50})
    template = {"encoder": FieldEncoder(hash_buckets=2**12), "l1": 0}
    whole = FTRL(**template).partial_fit(log.X[:100], log.y[:100])
    pieces = pickle.loads(pickle.dumps(whole))
    kept_at_first = np.count_nonzero(whole.theta_.w)
    whole.partial_fit(log.X[100:], log.y[100:])
    for first in range(100, 3000, 700):
        pieces.partial_fit(log.X[first : first + 700], log.y[first : first + 700])
    np.testing.assert_array_equal(whole.theta_.w, pieces.theta_.w)
    assert np.count_nonzero(whole.theta_.w) > 3 * kept_at_first  # later ids were learnt


def test_the_defaults_match_lr_on_an_additive_truth():
    train, test = simulate(30_000, "additive").split()
    ftrl, lr = (
        test.excess_loss(model.fit(train.X, train.y).predict_proba(test.X)[:, 1])
        for model in (FTRL(), LR())
    )
    assert ftrl < lr + 0.001


@pytest.mark.parametrize(
    "setting", [{"l1": -1}, {"l2": np.nan}, {"beta": 0}, {"learning_rate": 0}]
)
def test_senseless_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        FTRL(**setting).fit(sparse.eye_array(4).tocsr(), [0, 1, 0, 1])
