"""`rank` against SciPy's own distributions and integrator, and against closed forms."""

import numpy as np
import pymc as pm
import pytest
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, uniform


def integrated(groups):
    """Over each group's quantiles: the chance that the others lie below, and the mean of the maximum."""
    u = np.linspace(-4, 4, 1601)
    q, weight = stats.norm.cdf(2 * np.sinh(u / 2)), stats.norm.pdf(2 * np.sinh(u / 2)) * np.cosh(u / 2)
    best, largest = [], 0.0
    for own in groups:
        x = own.ppf(q)
        below = np.prod([other.cdf(x) for other in groups if other is not own], axis=0)
        best.append(integrate.simpson(below * weight, x=u))
        largest += integrate.simpson(x * below * weight, x=u)
    return best, [largest - own.mean() for own in groups]


def coins(successes, trials, prior=1.0):
    model = coin.model(successes, prior, prior, trials, by=range(len(trials)))
    return model, "theta", [stats.beta(k + prior, n - k + prior) for k, n in zip(successes, trials, strict=True)]


def students():
    y = np.random.default_rng(0).normal(size=(3, 7))
    groups = [stats.t(6, row.mean(), stats.sem(row)) for row in y]
    return gaussian.model(y.ravel(), by=np.repeat([0, 1, 2], 7)), "mu", groups


def bounds():
    return uniform.model([3, 4], 5, 1, by=[0, 1]), "theta", [stats.pareto(6, scale=3), stats.pareto(6, scale=4)]


@pytest.mark.parametrize(
    "case",
    [
        lambda: coins([138, 54, 116], [152, 68, 124]),
        lambda: coins([0, 0, 1], [3, 10, 40], prior=0.5),
        lambda: coins([500_000_000, 500_020_000], [10**9, 10**9]),
        students,
        bounds,
    ],
)
def test_against_an_independent_integral(case):
    model, name, groups = case()
    ranking, (best, loss) = bl.solve(model).rank(name), integrated(groups)
    np.testing.assert_allclose(ranking["probability_best"], best, atol=3e-6)
    np.testing.assert_allclose(ranking["expected_loss"], loss, rtol=1e-4)


@pytest.mark.parametrize(("centre", "narrow"), [(0, 1), (0, 1e-6), (1e9, 0.01)])
def test_two_gaussians_have_a_closed_form(centre, narrow):
    ranking = bl.solve(gaussian_mean.model([centre, centre + 0.5], [1, narrow], by=["a", "b"])).rank("mu")
    spread = np.hypot(1, narrow)
    z = 0.5 / spread
    assert ranking.loc["b", "probability_best"] == pytest.approx(stats.norm.cdf(z), abs=1e-6)
    assert ranking.loc["b", "expected_loss"] == pytest.approx(spread * (stats.norm.pdf(z) - z * stats.norm.sf(z)), 1e-5)


def test_equal_groups_share_the_chance():
    ranking = bl.solve(coins([3] * 200, [10] * 200)[0]).rank("theta")
    np.testing.assert_allclose(ranking["probability_best"], 1 / 200, rtol=1e-6)


def test_the_faces_of_a_die_depend_on_each_other():
    best = bl.solve(dice.model("aaab")).rank("theta").loc["a"]
    assert best["probability_best"] == pytest.approx(stats.beta(4, 2).sf(0.5), abs=4 * best["probability_mcse"])


def test_groups_with_a_shared_mean_are_not_taken_as_independent():
    with pm.Model(coords={"g": ["a", "b"]}) as model:
        pm.Normal("theta", pm.Normal("mu", 0, 10) + np.array([1.0, 0.0]), 1, dims="g")
    best = bl.solve(model).rank("theta").loc["a"]
    assert best["probability_best"] == pytest.approx(stats.norm.cdf(0.5**0.5), abs=4 * best["probability_mcse"])


def arms(of_p, alpha=2, beta=10):
    with pm.Model() as model:
        pm.Deterministic("gain", of_p(pm.Beta("p", alpha, beta, shape=2)))
    return bl.solve(model)


@pytest.mark.parametrize("of_p", [lambda p: pm.math.maximum(p - 0.4, 0), lambda p: p > 0.2, lambda p: 0 * p])
def test_equal_arms_share_their_ties(of_p):
    assert arms(of_p).rank("gain")["probability_best"].tolist() == pytest.approx([0.5, 0.5], abs=0.004)


def test_unequal_arms_share_only_their_ties():
    first, second = stats.beta([2, 5], 10).sf(0.3)
    table = arms(lambda p: p > 0.3, alpha=[2, 5]).rank("gain")
    expected = first * (1 - second) + (first * second + (1 - first) * (1 - second)) / 2
    assert abs(table["probability_best"][0] - expected) < 4 * table["probability_mcse"][0] < 0.004
    assert table["expected_loss"][0] == pytest.approx(second * (1 - first), abs=0.005)


def test_an_order_that_means_nothing_is_refused():
    with pytest.raises(ValueError, match="gain cannot be ranked, since it is NaN"):
        arms(lambda p: pm.math.sqrt(p - 0.1)).rank("gain")
    with pytest.raises(bl.NoExactSolution, match="floating point"):
        arms(lambda p: 2 * p, alpha=[0.001, 0.002]).rank("gain")


def test_a_new_group_is_ranked_under_its_own_label():
    with pm.Model(coords={"arm": ["B", "C"]}):
        p = pm.Beta("p", 1, 1, dims="arm")
        pm.Deterministic("log", pm.math.log(p), dims="arm")
        pm.Bernoulli("y", p[pm.Data("g", [0] * 9 + [1] * 9)], observed=[0] * 18)
        exact = bl.solve().update(y=[1] * 20, g=["A"] * 20)
    assert exact.rank("log")["probability_best"]["A"] > 0.999
