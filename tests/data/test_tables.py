"""However the rows arrive, the answer is that of `solve` on all of them."""

import uuid
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pymc as pm
import pytest

import bayes_lecture as bl
from bayes_lecture import models
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts

rng, ROWS = np.random.default_rng(0), 90
TABLE = pd.DataFrame(
    {
        "g": np.repeat(["m", "z", "m", "a", "z", "a"], ROWS // 6),
        "won": rng.integers(0, 2, ROWS),
        "k": rng.integers(1, 5, ROWS),
        "n": rng.integers(5, 9, ROWS),
        "face": rng.choice(list("cab"), ROWS),
        "size": rng.gamma(3, size=ROWS),
        "x": rng.normal(size=ROWS),
        "far": 1e9 + rng.normal(size=ROWS),
    }
)


def grouped(prior, likelihood):
    def build(t):
        codes, labels = pd.factorize(t.g, sort=True)
        with pm.Model(coords={"group": labels}) as model:
            likelihood(prior()[pm.Data("by", codes)], t)
        return model

    return build


def gamma():
    return pm.Gamma("theta", 2, 1, dims="group")


def beta():
    return pm.Beta("theta", 2, 1, dims="group")


def regression(t):
    with pm.Model(coords={"term": ["x", "n"]}) as model:
        tau = pm.Gamma("tau", 2, 1)
        slopes = pm.Normal("slopes", 0, tau=tau, dims="term")
        pm.Normal(
            "y",
            pm.Data("X", t[["x", "n"]].to_numpy(float), dims=("row", "term")) @ slopes,
            tau=tau,
            observed=t["size"].to_numpy(),
        )
    return model


def hierarchy(t):
    with pm.Model(coords={"g": ["a", "m", "z"]}) as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 1), dims="g")
        pm.Normal("y", theta[pm.Data("index", model_codes(t))], 1, observed=t.x.to_numpy())
    return model


def model_codes(t):
    return pd.Index(["a", "m", "z"]).get_indexer(t.g)


FAMILIES = {
    "coin": (lambda t: coin.model(t.won, by=t.g), {"y": "won", "by": "g"}),
    "binomial": (lambda t: coin.model(t.k, trials=t.n, by=t.g), {"y": "k", "trials": "n", "by": "g"}),
    "dice": (lambda t: dice.model(t.face, categories="abc", by=t.g), {"y": "face", "by": "g"}),
    "word_counts": (lambda t: word_counts.model(t[["k", "n"]], by=t.g), {"group": "g"}),
    "uniform": (lambda t: uniform.model(t["size"], 2, 1, by=t.g), {"y": "size", "by": "g"}),
    "gaussian_mean": (
        lambda t: gaussian_mean.model(t.x, t["size"], 0, 3, by=t.g),
        {"y": "x", "sigma": "size", "by": "g"},
    ),
    "gaussian": (lambda t: gaussian.model(t.far, by=t.g), {"y": "far", "by": "g"}),
    "multivariate_gaussian": (
        lambda t: multivariate_gaussian.model(t[["x", "size"]], 0, 1, 3, 1, by=t.g),
        {"y": ["x", "size"], "by": "g"},
    ),
    "poisson": (
        grouped(gamma, lambda rate, t: pm.Poisson("k", rate * pm.Data("size", t["size"]), observed=t.k)),
        {"by": "g"},
    ),
    "exponential": (grouped(gamma, lambda rate, t: pm.Exponential("size", rate, observed=t["size"])), {"by": "g"}),
    "geometric": (grouped(beta, lambda p, t: pm.Geometric("k", p, observed=t.k)), {"by": "g"}),
    "negative_binomial": (grouped(beta, lambda p, t: pm.NegativeBinomial("k", n=3, p=p, observed=t.k)), {"by": "g"}),
    "log_normal": (
        grouped(lambda: pm.Normal("mu", dims="group"), lambda mu, t: pm.LogNormal("size", mu, 1, observed=t["size"])),
        {"by": "g"},
    ),
    "regression": (regression, {"y": "size"}),
    "hierarchy": (hierarchy, {"y": "x"}),
}


