"""All that a solution offers, where more than two scalars are integrated; and what cubature must refuse."""

import pickle
import re

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import stats

import bayes_lecture as bl

rng = np.random.default_rng(3)
X = np.column_stack([np.ones(12), rng.normal(1, 1, (12, 2))])
Y = X @ [1, -1, 0.5] + rng.normal(size=12)


def regression(disguised, rows=12):
    """A Student-t with so many degrees of freedom is a Normal, but is conjugate to nothing."""
    with pm.Model() as model:
        variance = pm.InverseGamma("variance", 3, 2)
        sigma = pm.Deterministic("sigma", pt.sqrt(variance))
        beta = pm.Normal("beta", 0, 3 * sigma, shape=3)
        pm.Deterministic("gap", beta[1] - beta[2])
        mean = pm.Data("x", X[:rows]) @ beta
        if disguised:
            pm.StudentT("y", 1e7, mu=mean, sigma=sigma, observed=Y[:rows])
        else:
            pm.Normal("y", mean, sigma, observed=Y[:rows])
    return model


@pytest.fixture(scope="module")
def exact():
    return bl.solve(regression(disguised=True))


@pytest.fixture(scope="module")
def truth():
    return bl.solve(regression(disguised=False))


@pytest.mark.parametrize("name", ["variance", "sigma", "beta", "gap"])
def test_marginals(exact, truth, name):
    ours, right = exact[name], truth[name].elementwise()
    sd, x = right.std(), np.array([right.ppf(q) for q in (0.05, 0.3, 0.5, 0.9)])
    assert np.all(np.abs(ours.mean() - right.mean()) < exact.error * sd)
    assert ours.std() == pytest.approx(sd, rel=2 * exact.error)
    assert ours.cdf(x) == pytest.approx(right.cdf(x), abs=exact.error)
    assert right.cdf(ours.ppf(0.2)) == pytest.approx(0.2, abs=exact.error)
    assert ours.pdf(x) == pytest.approx(right.pdf(x), rel=0.03)
    assert np.all(np.abs(ours.mode() - right.mode()) < 0.1 * sd)
    assert np.all(np.abs(np.subtract(ours.hdi(0.9), right.hdi(0.9))) < 0.05 * sd)


def test_a_log_density_is_refused_where_no_nodes_fall(exact):
    with pytest.raises(bl.NoExactSolution, match="too far in the tail"):
        exact["gap"].logpdf(50)


def test_evidence_density_and_estimates(exact, truth):
    assert (exact.method, truth.method) == ("cubature", "conjugate")
    assert exact.log_evidence == pytest.approx(truth.log_evidence, abs=exact.error)
    point = {"variance": 1.3, "beta": np.array([1, -1, 0.2])}
    assert exact.logp(point) == pytest.approx(truth.logp(point), abs=exact.error)
    for name in point:
        assert exact.map[name] == pytest.approx(truth.map[name], abs=1e-4)
        assert exact.mle[name] == pytest.approx(truth.mle[name], abs=1e-4)


def test_only_the_digits_that_the_error_supports_are_shown(exact):
    assert float(re.search(r"error below (\S+\d)", repr(exact))[1]) >= exact.error
    assert re.fullmatch(r"Derived\(mean=-?\d\.\d{1,4}, sd=\d\.\d{1,4}, error=0.005\)", repr(exact["gap"]))


def test_new_rows(exact, truth):
    first, rest = bl.solve(regression(disguised=True, rows=8)), {"x": X[8:], "y": Y[8:]}
    assert first.update(**rest).log_evidence == pytest.approx(truth.log_evidence, abs=0.005)
    assert first.score(**rest) == pytest.approx(bl.solve(regression(False, rows=8)).score(**rest), abs=0.01)
    ours, right = exact.predictive("y", x=X[:2] * 2), truth.predictive("y", x=X[:2] * 2)
    assert ours.cdf(right.ppf(0.3)) == pytest.approx(0.3, abs=exact.error)
    assert ours.std() == pytest.approx(right.std(), rel=2 * exact.error)


def test_draws_are_independent_and_right(exact, truth):
    draws = exact.draw(5000, random_seed=0)
    assert len(np.unique(draws.posterior["variance"])) == 20_000
    assert bl.check(truth, draws).verdict == "pass"


