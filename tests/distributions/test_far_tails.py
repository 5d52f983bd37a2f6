"""Quantiles and tails where SciPy, or an intermediate result, runs out of floats."""

import mpmath
import numpy as np
import pymc as pm
import pytest

import bayes_lecture as bl
from bayes_lecture.distributions import BetaPrime, Gamma, HalfNormal, InverseGamma, Pareto, StudentT
from bayes_lecture.distributions.transforms import power

LEVELS = [1e-300, 1e-200, 1e-120, 1e-50, 1e-10, 0.055, 0.3, 0.45]


def beta_tail(a, b, x):
    return mpmath.betainc(a, b, 0, x, regularized=True)


def gamma_tail(a, x):
    return mpmath.gammainc(a, 0, x, regularized=True)


def student(nu, sigma=1.0):
    return StudentT(nu, 0, sigma), "isf", lambda x: beta_tail(nu / 2, 0.5, nu / (nu + (x / sigma) ** 2)) / 2


CASES = {
    **{f"StudentT({nu})": student(nu) for nu in (0.002, 0.5, 3, 10, 50, 400)},
    "a narrow StudentT": student(0.002, 1e-100),
    "Gamma": (Gamma(0.001, 1e-100), "ppf", lambda x: gamma_tail(0.001, x * 1e-100)),
    "InverseGamma": (InverseGamma(0.001, 1e-100), "isf", lambda x: gamma_tail(0.001, 1e-100 / x)),
    "its root": (power(InverseGamma(0.001, 0.001), 0.5), "isf", lambda x: gamma_tail(0.001, 0.001 / x**2)),
    "BetaPrime": (BetaPrime(1, 0.001, 1e-60), "isf", lambda x: beta_tail(0.001, 1, 1e-60 / (x + 1e-60))),
    "Pareto": (Pareto(0.001, 1e-100), "isf", lambda x: (1e-100 / x) ** 0.001),
    "HalfNormal": (HalfNormal(2), "ppf", lambda x: mpmath.erf(x / 8**0.5)),
}


@pytest.mark.parametrize("case", CASES)
def test_a_quantile_has_its_mass_or_lies_beyond_every_float(case):
    distribution, inverse, true_tail = CASES[case]
    tail = distribution.sf if inverse == "isf" else distribution.cdf
    points = getattr(distribution, inverse)(LEVELS)
    assert np.isfinite(np.log(points[-1]))
    for level, x in zip(LEVELS, points, strict=True):
        if 0 < x < np.inf:
            assert float(true_tail(mpmath.mpf(x))) == pytest.approx(level, rel=1e-9, abs=0)
            assert tail(x) == pytest.approx(level, rel=1e-9, abs=0)
            slope = (true_tail(mpmath.mpf(x) * (1 + 1e-7)) - true_tail(mpmath.mpf(x))) / 1e-7 / x
            assert distribution.logpdf(x) == pytest.approx(float(mpmath.log(abs(slope))), abs=1e-3)
        else:
            assert x == (np.inf if inverse == "isf" else 0)
            assert true_tail(mpmath.mpf(1e308 if x else 1e-308)) > level


def test_both_tails_of_a_student_t():
    assert StudentT(3, 0, 1).ppf(1e-300) == -StudentT(3, 0, 1).isf(1e-300) == pytest.approx(-1.03311e100, rel=1e-5)


def test_the_interval_under_a_vague_variance_is_wider_than_floats():
    with pm.Model():
        pm.Normal("x", 0, pm.math.sqrt(pm.InverseGamma("variance", 0.001, 0.001)))
        x = bl.solve()["x"]
    assert x.interval(0.89) == (-np.inf, np.inf)
    assert x.cdf(x.ppf([0.2, 0.8])) == pytest.approx([0.2, 0.8])