def assert_same(actual, expected):
    for name in expected:
        assert {d: list(x) for d, x in actual[name].coords.items()} == {
            d: list(x) for d, x in expected[name].coords.items()
        }
        np.testing.assert_allclose(actual[name].mean(), expected[name].mean(), rtol=1e-10)
        np.testing.assert_allclose(actual[name].std(), expected[name].std(), rtol=1e-10)
    assert actual.log_evidence == (expected.log_evidence and pytest.approx(expected.log_evidence, rel=1e-10))


def pieces(table, size):
    return (table[start : start + size] for start in range(0, len(table), size))


def test_every_lecture_model_is_covered():
    assert set(models.NAMES) <= FAMILIES.keys()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_stream_agrees_with_the_whole(family):
    build, columns = FAMILIES[family]
    whole, start = bl.solve(build(TABLE)), bl.solve(build(TABLE[:10]))
    assert_same(start.update(pieces(TABLE[10:], 17), **columns), whole)
    assert_same(start.update(pieces(TABLE[10:][::-1], 40), **columns), whole)
    if whole.log_evidence is not None:
        expected = whole.log_evidence - start.log_evidence
        assert start.score(TABLE[10:], **columns) == pytest.approx(expected, rel=1e-10)


def written(write, path):
    write(path, index=False)
    return path


@pytest.mark.parametrize(
    "form",
    [
        lambda t, _: t.astype({"g": "category", "won": bool}),
        lambda t, _: pl.from_pandas(t),
        lambda t, _: pl.from_pandas(t).lazy(),
        lambda t, _: pa.table(t),
        lambda t, _: t.to_dict("list"),
        lambda t, folder: written(t.to_csv, folder / "t.csv.gz"),
        lambda t, folder: str(written(t.to_parquet, folder / "t.parquet")),
        lambda t, folder: [t[:0], pa.table(t[:50]), written(t[50:].to_csv, folder / "rest.csv")],
    ],
)
def test_every_kind_of_table(form, tmp_path):
    exact = bl.solve(coin.model([], by=[])).update(form(TABLE, tmp_path), y="won", group="g")
    assert_same(exact, bl.solve(coin.model(TABLE.won, by=TABLE.g)))


@pytest.mark.parametrize(
    "labels", [[2001, 1999, 2010], [0.5, 1.5, 0.25], list(pd.to_datetime(["2024-02-01", "2024-01-01", "2023-01-01"]))]
)
def test_labels_in_a_text_file_take_the_type_of_the_coords(labels, tmp_path):
    table = pd.DataFrame({"group": labels, "y": [1, 0, 1]})
    exact = bl.solve(coin.model([1], by=table.group[:1])).update(written(table[1:].to_csv, tmp_path / "t.csv"))
    assert_same(exact, bl.solve(coin.model(table.y, by=table.group)))


def test_missing_cells_are_skipped_and_counted():
    exact = bl.solve(coin.model([])).update({"y": [1, None, 0]}).update({"y": [None]})
    assert (exact.skipped_rows, exact["theta"].alpha, exact["theta"].beta) == (2, 2, 2)


def test_a_keyword_that_is_no_column_name_is_shared_by_all_rows():
    assert bl.solve(coin.model([], trials=[])).update({"y": [1, 2]}, trials=5)["theta"].beta == 8


def test_a_bad_value_is_placed_in_the_whole_stream():
    with pytest.raises(ValueError, match=r"Column 'won', row 4: 0\.9"):
        bl.solve(coin.model([])).update([{"won": [1, 0]}, {"won": [None, 0.9]}], y="won")


