"""Quadrature against SciPy's integrators on written-out densities. Bayes' identity cannot see a wrong integral."""

import itertools

import numpy as np
import pymc as pm
import pytest
from oracle import build, identity_gap
from scipy import integrate, special, stats

import bayes_lecture as bl

SCHOOLS, ERRORS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12]), np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def eight_schools(centred, flat=False):
    with pm.Model() as model:
        mu = pm.Flat("mu") if flat else pm.Normal("mu", 0, 5)
        tau = pm.HalfFlat("tau") if flat else pm.HalfCauchy("tau", 5)
        if centred:
            theta = pm.Normal("theta", mu, tau, shape=8)
        else:
            theta = pm.Deterministic("theta", mu + tau * pm.Normal("z", shape=8))
        pm.Normal("y", theta, ERRORS, observed=SCHOOLS)
    return model


def test_gaussian_with_half_normal_noise():
    y = [4.1, 5.3, 3.8, 6.0, 5.1]
    exact = bl.solve(build(lambda: pm.Normal("y", pm.Normal("mu", 0, 10), pm.HalfNormal("sigma", 2), observed=y)))
    assert exact.method == "quadrature"
    found = exact["mu"].mean(), exact["sigma"].mean(), exact.log_evidence
    assert found == pytest.approx((4.8435195, 1.2000887, -10.5423844), abs=1e-7)


@pytest.mark.parametrize("centred", [True, False])
def test_eight_schools(centred):
    exact = bl.solve(eight_schools(centred))
    found = exact["mu"].mean(), exact["tau"].mean(), exact["tau"].cdf(1), exact.log_evidence
    assert found == pytest.approx((4.3968207, 3.5977055, 0.1999008, -31.3113474), abs=1e-7)
    assert identity_gap(eight_schools(centred), exact) < 1e-8


def test_both_forms_of_eight_schools_have_the_same_effects():
    a, b = (bl.solve(eight_schools(centred))["theta"] for centred in (True, False))
    np.testing.assert_allclose([a.mean(), a.std(), a.ppf(0.9)], [b.mean(), b.std(), b.ppf(0.9)], rtol=1e-6)


def test_a_centred_hierarchy_has_no_joint_mode():
    with pytest.warns(bl.UndefinedEstimateWarning, match="without bound"):
        assert np.isnan(bl.solve(eight_schools(centred=True)).map["tau"])
    assert bl.solve(eight_schools(centred=False)).map["tau"] == 0


