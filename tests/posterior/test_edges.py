"""An integrated density at the ends of its support: the limit, or else NaN with a warning."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, special, stats

import bayes_lecture as bl
from bayes_lecture.models import coin


def power_of(prior, power):
    with pm.Model() as model:
        t = prior()
        pm.Cauchy("y", t, 1, observed=0.5)
        pm.Deterministic("v", t**power)
    return bl.solve(model)["v"]


@pytest.mark.parametrize("shape", [0.5, 1, 2, 3])
@pytest.mark.parametrize("excess", [-0.01, 0, 0.01])
def test_a_power_at_zero(shape, excess):
    """The density of t^shape is t^excess near zero."""
    v = power_of(lambda: pm.Gamma("t", shape + excess, 1), shape)
    total = integrate.quad(lambda t: stats.cauchy.pdf(0.5, t) * stats.gamma.pdf(t, shape), 0, np.inf)[0]
    finite = stats.cauchy.pdf(0.5) / total / special.gamma(shape) / shape
    assert v.pdf(0) == pytest.approx({-1: np.inf, 0: finite, 1: 0}[np.sign(excess)], rel=1e-6)


@pytest.mark.parametrize(("beta", "at_one"), [(0.9, np.inf), (1.1, 0)])
def test_an_upper_end(beta, at_one):
    assert power_of(lambda: pm.Beta("t", 2, beta), 1).pdf(1) == at_one


def test_an_inverse_at_zero():
    # The density of t falls as t⁻⁴, so that of t⁻³ has a limit.
    total = integrate.quad(lambda t: stats.cauchy.pdf(0.5, t) * stats.halfcauchy.pdf(t), 0, np.inf)[0]
    assert power_of(lambda: pm.HalfCauchy("t", 1), -3).pdf(0) == pytest.approx(2 / np.pi**2 / 3 / total, rel=1e-6)


def test_a_spike_that_holds_almost_no_mass():
    with pm.Model() as model:
        t = pm.HalfNormal("t", 2)
        pm.Normal("y", 0, pm.math.sqrt(1 + t * t), observed=[4.5, -4.5])
        pm.Deterministic("v", t**2)
    v = bl.solve(model)["v"]
    assert v.pdf(0) == np.inf
    with pytest.warns(bl.UndefinedEstimateWarning, match="more than one peak"):
        assert np.isnan(v.mode())


def test_a_limit_that_lies_beyond_the_floats():
    # This still climbs at 1e-60, and falls to zero in the end.
    v = power_of(lambda: pm.LogNormal("t", 0, 10), 2)
    with pytest.warns(bl.UndefinedEstimateWarning, match="does not show its limit"):
        assert np.isnan(v.pdf(0))


def test_the_modes_of_symmetric_coins():
    theta = bl.solve(coin.model([0, 5, 10], trials=10, by=list("abc"), pooled=True))["theta"]
    np.testing.assert_allclose(theta.mode(), [0, 0.5, 1], atol=1e-5)
