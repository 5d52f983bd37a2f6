"""Faults that other conjugacy solvers have had, and published results."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build, identity_gap
from pytest import approx  # noqa: PT013

import bayes_lecture as bl


def solved(body):
    model = build(body)
    exact = bl.solve(model)
    assert exact.method == "conjugate"
    assert identity_gap(model, exact) < 1e-8
    return exact


def test_a_link_is_not_judged_from_its_first_row():
    x = np.array([1.0, 2, 3])
    exact = solved(lambda: pm.Normal("y", x * pm.Normal("b"), 1, observed=x))
    assert (exact["b"].mean(), exact["b"].std(), exact.log_evidence) == approx((14 / 15, 0.258199, -4.57751), abs=5e-6)


def test_data_count_once_however_many_paths_lead_to_them():
    def body():
        mu = pm.Normal("mu")
        pm.Normal("y", pm.Deterministic("a", mu) + pm.Deterministic("b", mu), 1, observed=2)

    exact = solved(body)
    assert (exact["mu"].mean(), exact["mu"].var()) == approx((0.8, 0.2))


def test_the_prior_counts_once_however_many_rows_there_are():
    p = solved(lambda: pm.Binomial("y", 10, pm.Beta("p", 2, 2), observed=[3, 4, 5]))["p"]
    assert (p.alpha, p.beta) == (14, 20)


def test_a_slice_is_not_taken_for_the_whole():
    exact = solved(lambda: pm.Normal("y", pm.MvNormal("mu", [0, 0], [[1, 0.5], [0.5, 1]])[1], 1, observed=2))
    assert exact["mu"].mean() == approx([0.5, 1])


def test_an_asymmetric_prior_shows_no_swap():
    exact = solved(lambda: pm.Binomial("y", 10, pm.Beta("p", 2, 5), observed=3))
    assert np.exp(exact.log_evidence) == approx(0.164835, abs=1e-6)


def test_no_constant_is_lost():
    together = solved(lambda: pm.Binomial("y", 10, pm.Beta("p", 1, 1), observed=2))
    apart = solved(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[1] * 2 + [0] * 8))
    assert np.exp([together.log_evidence, apart.log_evidence]) == approx([1 / 11, 1 / 495])


@pytest.mark.parametrize(
    "body",
    [
        lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1) / 2, observed=0),
        lambda: pm.Poisson("y", pm.Gamma("lam", 2, 1) + 1, observed=1),
        lambda: pm.Normal("y", m := pm.Gamma("m", 2, 1), m, observed=1),
        lambda: pm.Normal("y", (m := pm.Normal("m", shape=2))[(m[0] > 0).astype(int)], 1, observed=1),
        lambda: pm.Normal("y", pm.Normal("mu", 0, v := pm.InverseGamma("v", 3, 2)), pt.sqrt(v), observed=[1, 2]),
    ],
    ids=["scaled probability", "offset rate", "two parameters", "its own index", "two powers of one scale"],
)
def test_a_near_miss_never_gets_a_closed_form(body):
    try:
        method = bl.solve(build(body)).method
    except bl.NoExactSolution:
        method = "refused"
    assert method != "conjugate"


def test_a_prior_under_another_name():
    rate = solved(lambda: pm.Poisson("y", pm.ChiSquared("rate", 4), observed=3))["rate"]
    assert repr(rate) == "Gamma(alpha=5, beta=1.5)"


def test_a_wisharts_scale_is_inverted():
    def body():
        tau = pm.Wishart("tau", 3, np.array([[2.0]]))
        pm.MvNormal("y", pm.MvNormal("mu", [0], tau=tau), tau=tau, observed=[[1], [3]])

    tau = solved(body)["tau"]
    assert (tau.nu, tau.V.item()) == approx((5, 6 / 31))


def test_a_mode_stays_inside_the_support():
    assert solved(lambda: pm.Beta("p", 0.5, 3)).map["p"] == 0


def test_the_map_has_no_jacobian():
    assert solved(lambda: pm.Binomial("y", 9, pm.Uniform("p"), observed=6)).map["p"] == approx(2 / 3)


def normal_inverse_gamma(y, mean, alpha, beta):
    variance = pm.InverseGamma("variance", alpha, beta)
    pm.Normal("y", pm.Normal("mu", mean, pt.sqrt(variance)), variance**0.5, observed=y)


def test_nothing_cancels_near_a_billion():
    exact = bl.solve(build(lambda: normal_inverse_gamma(1e9 + np.array([-1, 1, -1, 1]), 1e9, 1, 1)))
    assert exact["variance"].beta == approx(3, rel=1e-13)
    assert exact.log_evidence == approx(solved(lambda: normal_inverse_gamma([-1, 1, -1, 1], 0, 1, 1)).log_evidence)


def test_impossible_data_are_an_error():
    with pytest.raises(ValueError, match="y must be at most the number of trials, but is 9"):
        bl.solve(build(lambda: pm.Binomial("y", 5, pm.Beta("p", 1, 1), observed=9)))


def test_tiny_concentrations_give_finite_draws_near_the_corners():
    draws = bl.solve(build(lambda: pm.Dirichlet("p", np.full(3, 0.001)))).draw(random_seed=0).posterior["p"].values
    assert np.isfinite(draws).all()
    assert np.mean(draws.max(axis=-1) > 0.99) > 0.97


def births(girls, total):
    return build(lambda: pm.Binomial("girls", total, pm.Beta("theta", 1, 1), observed=girls))


def test_placenta_previa():
    theta = bl.solve(births(437, 980))["theta"]
    assert (theta.mean(), *theta.interval(0.95)) == approx((0.446, 0.415, 0.477), abs=5e-4)
    assert bl.check(births(437, 980), random_seed=0)


def test_laplaces_births():
    assert bl.solve(births(241_945, 493_472))["theta"].sf(0.5) == approx(1.15e-42, rel=5e-3, abs=0)
    assert bl.check(births(241_945, 493_472), random_seed=0)


def test_mackays_euro():
    fair = build(lambda: pm.Binomial("girls", 250, 0.5, observed=140))
    assert bl.compare({"fair": fair, "biased": births(140, 250)}).loc["biased", "bayes_factor"] == approx(
        0.48, abs=5e-3
    )


def test_asthma_deaths():
    exact = solved(lambda: pm.Poisson("y", 2 * pm.Gamma("theta", 3, 5), observed=3))
    assert exact["theta"].sf(1) == approx(0.30, abs=5e-3)


def test_midge_wings():
    wings = [1.64, 1.70, 1.72, 1.74, 1.82, 1.82, 1.82, 1.90, 2.08]
    assert solved(lambda: normal_inverse_gamma(wings, 1.9, 0.5, 0.005))["mu"].mean() == approx(1.814)


def test_nist_numacc4():
    y = np.array([10000000.2] + [10000000.1, 10000000.3] * 500)
    exact = bl.solve(build(lambda: pm.Normal("y", pm.Flat("mu"), pm.HalfFlat("sigma"), observed=y)))
    assert exact.mle["mu"] == approx(10000000.2, rel=1e-15)
    assert exact.mle["sigma"] * np.sqrt(1001 / 1000) == approx(0.1, rel=1e-8)
