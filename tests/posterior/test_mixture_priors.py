"""Mixtures of conjugate priors, in closed form."""

import numpy as np
import pymc as pm
import pytest
from oracle import build
from scipy import optimize, special, stats

import bayes_lecture as bl


def two_betas():
    theta = pm.Mixture("theta", [0.5, 0.5], [pm.Beta.dist(20, 20), pm.Beta.dist(30, 10)])
    pm.Bernoulli("y", theta, observed=[1] * 20 + [0] * 10)


def spike_and_slab(y, spike=1e-6):
    pm.Normal("y", pm.NormalMixture("x", [0.5, 0.5], 0, [spike, 1], shape=np.shape(y)), 1, observed=y)


def test_the_weights_and_components_are_shown():
    exact = bl.solve(build(two_betas))
    weights = special.softmax(special.betaln([40, 50], [30, 20]) - special.betaln([20, 30], [20, 10]))
    assert (exact.method, exact.error) == ("conjugate", 0)
    assert exact["theta"].weights == pytest.approx(weights)
    assert "Mixture(weights=[0.34576, 0.65424], components=Beta(alpha=[40, 50], beta=[30, 20]))" in repr(exact)
    assert "Beta(alpha=50, beta=20)" in repr(exact.explain())
    assert exact.prior["theta"].weights == pytest.approx([0.5, 0.5])
    assert exact.predictive("y").pmf(1) == pytest.approx(weights @ [4 / 7, 5 / 7])


def test_the_mode_and_the_hdi_of_two_peaks():
    theta = bl.solve(build(two_betas))["theta"]
    peak = optimize.minimize_scalar(lambda x: -theta.pdf(x), (0.65, 0.7, 0.8), tol=1e-10).x
    low, high = theta.hdi(0.9)
    assert theta.mode() == pytest.approx(peak, abs=1e-7)
    assert (theta.cdf(high) - theta.cdf(low), theta.pdf(low)) == pytest.approx((0.9, theta.pdf(high)))


def test_a_spike_a_million_times_narrower_for_each_of_many_groups():
    y = np.linspace(-6, 6, 101)
    exact = bl.solve(build(lambda: spike_and_slab(y)))
    products = stats.norm.pdf(y[:, None], 0, np.hypot(1, [1e-6, 1])) / 2
    assert exact["x"].weights == pytest.approx(products / products.sum(axis=1, keepdims=True), rel=1e-11)
    assert exact.log_evidence == pytest.approx(np.log(products.sum(axis=1)).sum(), abs=1e-10)
    assert exact["x"].cdf(exact["x"].median()) == pytest.approx(0.5, abs=1e-9)


def test_a_spike_with_little_mass_can_be_the_mode():
    exact = bl.solve(build(lambda: spike_and_slab(6.0)))
    assert exact["x"].weights[0] < 1e-3
    assert exact.map["x"] == pytest.approx(0, abs=1e-9)


def test_a_mixture_of_dirichlets():
    def write():
        faces = pm.Mixture("faces", [0.5, 0.5], pm.Dirichlet.dist(np.array([[2.0, 2, 2], [9, 2, 2]])))
        pm.Categorical("y", faces, observed=[0, 0, 1, 2, 0])

    exact = bl.solve(build(write))
    assert exact["faces"].mean()[0] == pytest.approx(np.exp(exact.score(y=[0])))
    best = optimize.minimize_scalar(lambda x: -exact.logp({"faces": [1 - 2 * x, x, x]}), bounds=(0, 0.5))
    assert exact.map["faces"][1] == pytest.approx(best.x, abs=1e-4)


def test_a_plot_says_where_a_spike_is():
    [ax] = bl.solve(build(lambda: spike_and_slab(1.5))).plot().axes
    assert "45% of the mass is in a spike at" in ax.get_title("right")


def test_a_new_group_starts_from_the_mixture():
    def write(labels, index, y):
        pm.modelcontext(None).add_coord("group", labels)
        theta = pm.Mixture("theta", [0.3, 0.7], pm.Beta.dist([20, 30], [20, 10]), dims="group")
        pm.Binomial("y", 10, theta[pm.Data("index", index)], observed=y)

    grown = bl.solve(build(lambda: write(["a", "c"], [0, 1], [3, 8]))).update(y=[4], index=["b"])
    whole = bl.solve(build(lambda: write(["a", "b", "c"], [0, 2, 1], [3, 8, 4])))
    assert grown["theta"].weights == pytest.approx(whole["theta"].weights)
    assert grown.log_evidence == pytest.approx(whole.log_evidence)


def test_groups_with_weights_of_their_own_take_no_new_one():
    def write():
        pm.modelcontext(None).add_coord("group", ["a", "b"])
        theta = pm.Mixture("theta", [[0.3, 0.7], [0.6, 0.4]], pm.Beta.dist([20, 30], [20, 10]), dims="group")
        pm.Binomial("y", 10, theta[pm.Data("index", [0, 1])], observed=[3, 8])

    with pytest.raises(ValueError, match="do not share one scalar prior"):
        bl.solve(build(write)).update(y=[4], index=["c"])


@pytest.mark.filterwarnings("ignore:No safe default transform")
def test_the_mle_ignores_a_gap_in_the_prior():
    def write():
        x = pm.Mixture("x", [0.5, 0.5], [pm.Uniform.dist(0, 1), pm.Uniform.dist(2, 3)])
        pm.Normal("y", x, 1, observed=[1.4, 1.5])

    exact = bl.solve(build(write))
    assert (exact.mle["x"], exact.map["x"]) == pytest.approx((1.45, 1), abs=1e-5)