ONE_SCALAR = {
    "scaled probability": (
        lambda: pm.Bernoulli("y", pm.Beta("x", 1, 1) / 2, observed=0),
        lambda x: np.log1p(-x / 2),
        [0, 1],
    ),
    "offset rate": (
        lambda: pm.Poisson("y", pm.Gamma("x", 2, 1) + 1, observed=1),
        lambda x: stats.gamma.logpdf(x, 2) + stats.poisson.logpmf(1, x + 1),
        [0, 5, 100],
    ),
    "mean and spread at once": (
        lambda: pm.Normal("y", x := pm.Normal("x", 1, 1), x, observed=[0.5, 2]),
        lambda x: stats.norm.logpdf(x, 1) + stats.norm.logpdf([0.5, 2], x, x).sum(),
        [1e-9, 1, 20],
    ),
    "two modes": (
        lambda: pm.Cauchy("y", pm.Normal("x", 3, 50), 1, observed=[-10, 10]),
        lambda x: stats.norm.logpdf(x, 3, 50) + stats.cauchy.logpdf([-10, 10], x).sum(),
        [-900, -10, 0, 10, 900],
    ),
    "two narrow modes far apart": (
        lambda: pm.Cauchy("y", pm.Normal("x", 0, 1e4), 0.01, observed=[-7003.0, 12001.0]),
        lambda x: stats.norm.logpdf(x, 0, 1e4) + stats.cauchy.logpdf([-7003, 12001], x, 0.01).sum(),
        sorted([y + side * 10.0**k for y in (-7003, 12001) for side in (-1, 1) for k in range(-2, 4)] + [-1e5, 1e5]),
    ),
    "narrow and far from the prior": (
        lambda: pm.StudentT("y", 4, mu=pm.Cauchy("x", 0, 1), sigma=0.01, observed=5e4 + np.linspace(-0.02, 0.03, 40)),
        lambda x: stats.cauchy.logpdf(x) + stats.t.logpdf(5e4 + np.linspace(-0.02, 0.03, 40), 4, x, 0.01).sum(),
        [5e4 - 1, 5e4 - 0.02, 5e4 + 0.03, 5e4 + 1],
    ),
    "kinks": (
        lambda: pm.Laplace("y", pm.Laplace("x", 0, 2), 1, observed=[1.3, -0.4, 2.2]),
        lambda x: stats.laplace.logpdf(x, 0, 2) + stats.laplace.logpdf([1.3, -0.4, 2.2], x).sum(),
        [-40, -0.4, 0, 1.3, 2.2, 40],
    ),
    "a cliff": (
        lambda: pm.Uniform("y", 0, pm.HalfNormal("x", 5), observed=[1.0, 3.7]),
        lambda x: stats.halfnorm.logpdf(x, 0, 5) - 2 * np.log(x),
        [3.7, 60],
    ),
    "mass at a boundary": (
        lambda: pm.Poisson("y", pm.Gamma("x", 0.3, 1) + 0.5, observed=[0, 1]),
        lambda x: stats.gamma.logpdf(x, 0.3) + stats.poisson.logpmf([0, 1], x + 0.5).sum(),
        [0, *np.geomspace(1e-40, 50, 15)],
    ),
    "truncated prior": (
        lambda: pm.Poisson("y", pm.Truncated("x", pm.Gamma.dist(2, 1), lower=1, upper=4), observed=[0, 1]),
        lambda x: stats.gamma.logpdf(x, 2) - np.log(np.ptp(stats.gamma.cdf([1, 4], 2))) - 2 * x + np.log(x),
        [1, 4],
    ),
    "censored data": (
        lambda: pm.Censored("y", pm.Normal.dist(pm.Normal("x", 0, 3), 1), lower=0, observed=[0, 0, 1.5]),
        lambda x: stats.norm.logpdf(x, 0, 3) + 2 * stats.norm.logcdf(-x) + stats.norm.logpdf(1.5, x),
        [-15, 0, 15],
    ),
    "a potential": (
        lambda: pm.Potential("tilt", -(pm.Normal("x") ** 4) + pm.math.switch(pm.modelcontext(None)["x"] > 0.3, 1, 0)),
        lambda x: stats.norm.logpdf(x) - x**4 + (x > 0.3),
        [-6, 0.3, 6],
    ),
    "a mixture": (
        lambda: pm.NormalMixture("y", [0.3, 0.7], pm.math.stack([0.0, pm.Normal("x", 0, 4)]), 1, observed=[3.0, 0.2]),
        lambda x: stats.norm.logpdf(x, 0, 4) + np.log(stats.norm.pdf([[3], [0.2]], [0, x]) @ [0.3, 0.7]).sum(),
        [-40, 0, 40],
    ),
}


