"""Beta(0, 0) behaves as the other improper priors do."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from pymc.distributions.transforms import logodds
from scipy import special

import bayes_lecture as bl
from bayes_lecture.models import coin


def test_the_posterior_is_the_counts_and_has_no_evidence():
    exact = bl.solve(coin.model([1, 1, 1, 0, 0], 0, 0))
    assert repr(exact["theta"]) == "Beta(alpha=3, beta=2)"
    assert exact.mle["theta"] == exact["theta"].mean() == pytest.approx(0.6)
    assert exact.log_evidence is None
    assert exact.score(y=[1, 0]) == pytest.approx(special.betaln(4, 3) - special.betaln(3, 2))
    assert "proportional to 1/(theta (1 - theta))" in " ".join(str(exact.explain()).split())
    with pytest.raises(bl.ImproperPosterior):
        exact.prior["theta"]


@pytest.mark.parametrize(("alpha", "beta", "needs"), [(0, 0, "1 success and 1 failure"), (1, 0, "least 1 failure")])
def test_it_says_what_it_needs_until_that_is_seen(alpha, beta, needs):
    exact = bl.solve(coin.model([1, 1], alpha, beta))
    for question in (lambda: exact["theta"], lambda: exact.predictive("y"), lambda: exact.score(y=[0]), exact.draw):
        with pytest.raises(bl.ImproperPosterior, match=needs):
            question()
    assert exact.update(y=[0])["theta"].parameters == {"alpha": 2 + alpha, "beta": 1}


def test_groups_are_added_stored_and_proper_one_by_one(tmp_path):
    model = coin.model([], 0, 0, trials=[], by=[])
    bl.solve(model).update(y=[3, 0], trials=[5, 4], by=["B", "A"]).save(tmp_path / "coin.json")
    exact = bl.load(tmp_path / "coin.json", model)
    assert repr(exact["theta"].sel(group="B")) == "Beta(alpha=3, beta=2)"
    assert exact.summary()["mean"].tolist() == pytest.approx([np.nan, 0.6], nan_ok=True)
    assert exact.score(y=[1], trials=[1], by=["B"]) == pytest.approx(np.log(0.6))
    assert repr(exact.update(y=[1], trials=[1], by=["A"])["theta"]) == "Beta(alpha=[1, 3], beta=[4, 2])"


def test_the_sampler_agrees():
    assert bl.check(coin.model([1, 1, 0, 1, 0, 0, 1], 0, 0, by=list("AAABBBB")), random_seed=0).passed


def test_a_flat_probability_keeps_its_bounds_under_any_likelihood():
    with pm.Model():
        theta = pm.Flat("theta", default_transform=logodds, initval=0.5)
        pm.Poisson("y", theta, observed=[3])
        mean = bl.solve()["theta"].mean()
    assert mean == pytest.approx(4 * special.gammainc(5, 1) / special.gammainc(4, 1), abs=1e-6)


@pytest.mark.parametrize("from_file", [False, True])
def test_a_table_gives_groups_by_several_columns(tmp_path, from_file):
    table = pd.DataFrame({"y": [1, 0, 1, 1], "year": [2, 3, 3, 2], "city": ["Lyon", "Nice", "Lyon", "Lyon"]})
    first, later = table[:2], table[2:].astype({"year": float})
    later.to_csv(tmp_path / "later.csv", index=False)
    exact = bl.solve(coin.model(first["y"], by=first[["year", "city"]]))
    source = tmp_path / "later.csv" if from_file else later
    theta = exact.update(source, by=["year", "city"])["theta"]
    assert dict(zip(theta.coords["group"], theta.alpha, strict=True)) == {"2, Lyon": 3, "3, Nice": 1, "3, Lyon": 2}
    with pytest.raises(ValueError, match="not made of that many"):
        bl.solve(coin.model([1], by=["Lyon"])).update(source, by=["year", "city"])
