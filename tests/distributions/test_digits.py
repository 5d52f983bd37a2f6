"""Huge counts, far locations and far tails, against 60-digit arithmetic."""

import mpmath
import numpy as np
import pytest
from mpmath import log, loggamma, mpf
from scipy import special

from bayes_lecture import distributions as d
from bayes_lecture.distributions.special import deviance


@pytest.fixture(autouse=True)
def sixty_digits():
    with mpmath.workdps(60):
        yield


def log_beta(a, b):
    return loggamma(a) + loggamma(b) - loggamma(a + b)


def log_choose(n, k):
    return -log(n + 1) - log_beta(k + 1, n - k + 1)


FORMULAS = {
    d.Beta: lambda x, a, b: (a - 1) * log(x) + (b - 1) * log(1 - x) - log_beta(a, b),
    d.Gamma: lambda x, a, b: a * log(b) + (a - 1) * log(x) - b * x - loggamma(a),
    d.InverseGamma: lambda x, a, b: a * log(b) - (a + 1) * log(x) - b / x - loggamma(a),
    d.BetaPrime: lambda x, a, b, s: a * log(x / s) - (a + b) * log(1 + x / s) - log(x) - log_beta(a, b),
    d.Pareto: lambda x, a, m: log(a / x) + a * log(m / x),
    d.StudentT: lambda x, nu, mu, s: (
        -(nu + 1) / 2 * log(1 + ((x - mu) / s) ** 2 / nu) - log(s * s * nu) / 2 - log_beta(nu / 2, 0.5)
    ),
    d.Binomial: lambda k, n, p: log_choose(n, k) + k * log(p) + (n - k) * log(1 - p),
    d.Poisson: lambda k, mu: k * log(mu) - mu - loggamma(k + 1),
    d.NegativeBinomial: lambda k, n, p: log_choose(n + k - 1, k) + n * log(p) + k * log(1 - p),
    d.BetaBinomial: lambda k, n, a, b: log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b),
    d.BetaNegativeBinomial: lambda k, n, a, b: log_choose(n + k - 1, k) + log_beta(a + n, b + k) - log_beta(a, b),
}
HUGE = [
    d.Beta(1e12, 2e12),
    d.Beta(0.5, 1e12),
    d.Beta(1e12, 3),
    d.Gamma(1e12, 3e11),
    d.InverseGamma(1e12, 3e11),
    d.BetaPrime(2, 1e12, 1e12),
    d.Pareto(1e12, 3),
    d.StudentT(1e12, 1e9, 1),
    d.Binomial(1e12, 0.3),
    d.Binomial(1e12, 1e-12),
    d.Poisson(1e12),
    d.NegativeBinomial(1e12, 0.3),
    d.BetaBinomial(10, 1e12, 2e12),
    d.BetaBinomial(1e12, 2, 3),
    d.BetaNegativeBinomial(3, 1e12, 2e12),
]


def exact_log_density(distribution, x):
    return FORMULAS[type(distribution)](mpf(x), *map(mpf, distribution.parameters.values()))


@pytest.mark.parametrize("distribution", HUGE, ids=repr)
def test_log_density(distribution):
    for x in distribution.rvs(4, random_state=1).tolist():
        assert distribution.log_density(x) == pytest.approx(float(exact_log_density(distribution, x)), abs=1e-9)


def test_vector_log_densities():
    a, x = [1e12, 3e12, 4e12], [0.125 + 2**-22, 0.375, 0.5 - 2**-22]
    kernel = sum(n * log(p) - loggamma(mpf(n) + 1) for n, p in zip(a, x, strict=True)) + loggamma(sum(a) + 1)
    assert d.Multinomial(sum(a), x).logpmf(a) == pytest.approx(float(kernel), abs=1e-9)
    constant = log(sum(a) + 1) + log(sum(a) + 2)
    assert d.Dirichlet(np.add(a, 1)).logpdf(x) == pytest.approx(float(kernel + constant), abs=1e-9)


