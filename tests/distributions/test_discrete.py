"""Every distribution of one count against a table of its probabilities, built another way."""

from functools import cache

import numpy as np
import pytest
from scipy import special, stats

from bayes_lecture import distributions as d
from bayes_lecture.errors import NoExactSolution

K = np.arange(3000)
CASES = {
    "bernoulli": (d.Bernoulli(0.3), stats.bernoulli(0.3)),
    "binomial": (d.Binomial(12, 0.3), stats.binom(12, 0.3)),
    "sure binomial": (d.Binomial(12, 1), stats.binom(12, 1)),
    "poisson": (d.Poisson(3.5), stats.poisson(3.5)),
    "empty poisson": (d.Poisson(0), stats.poisson(0)),
    "negative binomial": (d.NegativeBinomial(3.5, 0.35), stats.nbinom(3.5, 0.35)),
    "geometric": (d.Geometric(0.3), stats.geom(0.3)),
    "hypergeometric": (d.HyperGeometric(50, 41, 14), stats.hypergeom(50, 41, 14)),
    "long hypergeometric": (d.HyperGeometric(9000, 6500, 2900), stats.hypergeom(9000, 6500, 2900)),
    "census": (d.HyperGeometric(20, 7, 20), stats.hypergeom(20, 7, 20)),
    "beta binomial": (d.BetaBinomial(15, 2.5, 5), stats.betabinom(15, 2.5, 5)),
    "rising beta binomial": (d.BetaBinomial(15, 1.2, 0.3), stats.betabinom(15, 1.2, 0.3)),
    "long beta binomial": (d.BetaBinomial(2900, 30, 9), stats.betabinom(2900, 30, 9)),
    "beta negative binomial": (d.BetaNegativeBinomial(6, 12, 9), stats.betanbinom(6, 12, 9)),
    "beta geometric": (d.BetaGeometric(12, 9), stats.betanbinom(1, 12, 9, loc=1)),
    "categorical": (
        d.Categorical([0.2, 0.45, 0.35]),
        stats.rv_discrete(values=([0, 1, 2], [0.2, 0.45, 0.35])),
    ),
}
every_case = pytest.mark.parametrize("name", CASES)


@cache
def table(name):
    return CASES[name][1].pmf(K)


@every_case
def test_probabilities(name):
    distribution, pmf = CASES[name][0], table(name)
    assert distribution.pmf(K) == pytest.approx(pmf, rel=1e-9, abs=1e-290)
    some = np.array([0, 1, 2, 7, 14, 40, 1500, 2100, 2850])
    assert distribution.cdf(some + 0.5) == pytest.approx(np.cumsum(pmf)[some], rel=1e-9, abs=0)
    assert distribution.sf(some) == pytest.approx([pmf[k + 1 :].sum() for k in some], rel=1e-9, abs=1e-20)
    assert distribution.pmf([-1, 0.5, np.inf]).tolist() == [0, 0, 0]


@every_case
def test_summaries(name):
    distribution, pmf = CASES[name][0], table(name)
    q = [0.001, 0.31, 0.5, 0.9, 0.99995]
    assert distribution.ppf(q).tolist() == np.searchsorted(np.cumsum(pmf), q).tolist()
    assert distribution.mean() == pytest.approx(pmf @ K, rel=1e-9)
    assert distribution.var() == pytest.approx(pmf @ (K - pmf @ K) ** 2, rel=1e-9)
    assert distribution.entropy() == pytest.approx(special.entr(pmf).sum(), abs=1e-9)
    assert distribution.mode() == pmf.argmax()


@pytest.mark.parametrize("name", sorted(CASES.keys() - {"categorical"}))
def test_hdi_is_the_likeliest_values(name):
    order = np.argsort(-table(name))
    likeliest = order[: np.searchsorted(np.cumsum(table(name)[order]), 0.9) + 1]
    assert CASES[name][0].hdi(0.9) == (likeliest.min(), likeliest.max())


@every_case
def test_draws(name):
    draws = CASES[name][0].rvs(20_000, random_state=1)
    empirical = np.cumsum(np.bincount(draws, minlength=K.size)) / draws.size
    # The Dvoretzky-Kiefer-Wolfowitz bound at one in a thousand.
    assert abs(empirical - np.cumsum(table(name))).max() < np.sqrt(np.log(2000) / 2 / draws.size)


def test_a_cdf_of_exactly_one_half_is_the_median():
    assert d.BetaBinomial([9, 99, 999, 9999], 1, 1).median().tolist() == [4, 49, 499, 4999]


def test_compound_tails_at_huge_n():
    # Under a flat prior every count is equally likely, and P(more than k trials) is 1 / (k + 1).
    assert d.BetaBinomial(1e12 - 1, 1, 1).cdf(3e11 - 1) == pytest.approx(0.3, rel=1e-9)
    assert d.BetaBinomial(1e12 - 1, 1, 1).ppf(0.3) == pytest.approx(3e11, rel=1e-9)
    assert d.BetaGeometric(1, 1).sf(1e12) == pytest.approx(1 / (1e12 + 1), rel=1e-9, abs=0)


def test_quantiles_of_many_rows():
    n = np.tile([5, 40, 17], 4000)
    assert np.array_equal(d.BetaBinomial(n, 2, 3).ppf(0.8), np.tile(d.BetaBinomial(n[:3], 2, 3).ppf(0.8), 4000))


def test_what_is_too_large_is_refused():
    with pytest.raises(NoExactSolution, match="limit"):
        d.BetaBinomial(1e12, 2, 3).entropy()
    with pytest.raises(NoExactSolution, match="9e15"):
        d.BetaGeometric(0.01, 1).ppf(0.99)


def test_hdi_refuses_a_u_shape():
    with pytest.raises(ValueError, match="U-shaped"):
        d.BetaBinomial(10, 0.5, 0.5).hdi(0.9)


def test_categories_of_text():
    letters = d.Categorical([[0.2, 0.5, 0.3], [0.6, 0.1, 0.3]]).with_categories(["A", "C", "G"])
    assert letters.pmf("C") == pytest.approx([0.5, 0.1])
    assert letters.pmf(["G", "A"]) == pytest.approx([0.3, 0.6])
    assert letters.mode().tolist() == ["C", "A"]
    assert set(letters.rvs(100, random_state=1).flat) == {"A", "C", "G"}
    with pytest.raises(KeyError, match="'A', 'C', 'G'"):
        letters.pmf("T")
    with pytest.raises(ValueError, match="not numbers"):
        letters.mean()


def test_categories_that_are_numbers():
    die = d.Categorical([0.5, 0.2, 0.3]).with_categories([6, 1, 2])
    assert (die.pmf(6), die.mean(), die.cdf(2), die.ppf(0.3), die.mode()) == pytest.approx((0.5, 3.8, 0.5, 2, 6))
