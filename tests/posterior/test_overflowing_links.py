"""exp(b * year) overflows at an ordinary slope, and the posterior must not be cut off there."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special

import bayes_lecture as bl
from bayes_lecture.quadrature import cliffs
from bayes_lecture.quadrature.coordinates import Interval
from bayes_lecture.quadrature.peaks import Peaks

YEAR = np.arange(2015.0, 2025)
CASES = np.array([3, 4, 7, 8, 14, 19, 31, 43, 68, 99])


@pytest.mark.parametrize("cases", [CASES, CASES[::-1]], ids=["rising", "falling"])
def test_a_poisson_regression_on_years(cases):
    exact = bl.solve(build(lambda: pm.Poisson("y", pt.exp(pm.Flat("a") + pm.Flat("b") * YEAR), observed=cases)))

    slopes = np.linspace(-1, 1, 2001)
    weights = special.softmax(special.log_softmax(slopes[:, None] * YEAR, axis=1) @ cases)
    intercepts = special.digamma(cases.sum()) - special.logsumexp(slopes[:, None] * YEAR, axis=1)
    assert exact["b"].mean() == pytest.approx(weights @ slopes, abs=1e-6 * exact["b"].std())
    assert exact["a"].mean() == pytest.approx(weights @ intercepts, abs=1e-6 * exact["a"].std())


OVERFLOWING = {
    "counts": lambda b: pm.Poisson("y", pm.Gamma("a", 0.001, 0.001) * pt.exp(b * YEAR), observed=CASES),
    "falling": lambda b: pm.Poisson("y", pm.HalfFlat("a") * pt.exp(b * YEAR), observed=CASES[::-1] * 50),
    "curve": lambda b: pm.Normal("y", pm.Normal("a", 0, 100) * pt.exp(b * YEAR), 0.05, observed=CASES),
    "flat curve": lambda b: pm.Normal("y", pm.Flat("a") * pt.exp(b * YEAR), 1, observed=CASES),
}


@pytest.mark.parametrize("name", OVERFLOWING)
def test_a_factor_beyond_floating_point_is_refused(name):
    with pytest.raises(bl.NoExactSolution, match="centre any input"):
        bl.solve(build(lambda: OVERFLOWING[name](pm.Normal("b", 0, 1))))


@pytest.mark.parametrize("offset", [709.5, -720.0])
def test_an_exposure_beyond_floating_point_is_refused(offset):
    with pytest.raises(ValueError, match="range of floating point"):
        bl.solve(build(lambda: pm.Poisson("y", pt.exp(pm.Flat("a") + offset), observed=[3, 4])))


@pytest.mark.parametrize(("edge", "count"), [(1.0, 1), (9.0, 0)], ids=["in the bulk", "far out"])
def test_a_cliff_is_judged_by_more_than_its_last_height(edge, count):
    def height(points):
        u = points[:, 0]
        return np.select([u > edge, u > edge - 1e-9], [-np.inf, -1e200], -(u**2) / 2)

    def nothing_explains(before, after):
        return np.zeros(len(before), bool)

    peak = Peaks(points=np.zeros((1, 2)), heights=np.zeros(1), widths=np.ones((1, 1)))
    pairs = peak.points, np.array([[10.0, 0]])
    assert len(cliffs.unexplained(height, (Interval(-np.inf, np.inf),), peak, pairs, nothing_explains)) == count
