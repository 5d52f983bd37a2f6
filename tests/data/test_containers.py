"""Every argument that takes data, in every container, with its labels permuted.

The truth is always the same call on plain arrays in the model's order.
"""

import inspect
from collections import UserList, namedtuple
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pymc as pm
import pytest
import xarray as xr

import bayes_lecture as bl
from bayes_lecture.models import LECTURES, coin, dice, multivariate_gaussian, poisson, regression, word_counts

NAMES, SHUFFLED = ["a", "b", "c"], ["c", "a", "b"]
X = pd.DataFrame(np.random.default_rng(0).integers(1, 9, (7, 3)), columns=NAMES)
Y = np.array([11, 7, 28, 19, 22, 3, 9.0])
ROW = pd.Series([0.2, 0.3, 0.5], NAMES)


def named_tuple(row):
    return namedtuple("Row", row.index)(*row)


VECTORS = {
    "pandas": lambda x: x,
    "DataArray": lambda x: x.to_xarray(),
    "DataArray with a side coordinate": lambda x: xr.DataArray(x.values, {"name": ("i", list(x.index))}, "i"),
    "Dataset": lambda x: xr.Dataset(x.to_dict()),
    "dict": lambda x: x.to_dict(),
    "named tuple": named_tuple,
    "NumPy record": lambda x: x.to_frame().T.to_records(index=False)[0],
}
TABLES = {
    "pandas": lambda x: x,
    "DataArray": lambda x: xr.DataArray(x, dims=("row", "column")),
    "Dataset": lambda x: x.to_xarray(),
    "Polars": pl.from_pandas,
    "Polars struct": lambda x: pl.from_pandas(x).to_struct(),
    "Arrow": pa.Table.from_pandas,
    "Arrow batch": pa.RecordBatch.from_pandas,
    "Arrow struct": lambda x: pa.array(x.to_dict("records")),
    "dict of lists": lambda x: x.to_dict("list"),
    "dict of Series": lambda x: x.to_dict("series"),
    "named tuple of lists": lambda x: namedtuple("Columns", x.columns)(**x.to_dict("list")),
    "structured array": lambda x: x.to_records(index=False),
    "list of dicts": lambda x: x.to_dict("records"),
    "list of Series in mixed orders": lambda x: [row.sample(frac=1, random_state=i) for i, row in x.iterrows()],
    "list of named tuples": lambda x: list(x.itertuples(index=False)),
    "Series of named tuples": lambda x: pd.Series(list(x.itertuples(index=False))),
}


def means(exact):
    exact = exact if isinstance(exact, bl.Solution) else bl.solve(exact)
    return np.concatenate([np.ravel(exact[name].mean()) for name in exact])


@cache
def solved(name):
    with pm.Model(coords={"term": NAMES}) as own:
        b = pm.Normal("beta", 0, 9, dims="term")
        pm.Normal("y", pm.Data("x", X.values * 1.0, dims=(None, "term")) @ b, 1, observed=Y)
    models = {
        "own": lambda: own,
        "regression": lambda: regression.model(X, Y),
        "words": lambda: word_counts.model(X),
        "vectors": lambda: multivariate_gaussian.model(X),
        "coins": lambda: coin.model([1, 5, 9], trials=10, by=NAMES),
    }
    return bl.solve(models[name]())


def compared(probabilities):
    models = {name: coin.model([1, 1, 0], alpha=i + 1) for i, name in enumerate(NAMES)}
    return bl.compare(models, model_probabilities=probabilities).probability[NAMES]


OF_A_VECTOR = {
    "predictive": lambda x: solved("regression").predictive("y", x=x).mean(),
    "predictive of one's own": lambda x: solved("own").predictive("y", x=x).mean(),
    "update": lambda x: means(solved("vectors").update(y=x)),
    "score": lambda x: solved("regression").score(x=x, y=3),
    "beside a table": lambda x: solved("own").score({"y": [1, 2]}, x=x),
    "logp": lambda x: solved("coins").logp({"theta": x}),
    "log_likelihood": lambda x: solved("coins").log_likelihood({"theta": x}),
    "compare": compared,
    "alpha by category": lambda x: means(dice.model(NAMES, alpha=x)),
    "alpha by word": lambda x: means(word_counts.model(X, alpha=x)),
    "mu0 by feature": lambda x: means(multivariate_gaussian.model(X, mu0=x, kappa0=1)),
    "joint density": lambda x: solved("words")["theta"].logpdf(x),
} | {
    method: lambda x, method=method: getattr(solved("coins")["theta"], method)(x)
    for method in ("pdf", "logpdf", "cdf", "sf", "ppf", "isf", "interval", "hdi")
}
OF_A_TABLE = {
    "predictive": lambda x: solved("regression").predictive("y", x=x).mean(),
    "update": lambda x: means(solved("own").update(x=x, y=Y)),
    "update of counts": lambda x: means(solved("words").update(y=x)),
    "score": lambda x: solved("vectors").score(y=x),
    "pointwise": lambda x: solved("regression").score(x=x, y=Y, pointwise=True),
    "density": lambda x: solved("vectors")["mu"].logpdf(x),
}


