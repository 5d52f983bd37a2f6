"""A numerical density has digits of its own, or is NaN."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayes_lecture as bl


def normal_mixture(x, log_weights, means, sds):
    terms = special.log_softmax(log_weights) + stats.norm.logpdf(np.c_[x], means, sds)
    return special.logsumexp(terms, axis=1)


def test_narrow_components_between_light_nodes():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b", pm.StudentT("a", 3, mu=0, sigma=1), 0.05), 3, observed=1.0)
    a, variance, x = np.linspace(-40, 40, 8001), 1 / (400 + 1 / 9), np.array([0, 9, 14, 16, 26])
    log_weights = stats.t.logpdf(a, 3) + stats.norm.logpdf(1, a, np.hypot(3, 0.05))
    truth = normal_mixture(x, log_weights, variance * (400 * a + 1 / 9), variance**0.5)
    b = bl.solve(model)["b"]
    np.testing.assert_allclose(b.pdf(x), np.exp(truth), rtol=1e-4)
    np.testing.assert_allclose(b.logpdf(x[:3]), truth[:3], atol=1e-4)


def test_the_far_tail_of_a_prediction_in_each_group():
    y, x = np.random.default_rng(0).normal(size=(30, 3)) * [1, 2, 3], np.array([0, 20, 50, 300])
    with pm.Model() as model:
        pm.Normal("y", 0, pm.HalfCauchy("sd", 2, shape=3), observed=y)
    found = bl.solve(model).predictive("y").pdf(x[:, None, None])[:, 0]
    sd = np.geomspace(0.1, 1e5, 2000)
    for own, rows in zip(found.T, y.T, strict=True):
        log_weights = np.log(sd) + stats.halfcauchy.logpdf(sd, 0, 2) + stats.norm.logpdf(np.c_[rows], 0, sd).sum(axis=0)
        np.testing.assert_allclose(own, np.exp(normal_mixture(x, log_weights, 0, sd)), rtol=1e-4)


def test_the_neck_of_a_funnel():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.HalfNormal("tau", 1))
    x = np.array([0, 1e-6, 1e-3, 1, 30])
    np.testing.assert_allclose(bl.solve(model)["x"].pdf(x), special.k0(x) / np.pi, rtol=1e-4)


def test_the_far_tail_of_one_of_two_integrated_scalars():
    y = np.array([0.3, -1.2, 0.8, 2.1, -0.4, 0.9])
    with pm.Model() as model:
        pm.Normal("y", pm.StudentT("a", 3, mu=0, sigma=2), pm.HalfNormal("sd", 2), observed=y)
    a, log_sd = np.array([0, 20, 50, 100, 1000]), np.linspace(-3, 6, 4000)
    rows = stats.norm.logpdf(y[:, None, None], np.c_[a], np.exp(log_sd)).sum(axis=0)
    across = special.logsumexp(rows + stats.halfnorm.logpdf(np.exp(log_sd), 0, 2) + log_sd, axis=1)
    truth, found = across + stats.t.logpdf(a, 3, 0, 2), bl.solve(model)["a"].logpdf(a)
    np.testing.assert_allclose(found - found[0], truth - truth[0], atol=1e-4)


def test_a_function_beside_its_pole_and_far_out():
    with pm.Model() as model:
        x = pm.Normal("x", shape=3)
    exact, near = bl.solve(model), np.array([1e-4, 1e-3, 1, 8])
    np.testing.assert_allclose(exact[x[0] * x[1]].pdf(near), special.k0(near) / np.pi, rtol=1e-3)
    with pytest.warns(bl.UndefinedEstimateWarning, match="too few nodes"):
        found = exact[(x**2).sum()].pdf([2, 35])
    np.testing.assert_allclose(found, [stats.chi2.pdf(2, 3), np.nan], rtol=0.03)


def test_cubature_gives_no_density_beyond_its_nodes():
    with pm.Model() as model:
        x = pm.Logistic("x", 0, 1, shape=3)
        pm.Potential("tie", 0 * x.prod())
    with pytest.warns(bl.UndefinedEstimateWarning, match="too few nodes"):
        found = bl.solve(model)["x"].pdf([0, 2, 20])
    np.testing.assert_allclose(found, [*stats.logistic.pdf([0, 2]), np.nan], rtol=0.05)
