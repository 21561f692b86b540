import numpy as np
import pytest
from scipy.special import expit

from ctr_teach import FTRL, LR, LSPLM
from ctr_teach.classic import lsplm
from ctr_teach.classic.base import Rules
from ctr_teach.datasets import simulate
from ctr_teach.training.leader import LeaderRule, LeaderTable
from ctr_teach.training.optimiser import Rule, Table


def mixture(b, W, x):
    """Gai et al. 2017, equation 2, with biases."""
    K = len(b) // 2
    gate = [np.exp(b[c] + W[:, c] @ x) for c in range(K)]
    return sum(gate[c] / sum(gate) * expit(b[K + c] + W[:, K + c] @ x) for c in range(K))


def random_model(seed, pieces, n=6):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(40, n)) * (rng.random((40, n)) < 0.7)
    y = np.arange(40) % 2
    model = LSPLM(pieces=pieces, group_penalty=0, l2=0).partial_fit(X, y)
    for array in model.theta_:
        array[...] = rng.normal(size=array.shape)
    return model, X, y


@pytest.mark.parametrize("pieces", [1, 2, 5])
def test_scores_and_gates_equal_the_literal_mixture(pieces):
    model, X, _ = random_model(pieces, pieces)
    b, W = (array.astype(float) for array in model.theta_)
    expected = [mixture(b, W, x) for x in X]
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-5)
    gate = np.exp(b[:pieces] + X @ W[:, :pieces])
    np.testing.assert_allclose(model.gates(X), gate / gate.sum(1)[:, None], atol=1e-5)
    assert model.n_parameters_ == 2 * pieces * (1 + X.shape[1])


@pytest.mark.parametrize("seed", range(4))
def test_the_update_uses_the_numerical_gradient_of_every_parameter(seed):
    model, X, _ = random_model(seed, pieces=3)
    x, y = np.where(X[0] == 0, 0.5, X[0]), seed % 2
    theta = lsplm.Theta(*(array.astype(float) for array in model.theta_))
    numerical = lsplm.Theta(*(np.zeros_like(array) for array in theta))
    for array, slopes in zip(theta, numerical):
        for at in np.ndindex(array.shape):
            for step in 1e-6, -1e-6:
                array[at] += step
                slopes[at] -= np.log(abs(1 - y - mixture(*theta, x))) / (2 * step)
                array[at] -= step
    # With totals that match the weights and no penalty, a step is −η_j times the gradient.
    before = lsplm.Theta(*(array.copy() for array in theta))
    totals = np.column_stack([-theta.W, np.zeros(len(x))])
    bias = Table(theta.b, theta.b, *np.ones((2, 6)))
    tables = lsplm.Theta(bias, LeaderTable(theta.W, totals))
    rules = Rules(Rule(1.0, 0.0, False, False), LeaderRule(1.0, 1.0, 0.0, 0.0))
    work = lsplm.Work(*(np.zeros(size) for size in (6, 3, 3, 6, 6)))
    ids = np.arange(len(x))
    g = expit(lsplm.score(theta, ids, x, work)) - y
    lsplm.update(theta, tables, ids, x, g, work, rules)
    rates = 1, 1 / (1 + np.linalg.norm(numerical.W, axis=1, keepdims=True))
    for old, new, slopes, rate in zip(before, theta, numerical, rates):
        assert np.all(slopes != 0)
        np.testing.assert_allclose(old - new, rate * slopes, atol=1e-7)


@pytest.mark.parametrize("logit", [-1000, 1000])
def test_extreme_gates_and_experts_keep_the_logit_exact(logit):
    model, X, _ = random_model(0, pieces=2)
    model.theta_.W[:] = 0
    model.theta_.b[:] = 5000, -5000, logit, 0
    np.testing.assert_allclose(model.decision_function(X), logit, rtol=1e-5)


@pytest.mark.parametrize("penalty", [0, 2])
def test_one_piece_is_logistic_regression(penalty):
    log = simulate(3000, "additive")
    one = LSPLM(pieces=1, learning_rate=0.2, group_penalty=penalty, l2=0, init_scale=0)
    ftrl = FTRL(learning_rate=0.2, l1=penalty, l2=0)
    z_one, z = (m.partial_fit(log.X, log.y).decision_function(log.X) for m in (one, ftrl))
    np.testing.assert_allclose(z_one, z, atol=1e-3)


def test_the_group_penalty_removes_whole_rows_and_keeps_the_useful_ones():
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (6000, 12))
    y = rng.random(6000) < expit(3 * X[:, 0] * X[:, 1])
    model = LSPLM(pieces=4, learning_rate=0.3, group_penalty=0).partial_fit(X, y)
    assert model.theta_.W.all()
    y = rng.random(6000) < expit(X[:, 0] + 2 * X[:, 0] * X[:, 1] + X[:, 1])
    W = model.set_params(group_penalty=80, max_epochs=1).fit(X, y).theta_.W
    assert W[:2].all() and not W[2:].any()


def test_the_defaults_find_planted_segments():
    fields = {"publisher": 10, "advertiser": 10, "category": 8, "device": 3}
    log = simulate(30_000, "segments", fields=fields, rank=3, click_rate=0.3)
    train, test = log.split()
    pieces, lr = (
        test.excess_loss(model.fit(train.X, train.y).predict_proba(test.X)[:, 1])
        for model in (LSPLM(), LR())
    )
    assert pieces < 0.4 * lr


@pytest.mark.parametrize(
    "setting", [{"pieces": 0}, {"group_penalty": -1}, {"init_scale": np.inf}]
)
def test_senseless_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        LSPLM(**setting).fit(np.eye(4), [0, 1, 0, 1])
