"""The quick slice of the oracle for integrals, and proof that it can fail."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytest
from scipy import stats

from oracles import Outcome, assert_sound, integrals
from oracles.integrals_cases import KINDS
from oracles.integrals_density import log_densities
from oracles.integrals_draft import Case
from oracles.integrals_grid import Axis, Unresolved, two_grids

SEEDS = range(len(KINDS))  # one of each kind


def test_generated_models_match_a_grid():
    assert_sound(integrals, SEEDS)


def test_the_grid_finds_a_closed_form_far_from_where_it_starts():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 1000), 0.01, observed=700)
    _, grid = two_grids(log_densities(model, ["mu"])[0], [Axis(0, 1)], [[700]])
    variance = 1 / (1000.0**-2 + 0.01**-2)
    posterior = stats.norm(variance * 700 / 0.01**2, variance**0.5)
    assert grid.log_evidence == pytest.approx(stats.norm(0, np.hypot(1000, 0.01)).logpdf(700), abs=1e-9)
    assert (grid.mean(0), grid.std(0)) == pytest.approx((posterior.mean(), posterior.std()), abs=1e-10)
    assert grid.cdf(0, 700) == pytest.approx(posterior.cdf(700), abs=1e-9)


def test_the_grid_does_not_vouch_for_a_variance_that_diverges():
    with pytest.raises(Unresolved):
        two_grids(stats.cauchy.logpdf, [Axis(0, 1)], [[]])


@pytest.fixture(scope="module")
def answered():
    case = Case("robust mean", np.random.default_rng(0), 1.0, axes={"mu": Axis(0, 1)})
    with case.model:
        pm.StudentT("y", 3, mu=pm.Normal("mu", 0, 10), sigma=1, observed=[4.1, 5.3, 3.8, 9.0])
    return case, integrals.ask(case)


def test_right_answers_pass(answered):
    assert integrals.judge(*answered) == Outcome.SOLVED


# Each is a few times its tolerance.
SLIPS = {
    "log evidence": lambda right: {"log_evidence": right.log_evidence + 3e-6},
    "mean": lambda right: {"means": right.means + 3e-6 * right.sds},
    "sd": lambda right: {"sds": right.sds * (1 + 3e-6)},
    "cdf": lambda right: {"cdfs": [lambda x: right.cdfs[0](x + 1e-4 * right.sds[0])]},
    "interval": lambda right: {"intervals": right.intervals + 4e-4 * right.sds},
    "mode": lambda right: {"modes": [right.modes[0] + 4e-3 * right.sds]},
    "MAP": lambda right: {"map": right.map + 4e-3 * right.sds},
    "MLE": lambda right: {"mle": right.mle + 4e-3 * right.sds},
}


@pytest.mark.parametrize("what", SLIPS)
def test_a_slightly_wrong_answer_is_caught(answered, what):
    case, right = answered
    with pytest.raises(AssertionError, match=what):
        integrals.judge(case, replace(right, **SLIPS[what](right)))


def test_withholding_an_estimate_that_exists_does_not_count_as_solved(answered):
    case, right = answered
    assert integrals.judge(case, replace(right, mle=np.array([np.nan]))) == Outcome.REFUSED
