"""Labelled values give the answer that their labels say, or are refused."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pymc as pm
import pytest
import xarray as xr

import bayes_lecture as bl
from bayes_lecture.models import coin, regression, word_counts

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
    assert list(exact.update(y=counts.to_xarray())["p"].a) == [3, 5, 9]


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


def design_model(dims):
    with pm.Model(coords={"term": ["dose", "age"], "row": [0, 1]}) as model:
        x = pm.Data("x", np.eye(2), dims=dims)
        pm.Normal("y", x @ pm.Normal("b", 0, 10, dims="term"), 1, observed=[10.0, 0])
    return bl.solve(model)


@pytest.mark.parametrize("dims", [None, ("row", "term")])
def test_the_axes_of_a_square_array(dims):
    exact, x = design_model(dims), xr.DataArray([[1.0, 0], [2, 0]], dims=("row", "term"))
    np.testing.assert_allclose(exact.predictive("y", x=x).mean(), [10, 20], rtol=0.011)
    with pytest.raises(ValueError, match="Transpose it"):
        exact.predictive("y", x=x.T)


def test_a_table_inside_a_table():
    with pytest.raises(ValueError, match="labels would be lost"):
        design_model(None).score({"y": [10], "x": pd.DataFrame({"age": [0.0], "dose": [1.0]})})


def test_an_array_beside_a_table():
    exact, table = bl.solve(coin.model([1], trials=[1])), pd.DataFrame({"y": [1, np.nan, 2]})
    assert exact.update(table, trials=5)["theta"].beta == 8
    with pytest.raises(ValueError, match="one of the table's columns"):
        exact.update(table, trials=[5, 5])


def test_trials_that_are_indexed_by_group():
    trials = pd.Series({"b": 20, "a": 10})
    assert list(bl.solve(coin.model([2, 1], by=["b", "a"], trials=trials))["theta"].beta) == [10, 19]
    with pytest.raises(ValueError, match="indexed by the labels in by"):
        coin.model([1, 2], by=["a", "b"], trials=trials)


def test_documents_whose_words_come_in_different_orders():
    def model(*texts):
        return word_counts.model([pd.Series(list(text)).value_counts() for text in texts])

    assert list(bl.solve(model("aab", "bba"))["theta"].a) == [4, 4]
    with pytest.raises(ValueError, match="different labels"):
        model("aab", "bbc")


def test_a_masked_label():
    with pytest.raises(ValueError, match="leave out rows that are missing"):
        coin.model([1, 0, 1], by=np.ma.masked_equal([1, 1, -9], -9))


def test_a_gap_in_a_wide_table():
    with pm.Model(coords={"arm": ARMS, "day": [0]}) as model:
        pm.Poisson("y", pm.Gamma("rate", 1, 1, dims="arm"), observed=[[1, 9]], dims=("day", "arm"))
    exact = bl.solve(model)
    assert exact.update(pd.DataFrame({"placebo": [0, np.nan], "drug": [9, np.nan]})).skipped_rows == 1
    with pytest.raises(ValueError, match="Row 2 has some of the cells of y"):
        exact.update(pd.DataFrame({"placebo": [0, np.nan], "drug": [9, 100]}))


def test_integers_that_overflow_in_the_graph():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("b") * pm.Data("x", [50_000, 100_000]) ** 2, 1, observed=[2.5e9, 1e10])
    with pytest.raises(ValueError, match="int32 overflows"):
        bl.solve(model)


def test_a_square_table_on_its_side():
    x = pd.DataFrame({"dose": [1.0, 2, 3, 4, 6], "age": [40.0, 35, 61, 50, 28]})
    exact = bl.solve(regression.model(x, [1.0, 3, 2, 5, 4]))
    with pytest.raises(ValueError, match="Transpose it"):
        exact.predictive("y", x=x[:2].T)


def test_digits_as_text_are_no_positions_outside_a_text_file(tmp_path):
    with pm.Model(coords={"shop": ["A", "B", "C"]}) as model:
        pm.Poisson("y", pm.Gamma("rate", 1, 1, dims="shop")[pm.Data("at", [0])], observed=[0])
    exact, frame = bl.solve(model), pd.DataFrame({"y": [5, 7], "at": ["1", "2"]})
    for update in (lambda: exact.update(frame), lambda: exact.update(y=[5, 7], at=["1", "2"])):
        with pytest.raises(ValueError, match="could be positions or new labels of shop"):
            update()

    (path := tmp_path / "rows.csv").write_text("y,at\n5,1\n9,\n7,2\n")
    assert exact.update(path)["rate"].alpha.tolist() == [1, 6, 8]
    # Once they are labels, they stay labels.
    grown = exact.update(y=[0, 0], shop=["1", "2"])
    for rate in (grown.update(frame)["rate"], grown.update(path)["rate"]):
        assert [rate.sel(shop=x).alpha for x in "12BC"] == [6, 8, 1, 1]


def test_named_columns_need_names_in_the_model():
    x = pd.DataFrame({"dose": [1.0, 2, 3], "age": [0.0, 1, 5]})
    with pm.Model() as model:
        pm.Normal("y", pm.Data("x", x) @ pm.Normal("b", shape=2), 1, observed=[1.0, 2, 3])
    exact = bl.solve(model)
    with pytest.raises(ValueError, match="no names to match them with"):
        exact.update(y=[1, 2, 3], x=x[["age", "dose"]])
    with pytest.raises(ValueError, match="no names to match them with"):
        exact.predictive("y", x=x[["age", "dose"]])
    slopes = np.linalg.solve(x.T @ x + np.eye(2), x.T @ [1, 2, 3])
    np.testing.assert_allclose(exact.predictive("y", x=x.to_numpy()).mean(), x @ slopes)


def test_a_number_from_all_the_rows_takes_no_new_ones():
    with pm.Model() as model:
        mean = pm.Data("x", np.eye(2)) @ pm.Normal("b", shape=2)
        pm.Deterministic("first", mean[0])
        pm.Normal("y", mean, 1, observed=[1.0, 2])
    for keywords in ({}, {"x": ["u", "v"]}):
        with pytest.raises(ValueError, match="first reads all of x at once"):
            bl.solve(model).predictive("first", pd.DataFrame({"u": [1.0], "v": [2.0]}), **keywords)
