"""Graphs that PyTensor builds or evaluates in unusual ways."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.sparse
import pytensor.tensor as pt
import pytest
from oracle import build, identity_gap
from pymc.model.transform.optimization import freeze_dims_and_data
from scipy import sparse

import bayes_lecture as bl
from bayes_lecture.model.graph import operations

X, Y = np.array([[1.0, 0], [0, 2], [3, 0], [1, 1]]), np.array([0.9, 2.4, 2.8, 2.0])
MEAN = np.linalg.solve(X.T @ X + np.eye(2), X.T @ Y)

DESIGNS = {
    "sparse dot": lambda b: pytensor.sparse.dot(sparse.csr_matrix(X), b),
    "sparse on the right": lambda b: pytensor.sparse.dot(b, pytensor.sparse.as_sparse(sparse.csr_matrix(X)).T),
    "sparse data": lambda b: pytensor.sparse.structured_dot(pm.Data("X", sparse.csc_matrix(X)), b[:, None])[:, 0],
    "unused sparse data": lambda b: pm.Data("unused", sparse.eye(10**6, format="csr")).name and X @ b,
    "ifelse": lambda b: pytensor.ifelse(pm.Data("flag", 1.0) > 0, X @ b, 2 * X @ b),
    "ifelse of two": lambda b: pytensor.ifelse(pm.Data("flag", 1.0) > 0, [X, X], [2 * X, X])[0] @ b,
    "crossed clip": lambda b: X @ b * pt.clip(pm.Data("x", 0.0), 1, -1),
}


@pytest.mark.parametrize("design", DESIGNS.values(), ids=DESIGNS)
def test_a_regression_by_another_route(design):
    exact = bl.solve(build(lambda: pm.Normal("y", design(pm.Normal("b", shape=2)), 1, observed=Y)))
    assert exact.method == "conjugate"
    np.testing.assert_allclose(exact["b"].mean(), MEAN)
    assert bl.check(exact, exact.draw(500, random_seed=0))


def test_a_frozen_model():
    with pm.Model(coords={"term": ["a", "b"]}) as model:
        pm.Normal("y", pm.Data("X", X) @ pm.Normal("b", dims="term"), 1, observed=pm.Data("seen", Y))
    exact = bl.solve(freeze_dims_and_data(model))
    np.testing.assert_allclose(exact["b"].mean(), MEAN)
    assert bl.check(exact, exact.draw(500, random_seed=0))


def test_an_ifelse_on_an_unknown():
    def body():
        b = pm.Normal("b")
        pm.Normal("y", pytensor.ifelse(b > 0, b * X[:, 0], b * X[:, 1]), 1, observed=Y)

    assert identity_gap(build(body)) < 1e-8


def test_an_op_that_cannot_run_is_refused_by_name():
    class Opaque(pt.Op):
        itypes = otypes = (pt.dscalar,)

        def perform(self, node, inputs, outputs):
            raise NotImplementedError

    with pytest.raises(bl.NoExactSolution, match="Opaque"):
        bl.solve(build(lambda: pm.Normal("y", Opaque()(pm.Normal("b")), 1, observed=Y)))


@pytest.mark.parametrize("lower", [True, False])
def test_a_triangular_solve_reads_one_triangle_and_is_nan_only_where_singular(lower):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 3)), np.arange(3.0)
    a[1, 1, 1] = 0
    with np.errstate(all="ignore"):
        solved, singular = operations.solve_triangular(lower, 1, a, b)
    np.testing.assert_allclose((np.tril if lower else np.triu)(a[0]) @ solved, b, atol=1e-12)
    assert np.isnan(singular).all()


@pytest.mark.parametrize("assume_a", ["gen", "sym", "pos"])
def test_a_solve_is_nan_only_where_singular(assume_a):
    a, b = np.array([np.zeros((2, 2)), [[2, 1], [1, 3]]]), np.array([1.0, 4])
    node = pt.linalg.solve(pt.dtensor3(), pt.dvector(), assume_a=assume_a, b_ndim=1).owner
    singular, solved = operations.perform(node, 0, a, b[None])
    np.testing.assert_allclose(a[1] @ solved, b)
    np.testing.assert_array_equal(singular, [np.nan, np.nan], strict=True)
