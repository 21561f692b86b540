"""The comparison protocol: is it fair, are its intervals right, and is it safe?"""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from ctr_teach import FFM, FM, FTRL, GBDTLR, LR, LSPLM, FieldEncoder
from ctr_teach.datasets import simulate
from ctr_teach.deep import DNN
from ctr_teach.experiments import Split, compare
from ctr_teach.experiments.comparison import difference, verdict
from ctr_teach.experiments.summary import conclusion

LOG = simulate(
    6000, fields={"user": 40, "ad": 40, "site": 3}, rank=1, strength=1.5, click_rate=0.3
)
QUICK = {"budget": 1, "seeds": [0]}


@pytest.fixture(scope="module")
def result():
    return compare(LOG.X, LOG.y, {"LR": "lr", "FM": FM(k=4), "twin": LR()})


def test_a_planted_interaction_wins_and_a_twin_ties(result):
    table = result.table
    assert table.verdict.to_dict() == {"FM": "better", "LR": "baseline", "twin": "tie"}
    assert table.index[0] == "FM" and table.ties_best.tolist() == [True, False, False]
    said = conclusion(table, result.constant_loss)
    assert said == "FM has the lowest log loss, and beats every other model."
    assert "ties with twin" in conclusion(table.iloc[1:].assign(ties_best=True), 1)
    assert "No model" in conclusion(table, table.log_loss["FM"] - 0.001)


def test_a_model_is_held_against_the_constant_on_the_same_rows():
    rng, N = np.random.default_rng(0), 3000
    ad, late = rng.integers(2, size=N), np.arange(N) >= 0.8 * N
    y = rng.random(N) < np.where(late, 0.2, 0.04) * (1 + 2 * ad)  # the click rate jumps
    split = Split.by_time(np.arange(N))
    result = compare(pd.DataFrame({"ad": ad}), y, ["LR"], split=split, **QUICK)
    constant = np.full(len(split.test), result.base_rate)
    assert result.constant_loss == pytest.approx(metrics.log_loss(y[split.test], constant))
    assert result.table.normalised_entropy["LR"] > 1
    assert "No model" not in conclusion(result.table, result.constant_loss)


def test_scores_are_those_of_the_chosen_settings_fitted_by_hand(result):
    train, validation, test = (LOG[rows] for rows in result.split)
    assert np.allclose(
        [len(train), len(validation), len(test)], [4200, 600, 1200], rtol=0.1
    )
    trials = result.trials.query("model == 'FM'")
    assert result.trials.groupby("model").size().eq(3).all()
    assert trials.validation_loss[trials.chosen].item() <= trials.validation_loss.iloc[0]
    model = FM(k=4, random_state=2, **trials.settings[trials.chosen].item())
    model.fit(train.X, train.y, X_val=validation.X, y_val=validation.y)
    p, rate = model.predict_proba(test.X)[:, 1], train.y.mean()
    run = result.runs.set_index(["model", "seed"]).loc["FM", 2]
    assert run.log_loss == pytest.approx(metrics.log_loss(test.y, p))
    assert run.auc == pytest.approx(metrics.roc_auc_score(test.y, p))
    assert run.calibration == pytest.approx(p.sum() / test.y.sum())
    entropy = stats.entropy([rate, 1 - rate])
    assert run.normalised_entropy == pytest.approx(run.log_loss / entropy)
    assert run.parameters == model.n_parameters_ and run.fit_seconds > 0


def test_test_labels_change_no_choice_and_no_prediction(result):
    y = LOG.y.copy()
    y[result.split.test] ^= 1
    flipped = compare(LOG.X, y, [FM(k=4)], split=result.split)
    assert np.array_equal(flipped.predictions("FM"), result.predictions("FM"))


def test_loss_by_cross_equals_a_literal_count(result):
    a, c = result.cross
    assert {a, c} == {"user", "ad"}
    train, test = LOG[result.split.train], LOG[result.split.test]
    seen = set(zip(train.X[a], train.X[c]))
    unseen = np.array([pair not in seen for pair in zip(test.X[a], test.X[c])])
    row = result.by_cross.set_index(["model", "kind"]).loc["FM", "unseen cross"]
    losses = [metrics.log_loss(test.y[unseen], p[unseen]) for p in result.predictions("FM")]
    assert row.rows == unseen.sum() and row.log_loss == pytest.approx(np.mean(losses))


