"""Every continuous distribution against quadrature of its unnormalised density."""

from functools import cache
from itertools import pairwise
from math import exp, inf, log, sqrt

import numpy as np
import pytest
from scipy import integrate, stats

from bayes_lecture import distributions as d
from bayes_lecture.errors import NoExactSolution

# The distribution, a function proportional to its density, and the ends and kinks of its support.
CASES = {
    "beta": (d.Beta(5, 2.5), lambda x: x**4 * (1 - x) ** 1.5, (0, 1)),
    "beta falling": (d.Beta(0.5, 3), lambda x: x**-0.5 * (1 - x) ** 2, (0, 1)),
    "beta rising": (d.Beta(4, 1), lambda x: x**3, (0, 1)),
    "normal": (d.Normal(1, 2), lambda x: exp(-((x - 1) ** 2) / 8), (-inf, inf)),
    "student": (d.StudentT(5, 1, 2), lambda x: (1 + (x - 1) ** 2 / 20) ** -3, (-inf, inf)),
    "gamma": (d.Gamma(3.5, 2), lambda x: x**2.5 * exp(-2 * x), (0, inf)),
    "inverse gamma": (d.InverseGamma(5, 2), lambda x: x**-6 * exp(-2 / x), (0, inf)),
    "pareto": (d.Pareto(5, 2), lambda x: x**-6, (2, inf)),
    "uniform": (d.Uniform(1, 4), lambda x: 1, (1, 4)),
    "exponential": (d.Exponential(2), lambda x: exp(-2 * x), (0, inf)),
    "lognormal": (d.LogNormal(1, 0.5), lambda x: exp(-2 * (log(x) - 1) ** 2) / x, (0, inf)),
    "cauchy": (d.Cauchy(1, 2), lambda x: 1 / (4 + (x - 1) ** 2), (-inf, inf)),
    "laplace": (d.Laplace(1, 2), lambda x: exp(-abs(x - 1) / 2), (-inf, 1, inf)),
    "half normal": (d.HalfNormal(2), lambda x: exp(-(x**2) / 8), (0, inf)),
    "half cauchy": (d.HalfCauchy(2), lambda x: 1 / (4 + x**2), (0, inf)),
    "weibull": (d.Weibull(2, 3), lambda x: x * exp(-(x**2) / 9), (0, inf)),
    "beta prime": (d.BetaPrime(3, 5, 2), lambda x: x**2 * (2 + x) ** -8, (0, inf)),
    "uniform pareto": (d.UniformPareto(5, 2), lambda x: max(x, 2) ** -6, (0, 2, inf)),
    "root of gamma": (d.power(d.Gamma(3, 2), 0.5, 2), lambda x: x**5 * exp(-(x**2) / 2), (0, inf)),
    "half normal as a root": (d.power(d.Gamma(0.5, 2), 0.5), lambda x: exp(-2 * x**2), (0, inf)),
    "sd of a precision": (d.power(d.Gamma(3, 2), -0.5), lambda x: x**-7 * exp(-2 / x**2), (0, inf)),
    "sd of a variance": (d.power(d.InverseGamma(3, 2), 0.5), lambda x: x**-7 * exp(-2 / x**2), (0, inf)),
    "square of beta": (d.power(d.Beta(6, 3), 2), lambda x: x**2 * (1 - sqrt(x)) ** 2, (0, 1)),
    "reciprocal pareto": (d.power(d.Pareto(3, 2), -1), lambda x: x**2, (0, 0.5)),
    "root of beta prime": (d.power(d.BetaPrime(3, 5, 2), 0.5), lambda x: x**5 * (2 + x**2) ** -8, (0, inf)),
    "square of uniform": (d.power(d.Uniform(1, 2), 2), lambda x: x**-0.5, (1, 4)),
    "root of weibull": (d.power(d.Weibull(2, 3), 0.5), lambda x: x**3 * exp(-(x**4) / 9), (0, inf)),
    "square of half normal": (d.power(d.HalfNormal(2), 2), lambda x: x**-0.5 * exp(-x / 8), (0, inf)),
    "log gamma": (d.logarithm(d.Gamma(3, 2), -1, 1), lambda x: exp(-3 * x - 2 * exp(1 - x)), (-9, inf)),
    "log inverse gamma": (d.logarithm(d.InverseGamma(3, 2)), lambda x: exp(-3 * x - 2 * exp(-x)), (-9, inf)),
    "log beta": (d.logarithm(d.Beta(3, 2)), lambda x: exp(3 * x) * (1 - exp(x)), (-inf, 0)),
    "log pareto": (d.logarithm(d.Pareto(3, 1)), lambda x: exp(-3 * x), (0, inf)),
    "log beta prime": (d.logarithm(d.BetaPrime(3, 5)), lambda x: exp(3 * x) / (1 + exp(x)) ** 8, (-30, 30)),
    "log half normal": (d.logarithm(d.HalfNormal(1)), lambda x: exp(x - exp(2 * x) / 2), (-inf, 4)),
    "exp gamma": (d.exponential(d.Gamma(3, 7), 2), lambda x: log(x / 2) ** 2 * x**-8, (2, inf)),
    "exp half normal": (d.exponential(d.HalfNormal(0.5)), lambda x: exp(-2 * log(x) ** 2) / x, (1, inf)),
    "exp beta": (d.exponential(d.Beta(3, 2)), lambda x: log(x) ** 2 * (1 - log(x)) / x, (1, exp(1))),
    "mirrored gamma": (d.affine(d.Gamma(3, 2), -2, 1), lambda x: (1 - x) ** 2 * exp(x), (-inf, 1)),
}
WITHOUT_MOMENTS = {"cauchy", "half cauchy"}
FLAT_TOPPED = {"uniform", "uniform pareto"}
every_case = pytest.mark.parametrize("name", CASES)


