"""Moments and estimates that are settled where the posterior has next to no mass."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import stats

import bayes_lecture as bl

RNG = np.random.default_rng(0)
HEAVY, COUNTS, SMALL = RNG.standard_t(1.5, 40), RNG.negative_binomial(2, 2 / 7, 100), RNG.normal(0, 0.3, 100)


def half_life():
    k = pm.HalfNormal("k", 1)
    pm.Deterministic("a", np.log(2) / k)
    pm.Normal("y", pt.exp(-k * np.arange(5)), 0.1, observed=[1, 0.6, 0.35, 0.2, 0.15])


@pytest.mark.parametrize(
    "body",
    [
        lambda: pm.StudentT("y", nu=pm.HalfCauchy("a", 2), mu=0, sigma=1, observed=HEAVY),
        lambda: pm.NegativeBinomial("y", mu=5, alpha=pm.HalfCauchy("a", 2), observed=COUNTS),
        lambda: pm.Truncated("y", pm.NegativeBinomial.dist(5, pm.HalfCauchy("a", 2)), lower=1, observed=COUNTS + 1),
        half_life,
    ],
)
def test_a_tail_that_never_falls_makes_a_mean_infinite_however_low_it_lies(body):
    assert bl.solve(build(body))["a"].mean() == np.inf


def overdispersed(prior):
    """The likelihood levels off at the Poisson's, hundreds of nats below its peak."""
    mean = pt.exp(pm.Normal("intercept", 0, 5) + pm.Normal("slope") * SMALL)
    pm.NegativeBinomial("y", mu=mean, alpha=prior(), observed=10 * COUNTS)


def test_cubature_gives_no_moment_that_a_low_shelf_makes_infinite():
    exact = bl.solve(build(lambda: overdispersed(lambda: pm.Pareto("a", 1.5, 0.1))))
    assert exact.method == "cubature"
    assert np.isfinite([exact["a"].mean(), exact["slope"].std()]).all()
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(exact["a"].std())


def skewed(prior):
    """With `mu` below every row, the likelihood of a vast `a` is a HalfNormal's."""
    y = stats.skewnorm(3).rvs(1000, random_state=0)
    pm.SkewNormal("y", mu=pm.Normal("mu", 0, 5), sigma=pm.HalfNormal("sigma", 5), alpha=prior(), observed=y)


def test_cubature_finds_a_shelf_that_lies_beside_the_axis():
    exact = bl.solve(build(lambda: skewed(lambda: pm.Cauchy("a", 0, 5))))
    assert np.isfinite([exact["a"].median(), exact["mu"].std()]).all()
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(exact["a"].mean())
    assert np.isfinite(bl.solve(build(lambda: skewed(lambda: pm.Normal("a", 0, 5))))["a"].std())


def test_a_factor_that_underflows_makes_no_shelf():
    x = np.linspace(1, 10, 100)
    with pm.Model() as model:
        mean = pm.HalfCauchy("a", 5) * pt.exp(-pm.HalfNormal("k") * x)
        pm.StudentT("y", 4, mu=mean, sigma=pm.HalfCauchy("sigma", 1), observed=5 * np.exp(-0.3 * x) + SMALL)
    marginal = bl.solve(model)["a"]
    assert abs(marginal.mean() - 5) < 3 * marginal.std()


@pytest.mark.parametrize(("least", "has_mean"), [(0, False), (1.5, True)])
def test_a_predictive_lacks_the_moments_that_an_unlikely_tail_index_takes_away(least, has_mean):
    x = np.linspace(-1, 1, 2000)
    y = stats.pareto(5).rvs(len(x), random_state=0)
    with pm.Model() as model:
        x = pm.Data("x", x)
        excess = pt.exp(pm.Normal("a", 0, 2) + pm.Normal("b") * x + pm.Normal("c") * x**2)
        pm.Pareto("y", alpha=least + excess, m=1, observed=y)
    predicted = bl.solve(model).predictive("y", x=0.0)
    with pytest.warns(bl.UndefinedEstimateWarning):
        mean, sd = predicted.mean(), predicted.std()
    assert np.isnan(sd)
    assert mean == pytest.approx(5 / 4 if has_mean else np.nan, abs=0.03, nan_ok=True)


