"""Functions of integrated scalars that depend on each other, against grids of their densities."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayes_lecture as bl

COUNTS = np.array([1, 4, 9, 2, 6, 3])


def assert_matches(found, values, log_density):
    weights = special.softmax(log_density)
    mean = np.sum(weights * values)
    sd = np.sqrt(np.sum(weights * (values - mean) ** 2))
    assert found.mean() == pytest.approx(mean, abs=found.error * sd)
    assert found.std() == pytest.approx(sd, rel=2 * found.error)
    for level in mean + sd * np.array([-1.5, 0.1, 1]):
        assert found.cdf(level) == pytest.approx(np.sum(weights * (values <= level)), abs=found.error)


def test_a_function_of_a_hierarchys_two_scalars_draws_none_of_its_groups():
    counts = np.tile(COUNTS, 1000)
    with pm.Model():
        alpha, beta = pm.HalfNormal("alpha", 10), pm.HalfNormal("beta", 10)
        pm.Binomial("y", 20, pm.Beta("rate", alpha, beta, shape=len(counts)), observed=counts)
        exact = bl.solve()
    a, b = np.meshgrid(np.linspace(2, 4.5, 701), np.linspace(8, 17, 700))
    log_density = 1000 * stats.betabinom.logpmf(COUNTS[:, None, None], 20, a, b).sum(axis=0) - (a**2 + b**2) / 200
    assert_matches(exact[pm.math.log(alpha / beta)], np.log(a / b), log_density)


def test_a_function_of_a_scalar_and_of_what_is_conjugate_given_it():
    with pm.Model():
        mu, sigma = pm.Normal("mu", 0, 10), pm.Uniform("sigma", 2, 6)
        pm.Normal("y", mu, sigma, observed=COUNTS)
        exact = bl.solve()
    m, s = np.meshgrid(np.linspace(-10, 20, 1501), 2 + (np.arange(400) + 0.5) / 100)
    log_density = stats.norm.logpdf(COUNTS[:, None, None], m, s).sum(axis=0) - m**2 / 200
    assert_matches(exact[mu**2 / sigma], m**2 / s, log_density)


def test_no_weight_falls_past_a_jump_to_zero():
    with pm.Model():
        top, mu = pm.Uniform("top", 0, 30), pm.Laplace("mu", 0, 3)
        pm.Uniform("y", 0, top, observed=COUNTS)
        pm.Normal("z", mu * top, 20, observed=15.0)
        exact = bl.solve()
    t, m = np.meshgrid(9 + 21 * (np.arange(800) + 0.5) / 800, np.linspace(-12, 14, 1301))
    assert_matches(exact[top + mu], t + m, -6 * np.log(t) - np.abs(m) / 3 - (15 - m * t) ** 2 / 800)
    assert exact[top + mu**2].cdf(8.999) == 0