def test_check_passes_right_draws_however_many_and_fails_wrong_ones(exact, truth):
    assert bl.check(exact, truth.draw(50_000, random_seed=0)).verdict == "pass"
    draws = truth.draw(random_seed=0).posterior
    right = {name: draws[name].values for name in exact}
    shifted = right["beta"] + [0, 0.15 * truth["beta"].std()[1], 0]
    assert bl.check(exact, right | {"beta": shifted}).verdict == "fail"
    uncorrelated = np.random.default_rng(0).permuted(right["beta"], axis=1)
    assert bl.check(exact, right | {"beta": uncorrelated}).verdict == "fail"


def test_the_tolerance_is_met_and_remembered(exact, truth):
    finer = bl.solve(regression(disguised=True), tolerance=0.002)
    assert finer.error <= 0.002 < exact.error
    assert finer["gap"].mean() == pytest.approx(truth["gap"].mean(), abs=finer.error * truth["gap"].std())
    assert pickle.loads(pickle.dumps(finer)).log_evidence == finer.log_evidence
    with pytest.raises(bl.NoExactSolution, match="would not reach the tolerance of 1e-06"):
        bl.solve(regression(disguised=True), tolerance=1e-6)


@pytest.mark.parametrize("tolerance", [0, -1, 1, np.nan, "0.01"])
def test_a_tolerance_must_be_a_small_positive_number(tolerance):
    with pytest.raises(ValueError, match="tolerance must be"):
        bl.solve(regression(disguised=False), tolerance=tolerance)


def test_an_lkj_prior_has_its_known_marginals():
    exact = bl.solve(build(lambda: pm.LKJCholeskyCov("chol", n=3, eta=2, sd_dist=pm.Exponential.dist(1, shape=3))))
    assert exact.log_evidence == pytest.approx(0, abs=exact.error)
    assert exact["chol_stds"].cdf(0.5) == pytest.approx(stats.expon.cdf(0.5), abs=exact.error)
    correlations = np.where(np.eye(3), 0, stats.beta(2.5, 2.5, -1, 2).cdf(0.3))
    assert exact["chol_corr"].cdf(0.3) == pytest.approx(correlations, abs=exact.error)


def test_an_order_is_part_of_the_support_and_leaves_no_evidence():
    exact = bl.solve(build(lambda: pm.Normal("x", shape=2, transform=pm.distributions.transforms.ordered)))
    assert exact.log_evidence is None
    assert exact["x"].mean() == pytest.approx(np.array([-1, 1]) / np.pi**0.5, abs=exact.error)
    assert exact.logp({"x": [0, 1]}) == pytest.approx(np.log(2) + stats.norm.logpdf([0, 1]).sum(), abs=exact.error)
    assert exact.logp({"x": [1, 0]}) == -np.inf


def test_a_moment_that_does_not_exist_is_not_made_up():
    def body():
        pm.StudentT("y", pm.HalfCauchy("nu", 5), mu=pm.Normal("mu"), sigma=pm.HalfNormal("sigma"), observed=Y)

    with pytest.warns(bl.UndefinedEstimateWarning, match="does not exist"):
        assert np.isnan(bl.solve(build(body))["nu"].mean())


def test_groups_without_rows_keep_their_hierarchical_prior():
    """With no information in the rows, the effects are Student-t, and every capability has a known answer."""

    def body():
        effect = pm.Normal("effect", 0, pt.sqrt(pm.InverseGamma("variance", 10, 10)), shape=24)
        pm.Bernoulli("y", logit_p=0 * effect[0] + pm.Normal("level"), observed=[0, 1])

    exact, right = bl.solve(build(body)), stats.t(20)
    assert "quadrature over each effect" in repr(exact)
    assert exact["effect"].cdf(-1) == pytest.approx(right.cdf(-1), abs=exact.error)
    assert exact.predictive("y").p == pytest.approx(0.5, abs=exact.error)

    draws = {name: x.values for name, x in exact.draw(random_seed=0).posterior.items()}
    sd = np.sqrt(draws["variance"])[..., None]
    draws["effect"] = sd * np.random.default_rng(0).normal(size=draws["effect"].shape)
    assert bl.check(exact, draws).verdict == "pass"
    assert bl.check(exact, draws | {"effect": 1.05 * draws["effect"]}).verdict == "fail"


def two_peaks_in_a_group():
    effect = pm.Normal("effect", pm.Normal("mu"), 2, shape=21)
    pm.Cauchy("y", effect, 0.5, observed=np.linspace(-4, 4, 21))


def separated():
    pm.Bernoulli("y", logit_p=X @ pm.Flat("beta", shape=3), observed=X[:, 1] > 1)


def collinear():
    pm.Bernoulli("y", logit_p=pm.Flat("a") + pm.Flat("b") + pm.Normal("c") * X[:, 1], observed=np.arange(12) % 2)


