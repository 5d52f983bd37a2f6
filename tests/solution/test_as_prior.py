"""Yesterday's posterior as today's prior. That it equals `update` for every family is shown by an oracle."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from oracle import build, log_joint

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian, multivariate_gaussian, regression

X = pd.DataFrame({"dose": [0.0, 1, 2, 3, 4, 5]})
Y = [1.1, 2.9, 5.2, 6.8, 9.1, 10.7]


@pytest.mark.parametrize(
    "model",
    [
        lambda: regression.model(X, Y),
        lambda: regression.model(X, Y, kappa0=1, alpha0=2, beta0=1, by=list("BBBAAA")),
        lambda: gaussian.model(Y, by=list("BBBAAA")),
        multivariate_gaussian.example,
        lambda: multivariate_gaussian.model(X.assign(y=Y), kappa0=1, nu0=2.5, V0=1, by=list("AABBCC")),
    ],
)
def test_pymcs_density_of_the_prior_is_the_posterior(model):
    exact = bl.solve(model())
    density = log_joint(build(exact.as_prior))
    draws = exact.draw(3, 1, random_seed=0).posterior
    for point in ({name: draws[name].values[0, i] for name in exact} for i in range(3)):
        assert density(point) == pytest.approx(exact.logp(point), abs=1e-9)


def test_labels_come_along_and_must_not_be_contradicted():
    exact = bl.solve(coin.model([1, 0], by=["B", "C"])).update(y=[1], by=["A"])
    assert build(exact.as_prior).coords["group"] == ("A", "B", "C")
    assert bl.solve(build(exact.as_prior, group=["A", "B", "C"]))["theta"].alpha.tolist() == [2, 2, 1]
    with pytest.raises(ValueError, match="labels or their order"):
        build(exact.as_prior, group=["B", "C", "A"])


def test_a_new_group_has_no_prior_there():
    with pm.Model():
        theta = bl.solve(coin.model([1, 1], by=["A", "A"])).as_prior()["theta"]
        pm.Bernoulli("y", theta[pm.Data("by", [0, 0])], observed=[1, 0])
        exact = bl.solve()
    with pytest.raises(ValueError, match="cannot be added"):
        exact.predictive("y", by="B")


def test_many_groups_need_no_large_matrix():
    with pm.Model():
        level = pm.Normal("level", pm.Normal("mu", 0, 5), 1, shape=300)
        pm.Normal("y", level, 1, observed=np.arange(300.0))
        exact = bl.solve()
    again = bl.solve(model := build(exact.as_prior))
    assert model["level"].owner.op.name == "normal"
    np.testing.assert_allclose(again["level"].std(), exact["level"].std(), rtol=1e-10)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (lambda: coin.model([1], 0, 0), bl.ImproperPosterior, "1 failure"),
        (lambda: coin.model([1, 0], by=["A", "B"], pooled=True), bl.NoExactSolution, "overall, strength, theta"),
        (lambda: regression.model(X + 1e7, Y), bl.NoExactSolution, "Centre the covariates"),
    ],
)
def test_what_cannot_be_declared_leaves_the_model_empty(model, error, message):
    exact = bl.solve(model())
    with pm.Model() as new, pytest.raises(error, match=message):
        exact.as_prior()
    assert not new.named_vars


def test_it_needs_a_model():
    with pytest.raises(ValueError, match="inside a `with"):
        bl.solve(coin.example()).as_prior()


def test_wisharts_of_unequal_degrees_are_refused_before_anything_is_declared():
    exact = bl.solve(multivariate_gaussian.model(X.assign(y=Y), kappa0=1, nu0=2.5, V0=1, by=list("AABBBC")))
    with pm.Model() as model, pytest.raises(bl.NoExactSolution, match="only one nu"):
        exact.as_prior()
    assert not model.named_vars
