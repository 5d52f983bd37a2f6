"""Everything public has a docstring that describes each parameter, and an example that prints what it says."""

import doctest
import importlib
import inspect
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_lecture as bl
from bayes_lecture import models
from bayes_lecture.distributions import Distribution

# The methods that docs/api.md names. The others serve the library itself.
OF_A_DISTRIBUTION = (
    "to_frame " + "mean std var median mode entropy pdf pmf logpdf logpmf cdf sf ppf isf interval hdi support rvs sel"
)


def members(cls):
    public = (name for name in dir(cls) if not name.startswith("_") and hasattr(cls, name))
    return {f"{cls.__name__}.{name}": getattr(cls, name) for name in public}


def public_things():
    things = {name: getattr(bl, name) for name in bl.__all__ if name != "testing"}
    things["assert_matches_exact"] = bl.testing.assert_matches_exact
    things |= members(bl.Solution) | members(bl.Report)
    things |= {f"Distribution.{name}": getattr(Distribution, name) for name in OF_A_DISTRIBUTION.split()}
    for name in models.NAMES:
        lecture = importlib.import_module(f"bayes_lecture.models.{name}")
        things |= {f"{name}.model": lecture.model, f"{name}.example": lecture.example}
    return things


PUBLIC = public_things()


def section(docstring, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.DOTALL | re.MULTILINE)
    return found[1] if found else ""


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_prints_what_it_says(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    examples = section(inspect.getdoc(PUBLIC[name]) or "", "Examples")
    usual_imports = {"bl": bl, "np": np, "pd": pd, "pm": pm}
    test = doctest.DocTestParser().get_doctest(examples, usual_imports, name, None, 0)
    results = doctest.DocTestRunner(verbose=False).run(test)
    plt.close("all")
    assert results.attempted, f"{name} has no example"
    assert not results.failed


@pytest.mark.parametrize("name", [name for name, thing in PUBLIC.items() if inspect.isfunction(thing)])
def test_each_parameter_is_described(name):
    entries = section(inspect.getdoc(PUBLIC[name]) or "", "Parameters")
    headings = re.findall(r"^([*\w][*\w, ]*?)(?: : .*)?\n    \S", entries, re.MULTILINE)
    described = [each.strip("* ") for heading in headings for each in heading.split(",")]
    assert described == [each for each in inspect.signature(PUBLIC[name]).parameters if each != "self"]
