"""Divergences against their definition: integrated, summed, or averaged over draws."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate

from bayes_lecture import distributions as d
from bayes_lecture.distributions.divergences import cross_entropy, entropy, flips_needed, kl
from bayes_lecture.labels import Labels

V, W = np.array([[2, 0.6], [0.6, 1]]), np.array([[1, -0.3], [-0.3, 1.5]])
PAIRS = [
    (d.Beta(5, 2), d.Beta(1.5, 3)),
    (d.Normal(1, 2), d.Normal(-1, 3)),
    (d.LogNormal(1, 0.5), d.LogNormal(0, 2)),
    (d.Gamma(3, 2), d.Gamma(20, 7)),
    (d.InverseGamma(3, 2), d.InverseGamma(1.5, 7)),
    (d.Exponential(2), d.Exponential(5)),
    (d.Pareto(3, 2), d.Pareto(2, 1.5)),
    (d.Uniform(1, 2), d.Uniform(0, 5)),
    (d.StudentT(3, 1, 2), d.StudentT(7, 0, 1)),
    (d.Laplace(0, 1), d.Laplace(1, 2)),
    (d.UniformPareto(3, 2), d.UniformPareto(2, 1.5)),
    (d.Bernoulli(0.3), d.Bernoulli(0.6)),
    (d.Binomial(9, 0.3), d.Binomial(9, 0.6)),
    (d.Binomial(9, 0.3), d.Binomial(12, 0.6)),
    (d.Geometric(0.3), d.Geometric(0.6)),
    (d.Poisson(3), d.Poisson(5)),
    (d.NegativeBinomial(3, 0.4), d.NegativeBinomial(5, 0.7)),
    (d.BetaBinomial(9, 2, 3), d.BetaBinomial(9, 5, 1)),
    (d.Categorical([0.2, 0.8, 0]), d.Categorical([0.5, 0.3, 0.2])),
    (d.Dirichlet([2, 3, 4]), d.Dirichlet([5, 1, 0.5])),
    (d.Multinomial(5, [0.2, 0.8]), d.Multinomial(5, [0.5, 0.5])),
    (d.MvNormal([1, 2], V), d.MvNormal([0, 3], W)),
    (d.Wishart(4.5, V), d.Wishart(7, W)),
    (d.InverseWishart(4.5, V), d.InverseWishart(7, W)),
]


@pytest.mark.parametrize(("p", "q"), PAIRS, ids=lambda x: type(x).__name__)
def test_kl_is_the_expected_log_ratio(p, q):
    def log_ratio(x):
        return p.log_density(x) - q.log_density(x)

    tolerance = 1e-8
    if p.event_ndim:
        ratios = log_ratio(p.rvs(100_000, random_state=1))
        expected, tolerance = ratios.mean(), 4 * ratios.std() / np.sqrt(ratios.size)
    elif p.discrete:
        k = np.flatnonzero(p.pmf(np.arange(150)))
        expected = p.pmf(k) @ log_ratio(k)
    else:
        expected = integrate.quad(lambda x: p.pdf(x) * log_ratio(x), *p.support(), epsabs=1e-10, epsrel=1e-10)[0]
    assert kl(p, q) == pytest.approx(expected, abs=tolerance)
    assert kl(p, p) == pytest.approx(0, abs=1e-12)
    assert kl(p.broadcast_to((2,)), q) == pytest.approx([kl(p, q)] * 2)


@pytest.mark.parametrize(
    ("p", "q"),
    [
        (d.Pareto(3, 1), d.Pareto(3, 2)),
        (d.Uniform(0, 2), d.Uniform(1, 3)),
        (d.Bernoulli(0.5), d.Bernoulli(0)),
        (d.Binomial(3000, 0.01), d.Binomial(2000, 0.01)),
        (d.BetaBinomial(9, 2, 3), d.BetaBinomial(8, 2, 3)),
        ([0.5, 0.5], [1, 0]),
    ],
)
def test_mass_outside_the_support_of_q(p, q):
    assert kl(p, q) == cross_entropy(p, q) == np.inf


def test_huge_counts_reach_the_normal_limit():
    p, q = d.Beta(1e12, 2e12), d.Beta(1e12 + 1e6, 2e12 - 1e6)
    assert kl(p, q) == pytest.approx((p.mean() - q.mean()) ** 2 / (2 * p.var()), rel=1e-5)


def test_probability_vectors():
    assert entropy([0.5, 0.25, 0.25, 0]) == pytest.approx(1.5 * np.log(2))
    assert cross_entropy([0.5, 0.5, 0], [0.25, 0.25, 0.5]) == pytest.approx(2 * np.log(2))


def labelled(*groups):
    return d.Beta([1, 2], 3).labelled(Labels("theta", ("group",), (np.array(groups),)))


@pytest.mark.parametrize(
    ("p", "q", "message"),
    [
        ([0.5, -0.1, 0.6], [0.5, 0.2, 0.3], r"p\[1\] is -0.1"),
        ([0.5, 0.5], [0.5, 0.6], "q must sum to 1, but sums to 1.1"),
        ([0.5, 0.5], [1.0], "same size"),
        (0.5, 0.5, "vector of probabilities"),
        (d.Beta(1, 1), d.Normal(0, 1), "one family"),
        (labelled("A", "B"), labelled("B", "A"), "same labels"),
        (pd.Series({"a": 0.2, "b": 0.8}), pd.Series({"b": 0.8, "a": 0.2}), "same labels"),
        (d.MvStudentT(3, 0, V), d.MvStudentT(4, 0, V), "no closed form"),
    ],
)
def test_refusals(p, q, message):
    with pytest.raises(ValueError, match=message):
        kl(p, q)


def test_flips_needed():
    assert flips_needed(0.1, 0.95) == 185
    with pytest.raises(ValueError, match="confidence"):
        flips_needed(0.1, 95)