@pytest.mark.parametrize("q", [1e-42, 1e-7, 0.05])
@pytest.mark.parametrize(
    "distribution",
    [d.Beta(1e12, 2e12), d.Beta(1e9, 1e12), d.Beta(2.4061e12, 2.4061e12), d.Gamma(1e12, 1), d.Gamma(2e5, 1)],
    ids=repr,
)
def test_tails_and_their_quantiles(distribution, q):
    def mass_beyond(x, direction):
        # The density changes e-fold over about one unit of t.
        unit = direction * mpf(distribution.std()) / -special.ndtri(q)
        log_height = exact_log_density(distribution, x)
        relative = np.array([float(exact_log_density(distribution, x + unit * t) - log_height) for t in nodes])
        return float(abs(unit) * mpmath.exp(log_height)) * (weights @ np.exp(nodes + relative))

    nodes, weights = special.roots_laguerre(50)
    lower, upper = distribution.ppf(q), distribution.isf(q)
    # One step between floats moves these tails by 3e-9 of themselves.
    found = [mass_beyond(lower, -1), mass_beyond(upper, 1), distribution.cdf(lower), distribution.sf(upper)]
    assert found == pytest.approx([q] * 4, rel=2e-8, abs=0)


@pytest.mark.parametrize("q", [1e-8, 0.03, 0.5])
def test_beta_quantiles_that_scipy_gets_wrong(q):
    # With so large a beta, the Beta is a Gamma to nine digits.
    beta, limit = d.Beta(1000, [2.5651e12, 8.0328e12]), d.Gamma(1000, [2.5651e12, 8.0328e12])
    assert beta.ppf(q) == pytest.approx(limit.ppf(q), rel=1e-9, abs=0)
    assert beta.isf(q) == pytest.approx(limit.isf(q), rel=1e-9, abs=0)


def test_laplace_paris_births():
    assert d.Beta(241_946, 251_528).sf(0.5) == pytest.approx(1.15e-42, rel=5e-3, abs=0)


def test_a_negative_binomial_near_its_poisson_limit():
    near, limit = d.NegativeBinomial.from_mean(3.0, 3e12), d.Poisson(3)
    assert near.mu == pytest.approx(3, rel=1e-14)
    assert (near.pmf(5), near.cdf(5), near.sf(5)) == pytest.approx((limit.pmf(5), limit.cdf(5), limit.sf(5)), 1e-10)


def test_the_variance_of_a_standard_deviation():
    a = mpf(1e12)
    expected = 1 / (a - 1) - mpmath.exp(2 * (loggamma(a - 0.5) - loggamma(a)))
    assert d.power(d.Gamma(1e12, 1), -0.5).var() == pytest.approx(float(expected), rel=1e-10, abs=0)


@pytest.mark.parametrize("distribution", [d.Beta(1e12, 2e12), d.Gamma(1e12, 3), d.InverseGamma(1e12, 3)], ids=repr)
def test_summaries_reach_their_normal_limits(distribution):
    normal = d.Normal(distribution.mean(), distribution.std())
    assert distribution.entropy() == pytest.approx(normal.entropy(), abs=1e-10)
    assert distribution.hdi(0.9) == pytest.approx(normal.hdi(0.9), abs=1e-4 * normal.sigma, rel=0)


@pytest.mark.parametrize(
    ("count", "expected"),
    [(1e12, 1e12 + 1), (10, 12.2), (10, 12.3), (3, 1e-310), (1e-300, 1e12), (1, 1 + 1e-15)],
)
def test_deviance(count, expected):
    exact = count * log(mpf(count) / expected) - count + expected
    assert deviance(count, expected) == pytest.approx(float(exact), rel=1e-14, abs=0)


def test_deviance_at_zero():
    assert deviance([0, 0, 2, 2], [0, 3, 0, np.inf]).tolist() == [0, 3, np.inf, np.inf]


@pytest.mark.parametrize("distinct", [30, 10**6])
def test_large_batches_change_no_digit(distinct):
    a, b = np.random.default_rng(1).integers(1, distinct, (2, 3, 4000)).astype(float)
    a[0, 0] = np.nan
    some = np.s_[:, :500]
    np.testing.assert_array_equal(d.Beta(a, b).ppf(0.05)[some], d.Beta(a[some], b[some]).ppf(0.05))