def test_many_text_labels_find_their_groups():
    table = pd.DataFrame({"group": rng.integers(0, 30_000, 60_000).astype(str), "y": rng.integers(0, 2, 60_000)})
    exact = bl.solve(coin.model([], by=[])).update(pieces(table, 20_000))
    assert_same(exact, bl.solve(coin.model(table.y, by=table.group)))


def test_a_short_column_is_not_taken_for_one_vector():
    with pytest.raises(ValueError, match="each row of y has 2 numbers"):
        bl.solve(word_counts.model({"a": 1, "b": 2})).update({"y": [3, 4]})


def test_a_gap_removes_only_the_observations_that_need_it():
    def build(conv, rev, hours):
        with pm.Model() as model:
            pm.Bernoulli("conv", pm.Beta("p", 1, 1), observed=conv)
            pm.LogNormal("rev", pm.Normal("mu") * pm.Data("hours", hours), 1, observed=rev)
        return bl.solve(model)

    table = {"conv": [0, 0, 0, 1, None, None], "rev": [None, None, 7, 20, 5, None], "hours": [1, None, None, 2, 3, 4]}
    exact = build(*[np.zeros(0)] * 3).update(table)
    assert (exact["p"].alpha, exact["p"].beta, exact.skipped_rows) == (2, 4, 1)
    assert_same(exact, build([0, 0, 0, 1], [20.0, 5], [2.0, 3]))


ODD_LABELS = {
    "cut": pd.cut([1, 9, 2], [0, 5, 10]),
    "intervals": pd.IntervalIndex.from_tuples([(0, 5), (5, 10), (0, 5)]),
    "periods": pd.to_datetime(["2024-01-05", "2024-02-05", "2024-01-09"]).to_period("M"),
    "UUIDs": [uuid.UUID(int=x) for x in (1, 2, 1)],
    "float16": np.array([0.5, 1.5, 0.5], np.float16),
    "days": [date(2024, 1, x) for x in (1, 2, 1)],
}


@pytest.mark.parametrize("kind", ODD_LABELS)
def test_labels_of_any_type_make_groups(kind, tmp_path):
    table = pd.DataFrame({"group": ODD_LABELS[kind], "y": [1, 0, 1]})
    exact = bl.solve(coin.model([], by=[])).update(table)
    assert list(exact["theta"].coords["group"]) == list(table["group"][:2])
    assert exact.update(written(table.to_csv, tmp_path / "t.csv"))["theta"].alpha.tolist() == [5, 1]
    if kind != "cut":  # pandas cannot write it.
        assert exact.update(written(table.to_parquet, tmp_path / "t.parquet"))["theta"].alpha.tolist() == [5, 1]


def test_a_doubt_about_a_file_is_settled_by_passing_a_frame(tmp_path):
    table, start = pd.DataFrame({"group": ["Lyon", "lyon", "NA"], "y": 1}), bl.solve(coin.model([], by=[]))
    with pytest.raises(ValueError, match=r"(?s)'Lyon' and 'lyon'.*pandas"):
        start.update(written(table.to_csv, tmp_path / "t.csv"))
    assert start.update(table).update(tmp_path / "t.csv")["theta"].alpha.tolist() == [3, 3, 3]


def test_rows_that_are_matched_by_position_can_have_no_gap():
    with pm.Model(coords={"arm": ["a", "b"]}) as model:
        pm.Binomial("y", 5, pm.Beta("p", 1, 1, dims="arm"), observed=[1, 2])
    assert bl.solve(model).update({"y": [3, 0]})["p"].alpha.tolist() == [5, 3]
    with pytest.raises(ValueError, match="by position"):
        bl.solve(model).update({"y": [None, 3, 0]})


def test_a_column_that_the_prior_reads_whole_is_not_ignored():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 2 + pm.Data("x", [1.0, 3]).sum(), 2), observed=[1, 0])
    with pytest.raises(ValueError, match="all of it at once"):
        bl.solve(model).update({"y": [1], "x": [9.0]})
