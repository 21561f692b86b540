"""The search over rates and penalties, on landscapes whose answer is known."""

import numpy as np
import pytest

from ctr_teach.training.search import Trial, search

START = {"learning_rate": 1.0, "l2": 1.0}


def run(loss, budget, rows=400, noise=0.0):
    """`loss` takes the powers of 3 of the rate and the penalty. Returns such pairs."""
    tried, rng = [], np.random.default_rng(0)

    def powers(settings):
        return tuple(round(np.log(value) / np.log(3)) for value in settings.values())

    def evaluate(settings):
        tried.append(powers(settings))
        luck = rng.normal(0, noise, rows)
        mean = loss(*tried[-1])
        return None if mean is None else Trial(settings, mean + luck - luck.mean(), None)

    return powers(search(evaluate, START, START, budget).settings), tried


@pytest.mark.parametrize("best", [(0, 0), (2, -2), (-2, 2), (0, 2), (-3, 0), (1, -2)])
def test_it_reaches_the_best_setting_in_any_direction_and_repeats_none(best):
    def loss(a, b):
        return (a - best[0]) ** 2 + (b - best[1]) ** 2

    found, tried = run(loss, budget=20)
    assert found == best and len(set(tried)) == len(tried)
    assert len(run(loss, budget=3)[1]) == 3


def test_a_riskier_setting_must_win_by_more_than_luck_and_a_safer_one_need_not():
    # The standard error of a difference is √2 × 0.2 / √400 = 0.014.
    assert run(lambda a, b: -0.005 * (a == 1), 2, noise=0.2)[0] == (0, 0)
    assert run(lambda a, b: -0.05 * (a == 1), 2, noise=0.2)[0] == (1, -1)
    assert run(lambda a, b: {1: 1, -1: -0.005}.get(a, 0), 3, noise=0.2)[0] == (-1, 1)


def test_a_tie_does_not_end_a_move():
    assert run(lambda a, b: -1.0 * (a == 2), 3, noise=0.2)[0] == (2, -2)


def test_a_tiny_validation_set_allows_only_safer_settings():
    found, tried = run(lambda a, b: b - a, 20, rows=50)
    assert found == (0, 0) and all(a <= 0 <= b for a, b in tried)


def test_a_trial_that_diverges_is_spent_and_the_search_goes_on():
    assert run(lambda a, b: None if a > 0 else a, 3)[0] == (-1, 1)
