import re

import numpy as np
import pymc as pm
import pytest
from oracle import build

import bayes_lecture as bl
from oracles import assert_sound, splitting, splitting_routes
from oracles.refusals import Refused, ask


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_rows_in_parts_equal_rows_at_once(first):
    assert_sound(splitting, range(first, first + 50))


def assert_caught(message, owner, name, faulty):
    """Some case passes as the library is, and fails with this message once `faulty` stands in for a part of it."""
    for seed in range(100):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(owner, name, faulty)
            complaint = complaint_about(seed)
        if re.search(message, complaint) and not complaint_about(seed):
            return
    pytest.fail(f"no case noticed the fault in {name}")


def complaint_about(seed):
    try:
        splitting.examine(seed)
    except (AssertionError, Refused) as fault:
        return str(fault)
    return ""


def test_a_score_that_is_off_by_a_millionth_is_caught():
    score = bl.Solution.score
    assert_caught("the score is", bl.Solution, "score", lambda *given, **data: score(*given, **data) * (1 + 1e-6))


@pytest.mark.parametrize(("method", "message"), [("update", "the (mean|sd) of"), ("predictive", "predictive density")])
def test_an_input_that_is_read_slightly_wrong_is_caught(method, message):
    original = getattr(bl.Solution, method)

    def misread(*given, **data):
        return original(*given, **{key: x * 1.0001 if key == "w" else x for key, x in data.items()})

    assert_caught(message, bl.Solution, method, misread)


def test_stored_state_that_forgets_a_day_is_caught():
    def forgetful(model, file, options, state):
        return splitting_routes.fit(model, file, options)

    assert_caught("should be", splitting, "fit", forgetful)


def test_a_load_that_gives_only_the_models_own_rows_is_caught():
    assert_caught("should be", bl, "load", lambda path, model: bl.solve(model))


def test_refusing_every_update_is_caught():
    assert_caught("nothing", bl.Solution, "update", lambda exact, *_, **__: exact.predictive("nothing"))


def test_only_the_librarys_own_error_is_a_refusal():
    with pytest.raises(Refused, match="y"):
        ask(bl.solve, build(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[2])))
    with pytest.raises(ValueError, match="broadcast"):
        ask(np.add, np.ones(2), np.ones(3))