def test_the_interval_combines_rows_and_seeds():
    rng = np.random.default_rng(0)
    y, (p, q) = rng.integers(2, size=50), rng.uniform(0.1, 0.9, (2, 3, 50))
    d = np.log(np.where(y, q, 1 - q)) - np.log(np.where(y, p, 1 - p))
    rows = stats.t.ppf(0.975, 49) * stats.sem(d.mean(axis=0))
    half = np.hypot(rows, stats.t.ppf(0.975, 2) * stats.sem(d.mean(axis=1)))
    assert difference(y, p, q) == pytest.approx(d.mean() + np.array([0, -half, half]))
    # Ten copies of each row, as one group, are no more evidence than the row itself.
    copies = [np.repeat(a, 10, axis=-1) for a in (y, p, q, np.arange(50))]
    assert difference(*copies) == pytest.approx(difference(y, p, q))


def test_equally_good_models_are_seldom_told_apart():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        logits = rng.normal(0, 0.3, (2, 1, 300)) + rng.normal(0, 0.4, (2, 3, 1))
        y = rng.integers(2, size=300)
        verdicts.append(verdict(difference(y, *(1 / (1 + np.exp(-logits))))))
    assert verdicts.count("tie") >= 188


@pytest.mark.parametrize("model", [LR, FM, FFM, FTRL, LSPLM, GBDTLR, DNN])
def test_one_seed_tries_what_fit_tries(model):
    result = compare(LOG.X, LOG.y, [model(max_epochs=5)], seeds=[0])
    train, validation, _ = (LOG[rows] for rows in result.split)
    fitted = model(max_epochs=5).fit(
        train.X, train.y, X_val=validation.X, y_val=validation.y
    )
    for ours, own in zip(result.trials.settings, fitted.trials_, strict=True):
        assert ours and ours.items() <= own.items()


def test_a_setting_is_judged_by_the_mean_of_the_seeds(result):
    train, validation, _ = (LOG[rows] for rows in result.split)
    trial = result.trials.query("model == 'FM'").iloc[1]
    losses = []
    for seed in result.seeds:
        model = FM(k=4, random_state=seed, **trial.settings)
        model.fit(train.X, train.y, X_val=validation.X, y_val=validation.y)
        losses.append(metrics.log_loss(validation.y, model.predict_proba(validation.X)))
    assert np.ptp(losses) > 0 and trial.validation_loss == pytest.approx(np.mean(losses))


def test_rows_logged_twice_are_named_and_flatter_no_model():
    log = simulate(
        8000, "additive", fields=dict.fromkeys("abcde", 60), zipf=0, click_rate=0.3
    )
    twice = log[np.random.default_rng(0).permutation(np.tile(np.arange(8000), 2))]
    clean, doubled = (compare(x.X, x.y, ["lr", "poly2"], seeds=[0]) for x in (log, twice))
    assert not clean.notes and "8,000 rows repeat" in doubled.notes[0]
    assert not set(twice.z[doubled.split.test]) & set(twice.z[doubled.split.train])
    for name in ("LR", "Poly2"):
        ours, expected = (result.table.log_loss[name] for result in (doubled, clean))
        assert ours == pytest.approx(expected, rel=0.03)


def test_a_time_split_orders_dates_and_hides_the_time():
    day = np.random.default_rng(0).integers(60, size=len(LOG))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, unit="D")
    X = LOG.X.assign(day=dates.strftime("%d/%m/%Y"))
    result = compare(X, LOG.y, ["lr"], time="day", **QUICK)
    train, validation, test = (day[rows] for rows in result.split)
    assert train.max() < validation.min() and validation.max() < test.min()
    assert (np.diff(train) >= 0).all()
    assert result.table.parameters["LR"] == 1 + 41 + 41 + 4


