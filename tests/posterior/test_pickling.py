import copy
import pickle

import numpy as np
import pymc as pm
import pytest

import bayes_lecture as bl


def quadrature():
    pm.Normal("y", pm.Normal("x", 0, 5, shape=3), pm.HalfNormal("s"), observed=[1.0, 2, 4])


def polygon():
    s = pm.Uniform("s", 1, 2)
    pm.Normal("y", pm.Uniform("x", 0, s, shape=1), 1, observed=[1.0])


def cubature():
    pm.StudentT("y", 5, mu=pm.Normal("x", shape=2), sigma=pm.LogNormal("s", 0, 0.3), observed=[[1.0, 2], [0, 1]])


def with_states():
    pm.Normal("y", pm.Normal("x", shape=1) * pm.Bernoulli("on", 0.5), pm.HalfNormal("s"), observed=[1.0, 2])


@pytest.mark.parametrize("declare", [quadrature, polygon, cubature, with_states])
def test_numerical_distributions_can_be_pickled_and_copied(declare):
    with pm.Model() as model:
        declare()
        pm.Deterministic("function", pm.math.log(pm.math.sigmoid(model["s"])) + 1.5)
    exact = bl.solve(model)
    for found in (exact["x"], exact["s"], exact[model["s"] ** 2], exact["function"]):
        # The copy computes this for itself, and then there is something to carry along.
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).cdf(1.2), found.cdf(1.2))
        mean = found.mean()
        for other in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
            np.testing.assert_array_equal(other.mean(), mean)
