"""Functions of the elements of a probability vector."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_lecture as bl

ELEMENTS = stats.beta([3, 2, 4], [6, 7, 5])


def solved(function):
    with pm.Model() as model:
        p = pm.Dirichlet("p", [1.0, 2.0, 3.0])
        pm.Categorical("y", p, observed=[0, 0, 2])
        pm.Deterministic("derived", function(p))
    return bl.solve(model)["derived"]


@pytest.mark.parametrize(
    "function", [lambda p: p**2, np.log, lambda p: 100 * p[2] - 5, lambda p: np.sqrt(p[::-1])], ids=range(4)
)
def test_an_increasing_function_carries_the_quantiles_along(function):
    np.testing.assert_allclose(solved(function).ppf(0.2), function(ELEMENTS.ppf(0.2)))
