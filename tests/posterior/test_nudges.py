"""A quantity that is constant but for rounding has no cdf, floor or comparison at that constant."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest

import bayes_lecture as bl

with pm.Model() as model:
    w = pm.Dirichlet("w", np.array([1.0, 2, 3]))
    b = pm.Normal("b", 0, 1, shape=3)


@pytest.fixture(scope="module")
def exact():
    return bl.solve(model)


@pytest.mark.parametrize(
    ("quantity", "value"), [(w.sum(), 1), ((b - b.mean()).sum(), 0), (pt.sin(b[0]) ** 2 + pt.cos(b[0]) ** 2, 1)]
)
def test_the_cdf_of_a_constant_is_refused_only_at_that_constant(exact, quantity, value):
    constant = exact[quantity]
    assert constant.cdf([value - 1e-9, value + 1e-9]) == pytest.approx([0, 1])
    with pytest.raises(bl.NoExactSolution, match="closer together"):
        constant.cdf(value)


@pytest.mark.parametrize("quantity", [pt.floor(w.sum()), pt.special.softmax(b).sum() >= 1])
def test_a_step_that_rounding_decides_is_refused(exact, quantity):
    with pytest.raises(bl.NoExactSolution, match="closer together"):
        exact[quantity]


def test_real_ties_and_harmless_constants_are_kept(exact):
    assert exact[b.max() - b[0]].cdf(0) == pytest.approx(1 / 3, abs=0.005)
    assert exact[w[0] / w.sum() > 0.5].p == pytest.approx(0.5**5, abs=0.005)
