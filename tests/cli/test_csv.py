import csv
import io

import pandas as pd
import pytest


@pytest.fixture
def rows(run):
    def rows(*arguments):
        outcome = run("fit", *arguments, "--csv")
        assert outcome.status == 0, outcome.err
        return list(csv.DictReader(io.StringIO(outcome.out)))

    return rows


def test_a_row_for_each_group_and_element(rows, save, monkeypatch):
    monkeypatch.setattr("bayes_lecture.cli.fit_csv._ROWS_AT_ONCE", 3)
    found = rows("dice", save('g,h,y\n"a, b",1,u\n"a, b",1,u\nc,2,v\n'), "--by", "g", "--by", "h")
    assert [list(row.values())[:5] for row in found] == [
        ["a, b", "1", "theta", "u", "2"],
        ["a, b", "1", "theta", "v", "2"],
        ["c", "2", "theta", "u", "1"],
        ["c", "2", "theta", "v", "1"],
    ]
    assert [float(row["mean"]) for row in found] == pytest.approx([3 / 4, 1 / 4, 1 / 3, 2 / 3], rel=1e-15)


def test_the_figures_are_those_of_the_json(rows, fit, save):
    table = pd.DataFrame({"g": list("aaaaabbbbbc"), "u": range(11), "v": [x * x % 7 for x in range(11)]})
    arguments = "multivariate_gaussian", save(table), "--by", "g", "--column", "u", "--column", "v"
    found = rows(*arguments)
    expected = [
        x
        for group in fit(*arguments)["groups"]
        for summary in group["summary"].values()
        for x in pd.DataFrame(summary["upper"], dtype=object).to_numpy().ravel()
    ]
    assert [float(row["upper"]) if row["upper"] else None for row in found] == expected
    assert "improper" in found[-1]["note"]


def test_no_label_is_a_formula(rows, save):
    labels = ["=1+1", "@x", "+1", "-1+1", "-3", "a=b"]
    found = rows("coin", save(pd.DataFrame({"=g": labels, "mean": "m", "y": 1})), "--by", "=g", "--by", "mean")
    assert {row["'=g"] for row in found} == {"'=1+1", "'@x", "'+1", "'-1+1", "-3", "a=b"}
    assert (found[0]["mean_"], float(found[0]["probability_best"])) == ("m", pytest.approx(1 / 6))


def test_a_check_stays_out_of_the_csv(rows, save):
    assert len(rows("coin", save("y\n1\n0\n"), "--check")) == 1
