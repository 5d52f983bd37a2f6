"""The files of `fit` in Python, and those of `exact.save` in `fit`."""

import json
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayes_lecture as bl
from bayes_lecture import models
from bayes_lecture.models import coin, dice

STORED = Path(__file__).parent / "format_1"
LECTURE_FILES = [path for path in sorted(STORED.iterdir()) if not path.name.startswith("own_model")]
RATES = """
import numpy as np, pymc as pm
with pm.Model(coords={"site": ["b"]}) as model:
    rate = pm.Gamma("rate", 2, 1, dims="site")
    pm.Poisson("y", 3 * rate[pm.Data("index", [0])], observed=[5])
"""


def model_of(save, text):
    return runpy.run_path(save(text, "rates.py"))["model"]


@pytest.mark.parametrize("path", LECTURE_FILES, ids=lambda path: path.stem)
def test_a_lectures_file_opens_with_the_model_that_the_refusal_names(fit, save, path):
    recipe = json.loads(path.read_text())["state"]["recipe"]
    module = models.LECTURES[recipe["model"]].module
    with pytest.raises(ValueError, match="another model") as refusal:
        bl.load(path, module.example())
    call = re.search(r"so pass (.*)\.$", str(refusal.value))[1]
    exact = bl.load(path, eval(call, {recipe["model"]: module, "np": np, "pd": pd}))

    header = ",".join(filter(None, [*recipe["columns"], *recipe["by"], recipe["trials"]]))
    groups = fit(recipe["model"], save(f"{header}\n"), "--prior-from", path)["groups"]
    for name in exact:
        means = np.array([group["summary"][name]["mean"] for group in groups], float).ravel()
        np.testing.assert_allclose(exact.summary(name)["mean"].replace(np.inf, np.nan), means, rtol=1e-12)


def test_a_lecture_goes_on_in_python(fit, save):
    path = save(fit("dice", save("g,y\na,2\nb,10\nb,2\n"), "--by", "g"), "dice.json")
    exact = bl.load(path, dice.model([], categories=[2, 10], by=[])).update(y=[10], by=["c"])
    assert exact["theta"].a.tolist() == [[2, 1], [2, 2], [1, 2]]
    for other in (dice.model([], categories=[10, 2], by=[]), dice.model([2, 10, 2], by=list("abb"))):
        with pytest.raises(ValueError, match=re.escape("dice.model([], categories=['2', '10'], by=[])")):
            bl.load(path, other)


def test_an_early_file_has_no_trials_to_compare():
    exact = bl.load(STORED / "binomial.json", coin.model([], trials=[], by=[]))
    with pytest.raises(ValueError, match="did not keep their numbers of trials"):
        bl.compare({"one": exact, "other": exact})


def test_an_early_file_of_an_own_model_opens(save):
    with pytest.warns(UserWarning, match="does not record its model"):
        exact = bl.load(STORED / "own_model.json", model_of(save, RATES))
    assert exact["rate"].alpha.tolist() == [7, 5]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"rate", 2', '"rate", 3'),
        ("3 * rate", "3 / rate"),
        ("[0])], observed=[5]", "[0, 0])], observed=[5, 3]"),
        ("[0])], observed=[5]", "np.zeros(0, int))], observed=[]"),
        ('pm.Poisson("y", ', 'pm.Normal("y", 0, '),
    ],
)
def test_an_early_file_refuses_a_model_with_other_results_or_rows(save, old, new):
    with pytest.raises(ValueError, match="another model"):
        bl.load(STORED / "own_model.json", model_of(save, RATES.replace(old, new)))


def test_python_and_fit_take_turns_with_one_file(fit, refusal, save, tmp_path):
    path, model = tmp_path / "state.json", model_of(save, RATES)
    bl.solve(model).update(y=[1], site=["a"]).save(path)
    assert "saved from Python" in refusal("fit", "coin", save("y\n1\n"), "--state", path)
    other = save(RATES.replace("3 * rate", "3 / rate"), "other.py")
    assert "differs in y" in refusal("fit", other, save("site,y\nc,2\n"), "--state", path)

    document = fit(save(RATES, "rates.py"), save("site,y\nc,2\n"), "--state", path)
    assert [group["rows"] for group in document["groups"]] == [1, 1, 1]
    assert bl.load(path, model)["rate"].alpha.tolist() == [3, 7, 4]
