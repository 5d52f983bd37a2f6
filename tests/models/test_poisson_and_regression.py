"""The two models against SciPy, and the textbook's matrices."""

import numpy as np
import pandas as pd
import pytest
from oracle import identity_gap
from scipy import integrate, stats

import bayes_lecture as bl
from bayes_lecture.models import poisson, regression

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(20, 2)), columns=["dose", "age"])
Y = 1 + 2 * X["dose"] + RNG.normal(size=20)
BY = np.array(list("ab") * 10)


@pytest.mark.parametrize(("alpha", "beta"), [(1, 0), (0.5, 0), (0, 0), (2, 3)])
def test_a_rate_against_its_integral(alpha, beta):
    counts, exposure = [3, 0, 5], np.array([1, 0.5, 2.5])

    def joint(rate):
        return rate ** (alpha - 1) * np.exp(-beta * rate) * stats.poisson.pmf(counts, rate * exposure).prod()

    below, above = (integrate.quad(joint, *ends, epsabs=0)[0] for ends in [(0, 2), (2, 40)])
    exact = bl.solve(poisson.model(counts[:1], alpha, beta, exposure[:1])).update(y=counts[1:], exposure=exposure[1:])
    assert exact["rate"].cdf(2) == pytest.approx(below / (below + above))
    assert exact.mle["rate"] == pytest.approx(2)


def test_events_need_some_exposure():
    with pytest.raises(ValueError, match="must be 0 where the exposure is 0"):
        bl.solve(poisson.model([1, 2], exposure=[0, 1]))


def test_flat_priors_give_the_classical_line():
    fit, exact = stats.linregress(X["dose"], Y), bl.solve(regression.model(X["dose"], Y))
    assert exact["beta"].coords["term"].tolist() == ["intercept", "dose"]
    classical = stats.t(18, [fit.intercept, fit.slope], [fit.intercept_stderr, fit.stderr])
    np.testing.assert_allclose(exact["beta"].interval(0.95), classical.interval(0.95))
    assert exact.predictive("y", x=3).mean() == pytest.approx(fit.intercept + 3 * fit.slope)


def test_a_proper_prior_gives_the_ridge_and_its_evidence():
    mu0, kappa0 = np.array([0, 1.0, -1]), np.array([0.1, 2, 3])
    model = regression.model(X, Y, {"age": -1, "dose": 1, "intercept": 0}, kappa0, alpha0=2, beta0=3)
    exact, design = bl.solve(model), np.column_stack([np.ones(20), X])
    ridge = np.linalg.solve(np.diag(kappa0) + design.T @ design, kappa0 * mu0 + design.T @ Y)
    np.testing.assert_allclose(exact["beta"].mean(), ridge)
    marginal = stats.multivariate_t(design @ mu0, 3 / 2 * (np.eye(20) + design / kappa0 @ design.T), df=4)
    assert exact.log_evidence == pytest.approx(marginal.logpdf(Y))
    assert identity_gap(model) < 1e-8


@pytest.mark.parametrize("prior", [{}, {"kappa0": 1e-12, "alpha0": 1, "beta0": 1}])
def test_each_group_has_its_own_line_however_the_rows_arrive(prior):
    start = bl.solve(regression.model(X[:0], [], by=[], **prior))
    exact = start.update(x=X[["age", "dose"]][:7], y=Y[:7], by=BY[:7]).update(X[7:].assign(y=Y[7:], by=BY[7:]))
    for group in "ab":
        design = np.column_stack([np.ones(10), X[group == BY]])
        expected, [squares], *_ = np.linalg.lstsq(design, Y[group == BY])
        np.testing.assert_allclose(exact["beta"].sel(group=group).mean(), expected)
        assert exact["variance"].sel(group=group).beta == pytest.approx(prior.get("beta0", 0) + squares / 2)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X[:3], Y, "each of the 20 rows"),
        (X.assign(intercept=1), Y, "adds the intercept itself"),
        (X[::-1], Y, "different orders"),
        (["a"] * 20, Y, "x must be a number"),
    ],
)
def test_bad_inputs_are_refused(x, y, message):
    with pytest.raises(ValueError, match=message):
        regression.model(x, y)
