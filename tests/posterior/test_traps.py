"""Models on which a careless integrator gives a confident wrong answer."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build, identity_gap
from scipy import integrate, special, stats

import bayes_lecture as bl

pytestmark = pytest.mark.usefixtures("mixtures_by_quadrature")


def located_at(prior):
    return build(lambda: pm.Normal("y", prior(), 1, observed=[0.2]))


@pytest.mark.parametrize(
    "prior",
    [
        lambda: pm.Censored("t", pm.Normal.dist(), lower=0),
        lambda: pm.HurdleGamma("t", 0.5, 2, 1),
        lambda: pm.Mixture("t", [0.5, 0.5], [pm.DiracDelta.dist(0.0), pm.Normal.dist()]),
        lambda: pm.CustomDist("t", logp=lambda t: 0 * t),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_prior_with_an_atom_or_without_a_normaliser_is_refused(prior):
    with pytest.raises(bl.NoExactSolution, match="point mass, or does not integrate to 1"):
        bl.solve(located_at(prior))


def test_a_narrow_spike_in_a_prior_is_found():
    exact = bl.solve(located_at(lambda: pm.NormalMixture("t", [0.5, 0.5], mu=[0.3, 0], sigma=[1e-5, 1])))
    assert np.exp(exact.log_evidence) == pytest.approx(stats.norm.pdf(0.2, [0.3, 0], [1, 2**0.5]).mean(), rel=1e-6)


def test_a_frequency_is_refused():
    t = np.arange(100.0)
    with pytest.raises(bl.NoExactSolution, match="w passes through sin"):
        bl.solve(build(lambda: pm.Normal("y", pt.sin(pm.Uniform("w", 0, 3) * t), 0.5, observed=np.sin(2 * t))))


def test_a_flat_log_spread_in_a_hierarchy_is_improper():
    def body():
        theta = pm.Normal("theta", pm.Flat("mu"), pt.exp(pm.Flat("log_tau")), shape=4)
        pm.Normal("y", theta, 1, observed=[0, 5, 10, 20.0])

    with pytest.raises(bl.NoExactSolution, match="improper"):
        bl.solve(build(body))


def test_a_mixture_with_moving_edges_gives_moments_and_refuses_probabilities():
    exact = bl.solve(build(lambda: pm.Uniform("y", 0, pm.Exponential("top", 0.1), observed=[2, 3, 5, 2.5])))
    assert exact.predictive("y").mean() == pytest.approx(exact["top"].mean() / 2, rel=1e-6)
    with pytest.raises(bl.NoExactSolution, match="support"):
        exact.predictive("y").pdf(5.5)


def test_a_log_density_far_in_a_mixtures_tail_is_refused():
    y = np.linspace(-1, 1, 200)
    predictive = bl.solve(build(lambda: pm.Normal("y", pm.Normal("mu"), pm.HalfNormal("s", 2), observed=y))).predictive(
        "y"
    )
    assert predictive.pdf(40) < 1e-100
    with pytest.raises(bl.NoExactSolution, match="tail"):
        predictive.logpdf(40)


@pytest.mark.parametrize(
    ("prior", "log_prior"), [(pm.Normal, stats.norm(0, 3).logpdf), (pm.Cauchy, stats.cauchy(0, 3).logpdf)]
)
def test_the_odds_keep_their_heavy_tail(prior, log_prior):
    with pm.Model() as model:
        pm.Deterministic("odds", pt.exp(t := prior("t", 0, 3)))
        pm.Bernoulli("y", logit_p=t, observed=[1, 1, 1, 0])
    exact = bl.solve(model)

    def log_posterior(t):
        return log_prior(t) + 3 * special.log_expit(t) + special.log_expit(-t) - exact.log_evidence

    assert exact.logp({"t": 38.0}) == pytest.approx(log_posterior(38.0))
    mean = sum(
        integrate.quad(lambda t: np.exp(log_prior(t) + 4 * special.log_expit(t)), *ends)[0]
        for ends in ((-40, 0), (0, np.inf))
    )
    assert exact["odds"].mean() == pytest.approx(mean / np.exp(exact.log_evidence), rel=1e-6)
    assert (exact["odds"].var() == np.inf) == (prior is pm.Cauchy)


def test_an_exponential_of_a_light_polynomial_tail_has_no_mean():
    with pm.Model() as model:
        pm.Deterministic("r", pt.exp(t := pm.StudentT("t", 30, mu=0, sigma=0.1)))
        pm.StudentT("y", 4, mu=t, sigma=1, observed=[0.1])
    assert bl.solve(model)["r"].mean() == np.inf


def test_a_negative_binomial_near_its_poisson_limit():
    y = [3, 4, 3, 4, 5]
    exact = bl.solve(build(lambda: pm.NegativeBinomial("y", mu=4, alpha=pm.InverseGamma("a", 0.4, 0.3), observed=y)))
    assert exact["a"].mean() == np.inf
    both = build(lambda: pm.NegativeBinomial("y", mu=pm.Gamma("m", 2, 1), alpha=pm.HalfCauchy("a", 5), observed=y))
    assert identity_gap(both) < 1e-8
    assert np.isnan(bl.solve(both).mle.silently("a"))


NO_MLE = {
    "collinear means": lambda: pm.Normal(
        "y", pm.Normal("a") + pm.Normal("b", shape=2)[[0, 0, 1]], pm.HalfNormal("x"), observed=[10, 10.5, 13]
    ),
    "beyond the prior": lambda: pm.Normal("y", pm.Uniform("x", 0, 1), 1, observed=[3, 4]),
    "a plateau": lambda: pm.Laplace("y", pm.Normal("x", 0, 10), 1, observed=[1, 2, 4, 7]),
}


@pytest.mark.parametrize("case", NO_MLE)
def test_an_mle_that_cannot_be_found_is_nan(case):
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(bl.solve(build(NO_MLE[case])).mle["x"])


@pytest.mark.parametrize("scale", [1e-17, 1e17])
def test_estimates_do_not_depend_on_the_units(scale):
    y = scale * np.array([1.0, -2, 0.5])
    exact = bl.solve(build(lambda: pm.Normal("y", 0, pm.HalfNormal("s", 3 * scale), observed=y)))
    assert exact.mle["s"] / scale == pytest.approx(np.sqrt(1.75), rel=1e-6)


SOLVED = {
    "vector of mixture means": lambda: pm.NormalMixture(
        "y", [0.5, 0.5], pm.Normal("m", 0, 10, shape=2), 1, observed=[-5, -5.1, 7]
    ),
    "both ends of a uniform": lambda: pm.Uniform("y", pm.Normal("a", 0, 3), pm.Pareto("b", 2, 1), observed=[0.5, 3]),
    "a narrow window": lambda: pm.Uniform("y", (t := pm.Normal("t", 0, 100)) - 0.5, t + 0.5, observed=[10, 10.99]),
    "a derived density": lambda: pm.CustomDist(
        "y", pm.Normal("m"), dist=lambda m, size: m + pm.Normal.dist(size=size), observed=[1.0, 2]
    ),
}


@pytest.mark.parametrize("case", SOLVED)
def test_awkward_models_are_solved(case):
    assert identity_gap(build(SOLVED[case])) < 1e-8


def test_label_switching_gives_two_equal_modes():
    assert bl.solve(build(SOLVED["vector of mixture means"]))["m"].cdf(1) == pytest.approx([0.5, 0.5], abs=1e-5)


def test_new_multinomial_rows_bring_their_own_totals():
    def linkage(y):
        t = pm.Beta("t", 1, 1)
        pm.Multinomial("y", np.sum(y, axis=1), pt.stack([2 + t, 1 - t, 1 - t, t]) / 4, observed=y)

    rows = [[125, 18, 20, 34], [14, 0, 1, 5]]
    assert (
        identity_gap(build(lambda: linkage(rows)), bl.solve(build(lambda: linkage(rows[:1]))).update(y=rows[1])) < 1e-8
    )


def test_a_hurdle_takes_another_number_of_rows_than_it_was_written_with():
    x, y = np.array([1, 1.5, 2, 0.5, 3]), np.array([0, 2, 4, 1, 0])
    with pm.Model() as model:
        pm.HurdlePoisson("y", 0.6, pm.Exponential("rate", 1) * pm.Data("x", x[:3]), observed=y[:3])
    rates = np.exp(np.arange(-12, 4, 0.02))
    means = rates[:, None] * x[y > 0]
    weights = rates * np.exp(-rates) * np.prod(stats.poisson.pmf(y[y > 0], means) / -np.expm1(-means), axis=1)
    found = bl.solve(model).update(x=x[3:], y=y[3:])["rate"]
    assert found.mean() == pytest.approx(np.average(rates, weights=weights), abs=1e-6)


@pytest.mark.parametrize("level", [0, 2**13, 2**27])
def test_an_intercept_that_group_effects_can_replace_has_no_mle(level):
    """The likelihood is level until the intercept is so large that rounding lowers it, which can look like a peak."""
    x = [-70, -87, 14, -71, 75, 46, -128, 17, -71, 2, 3, -127, -15, -16, 62, -76, 47, -70, -21, -54, 93, 36, 156, 41]
    y = [1837, 1961, 470, -782, 3442, 722, -4926, -1591, 1778, 1578, -1995, -3145]
    y += [1900, 364, -1575, -752, 1881, 895, -961, -840, 2789, 3295, 351, -1151]
    with pm.Model() as model:
        sd, slope = pm.HalfNormal("sd", 2), pm.Normal("slope", 0, 2)
        means = pm.StudentT("intercept", 3, mu=level, sigma=5) + pm.Normal("effects", 0, 2, shape=4)[np.arange(24) % 4]
        pm.Normal("y", means + slope * np.divide(x, 64), sd, observed=level + np.divide(y, 1024))
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(bl.solve(model).mle["intercept"])
