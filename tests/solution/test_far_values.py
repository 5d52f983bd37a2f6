"""Logarithms of tiny probabilities, and likelihoods outside a support, are right or refused."""

from contextlib import suppress

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special, stats

import bayes_lecture as bl
from bayes_lecture.models import coin

X = np.arange(7.0) - 2
Y = np.array([1.2, 2.4, 1.3, -0.3, 0, 1, 1.8])
COUNTS = np.array([0, 0, 1, 1, 2, 2, 3])


def solved(declare):
    return bl.solve(build(declare))


@pytest.mark.parametrize("slope", [lambda: pm.DiscreteUniform("b", 1, 3), lambda: pm.Normal("b", 2, 0.1)])
@pytest.mark.parametrize(
    "rows",
    [
        lambda odds: pm.Bernoulli("y", logit_p=odds, observed=X > 0),
        lambda odds: pm.Binomial("y", 3, logit_p=odds, observed=COUNTS),
        lambda odds: pm.ZeroInflatedBinomial("y", 0.9, 3, pm.math.invlogit(odds), observed=COUNTS),
    ],
)
def test_a_failure_is_not_scored_from_a_probability_that_rounds_to_one(slope, rows):
    exact = solved(lambda: rows(slope() * pm.Data("x", X)))
    far = exact.predictive("y", x=40.0)
    one_failure = far.support()[1] - 1
    with pytest.raises(bl.NoExactSolution, match="score"):
        far.logpmf(one_failure)
    assert far.pmf(one_failure) < 1e-15
    assert far.logpmf(9) == -np.inf
    assert exact.predictive("y", x=2.0).logpmf(0) == pytest.approx(exact.score(y=[0], x=[2.0]), abs=1e-5)


@pytest.mark.parametrize("family", [pm.Bernoulli, pm.Categorical])
def test_cubature_gives_no_logarithm_of_a_probability_below_its_error(family):
    def declare():
        b, x = pm.Normal("b", 0, 2, shape=3), pm.Data("x", np.tile(X, 8))
        p = pm.math.invlogit(b[0] + b[1] * x + b[2] * pt.tanh(x))
        y = np.concatenate([np.tile(X > 0, 6), X > 1, X > -1]).astype(int)
        family("y", p if family is pm.Bernoulli else pt.stack([1 - p, p], axis=-1), observed=y)

    exact = solved(declare)
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        exact.predictive("y", x=-8.0).logpmf(1)
    assert exact.predictive("y", x=0.0).logpmf(1) == pytest.approx(exact.score(y=[1], x=[0.0]), abs=0.02)


def test_cubature_gives_no_log_density_deep_between_two_peaks():
    def declare():
        centres = pt.stack([pm.Normal("a", -5), pm.Normal("b", 5)])
        pm.NormalMixture("y", [0.5, 0.5], centres, pm.HalfNormal("s", 0.5), observed=np.r_[Y / 3 - 5, Y / 3 + 5])

    exact = solved(declare)
    with pytest.raises(bl.NoExactSolution, match="Too few nodes"):
        exact.predictive("y").logpdf(0)
    assert exact.predictive("y").logpdf(-4) == pytest.approx(exact.score(y=[-4]), abs=0.02)


def test_a_derived_point_mass_below_the_error_has_no_logarithm():
    model = build(lambda: pm.Normal("a", 0, 1, shape=3))
    exact = bl.solve(model)
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        exact[pt.maximum(model["a"].max(), -3)].logpmf(-3)
    assert exact[pt.maximum(model["a"].max(), 0)].logpmf(0) == pytest.approx(np.log(1 / 8), abs=0.04)


@pytest.mark.parametrize(
    ("rows", "right"),
    [
        (lambda s: pm.Normal("y", 0, tau=s**-2, observed=Y), lambda s: stats.norm(0, abs(s)).logpdf(Y)),
        (lambda s: pm.Normal("y", (s**2) ** 0.5, 1, observed=Y), lambda s: stats.norm(abs(s)).logpdf(Y)),
        (lambda s: pm.Normal("y", s, 1, observed=Y), lambda s: stats.norm(s).logpdf(Y)),
        (lambda s: pm.Poisson("y", s**2, observed=COUNTS), lambda s: stats.poisson(s**2).logpmf(COUNTS)),
        (lambda s: pm.Laplace("y", 0, s**2, observed=Y), lambda s: stats.laplace(0, s**2).logpdf(Y)),
    ],
)
def test_the_likelihood_ignores_the_support_of_the_prior(rows, right):
    grid = [-2.0, 0.5, -0.5]
    found = solved(lambda: rows(pm.HalfNormal("s"))).log_likelihood({"s": grid})
    np.testing.assert_allclose(found, [right(s).sum() for s in grid])


