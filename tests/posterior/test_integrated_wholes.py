"""Probability vectors and matrices that are integrated. A Potential hides each conjugate pair."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

import bayes_lecture as bl

SCALE = np.array([[1, 0.3], [0.3, 3]])


@pytest.fixture(scope="module", params=[[2, 6], [2, 3, 7], [[2, 3, 7], [9, 4, 2]]], ids=["line", "polygon", "cubature"])
def dice(request):
    after = np.array(request.param, float)
    with pm.Model():
        p = pm.Dirichlet("p", after - 1)
        pm.Deterministic("last", p[..., -1])
        pm.Potential("counts", 2 * pt.log(pt.sqrt(p).prod()))
        return bl.solve(), p, after


@pytest.fixture(scope="module")
def matrix():
    with pm.Model():
        w = pm.Wishart("w", nu=12, V=SCALE)
        pm.Potential("rows", pt.log(w[0, 0] * w[1, 1] - w[0, 1] * w[1, 0]))
        return bl.solve(), w, stats.wishart(14, SCALE)


def test_each_element_of_a_probability_vector_has_its_own_marginal(dice):
    exact, p, after = dice
    means = after / after.sum(axis=-1, keepdims=True)
    assert exact.method != "conjugate"
    assert exact["last"].mean() == pytest.approx(means[..., -1], abs=1e-3)
    assert exact[p[::-1]].mean() == pytest.approx(means[::-1], abs=1e-3)
    assert exact[p.T].mean() == pytest.approx(means.T, abs=1e-3)


def test_probabilities_that_do_not_sum_to_one_have_no_density(dice):
    exact, _, after = dice
    means = after / after.sum(axis=-1, keepdims=True)
    right = sum(map(stats.dirichlet.logpdf, np.atleast_2d(means), np.atleast_2d(after)))
    assert exact.logp({"p": np.stack([means, 0.9 * means])}) == pytest.approx([right, -np.inf], abs=0.005)


def test_each_element_of_a_matrix_has_its_own_marginal(matrix):
    exact, w, right = matrix
    assert exact.method == "cubature"
    assert exact[w[1]].mean() == pytest.approx(right.mean()[1], abs=0.005 * right.var()[1].min() ** 0.5)


def test_the_inverse_of_a_matrix_is_not_the_matrix(matrix):
    exact, w, _ = matrix
    diagonal = stats.invgamma(13 / 2, scale=np.diag(np.linalg.inv(SCALE)) / 2)
    below = exact[pt.linalg.inv(w)].cdf(np.diag(diagonal.median()))
    assert np.diag(below) == pytest.approx(0.5, abs=0.005)


def test_a_lopsided_matrix_has_no_density(matrix):
    exact, _, right = matrix
    points = np.stack([right.mean(), np.tril(right.mean())])
    assert exact.logp({"w": points}) == pytest.approx([right.logpdf(right.mean()), -np.inf], abs=0.005)


@pytest.mark.parametrize("right", [np.array([1.0, 4]), np.array([[1.0, 2, 3], [4, 5, 6]])], ids=["vector", "matrix"])
def test_a_system_that_is_singular_at_the_prior_mean_keeps_its_shape(right):
    centre = np.array([[2, 1], [-1, 3.0]])
    with pm.Model():
        a = pm.Normal("a", shape=(2, 2))
        pm.Logistic("y", a, 0.1, observed=centre)
        exact = bl.solve()
    draws = np.linalg.solve(exact.draw().posterior["a"].values.reshape(-1, 2, 2), right)
    below = exact[pt.linalg.solve(a, right)[1]].cdf(np.median(draws[:, 1], axis=0))
    assert np.shape(below) == right[1].shape
    assert below == pytest.approx(0.5, abs=0.03)
