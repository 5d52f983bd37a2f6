"""A Potential may be prior or likelihood, and the MLE depends on which."""

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
import pytest
from oracle import build

import bayes_lecture as bl

TIMES = [2, 3, 1.5, 4, 0.5]


def waits(prior, potential):
    with pm.Model():
        lam = prior()
        pm.Deterministic("long", 1 / lam > 3)
        pm.Exponential("t", lam, observed=TIMES)
        pm.Potential("extra", potential(lam))
        pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[1, 0, 0, 0])
        return bl.solve()


@pytest.mark.parametrize(
    ("prior", "potential"),
    [
        (lambda: pm.Gamma("lam", 1, 1), lambda lam: -50 * lam),
        (lambda: pm.HalfFlat("lam"), lambda lam: -50 * lam),
        (lambda: pm.Gamma("lam", 1, 1), lambda lam: 3 * pm.math.log(lam)),
        (lambda: pm.HalfFlat("lam"), lambda lam: pm.Data("events", 3.0) * pm.math.log(lam)),
    ],
)
def test_the_mle_is_nan_with_the_reason(prior, potential):
    exact = waits(prior, potential)
    for name in ("lam", "long"):
        with pytest.warns(bl.UndefinedEstimateWarning, match="Potential extra may be part of the prior or"):
            assert np.isnan(exact.mle[name])
    assert "Potential extra" in exact.summary().loc["lam", "note"]
    assert np.isfinite(exact.map["lam"])
    with pytest.raises((bl.NoExactSolution, bl.ImproperPosterior), match=r"Potential extra|lam is flat"):
        exact.prior["lam"]
    assert exact.mle["p"] == pytest.approx(0.25)


def test_a_jeffreys_factor_on_a_flat_prior_is_the_prior():
    assert waits(lambda: pm.HalfFlat("lam"), lambda lam: -pm.math.log(lam)).mle["lam"] == pytest.approx(5 / 11)


def test_the_doubt_reaches_unknowns_that_are_estimated_together():
    def body():
        mu = pm.Normal("mu")
        pm.Normal("y", mu, pm.HalfNormal("sigma"), observed=TIMES)
        pm.Potential("penalty", -(mu**2))

    assert bl.solve(build(body)).summary()["mle"].isna().all()


def test_the_plot_does_not_guess_either():
    figure = waits(lambda: pm.Gamma("lam", 1, 1), lambda lam: -50 * lam).plot("lam")
    labels = " ".join(figure.axes[0].get_legend_handles_labels()[1])
    plt.close(figure)
    assert "posterior" in labels
    assert not any(word in labels for word in ("prior", "likelihood"))
    assert "MLE: none" in labels
