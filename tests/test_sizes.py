from itertools import combinations

import altair as alt
import numpy as np
import pytest
import vl_convert

from ctr_teach import FFM, FM, FTRL, GBDTLR, LR, LSPLM, FwFM, Poly2
from ctr_teach.datasets import simulate
from ctr_teach.experiments.sizes import later_sizes, model_sizes


def kept_beside(model):
    """How many numbers the tables hold in training, other than the parameters."""
    held = sum(array.size for table in model.tables_ for array in table.ready(True))
    return held - sum(array.size for array in model.theta_)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("buckets", [7, 10**6])
def test_parameters_and_memory_equal_the_fitted_models(seed, buckets):
    rng = np.random.default_rng(seed)
    f, k, k_ffm = rng.integers(2, 8, 3).tolist()
    fields = {f"field{a}": int(rng.integers(3, 20)) for a in range(f)}
    log = simulate(300, fields=fields, seed=seed)
    models = {
        "LR": LR(),
        "POLY2": Poly2(buckets=None),
        "POLY2, hashed": Poly2(buckets=buckets),
        "FM": FM(k=k),
        "FwFM": FwFM(k=k),
        "FFM": FFM(k=k_ffm),
    }
    for name, model in models.items():
        model.set_params(max_epochs=1).fit(log.X, log.y)
        size = model_sizes(model.n_features_, f, k, k_ffm, buckets)[name]
        assert size.parameters == model.n_parameters_
        assert size.serving_bytes == sum(a.nbytes for a in model.theta_)
        assert size.training_bytes == size.serving_bytes + 4 * kept_beside(model)


def test_later_sizes_equal_the_fitted_models():
    log = simulate(4000, "thresholds")
    models = {
        "GBDT+LR": GBDTLR(n_trees=5, n_leaves=3, early_stopping=False),
        "FTRL": FTRL(),
        "LS-PLM": LSPLM(pieces=7),
    }
    for name, model in models.items():
        model.set_params(max_epochs=1).fit(log.X, log.y)
        size = later_sizes(model.n_features_, 9, trees=5, leaves=3, pieces=7)[name]
        assert size.parameters == model.n_parameters_
        assert size.accumulators == kept_beside(getattr(model, "lr_", model))


def test_multiplications_equal_a_literal_count():
    f, k, k_ffm = 7, 5, 3
    crosses = list(combinations(range(f), 2))
    expected = {
        "LR": 0,
        "POLY2": len(crosses),
        "FM": sum(2 * k for _ in range(f)) + k,  # v x and its square, then ‖s‖²
        "FwFM": sum(k + 1 for _ in crosses),  # an inner product, times r
        "FFM": sum(k_ffm for _ in crosses),
    }
    sizes = model_sizes(100, f, k, k_ffm)
    assert {name: sizes[name].multiplications - f for name in expected} == expected


@pytest.mark.parametrize("n", [50, 10**8])  # on either side of the hash table's size
def test_the_browser_computes_the_same_numbers(n):
    settings = {"n": n, "f": 9, "k": 5, "k_ffm": 3, "buckets": 2**20}
    symbols = {name: alt.datum[name] for name in settings}
    for in_browser, in_python in zip(
        model_sizes(**symbols).values(), model_sizes(**settings).values()
    ):
        chart = (
            alt.Chart(alt.Data(values=[settings]))
            .transform_calculate(
                x=str(in_browser.training_bytes), y=str(in_browser.multiplications)
            )
            .transform_calculate(text="'bill ' + datum.x + ' ' + datum.y")
            .mark_text()
            .encode(text="text:N")
        )
        svg = vl_convert.vegalite_to_svg(chart.to_dict())
        drawn = svg.split(">bill ")[1].split("<")[0].split()
        expected = in_python.training_bytes, in_python.multiplications
        assert list(map(float, drawn)) == pytest.approx(expected, rel=1e-12)
