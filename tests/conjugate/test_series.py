"""Walks, autoregressions, sums and Gaussian processes, against PyMC's own density and dense linear algebra."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from oracle import build, identity_gap, log_joint
from scipy import special, stats

import bayes_lecture as bl

pytestmark = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")

RNG = np.random.default_rng(0)
Y = RNG.normal(size=(2, 6)).cumsum(axis=1)
X = np.linspace(0, 3, 6)
COV = np.array([[1.0, 0.6], [0.6, 2.0]])


def start():
    return pm.Normal.dist(1, 3)


def walk(name="x", shape=6, **settings):
    return pm.GaussianRandomWalk(name, **{"init_dist": start(), "sigma": 0.7, "shape": shape} | settings)


def ar(rho, name="x", shape=6, **settings):
    return pm.AR(name, rho, **{"init_dist": start(), "sigma": 0.7, "shape": shape} | settings)


def mv_walk(name="x", shape=(6, 2), mu=(0.1, -0.2), **settings):
    first = pm.MvNormal.dist([1, 2], 3 * COV)
    return pm.MvGaussianRandomWalk(name, mu=pt.as_tensor(mu), init_dist=first, shape=shape, **settings)


def seen(mu, y=Y[0], sigma=0.5):
    return pm.Normal("y", mu, sigma, observed=y)


def latent_gp(ell=1.0, **settings):
    return pm.gp.Latent(cov_func=2 * pm.gp.cov.Matern32(1, ell)).prior("f", X[:, None], **settings)


def marginal_gp(mean=0.0, ell=1.0, sigma=0.5):
    gp = pm.gp.Marginal(mean_func=pm.gp.mean.Constant(mean), cov_func=2 * pm.gp.cov.Matern32(1, ell))
    gp.marginal_likelihood("y", X[:, None], Y[0], sigma=sigma)


def gp_at_new_points():
    gp = pm.gp.Latent(cov_func=2 * pm.gp.cov.Matern32(1, 1.0))
    seen(gp.prior("f", X[:, None]))
    gp.conditional("later", np.array([[3.5], [4.0]]))


def mv_walk_sized_by_dims():
    pm.modelcontext(None).add_coords({"day": range(6), "place": ["north", "south"]})
    seen(mv_walk(shape=None, dims=("day", "place"), cov=COV), Y.T)


def one_variance():
    sd = pt.sqrt(pm.InverseGamma("v", 3, 2))
    seen(walk(sigma=sd, init_dist=pm.Normal.dist(0, 3 * sd)), sigma=2 * sd)


KNOWN_SCALES = {
    "walk": lambda: seen(walk()),
    "known drift": lambda: seen(walk(mu=0.3)),
    "unknown drift": lambda: seen(walk(mu=pm.Normal("drift", 0, 2))),
    "unknown start": lambda: seen(walk(init_dist=pm.Normal.dist(pm.Normal("first", 1, 2), 0.3))),
    "flat start": lambda: seen(walk(init_dist=pm.Flat.dist())),
    "uneven steps": lambda: seen(walk(mu=X[1:], sigma=1 + X[1:])),
    "local linear trend": lambda: seen(walk(mu=walk("slope", 5))),
    "batch of walks": lambda: seen(walk(shape=(2, 6), mu=pm.Normal("drift", shape=2), sigma=[0.5, 2]), Y),
    "square batch": lambda: seen(walk(shape=(3, 3), mu=[1, 2, 3], sigma=[0.5, 1, 2]), Y.reshape(4, 3)[:3]),
    "with regression": lambda: seen(walk() + pm.Normal("b") * X + pm.Normal("g", shape=2)[:, None], Y),
    "by index": lambda: seen(walk()[[0, 0, 5, 2, 2, 3]]),
    "missing rows": lambda: seen(walk(), np.where([0, 1, 0, 0, 1, 1], np.nan, Y[0])),
    "observed walk": lambda: walk("y", mu=pm.Normal("drift"), observed=Y[0]),
    "observed walks": lambda: walk("y", (2, 6), mu=pm.Normal("drift", shape=2), sigma=[1, 2], observed=Y),
    "drift in both pieces": lambda: walk("y", mu=(d := pm.Normal("d")), init_dist=pm.Normal.dist(d), observed=Y[0]),
    "vector walk": lambda: seen(mv_walk(cov=COV), Y.T),
    "vector walk sized by dims": mv_walk_sized_by_dims,
    "vector drift": lambda: seen(mv_walk(mu=pm.Normal("drift", shape=2), chol=np.linalg.cholesky(COV)), Y.T),
    "vector noise": lambda: pm.MvNormal("y", mv_walk(tau=COV), COV, observed=Y.T),
    "batch of vector walks": lambda: seen(mv_walk(shape=(2, 3, 2), mu=COV, cov=COV), Y.reshape(2, 3, 2)),
    "observed vector walk": lambda: mv_walk("y", mu=pm.Normal("drift", shape=2), cov=COV, observed=Y.T),
    "AR(1)": lambda: seen(ar([0.8])),
    "AR(3) with a constant": lambda: seen(ar([1, 0.5, -0.3, 0.2], constant=True)),
    "AR from a vector": lambda: seen(ar([0.5, -0.3], init_dist=pm.MvNormal.dist([1, 2], COV))),
    "AR from a flat start": lambda: seen(ar([0.5, -0.3], init_dist=pm.Flat.dist())),
    "batch of ARs": lambda: seen(ar([[0.5, -0.3], [0.1, 0.9]], shape=(2, 6), sigma=[1, 2]), Y),
    "observed AR": lambda: ar(pm.Normal("rho", shape=3), "y", constant=True, observed=Y[0]),
    "observed ARs": lambda: ar(pm.Normal("rho", shape=(2, 2)), "y", (2, 6), sigma=[1, 2], observed=Y),
    "cumsum": lambda: seen(pm.Normal("a") + pt.cumsum(0.5 * pm.Normal("z", shape=6) + 0.1)),
    "cumsum of a drift": lambda: seen(pt.cumsum(pm.Normal("z", shape=6) + pm.Normal("drift"))),
    "cumsum twice": lambda: seen(pm.Normal("z", shape=6).cumsum().cumsum()),
    "cumsum down": lambda: seen(pm.Normal("z", shape=(2, 6)).cumsum(axis=0), Y),
    "cumsum across": lambda: seen(pm.Normal("z", shape=(2, 6)).cumsum(axis=-1), Y),
    "cumsum of all": lambda: seen(pm.Normal("z", shape=(2, 3)).cumsum()),
    "differences": lambda: seen(pt.diff(walk(shape=8), n=2)),
    "latent GP": lambda: seen(latent_gp()),
    "centred latent GP": lambda: seen(latent_gp(reparameterize=False)),
    "marginal GP": lambda: marginal_gp(pm.Normal("mean")),
    "GP at new points": gp_at_new_points,
    "upper triangle": lambda: seen(pt.linalg.solve_triangular(np.triu(1 + X[:, None] + X), walk() + 1)),
}
UNKNOWN_SCALES = {
    "one variance": one_variance,
    "step": lambda: seen(walk(sigma=pm.HalfNormal("step"))),
    "step of an AR": lambda: seen(ar([0.5], sigma=pm.HalfNormal("step"))),
    "scaled walk": lambda: seen(pm.HalfNormal("step") * walk()),
    "scaled cumsum": lambda: seen(pt.cumsum(pm.HalfNormal("step") * pm.Normal("z", shape=6))),
    "observed walk": lambda: walk("y", sigma=pm.InverseGamma("v", 3, 2) ** 0.5, observed=Y[0]),
    "observed AR": lambda: ar(pm.Normal("rho", shape=2), "y", sigma=None, tau=pm.Exponential("tau", 1), observed=Y[0]),
    "positive rho": lambda: seen(ar(pm.Beta("rho", 2, 2))),
    "any rho": lambda: seen(ar(pm.Uniform("rho", -1, 1))),
    "vector walk": lambda: seen(mv_walk(cov=pm.HalfNormal("step") ** 2 * COV), Y.T),
    "Wishart steps": lambda: mv_walk("y", tau=pm.Wishart("precision", 4, COV), observed=Y.T),
    "latent GP": lambda: seen(latent_gp(pm.Gamma("ell", 4, 4))),
    "marginal GP": lambda: marginal_gp(ell=pm.Gamma("ell", 4, 4)),
}


def dense_posterior(model, exact):
    """The mean and covariance, read off PyMC's log density, which is a quadratic."""
    shapes = {name: exact[name].shape for name in exact}
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])
    joint, unit = log_joint(model), np.eye(ends[-1])

    def at(flat):
        return joint({name: x.reshape(shapes[name]) for name, x in zip(shapes, np.split(flat, ends), strict=False)})

    origin, singly = at(0 * unit[0]), np.array([at(a) for a in unit])
    precision = singly[:, None] + singly - origin - np.array([[at(a + b) for b in unit] for a in unit])
    cov = np.linalg.inv(precision)
    return cov @ (singly - origin + np.diag(precision) / 2), cov