def jeffreys_spread():
    tau = pm.HalfFlat("tau")
    pm.Potential("prior", -pt.log(tau))
    theta = pm.Normal("theta", pm.Normal("mu"), tau, shape=4)
    sigma = pm.HalfNormal("sigma", shape=2)[np.arange(12) // 6]
    pm.Normal("y", theta[np.arange(12) % 4], sigma, observed=Y + 9 * (np.arange(12) % 4))


def rounded_onto_a_bound():
    p = pm.Beta("p", 1, 0.05, shape=3)
    pm.StudentT("y", 3, mu=X @ p, observed=Y)


def four_labels():
    y = np.repeat(10.0 * np.arange(4), 4) + np.tile([-1, -0.3, 0.3, 1], 4)
    pm.NormalMixture("y", np.ones(4) / 4, pm.Normal("mu", 20, 20, shape=4), 1, observed=y)


REFUSED = {
    "two peaks in a group": ("with one integral for each element of effect", two_peaks_in_a_group),
    "separation": ("improper", separated),
    "collinear": ("improper", collinear),
    "1 / tau": ("cubature over .* improper", jeffreys_spread),
    "rounding": ("the work of rounding", rounded_onto_a_bound),
    "24 modes": ("peaks", four_labels),
    "a frequency": ("passes through sin", lambda: pm.Normal("y", pt.sin(X @ pm.Normal("b", shape=3)), observed=Y)),
    "too many": (r"needs b \(21 numbers\)", lambda: pm.Laplace("y", pm.Normal("b", shape=21).sum(), 1, observed=Y)),
    "no density": (
        "integrate to 1",
        lambda: pm.Laplace("y", X @ pm.CustomDist("b", logp=lambda b: -(b**2), shape=3), 1, observed=Y),
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_vouched_for_is_refused(case):
    reason, body = REFUSED[case]
    with pytest.raises(bl.NoExactSolution, match=reason):
        bl.solve(build(body))


def test_cubature_does_not_rescue_what_quadrature_refuses():
    with pytest.raises(bl.NoExactSolution, match="quadrature over x fails") as refusal:
        bl.solve(build(lambda: pm.Cauchy("y", pt.tanh(pm.Flat("x")), 1, observed=Y)))
    assert "cubature" not in str(refusal.value)


def test_a_mean_that_diverges_far_beyond_the_nodes():
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        a, b, s = pm.StudentT("a", 3), pm.StudentT("b", 3), pm.HalfCauchy("s", 1)
        pm.LogNormal("y", a + b * pm.Data("x", rng.normal(size=60)), s, observed=rng.lognormal(0, 0.5, 60))
        pm.Deterministic("level", pm.math.exp(a + s**2 / 2))
    exact = bl.solve(model)
    assert np.isfinite([exact["s"].mean(), exact["a"].std(), exact["level"].median()]).all()
    for quantity in (exact["level"], exact.predictive("y", x=0)):
        with pytest.warns(bl.UndefinedEstimateWarning):
            assert np.isnan(quantity.mean())


def test_an_mle_that_may_lie_far_from_the_posterior():
    x = np.arange(100.0)
    counts = np.round(5 + 20 * np.exp(-((x - 30) ** 2) / 8) + 30 * np.exp(-((x - 80) ** 2) / 8))
    with pm.Model() as model:
        height, place, width = pm.LogNormal("height", 3, 1), pm.Normal("place", 30, 1), pm.LogNormal("width", 0.7, 0.3)
        pm.Poisson("y", 5 + height * pm.math.exp(-(((x - place) / width) ** 2) / 2), observed=counts)
    exact = bl.solve(model)
    assert exact.map["place"] == pytest.approx(30, abs=0.01)
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(exact.mle["place"])


@pytest.mark.parametrize("width", [1e-3, 1e-5])
def test_a_spike_is_found_though_landmarks_crowd_round_its_top(width):
    with pm.Model() as model:
        x = pm.NormalMixture("x", [0.3, 0.7], mu=[0.731, 0], sigma=[width, 3])
        pm.Laplace("tie", 0 * (x + pm.Normal("others", shape=2).sum()), 0.5, observed=0)
        pm.Normal("y", x, 1, observed=2.3)
    exact = bl.solve(model)
    evidence = 0.3 * stats.norm(0.731).pdf(2.3) + 0.7 * stats.norm(0, 10**0.5).pdf(2.3)
    assert exact.log_evidence == pytest.approx(np.log(evidence), abs=exact.error)
