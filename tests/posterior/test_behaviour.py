"""What quadrature refuses, and the rest of a Solution on top of it."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from oracle import FIND_MAP, build, identity_gap
from scipy import special, stats

import bayes_lecture as bl
from bayes_lecture.models.gaussian import model as gaussian_model

Y = np.array([4.1, 5.3, 3.8, 6.0, 5.1])


def gaussian(y=Y):
    with pm.Model() as model:
        sigma = pm.HalfNormal("sigma", 2)
        pm.Deterministic("variance", sigma**2)
        pm.Normal("y", pm.Normal("mu", 0, 10), sigma, observed=y)
    return model


def robust(y=Y):
    return build(lambda: pm.StudentT("y", 3, mu=pm.Normal("mu", 0, 10), sigma=1, observed=y))


def test_a_closed_form_is_always_preferred():
    assert bl.solve(build(lambda: pm.Poisson("y", pm.Gamma("rate", 2, 1), observed=3))).method == "conjugate"


def test_beyond_twenty_unknowns_the_refusal_lists_them():
    with pm.Model() as model:
        nu, sigma = pm.Exponential("nu", 0.1), pm.HalfNormal("sigma")
        pm.StudentT("y", nu, mu=pm.Normal("mu", shape=19).sum(), sigma=sigma, observed=Y)
        pm.Poisson("count", pm.Gamma("rate", 2, 1), observed=3)
    with pytest.raises(bl.NoExactSolution, match=r"needs nu, sigma, mu \(21 numbers\) integrated"):
        bl.solve(model)


def jeffreys_on_a_group_spread():
    tau = pm.HalfFlat("tau")
    pm.Potential("jeffreys", -pm.math.log(tau))
    # The groups are so distinct that the improper plateau at τ → 0 lies hundreds of nats below the peak.
    pm.Normal("y", pm.Normal("theta", 0, tau, shape=3), 1, observed=[-20, 3, 25])


IMPROPER = {
    "a plateau far below the peak": jeffreys_on_a_group_spread,
    "separated classes": lambda: pm.Bernoulli("y", logit_p=pm.Flat("b") * np.array([-1, 1]), observed=[0, 1]),
    "identical rows": lambda: pm.Normal("y", pm.Normal("mu"), pm.HalfNormal("sigma"), observed=[1.0, 1, 1]),
    "too few rows": lambda: pm.StudentT("y", 3, mu=pm.Flat("mu"), sigma=pm.HalfFlat("sigma"), observed=[1.0, 2]),
    "collinear": lambda: pm.Normal("y", pm.Flat("a") + pm.Flat("b"), pm.HalfNormal("sigma"), observed=Y),
    "a ridge": lambda: pm.Bernoulli("y", logit_p=pm.Flat("a") + pm.Flat("b"), observed=[0, 1, 1]),
}


@pytest.mark.parametrize("case", IMPROPER)
def test_an_improper_posterior_is_refused(case):
    with pytest.raises(bl.NoExactSolution, match="quadrature"):
        bl.solve(build(IMPROPER[case]))


def test_impossible_data_are_bad_input():
    with pytest.raises(ValueError, match="zero at every value"):
        bl.solve(build(lambda: pm.Wald("y", pm.HalfNormal("mu"), 1, observed=[-1.0])))


def test_moments_that_diverge_are_not_given_as_numbers():
    half = bl.solve(build(lambda: pm.HalfCauchy("x", 2)))["x"]
    assert (half.mean(), half.std()) == (np.inf, np.inf)
    assert half.median() == pytest.approx(2, rel=1e-6)
    assert np.isnan(bl.solve(build(lambda: pm.Cauchy("x", 1, 2)))["x"].mean())
    two = bl.solve(build(lambda: pm.StudentT("x", 2, mu=1, sigma=1)))["x"]
    assert (two.mean(), two.var()) == (pytest.approx(1, abs=1e-6), np.inf)
    assert bl.solve(build(lambda: pm.StudentT("x", 2.5, mu=0, sigma=1)))["x"].var() == pytest.approx(5, rel=2e-6)


def test_a_mixture_inherits_a_divergent_variance():
    child = bl.solve(build(lambda: pm.Normal("child", 0, pm.HalfCauchy("spread", 1))))["child"]
    assert child.var() == np.inf
    assert np.isnan(child.mean())


@pytest.mark.parametrize("model", [gaussian, robust])
def test_update_equals_all_at_once_and_score_is_the_difference(model):
    whole, first = bl.solve(model()), bl.solve(model(Y[:2]))
    updated = pickle.loads(pickle.dumps(first)).update(y=Y[2]).update(pd.DataFrame({"y": Y[3:]}))
    assert updated["mu"].mean() == pytest.approx(whole["mu"].mean(), rel=1e-7)
    assert identity_gap(model(), updated) < 1e-8
    assert first.score(y=Y[2]) == pytest.approx(first.predictive("y").logpdf(Y[2]), abs=1e-6)


def test_streams_need_statistics():
    batches = [pd.DataFrame({"y": Y})]
    assert bl.solve(gaussian()).update(iter(batches)).statistics["y"]["rows"] == 10
    with pytest.raises(ValueError, match="cannot take a stream"):
        bl.solve(robust()).update(iter(batches))


def test_estimates_match_an_optimiser():
    exact = bl.solve(gaussian())
    assert (exact.mle["mu"], exact.mle["sigma"]) == pytest.approx((Y.mean(), Y.std()), rel=1e-6)
    found = pm.find_MAP(model=gaussian(), tol=1e-12, **FIND_MAP)
    assert (exact.map["mu"], exact.map["sigma"]) == pytest.approx((float(found["mu"]), float(found["sigma"])), rel=1e-5)


def test_two_equal_modes_have_no_map():
    exact = bl.solve(build(lambda: pm.Cauchy("y", pm.Normal("x", 0, 100), 1, observed=[-10, 10])))
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(exact.map["x"])


def test_draws_and_transforms_follow_the_marginals():
    exact = bl.solve(gaussian())
    draws = exact.draw(2000, random_seed=0).posterior
    for name in ("mu", "sigma", "variance"):
        assert stats.kstest(draws[name].values.ravel()[:2000], exact[name].cdf).pvalue > 1e-3
    assert exact["variance"].mean() == pytest.approx(exact["sigma"].var() + exact["sigma"].mean() ** 2, rel=1e-6)
    lower, upper = exact["sigma"].hdi(0.9)
    assert exact["sigma"].pdf(lower) == pytest.approx(exact["sigma"].pdf(upper), rel=1e-5)


def test_a_vector_of_two_is_two_scalars():
    x = np.array([-1.0, 0.2, 0.5, 2])

    def solved(b):
        return bl.solve(
            build(lambda: pm.Bernoulli("y", logit_p=pm.math.dot(np.c_[x**0, x], b()), observed=[0, 1, 0, 1]))
        )

    vector = solved(lambda: pm.Normal("b", 0, 2, shape=2))
    scalars = solved(lambda: pm.math.stack([pm.Normal("b0", 0, 2), pm.Normal("b1", 0, 2)]))
    np.testing.assert_allclose(vector["b"].ppf(0.2), [scalars["b0"].ppf(0.2), scalars["b1"].ppf(0.2)], rtol=1e-6)


def test_data_near_a_billion_keep_their_digits():
    def solved(shift):
        return bl.solve(
            build(lambda: pm.Normal("y", pm.Flat("mu"), pm.HalfNormal("sigma", 2), observed=Y.round() + shift))
        )

    assert solved(1e9)["sigma"].mean() == pytest.approx(solved(0)["sigma"].mean(), rel=1e-7)
    assert solved(1e9)["mu"].std() == pytest.approx(solved(0)["mu"].std(), rel=1e-6)


def test_kept_rows_do_not_change_with_the_callers_buffer():
    exact, buffer = bl.solve(robust(Y[:2])), np.empty(1)
    for buffer[0] in Y[2:]:
        exact = exact.update(y=buffer)
    assert identity_gap(robust(), exact) < 1e-8


@pytest.mark.parametrize("x", [0.5, [0.5, 3.0]])
def test_a_predictive_has_the_rows_of_a_parameter_that_is_no_link(x):
    with pm.Model():
        pm.NegativeBinomial("y", mu=4 * pm.Data("x", [1.0, 2, 3]), alpha=pm.Gamma("a", 2, 1), observed=[3, 12, 9])
        exact = bl.solve()
    predictive = exact.predictive("y", x=x)
    np.testing.assert_allclose(predictive.mean(), 4 * np.array(x), strict=True)
    assert np.log(np.ravel(predictive.pmf(0))[0]) == pytest.approx(exact.score(y=0, x=0.5), abs=1e-6)


def test_a_power_whose_moments_overflow_only_where_there_is_no_mass():
    y = np.array([1.2, 0.4, 2.5, 3.1, 0.9, 1.7, 0.6, 2.2, 1.1, 4.0])
    with pm.Model() as model:
        a, b = pm.Normal("a"), pm.InverseGamma("b", 3, 2)
        pm.Exponential("y", scale=b * pm.math.exp(a), observed=y)
        pm.Deterministic("square", b**2)
    # Given a, b is InverseGamma(13, scale).
    grid = np.linspace(-12, 12, 4001)
    scale = 2 + y.sum() * np.exp(-grid)
    weights = special.softmax(-(grid**2) / 2 - 10 * grid - 13 * np.log(scale))
    second, fourth = (weights @ scale**k / special.poch(13 - k, k) for k in (2, 4))
    assert bl.solve(model)["square"].std() == pytest.approx(np.sqrt(fourth - second**2), rel=1e-6)


def test_rounding_noise_far_down_a_funnel_is_no_divergence():
    exact = bl.solve(gaussian_model([101, 103, 98, 99, 107, 105, 100, 96, 110], by=list("ccbbddaae"), pooled=True))
    sigma = exact["sigma"]
    assert sigma.mean() ** 2 + sigma.var() == pytest.approx(exact["variance"].mean(), rel=1e-5)


def test_a_column_of_probability_vectors_with_a_learned_prior():
    with pm.Model() as model:
        p = pm.Dirichlet("p", pm.LogNormal("strength") * np.ones(3), shape=(2, 3))
        pm.Multinomial("y", 10, p, observed=[[1, 4, 5], [0, 0, 10]])
        pm.Deterministic("first", p[:, 0])
    exact = bl.solve(model)
    np.testing.assert_allclose(exact["first"].mean(), exact["p"].mean()[:, 0], rtol=1e-6)


@pytest.mark.parametrize(("rows", "has_variance"), [(8, True), (2, False)])
def test_a_predictive_moment_where_a_rate_underflows(rows, has_variance):
    """Under a flat prior on its log, the rate is Gamma(rows, total), and a new row is Lomax."""
    y = np.linspace(0.5, 3, rows)
    with pm.Model() as model:
        pm.Exponential("y", pm.math.exp(pm.Normal("log_rate", 0, 1e6)), observed=y)
    predictive, lomax = bl.solve(model).predictive("y"), stats.lomax(rows, scale=y.sum())
    assert predictive.mean() == pytest.approx(lomax.mean(), rel=1e-5)
    if has_variance:
        assert predictive.std() == pytest.approx(lomax.std(), rel=1e-5)
    else:
        assert not predictive.std() < 1000


@pytest.mark.parametrize(("count", "at_zero"), [(28, 0), (0, np.inf)])
def test_the_square_of_an_integrated_unknown_at_zero(count, at_zero):
    with pm.Model() as model:
        rate = pm.HalfNormal("rate", 3)
        pm.Poisson("y", 8 * rate, observed=count)
        pm.Deterministic("square", rate**2)
    square = bl.solve(model)["square"]
    # The density of the square is rate^(count − 1) × exp(−8 rate − rate² / 18).
    top = np.roots([1 / 9, 8, -max(count - 1, 0)]).max()
    assert (square.pdf(0), square.mode()) == (at_zero, pytest.approx(top**2, rel=1e-3))


@pytest.mark.parametrize(("new_x", "variance_overflows_first"), [(20.0, False), (30.0, True)])
def test_a_forecast_far_from_the_rows_has_finite_moments(new_x, variance_overflows_first):
    """Normal priors give exp(a + b x) every moment, although p underflows at the far nodes."""
    x, y = np.arange(-5.0, 10), np.array([1, 1, 2, 2, 2, 2, 1, 7, 3, 8, 3, 1, 2, 3, 1])
    with pm.Model() as model:
        link = pm.Normal("a", 0, 2) + pm.Normal("b", 0, 1) * pm.Data("x", x)
        pm.NegativeBinomial("y", mu=pm.math.exp(link), alpha=1, observed=y, shape=link.shape)
    predictive = bl.solve(model).predictive("y", x=[new_x])

    a, b = (axis.reshape(-1, 1) for axis in np.meshgrid(np.arange(-20, 20, 0.1), np.arange(-3, 8, 0.02)))
    log_likelihoods = y * (a + b * x) - (y + 1) * np.logaddexp(0, a + b * x)
    weights = np.exp(log_likelihoods.sum(axis=1, keepdims=True) - a**2 / 8 - b**2 / 2)
    mu = np.exp(a + b * new_x)
    mean, square = np.average(mu, weights=weights), np.average(mu + 2 * mu**2, weights=weights)
    assert predictive.mean() == pytest.approx(mean, rel=1e-6)
    with warnings.catch_warnings(action="ignore", category=bl.UndefinedEstimateWarning):
        sd = predictive.std()
    expected = np.nan if variance_overflows_first else np.sqrt(square - mean**2)
    assert sd == pytest.approx(expected, rel=1e-6, nan_ok=True)
