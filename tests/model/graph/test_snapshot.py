"""A solution stays as it is, whatever happens to the arrays that its model was written with."""

import tracemalloc

import numpy as np
import pymc as pm
import pytensor
import pytest
from oracle import build, identity_gap

import bayes_lecture as bl
from bayes_lecture.models import dice

X, Y = np.array([1.0, 2, 3]), np.array([0.9, 2.4, 2.8])


def test_a_prior_that_is_changed_in_place():
    alpha = np.ones(3)
    exact = bl.solve(dice.model([0, 1, 2, 2], alpha=alpha))
    alpha += [1, 1, 2]
    np.testing.assert_array_equal(exact.update(y=[0])["theta"].a, [3, 2, 3])


HOLDERS = {
    "constant": lambda x: x,
    "shared": lambda x: pytensor.shared(x, borrow=True),
    "borrowed data": lambda x: pm.Data("x", x, borrow=True),
}
LIKELIHOODS = {
    "conjugate": lambda mu: pm.Normal("y", mu, 1, observed=Y),
    "kept rows": lambda mu: pm.Laplace("y", mu, 1, observed=Y),
    "compound": lambda mu: pm.Censored("y", pm.Normal.dist(mu), upper=2.8, observed=Y),
}


@pytest.mark.parametrize("likelihood", LIKELIHOODS.values(), ids=LIKELIHOODS)
@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_a_predictor_that_is_changed_in_place(hold, likelihood):
    def model(x):
        with pm.Model() as model:
            likelihood(pm.Deterministic("mu", pm.Normal("b") * hold(x)))
        return model

    x = X.copy()
    exact = bl.solve(model(x))
    x *= 10
    assert identity_gap(model(X), exact) < 1e-8
    assert identity_gap(model(x), exact) > 1
    np.testing.assert_allclose(exact["mu"].mean(), exact["b"].mean() * X, rtol=1e-6)
    assert bl.check(exact, exact.draw(500, random_seed=0))


def test_a_long_predictor_is_not_copied_and_a_change_to_it_is_refused():
    x = np.linspace(0, 1, 2_000_000)
    model = build(lambda: pm.Normal("y", pm.Normal("b") * x, 1, observed=x))
    tracemalloc.start()
    exact = bl.solve(model)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < x.nbytes / 10
    mean = (x @ x) / (x @ x + 1)
    x[[5, 6]] = x[[6, 5]]
    assert exact["b"].mean() == pytest.approx(mean, rel=1e-12)
    with pytest.raises(ValueError, match="changed after solve"):
        exact.plot_predictive()
