"""`fit` with exposures, inputs and pooling, and its files in Python."""

import numpy as np
import pandas as pd
import pytest

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian, poisson, regression

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"g": list("aab") * 4 + list("bbcc") * 2, "u": RNG.uniform(1, 3, 20), "v": RNG.normal(size=20)})
TABLE["k"] = RNG.poisson(TABLE["u"] * 3)


def in_two_days(fit, save, model, *options):
    monday = save(fit(model, save(TABLE[:12]), *options), "monday.json")
    return fit(model, save(TABLE[12:]), "--prior-from", monday)


def means(result, name):
    return [group["summary"][name]["mean"] for group in result["groups"]]


def test_rates(fit, save):
    result = in_two_days(fit, save, "poisson", "--column", "k", "--exposure", "u", "--by", "g", "--prior", "alpha=0.5")
    totals = TABLE.groupby("g").sum()
    np.testing.assert_allclose(means(result, "rate"), (totals["k"] + 0.5) / totals["u"])
    exact = bl.load(save(result, "all.json"), poisson.model([], alpha=0.5, exposure=[], by=[]))
    np.testing.assert_allclose(exact["rate"].mean(), means(result, "rate"))


@pytest.mark.parametrize(("x", "by"), [(["u"], []), (["v", "u"], []), (["u"], ["g"])])
def test_lines(fit, save, x, by):
    options = [f"--x={name}" for name in x] + [f"--by={name}" for name in by]
    result = in_two_days(fit, save, "regression", "--column", "k", *options)
    parts = [part for _, part in TABLE.groupby(by)] if by else [TABLE]
    lines = [np.linalg.lstsq(np.column_stack([np.ones(len(part)), part[x]]), part["k"])[0] for part in parts]
    np.testing.assert_allclose(means(result, "beta"), lines)
    assert [group["rows"] for group in result["groups"]] == list(map(len, parts))
    assert result["variables"]["beta"]["dims"] == {"term": ["intercept", *x]}
    exact = bl.load(save(result, "all.json"), regression.model(pd.DataFrame(columns=x), [], by=[] if by else None))
    np.testing.assert_allclose(exact["beta"].mean().ravel(), np.ravel(lines))


def test_pooled_groups(fit, save):
    result = in_two_days(fit, save, "gaussian", "--column", "k", "--by", "g", "--pooled")
    exact = bl.solve(gaussian.model(TABLE["k"], by=TABLE["g"], pooled=True))
    np.testing.assert_allclose(means(result, "mu"), exact["mu"].mean(), rtol=1e-5)
    assert [group["rows"] for group in result["groups"]] == [8, 8, 4]
    assert result["shared"]["overall"]["median"] == pytest.approx(exact["overall"].median(), rel=1e-5)


@pytest.mark.slow
def test_a_pooled_fit_can_be_checked(fit, save):
    result = fit("poisson", save(TABLE), "--column", "k", "--by", "g", "--pooled", "--check")
    assert result["check"]["verdict"] == "pass"
    exact = bl.load(save(result, "all.json"), poisson.model([], by=[], pooled=True))
    np.testing.assert_allclose(exact["rate"].mean(), means(result, "rate"))


def test_a_file_with_unusual_labels_opens_only_with_them(fit, save):
    path = save(fit("coin", save("id,y\n1,W\n2,L\n3,L\n"), "--column", "y", "--success", "L"), "coin.json")
    with pytest.raises(ValueError, match=r"coin.model\(\[\], success='L', failure='W'\)"):
        bl.load(path, coin.model([]))
    assert bl.load(path, coin.model([], success="L", failure="W")).update(y="L")["theta"].alpha == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["regression"], "--x COLUMN"),
        (["regression", "--x", "k"], "used twice"),
        (["gaussian", "--x", "u"], "--x is for the regression model"),
        (["gaussian", "--exposure", "u"], "--exposure is for the poisson model"),
        (["poisson", "--exposure", "v"], "Row 1: the known factor"),
        (["poisson", "--pooled"], "needs groups"),
        (["uniform", "--pooled", "--by", "g"], "coin or gaussian or poisson"),
    ],
)
def test_refusals(refusal, save, options, message):
    model, *rest = options
    assert message in refusal("fit", model, save(TABLE), "--column", "k", *rest)
