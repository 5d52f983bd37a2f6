"""The cheap routes through quadrature: Gauss rules, inherited log densities, and no search of a concave density."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import special, stats

import bayes_lecture as bl
from bayes_lecture.posterior.clues.concavity import is_log_concave
from bayes_lecture.quadrature.gauss_mixtures import GaussMixture
from bayes_lecture.solution.solution import posterior_of

X = np.linspace(-2, 2, 12)
WINS = np.array([0, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1, 1])


def rule_of(exact):
    return posterior_of(exact).parts[0].rule


def hierarchy(groups, spread_prior):
    rng = np.random.default_rng(groups)
    y = rng.normal(rng.normal(0, 1, groups)[:, None], 0.8, (groups, 4))

    def body():
        effect = pm.Normal("effect", 0, spread_prior("tau"), shape=groups)
        pm.Normal("y", effect[np.repeat(np.arange(groups), 4)], pm.HalfNormal("sigma", 2), observed=y.ravel())

    return y, bl.solve(build(body))


def first_effect_by_hand(y):
    """Its weight, mean and sd at each point of a fine mesh of log tau and log sigma."""
    tau, sigma = np.exp(np.linspace(-16, 3, 1200))[:, None], np.exp(np.linspace(-2, 2, 300))
    means, within = y.mean(axis=1), ((y - y.mean(axis=1, keepdims=True)) ** 2).sum()
    total = tau**2 + sigma**2 / 4
    logs = -len(y) * (np.log(total) / 2 + 3 * np.log(sigma)) - (means**2).sum() / (2 * total) - within / (2 * sigma**2)
    logs += np.log(tau * sigma) - tau**2 / 8 - sigma**2 / 8
    shrinkage = tau**2 / total
    return special.softmax(logs), shrinkage * means[0], np.sqrt(shrinkage * sigma**2 / 4)


@pytest.mark.parametrize("groups", [5, 40])
def test_a_mixture_over_gauss_nodes_equals_one_by_hand(groups):
    y, exact = hierarchy(groups, lambda name: pm.HalfNormal(name, 2))
    weights, means, sds = first_effect_by_hand(y)
    effect, mean = exact["effect"], (weights * means).sum()
    sd = np.sqrt((weights * ((means - mean) ** 2 + sds**2)).sum())
    assert isinstance(effect._source, GaussMixture)
    assert [effect.mean()[0], effect.std()[0]] == pytest.approx([mean, sd], abs=1e-6 * sd)
    for x in mean + sd * np.array([-4, -1.5, 0, 0.5, 3]):
        assert effect.cdf(x)[0] == pytest.approx((weights * stats.norm.cdf(x, means, sds)).sum(), abs=1e-6)
        assert effect.pdf(x)[0] == pytest.approx((weights * stats.norm.pdf(x, means, sds)).sum(), rel=1e-4)


@pytest.mark.parametrize("rows", range(5, 13))
def test_a_mixture_over_gauss_nodes_is_right_far_into_its_tails(rows):
    y = np.random.default_rng(rows).normal(size=rows)
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), pm.HalfCauchy("sigma", 1), observed=y)
    sigma = np.exp(np.linspace(-5, 12, 2000))
    weights = special.softmax((2 - rows) * np.log(sigma) - rows * y.var() / (2 * sigma**2) - np.log1p(sigma**2))
    mu = bl.solve(model)["mu"]
    x = y.mean() + mu.std() * np.linspace(-15, 15, 61)
    assert mu.cdf(x) == pytest.approx(stats.norm.cdf(x[:, None], y.mean(), sigma / rows**0.5) @ weights, abs=1e-6)


def test_inherited_log_densities_are_within_their_errors():
    grid = rule_of(hierarchy(40, lambda name: pm.HalfNormal(name, 2))[1]).integral.grid
    fresh, is_inherited = grid.log_density(grid.t, np.array(0)), grid.log_errors > 0
    assert is_inherited.mean() > 0.3
    assert np.all(np.abs(grid.logs - fresh)[is_inherited] <= grid.log_errors[is_inherited] + 1e-11)


def test_gauss_nodes_do_not_hide_a_moment_that_diverges_far_beyond_them():
    with pm.Model() as model:
        y = np.random.default_rng(0).lognormal(0, 0.2, 200)
        pm.LogNormal("y", pm.Normal("mu"), pm.HalfCauchy("sigma", 1), observed=y)
    with np.errstate(all="ignore"), pytest.MonkeyPatch.context() as patch:
        assert not np.isfinite(bl.solve(model).predictive("y").mean()).any()
        patch.setattr(GaussMixture, "_has_tame_tails", lambda *_: True)
        assert np.isfinite(bl.solve(model).predictive("y").mean()).all()


def regression(predictor, prior=pm.Normal, likelihood=lambda z: pm.Bernoulli("y", logit_p=z, observed=WINS)):
    return lambda: likelihood(predictor(prior("a", 0, 2), pm.Normal("b", 0, 2)))


@pytest.mark.parametrize(
    ("body", "is_concave"),
    [
        (regression(lambda a, b: a + b * X), True),
        (regression(lambda a, b: pt.stack([X, X**2]).T @ pt.stack([a, b]) / 2, pm.Laplace), True),
        (regression(lambda a, b: a - X * b, likelihood=lambda z: pm.Poisson("y", pt.exp(z), observed=WINS)), True),
        (regression(lambda a, b: a + b * X, pm.Cauchy), False),
        (regression(lambda a, b: a * (X - b)), False),
        (regression(lambda a, b: a**2 + b * X), False),
        (regression(lambda a, b: a + b * X, likelihood=lambda z: pm.StudentT("y", 3, mu=z, observed=X)), False),
    ],
)
def test_only_a_concave_density_goes_unsearched(body, is_concave):
    assert is_log_concave(rule_of(bl.solve(build(body))).nodes.conditional) == is_concave


def test_a_top_where_a_priors_parameter_overflows_is_no_map():
    with pm.Model() as model:
        strength = pt.exp(pm.Exponential("log_strength", 1.5))
        pm.Binomial("y", 45, pm.Beta("p", 0.3 * strength, 0.7 * strength, shape=8), observed=np.arange(9, 17))
    with pytest.warns(bl.UndefinedEstimateWarning):
        assert np.isnan(bl.solve(model).map["log_strength"])