@pytest.mark.parametrize("case", ONE_SCALAR)
def test_one_scalar(case):
    body, log_joint, cuts = ONE_SCALAR[case]
    exact = bl.solve(build(body))
    assert exact.method == "quadrature"

    def integral(function, upto=np.inf):
        pieces = [(a, min(b, upto)) for a, b in itertools.pairwise(cuts) if a < upto]
        weighted = lambda x: function(x) * np.exp(log_joint(x) - exact.log_evidence)  # noqa: E731
        return sum(integrate.quad(weighted, a, b, epsabs=1e-10, epsrel=1e-9, limit=200)[0] for a, b in pieces)

    x = exact["x"]
    assert integral(lambda _: 1) == pytest.approx(1, abs=1e-6)
    assert integral(lambda value: (value - x.mean()) / x.std()) == pytest.approx(0, abs=1e-6)
    assert integral(lambda value: (value - x.mean()) ** 2 / x.var()) == pytest.approx(1, abs=2e-6)
    for q in (0.03, 0.8):
        assert integral(lambda _: 1, x.ppf(q)) == pytest.approx(q, abs=1e-5)
        assert x.cdf(x.ppf(q)) == pytest.approx(q, abs=1e-7)
    assert x.logpdf(x.median()) == pytest.approx(log_joint(x.median()) - exact.log_evidence, abs=1e-6)


def test_the_not_conjugate_cases_have_their_published_means():
    assert bl.solve(build(ONE_SCALAR["scaled probability"][0]))["x"].mean() == pytest.approx(4 / 9, rel=1e-7)
    assert bl.solve(build(ONE_SCALAR["offset rate"][0]))["x"].mean() == pytest.approx(1.25, rel=1e-7)


class Plane:
    """A density on a plain, fine grid of two axes. The trapezoid rule is spectrally accurate on it."""

    def __init__(self, log_joint, first, second):
        self.a, self.b = np.meshgrid(first, second, indexing="ij")
        logs = log_joint(self.a, self.b)
        self.log_evidence = special.logsumexp(logs) + np.log((first[1] - first[0]) * (second[1] - second[0]))
        self.weights = special.softmax(logs)

    def mean(self, values):
        return np.tensordot(self.weights, values, 2)

    def assert_moments(self, marginal, means, variances=0.0):
        mean = self.mean(means)
        np.testing.assert_allclose(marginal.mean(), mean, rtol=1e-6)
        np.testing.assert_allclose(marginal.std(), np.sqrt(self.mean((means - mean) ** 2 + variances)), rtol=1e-6)


@pytest.mark.parametrize("centre", [0.0, 2000.0])
def test_logistic_regression_even_on_a_narrow_ridge(centre):
    rng = np.random.default_rng(1)
    x = rng.normal(0, 3, 30)
    y = rng.random(30) < special.expit(0.3 + 0.5 * x)
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 5000), pm.Normal("b", 0, 2)
        pm.Bernoulli("y", logit_p=a + b * pm.Data("x", x + centre), observed=y)
    exact = bl.solve(model)

    def log_joint(level, slope):
        logits = level[..., None] + slope[..., None] * x
        prior = stats.norm.logpdf(level - slope * centre, 0, 5000) + stats.norm.logpdf(slope, 0, 2)
        return prior + special.log_expit(np.where(y, logits, -logits)).sum(-1)

    plane = Plane(log_joint, np.linspace(-9, 10, 200), np.linspace(-2, 7, 200))
    assert exact.log_evidence == pytest.approx(plane.log_evidence, abs=1e-6)
    plane.assert_moments(exact["a"], plane.a - plane.b * centre)
    plane.assert_moments(exact["b"], plane.b)
    assert exact.predictive("y", x=centre + 1).p == pytest.approx(
        plane.mean(special.expit(plane.a + plane.b)), abs=1e-6
    )
    # Half a step past a node, the sum of the nodes up to it is the midpoint rule.
    fine = Plane(log_joint, np.linspace(-9, 10, 120), np.linspace(-2, 7, 4501))
    assert exact["b"].cdf(0.501) == pytest.approx(fine.mean(fine.b < 0.501), abs=1e-5)
    assert exact["b"].pdf(0.5) == pytest.approx(fine.weights[:, 1250].sum() / 0.002, rel=1e-5)