@pytest.mark.parametrize("case", KNOWN_SCALES)
def test_known_scales_give_the_dense_posterior(case):
    model = build(KNOWN_SCALES[case])
    exact = bl.solve(model)
    mean, cov = dense_posterior(model, exact)
    assert exact.method == "conjugate"
    assert (exact.log_evidence is None) == ("flat" in case)
    assert identity_gap(model, exact) < 1e-9
    np.testing.assert_allclose(np.hstack([np.ravel(exact[x].mean()) for x in exact]), mean, atol=1e-9)
    np.testing.assert_allclose(np.hstack([np.ravel(exact[x].var()) for x in exact]), np.diag(cov), rtol=1e-9)


@pytest.mark.parametrize("case", UNKNOWN_SCALES)
def test_unknown_scales_obey_bayes_identity(case):
    assert identity_gap(build(UNKNOWN_SCALES[case])) < 1e-8


def test_missing_rows_at_the_end_are_forecasts():
    now = bl.solve(build(lambda: seen(walk(mu=0.3))))["x"]
    later = bl.solve(build(lambda: seen(walk(mu=0.3, shape=9), np.r_[Y[0], [np.nan] * 3]))).predictive("y")
    ahead = np.arange(1, 4)
    np.testing.assert_allclose(later.mean()[6:], now.mean()[-1] + 0.3 * ahead)
    np.testing.assert_allclose(later.var()[6:], now.var()[-1] + 0.7**2 * ahead + 0.5**2)


