"""The `hdi` of a density with a gap or a cliff, against every interval of a fine table of its quantiles."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayes_lecture as bl

LEVELS = (np.arange(200_000) + 0.5) / 200_000


def assert_shortest(distribution, quantiles, prob):
    values, count = np.sort(quantiles), round(prob * len(quantiles))
    start = np.argmin(values[count:] - values[:-count])
    assert distribution.hdi(prob) == pytest.approx((values[start], values[start + count]), abs=2e-3)


def test_an_interval_stops_at_a_cliff():
    with pm.Model() as model:
        rate = pm.Mixture("rate", [0.99, 0.01], [pm.Beta.dist(1, 40), pm.Beta.dist(1, 4)])
    x = np.linspace(0, 1, 200_001)
    rates = np.interp(LEVELS, 0.99 * stats.beta.cdf(x, 1, 40) + 0.01 * stats.beta.cdf(x, 1, 4), x)
    assert_shortest(bl.solve(model)[abs(rate - 0.4)], abs(rates - 0.4), 0.9)


def test_an_interval_of_a_function_does_not_slide_across_a_gap():
    with pm.Model() as model:
        z = pm.Normal("z", 0.5, 1)
    values = 0.5 + special.ndtri(LEVELS)
    assert_shortest(bl.solve(model)[z + 3 * (z > 1)], values + 3 * (values > 1), 0.5)


@pytest.mark.filterwarnings("ignore:No safe default transform")
def test_an_integrated_unknown_does_not_slide_across_a_gap():
    with pm.Model() as model:
        t = pm.Mixture("t", [0.3, 0.7], [pm.Uniform.dist(0, 1), pm.Uniform.dist(2, 4)])
        pm.Normal("y", t, 2, observed=1.5)
    x = 4 * LEVELS
    below = np.cumsum((0.3 * (x < 1) + 0.35 * (x > 2)) * stats.norm.pdf(x, 1.5, 2))
    assert_shortest(bl.solve(model)["t"], x[np.searchsorted(below, LEVELS * below[-1])], 0.5)


@pytest.mark.parametrize(("weight", "prob"), [(0.49, 0.5), (0.892, 0.89), (0.3, 0.69)])
def test_a_peak_that_barely_holds_the_probability_is_found(weight, prob):
    with pm.Model() as model:
        t = pm.NormalMixture("t", [weight, 1 - weight], [0, 12], [1, 1])
    x = np.linspace(-6, 18, 200_001)
    values = np.interp(LEVELS, weight * special.ndtr(x) + (1 - weight) * special.ndtr(x - 12), x)
    assert_shortest(bl.solve(model)[pm.math.exp(t / 10)], np.exp(values / 10), prob)


def test_every_run_of_a_discrete_function_is_tried():
    with pm.Model() as model:
        product = pm.Poisson("orders", 4.5) * pm.Binomial("items", 6, 0.3)
    orders, items = np.meshgrid(np.arange(40), np.arange(7))
    p = np.bincount((orders * items).ravel(), (stats.poisson.pmf(orders, 4.5) * stats.binom.pmf(items, 6, 0.3)).ravel())
    threes, fours = (np.convolve(p, np.ones(count), "valid") for count in (3, 4))
    assert threes.max() < 0.31 < fours.max()
    assert bl.solve(model)[product].hdi(0.31) == (fours.argmax(), fours.argmax() + 3)
