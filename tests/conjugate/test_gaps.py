"""Missing values in an observed series, against PyMC's own density and the recursions of a forecast."""

import numpy as np
import pymc as pm
import pytest
from oracle import build
from pytensor.compile.mode import Mode
from scipy import special, stats

import bayes_lecture as bl

pytestmark = pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")

Y = np.random.default_rng(0).normal(size=(2, 7)).cumsum(axis=1)
Y[0, [2, 5, 6]] = Y[1, [0, 3]] = np.nan
COV = np.array([[1.0, 0.6], [0.6, 2.0]])
HISTORY = np.random.default_rng(1).normal(size=40).cumsum() / 3 + np.random.default_rng(2).normal(size=40)


def walk(y=Y[0], **settings):
    return pm.GaussianRandomWalk("y", **{"init_dist": pm.Normal.dist(1, 3), "sigma": 0.7} | settings, observed=y)


def ar(rho, y=Y[0], **settings):
    return pm.AR("y", rho, **{"init_dist": pm.Normal.dist(1, 3), "sigma": 0.7} | settings, observed=y)


def vector_walk():
    first = pm.MvNormal.dist([1, 2], 3 * COV)
    pm.MvGaussianRandomWalk("y", mu=pm.Normal("drift", shape=2), cov=COV, init_dist=first, observed=Y.T)


def gp():
    process = pm.gp.Marginal(mean_func=pm.gp.mean.Constant(pm.Normal("mean")), cov_func=pm.gp.cov.Matern32(1, 1.0))
    process.marginal_likelihood("y", np.arange(7.0)[:, None], Y[0], sigma=0.5)


CLOSED = {
    "walk": lambda: walk(mu=pm.Normal("drift")),
    "no first value": lambda: walk(Y[1], mu=pm.Normal("drift")),
    "flat start": lambda: walk(mu=pm.Normal("drift"), init_dist=pm.Flat.dist()),
    "walks": lambda: walk(Y, mu=pm.Normal("drift", shape=2), sigma=[1, 2]),
    "vector walk": vector_walk,
    "AR(2)": lambda: ar([1, 0.5, -0.3], constant=True),
    "ARs from a vector": lambda: ar([[0.5, -0.3], [0.1, 0.9]], Y, init_dist=pm.MvNormal.dist([1, 2], COV)),
    "GP": gp,
    "read by other rows": lambda: pm.Normal("z", 2 * walk(), 1, observed=np.arange(7.0)),
}
INTEGRATED = {
    "step": lambda: walk(mu=pm.Normal("drift"), sigma=pm.HalfNormal("step")),
    "coefficient": lambda: ar(pm.Normal("rho")),
    "shifted coefficient": lambda: ar(2 * pm.Beta("rho", 2, 2) - 1),
    "a coefficient each": lambda: ar(pm.Normal("rho", shape=(2, 1)), Y),
}


@pytest.mark.parametrize("case", CLOSED | INTEGRATED)
def test_bayes_identity_holds_with_the_missing_values_as_unknowns(case):
    model = build((CLOSED | INTEGRATED)[case])
    exact = bl.solve(model)
    assert (exact.method == "conjugate") == (case in CLOSED)
    assert set(exact) == {x.name for x in model.free_RVs}
    log_joint = model.compile_fn(model.logp(jacobian=False), mode=Mode("py", None))
    draws = exact.draw(2, 1, random_seed=0).posterior
    for i in range(2):
        point = {name: draws[name].values[0, i] for name in exact}
        values = {}
        for rv in model.free_RVs:
            transform, x = model.rvs_to_transforms[rv], point[rv.name]
            x = x if transform is None else transform.forward(x, *rv.owner.inputs).eval(mode=Mode("py", None))
            values[model.rvs_to_values[rv].name] = x
        assert log_joint(values) == pytest.approx(exact.logp(point) + exact.log_evidence, abs=1e-8)


def test_known_coefficients_give_the_textbook_forecast():
    values, ahead = np.r_[HISTORY, [np.nan] * 3], np.arange(1, 4)
    with pm.Model(coords={"day": range(100, 143)}):
        y = ar([0.8], values, dims="day")
        exact = bl.solve()
    whole, sds = exact.predictive("y"), 0.7 * np.sqrt(np.cumsum(0.64 ** (ahead - 1)))
    np.testing.assert_allclose(exact["y_unobserved"].mean(), HISTORY[-1] * 0.8**ahead)
    np.testing.assert_allclose(exact["y_unobserved"].std(), sds)
    np.testing.assert_allclose(whole.std(), np.r_[np.zeros(40), sds], atol=1e-6)
    assert whole.sel(day=139).mean() == HISTORY[-1]
    assert exact[y[-1] - y[-2]].mean() == pytest.approx(HISTORY[-1] * (0.8**3 - 0.8**2))