def test_a_walk_that_is_looked_up_by_time_takes_new_rows():
    def at(time, y):
        return bl.solve(build(lambda: seen(walk()[pm.Data("time", time)], y)))

    first, whole = at(np.arange(4), Y[0, :4]), at(np.arange(6), Y[0])
    new = {"time": [4, 5], "y": Y[0, 4:]}
    np.testing.assert_allclose(first.update(**new)["x"].mean(), whole["x"].mean())
    assert first.score(**new) == pytest.approx(whole.log_evidence - first.log_evidence)
    one = first.predictive("y", time=4)
    assert first.score(time=4, y=2.0) == pytest.approx(stats.norm(one.mean(), one.std()).logpdf(2.0))


def test_an_observed_series_can_be_repeated_and_not_continued():
    def of(y):
        with pm.Model():
            drift = pm.Normal("drift")
            walk("y", y.shape, mu=drift, init_dist=pm.Normal.dist(drift), observed=y)
            return bl.solve()

    three = np.r_[Y, Y[:1] + 1]
    updated = of(Y[0]).update(y=three[1:])
    assert updated.log_evidence == pytest.approx(of(three).log_evidence)
    assert updated["drift"].mean() == pytest.approx(of(three)["drift"].mean())
    with pytest.raises(ValueError, match="cannot take new rows"):
        of(Y).update(y=three[2:])
    with pytest.raises(ValueError, match="could continue or repeat"):
        of(Y[0]).update(y=Y[1])


@pytest.mark.parametrize(
    "body",
    [
        lambda: seen(walk(shape=30, init_dist=pm.StudentT.dist(3))[:6]),
        lambda: seen(pm.RandomWalk("x", init_dist=start(), innovation_dist=pm.Laplace.dist(0, 1), shape=30)[:6]),
        lambda: seen(pt.cumprod(pm.Normal("z", shape=30))[:6]),
        lambda: seen(pt.cumsum(pm.Normal("z", shape=100_000))[:6]),
    ],
)
def test_what_is_not_gaussian_or_too_long_is_refused(body):
    with pytest.raises(bl.NoExactSolution):
        bl.solve(build(body))


def test_a_negative_step_is_an_error():
    with pytest.raises(ValueError, match="sigma of x"):
        bl.solve(build(lambda: seen(walk(sigma=pm.Data("step", -1.0)))))


