import numpy as np
import pytest

import bayes_lecture as bl
from oracles import assert_sound, draws, draws_models
from oracles.draws_bounds import FALSE_ALARM, MOST_COMPARISONS, Judge


@pytest.mark.parametrize("first", [0, 25])
def test_every_answer_agrees_with_draws(first):
    assert_sound(draws, range(first, first + 25))


def test_a_correct_library_fails_under_one_audit_in_a_hundred():
    assert 2000 * MOST_COMPARISONS * FALSE_ALARM < 0.01


def test_a_case_cannot_make_more_comparisons_than_that_allows_for():
    with pytest.raises(AssertionError, match="more comparisons"):
        Judge().frequency("heads", np.full(MOST_COMPARISONS + 1, 5), 10, 0.5, 0)


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    case = draws_models.linear(rng, "conjugate", "known", tame=True)
    return draws.Trial(case, bl.solve(case.model), rng)


@pytest.mark.parametrize(("shift", "stretch"), [(0.08, 1), (0, 1.08)])
def test_draws_that_are_slightly_off_are_caught(trial, shift, stretch):
    marginal, sample = trial.exact["slope"], trial.draws["slope"].values
    trial.check_distribution("slope", marginal, sample)
    moved = marginal.mean() + stretch * (sample - marginal.mean()) + shift * marginal.std()
    with pytest.raises(AssertionError, match="the cdf of slope"):
        trial.check_distribution("slope", marginal, moved)


def test_an_sd_that_is_two_percent_off_is_caught(trial, monkeypatch):
    marginal = trial.exact["slope"]
    wrong = 1.02 * marginal.std()
    monkeypatch.setattr(type(marginal), "std", lambda _: wrong)
    with pytest.raises(AssertionError, match="the sd of slope"):
        trial.check_distribution("slope", marginal, trial.draws["slope"].values)


def test_draws_that_lose_their_dependence_are_caught(trial):
    sample = {name: trial.rng.permutation(x.values) for name, x in trial.draws.items()}
    predictive = trial.exact.predictive("y", **trial.case.inputs)
    with pytest.raises(AssertionError, match="the cdf of y"):
        trial.check_distribution("y", predictive, trial.case.simulate(sample))


@pytest.mark.parametrize(("column", "message"), [("probability_best", "is best"), ("expected_loss", "loss of")])
def test_a_ranking_that_is_off_is_caught(trial, monkeypatch, column, message):
    arguments = "level", trial.exact["level"], trial.draws["level"].values
    trial.check_ranking(*arguments)
    table = trial.exact.rank("level")
    table[column] += 0.05
    monkeypatch.setattr(bl.Solution, "rank", lambda *_, **__: table)
    with pytest.raises(AssertionError, match=message):
        trial.check_ranking(*arguments)


def test_chains_that_visit_an_event_too_often_are_caught():
    uniforms = np.random.default_rng(0).random((2, 20_000, 1))
    Judge().same_frequency("event", uniforms[0] < 0.5, uniforms[1] < 0.5)
    with pytest.raises(AssertionError, match="event"):
        Judge().same_frequency("event", uniforms[0] < 0.5, uniforms[1] < 0.55)
