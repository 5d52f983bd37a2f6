"""Samples that are drawn without replacement, against sums of SciPy's probabilities."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_lecture as bl

SIZES = np.arange(31, 301)
PRODUCTS = stats.hypergeom.pmf([[4], [6]], SIZES, 20, 15).prod(axis=0)
WEIGHTS = PRODUCTS / PRODUCTS.sum()


def recaptures(marked=(4, 6)):
    with pm.Model() as model:
        size = pm.DiscreteUniform("size", 10, 300)
        pm.HyperGeometric("marked", N=size, k=20, n=pm.Data("caught", [15, 15]), observed=marked)
    return model


def test_a_new_catch_is_predicted():
    predictive, y = bl.solve(recaptures()).predictive("marked", caught=25), np.arange(21)
    pmf = stats.hypergeom.pmf(y[:, None], SIZES, 20, 25) @ WEIGHTS
    assert predictive.pmf(y) == pytest.approx(pmf, rel=1e-9)
    assert predictive.cdf(y) == pytest.approx(pmf.cumsum(), rel=1e-9)
    assert predictive.var() == pytest.approx(pmf @ (y - pmf @ y) ** 2, rel=1e-9)
    assert predictive.mode() == pmf.argmax()


def test_a_catch_that_may_exceed_the_population_has_a_score_and_no_predictive():
    exact = bl.solve(recaptures())
    with pytest.raises(ValueError, match="undefined"):
        exact.predictive("marked", caught=50)
    expected = np.log(np.nan_to_num(stats.hypergeom.pmf(12, SIZES, 20, 50)) @ WEIGHTS)
    assert exact.score(marked=[12], caught=[50]) == pytest.approx(expected)
    assert np.ravel(exact.score(marked=[12], caught=[50], pointwise=True)) == pytest.approx([expected])


def test_the_rest_of_a_lot_is_predicted():
    with pm.Model() as model:
        faulty = pm.BetaBinomial("faulty", n=50, alpha=1, beta=4)
        pm.HyperGeometric("found", N=50, k=faulty, n=10, observed=3)
    assert bl.solve(model).predictive("found").mean() == pytest.approx((3 + 40 * 4 / 15) / 5)


def test_more_successes_than_draws_are_invalid():
    with pytest.raises(ValueError, match="lesser of k and n"):
        bl.solve(recaptures([4, 16]))