def test_hierarchical_beta_binomial():
    n, y = np.array([20, 19, 25, 30, 18, 40, 22, 27]), np.array([0, 2, 5, 9, 1, 12, 3, 4])
    with pm.Model() as model:
        a, b = pm.Exponential("a", 0.2), pm.Gamma("b", 2, 0.1)
        pm.Binomial("y", pm.Data("n", n), pm.Beta("theta", a, b, shape=8), observed=y)
    exact = bl.solve(model)

    def log_joint(u, v):
        a, b = np.exp(u), np.exp(v)
        prior = stats.expon.logpdf(a, scale=5) + stats.gamma.logpdf(b, 2, scale=10) + u + v
        return prior + stats.betabinom.logpmf(y, n, a[..., None], b[..., None]).sum(-1)

    plane = Plane(log_joint, np.linspace(-6, 6, 160), np.linspace(-5, 7, 160))
    theta = stats.beta(np.exp(plane.a)[..., None] + y, np.exp(plane.b)[..., None] + n - y)
    assert exact.log_evidence == pytest.approx(plane.log_evidence, abs=1e-6)
    plane.assert_moments(exact["a"], np.exp(plane.a))
    plane.assert_moments(exact["theta"], theta.mean(), theta.var())
    np.testing.assert_allclose(exact["theta"].cdf(0.15), plane.mean(theta.cdf(0.15)), atol=1e-5)
    predictive = plane.mean(stats.betabinom.pmf(2, 10, *theta.args))
    np.testing.assert_allclose(exact.predictive("y", n=[10] * 8).pmf(2), predictive, atol=1e-6)


def test_hierarchical_gamma_poisson():
    t, y = (
        np.array([94.3, 15.7, 62.9, 126, 5.24, 31.4, 1.05, 1.05, 2.1, 10.5]),
        np.array([5, 1, 5, 14, 3, 19, 1, 1, 4, 22]),
    )
    with pm.Model() as model:
        a, b = pm.Exponential("a", 1), pm.Gamma("b", 0.1, 1)
        pm.Poisson("y", pm.Gamma("rate", a, b, shape=10) * t, observed=y)
    exact = bl.solve(model)

    def log_joint(u, v):
        a, b = np.exp(u)[..., None], np.exp(v)[..., None]
        prior = stats.expon.logpdf(a) + stats.gamma.logpdf(b, 0.1)
        return prior[..., 0] + u + v + stats.nbinom.logpmf(y, a, b / (b + t)).sum(-1)

    plane = Plane(log_joint, np.linspace(-6, 4, 160), np.linspace(-30, 4, 400))
    rate = stats.gamma(np.exp(plane.a)[..., None] + y, scale=1 / (np.exp(plane.b)[..., None] + t))
    assert exact.log_evidence == pytest.approx(plane.log_evidence, abs=1e-6)
    plane.assert_moments(exact["b"], np.exp(plane.b))
    plane.assert_moments(exact["rate"], rate.mean(), rate.var())


@pytest.mark.parametrize("centred", [True, False])
def test_varying_intercepts_with_unknown_noise_and_spread(centred):
    rng = np.random.default_rng(2)
    group, x = rng.integers(0, 30, 150), rng.normal(size=150)
    y = rng.normal(1, 0.8, 30)[group] - 0.7 * x + rng.normal(0, 0.5, 150)
    with pm.Model() as model:
        mu, tau, b = pm.Normal("mu", 0, 10), pm.HalfNormal("tau", 2), pm.Normal("b", 0, 3)
        a = pm.Normal("a", mu, tau, shape=30) if centred else mu + tau * pm.Normal("z", shape=30)
        pm.Normal("y", a[group] + b * x, pm.Exponential("sigma", 1), observed=y)
    exact = bl.solve(model)

    # The marginal covariance of y is σ²I + a matrix that does not involve σ, so one eigendecomposition serves each τ.
    log_taus, log_sigmas = np.linspace(-1.8, 1.6, 70), np.linspace(-1.3, 0.1, 70)
    logs, means, variances = np.zeros((3, 70, 70))
    for i, tau in enumerate(np.exp(log_taus)):
        values, vectors = np.linalg.eigh(100 + 9 * np.outer(x, x) + tau**2 * (group[:, None] == group))
        total, ry, rx = values + np.exp(2 * log_sigmas)[:, None], y @ vectors, x @ vectors
        logs[i] = stats.norm.logpdf(ry, 0, np.sqrt(total)).sum(-1) + stats.halfnorm.logpdf(tau, 0, 2)
        means[i], variances[i] = 9 * (rx * ry / total).sum(-1), 9 - 81 * (rx**2 / total).sum(-1)
    plane = Plane(lambda u, v: logs - np.exp(v) + u + v, log_taus, log_sigmas)
    assert exact.log_evidence == pytest.approx(plane.log_evidence, abs=1e-6)
    plane.assert_moments(exact["tau"], np.exp(plane.a))
    plane.assert_moments(exact["sigma"], np.exp(plane.b))
    plane.assert_moments(exact["b"], means, variances)


