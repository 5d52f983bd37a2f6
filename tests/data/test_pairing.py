"""Labelled values give the answer that their labels say, or are refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pymc as pm
import pytest
import xarray as xr

import bayes_lecture as bl

ARMS = ["placebo", "drug"]
IN_ORDER = pd.DataFrame({"y": [10, 90], "n": [100, 200]}, index=pd.Index(ARMS, name="arm"))
ROUTES = {
    "series": lambda exact, table: exact.update(y=table.y, n=table.n),
    "arrays": lambda exact, table: exact.update(y=table.y.to_xarray(), n=table.n.to_xarray()),
    "index": lambda exact, table: exact.update(table),
    "column": lambda exact, table: exact.update(table.reset_index()),
    "mapping": lambda exact, table: exact.update({"y": table.y, "n": table.n}),
}


@pytest.fixture(scope="module")
def trial():
    with pm.Model(coords={"arm": ARMS}) as model:
        trials = pm.Data("n", [10, 10], dims="arm")
        pm.Binomial("y", trials, pm.Beta("p", 1, 1, dims="arm"), observed=[2, 8], dims="arm")
    return bl.solve(model)


@pytest.mark.parametrize("route", ROUTES)
def test_arms_in_the_models_order(trial, route):
    assert list(ROUTES[route](trial, IN_ORDER)["p"].alpha) == [13, 99]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("labels", [["drug", "placebo"], ["drug", "drug"], ["x", "z"]])
def test_arms_in_any_other(trial, route, labels):
    with pytest.raises(ValueError, match="paired by position with arm"):
        ROUTES[route](trial, IN_ORDER.set_axis(pd.Index(labels, name="arm")))


def test_a_prediction_for_arms_in_another_order(trial):
    with pytest.raises(ValueError, match="paired by position with arm"):
        trial.predictive("y", n=IN_ORDER.n.sort_index())


def test_a_density_is_asked_by_label(trial):
    reversed_arms = xr.DataArray([0.7, 0.2], coords={"arm": ARMS[::-1]})
    assert trial.logp({"p": reversed_arms}) == trial.logp({"p": [0.2, 0.7]})
    np.testing.assert_array_equal(trial["p"].cdf(reversed_arms), trial["p"].cdf([0.2, 0.7]))


def test_one_vector_of_counts():
    with pm.Model(coords={"face": ["red", "green", "blue"]}) as model:
        pm.Multinomial("y", 6, pm.Dirichlet("p", np.ones(3), dims="face"), observed=[1, 2, 3], dims="face")
    exact, counts = bl.solve(model), pd.Series({"blue": 5, "green": 2, "red": 1})
    assert list(exact.update(y=counts)["p"].a) == [3, 5, 9]
    with pytest.raises(ValueError, match="paired by position with face"):
        exact.update(y=counts.to_xarray())


def test_a_regression():
    with pm.Model(coords={"term": ["one", "dose"]}) as model:
        x = pm.Data("x", [[1, 0.0], [1, 1], [1, 2]])
        pm.Normal("y", x @ pm.Normal("b", 0, 10, dims="term"), 1, observed=[1, 3, 5.0])
    exact = bl.solve(model)
    design, y = pd.DataFrame({"one": 1.0, "dose": [5.0, 6]}, index=[7, 3]), pd.Series([11.0, 13], index=[7, 3])
    assert exact.score(x=design, y=y) == exact.score(x=design.to_numpy(), y=y.to_numpy())
    with pytest.raises(ValueError, match="paired by position with term"):
        exact.predictive("y", x=design[["dose", "one"]])
    with pytest.raises(ValueError, match="paired by position with term"):
        exact.update(design.assign(y=y), x=["dose", "one"])
    with pytest.raises(ValueError, match="paired by position with term"):
        exact.predictive("y", x=[pd.Series({"dose": 5, "one": 1})])
    assert exact.score(x=pa.table(design.to_dict("list")), y=y) == exact.score(x=design, y=y)
    with pytest.raises(ValueError, match="paired by position with term"):
        exact.predictive("y", x=pa.table({"dose": [5.0], "one": [1.0]}))
    renamed = design.assign(y=y).rename(columns={"one": "constant"})
    assert exact.score(renamed, x=["constant", "dose"]) == exact.score(x=design, y=y)
    with pytest.raises(ValueError, match="same index in different orders"):
        exact.update(x=design, y=y.sort_index())


def test_probabilities_that_are_no_simplex():
    with pm.Model() as model:
        pm.Categorical("y", pm.Gamma("weights", 2, 1, shape=3), observed=[0, 1, 2])
    with pytest.raises(bl.NoExactSolution, match="whole Dirichlet vector"):
        bl.solve(model)
