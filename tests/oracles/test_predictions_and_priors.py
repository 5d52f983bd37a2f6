"""A slice of the two oracles, and faults that they must catch."""

from dataclasses import replace

import numpy as np
import pytest

import bayes_lecture as bl
from bayes_lecture.data.unreduced import KeptRows
from bayes_lecture.solution.gaussian_chain import GaussianChain
from oracles import assert_sound, draws_predictions, splitting_priors


@pytest.mark.parametrize("seed", [6, 13, 24, 26])
def test_predictions_agree_with_simulated_rows(seed):
    assert_sound(draws_predictions, [seed])


def test_as_prior_equals_update():
    assert_sound(splitting_priors, range(2 * len(splitting_priors.FAMILIES)))


@pytest.mark.parametrize(
    ("fault", "message"), [(lambda y: 1.1 * y, "the cdf"), (lambda y: y + 1e-9 * (y == 0), "the cdf|the atoms")]
)
def test_a_predictive_that_is_off_is_caught(fault, message):
    rng = np.random.default_rng(0)
    case = draws_predictions.compound(rng, "hurdle Gamma", has_intercept=False)
    predictive, sample = draws_predictions.predicted_and_simulated(case, bl.solve(case.model), rng)
    with pytest.raises(AssertionError, match=message):
        draws_predictions.hold_against(predictive, fault(sample))


def test_a_prior_that_loses_its_correlations_is_caught(monkeypatch):
    given = GaussianChain._given
    monkeypatch.setattr(GaussianChain, "_given", lambda *arguments: replace(given(*arguments), slopes={}))
    with pytest.raises(AssertionError, match="later rows score"):
        splitting_priors.examine(splitting_priors.FAMILIES.index(splitting_priors.flat_line))


def test_kept_rows_that_stay_behind_when_their_groups_move_are_caught(monkeypatch):
    def examine():
        splitting_priors.require_same(
            *splitting_priors.with_an_unseen_group("logistic", False, np.random.default_rng(0))
        )

    examine()
    monkeypatch.setattr(KeptRows, "grown", lambda kept, growth: replace(kept, problem=growth.model))
    with pytest.raises(AssertionError, match="the posterior of"):
        examine()
