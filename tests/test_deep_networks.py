"""Every network against its paper's formula and its parameter count."""

import pickle
from functools import cache
from itertools import pairwise

import deep_oracles as oracles
import jax
import numpy as np
import pandas as pd
import pytest

from ctr_teach import FieldEncoder, deep
from ctr_teach.deep.network import Row
from ctr_teach.registry import MODELS

f, k, hidden = 5, 3, (7, 4)
d, P = f * k, f * (f - 1) // 2
n = 4 + 3 + 4 + 3 + 1  # each id field has one more slot, for rare ids
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "user": RNG.choice(list("abc"), 48),
        "site": RNG.choice(list("xy"), 48),
        "genres": [list(RNG.choice(list("pqr"), 1 + r % 3, False)) for r in range(48)],
        "tags": [{"s": RNG.random(), "t": -RNG.random()} for _ in range(48)],
        "price": RNG.normal(size=48),
    }
)
y = np.arange(48) % 2


def mlp(*sizes):
    return sum((a + 1) * b for a, b in pairwise(sizes))


def tower(inputs):
    return mlp(inputs, *hidden) + hidden[-1]


def fibinet(copies):
    return n + n * k + mlp(f, 1, f) + 2 * copies * k * k + tower(2 * P * k)


STREAMS = n * k + 2 * mlp(d, *hidden) + 2 * 4 + 4 * 4 // 2
WUKONG_LAYER = f * 2 + 2 * (f * 2) + mlp(f * 2, *hidden, 3 * k) + 2 * f + 2 * k
# model, settings, oracle, and the number of parameters besides the bias
# fmt: off
CASES = [
    ("DNN", {}, oracles.dnn, n * k + tower(d)),
    ("DeepCrossing", {}, oracles.deep_crossing,
     n * k + d + sum(2 * d * h + d + h for h in hidden) + d),
    ("FNN", {}, oracles.fnn, n * (k + 1) + tower(f * (k + 1))),
    ("PNN", {}, oracles.ipnn, n * k + tower(d + P)),
    ("PNN", {"product": "outer"}, oracles.opnn, n * k + tower(d + k * k)),
    ("NFM", {}, oracles.nfm, n + n * k + tower(k)),
    ("AFM", {"hidden": (6,)}, oracles.afm, n + n * k + 6 * k + 2 * 6 + k),
    ("ONN", {}, oracles.onn, n * f * k + tower(d + P)),
    ("WideAndDeep", {"crosses": []}, oracles.wide_and_deep, n + n * k + tower(d)),
    ("WideAndDeep", {"parts": "deep"}, oracles.dnn, n * k + tower(d)),
    ("DeepFM", {}, oracles.deepfm, n + n * k + tower(d)),
    ("DeepFM", {"shared": False}, oracles.deepfm_unshared, n + 2 * n * k + tower(d)),
    ("DCN", {"depth": 3}, oracles.dcn, n * k + 3 * 2 * d + d + tower(d)),
    ("DCNv2", {}, oracles.dcn_v2, n * k + 2 * (d * d + d) + d + tower(d)),
    ("DCNv2", {"rank": 2, "structure": "stacked"}, oracles.dcn_v2,
     n * k + 2 * (2 * d * 2 + d) + tower(d)),
    ("XDeepFM", {"maps": (4, 2, 3)}, oracles.xdeepfm,
     n + n * k + sum(H * (1 + G * f) for G, H in pairwise((f, 4, 2, 3))) + tower(d)),
    ("AutoInt", {"head_size": 4}, oracles.autoint,
     n * k + 4 * 8 * (k + 8) + f * 8 + tower(d)),
    ("FiBiNET", {}, oracles.fibinet, fibinet(1)),
    ("FiBiNET", {"bilinear": "each"}, oracles.fibinet, fibinet(f)),
    ("FiBiNET", {"bilinear": "pair"}, oracles.fibinet, fibinet(P)),
    ("DLRM", {"bottom": (6,)}, oracles.dlrm, (n - 1) * k + mlp(1, 6, k) + tower(k + P)),
    ("FinalMLP", {"heads": 2, "context": (["user", "price"], [])}, oracles.finalmlp,
     STREAMS + mlp(2 * k, d) + k + mlp(k, d)),
    ("Wukong", {"rank": 2}, oracles.wukong, n * k + 2 * WUKONG_LAYER + tower(d)),
]
# fmt: on
every_case = pytest.mark.parametrize(
    "case", range(len(CASES)), ids=["-".join([c[0], *c[1]]) for c in CASES]
)


def make(name, **settings):
    shared = {"k": k, "hidden": hidden, "encoder": FieldEncoder(raw=["price"])}
    return getattr(deep, name)(**shared | settings, max_epochs=1, batch_size=16)


def scrambled(name, **settings):
    """A model with random weights, so that no term can hide by being zero or one."""
    model, rng = make(name, **settings).fit(X, y), np.random.default_rng(1)
    for array in jax.tree.leaves(model.theta_):
        array[...] = rng.normal(0.1, 0.5, array.shape)
    return model


@cache
def model_of(case):
    return scrambled(CASES[case][0], **CASES[case][1])