@pytest.mark.parametrize(
    ("column", "note"),
    [
        (LOG.y, "leak"),
        (np.where(LOG.y, "no", "yes"), "leak"),
        (LOG.y * np.random.default_rng(0).exponential(size=len(LOG)), "leak"),
        (np.where(LOG.y, np.arange(len(LOG)).astype(str), None), "leak"),
        ([["seen", "clicked"][: 1 + y] for y in LOG.y], "leak"),
        (np.arange(len(LOG)), "unique per row"),
    ],
)
def test_leaks_and_row_ids_are_named_and_left_out(column, note):
    X = LOG.X.assign(odd=column)
    result = compare(X, LOG.y, ["lr"], **QUICK)
    assert result.columns.note["odd"].startswith(note)
    assert len(result.notes) == 1 and "Column 'odd' was left out" in repr(result)
    clean = compare(LOG.X, LOG.y, ["lr"], **QUICK)
    assert np.array_equal(result.predictions("LR"), clean.predictions("LR"))


def test_kept_and_partial_leaks_are_used_but_still_named():
    noise = np.random.default_rng(0).random(len(LOG))
    X = LOG.X.assign(copy=LOG.y, bought=LOG.y & (noise < 0.1), price=noise)
    result = compare(X, LOG.y, ["lr"], keep=["copy"], drop=["site"], **QUICK)
    assert result.table.auc["LR"] == 1
    notes = result.columns.note
    assert notes["copy"].startswith("leak") and notes["bought"].startswith("possible leak")
    assert notes["price"] == "" and result.columns.features["site"] == 0


def test_settings_and_the_encoder_reach_the_models():
    encoder = FieldEncoder(hash_buckets=8, categorical=["site"])
    options = {"shared": {"k": 2}, "encoder": encoder, "drop": ["site"], **QUICK}
    table = compare(LOG.X, LOG.y, ["lr", "fm"], **options).table
    assert table.parameters.to_dict() == {"LR": 1 + 16, "FM": 1 + 16 + 32}


def test_a_pipeline_enters_and_candidates_are_cut_to_the_budget():
    pipeline = make_pipeline(FieldEncoder(), LogisticRegression())
    tries = [{"k": 1}, {"k": 0}, {"k": 2}, {"k": 3}]
    result = compare(LOG.X, LOG.y, [pipeline, "fm"], candidates={"fm": tries}, seeds=[0])
    settings = result.trials.groupby("model").settings.agg(list)
    assert settings["Pipeline"][1] == {"logisticregression__alpha": pytest.approx(1 / 3)}
    assert settings["FM"] == [{"k": 1}, {"k": 2}]  # k = 0 fails, and is spent
    assert result.baseline == "Pipeline" and np.isnan(result.table.parameters["Pipeline"])


def test_failures_lose_no_other_result():
    @dataclass(kw_only=True, eq=False, repr=False)
    class Crashes(LR):
        def _fit(self, train, validation):
            os._exit(1)

    models = {"LR": LR(l2=-1), "crash": Crashes(), "FM": "fm"}
    result = compare(LOG.X, LOG.y, models, n_jobs=2, **QUICK)
    assert list(result.table.index) == ["FM"] and result.baseline == "FM"
    assert "l2 must be" in result.failures["LR"] and "died" in result.failures["crash"]
    alone = compare(LOG.X, LOG.y, ["fm"], **QUICK)
    assert np.array_equal(result.predictions("FM"), alone.predictions("FM"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"models": ["lr", "LR"]}, "Two models"),
        ({"models": [LR]}, "instance"),
        ({"models": [LR(l2=-1)]}, "Every model failed"),
        ({"baseline": "DNN"}, "not among"),
        ({"time": "when"}, "no column 'when'"),
        ({"X": LOG.X.assign(day=1), "time": "day"}, "share a time"),
        ({"X": LOG.X[:30], "y": LOG.y[:30]}, "Too little data"),
        ({"y": LOG.y[1:]}, "5,999 labels"),
        ({"seeds": [1, 1]}, "twice"),
        ({"drop": ["user", "ad", "site"]}, "No column is left"),
        (
            {"split": Split(np.arange(500), np.arange(499, 600), np.arange(600, 900))},
            "twice",
        ),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"X": LOG.X, "y": LOG.y, "models": ["lr"], **QUICK, **change})
