"""Two free numbers on a support that is no box keep quadrature's 1e-6. Each truth is a known distribution."""

import pickle

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build
from pymc.distributions import transforms
from scipy import integrate, special, stats

import bayes_lecture as bl


def assert_same(ours, right):
    x = right.ppf(np.array([0.001, 0.2, 0.5, 0.95]))
    assert ours.mean() == pytest.approx(right.mean(), abs=1e-6 * right.std())
    assert ours.std() == pytest.approx(right.std(), rel=1e-6)
    assert ours.cdf(x) == pytest.approx(right.cdf(x), abs=1e-6)
    assert ours.pdf(x[1:]) == pytest.approx(right.pdf(x[1:]), rel=1e-4)


def die(prior, counts):
    """The square root hides the conjugate pair."""
    p = pm.Dirichlet("p", prior)
    pm.Deterministic("odds", p[0] / p[1])
    pm.Potential("counts", 2 * pt.sum(counts * pt.log(pt.sqrt(p))))


def log_beta(a):
    return special.gammaln(a).sum() - special.gammaln(a.sum())


@pytest.mark.parametrize(
    ("prior", "counts"), [([1, 2], [7, 0]), ([1, 2, 0.5], [30, 4, 1]), ([0.7, 1, 1], [0, 900, 20])]
)
def test_a_simplex(prior, counts):
    prior, after = np.array(prior, float), np.add(prior, counts)
    exact = bl.solve(build(lambda: die(prior, counts)))
    assert (exact.method, exact.error) == ("quadrature", 1e-6)
    assert exact.log_evidence == pytest.approx(log_beta(after) - log_beta(prior), abs=1e-6)
    for face, own in enumerate(after):
        assert_same(exact["p"].taken(face), stats.beta(own, after.sum() - own))


def test_all_that_a_solution_offers_on_a_simplex():
    exact, right = bl.solve(build(lambda: die(np.ones(3), [9, 5, 2]))), stats.dirichlet([10, 6, 3])
    assert exact.map["p"] == pytest.approx(np.array([9, 5, 2]) / 16, abs=1e-5)
    assert exact.logp({"p": [0.5, 0.3, 0.2]}) == pytest.approx(right.logpdf([0.5, 0.3, 0.2]), abs=1e-6)
    assert exact["odds"].cdf(2) == pytest.approx(stats.betaprime(10, 6).cdf(2), abs=0.005)
    assert pickle.loads(pickle.dumps(exact)).log_evidence == exact.log_evidence
    assert bl.check(exact, exact.draw(random_seed=0)).verdict == "pass"
    assert bl.check(exact, {"p": right.rvs((4, 1000), random_state=0)}).verdict == "pass"
    assert bl.check(exact, {"p": stats.dirichlet([10, 6, 3.5]).rvs((4, 1000), random_state=0)}).verdict == "fail"


@pytest.mark.parametrize(
    ("prior", "transform", "single", "ranks"),
    [
        (pm.Normal, transforms.ordered, stats.norm(), [0, 1]),
        (pm.Normal, transforms.Ordered(positive=True, ascending=False), stats.halfnorm(), [1, 0]),
        (pm.Uniform, transforms.ordered, stats.uniform(), [0, 1]),
    ],
)
def test_an_ordered_pair_is_the_least_and_the_greatest_of_two(prior, transform, single, ranks):
    exact = bl.solve(build(lambda: prior("x", shape=2, transform=transform)))
    x = single.ppf([0.01, 0.3, 0.6, 0.99])
    assert (exact.method, exact.log_evidence) == ("quadrature", None)
    assert exact["x"].taken(ranks[0]).cdf(x) == pytest.approx(1 - single.sf(x) ** 2, abs=1e-6)
    assert exact["x"].taken(ranks[1]).cdf(x) == pytest.approx(single.cdf(x) ** 2, abs=1e-6)
    assert exact.logp({"x": np.array([0.7, 0.2])[ranks]}) == -np.inf


def test_bounds_that_move_with_another_unknown():
    """The sum of two uniforms, which is triangular, is the prior of a Normal's mean under a conjugate offset."""
    with pm.Model() as model:
        a = pm.Uniform("a", 0, 1)
        b = pm.Uniform("b", a, a + 1)
        pm.Normal("y", b + pm.Normal("offset", 0, 0.3), 0.4, observed=1.6)
    exact = bl.solve(model)

    def integral(function, upper=2):
        def weighted(b):
            return function(b) * (1 - abs(b - 1)) * stats.norm.pdf(1.6, b, 0.5)

        return integrate.quad(weighted, 0, upper, points=[1])[0]

    total = integral(np.ones_like)
    assert exact.method == "quadrature"
    assert exact.log_evidence == pytest.approx(np.log(total), abs=1e-6)
    assert exact["b"].cdf(1.2) == pytest.approx(integral(np.ones_like, 1.2) / total, abs=1e-6)
    assert exact["offset"].mean() == pytest.approx(integral(lambda b: 0.36 * (1.6 - b)) / total, abs=1e-7)
    assert exact.predictive("y").mean() == pytest.approx(integral(lambda b: b + 0.36 * (1.6 - b)) / total, abs=1e-7)


def test_a_curved_bound_is_left_to_cubature():
    exact = bl.solve(build(lambda: pm.Uniform("b", 0, pm.Uniform("a", 0, 1) ** 2)))
    assert exact.method == "cubature"
    assert exact["b"].mean() == pytest.approx(1 / 6, abs=exact.error * exact["b"].std())
