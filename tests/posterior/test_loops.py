"""Likelihoods with a scan, or with another operation that only PyTensor knows, against NumPy on a grid."""

import pickle

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from oracle import build
from scipy import signal, special, stats

import bayes_lecture as bl

Y = signal.lfilter([1, 0.4], [1], np.random.default_rng(0).normal(size=30))


def recursion(step, *parameters, rows=Y):
    return pytensor.scan(step, pt.as_tensor(rows), pt.zeros(()), parameters, return_updates=False)


def moving_average():
    theta, y = pm.Uniform("theta", -1, 1), pm.Data("rows", Y)
    shocks = recursion(lambda y, last, theta: y - theta * last, theta, rows=y)
    pm.Normal("y", y - shocks, 1, observed=y + 0)


def gauss_legendre(count, lower=0.0, upper=1.0):
    x, weights = special.roots_sh_legendre(count)
    return lower + (upper - lower) * x, (upper - lower) * weights


@pytest.fixture(scope="module")
def exact():
    return bl.solve(build(moving_average))


def test_a_moving_average_under_quadrature(exact):
    theta, weights = gauss_legendre(200, -1, 1)
    masses = weights / 2 * [stats.norm.pdf(signal.lfilter([1], [1, each], Y)).prod() for each in theta]
    assert exact.method == "quadrature"
    assert exact.log_evidence == pytest.approx(np.log(masses.sum()), abs=1e-6)
    assert exact["theta"].mean() == pytest.approx(np.average(theta, weights=masses), abs=1e-7)


def test_a_loop_is_pickled_and_stored(exact, tmp_path):
    exact.save(tmp_path / "stored.json")
    for again in (pickle.loads(pickle.dumps(exact)), bl.load(tmp_path / "stored.json", build(moving_average))):
        assert again.log_evidence == pytest.approx(exact.log_evidence, abs=1e-12)


def test_new_rows_cannot_start_a_loop_again(exact):
    with pytest.raises((bl.NoExactSolution, ValueError), match="rows"):
        exact.update(rows=Y[:5])


@pytest.mark.slow
def test_a_hidden_markov_model_under_cubature():
    """Its scale is invalid below zero, which must rule out those nodes alone."""
    y = np.array([0.1, -0.6, 0.4, 2.2, 1.7, 2.9, 2.4, 0.3, -0.2, 1.9])

    def step(y, before, moves, sigma):
        return pt.logsumexp(before[:, None] + pt.log(moves), axis=0) + pm.logp(pm.Normal.dist([0, 2], sigma), y)

    def forward(y, stay, sigma):
        moves = pt.stack([[stay[0], 1 - stay[0]], [1 - stay[1], stay[1]]])
        steps = pytensor.scan(step, y, pt.log(pt.ones(2) / 2), [moves, sigma], return_updates=False)
        return pt.logsumexp(steps[-1])

    with pm.Model() as model:
        pm.Potential("y", forward(pt.as_tensor(y), pm.Uniform("stay", shape=2), pm.Uniform("sigma", -1, 2)))
    exact = bl.solve(model)

    (p, of_p), (sigma, of_sigma) = gauss_legendre(12), gauss_legendre(60, 0, 2)
    a, b, sigma = np.meshgrid(p, p, sigma, indexing="ij")
    low, high = 0.5, 0.5
    for row in y:
        low, high = a * low + (1 - b) * high, (1 - a) * low + b * high
        low, high = low * stats.norm.pdf(row, 0, sigma), high * stats.norm.pdf(row, 2, sigma)
    masses = np.einsum("ijk,i,j,k->ijk", low + high, of_p, of_p, of_sigma / 3)
    assert exact.log_evidence == pytest.approx(np.log(masses.sum()), abs=exact.error)
    assert exact["stay"].mean()[1] == pytest.approx(np.average(b, weights=masses), abs=exact.error * 0.2)


def test_an_operation_without_a_loop_is_vectorised():
    """The product of uniforms U₁U₂U₃ has the density log(x)² / 2."""
    with pm.Model() as model:
        last = pt.cumprod(pm.Uniform("shares", shape=3))[-1]
        pm.Binomial("y", 5, last, observed=2)
    exact, (x, weights) = bl.solve(model), gauss_legendre(200)
    evidence = weights @ (np.log(x) ** 2 / 2 * stats.binom.pmf(2, 5, x))
    assert exact.log_evidence == pytest.approx(np.log(evidence), abs=exact.error)


@pytest.mark.parametrize(
    ("reason", "step"),
    [
        ("may jump", lambda y, last, c: pt.where(y > c, last, y)),
        ("may jump", lambda y, last, c: pt.where(last > 0, c, y)),
        ("passes through sin", lambda y, last, c: last + pt.sin(c * y)),
    ],
)
def test_what_is_refused_outside_a_loop_is_refused_inside_one(reason, step):
    with pytest.raises(bl.NoExactSolution, match=reason):
        bl.solve(build(lambda: pm.Normal("y", recursion(step, pm.Normal("c")), observed=Y)))


def test_an_array_inside_a_loop_that_changes_is_noticed():
    weights = np.array([0.2, 0.3])
    with pm.Model() as model:
        level = recursion(lambda y, last, c: c * y + pt.sum(weights * last), pm.Normal("c"))
        pm.Normal("y", level[:-1], observed=Y[1:])
    exact = bl.solve(model)
    weights += 1
    with pytest.raises(ValueError, match="changed after solve"):
        exact.logp({"c": 0.1})


def test_a_loop_inside_a_custom_density_is_searched_too():
    def logp(value, c):
        return -((value - recursion(lambda y, last, c: pt.where(y > c, last, y), c.sum(), rows=value)) ** 2)

    with pytest.raises(bl.NoExactSolution, match="may jump"):
        bl.solve(build(lambda: pm.CustomDist("y", pm.Normal("c"), logp=logp, observed=Y)))


@pytest.mark.slow
def test_a_tail_that_changes_ridges_is_not_improper():
    """Where a move is all but ruled out, one state explains every row better than two do."""
    y = np.random.default_rng(0).normal(np.repeat([0, 3], [15, 10]))

    def step(y, before, mu, moves):
        return pt.logsumexp(before[:, None] + pt.log(moves), axis=0) + pm.logp(pm.Normal.dist(mu, 1), y)

    def logp(y, mu, moves):
        start, given = pt.log(pt.ones(2) / 2), [mu.ravel(), moves.reshape((2, 2))]
        return pt.logsumexp(pytensor.scan(step, y, start, given, return_updates=False)[-1])

    with pm.Model() as model:
        mu, moves = pm.Normal("mu", [0, 3], 1), pm.Dirichlet("moves", np.ones((2, 2)))
        pm.CustomDist("y", mu, moves, logp=logp, signature="(k),(k,k)->()", observed=y)
    # The states are all but known, so the first mean is nearly that of its own rows and its prior.
    assert bl.solve(model, tolerance=0.02)["mu"].mean()[0] == pytest.approx(y[:15].sum() / 16, abs=0.05)
