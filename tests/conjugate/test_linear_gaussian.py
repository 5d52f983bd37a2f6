"""The linear-Gaussian family against dense linear algebra, classical results, and 60-digit arithmetic."""

import tracemalloc
from itertools import permutations

import mpmath
import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build, identity_gap
from scipy import stats

import bayes_lecture as bl
from bayes_lecture.models import multivariate_gaussian

RNG = np.random.default_rng(0)
X = np.c_[np.ones(12), RNG.normal(size=(12, 2))]
Y = X @ [1, 2, -1] + RNG.normal(size=12)


def jeffreys():
    variance = pm.HalfFlat("variance")
    pm.Potential("jeffreys", -pt.log(variance))
    return pt.sqrt(variance)


def regression(sigma, x=X, y=Y):
    return build(lambda: pm.Normal("y", pm.Data("x", x) @ pm.Flat("b", shape=x.shape[1]), sigma(), observed=y))


@pytest.mark.parametrize(
    ("sigma", "nu"),
    [
        (jeffreys, 9),
        (lambda: pt.exp(pm.Flat("log_sigma")), 9),
        (lambda: pm.HalfFlat("sigma"), 8),
        (lambda: pt.sqrt(pm.HalfFlat("variance")), 7),
    ],
)
def test_the_reference_priors_differ_in_their_degrees_of_freedom(sigma, nu):
    model = regression(sigma)
    exact, (fitted, [squares], *_) = bl.solve(model), np.linalg.lstsq(X, Y)
    cov, new = squares / nu * np.linalg.inv(X.T @ X), np.array([[1, 0.3, 2], [1, -4, 0]])
    np.testing.assert_allclose(
        [exact["b"].nu, exact["b"].mu, exact["b"].sigma], [[nu] * 3, fitted, np.diag(cov) ** 0.5]
    )
    predicted = stats.t(nu, new @ fitted, np.sqrt(np.diag(new @ cov @ new.T) + squares / nu))
    np.testing.assert_allclose(exact.predictive("y", x=new).interval(0.9), predicted.interval(0.9))
    assert exact.log_evidence is None
    assert identity_gap(model, exact) < 1e-9


@mpmath.workdps(60)
def test_nine_digits_on_a_design_worse_than_longleys():
    year = np.arange(1947.0, 1963)
    trend = np.cumsum(RNG.uniform(1, 2, (16, 5)), axis=0) * [2, 2e4, 100, 50, 1e3] + [83, 234e3, 2300, 1600, 107e3]
    x = np.c_[np.ones(16), trend, year]
    y = x @ [-3.5e6, 15, -0.04, -2, -1, -0.05, 1830] + RNG.normal(0, 300, 16)
    assert np.linalg.cond(x) > 4.9e9
    a = mpmath.matrix(x.tolist())
    inverse = (a.T * a) ** -1
    fitted = inverse * (a.T * mpmath.matrix(y.tolist()))
    variance = mpmath.norm(a * fitted - mpmath.matrix(y.tolist())) ** 2 / 9

    whole = bl.solve(regression(jeffreys, x, y))
    for exact in (whole, bl.solve(regression(jeffreys, x[:3], y[:3])).update(x=x[3:], y=y[3:])):
        np.testing.assert_allclose(exact["b"].mu, [float(b) for b in fitted], rtol=1e-9)
        np.testing.assert_allclose(
            exact["b"].sigma, [float((variance * inverse[i, i]) ** 0.5) for i in range(7)], rtol=1e-9
        )
    leverage = (a[5, :] * inverse * a[5, :].T)[0]
    assert whole.predictive("y", x=x[5]).sigma == pytest.approx(float((variance * (1 + leverage)) ** 0.5), rel=1e-9)


@pytest.mark.parametrize("groups", [3, 40])
@pytest.mark.parametrize("unknown_scale", [False, True])
def test_a_crossed_hierarchy_against_its_dense_precision_matrix(groups, unknown_scale):
    rng = np.random.default_rng(groups)
    g, h, x, y = rng.integers(0, groups, 99), rng.integers(0, 2, 99), rng.normal(size=99), rng.normal(size=99)
    with pm.Model() as model:
        s = pm.Gamma("tau", 3, 2) ** -0.5 if unknown_scale else 1.0
        a = pm.Normal("a", pm.Normal("top", 1, 3 * s), 0.7 * s, shape=groups)
        b, c, index = pm.Normal("b", 0, s, shape=groups), pm.Normal("c", 0, 2 * s, shape=2), pm.Data("g", g)
        pm.Deterministic("contrast", a[0] - a[1] + c[0])
        pm.Normal("y", a[index] + b[index] * pm.Data("x", x) + c[pm.Data("h", h)], 0.5 * s, observed=y)
    exact = bl.solve(model)
    assert identity_gap(model, exact) < 1e-9

    design = np.c_[np.eye(groups)[g], np.eye(groups)[g] * x[:, None], np.eye(2)[h]]
    prior = np.diag([0.49] * groups + [1] * groups + [4] * 2)
    prior[:groups, :groups] += 9
    centre = np.r_[np.ones(groups), np.zeros(groups + 2)]
    cov = np.linalg.inv(np.linalg.inv(prior) + design.T @ design / 0.25)
    mean = cov @ (np.linalg.solve(prior, centre) + design.T @ y / 0.25)
    inflation = exact["tau"].beta / (exact["tau"].alpha - 1) if unknown_scale else 1
    contrast = np.zeros(len(mean))
    contrast[[0, 1, -2]] = 1, -1, 1
    for marginal, rows, noise in [
        (exact["a"], np.eye(len(mean))[:groups], 0),
        (exact["contrast"], contrast[None], 0),
        (exact.predictive("y", g=g[:5], x=x[:5], h=h[:5]), design[:5], 0.25),
    ]:
        np.testing.assert_allclose(marginal.mean(), rows @ mean, atol=1e-10)
        np.testing.assert_allclose(marginal.var(), inflation * (np.diag(rows @ cov @ rows.T) + noise), rtol=1e-9)

    for tree in (exact.draw(2000, random_seed=0), bl.sample(exact, 2000, random_seed=0, progressbar=False)):
        assert tree.posterior["contrast"].values.std() == pytest.approx(exact["contrast"].std(), rel=0.06)
        assert bl.check(exact, tree, 1e-4)


