"""What cubature says at the ends of a support and far in a tail, and models whose far nodes are hard."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special, stats

import bayes_lecture as bl


@pytest.fixture(scope="module")
def exact():
    """The row says nothing, so the posterior is the prior."""
    with pm.Model() as model:
        variance, scale = pm.InverseGamma("variance", 9, 4), pm.HalfNormal("scale", 1)
        share, slope = pm.Beta("share", 0.5, 0.5), pm.Normal("slope")
        pm.Deterministic("sd", pt.sqrt(variance))
        pm.Deterministic("squared", scale**2)
        pm.Deterministic("odds", pt.exp(slope))
        pm.StudentT("y", 4, mu=1e-9 * (variance + scale + share + slope), sigma=1, observed=0.0)
    solution = bl.solve(model)
    assert solution.method == "cubature"
    return solution


@pytest.mark.parametrize(("name", "far"), [("sd", 0.15), ("odds", 1e3), ("odds", 1e-3)])
def test_a_transform_refuses_a_log_density_in_a_far_tail(exact, name, far):
    with pytest.raises(bl.NoExactSolution, match="too far in the tail"):
        exact[name].logpdf(far)
    with pytest.warns(bl.UndefinedEstimateWarning, match="too few nodes"):
        assert np.isnan(exact[name].pdf(far))


def test_a_transform_has_a_log_density_elsewhere(exact):
    assert exact["odds"].logpdf([-1, 2]) == pytest.approx(stats.lognorm(1).logpdf([-1, 2]), abs=0.03)


@pytest.mark.parametrize("scalars", [1, 3])
def test_a_predicted_count_refuses_a_log_probability_in_a_far_tail(scalars):
    with pm.Model() as model:
        pm.Poisson("y", pt.exp(pm.Normal("b", 0, 0.2, shape=scalars).sum()), observed=[1, 2])
    exact = bl.solve(model)
    predicted = exact.predictive("y")
    assert predicted.logpmf(0) == pytest.approx(exact.score(y=[0]), abs=2 * exact.error)
    assert predicted.pmf(5000) < 1e-9
    with pytest.raises(bl.NoExactSolution, match="tail"):
        predicted.logpmf(5000)


def test_a_density_that_falls_towards_an_end_vanishes_there(exact):
    assert exact["variance"].pdf(0) == 0
    with pytest.warns(bl.UndefinedEstimateWarning, match="too few nodes"):
        assert np.isnan(exact["variance"].pdf(0.02))


@pytest.mark.parametrize(("name", "x"), [("share", 1e-12), ("scale", 0), ("squared", 1e-14)])
def test_any_other_density_is_not_known_beside_an_end(exact, name, x):
    with pytest.warns(bl.UndefinedEstimateWarning, match="end of the support"):
        assert np.isnan(exact[name].pdf(x))


def test_a_shortest_interval_reaches_an_end_unless_the_density_is_u_shaped(exact):
    low, high = exact["scale"].hdi(0.9)
    assert low == 0
    assert stats.halfnorm.cdf(high) == pytest.approx(0.9, abs=exact.error)
    with pytest.raises(ValueError, match="U-shaped"):
        exact["share"].hdi(0.9)


@pytest.mark.parametrize("n", [2, 3])
def test_an_lkj_correlation_has_moments_and_bounds(n):
    model = build(lambda: pm.LKJCholeskyCov("chol", n=n, eta=2, sd_dist=pm.Exponential.dist(1, shape=n)))
    found, is_diagonal = bl.solve(model)["chol_corr"], np.eye(n)
    sd = stats.beta(1 + n / 2, 1 + n / 2, -1, 2).std()
    assert found.mean() == pytest.approx(is_diagonal, abs=found.error * sd)
    assert found.std() == pytest.approx(sd * (1 - is_diagonal), rel=2 * found.error)
    assert np.array_equal(found.support(), [2 * is_diagonal - 1, np.ones((n, n))])


def test_a_log_sd_with_a_wide_slope_is_solved():
    rng = np.random.default_rng(5)
    x = rng.normal(0, 1, 40)
    y = rng.normal(1 + 0.3 * x, np.exp(0.2 * x))
    with pm.Model() as model:
        a, b, c, d = (pm.Normal(name, 0, 3) for name in "abcd")
        pm.Normal("y", a + b * x, pt.exp(c + d * x), observed=y)
    exact = bl.solve(model)

    axis, shared = np.linspace(-1, 1, 41), 9 * (1 + np.outer(x, x))
    logs = [
        [stats.multivariate_normal(cov=shared + np.diag(np.exp(2 * (c + d * x)))).logpdf(y) for d in axis] for c in axis
    ]
    logs += np.add.outer(*[stats.norm.logpdf(axis, 0, 3)] * 2)
    assert exact.log_evidence == pytest.approx(special.logsumexp(logs) + 2 * np.log(0.05), abs=0.005)
    assert exact["d"].mean() == pytest.approx(special.softmax(logs).sum(axis=0) @ axis, abs=0.005 * exact["d"].std())


def test_loo_holds_where_a_row_given_itself_has_no_finite_density():
    """With a latent value for each row, that density is E[1 / noise], which diverges."""
    y, covariance = np.array([0.3, -1, 2]), 0.5 + np.eye(3)
    with pm.Model() as model:
        pm.Normal("y", pm.MvNormal("f", np.zeros(3), covariance), pm.HalfNormal("noise", 1), observed=y)
    with pytest.warns(bl.UndefinedEstimateWarning, match="p_loo"):
        loo = bl.solve(model).loo()

    def log_evidence(rows):
        noises, own = np.arange(0.025, 7, 0.05), covariance[np.ix_(rows, rows)]
        logs = [stats.multivariate_normal(cov=own + s**2 * np.eye(len(rows))).logpdf(y[rows]) for s in noises]
        return special.logsumexp(logs + stats.halfnorm.logpdf(noises))

    assert np.isnan(loo.p)
    assert loo.elpd_i[0] == pytest.approx(log_evidence([0, 1, 2]) - log_evidence([1, 2]), abs=1e-5)
