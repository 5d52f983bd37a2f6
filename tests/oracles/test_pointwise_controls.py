"""Negative controls for what `pointwise` adds to the other oracles."""

import numpy as np
import pytest

import bayes_lecture as bl
from bayes_lecture.solution import arviz_groups, grids, loo, row_scores
from oracles import draws, draws_models, splitting
from oracles.pointwise import check_groups


def skewed(monkeypatch, owner, name, change):
    original = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: change(original(*given)))


@pytest.mark.parametrize(
    ("owner", "name", "message"),
    [(row_scores, "of_table", "score of one row"), (loo, "given_the_others", "the others")],
)
def test_rows_in_the_wrong_order_are_caught(monkeypatch, owner, name, message):
    skewed(monkeypatch, owner, name, lambda x: np.roll(x, 1))
    with pytest.raises(AssertionError, match=message):
        list(map(splitting.examine, range(50)))


@pytest.mark.parametrize(
    ("owner", "name", "change", "message"),
    [
        (grids, "log_density", lambda x: np.flip(x), "logp on a grid"),
        (grids, "log_likelihood", lambda x: x + 0.01, "log_likelihood"),
        (arviz_groups, "log_densities", lambda x: x * 1.001, "the group log_likelihood"),
        (arviz_groups, "_prior_draws", lambda x: {name: 2 * own for name, own in x.items()}, "the prior of"),
        (arviz_groups.OtherGroups, "_predictive", lambda x: x + 1, "the posterior predictive"),
    ],
)
def test_a_grid_or_a_group_that_is_off_is_caught(monkeypatch, owner, name, change, message):
    rng = np.random.default_rng(0)
    case = draws_models.linear(rng, "conjugate", "known", tame=True)
    trial = draws.Trial(case, bl.solve(case.model), rng)
    check_groups(trial)
    skewed(monkeypatch, owner, name, change)
    with pytest.raises(AssertionError, match=message):
        check_groups(trial)
