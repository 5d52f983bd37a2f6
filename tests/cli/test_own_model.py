from pathlib import Path

import numpy as np
import pytest

RATES = """
import numpy as np, pymc as pm
with pm.Model(coords={"site": ["b"]}) as model:
    rate = pm.Gamma("rate", 2, 1, dims="site")
    pm.Poisson("y", rate[pm.Data("index", [0])], observed=[5])
"""
LINE = """
import numpy as np, pymc as pm
with pm.Model(coords={"term": ["one", "x"]}) as model:
    beta = pm.Flat("beta", dims="term")
    pm.Normal("y", pm.Data("X", np.empty((0, 2)), dims=("row", "term")) @ beta, 1, observed=np.empty(0))
"""
SCHOOLS = """
import numpy as np, pymc as pm
with pm.Model(coords={"school": ["a", "b", "c"]}) as model:
    theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 5), dims="school")
    pm.Normal("y", theta[pm.Data("index", np.zeros(0, int))], 1, observed=np.empty(0))
"""


def test_counts_by_group_add_to_the_files_own(fit, run, save):
    arguments = save(RATES, "rates.py"), save("trt,n\na,3\nb,1\na,4\n"), "--column", "n", "--by", "trt"
    groups = [(x["labels"], x["rows"], x["posterior"]["rate"]) for x in fit(*arguments)["groups"]]
    assert groups == [({"site": "a"}, 2, {"alpha": 9, "beta": 3}), ({"site": "b"}, 2, {"alpha": 8, "beta": 3})]
    assert "own data or an earlier fit: 1" in run("fit", *arguments).out


def test_the_files_own_rows_count_once_across_days(fit, save):
    model = save(RATES, "rates.py")
    monday = save(fit(model, save("site,y\nc,3\n")), "monday.json")
    both = fit(model, save("site,y\na,1\nb,2\n"), "--prior-from", monday)
    assert [x["posterior"]["rate"]["alpha"] for x in both["groups"]] == [3, 9, 5]


@pytest.mark.parametrize("options", [[], ["--column", "X=one", "--column", "X=x"]])
def test_a_regression_takes_its_matrix_from_columns(fit, save, options):
    [group] = fit(save(LINE, "line.py"), save("x,y,one\n0,1,1\n1,3,1\n2,5,1\n"), *options)["groups"]
    assert group["rows"] == 3
    np.testing.assert_allclose(group["summary"]["beta"]["mean"], [1, 2])


def test_a_hierarchy_is_one_group(fit, run, save):
    arguments = save(SCHOOLS, "schools.py"), save("school,y\na,1\nb,3\nc,8\n")
    document = fit(*arguments)
    assert (document["method"], len(document["groups"])) == ("quadrature", 1)
    assert "theta[c]" in run("fit", *arguments).out


def test_a_changed_file_cannot_continue(fit, refusal, save):
    table = save("site,y\nc,3\n")
    monday = save(fit(save(RATES, "rates.py"), table), "monday.json")
    changed = save(RATES.replace("rate[", "2 * rate["), "rates.py")
    assert "differs" in refusal("fit", changed, table, "--prior-from", monday)


def test_a_missing_column_is_named(refusal, save):
    assert "'trt', 'n'" in refusal("fit", save(RATES, "rates.py"), save("trt,n\na,3\n"))


LOADS = """
import json, pathlib, numpy as np, pymc as pm
given = json.loads(pathlib.Path(__file__).with_name("given.json").read_text())
with pm.Model(coords={"site": given["sites"]}) as model:
    rate = pm.Gamma("rate", given["alpha"], 1, dims="site")
    pm.Poisson("y", given["hours"] * rate[pm.Data("index", [0] * len(given["y"]))], observed=given["y"])
"""
GIVEN = {"sites": ["b"], "alpha": 2, "hours": 3, "y": [5]}
STORED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("change", [{"y": [5, 1]}, {"y": [6]}, {"alpha": 3}, {"hours": 4}, {"sites": ["a"]}], ids=str)
def test_a_file_that_loads_other_numbers_cannot_continue(fit, refusal, save, change):
    model, _ = save(LOADS, "loads.py"), save(GIVEN, "given.json")
    monday = save(fit(model, save("site,y\nc,3\n")), "monday.json")
    save(GIVEN | change, "given.json")
    assert "other rows or hyperparameters" in refusal("fit", model, save("site,y\nc,4\n"), "--prior-from", monday)


@pytest.mark.parametrize("stored", ["own_model.json", "own_model_with_digests.json"])
def test_a_stored_fit_of_an_own_model_still_continues(fit, refusal, save, stored):
    """The stored files are of LOADS with GIVEN, and a count of 3 at site c. Never write them again."""
    arguments = save(LOADS, "loads.py"), save("site,y\nc,4\n"), "--prior-from", STORED / stored
    save(GIVEN, "given.json")
    groups = [(x["rows"], x["posterior"]["rate"]) for x in fit(*arguments)["groups"]]
    assert groups == [(1, {"alpha": 7, "beta": 4}), (2, {"alpha": 9, "beta": 7})]
    save(GIVEN | {"y": [5, 1]}, "given.json")
    assert "other rows" in refusal("fit", *arguments)


SALES = """
import numpy as np, pymc as pm
with pm.Model(coords={"arm": []}) as model:
    i = pm.Data("i", np.zeros(0, int))
    pm.Bernoulli("conv", pm.Beta("p", 1, 1, dims="arm")[i], observed=np.zeros(0))
    pm.LogNormal("rev", pm.Normal("mu", dims="arm")[pm.Data("j", np.zeros(0, int))], 1, observed=np.zeros(0))
"""


def test_a_row_counts_once_however_many_variables_it_observes(fit, save, tmp_path):
    arguments = "--by", "i=arm", "--by", "j=arm", "--state", tmp_path / "state.json"
    fit(save(SALES, "sales.py"), save("arm,conv,rev\nb,0,\nb,1,20\nb,,5\nb,,\n"), *arguments)
    document = fit(save(SALES, "sales.py"), save("arm,conv,rev\na,1,3\nb,0,\n"), *arguments)
    assert (document["rows"], document["skipped_rows"]) == (5, 1)
    groups = [(x["rows"], x["posterior"]["p"]) for x in document["groups"]]
    assert groups == [(1, {"alpha": 2, "beta": 1}), (4, {"alpha": 2, "beta": 3})]