def area(name, weight=lambda x: 1, lower=-inf, upper=inf):
    _, kernel, knots = CASES[name]
    knots = np.clip(knots, lower, upper).tolist()
    pieces = [(a, b) for a, b in pairwise(knots) if a < b]

    def integrand(x):
        return weight(x) * kernel(x) if kernel(x) else 0

    return sum(integrate.quad(integrand, a, b, epsabs=0, epsrel=1e-11, limit=200)[0] for a, b in pieces)


@cache
def normaliser(name):
    return area(name)


def expectation(name, *arguments, **limits):
    return area(name, *arguments, **limits) / normaliser(name)


def density(name, x):
    return CASES[name][1](x) / normaliser(name)


@every_case
@pytest.mark.parametrize("q", [0.01, 0.4, 0.97])
def test_density_and_quantiles(name, q):
    distribution = CASES[name][0]
    x = distribution.ppf(q)
    assert expectation(name, upper=x) == pytest.approx(q, rel=1e-9)
    assert distribution.pdf(x) == pytest.approx(density(name, x), rel=1e-9)
    assert (distribution.cdf(x), distribution.sf(x)) == pytest.approx((q, 1 - q), rel=1e-9)
    assert distribution.isf(1 - q) == pytest.approx(x, rel=1e-9)


@pytest.mark.parametrize("name", sorted(CASES.keys() - WITHOUT_MOMENTS))
def test_moments(name):
    mean = expectation(name, lambda x: x)
    assert CASES[name][0].mean() == pytest.approx(mean, rel=1e-9)
    assert CASES[name][0].var() == pytest.approx(expectation(name, lambda x: (x - mean) ** 2), rel=1e-9)


@every_case
def test_entropy(name):
    expected = log(normaliser(name)) - expectation(name, lambda x: log(CASES[name][1](x)))
    assert CASES[name][0].entropy() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", sorted(CASES.keys() - FLAT_TOPPED))
def test_nothing_is_higher_than_the_mode(name):
    distribution = CASES[name][0]
    mode = distribution.mode()
    rivals = np.append(distribution.ppf(np.linspace(0.001, 0.999, 100)), [mode - 1e-5, mode + 1e-5])
    assert np.all(distribution.logpdf(rivals) < distribution.logpdf(mode))


@every_case
def test_hdi_holds_its_probability_and_none_is_shorter(name):
    distribution = CASES[name][0]
    lower, upper = distribution.hdi(0.9)
    assert expectation(name, lower=lower, upper=upper) == pytest.approx(0.9, rel=1e-9)
    below = np.linspace(0, 0.1, 2001)
    assert upper - lower <= np.min(distribution.isf(0.1 - below) - distribution.ppf(below)) + 1e-12


@every_case
def test_draws_follow_the_cdf(name):
    distribution = CASES[name][0]
    assert stats.kstest(distribution.rvs(5000, random_state=1), distribution.cdf).pvalue > 1e-3


@every_case
def test_beyond_the_support(name):
    distribution = CASES[name][0]
    lower, upper = distribution.support()
    assert distribution.ppf([0, 1]).tolist() == [lower, upper]
    outside = [-inf, lower - 1, upper + 1, inf]
    assert distribution.pdf(outside).tolist() == [0, 0, 0, 0]
    assert distribution.cdf(outside).tolist() == [0, 0, 1, 1]
    assert distribution.sf(outside).tolist() == [1, 1, 0, 0]
    assert np.isnan([distribution.pdf(np.nan), distribution.cdf(np.nan)]).all()


