"""`check` on discrete unknowns."""

import numpy as np
import pymc as pm
import pytest
from oracle import build

import bayes_lecture as bl

SHAPE = (4, 1000)


def coin(chance):
    return bl.solve(build(lambda: pm.Bernoulli("k", chance)))


def sticky(rng, chance, stay):
    """Right draws from a chain that repeats itself with probability `stay`."""
    fresh, moves = rng.random(SHAPE) < chance, rng.random(SHAPE) > stay
    return 1 * np.take_along_axis(fresh, np.maximum.accumulate(moves * np.arange(SHAPE[1]), axis=1), axis=1)


@pytest.mark.parametrize(("chance", "stay"), [(0.3, 0), (0.3, 0.9), (0.002, 0.5)])
def test_false_alarms_are_as_rare_as_stated(chance, stay):
    exact, rng = coin(chance), np.random.default_rng(0)
    reports = [bl.check(exact, {"k": sticky(rng, chance, stay)}, 0.1, random_seed=seed) for seed in range(60)]
    # A rate of 10% gives more than 14 in 60 less than once in a thousand times.
    assert sum(report.verdict == "fail" for report in reports) <= 14


def test_a_wrong_probability_fails():
    assert bl.check(coin(0.3), {"k": sticky(np.random.default_rng(0), 0.36, 0)}).verdict == "fail"


@pytest.mark.parametrize(("chance", "verdict"), [(1e-6, "pass"), (0.05, "inconclusive"), (1 - 1e-6, "inconclusive")])
def test_a_chain_may_stay_put_only_where_it_is_almost_certain(chance, verdict):
    assert bl.check(coin(chance), {"k": np.zeros(SHAPE, int)}).verdict == verdict


@pytest.mark.parametrize("value", [2, 0.5, -1])
def test_one_impossible_draw_fails(value):
    draws = sticky(np.random.default_rng(0), 0.3, 0).astype(float)
    draws[2, 77] = value
    assert "no probability in 1 of 4,000 draws" in bl.check(coin(0.3), {"k": draws}).reasons[0]


def test_right_marginals_with_a_wrong_joint_fail():
    exact = bl.solve(build(lambda: pm.Normal("x", pm.Bernoulli("k", 0.5), 1)))
    draws = exact.draw(random_seed=0).posterior
    assert bl.check(exact, draws).verdict == "pass"
    assert bl.check(exact, {"k": draws["k"].values[::-1], "x": draws["x"].values}).verdict == "fail"


def test_pymcs_own_steps_pass():
    model = build(lambda: pm.Bernoulli("y", pm.math.switch(pm.Bernoulli("ill", 0.01), 0.95, 0.10), observed=[1]))
    draws = bl.sample(model, chains=2, cores=1, target_accept=0.9, random_seed=0, progressbar=False)
    assert bl.check(model, draws).verdict == "pass"


def test_calibrate():
    model = build(lambda: pm.Binomial("y", pm.DiscreteUniform("n", 1, 9), pm.Beta("p", 2, 2), observed=[1, 2]))
    report = bl.calibrate(model, lambda own, seed: bl.solve(own).draw(random_seed=seed), 10, random_seed=0)
    assert report.verdict == "pass"


def test_a_report_plots_frequencies_beside_probabilities():
    draws = sticky(np.random.default_rng(0), 0.3, 0)
    bars = bl.check(coin(0.3), {"k": draws}).plot().axes[0].patches
    assert [bar.get_height() for bar in bars] == pytest.approx([1 - draws.mean(), draws.mean(), 0.7, 0.3])