def inputs(model, row):
    """A row's embeddings, linear term and values, looked up by the features' names."""
    names = list(model.encoder_.get_feature_names_out())
    w, V = model.theta_.w.astype(float), model.theta_.V.astype(float)
    cells = {
        "user": {row.user: 1},
        "site": {row.site: 1},
        "genres": dict.fromkeys(row.genres, 1 / len(row.genres)),
        "tags": row.tags,
        "price": {"(value)": row.price},
    }
    fields = [{names.index(f"{a}={i}"): x for i, x in c.items()} for a, c in cells.items()]
    e = [sum(x * V[j] for j, x in field.items()) for field in fields]
    linear = sum(x * w[j] for field in fields for j, x in field.items()) if len(w) else 0
    return e, linear, [sum(field.values()) for field in fields]


def test_every_registered_network_has_an_oracle():
    registered = {name for name, model in MODELS.items() if model.package == "deep"}
    assert registered - {"DIN", "DIEN"} == {case[0] for case in CASES}


@every_case
def test_logits_equal_the_papers_formula(case):
    model, oracle = model_of(case), CASES[case][2]
    N = jax.tree.map(lambda a: a.astype(float), model.network_)
    expected = [N.b + oracle(N, *inputs(model, row)) for row in X[:9].itertuples()]
    assert np.std(expected) > 0.01
    np.testing.assert_allclose(model.decision_function(X[:9]), expected, 2e-4, 2e-5)


@every_case
def test_parameter_count_equals_the_formula(case):
    assert model_of(case).n_parameters_ == 1 + CASES[case][3]


@every_case
def test_every_array_learns(case):
    name, settings = CASES[case][:2]
    settings = settings | {"weight_decay": 0, "l2": 0, "linear_l2": 0, "init_scale": 0.5}
    settings |= {"l1": 0} if name == "WideAndDeep" else {}
    model = make(name, **settings).partial_fit(X, y)
    before = jax.tree.map(np.copy, model.theta_)
    fresh = model.tables_.network.start(model.network_)  # forget the momentum
    model.tables_ = model.tables_._replace(network=fresh)
    model.partial_fit(X, y)
    for old, new in zip(*map(jax.tree.leaves, (before, model.theta_)), strict=True):
        assert not old.size or (old != new).any()


@every_case
def test_a_row_scores_the_same_in_any_company_and_after_pickling(case):
    model = model_of(case)
    z = pickle.loads(pickle.dumps(model)).decision_function(X)
    many = np.random.default_rng(0).integers(len(X), size=300)
    reordered = X.iloc[many, ::-1]
    np.testing.assert_allclose(model.decision_function(reordered), z[many], 1e-5, 1e-6)
    np.testing.assert_allclose(model.decision_function(X[7:8]), z[7:8], 1e-5, 1e-6)
    assert model.predict_proba(X[:0]).shape == (0, 2)


@pytest.mark.parametrize("name", ["AFM", "AutoInt"])
def test_attention_sums_to_one_and_varies(name):
    model = model_of([case[0] for case in CASES].index(name))
    alpha = model.apply(type(model.network_).attention, X)
    assert alpha.shape == {"AFM": (48, P), "AutoInt": (48, 2, 2, f, f)}[name]
    np.testing.assert_allclose(alpha.sum(axis=-1), 1, rtol=1e-5)
    assert np.ptp(alpha, axis=-1).max() > 0.02 and np.ptp(alpha, axis=0).max() > 0.02


def test_afm_in_pieces_equals_afm_at_once():
    network = make("AFM").build_network(13, np.float32(0.5), np.random.default_rng(0))
    e = np.random.default_rng(1).normal(size=(19, 13, k)).astype("f4")
    rows = Row(e, np.ones(19, "f4"), np.ones((19, 13), "f4"))
    z = jax.jit(lambda net: net.train_batch(rows, True)[0])(network)
    expected = [0.5 + oracles.afm(network, list(row.astype(float)), 1, None) for row in e]
    np.testing.assert_allclose(z, expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("name", ["DCN", "DCNv2", "XDeepFM"])
def test_each_cross_layer_adds_one_degree(name, depth):
    settings = {"maps": (2,) * depth} if name == "XDeepFM" else {"depth": depth}
    rng = np.random.default_rng(0)
    network = make(name, hidden=(), **settings).build_network(f, np.float32(0), rng)
    line = np.linspace(-2, 2, 9)
    e = (line[:, None, None] * rng.normal(size=(f, k))).astype("f4")
    z = jax.jit(jax.vmap(lambda e: network(Row(e, 0.0, None))))(e)
    coefficients = np.abs(np.polynomial.polynomial.polyfit(line, z, 6))
    assert np.flatnonzero(coefficients > 1e-4 * coefficients.max()).max() == depth + 1


def test_dcn_v2_block_a_c_multiplies_field_a_by_field_c():
    network = make("DCNv2", depth=1).build_network(f, 0, np.random.default_rng(0))
    (layer,), x0 = network.layers, np.random.default_rng(1).normal(size=d)
    np.testing.assert_allclose(layer(x0, x0), x0 * (layer.W @ x0) + x0, rtol=1e-5)


def test_dlrm_without_numbers_learns_a_constant():
    model = scrambled("DLRM", encoder=None)
    N = jax.tree.map(lambda a: a.astype(float), model.network_)
    expected = [N.b + oracles.dlrm(N, list(e), 0, None) for e in model.embeddings(X[:5])]
    np.testing.assert_allclose(model.decision_function(X[:5]), expected, 2e-4, 2e-5)
