"""Outcomes and groups as a student has them: letters, words, and several columns."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin


def counts(exact):
    return exact["theta"].alpha - 1, exact["theta"].beta - 1


@pytest.mark.parametrize(
    "data",
    [
        list("WLLWW"),
        "HTTHH",
        np.array(list("TFFTT")),
        pd.Series(["Yes", "no", "No", "YES", "Yes"]),
        pd.Categorical(["win", "loss", "loss", "win", "win"]),
        pl.Series(["true", "false", "false", "true", "true"]),
    ],
)
def test_a_known_pair_needs_no_help(data):
    assert counts(bl.solve(coin.model(data))) == (3, 2)
    assert counts(bl.solve(coin.model([])).update(y=list(data))) == (3, 2)


@pytest.mark.parametrize(("success", "failure"), [("cured", "died"), ("L", "W"), (0, 1), (2, 1), (False, True)])
def test_later_rows_are_counted_as_the_first_were(success, failure, tmp_path):
    model = coin.model([success, failure, failure], success=success)
    exact = bl.solve(model)
    assert counts(exact) == (1, 2)
    assert counts(exact.update(y=[failure])) == (1, 3)
    assert exact.score(y=[success]) == pytest.approx(np.log(2 / 5))
    table = pd.DataFrame({"result": [success, success, failure]})
    table.to_csv(tmp_path / "more.csv", index=False)
    assert counts(exact.update(table, y="result")) == counts(exact.update(tmp_path / "more.csv", y="result")) == (3, 3)
    exact.save(tmp_path / "so-far.json")
    assert counts(bl.load(tmp_path / "so-far.json", model).update(y=success)) == (2, 2)
    with pytest.raises(ValueError, match="another model"):
        bl.load(tmp_path / "so-far.json", coin.model([1, 0, 0]))


def test_the_first_rows_settle_what_t_means():
    assert counts(bl.solve(coin.model("HT")).update(y=["T"])) == (1, 2)
    assert counts(bl.solve(coin.model("FT")).update(y=["T"])) == (2, 1)
    assert counts(bl.solve(coin.model("WL")).update(y=[1])) == (2, 1)
    assert counts(bl.solve(coin.model([], success="cured", failure="died")).update(y="died")) == (0, 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: coin.model("TT"), "may be true or tails"),
        (lambda: coin.model(["cured", "died"]), "row 1: 'cured' is not a known outcome.*success="),
        (lambda: coin.model("WLD"), "row 3: 'D' is neither"),
        (lambda: coin.model(["died"], success="curd"), "never the success label"),
        (lambda: coin.model(["W", None]), "missing"),
        (lambda: coin.model([3], trials=5, success=3), "no meaning"),
        (lambda: bl.solve(coin.model("WL")).update(y=list("HT")), "'H' is neither"),
    ],
)
def test_doubt_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_several_columns_make_one_group(frame):
    by = frame({"shop": ["b", "a", "a", "a, 1", "a"], "week": [1, 2, 1, 1, 2]})
    exact = bl.solve(coin.model([1, 0, 1, 1, 0], by=by)).update(
        y=[1, 1], by=frame({"shop": ["a", "c"], "week": [2, 2]})
    )
    found = dict(zip(exact["theta"].coords["group"], zip(*counts(exact), strict=True), strict=True))
    assert found == {'"a, 1", 1': (1, 0), "a, 1": (1, 0), "a, 2": (1, 2), "b, 1": (1, 0), "c, 2": (1, 0)}