@pytest.mark.parametrize("argument", OF_A_VECTOR)
def test_a_vector_goes_by_label(argument):
    call = OF_A_VECTOR[argument]
    truth = call(ROW.to_numpy())
    assert not np.allclose(call(ROW[SHUFFLED].to_numpy()), truth)
    for name, container in VECTORS.items():
        np.testing.assert_allclose(call(container(ROW[SHUFFLED])), truth, err_msg=name)
        with pytest.raises(ValueError, match=r"labels|columns"):
            call(container(ROW.rename({"a": "z"})))


@pytest.mark.parametrize("argument", OF_A_TABLE)
def test_a_table_goes_by_label(argument):
    call = OF_A_TABLE[argument]
    truth = call(X.to_numpy())
    assert not np.allclose(call(X[SHUFFLED].to_numpy()), truth)
    for name, container in TABLES.items():
        np.testing.assert_allclose(call(container(X[SHUFFLED])), truth, err_msg=name)
        with pytest.raises(ValueError, match=r"labels|columns"):
            call(container(X.rename(columns={"a": "z"})))


@pytest.mark.parametrize("container", TABLES)
def test_a_model_remembers_its_columns(container):
    table = TABLES[container](X[SHUFFLED])
    assert bl.solve(regression.model(table, Y)).score(x=X, y=Y) == pytest.approx(solved("regression").score(x=X, y=Y))
    assert bl.solve(word_counts.model(table)).score(y=X) == pytest.approx(solved("words").score(y=X))
    assert bl.solve(multivariate_gaussian.model(table)).score(y=X) == pytest.approx(solved("vectors").score(y=X))


@pytest.mark.parametrize("container", VECTORS)
def test_one_document(container):
    exact = bl.solve(word_counts.model(VECTORS[container](X.loc[0, SHUFFLED])))
    assert list(exact["theta"].sel(word=NAMES).mean()) == pytest.approx((X.loc[0] + 1) / (X.loc[0] + 1).sum())


PRIORS = {
    "coin": {"alpha": 2, "beta": 2},
    "uniform": {"alpha": 2, "m": 5},
    "gaussian_mean": {"mu0": 1, "sigma0": 2},
    "gaussian": {"mu0": 1, "kappa0": 1, "alpha0": 2, "beta0": 2},
    "poisson": {"alpha": 2, "beta": 2},
}


@pytest.mark.parametrize("lecture", PRIORS)
def test_hyperparameters_by_group(lecture):
    model, more = LECTURES[lecture].module.model, {"sigma": 1} if lecture == "gaussian_mean" else {}
    rest = {"data", "counts", "by", "pooled", "trials", "exposure", "sigma", "success", "failure"}
    assert set(inspect.signature(model).parameters) - rest == set(PRIORS[lecture])

    def with_priors(container, row):
        priors = {name: container(row + value) for name, value in PRIORS[lecture].items()}
        return means(model([1, 0, 1], by=NAMES, **priors, **more))

    truth = with_priors(np.asarray, ROW)
    for name, container in VECTORS.items():
        np.testing.assert_allclose(with_priors(container, ROW[SHUFFLED]), truth, err_msg=name)


@pytest.mark.parametrize("container", VECTORS)
def test_rows_whose_labels_disagree_are_refused(container):
    counts, exposure = X.loc[0], VECTORS[container](ROW[SHUFFLED])
    for call in (
        lambda: poisson.model(counts, exposure=exposure),
        lambda: poisson.model([1, 2, 3], exposure=exposure, by=NAMES),
        lambda: poisson.model([1, 2, 3], exposure=exposure, by=pl.Series(NAMES)),
        lambda: bl.solve(poisson.model([1], exposure=[1])).update(y=counts, exposure=exposure),
        lambda: bl.solve(poisson.model([1], exposure=[1])).update({"y": counts, "exposure": exposure}),
    ):
        with pytest.raises(ValueError, match=r"order|names"):
            call()


