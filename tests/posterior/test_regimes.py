"""A switchpoint's rows under many states at once, against one state at a time and against sums by hand."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special, stats

import bayes_lecture as bl
from bayes_lecture.model.links.forms import NotConjugate
from bayes_lecture.posterior.sums.regimes import Regimes

RNG = np.random.default_rng(0)
# Out of order, with repeats, and with some beyond the switchpoint's range.
TIMES = RNG.integers(-2, 14, 20).astype(float)
COUNTS = RNG.poisson(np.where(TIMES < 5, 4, 1))
NEW = np.array([7.5, -3, 0, 11, 4, 20])


def counts():
    t, s = pm.Data("t", TIMES), pm.DiscreteUniform("s", 0, 11)
    rate = pm.Deterministic("rate", pt.switch(s >= t, pm.Gamma("early", 2, 1), pm.Gamma("late", 1, 2)))
    pm.Poisson("y", rate, observed=COUNTS)


def looked_up():
    t, s = pm.Data("t", TIMES), pm.DiscreteUniform("s", 0, 11)
    pm.Bernoulli("y", pm.Beta("p", 1, 2, shape=2)[(t > s).astype(int)], observed=COUNTS > 1)


def known_before():
    t, s = pm.Data("t", TIMES), pm.DiscreteUniform("s", 0, 11)
    pm.Poisson("y", pt.switch(t < s, 3.0, pm.Gamma("late", 1, 2)), observed=COUNTS)


def broken_line():
    t, s = pm.Data("t", TIMES), pm.DiscreteUniform("s", 3, 8)
    mean = pt.switch(t <= s, pm.Normal("a", 0, 5), pm.Normal("b", 0, 5) + pm.Normal("c") * t)
    pm.Normal("y", mean, pm.HalfNormal("sigma", 3), observed=COUNTS)


def answers(model):
    exact = bl.solve(model)
    y, loo = exact.predictive("y", t=NEW), exact.loo()
    scores = exact.score(y=[1, 0, 1, 1, 0, 0], t=NEW, pointwise=True)
    return np.concatenate([y.mean(), y.std(), y.cdf(0.5), scores, loo.elpd_i, loo.p_loo_i])


@pytest.mark.parametrize("body", [counts, looked_up, known_before, broken_line])
def test_many_states_at_once_equal_one_at_a_time(body, monkeypatch):
    sizes, ends = [], Regimes._ends

    def counting(self, blocks):
        sizes.append(len(np.unique(blocks.fixed["s"])))
        return ends(self, blocks)

    def refusing(*_):
        raise NotConjugate("")

    monkeypatch.setattr(Regimes, "_ends", counting)
    together = answers(build(body))
    assert max(sizes) > 1
    monkeypatch.setattr(Regimes, "_ends", refusing)
    assert together == pytest.approx(answers(build(body)), abs=1e-9)


def by_hand(times, seen):
    """Each state's log weight, and the Gamma of the rate at each new time, as (state, time)."""
    states = np.arange(12)[:, None]
    sides = (states >= times, 2, 1), (states < times, 1, 2)
    (a, b), (c, d) = ((shape + own @ seen, rate + own.sum(axis=1)) for own, shape, rate in sides)
    logs = special.gammaln(a) - a * np.log(b) + special.gammaln(c) - c * np.log(d)
    return logs, lambda new: [np.where(states >= new, x[:, None], y[:, None]) for x, y in ((a, c), (b, d))]


def test_rates_and_left_out_counts_equal_sums_by_hand():
    exact, (logs, gammas) = bl.solve(build(counts)), by_hand(TIMES, COUNTS)
    shape, rate = gammas(NEW)
    expected = special.softmax(logs) @ stats.gamma.cdf(2, shape, scale=1 / rate)
    assert exact.predictive("rate", t=NEW).cdf(2) == pytest.approx(expected, abs=1e-12)

    for row, found in enumerate(exact.loo().elpd_i.values):
        logs, gammas = by_hand(np.delete(TIMES, row), np.delete(COUNTS, row))
        shape, rate = gammas(TIMES[row])
        probability = special.softmax(logs) @ stats.nbinom.pmf(COUNTS[row], shape, rate / (rate + 1))
        assert found == pytest.approx(np.log(probability[0]), abs=1e-10)


def test_more_states_and_rows_than_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("bayes_lecture.posterior.components.MOST_COMPONENTS", 50)
    with pytest.raises(bl.NoExactSolution, match="past the limit"):
        bl.solve(build(counts)).predictive("y", t=NEW)