def test_a_link_that_is_linear_only_once_an_integrated_unknown_is_a_number():
    x, y = np.arange(6.0), np.array([5.1, 2.9, 1.9, 1.0, 0.8, 0.3])
    with pm.Model() as model:
        sigma, k = pm.HalfNormal("sigma", 1), pm.Gamma("k", 3, 4)
        pm.Normal("y", pm.Normal("a", 0, 10) * pm.math.exp(-k * pm.Data("x", x)), sigma, observed=y)
    exact = bl.solve(model)

    def conditional(u, v):
        f, noise = np.exp(-np.exp(u)[..., None] * x), np.exp(2 * v)
        precision = 0.01 + (f * f).sum(-1) / noise
        return (f @ y) / noise / precision, 1 / precision

    def log_joint(u, v):
        mean, variance = conditional(u, v)
        marginal = (
            stats.norm.logpdf(y, 0, np.exp(v)[..., None]).sum(-1) + mean**2 / variance / 2 + np.log(variance / 100) / 2
        )
        return marginal + stats.gamma.logpdf(np.exp(u), 3, scale=0.25) + stats.halfnorm.logpdf(np.exp(v)) + u + v

    plane = Plane(log_joint, np.linspace(-7, 2.5, 1500), np.linspace(-4.5, 2.2, 100))
    mean, variance = conditional(plane.a, plane.b)
    assert exact.log_evidence == pytest.approx(plane.log_evidence, abs=1e-6)
    plane.assert_moments(exact["a"], mean, variance)
    decay = np.exp(-2 * np.exp(plane.a))
    plane.assert_moments(exact.predictive("y", x=2), mean * decay, variance * decay**2 + np.exp(2 * plane.b))


def test_a_mixture_of_narrow_components_is_refined_until_its_cdf_is_smooth():
    with pm.Model() as model:
        pm.Normal("child", pm.Laplace("parent", 0, 1), 0.01)
    x = np.linspace(0.3, 3, 23)
    convolved = 1 - np.exp(-x + 0.01**2 / 2) / 2
    np.testing.assert_allclose(bl.solve(model)["child"].cdf(x), convolved, atol=1e-5)


@pytest.mark.parametrize(("step", "first"), [(0.01, 0.3), (0.03, 3.0), (1e-4, 0.0)])
def test_a_cdf_follows_components_whose_width_dips_between_nodes(step, first):
    with pm.Model() as model:
        state = pm.AR("state", [pm.Uniform("rho", -1, 1)], sigma=step, init_dist=pm.Normal.dist(0, 1), shape=2)
        pm.Normal("y", state[0], 1, observed=first)
    x = step * np.array([-1, 0, 0.5, 1, 3, 10])

    def given(rho):
        return special.ndtr((x - rho * first / 2) / np.sqrt(rho**2 / 2 + step**2))

    expected = integrate.quad_vec(given, -1, 1, points=[0], epsabs=1e-10)[0] / 2
    np.testing.assert_allclose(bl.solve(model)["state"].cdf(x[:, None])[:, 1], expected, atol=1e-6, rtol=0)
