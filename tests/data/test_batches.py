"""How the rows fall into batches changes nothing, even where one batch alone has a simpler form."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayes_lecture as bl


@pytest.mark.parametrize("own", [0, 1])
def test_two_indexes_that_agree_in_one_batch(own):
    home, away, y = np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([0.5, 1.0, -2.0])
    with pm.Model() as model:
        skill = pm.Normal("skill", shape=2)
        pm.Normal("y", skill[pm.Data("home", home[:own])] - skill[pm.Data("away", away[:own])], 1, observed=y[:own])
    exact = bl.solve(model).update(home=home[own:], away=away[own:], y=y[own:])
    design = np.eye(2)[home] - np.eye(2)[away]
    np.testing.assert_allclose(exact["skill"].mean(), np.linalg.solve(np.eye(2) + design.T @ design, design.T @ y))
    assert exact.statistics["y"]["rows"].sum() == 3


def test_a_regression_by_group_that_starts_with_no_rows():
    with pm.Model(coords={"g": ["a", "b"]}) as model:
        mu = pm.Normal("v", dims="g")[pm.Data("i", np.zeros(0, int))] + pm.Normal("c") * pm.Data("x", np.zeros(0))
        pm.Normal("y", mu, 1, observed=np.zeros(0))
    exact = bl.solve(model).update(g=["a", "b"], x=[1, 2], y=[0, 1])
    design = np.array([[1, 0, 1], [0, 1, 2]])
    assert exact["c"].mean() == pytest.approx(np.linalg.solve(np.eye(3) + design.T @ design, design.T @ [0, 1])[2])


def test_a_switch_that_starts_with_no_rows():
    with pm.Model() as model:
        p = pm.Beta("p", 1, 1, shape=2)[pm.Data("i", np.zeros(0, int))]
        pm.Bernoulli("y", pt.where(pm.Data("x", np.zeros(0)) > 0, p, 1 - p), observed=np.zeros(0))
    assert list(bl.solve(model).update(i=[0, 0, 1], x=[1, -1, -1], y=[1, 0, 1])["p"].alpha) == [3, 1]


@pytest.mark.parametrize("batches", [([0], [1, 2]), ([1, 2], [0]), ([0], [1], [2])])
def test_a_link_that_is_conjugate_for_one_row_only(batches):
    x, y = np.array([1, 0.5, 2]), np.array([4, 1, 3])
    first, *later = batches
    with pm.Model() as model:
        pm.Poisson("y", pt.exp(pm.Normal("b") * pm.Data("x", x[first])), observed=y[first])
    exact = bl.solve(model)
    for rows in later:
        exact = exact.update(x=x[rows], y=y[rows])
    b = np.linspace(-4, 4, 2001)
    density = stats.norm.pdf(b) * stats.poisson.pmf(y, np.exp(np.outer(b, x))).prod(axis=1)
    assert exact["b"].mean() == pytest.approx(np.average(b, weights=density), abs=1e-6)
    assert exact.log_evidence == pytest.approx(np.log(np.trapezoid(density, b)), abs=1e-6)
