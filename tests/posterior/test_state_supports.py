"""Each state of a discrete unknown may have a density on a region of its own."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import integrate, special, stats

import bayes_lecture as bl


@pytest.mark.parametrize(
    "prior",
    [
        lambda k: pm.Uniform("t", 0, k),
        lambda k: pm.Uniform("t", 0, k, shape=3).sum(),
        lambda k: pm.Uniform("t", 0, k * pm.Uniform("a", 0, 3)),
        lambda k: pm.Uniform("t", 0, k, default_transform=None),
        lambda k: pm.TruncatedNormal("t", 0, 2, upper=k),
        lambda k: pm.Pareto("t", 3, 4 - k),
    ],
)
def test_a_support_that_moves_with_the_state_is_refused(prior):
    with pm.Model() as model:
        pm.Normal("y", prior(pm.DiscreteUniform("k", 1, 3)), observed=[2, 3])
    with pytest.raises(bl.NoExactSolution, match="an end of the support of t depends on k"):
        bl.solve(model)


def test_the_form_that_the_refusal_advises_is_solved():
    with pm.Model() as model:
        pm.Normal("y", pm.DiscreteUniform("k", 1, 3) * pm.Uniform("u", 0, 1), observed=2)
    k = np.arange(1, 4)
    products = (stats.norm.cdf(k, 2) - stats.norm.cdf(0, 2)) / k
    assert bl.solve(model)["k"].pmf(k) == pytest.approx(products / products.sum(), abs=1e-6)


@pytest.mark.parametrize(
    ("declare", "factor"),
    [
        (lambda x: pm.Normal("y", pt.sqrt(x), observed=0.5), lambda x: stats.norm.pdf(0.5, np.sqrt(x))),
        (lambda x: pm.Potential("y", pt.log(x)), lambda x: x),
    ],
)
def test_a_state_that_is_undefined_at_a_node_leaves_the_others(declare, factor):
    with pm.Model() as model:
        declare(pm.Normal("t", 0, 2) + pm.DiscreteUniform("k", 1, 3))
    products = np.array(
        [integrate.quad(lambda x, k: stats.norm.pdf(x, k, 2) * factor(x) / 3, 0, 30, (k,))[0] for k in (1, 2, 3)]
    )
    exact = bl.solve(model)
    assert exact["k"].pmf([1, 2, 3]) == pytest.approx(products / products.sum(), abs=1e-6)
    assert exact.log_evidence == pytest.approx(np.log(products.sum()), abs=1e-6)


def test_a_label_that_is_undefined_at_a_node_leaves_the_others():
    y = np.linspace(-1, 1.5, 12)
    with pm.Model() as model:
        t = pm.Normal("t", 0, 2)
        pm.Normal("y", pt.switch(pm.Bernoulli("z", 0.3, shape=12), pt.log(t), t), observed=y)

    def joint(t):
        if_logged = stats.norm.pdf(y, np.log(t)) if t > 0 else 0
        return stats.norm.pdf(t, 0, 2) * np.prod(0.7 * stats.norm.pdf(y, t) + 0.3 * if_logged)

    evidence, _ = integrate.quad(joint, -6, 6, points=[0], epsabs=0)
    assert bl.solve(model).log_evidence == pytest.approx(np.log(evidence), abs=1e-6)


@pytest.mark.parametrize(
    ("chance", "likelihood"),
    [
        (lambda: 0.1, lambda y, n: stats.binom.pmf(y, n, 0.1).prod(axis=1)),
        (
            lambda: pm.Beta("p", 2, 2),
            lambda y, n: special.comb(n, y).prod(axis=1) * special.beta(2 + y.sum(), 2 + np.abs(n - y).sum(axis=1)) * 6,
        ),
    ],
)
def test_a_row_that_is_left_out_rules_out_no_state(chance, likelihood):
    removed, y = np.array([0, 5, 40]), np.array([3, 2, 1])
    with pm.Model() as model:
        pm.Binomial("y", pm.DiscreteUniform("size", 0, 80) - removed, chance(), observed=y)

    def log_sum(rows):
        return np.log(np.nansum(likelihood(y[rows], np.arange(81)[:, None] - removed[rows])))

    expected = [log_sum([0, 1, 2]) - log_sum(others) for others in ([1, 2], [0, 2], [0, 1])]
    assert bl.solve(model).loo().elpd_i.values == pytest.approx(expected, abs=1e-9)


def test_a_row_that_is_left_out_rules_out_no_slope():
    x, y = np.array([0, 1, 4]), np.array([1, 0, 0])
    with pm.Model() as model:
        pm.Poisson("y", 1 + pm.Normal("slope") * x, observed=y)

    def evidence(rows):
        def joint(slope):
            return stats.norm.pdf(slope) * stats.poisson.pmf(y[:rows], 1 + slope * x[:rows]).prod()

        return integrate.quad(joint, -1 / x[rows - 1], 10)[0]

    assert bl.solve(model).loo().elpd_i.values[-1] == pytest.approx(np.log(evidence(3) / evidence(2)), abs=1e-5)