@pytest.mark.parametrize("level", [0, 1e9])
def test_a_long_chain_under_an_unknown_scale_equals_the_dense_formula(level):
    """Near zero, its evidence comes from one pass along the chain. Far from zero, that would lose digits."""
    rng, time = np.random.default_rng(1), np.arange(60)
    x = rng.normal(size=60)
    y = np.round(64 * (rng.normal(0, 2, 60).cumsum() + x + rng.normal(size=60))) / 64

    def body():
        states = walk(shape=60, sigma=pm.HalfNormal("step"), init_dist=pm.Normal.dist(level, 3))
        pm.Normal("y", states + pm.Normal("b") * x, 1, observed=y + level)

    steps, fixed = np.linspace(0, 6, 301), 9 + np.outer(x, x) + np.eye(60)
    logs = [stats.multivariate_normal.logpdf(y, cov=fixed + s**2 * np.minimum.outer(time, time)) for s in steps]
    density = np.exp(logs) * stats.halfnorm.pdf(steps)
    exact, evidence = bl.solve(build(body)), np.trapezoid(density, steps)
    assert exact.log_evidence == pytest.approx(np.log(evidence), abs=1e-6)
    assert exact["step"].mean() == pytest.approx(np.trapezoid(steps * density, steps) / evidence, abs=1e-7)


def test_missing_rows_are_forecast_at_the_models_own_inputs():
    y = np.where([[0, 1, 0, 0, 0, 1], [0, 0, 0, 0, 1, 1]], np.nan, Y)
    for sigma in (0.5, np.array([[0.5], [2]]), 1 + X):
        with pm.Model():
            seen(pm.Deterministic("mu", walk(shape=(2, 6)) + pm.Normal("b") * X), y, sigma)
            exact = bl.solve()
        np.testing.assert_allclose(exact.predictive("y").mean(), exact["mu"].mean())
        np.testing.assert_allclose(exact.predictive("y").var(), exact["mu"].var() + sigma**2)


def test_a_latent_process_is_mixed_over_its_length_scale():
    model = build(lambda: pm.Normal("y", latent_gp(pm.Uniform("ell", 0.5, 3)), 0.5, observed=Y[0]))
    points, weights = np.polynomial.legendre.leggauss(40)
    distance = np.sqrt(3) * np.abs(X - X[:, None]) / (1.75 + 1.25 * points[:, None, None])
    prior = 2 * (1 + distance) * np.exp(-distance) + 1e-6 * np.eye(len(X))
    total = prior + 0.25 * np.eye(len(X))
    weights *= np.exp(-(np.linalg.solve(total, Y[0]) @ Y[0] + np.linalg.slogdet(total)[1]) / 2)
    gain = prior @ np.linalg.inv(total)
    means, variances = gain @ Y[0], 0.25 * np.diagonal(gain, axis1=1, axis2=2)
    mean = np.average(means, 0, weights)
    f = bl.solve(model)["f"]
    np.testing.assert_allclose(f.mean(), mean, atol=1e-6)
    np.testing.assert_allclose(f.var(), np.average(variances + (means - mean) ** 2, 0, weights), rtol=1e-6)


@pytest.mark.slow
def test_a_latent_process_with_three_hyperparameters_equals_the_dense_formula():
    x = np.linspace(0, 6, 20)
    y = np.random.default_rng(0).normal(2 * np.sin(x), 0.5)
    with pm.Model():
        eta, ell, noise = (pm.LogNormal(name, 0, 0.3) for name in ("eta", "ell", "noise"))
        process = pm.gp.Latent(cov_func=eta**2 * pm.gp.cov.ExpQuad(1, ell))
        pm.Normal("y", process.prior("f", x[:, None]), noise, observed=y)
        exact = bl.solve()

    logs = np.linspace(-1.8, 1.8, 25)
    a, b, c = (np.exp(axis).reshape(-1, 1, 1) for axis in np.meshgrid(logs, logs, logs))
    kernel = a**2 * np.exp(-(((x[:, None] - x) / b) ** 2) / 2) + 1e-6 * np.eye(20)
    whole = kernel + c**2 * np.eye(20)
    solved = np.linalg.solve(whole, y)
    log_joint = -(solved @ y + np.linalg.slogdet(2 * np.pi * whole)[1]) / 2
    log_joint += np.log(0.15**3) + sum(stats.norm.logpdf(np.log(axis.ravel()), 0, 0.3) for axis in (a, b, c))
    assert exact.log_evidence == pytest.approx(special.logsumexp(log_joint), abs=exact.error)
    misses = exact["f"].mean() - special.softmax(log_joint) @ np.matvec(kernel, solved)
    assert np.all(np.abs(misses) < exact.error * exact["f"].std())