def test_a_forecast_averages_over_unknown_coefficients_and_scale():
    def of(y):
        return build(lambda: ar(pm.Normal("rho", shape=2), y, constant=True, sigma=pm.HalfNormal("sd")))

    exact = bl.solve(of(np.r_[HISTORY, [np.nan] * 4]))
    c, rho, sd = np.ix_(np.linspace(-2, 2, 81), np.linspace(-1, 2, 81), np.linspace(0.4, 3, 81))
    squares = np.sum((HISTORY[1:] - c[..., None] - rho[..., None] * HISTORY[:-1]) ** 2, axis=-1)
    weights = special.softmax(-39 * np.log(sd) - squares / (2 * sd**2) - (c**2 + rho**2 + sd**2) / 2)
    mean, variance = HISTORY[-1], 0
    for _ in range(4):
        mean, variance = c + rho * mean, rho**2 * variance + sd**2
    centre = np.sum(weights * mean)
    spread = np.sqrt(np.sum(weights * (variance + (mean - centre) ** 2)))
    forecast = exact["y_unobserved"]
    assert forecast.mean()[-1] == pytest.approx(centre, abs=exact.error * spread)
    assert forecast.std()[-1] == pytest.approx(spread, rel=exact.error)
    assert forecast.cdf(0)[-1] == pytest.approx(np.sum(weights * stats.norm.cdf(0, mean, variance**0.5)), abs=0.005)
    assert exact.log_evidence == pytest.approx(bl.solve(of(HISTORY)).log_evidence, abs=exact.error)


def test_missing_values_are_not_counted_as_rows(tmp_path):
    model = build(INTEGRATED["step"])
    exact = bl.solve(model)
    with pytest.warns(bl.UndefinedEstimateWarning, match="y has missing values"):
        assert np.isnan(exact.mle["step"])
    with pytest.raises(ValueError, match="missing values of this one series"):
        exact.update(y_observed=[np.ones(4)])
    exact.save(tmp_path / "walk.json")
    assert bl.load(tmp_path / "walk.json", model).log_evidence == pytest.approx(exact.log_evidence)


def test_a_series_without_missing_values_says_how_to_forecast():
    with pytest.raises(bl.NoExactSolution, match="end its values with NaN"):
        bl.solve(build(lambda: ar(pm.Normal("rho"), HISTORY))).predictive("y")


@pytest.mark.parametrize(
    "body",
    [
        lambda: walk(Y[1], mu=pm.Normal("drift"), init_dist=pm.Flat.dist()),
        lambda: walk(mu=pm.Normal("drift"), init_dist=pm.StudentT.dist(3)),
        lambda: walk(transform=pm.distributions.transforms.ordered),
        lambda: pm.ZeroSumNormal("y", pm.HalfNormal("sd"), observed=Y[0]),
    ],
)
def test_other_gaps_are_refused(body):
    with pytest.raises(bl.NoExactSolution):
        bl.solve(build(body))


def test_scattered_gaps_are_factored_as_a_chain():
    """A dense system of these 20,000 gaps would be past the limit. Each lies halfway between its neighbours."""
    y = np.random.default_rng(3).normal(size=40_001).cumsum()
    y[1::2] = np.nan
    gaps = bl.solve(build(lambda: walk(y)))["y_unobserved"]
    np.testing.assert_allclose(gaps.mean(), (y[:-1:2] + y[2::2]) / 2, atol=1e-10)
    np.testing.assert_allclose(gaps.std(), 0.7 / np.sqrt(2))


def test_what_needs_rows_or_a_prior_is_refused_with_the_cause():
    exact = bl.solve(build(CLOSED["walk"]))
    with pytest.raises(bl.NoExactSolution, match="no rows to leave out"):
        exact.loo()
    for group in ("prior", "prior_predictive", "posterior_predictive"):
        with pytest.raises(bl.NoExactSolution, match="y has missing values"):
            exact.draw(include=[group])


@pytest.mark.parametrize("shape", [(4,), (4, 1), (1, 4), (2, 2), (2, 1, 2)])
@pytest.mark.parametrize("y", [[1, np.nan, np.nan, np.nan], [1, 3, np.nan, 2]])
def test_missing_rows_are_forecast_in_any_shape_however_few_are_present(shape, y):
    x, y = np.arange(1.0, 5).reshape(shape), np.reshape(y, shape)
    forecast = bl.solve(build(lambda: pm.Normal("y", pm.Normal("slope") * x, 1, observed=y))).predictive("y")
    precision = 1 + np.sum(x[~np.isnan(y)] ** 2)
    np.testing.assert_allclose(forecast.mean(), x * np.nansum(x * y) / precision, strict=True)
    np.testing.assert_allclose(forecast.var(), 1 + x**2 / precision, strict=True)