@pytest.mark.parametrize(
    ("distribution", "mean", "var"),
    [
        (d.StudentT(1, 0, 1), np.nan, np.nan),
        (d.StudentT(2, 3, 1), 3, inf),
        (d.Cauchy(0, 1), np.nan, np.nan),
        (d.HalfCauchy(1), inf, inf),
        (d.InverseGamma(1, 2), inf, inf),
        (d.InverseGamma(2, 3), 3, inf),
        (d.Pareto(0.5, 2), inf, inf),
        (d.BetaPrime(2, 1), inf, inf),
        (d.UniformPareto(2, 3), 3, inf),
        (d.power(d.Gamma(0.5, 1), -0.5), inf, inf),
        (d.power(d.Beta(2, 1), -1), 2, inf),
        (d.power(d.Beta(0.2, 0.3), -1), inf, inf),
        (d.power(d.Uniform(0, 1), -1), inf, inf),
        (d.exponential(d.StudentT(1e6, 0, 0.1)), inf, inf),
        (d.exponential(d.BetaPrime(1, 50, 2), 3), inf, inf),
        (d.exponential(d.Gamma(1, 2)), 2, inf),
        (d.exponential(d.power(d.InverseGamma(500, 500), 0.5)), inf, inf),
        (d.affine(d.Pareto(1, 1), -1, 0), -inf, inf),
        (d.BetaGeometric(1, 2), inf, inf),
        (d.BetaNegativeBinomial(3, 2, 4), 12, inf),
    ],
    ids=repr,
)
def test_moments_that_do_not_exist(distribution, mean, var):
    assert (distribution.mean(), distribution.var()) == pytest.approx((mean, var), nan_ok=True)


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (d.power(d.Gamma(3, 2), -1, 4), "InverseGamma(alpha=3, beta=8)"),
        (d.power(d.InverseGamma(3, 2), -1, 4), "Gamma(alpha=3, beta=0.5)"),
        (d.power(d.power(d.Gamma(3, 2), -0.5, 2), 2), "InverseGamma(alpha=3, beta=8)"),
        (d.power(d.BetaPrime(3, 2, 4), -1), "BetaPrime(alpha=2, beta=3, scale=0.25)"),
        (d.power(d.Pareto(3, 2), 2), "Pareto(alpha=1.5, m=4)"),
        (d.power(d.LogNormal(3, 2), -2), "LogNormal(mu=-6, sigma=4)"),
        (d.power(d.Normal(3, 2), 1), "Normal(mu=3, sigma=2)"),
        (d.exponential(d.Normal(3, 2)), "LogNormal(mu=3, sigma=2)"),
        (d.exponential(d.logarithm(d.Gamma(3, 2), -1)), "InverseGamma(alpha=3, beta=2)"),
        (d.logarithm(d.LogNormal(3, 2), -2, 1), "Normal(mu=-5, sigma=4)"),
        (d.affine(d.StudentT(4, 3, 2), -2, 1), "StudentT(nu=4, mu=-5, sigma=4)"),
        (d.affine(d.Beta(3, 2), -1, 1), "Beta(alpha=2, beta=3)"),
        (d.affine(d.Gamma(3, 2), [1, 4], 0), "Gamma(alpha=[3, 3], beta=[2, 0.5])"),
    ],
)
def test_transforms_keep_known_names(built, expected):
    assert repr(built) == expected


def test_a_mean_whose_divergence_no_quantile_shows_is_refused():
    with pytest.raises(NoExactSolution, match="may be infinite"):
        d.exponential(d.power(d.Gamma(500, 500), -0.5)).mean()


def test_the_logarithm_of_what_underflows_is_refused():
    with pytest.raises(NoExactSolution, match="range of floats"):
        d.logarithm(d.Gamma(0.001, 1)).interval(0.9)


def test_slopes_of_both_signs_in_one_batch():
    gamma = d.Gamma(3, 2)
    assert d.affine(gamma, [2, -2], 1).ppf(0.1) == pytest.approx([1 + 2 * gamma.ppf(0.1), 1 - 2 * gamma.ppf(0.9)])


def test_transforms_refuse_what_is_not_monotone():
    with pytest.raises(ValueError, match="can be negative"):
        d.power(d.Normal(0, 1), 2)
    with pytest.raises(ValueError, match="slope must not be 0"):
        d.affine(d.Gamma(1, 1), [1, 0], 0)


@pytest.mark.parametrize("sigma", [0.05, 0.3, 1, 3])
def test_hdi_of_a_density_with_a_spike_at_zero_is_still_the_shortest(sigma):
    distribution = d.exponential(d.StudentT(4, 0, sigma))
    lower, upper = distribution.hdi(0.9)
    below = np.linspace(0, 0.1, 2001)
    assert distribution.cdf(upper) - distribution.cdf(lower) == pytest.approx(0.9, rel=1e-9)
    assert upper - lower <= np.min(distribution.isf(0.1 - below) - distribution.ppf(below)) + 1e-12


@pytest.mark.parametrize("distribution", [d.Beta(0.5, 0.9), d.Beta([2, 1e-3], 1e-3), d.power(d.Beta(1.5, 0.5), 2)])
def test_hdi_refuses_a_u_shape(distribution):
    with pytest.raises(ValueError, match="U-shaped"):
        distribution.hdi(0.9)


def test_hdi_of_a_batch_with_every_shape():
    alpha, beta = np.array([[5, 0.5, 4], [1, 1.001, 1e-4]]), np.array([[2, 3, 1], [1, 5, 2]])
    singly = [d.Beta(a, b).hdi(0.8) for a, b in zip(alpha.flat, beta.flat, strict=True)]
    assert np.stack(d.Beta(alpha, beta).hdi(0.8), -1).reshape(-1, 2) == pytest.approx(np.array(singly))
    assert singly[3] == pytest.approx((0.1, 0.9))
