"""A new group equals a model that had it from the start, or is refused with the cause."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin

ARMS = ["control", "control", "high", "high", "aspirin", "aspirin", "control", "control"]
Y = np.array([0, 0.1, 5, 5.2, 5, 5, 0, 0])


def solved(mean, labels=("control", "high"), rows=4):
    """`mean` makes each row's mean from an effect a for each arm, a shared b and the index i."""
    with pm.Model(coords={"arm": labels}) as model:
        i = pm.Data("i", np.array([labels.index(arm) for arm in ARMS[:rows]]))
        pm.Normal("y", mean(pm.Normal("a", 0, 0.1, dims="arm"), pm.Normal("b", 0, 5), i), 1, observed=Y[:rows])
    return bl.solve(model)


def reporting(quantity):
    def mean(a, b, i):
        pm.Deterministic("quantity", quantity(a))
        return a[i] + b

    return mean


def arms():
    return pm.modelcontext(None).dim_lengths["arm"]


SORTED, APPENDED = ("aspirin", "control", "high"), ("control", "high", "aspirin")
ACCEPTED = {
    "a lookup": (lambda a, b, i: a[i] + b, SORTED),
    "a lookup after a sum": (lambda a, b, i: (2 * a + b)[i], SORTED),
    "a prior as long as another": (lambda a, b, i: pm.Normal("c", a + pt.ones_like(a), dims="arm")[i] + b, SORTED),
    "ones for each row": (lambda a, b, i: a[i] + b * pt.ones_like(i), SORTED),
    "a stack of effects": (lambda a, b, i: pt.stack([a, pm.Normal("c", dims="arm")])[:, i].sum(axis=0) + b, SORTED),
    "a baseline by position": (lambda a, b, i: a[i] - a[0] + b, APPENDED),
    "the mean effect": (reporting(lambda a: a.mean()), SORTED),
    "centred effects": (reporting(lambda a: a - a.mean()), SORTED),
    "every pair": (reporting(lambda a: a[:, None] - 2 * a[None, :]), SORTED),
    "a lift": (reporting(lambda a: a[1] - a[0]), APPENDED),
    "every lift": (reporting(lambda a: a[1:] - a[0]), APPENDED),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_a_new_group_equals_a_model_that_had_it(name):
    mean, order = ACCEPTED[name]
    updated, whole = solved(mean).update(arm=ARMS[4:], y=Y[4:]), solved(mean, order, rows=8)
    assert tuple(updated["a"].coords["arm"]) == order
    assert updated.log_evidence == pytest.approx(whole.log_evidence)
    for unknown in ["a", "b", *(["quantity"] if mean.__qualname__.startswith("reporting") else [])]:
        np.testing.assert_allclose(updated[unknown].mean(), whole[unknown].mean(), atol=1e-12)


def with_scalar(make):
    return lambda a, b, i: a[i] + b + make(a, i).sum()


REFUSED = {
    "an index as a switch": (lambda a, b, i: a[i] + b * (i > 0), "i is also used as a number"),
    "an index as a dose": (lambda a, b, i: a[i] + b * i, "i is also used as a number"),
    "the arm before": (lambda a, b, i: a[i] + a[i - 1], "position that is computed"),
    "a known array": (lambda a, b, i: a[i] + b * pt.as_tensor([0.0, 1.0])[i], "no place for a new group"),
    "an unknown without the dimension": (lambda a, b, i: a[i] + pm.Normal("c", shape=2)[i], "no place"),
    "a value for each arm": (lambda a, b, i: (a * np.array([1.0, 2.0]))[i], "a value for each"),
    "ones for each arm": (lambda a, b, i: (a + pt.ones(2))[i], "a value for each"),
    "centred effects": (lambda a, b, i: (a - a.mean())[i] + b, "depend on all the groups"),
    "a total": (lambda a, b, i: a[i] + a.sum(), "depend on all the groups"),
    "the number of arms": (lambda a, b, i: a[i] / a.shape[0], "depend on all the groups"),
    "the dimension's length": (lambda a, b, i: a[i] / arms(), "length of arm"),
    "the last arm": (lambda a, b, i: a[i] - a[-1], "counted from the end"),
    "a prior from the length": (lambda a, b, i: pm.Normal("c", 0, 1 / arms(), dims="arm")[i], "length of arm"),
    "a prior from the number": (lambda a, b, i: pm.Normal("c", 0, a.shape[0], dims="arm")[i], "one scalar prior"),
    "a prior of a fixed length": (lambda a, b, i: pm.Normal("c", pt.zeros(2), dims="arm")[i], "one scalar prior"),
    "a prior from one arm": (lambda a, b, i: pm.Normal("c", a[0], dims="arm")[i], "one scalar prior"),
    "another unknown's shape": (with_scalar(lambda a, i: pm.Normal("c", shape=a.shape)), "c depends on the groups"),
    "another unknown's prior": (with_scalar(lambda a, i: pm.Normal("c", 0, arms())), "c depends on the groups"),
    "the best position": (reporting(pt.argmax), "matters to"),
    "neighbours' differences": (reporting(lambda a: a[1:] - a[:-1]), "counted from the end"),
    "a contrast": (reporting(lambda a: a @ np.array([1.0, -1.0])), "a value for each"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_group_that_changes_the_model_is_refused(name):
    mean, cause = REFUSED[name]
    exact = solved(mean)
    for ask in (exact.update, exact.score):
        with pytest.raises(ValueError, match=f"'aspirin' is not a label of arm, and cannot be added.*{cause}"):
            ask(arm=ARMS[4:], y=Y[4:])
    with pytest.raises(ValueError, match=cause):
        exact.predictive("y", arm="aspirin")


def test_an_index_may_be_a_number_too_while_no_group_is_new():
    updated = solved(REFUSED["an index as a switch"][0]).update(arm=["high", "control"], y=[4.0, 1.0])
    high = np.array([0, 0, 1, 1, 1, 0])
    design = np.column_stack([1 - high, high, high])
    precision = np.diag([100, 100, 1 / 25]) + design.T @ design
    assert updated["b"].mean() == pytest.approx(np.linalg.solve(precision, design.T @ [*Y[:4], 4, 1])[2])


def test_an_index_into_two_orders_of_the_labels_takes_only_positions():
    with pm.Model(coords={"home": ["x", "z"], "away": ["z", "x"]}) as model:
        i = pm.Data("i", [0])
        pm.Normal("y", pm.Normal("a", dims="home")[i] - pm.Normal("b", dims="away")[i], 1, observed=[0.0])
    exact = bl.solve(model)
    assert exact.update(i=1, y=3.0)["a"].mean() == pytest.approx([0, 1])
    with pytest.raises(ValueError, match="a position from 0 to 1"):
        exact.update(i="z", y=3.0)


def test_an_index_that_is_stored_as_floats():
    with pm.Model(coords={"g": ["m", "z"]}) as model:
        rate = pm.Gamma("rate", 1, 1, dims="g")
        pm.Poisson("y", rate[pm.Data("i", [1.0]).astype(int)], observed=[4])
    assert list(bl.solve(model).update(g="a", y=2)["rate"].alpha) == [3, 1, 5]


def test_draws_keep_the_models_own_groups_in_their_positions():
    model = coin.model([1] * 20 + [0] * 20, by=["B"] * 20 + ["C"] * 20)
    exact = bl.solve(model).update(y=[0] * 20, group=["A"] * 20)
    assert list(exact["theta"].coords["group"]) == ["A", "B", "C"]
    draws = exact.draw(200, chains=1, random_seed=0)
    theta = draws["posterior"]["theta"].mean(("chain", "draw"))
    assert list(theta["group"]) == ["B", "C", "A"]
    np.testing.assert_allclose(theta, [21 / 22, 1 / 22, 1 / 22], atol=0.02)

    settings = {"progressbar": False, "random_seed": 0, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    y = pm.sample_posterior_predictive(draws, model, **settings)["posterior_predictive"]["y"].to_numpy()
    np.testing.assert_allclose([y[..., :20].mean(), y[..., 20:].mean()], [21 / 22, 1 / 22], atol=0.03)


def test_deterministics_in_those_draws_follow_the_same_order():
    def mean(a, b, i):
        pm.Deterministic("doubled", 2 * a, dims="arm")
        return pm.Deterministic("mu", a[i])

    draws = solved(mean).update(arm=ARMS[4:], y=Y[4:]).draw(5, random_seed=0)["posterior"]
    np.testing.assert_array_equal(draws["doubled"], 2 * draws["a"])
    np.testing.assert_array_equal(draws["mu"], draws["a"].sel(arm=ARMS[:4]))