def dose_response():
    """Far from the doses, the curve is level wherever its middle is."""
    doses = np.linspace(-4, 4, 100)
    mean = pm.Normal("top", 5, 1) * pm.math.sigmoid(pm.LogNormal("slope", 0, 0.3) * (doses - pm.Flat("middle")))
    pm.Normal("y", mean + pm.StudentT("base", 30, mu=0, sigma=1), 0.3, observed=5 / (1 + np.exp(-doses)) + SMALL)


@pytest.mark.parametrize(
    "body",
    [
        lambda: overdispersed(lambda: pm.HalfFlat("a")),
        lambda: overdispersed(lambda: pt.exp(pm.Flat("a"))),
        dose_response,
        lambda: skewed(lambda: pm.Flat("a")),
    ],
)
def test_cubature_refuses_a_low_shelf_under_a_flat_prior(body):
    with pytest.raises(bl.NoExactSolution, match=r"cubature over .* improper"):
        bl.solve(build(body))


@pytest.mark.parametrize("seed", range(6))
def test_quadrature_refuses_a_low_shelf_under_a_flat_prior_on_a_logarithm(seed):
    y = 1 + np.random.default_rng(seed).negative_binomial(3, 0.3, 100)
    with pytest.raises(bl.NoExactSolution, match="improper"):
        bl.solve(build(lambda: pm.NegativeBinomial("y", mu=8, alpha=pt.exp(pm.Flat("a")), observed=y)))


def test_quadrature_refuses_a_level_ridge_that_only_overflow_ends():
    """As both shapes grow, the likelihood levels off at the Binomial's."""
    y = stats.betabinom(30, 3, 3).rvs(100, random_state=0)
    with pm.Model() as model:
        pm.BetaBinomial("y", n=30, alpha=pt.exp(pm.Flat("a")), beta=pt.exp(pm.Flat("b")), observed=y)
    with pytest.raises(bl.NoExactSolution, match="improper"):
        bl.solve(model)


def test_rounding_does_not_cut_off_a_dispersion_near_zero():
    """Zeros leave the density of a positive at 0, so the variance 3 + 9 / a has no mean."""
    exact = bl.solve(build(lambda: pm.NegativeBinomial("y", mu=3, alpha=pm.Exponential("a", 1), observed=[0, 0, 0])))
    assert exact.predictive("y").std() == np.inf


def test_a_light_node_whose_own_mean_is_infinite_makes_the_mean_so():
    y = 1 + np.random.default_rng(0).pareto(5, 100)
    assert (
        bl.solve(build(lambda: pm.Pareto("y", pm.HalfNormal("a", 5), 1, observed=y))).predictive("y").mean() == np.inf
    )


def log_normal_predictive(scale):
    return bl.solve(build(lambda: pm.LogNormal("y", 0, scale(), observed=np.exp(SMALL)))).predictive("y")


@pytest.mark.parametrize("scale", [lambda: pm.Uniform("s", 0, 50), lambda: pm.HalfNormal("s", 5)])
def test_overflow_does_not_cut_a_moment_short(scale):
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(log_normal_predictive(scale).mean())


def test_overflow_where_the_prior_falls_faster_does_no_harm():
    s = np.linspace(0.1, 1, 2000)
    weights = stats.halfnorm.pdf(s, 0, 0.2) * stats.norm.pdf(SMALL[:, None], 0, s).prod(axis=0)
    right = np.average(np.exp(s**2 / 2), weights=weights)
    assert log_normal_predictive(lambda: pm.HalfNormal("s", 0.2)).mean() == pytest.approx(right, abs=1e-7)


def ridge():
    pm.Normal("y", 0, pt.sqrt(pm.InverseGamma("a", 2, 1) + pm.InverseGamma("b", 3, 1)), observed=[1, 2, -1.0])


def no_overdispersion():
    y = [0, 0, 0, 3, 2, 4, 3, 0, 2, 3, 0, 5]
    pm.ZeroInflatedNegativeBinomial("y", psi=0.6, mu=3, alpha=pm.Exponential("a", 0.01), observed=y)


