"""Sums over many states at once, sums inside integrals, and the N-mixture's finite sum."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import integrate, special, stats

import bayes_lecture as bl
from bayes_lecture.posterior import conditional

SITES = np.repeat(np.arange(4), 2)
SIGHTINGS = np.array([1, 2, 3, 1, 0, 0, 4, 2])


def solved(write):
    return bl.solve(build(write))


def test_a_long_switchpoint_builds_few_blocks(monkeypatch):
    built, blocks, times = [], conditional.Blocks, np.arange(20_000)
    monkeypatch.setattr(conditional, "Blocks", lambda *inputs: built.append(1) or blocks(*inputs))
    y = 1e6 + np.random.default_rng(0).normal(0.1 * (times > 7000))

    def write():
        early, late = (pm.Normal(name, 1e6, 1) for name in ("early", "late"))
        pm.Normal("y", pt.switch(pm.DiscreteUniform("s", 0, 19_999) >= times, early, late), 1, observed=y)

    found, left = solved(write)["s"].pmf(times), np.cumsum(y - 1e6)
    sides = ((left, times + 2), (left[-1] - left, 20_000 - times))
    logs = sum(total**2 / precision - np.log(precision) for total, precision in sides) / 2
    assert found == pytest.approx(special.softmax(logs), rel=1e-6)
    assert len(built) < 30


def test_indicators_under_an_integrated_noise():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(20, 6))
    y = x[:, 0] - 0.4 * x[:, 3] + rng.normal(size=20)

    def write():
        slopes = pm.Bernoulli("included", 0.5, shape=6) * pm.Normal("slopes", 0, 1, shape=6)
        pm.Normal("y", pm.Data("x", x) @ slopes, pm.HalfNormal("sigma", 2), observed=y)

    subsets, sigmas = np.array(list(np.ndindex((2,) * 6))), np.exp(np.linspace(-2, 2, 81))
    covariances = (x * subsets[:, None]) @ x.T + sigmas[:, None, None, None] ** 2 * np.eye(20)
    solutions = np.linalg.solve(covariances, y)
    logs = -(np.linalg.slogdet(covariances)[1] + solutions @ y) / 2 + (np.log(sigmas) - sigmas**2 / 8)[:, None]
    weights, exact = special.softmax(logs), solved(write)
    slopes = np.einsum("ns,nsk->k", weights, solutions @ x * subsets)
    assert exact["included"].mean() == pytest.approx(weights.sum(axis=0) @ subsets, abs=1e-7)
    assert exact["slopes"].mean() == pytest.approx(slopes, abs=1e-7)
    assert exact.predictive("y", x=x[:2]).mean() == pytest.approx(x[:2] @ slopes, abs=1e-7)
    fit, [squares], *_ = np.linalg.lstsq(x, y)
    assert exact.mle["slopes"] == pytest.approx(fit)
    assert exact.mle["sigma"] == pytest.approx(np.sqrt(squares / 20), rel=1e-4)


def abundance():
    counts = pm.Poisson("counts", pm.Gamma("rate", 6, 1.5), shape=4)
    pm.Binomial("y", counts[pm.Data("site", SITES)], 0.4, observed=SIGHTINGS)


def test_an_n_mixture():
    n = np.arange(100)
    likelihoods = stats.binom.pmf(SIGHTINGS[:, None], n, 0.4).reshape(4, 2, -1).prod(axis=1)

    def joint(rate):
        by_site = stats.poisson.pmf(n, rate) * likelihoods
        return stats.gamma.pdf(rate, 6, scale=1 / 1.5) * by_site[0] * by_site[1:].sum(axis=1).prod()

    masses, exact = integrate.quad_vec(joint, 0, 40, epsrel=1e-10)[0], solved(abundance)
    p = masses / masses.sum()
    assert exact.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-7)
    assert exact["counts"].pmf(n[:15, None])[:, 0] == pytest.approx(p[:15], abs=1e-7)
    assert exact["counts"].mode()[0] == p.argmax()
    assert [end[0] for end in exact["counts"].hdi(0.8)] == list(bl.distributions.Finite(n, p).hdi(0.8))
    assert exact.predictive("y", site=[0]).pmf(3) == pytest.approx(p @ stats.binom.pmf(3, n, 0.4), abs=1e-7)


def test_the_check_knows_right_counts_from_wrong_ones():
    exact = solved(abundance)
    draws = exact.draw(random_seed=0).posterior
    assert bl.check(exact, draws).verdict == "pass"
    assert bl.check(exact, {"rate": draws["rate"].values[::-1], "counts": draws["counts"].values}).verdict == "fail"


def test_the_predictive_of_sites_that_may_be_empty():
    def write():
        chance = pm.Bernoulli("occupied", 0.6, shape=4)[pm.Data("site", np.arange(4))] * pm.Beta("p", 1, 1)
        pm.Binomial("y", 4, chance, observed=[0, 2, 1, 0])

    exact = solved(write)
    scores = [exact.score(y=[1], site=[site]) for site in (0, 1)]
    assert exact.predictive("y", site=[0, 1]).logpmf(1) == pytest.approx(scores)


def test_cubature_misses_no_narrow_state_in_silence():
    centres = pt.as_tensor([[0, 0, 0], [7.3, -4.1, 9.9]])

    def write():
        k, x = pm.Bernoulli("k", 0.5), pm.StudentT("x", 3, mu=0, sigma=20, shape=3)
        pm.Normal("y", x - centres[k], pt.as_tensor([3, 1e-3])[k], observed=np.zeros(3))

    with pytest.raises(bl.NoExactSolution, match="peaks that its nodes do not reach"):
        solved(write)


@pytest.mark.parametrize(("last", "has_mean", "has_sd"), [(39, False, False), (38, True, False), (36, True, True)])
def test_a_state_that_is_too_light_to_see_still_has_its_tail(last, has_mean, has_sd):
    times = np.arange(40)
    y = np.random.default_rng(0).normal(0, np.where(times < 20, 1, 1e4))

    def write():
        sigma = pt.switch(pm.DiscreteUniform("s", 10, last) >= times, 1, pm.HalfCauchy("late", 1e4))
        pm.Normal("y", 0, sigma, observed=y)

    late = solved(write)["late"]
    assert (late.mean() < np.inf, late.std() < np.inf) == (has_mean, has_sd)


def test_the_mle_of_a_count_may_lie_past_the_end_of_its_sum():
    def trials(y):
        return solved(lambda: pm.Binomial("y", pm.Poisson("n", 5), pm.Beta("p", 2, 2), observed=y)).mle["n"]

    assert solved(lambda: pm.Normal("y", pm.Geometric("n", 0.5), 100, observed=[700.2])).mle["n"] == 700
    y, n = np.array([[16], [18], [22], [25], [27]]), np.arange(27, 1000)
    assert trials(y.ravel()) == n[stats.binom.logpmf(y, n, y.mean() / n).sum(axis=0).argmax()]
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(trials([1, 9, 2]))
