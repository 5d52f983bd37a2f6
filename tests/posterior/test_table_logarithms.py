"""A table lacks the values that were never drawn or summed, and the digits of those that underflowed."""

import numpy as np
import pymc as pm
import pytest
from scipy import special, stats

import bayes_lecture as bl


def total_of_labels(p):
    """With no data to speak of, the total is Binomial(32, p)."""
    with pm.Model() as model:
        z = pm.Bernoulli("z", p, shape=32)
        pm.Normal("y", z, 1, observed=np.full(32, 0.5))
    return bl.solve(model)[z.sum()]


def eggs(rate):
    """The count is 7 + Poisson(0.7 × rate)."""
    with pm.Model() as model:
        pm.Binomial("hatched", pm.Poisson("n", rate), 0.3, observed=7)
    return bl.solve(model)["n"]


def position(y):
    with pm.Model() as model:
        pm.Normal("y", pm.DiscreteUniform("k", 0, 100), 1, observed=y)
    return bl.solve(model)


def test_a_total_that_was_never_drawn_is_not_impossible():
    total = total_of_labels(0.01)
    assert total.support() == (0, 32)
    assert total.logpmf(1) == pytest.approx(stats.binom.logpmf(1, 32, 0.01), abs=0.02)
    assert total.logpmf(33) == -np.inf
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        total.logpmf(20)
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        bl.kl(total_of_labels(0.2), total)


@pytest.mark.parametrize(("ours", "theirs"), [(12, 30), (15, 12)])
def test_the_divergence_between_sums_that_end_at_different_counts(ours, theirs):
    expected = 0.7 * special.kl_div(ours, theirs)
    assert bl.kl(eggs(ours), eggs(theirs)) == pytest.approx(expected, rel=1e-10)


def test_a_divergence_that_rests_on_counts_past_the_end_is_refused():
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        bl.kl(eggs(100), eggs(3))


def test_a_divergence_that_rests_on_underflowed_states_is_refused():
    assert bl.kl(position(10.0)["k"], position(12.0)["k"]) == pytest.approx(2)
    with pytest.raises(bl.NoExactSolution, match="too improbable"):
        bl.kl(position(10.0)["k"], position(90.0)["k"])


def test_so_is_that_between_their_predictives():
    assert bl.kl(position(30.0).predictive("y"), position(32.0).predictive("y")) == pytest.approx(1, abs=1e-3)
    with pytest.raises(bl.NoExactSolution):
        bl.kl(position(10.0).predictive("y"), position(90.0).predictive("y"))


def test_a_value_that_is_impossible_makes_the_divergence_infinite():
    assert bl.kl(eggs(12), position(10.0)["k"]) == np.inf


def test_a_predictive_does_not_end_where_its_sum_does():
    def predictive(rate):
        with pm.Model() as model:
            pm.Binomial("hatched", pm.Poisson("n", rate), 0.3, observed=7)
        return bl.solve(model).predictive("hatched")

    with pytest.raises(bl.NoExactSolution):
        bl.kl(predictive(15), predictive(12))
