"""Densities that jump at every row, against exact sums over the segments between the jumps."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import integrate, special, stats

import bayes_lecture as bl

YEARS = np.arange(1981.0, 2001)
LEVELS = np.where(YEARS < 1990, 1, 3) + np.random.default_rng(0).normal(0, 0.5, len(YEARS))


@pytest.mark.parametrize("after", [lambda x, xp: x > 0, lambda x, xp: xp.minimum(x, 0)], ids=["step", "plateau"])
def test_a_changepoint_moves_rows_between_unknowns(after):
    with pm.Model() as model:
        k, b = pm.Normal("k", 1990, 3), pm.Normal("b", 0, 3, shape=2)
        pm.Normal("y", b[0] + b[1] * after(YEARS - k, pt), 0.5, observed=LEVELS)
    exact = bl.solve(model)

    def moments(k):
        x = np.column_stack([np.ones(len(YEARS)), after(YEARS - k, np)])
        cov = 9 * x @ x.T + np.eye(len(x)) / 4
        log_joint = stats.multivariate_normal(cov=cov).logpdf(LEVELS) + stats.norm.logpdf(k, 1990, 3)
        return np.exp(log_joint - exact.log_evidence) * np.r_[1, k, 9 * x.T @ np.linalg.solve(cov, LEVELS)]

    expected = integrate.quad_vec(moments, 1960, 2020, points=YEARS)[0]
    np.testing.assert_allclose([1, exact["k"].mean(), *exact["b"].mean()], expected, rtol=1e-6)


@pytest.mark.parametrize("unit", [1, 1e13])
def test_a_flat_slope_is_improper_where_its_hinge_may_lie_beyond_the_data(unit):
    def hinge(prior):
        with pm.Model() as model:
            b = pm.Flat("b", shape=2)
            pm.Normal("y", b[0] + b[1] * pt.maximum(YEARS - prior() / unit, 0), 0.5, observed=LEVELS)
        return model

    with pytest.raises(bl.NoExactSolution, match="b is improper where k is 2"):
        bl.solve(hinge(lambda: pm.Normal("k", 1995 * unit, 5 * unit)))
    assert 1985 < bl.solve(hinge(lambda: pm.Uniform("k", 1985 * unit, 1987 * unit)))["k"].mean() / unit < 1987


def threshold_data(seed, rows=30):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    return x, (rng.random(rows) < np.where(x > 5, 0.7, 0.3)).astype(int)


def segments(edges, log_likelihood, prior):
    """The middle and the posterior probability of each segment, and the log evidence."""
    edges = np.unique(np.clip([0, *edges, 10], 0, 10))
    middles = (edges[1:] + edges[:-1]) / 2
    logs = np.log(np.diff(prior.cdf(edges))) + [log_likelihood(c) for c in middles]
    return middles, special.softmax(logs), special.logsumexp(logs)


SPELLINGS = {
    "greater": (lambda x, c, xp: x > c, lambda x: x),
    "difference": (lambda x, c, xp: 2 * (c - x) <= 0, lambda x: x),
    "sign": (lambda x, c, xp: xp.sign(x - c) > 0, lambda x: x),
    "logs": (lambda x, c, xp: xp.log(x) > xp.log(c), lambda x: x),
    "square": (lambda x, c, xp: x**2 > c**2, lambda x: x),
    "window": (lambda x, c, xp: xp.abs(x - c) < 2, lambda x: [*x - 2, *x + 2]),
    "floor": (lambda x, c, xp: x > xp.floor(c), lambda x: range(10)),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("above", "edges"), SPELLINGS.values(), ids=SPELLINGS)
def test_jumps_that_cancel_do_not_hide_the_segment_between_them(above, edges, seed):
    x, y = threshold_data(seed)
    exact = bl.solve(
        build(lambda: pm.Bernoulli("y", pt.where(above(x, pm.Uniform("c", 0, 10), pt), 0.7, 0.3), observed=y))
    )
    middles, mass, log_evidence = segments(
        edges(x), lambda c: stats.bernoulli.logpmf(y, np.where(above(x, c, np), 0.7, 0.3)).sum(), stats.uniform(0, 10)
    )
    assert (exact.log_evidence, exact["c"].mean()) == pytest.approx((log_evidence, mass @ middles), abs=1e-7)
    np.testing.assert_allclose(exact["c"].cdf(middles), np.cumsum(mass) - mass / 2, atol=1e-6)


def test_a_threshold_among_many_rows_in_a_compound_distribution():
    x, y = threshold_data(0, rows=300)
    with pm.Model() as model:
        pm.ZeroInflatedBinomial("y", 0.9, 1, pt.where(x > pm.Uniform("c", 0, 10), 0.7, 0.3), observed=y)
    expected = segments(x, lambda c: np.log(np.abs(1 - y - np.where(x > c, 0.63, 0.27))).sum(), stats.uniform(0, 10))
    assert bl.solve(model).log_evidence == pytest.approx(expected[2], abs=1e-7)


def test_a_threshold_beside_another_integrated_unknown():
    x, y = threshold_data(1, rows=12)
    with pm.Model() as model:
        p = pm.math.sigmoid(pm.Normal("a") * pt.where(x > pm.Uniform("c", 0, 10), 1, -1))
        pm.Bernoulli("y", p, observed=y)

    def log_likelihood(c):
        def joint(a):
            return stats.norm.pdf(a) * special.expit(a * np.where((x > c) == y, 1, -1)).prod()

        return np.log(integrate.quad(joint, -10, 10)[0])

    middles, mass, log_evidence = segments(x, log_likelihood, stats.uniform(0, 10))
    exact = bl.solve(model)
    assert (exact.log_evidence, exact["c"].mean()) == pytest.approx((log_evidence, mass @ middles), abs=1e-6)


@pytest.mark.parametrize("family", [pm.Bernoulli, pm.Poisson])
def test_new_rows_bring_jumps_of_their_own(family):
    (x, y), new = threshold_data(0, rows=5), np.linspace(0.05, 10, 100)
    exact = bl.solve(
        build(lambda: family("y", pt.where(pm.Data("x", x) > pm.Uniform("c", 0, 10), 0.6, 0.3), observed=y))
    )
    np.testing.assert_allclose(exact.predictive("y", x=new).mean(), 0.3 + 0.3 * exact["c"].cdf(new), atol=1e-6)


@pytest.mark.parametrize("seed", range(6))
def test_the_map_is_the_highest_of_a_peak_in_every_segment(seed):
    x, y = threshold_data(seed, rows=60)
    exact = bl.solve(build(lambda: pm.Normal("y", pt.where(x > pm.Normal("c", 3, 4), 1, 0), observed=y)))
    sides = np.r_[3, x - 1e-12, x + 1e-12]
    heights = stats.norm.logpdf(y, x > sides[:, None]).sum(axis=1) + stats.norm.logpdf(sides, 3, 4)
    assert exact.map["c"] == pytest.approx(sides[heights.argmax()], abs=1e-5)


@pytest.mark.parametrize(
    "link", [lambda x, c: x > c + pm.Normal("d"), lambda x, c: x > pm.math.erf(c), lambda x, c: x * pt.floor(c)]
)
def test_jumps_whose_places_cannot_be_read_are_refused(link):
    x, y = threshold_data(0)
    with pytest.raises(bl.NoExactSolution, match="jumps at values of c"):
        bl.solve(build(lambda: pm.Normal("y", link(x, pm.Normal("c")), observed=y)))


def test_two_rates_on_either_side_of_a_changepoint():
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 10, 25), 5, 5]
    y = rng.poisson(np.where(x < 6, 3, 1))
    with pm.Model() as model:
        rate = pt.where(pm.Data("x", x) < pm.Uniform("c", 0, 10), pm.Exponential("a", 1), pm.Exponential("b", 1))
        pm.Poisson("y", rate, observed=y)
    exact = bl.solve(model)

    def log_likelihood(c):
        shapes, rates = np.bincount(x < c, y, 2) + 1, np.bincount(x < c, minlength=2) + 1
        return np.sum(special.gammaln(shapes) - shapes * np.log(rates)) - special.gammaln(y + 1).sum()

    middles, mass, log_evidence = segments([*x, 6.123], log_likelihood, stats.uniform(0, 10))
    a, b = ((side @ y + 1) / (side.sum(axis=1) + 1) for side in (x < middles[:, None], x > middles[:, None]))
    assert (exact.log_evidence, exact["a"].mean()) == pytest.approx((log_evidence, mass @ a), abs=1e-7)
    assert exact.predictive("y", x=6.123).mean() == pytest.approx(mass @ np.where(middles > 6.123, a, b), abs=1e-7)
    draws = exact.draw(5000, 1, random_seed=0).posterior
    products = (draws["a"] * draws["c"]).values
    assert abs(products.mean() - mass @ (a * middles)) < 4 * products.std() / 5000**0.5
