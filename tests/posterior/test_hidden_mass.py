"""Posteriors whose mass lies where a search from the prior would not look."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import optimize, special, stats

import bayes_lecture as bl

pytestmark = pytest.mark.usefixtures("mixtures_by_quadrature")


def on_grid(log_density, x):
    """The log of the integral, the mean and the sd, by the trapezoid rule."""
    logs = log_density(x)
    density = np.exp(logs - logs.max())
    total = np.trapezoid(density, x)
    mean = np.trapezoid(x * density, x) / total
    return np.log(total) + logs.max(), mean, np.sqrt(np.trapezoid((x - mean) ** 2 * density, x) / total)


def assert_matches(exact, name, right):
    log_evidence, mean, sd = right
    assert exact.log_evidence == pytest.approx(log_evidence, abs=1e-6)
    assert (exact[name].mean(), exact[name].std()) == pytest.approx((mean, sd), abs=1e-6 * sd)


def test_a_prior_in_conflict_with_the_data():
    x = np.array([-68.5, -76.1, -44.7, -96.8, 84.8])
    with pm.Model() as model:
        pm.Normal("y", pm.Gamma("b", 97.53, 86.29) * x, tau=pm.Beta("s", 44, 44), observed=7 * x)

    def log_density(b):
        s = np.linspace(0.05, 0.95, 600)[:, None]
        rows = 2.5 * np.log(s / (2 * np.pi)) - s * (b - 7) ** 2 * (x @ x) / 2
        over_s = special.logsumexp(rows + stats.beta.logpdf(s, 44, 44), b=s[1] - s[0], axis=0)
        return over_s + stats.gamma.logpdf(b, 97.53, scale=1 / 86.29)

    right = on_grid(log_density, np.linspace(6.85, 7.15, 1000))
    assert right[:2] == pytest.approx((-339.2433, 6.995), abs=1e-3)
    assert_matches(bl.solve(model), "b", right)


def saturating(link):
    x, y = np.r_[np.tile([-1.0, 1.0], 1500), 12.0], np.r_[np.tile([0, 1], 1500), 0]
    return build(lambda: pm.Bernoulli("y", link(pm.Normal("c", 0, 5) * x), observed=y))


def test_a_probability_that_rounds_to_one_is_no_bound():
    def log_density(c):
        return stats.norm.logpdf(c, 0, 5) + 3000 * special.log_expit(c) + special.log_expit(-12 * c)

    exact = bl.solve(saturating(lambda z: 1 / (1 + pt.exp(-z))))
    assert_matches(exact, "c", on_grid(log_density, np.linspace(3, 10, 1000)))


def test_a_link_that_cannot_be_kept_from_rounding_is_refused():
    with pytest.raises(bl.NoExactSolution, match="where no support ends"):
        bl.solve(saturating(lambda z: pt.sqrt(1 / (1 + pt.exp(-z)) ** 2)))


def test_a_spike_and_a_slab():
    y = [1.0, 2.0]
    exact = bl.solve(
        build(lambda: pm.Normal("y", pm.NormalMixture("c", [0.5, 0.5], [0, 0], sigma=[0.001, 2]), 1, observed=y))
    )
    evidences = [stats.multivariate_normal([0, 0], np.eye(2) + sd**2).pdf(y) for sd in (0.001, 2)]
    assert exact.log_evidence == pytest.approx(np.log(np.mean(evidences)), abs=1e-6)


def test_the_interval_that_uniform_rows_leave():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 40)
    y = 3.7 * x + rng.uniform(-0.1, 0.1, 40)
    with pm.Model() as model:
        c = pm.Normal("c", 0, 10)
        pm.Uniform("y", c * x - 0.1, c * x + 0.1, observed=y)
    allowed = np.linspace(np.max((y - 0.1) / x), np.min((y + 0.1) / x), 5000)
    assert_matches(bl.solve(model), "c", on_grid(lambda c: stats.norm.logpdf(c, 0, 10) - 40 * np.log(0.2), allowed))


def test_a_narrow_bump_in_a_mean():
    x = np.linspace(0, 100, 26)
    y = 3.0 * (x == 64)
    with pm.Model() as model:
        pm.Normal("y", 3 * pt.exp(-(((x - pm.Normal("c", 50, 30)) / 0.01) ** 2)), 0.5, observed=y)

    def log_density(c):
        return stats.norm.logpdf(c, 50, 30) + stats.norm.logpdf(
            y, 3 * np.exp(-(((x - c[:, None]) / 0.01) ** 2)), 0.5
        ).sum(1)

    places = np.union1d(np.add.outer(x, np.linspace(-0.06, 0.06, 601)), np.linspace(-200, 300, 50_001))
    assert bl.solve(model).log_evidence == pytest.approx(on_grid(log_density, places)[0], abs=1e-6)


def test_a_light_peak_far_away_counts_in_the_variance():
    weight, far = 1e-14, 1e6
    exact = bl.solve(build(lambda: pm.NormalMixture("c", [1 - weight, weight], [0, far], sigma=1)))
    assert exact["c"].var() == pytest.approx(1 + weight * far**2, abs=2e-6)


def effect_size():
    sigma = pt.exp(pm.Flat("log_sigma"))
    pm.Normal("y", pm.Cauchy("delta", 0, 0.707) * sigma, sigma, observed=[1.0, 1.0])


def identical_rows():
    pm.Normal("y", pm.Normal("mu", 1e8, 1e9), pm.HalfNormal("s", 4e8), observed=[4.4e8 + 0.1] * 2)


@pytest.mark.parametrize("body", [effect_size, identical_rows])
def test_an_improper_posterior_is_called_so(body):
    with pytest.raises(bl.NoExactSolution, match="improper"):
        bl.solve(build(body))


@pytest.mark.parametrize(
    "prior",
    [
        lambda s: pm.TruncatedNormal("x", 0, s, lower=0, shape=21),
    ],
)
def test_a_compound_prior_with_an_unknown_scale_is_refused_in_words(prior):
    with pytest.raises(bl.NoExactSolution, match=r"needs s, x \(22 numbers\)"):
        bl.solve(build(lambda: pm.Normal("y", prior(pm.HalfNormal("s")).sum(), 1, observed=[1, 2, 3])))


def test_the_mode_is_the_highest_of_several_peaks():
    prior = stats.Mixture([stats.Normal(mu=0, sigma=1), stats.Normal(mu=2, sigma=0.001)], weights=[0.998, 0.002])
    exact = bl.solve(build(lambda: pm.NormalMixture("c", [0.998, 0.002], [0, 2], sigma=[1, 0.001])))
    top = optimize.minimize_scalar(lambda c: -prior.logpdf(c), bracket=(1.999, 2, 2.001), tol=1e-12).x
    assert exact["c"].mode() == pytest.approx(top, abs=1e-8)


def test_twin_peaks_have_no_mode():
    exact = bl.solve(build(lambda: pm.StudentT("y", 4, mu=pm.Normal("c", 0, 5) ** 2, sigma=1, observed=9.0)))
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(exact["c"].mode())


def test_a_mode_at_the_end_of_the_support():
    exact = bl.solve(build(lambda: pm.StudentT("y", 4, mu=pm.HalfNormal("c", 1), sigma=1, observed=-2.0)))
    assert exact["c"].mode() == 0


@pytest.mark.parametrize("unit", [1e-30, 1e20, 1e40])
def test_units_far_from_one(unit):
    z = np.array([4.1, 5.3, 4.8, 6.2, 3.9])
    exact = bl.solve(build(lambda: pm.StudentT("y", 4, mu=pm.Normal("m", 0, 10 * unit), sigma=unit, observed=z * unit)))
    _, mean, sd = on_grid(
        lambda m: stats.norm.logpdf(m, 0, 10) + stats.t.logpdf(z[:, None], 4, m).sum(0), np.linspace(-20, 30, 5000)
    )
    assert (exact["m"].mean() / unit, exact["m"].std() / unit) == pytest.approx((mean, sd), abs=1e-6 * sd)
