"""Discrete values that meet a threshold only to within rounding."""

import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayes_lecture as bl

with pm.Model() as MODEL:
    k = pm.DiscreteUniform("k", 0, 99)
    pair = pm.Binomial("pair", 10, [0.4, 0.5])
    p = pm.Beta("p", 2, 2)
    pm.Binomial("y", 1, p, observed=1)
    pm.Deterministic("is_above", k * 0.1 > 0.3)
EXACT = bl.solve(MODEL)
gain = pair[1] / 10 - pair[0] / 10


@pytest.mark.parametrize(
    "expression",
    ["is_above", gain >= 0.1, gain - 0.1 >= 0, pt.floor(k / 100 * 100), (k * 0.1 > 0.3) * p, pt.eq(k * 0.1, 0.3)],
)
def test_what_rounding_decides_is_refused(expression):
    with pytest.raises(bl.NoExactSolution, match="Rounding would decide"):
        EXACT[expression]


def test_what_rounding_leaves_alone_is_answered():
    for event in (k > 3, k / 10 > 0.3, k * 0.1 > 0.35, k * 0.1 >= 0.4):
        assert EXACT[event].mean() == pytest.approx(0.96)
    assert EXACT[(k * 0.1 > 0.35) * p].mean() == pytest.approx(0.96 * 0.6)
    expected = stats.binom.pmf(range(11), 10, 0.4) @ stats.binom.sf(range(11), 10, 0.5)
    assert EXACT[gain > 0.05].mean() == pytest.approx(expected, abs=0.005)


@pytest.mark.filterwarnings("ignore::bayes_lecture.UndefinedEstimateWarning")
def test_the_summary_still_has_the_unknowns():
    assert EXACT.summary().loc["p", "mean"] == pytest.approx(0.6)