def test_an_element_that_no_row_reads_may_be_anything():
    exact = solved(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1, shape=2)[0], observed=[1, 0]))
    np.testing.assert_allclose(exact.log_likelihood({"p": [[0.5, 2], [2, 0.5]]}), [np.log(0.25), -np.inf])


def test_a_discrete_unknown_may_be_any_whole_number():
    def declare():
        pm.Normal("y", pt.switch(pm.Bernoulli("z", 0.5), pm.Normal("a"), 0), 1, observed=Y)

    exact = solved(declare)
    right = [stats.norm(mu).logpdf(Y).sum() for mu in (0, 1, 1)]
    np.testing.assert_allclose(exact.log_likelihood({"z": [0, 1, 2], "a": 1}), right)
    with pytest.raises(ValueError, match="whole number"):
        exact.log_likelihood({"z": 0.5, "a": 1})


def test_after_update_only_an_invalid_parameter_is_known_outside_the_support():
    flips = bl.solve(coin.model([])).update(y=[1, 0])
    np.testing.assert_allclose(flips.log_likelihood({"theta": [-1, 0.5]}), [-np.inf, special.xlogy(2, 0.5)])
    counts = solved(lambda: pm.Poisson("y", pm.HalfNormal("s") ** 2, observed=COUNTS)).update(y=[1])
    with pytest.raises(bl.NoExactSolution, match="only as statistics"):
        counts.log_likelihood({"s": -1})


@pytest.mark.parametrize("beta", [1e-9, 1e-14, 1e-20])
def test_a_pointwise_score_keeps_its_digits_where_the_other_outcome_is_all_but_certain(beta):
    exact = bl.solve(coin.model([1, 1, 1], alpha=1, beta=beta))
    assert exact.score(y=[0], pointwise=True) == pytest.approx([np.log(beta / (4 + beta))], abs=1e-10)


def test_a_row_far_beyond_the_grid_is_not_scored_at_its_last_node():
    y = np.random.default_rng(0).normal(size=24)
    exact = solved(lambda: pm.Normal("y", pm.Normal("mu", 0, 2), pm.HalfNormal("sd", 2), observed=y))
    for far in (1e15, 1e20):
        # The sd grows to √(2 × far), where the row and the prior each cost about far / 4.
        with suppress(bl.NoExactSolution, ValueError):
            assert exact.score(y=[far], pointwise=True) == pytest.approx([-far / 2], rel=1e-6)


def test_leaving_out_a_row_of_a_walk_far_from_zero_takes_no_rounding_for_a_residual():
    level, times = 1e9, np.arange(len(Y))

    def declare():
        start = pm.Normal.dist(level, 3)
        walk = pm.GaussianRandomWalk("walk", sigma=pm.HalfNormal("step", 2), init_dist=start, shape=len(Y))
        pm.Normal("y", walk, pm.HalfNormal("sd", 2), observed=level + Y)

    # The integrand is even in both scales, so the midpoint rule converges quickly.
    scales = np.arange(0.02, 12, 0.04)
    step, sd = (x.reshape(-1, 1, 1) for x in np.meshgrid(scales, scales))
    covariances = 9 + step**2 * np.minimum.outer(times, times) + sd**2 * np.eye(len(Y))

    def log_evidence(rows):
        own = covariances[:, rows][:, :, rows]
        squares = np.linalg.solve(own, Y[rows]) @ Y[rows] + (step**2 + sd**2).ravel() / 4
        return special.logsumexp(-(squares + np.linalg.slogdet(2 * np.pi * own).logabsdet) / 2)

    with pytest.warns(bl.UndefinedEstimateWarning, match="p_loo"):
        found = solved(declare).loo().elpd_i
    expected = log_evidence(times) - np.array([log_evidence(times[times != row]) for row in times])
    np.testing.assert_allclose(found, expected, rtol=0, atol=2e-6)