def test_a_hierarchy_of_many_groups_needs_no_dense_matrix():
    y = np.random.default_rng(0).normal(3, 2**0.5, 20_000)
    model = build(lambda: pm.Normal("y", pm.Normal("theta", pm.Flat("mu"), 1, shape=len(y)), 1, observed=y))
    tracemalloc.start()
    exact = bl.solve(model)
    theta = exact["theta"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6
    np.testing.assert_allclose(theta.mean(), (y + y.mean()) / 2)
    assert exact["mu"].var() == pytest.approx(2 / len(y))


@pytest.mark.parametrize("groups", [2, 30])
def test_collinear_flat_effects_are_improper_and_say_what_they_need(groups):
    g = np.arange(3 * groups) % groups
    exact = bl.solve(build(lambda: pm.Normal("y", pm.Flat("a") + pm.Flat("b", shape=groups)[g], 1, observed=g * 1.0)))
    with pytest.raises(bl.ImproperPosterior, match="collinear"):
        exact["a"]


def test_an_exact_fit_leaves_the_variance_improper():
    exact = bl.solve(regression(jeffreys, y=X @ [0.1, 0.2, 0.3]))
    assert exact.mle["variance"] == 0
    with pytest.raises(bl.ImproperPosterior, match="not fitted exactly"):
        exact["variance"]


def test_many_rows_pool_like_few():
    rng = np.random.default_rng(1)
    x = np.c_[np.ones(90_000), 1e6 + rng.normal(size=(90_000, 6))]
    y = (x - 1e6) @ np.r_[0, np.arange(6.0)] + rng.normal(size=len(x))
    slopes = np.linalg.lstsq(x[:, 1:] - x[:, 1:].mean(axis=0), y - y.mean())[0]
    np.testing.assert_allclose(bl.solve(regression(jeffreys, x, y))["b"].mu[1:], slopes, rtol=1e-9)


@pytest.mark.parametrize("rows", [2**17, 150_001])
def test_a_long_column_keeps_its_digits_and_shows_its_faults(rows):
    y = 1e9 + np.random.default_rng(2).normal(size=rows)
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), jeffreys(), observed=pm.Data("values", y))
    assert bl.solve(model).mle["variance"] == pytest.approx((y - 1e9).var(), rel=1e-12)
    pm.set_data({"values": np.r_[y[:-1], np.nan]}, model)
    assert bl.solve(model).mle["variance"] == pytest.approx((y[:-1] - 1e9).var(), rel=1e-12)
    pm.set_data({"values": np.r_[y[:-1], np.inf]}, model)
    with pytest.raises(ValueError, match=f"y must be finite, but is inf at position {rows - 1}"):
        bl.solve(model)


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_difference_of_large_columns_is_collinear_with_them(order):
    rng = np.random.default_rng(0)
    start, duration, y = rng.integers(10**6, 10**7, 300), rng.integers(-100, 100, 300), rng.normal(size=300)
    x, g = np.column_stack([start, start + duration, duration])[:, order] * 1.0, np.arange(300) % 30

    def by_group(x):
        return build(lambda: pm.Normal("y", pm.Normal("a", shape=30)[g] + x @ pm.Flat("b", shape=3), observed=y))

    for model, name in [
        (lambda x: regression(jeffreys, x, y), "b"),
        (by_group, "b"),
        (multivariate_gaussian.model, "mu"),
    ]:
        with pytest.raises(bl.ImproperPosterior):
            bl.solve(model(x))[name]
        assert np.isfinite(bl.solve(model(x + rng.normal(0, 0.01, x.shape)))[name].mean()).all()


@pytest.mark.parametrize("rows", [3001, 40_000])
def test_a_tall_design_whose_columns_are_zero_for_long_stretches(rows):
    rng = np.random.default_rng(0)
    x = np.c_[np.eye(8)[np.sort(rng.integers(0, 8, rows))], rng.normal(size=(rows, 3))]
    y = x @ np.arange(11) + rng.normal(size=rows)
    exact, (fitted, [squares], *_) = bl.solve(regression(jeffreys, x, y)), np.linalg.lstsq(x, y)
    scales = np.sqrt(squares / (rows - 11) * np.diag(np.linalg.inv(x.T @ x)))
    np.testing.assert_allclose([exact["b"].mu, exact["b"].sigma], [fitted, scales], rtol=1e-9)