GAMES = pd.DataFrame({"home": ["A", "B"], "away": ["B", "A"]})
SWAPPED = pd.DataFrame({"away": ["A"], "home": ["B"]})


@pytest.mark.parametrize("container", [*TABLES, "MultiIndex"])
def test_groups_of_several_columns(container, tmp_path):
    container = TABLES.get(container, pd.MultiIndex.from_frame)
    model = poisson.model([1, 20], by=container(GAMES))
    bl.solve(model).save(tmp_path / "games.json")
    exact = bl.load(tmp_path / "games.json", model)
    assert sorted(means(exact.update(y=[300], by=container(SWAPPED)))) == [2, 160.5]
    assert exact.predictive("y", by=container(SWAPPED)).mean() == pytest.approx(21)
    with pytest.raises(ValueError, match="made of"):
        exact.update(y=[300], by=container(SWAPPED.rename(columns={"home": "host"})))


def test_groups_of_several_columns_by_other_routes():
    exact, table = bl.solve(poisson.model([1, 20], by=GAMES)), SWAPPED.assign(y=300, host="B")
    for by in (["away", "home"], ["home", "away"], ["host", "away"]):
        assert list(means(exact.update(table, by=by))) == [2, 160.5]
    for row in (SWAPPED.loc[0], SWAPPED.loc[0].to_dict(), named_tuple(SWAPPED.loc[0])):
        assert exact.predictive("y", by=row).mean() == pytest.approx(21)
    with pytest.raises(ValueError, match="made of"):
        exact.update(table, by=["away", "host"])
    with pytest.raises(ValueError, match="does not know in which order"):
        bl.solve(poisson.model([], by=[])).update(y=[300], by=SWAPPED)
    alpha = pd.Series([1, 5], pd.MultiIndex.from_frame(GAMES)).swaplevel()
    assert list(means(poisson.model([1, 20], alpha=alpha, by=pd.MultiIndex.from_frame(GAMES)))) == [2, 25]


@pytest.mark.parametrize("first", [np.float32, float])
@pytest.mark.parametrize("later", [np.float32, float])
def test_labels_in_single_precision(first, later):
    old, new = pd.Series([0.1, 0.2], dtype=first), pd.Series([0.2, 0.3], dtype=later)
    exact = bl.solve(poisson.model([1, 20], by=old))
    for updated in (exact.update(y=[300, 6], by=new), exact.update(pd.DataFrame({"y": [300, 6], "by": new}))):
        assert list(means(updated.update(y=[0], by=pd.Series([0.3], dtype=first)))) == [2, 160.5, 3.5]
    assert list(bl.solve(dice.model(old)).update(y=new[:1])["theta"].a) == [2, 3]
    with pm.Model(coords={"dose": old.to_numpy()}) as model:
        pm.Poisson("y", pm.Gamma("rate", 1, 1, dims="dose")[pm.Data("i", [0, 1])], observed=[1, 20])
    assert list(means(bl.solve(model).update(y=[3], dose=new[:1]))) == [1, 8]


def test_large_whole_labels_stay_apart():
    exact = bl.solve(poisson.model([1], by=[123456792.0]))
    assert len(means(exact.update(y=[1], by=[123456790.0]))) == 2
    assert len(means(exact.update(y=[1], by=np.float32([123456792.0])))) == 1


class NamedArray(np.ndarray):
    names = SHUFFLED


@pytest.mark.parametrize("values", [np.ones(3).view(NamedArray), UserList([1, 1, 1]), {1, 2, 3}, iter([1, 1, 1])])
def test_what_is_unknown_is_refused(values):
    for call in (*OF_A_VECTOR.values(), poisson.model, dice.model):
        with pytest.raises(ValueError, match="labels cannot be read"):
            call(values)


@pytest.mark.parametrize(
    "plain", [list, tuple, np.ma.array, pd.array, pd.Index, pd.Series, pl.Series, pa.array, xr.DataArray]
)
def test_what_has_no_labels_goes_by_position(plain):
    for name in ("predictive", "logp", "compare", "cdf", "alpha by word"):
        np.testing.assert_allclose(OF_A_VECTOR[name](plain(ROW.tolist())), OF_A_VECTOR[name](ROW))


def test_a_record_is_no_column():
    for call in (dice.model, poisson.model, lambda x: solved("coins").update(y=x, by="a", trials=9)):
        with pytest.raises(ValueError, match="match nothing here"):
            call({"a": 3, "b": 5})


def test_points_that_do_not_fit():
    with pytest.raises(ValueError, match=r"q\[:, None\]"):
        solved("coins")["theta"].ppf([0.1, 0.9])
