"""The negative controls of `draws_derived`."""

import numpy as np
import pytest

import bayes_lecture as bl
from oracles import draws, draws_derived, draws_models


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    case = draws_models.probabilities(rng, tame=True)
    return draws.Trial(case, bl.solve(case.model), rng)


@pytest.fixture
def gap(trial):
    p, sample = trial.case.model["p"], trial.draws["p"].values
    distribution, sample = trial.exact[p[1] - p[0]], sample[:, 1] - sample[:, 0]
    draws_derived.check_function(trial, "gap", distribution, sample)
    return distribution, sample


def test_a_function_of_draws_that_are_slightly_off_is_caught(trial, gap):
    distribution, sample = gap
    with pytest.raises(AssertionError, match="the quantiles of gap"):
        draws_derived.check_function(trial, "gap", distribution, sample + 0.08 * sample.std())


@pytest.mark.parametrize(("method", "message"), [("mean", "the mean of"), ("std", "the sd of")])
def test_a_moment_that_is_off_is_caught(trial, gap, monkeypatch, method, message):
    distribution, sample = gap
    wrong = getattr(distribution, method)() - 0.15 * distribution.std()
    monkeypatch.setattr(type(distribution), method, lambda _: wrong)
    with pytest.raises(AssertionError, match=message):
        draws_derived.check_function(trial, "gap", distribution, sample)


@pytest.mark.parametrize("column", ["difference", "lift_upper", "probability_greater", "probability_in_rope"])
def test_a_contrast_that_is_off_is_caught(trial, monkeypatch, column):
    right = bl.Solution.contrast
    draws_derived.check_contrast(trial, "p", trial.draws["p"], 0)

    def wrong(*arguments, **keywords):
        table = right(*arguments, **keywords)
        table[column] += 0.1
        return table

    monkeypatch.setattr(bl.Solution, "contrast", wrong)
    with pytest.raises(AssertionError, match=column.removesuffix("_upper")):
        draws_derived.check_contrast(trial, "p", trial.draws["p"], 0)


def test_a_ranking_for_the_wrong_end_is_caught(trial):
    draws_derived.check_smallest(trial, "p", trial.draws["p"].values)
    with pytest.raises(AssertionError, match="is smallest"):
        draws_derived.check_smallest(trial, "p", -trial.draws["p"].values)


def test_a_frame_with_the_wrong_labels_is_caught(trial):
    sample = trial.draws["p"]
    draws_derived.check_frame(trial, "p", sample)
    with pytest.raises(AssertionError, match="the frame of p"):
        draws_derived.check_frame(trial, "p", sample.assign_coords(arm=np.roll(sample["arm"].values, 1)))