def higher_beyond_the_support():
    pm.StudentT("y", nu=3, mu=pm.Uniform("a", 0, 5), sigma=0.5, observed=[1, 2, 12, 12.3, 11.8, 12.1])


def twins_behind_a_shallow_dip():
    pm.StudentT("y", nu=3, mu=pm.Normal("a", 0, 5), sigma=1, observed=[-1.8, 1.8])


@pytest.mark.parametrize("body", [twins_behind_a_shallow_dip, ridge, no_overdispersion, higher_beyond_the_support])
def test_an_mle_that_is_not_the_one_highest_point_is_nan(body):
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(bl.solve(build(body)).mle["a"])


def test_a_beta_binomial_near_its_binomial_limit_equals_its_hierarchy():
    y = [0, 1, 0, 2, 1, 3, 0, 1, 1, 2]

    def compound():
        pm.BetaBinomial("y", n=10, alpha=(a := pm.Pareto("a", 1.5, 1)), beta=9 * a, observed=y)

    def hierarchy():
        pm.Binomial("y", 10, pm.Beta("p", (a := pm.Pareto("a", 1.5, 1)), 9 * a, shape=10), observed=y)

    assert bl.solve(build(compound)).log_evidence == pytest.approx(bl.solve(build(hierarchy)).log_evidence, abs=1e-6)


def test_a_switch_between_formulas_that_agree_is_no_jump():
    x, y = np.linspace(-1, 1, 9), np.array([0, 0, 1, 0, 1, 2, 1, 2, 2])
    with pm.Model() as model:
        slope, gap = pm.Normal("slope", 0, 1), pm.HalfNormal("gap", 1)
        pm.OrderedProbit("y", eta=slope * x, cutpoints=pt.stack([-gap, gap]), observed=y)
    a, g = np.linspace(-4, 6, 201)[:, None, None], np.linspace(0, 4, 201)[:, None]
    upper, lower = (np.choose(y, edges) for edges in ([-g, g, g + np.inf], [g - np.inf, -g, g]))
    rows = (stats.norm.cdf(upper - a * x) - stats.norm.cdf(lower - a * x)).prod(axis=-1)
    density = rows * stats.norm.pdf(a[..., 0]) * stats.halfnorm.pdf(g[:, 0])
    right = np.trapezoid(np.trapezoid(density, g[:, 0]), a.ravel())
    assert bl.solve(model).log_evidence == pytest.approx(np.log(right), abs=1e-5)


def test_the_entropy_of_a_density_with_a_kink():
    exact = bl.solve(build(lambda: pm.Triangular("s", 0, 5, 1)))
    assert exact["s"].entropy() == pytest.approx(stats.triang(0.2, 0, 5).entropy(), abs=1e-5)


def test_a_tail_that_falls_beyond_the_grid_is_not_called_infinite():
    # With no rows that tell, E k² is exp(2 × 12²).
    with pm.Model() as model:
        k = pm.LogNormal("k", 0, 12)
        pm.Normal("y", k / (1 + k), 1e3, observed=0.5)
    exact = bl.solve(model)
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan([exact["k"].std(), exact[k**2].mean()]).all()


def overdispersed_shares(prior):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(50, rng.dirichlet([2, 2, 2], 50))
    pm.DirichletMultinomial("y", n=50, a=prior("a", shape=3), observed=counts)


def overdispersed_regression(prior):
    rng, x = np.random.default_rng(0), np.linspace(-1, 1, 60)
    alpha, beta = pm.math.exp(prior("a") + prior("slope") * x), pm.math.exp(prior("b"))
    pm.BetaBinomial("y", n=40, alpha=alpha, beta=beta, observed=rng.binomial(40, rng.beta(2 * np.exp(x), 3)))


@pytest.mark.parametrize(
    ("write", "flat", "proper"),
    [(overdispersed_shares, pm.HalfFlat, pm.HalfNormal), (overdispersed_regression, pm.Flat, pm.Normal)],
)
def test_a_level_tail_along_a_diagonal_is_improper(write, flat, proper):
    with pm.Model():
        write(flat)
        with pytest.raises(bl.NoExactSolution, match="improper"):
            bl.solve()
    with pm.Model():
        write(proper)
        assert bl.solve().method == "cubature"
