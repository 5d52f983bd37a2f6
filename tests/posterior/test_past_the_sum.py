"""Functions of an unbounded count whose moments or ends lie past the states that its probabilities need."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_lecture as bl

# Of a Poisson(3) count, half were seen, and those were 2. The others are Poisson(1.5).
COUNTS = np.arange(2.0, 180)
WEIGHTS = stats.poisson.pmf(COUNTS - 2, 1.5)


def thinned(share=lambda: 0.5):
    with pm.Model() as model:
        pm.Binomial("y", pm.Poisson("k", 3), share(), observed=2)
    return model


@pytest.mark.parametrize(
    "function",
    [lambda k: (k > 50) * k * 1e55, lambda k: (k > 30) * 1e30 + k, lambda k: k > 50, np.exp],
    ids=["constant so far", "leaping", "event", "growing"],
)
def test_moments_past_the_end_are_summed(function):
    model, values = thinned(), function(COUNTS)
    found, mean = bl.solve(model)[function(model["k"])], WEIGHTS @ values
    np.testing.assert_allclose([found.mean(), found.var()], [mean, WEIGHTS @ (values - mean) ** 2], rtol=1e-9)


def test_a_prior_can_leap_too():
    with thinned() as model:
        pm.Normal("size", pm.math.switch(model["k"] > 50, 1e55, 0), 1)
    assert bl.solve(model)["size"].mean() == pytest.approx(1e55 * stats.poisson.sf(48, 1.5))


def test_a_variance_that_overflows_in_a_weightless_state_is_not_called_infinite():
    with pm.Model() as model:
        k = pm.Geometric("k", 0.01)
        pm.Binomial("y", k, 0.5, observed=5)
    counts = np.arange(5, 400)
    weights = stats.geom.pmf(counts, 0.01) * stats.binom.pmf(5, counts, 0.5)
    found = bl.solve(model)[pm.math.exp(k / 10)]
    assert found.mean() == pytest.approx(np.average(np.exp(counts / 10), weights=weights))
    with pytest.warns(bl.UndefinedEstimateWarning, match="past the end of the sum"):
        assert np.isnan(found.std())


@pytest.mark.parametrize(
    "function", [lambda k: pm.math.maximum(k - 50, 0) * 1e55, lambda k: (k > 50) * 1e55 + k], ids=["hinge", "step"]
)
def test_draws_give_no_mean_to_what_they_cannot_reach(function):
    model = thinned(lambda: pm.math.sigmoid(pm.Normal("z")))
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(bl.solve(model)[function(model["k"])].mean())


def test_the_support_goes_on_past_the_sum():
    model = thinned()
    exact, k = bl.solve(model), model["k"]
    assert exact[2 * k].support() == (4, np.inf)
    assert exact[2 * k].ppf([0.5, 1]).tolist() == [2 * (2 + stats.poisson.median(1.5)), np.inf]
    assert exact[1 / (k + 1)].support() == (0, 1 / 3)
    assert exact[k > 1000].support() == (0, 1)
    assert exact.predictive("y").support() == (0, np.inf)


def test_a_quantile_past_the_sum_is_refused():
    model = thinned()
    exact = bl.solve(model)
    assert exact["k"].isf(1e-15) == COUNTS[np.argmax(stats.poisson.sf(COUNTS - 2, 1.5) <= 1e-15)]
    for quantile in (exact["k"].isf, exact[2 * model["k"]].isf, exact[-model["k"]].ppf):
        with pytest.raises(bl.NoExactSolution, match="past the end"):
            quantile(1e-60)


def test_a_threshold_that_the_sum_passes_needs_no_longer_sum():
    """No longer sum over three counts is allowed, so these moments would be NaN."""
    with pm.Model() as model:
        k = pm.Poisson("k", 3, shape=3)
        # Too vague to say anything, but it makes the counts one part.
        pm.Normal("y", k.sum(), 1e6, observed=9.0)
    exact, counts = bl.solve(model), np.arange(60)
    assert exact[k.max()].mean() == pytest.approx(np.sum(1 - stats.poisson.cdf(counts, 3) ** 3))
    assert exact[pm.math.switch(k[0] > 4, 7, 0)].mean() == pytest.approx(7 * stats.poisson.sf(4, 3))
    with pytest.warns(bl.UndefinedEstimateWarning, match="past the end of the sum"):
        assert np.isnan(exact[(k[0] > 70) * 1e90 + k[1]].mean())
