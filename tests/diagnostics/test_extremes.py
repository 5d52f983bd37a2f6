"""Models at the limits of floating point, through both `sample` and `check`."""

import numpy as np
import pymc as pm
import pytest
from mcmc.family_models import PAIRS, X, Y, written

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, multivariate_gaussian, word_counts

# Employment, and then the six covariates of Longley's (1967) nearly collinear regression.
LONGLEY = np.array(
    [
        [60323, 83, 234289, 2356, 1590, 107608, 1947],
        [61122, 88.5, 259426, 2325, 1456, 108632, 1948],
        [60171, 88.2, 258054, 3682, 1616, 109773, 1949],
        [61187, 89.5, 284599, 3351, 1650, 110929, 1950],
        [63221, 96.2, 328975, 2099, 3099, 112075, 1951],
        [63639, 98.1, 346999, 1932, 3594, 113270, 1952],
        [64989, 99, 365385, 1870, 3547, 115094, 1953],
        [63761, 100, 363112, 3578, 3350, 116219, 1954],
        [66019, 101.2, 397469, 2904, 3048, 117388, 1955],
        [67857, 104.6, 419180, 2822, 2857, 118734, 1956],
        [68169, 108.4, 442769, 2936, 2798, 120445, 1957],
        [66513, 110.8, 444546, 4681, 2637, 121950, 1958],
        [68655, 112.6, 482704, 3813, 2552, 123366, 1959],
        [69564, 114.2, 502601, 3931, 2514, 125368, 1960],
        [69331, 115.7, 518173, 4806, 2572, 127852, 1961],
        [70551, 116.9, 554894, 4007, 2827, 130081, 1962],
    ]
)


@written
def longley():
    variance = pm.HalfFlat("variance")
    pm.Potential("jeffreys", -pm.math.log(variance))
    mean = pm.Flat("intercept") + LONGLEY[:, 1:] @ pm.Flat("beta", shape=6)
    pm.Normal("y", mean, pm.math.sqrt(variance), observed=LONGLEY[:, 0])


@written
def single_precision():
    beta = pm.Normal("beta", 0, np.float32(3), shape=2)
    pm.Normal("y", pm.Data("x", X.astype(np.float32)) @ beta, np.float32(0.7), observed=Y.astype(np.float32))


@written
def vague_precision():
    tau = pm.Gamma("tau", 0.001, 0.001)
    pm.Normal("y", pm.Normal("mu", 0, tau=0.001 * tau), tau=tau, observed=Y[:3])


AT_AN_EDGE = {
    "Dirichlet(0.001)": written(lambda: pm.Dirichlet("theta", np.full(3, 0.001))),
    "Dirichlet(0.001) with an unseen face": lambda: dice.model([0, 0, 1], 0.001, [0, 1, 2]),
    "Gamma(0.001) with no events": written(lambda: pm.Poisson("y", pm.Gamma("rate", 0.001, 0.001), observed=[0, 0])),
    "InverseGamma(0.001), which overflows": written(lambda: pm.InverseGamma("variance", 0.001, 0.001)),
}
EXTREMES = AT_AN_EDGE | {
    "1e12 flips": lambda: coin.model([4e11], trials=1e12),
    "3 failures in 1e12": lambda: coin.model([1e12 - 3], trials=1e12),
    "1e12 words": lambda: word_counts.model([1e12, 3e12, 5, 0]),
    "1e12 events": written(lambda: pm.Poisson("y", pm.Gamma("rate", 1, 1e-12), observed=[10**12])),
    "near 1e9": lambda: gaussian.model(1e9 + np.array([-1.0, 1, -1, 1]), 1e9, 1, 1, 1),
    "pairs near 1e9": lambda: multivariate_gaussian.model(1e9 + PAIRS),
    "Longley": longley,
    "float32": single_precision,
    "Gamma(0.001) on a precision": vague_precision,
}


@pytest.mark.parametrize("name", EXTREMES)
def test_sampled_and_exact_draws_pass(name):
    exact = bl.solve(EXTREMES[name]())
    bl.testing.assert_matches_exact(exact, bl.sample(exact, random_seed=0, cores=1))
    bl.testing.assert_matches_exact(exact, exact.draw(random_seed=0))


@pytest.mark.parametrize("name", AT_AN_EDGE)
def test_float32_draws_that_round_to_an_edge_pass_however_they_are_stored(name):
    exact = bl.solve(AT_AN_EDGE[name]())
    with np.errstate(over="ignore"):
        draws = exact.draw(random_seed=0)["posterior"].to_dataset().astype(np.float32)
    assert bl.check(exact, draws)
    assert bl.check(exact, draws.astype(float))


def test_ties_at_zero_do_not_hide_a_wrong_concentration():
    draws = bl.sample(AT_AN_EDGE["Dirichlet(0.001)"](), random_seed=0)["posterior"]["theta"].values
    assert np.isfinite(draws).all()
    assert np.mean(draws.max(axis=-1) > 0.99) > 0.97
    assert np.mean(draws == 0) > 0.2
    with pm.Model():
        pm.Dirichlet("theta", np.full(3, 0.002))
        assert bl.check(idata={"theta": draws}).verdict == "fail"


def test_draws_that_rounding_has_blurred_are_inconclusive():
    exact = bl.solve(EXTREMES["near 1e9"]())
    report = bl.check(exact, exact.draw(random_seed=0)["posterior"].to_dataset().astype(np.float32))
    assert report.verdict == "inconclusive"
    assert "draws of mu to judge them. Sample in float64" in report.reasons[0]


def test_a_mean_whose_precision_underflows_is_inconclusive():
    with pm.Model():
        pm.Normal("mu", 0, tau=pm.Gamma("tau", 0.001, 0.001))
        assert bl.check(idata=bl.solve().draw(random_seed=0)).verdict == "inconclusive"
