import numpy as np
import pymc as pm
import pytest
from oracle import build

import bayes_lecture as bl
from oracles import assert_sound, splitting, splitting_routes
from oracles.refusals import Refused, ask

CONTROL_SEEDS = range(40)


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_rows_in_parts_equal_rows_at_once(first):
    assert_sound(splitting, range(first, first + 50))


def test_a_score_that_is_off_by_a_millionth_is_caught(monkeypatch):
    score = bl.Solution.score
    monkeypatch.setattr(bl.Solution, "score", lambda *given, **data: score(*given, **data) * (1 + 1e-6))
    with pytest.raises(AssertionError, match="the score is"):
        assert_sound(splitting, CONTROL_SEEDS)


@pytest.mark.parametrize(("method", "message"), [("update", "the (mean|sd) of"), ("predictive", "predictive density")])
def test_an_input_that_is_read_slightly_wrong_is_caught(monkeypatch, method, message):
    original = getattr(bl.Solution, method)

    def misread(*given, **data):
        return original(*given, **{key: x * 1.0001 if key == "w" else x for key, x in data.items()})

    monkeypatch.setattr(bl.Solution, method, misread)
    with pytest.raises(AssertionError, match=message):
        assert_sound(splitting, CONTROL_SEEDS)


def test_stored_state_that_forgets_a_day_is_caught(monkeypatch):
    monkeypatch.setattr(splitting, "fit", lambda model, file, options, _: splitting_routes.fit(model, file, options))
    with pytest.raises(AssertionError, match="should be"):
        assert_sound(splitting, CONTROL_SEEDS)


def test_refusing_every_update_is_caught(monkeypatch):
    monkeypatch.setattr(bl.Solution, "update", lambda exact, *_, **__: exact.predictive("no such variable"))
    with pytest.raises(Refused):
        assert_sound(splitting, CONTROL_SEEDS)


def test_only_the_librarys_own_error_is_a_refusal():
    with pytest.raises(Refused, match="y"):
        ask(bl.solve, build(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[2])))
    with pytest.raises(ValueError, match="broadcast"):
        ask(np.add, np.ones(2), np.ones(3))
