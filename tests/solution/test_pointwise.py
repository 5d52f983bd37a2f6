import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
import xarray as xr
from oracle import build, log_joint
from oracles.draws_bounds import Judge
from oracles.left_out_models import FAMILIES
from oracles.pointwise import GROUPS, check_simulations
from scipy import stats

import bayes_lecture as bl
from bayes_lecture.models import coin, regression, word_counts
from bayes_lecture.posterior.posterior import Posterior
from bayes_lecture.posterior.rules import cubature
from bayes_lecture.solution import arviz_groups, pointwise

# These take seconds to solve.
SLOW = ("decay", "effects", "position", "simplex", "two_scales")
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, 12))


@pytest.fixture
def never_again(monkeypatch):
    monkeypatch.setattr(pointwise, "Posterior", lambda _: pytest.fail("the model was solved again"))


def robust(y=Y, x=X):
    with pm.Model() as model:
        pm.StudentT("y", 4, pm.Normal("b", 0, 2) * pm.Data("x", x), sigma=1, observed=y)
    return model


def test_loo_is_what_arviz_compares(never_again):
    models = {"line": regression.model(X, Y), "robust": robust()}
    results = {name: bl.solve(model).loo() for name, model in models.items()}
    table = az.compare(results, round_to="none")
    assert table.loc["robust", "elpd"] == results["robust"].elpd
    assert "12 observations" in str(results["line"])


def test_loo_agrees_with_importance_sampling_where_that_is_sound():
    exact = bl.solve(robust())
    ours, theirs = exact.loo(), az.loo(exact.draw(random_seed=0, include="log_likelihood"), pointwise=True)
    np.testing.assert_allclose(ours.elpd_i, theirs.elpd_i, atol=0.03)
    np.testing.assert_allclose([ours.se, ours.p], [theirs.se, theirs.p], atol=0.05)


@pytest.mark.filterwarnings("ignore:Data in y")
def test_missing_rows_are_not_left_out():
    def body(y):
        pm.Normal("y", pm.Normal("mu", 0, 2), pm.HalfNormal("sigma", 2), observed=y, dims="day")

    holed = bl.solve(build(lambda: body([1, np.nan, 3, 4]), day=list("abcd"))).loo().elpd_i
    assert holed["day"].values.tolist() == list("acd")
    np.testing.assert_allclose(holed, bl.solve(build(lambda: body([1, 3, 4]), day=list("acd"))).loo().elpd_i, atol=2e-6)


def test_a_row_without_which_the_posterior_is_improper_is_named():
    model = build(lambda: pm.Normal("y", pm.Flat("mu", shape=2)[[0, 0, 1]], 1, observed=[1, 2, 3]))
    with pytest.raises(bl.ImproperPosterior, match=r"y\[2\] cannot be left out"):
        bl.solve(model).loo()
    model = build(lambda: pm.Normal("y", pm.Normal("mu", 0, pm.HalfFlat("tau"), shape=2), 1, observed=[1, 5]))
    with pytest.raises(bl.NoExactSolution, match=r"y\[0\] cannot be left out"):
        bl.solve(model).loo()


@pytest.mark.parametrize("count", [3, 30])
def test_leaving_out_one_of_several_series_keeps_the_closed_form(count):
    y = np.random.default_rng(1).normal(size=(count, 4))

    def body():
        start = pm.Normal.dist(pm.Normal("start", 0, 2), 1)
        pm.GaussianRandomWalk("y", pm.Normal("drift", 0, 0.5, shape=count), 1, init_dist=start, observed=y)

    time = np.arange(4)
    of_one = 1 + np.minimum.outer(time, time) + 0.25 * np.outer(time, time)

    def log_evidence(rows):
        return stats.multivariate_normal(cov=4 + np.kron(np.eye(len(rows)), of_one)).logpdf(rows.ravel())

    right = [log_evidence(y) - log_evidence(np.delete(y, row, axis=0)) for row in range(count)]
    np.testing.assert_allclose(bl.solve(build(body)).loo().elpd_i, right, rtol=0, atol=1e-9)


def test_a_row_is_not_left_out_by_a_rougher_rule_than_the_solutions(monkeypatch):
    exact = bl.solve(robust())
    # The nodes give no sure answer, and quadrature fails on the other rows.
    monkeypatch.setattr(pointwise, "_log_means", lambda *_, **__: np.full(len(Y), np.nan))
    monkeypatch.setattr(pointwise, "Posterior", lambda reduced: Posterior(reduced, [cubature.RULE]))
    with pytest.raises(bl.NoExactSolution, match=r"y\[0\] cannot be left out.*needs cubature"):
        exact.loo()


def test_one_of_several_variables_is_left_out():
    def body():
        p = pm.Beta("p", 1, 1)
        pm.Bernoulli("flip", p, observed=1)
        pm.Binomial("heads", 8, p, observed=[2])

    exact = bl.solve(build(body))
    with pytest.raises(ValueError, match="var_name="):
        exact.loo()
    assert exact.loo("flip").elpd == pytest.approx(np.log(3 / 10))


def test_rows_that_were_not_kept_are_refused(tmp_path):
    model = coin.model([1, 0, 1, 1])
    bl.solve(model).save(tmp_path / "own.json")
    assert bl.load(tmp_path / "own.json", model).loo().elpd == bl.solve(model).loo().elpd
    bl.solve(model).update(y=[1] * 40).save(tmp_path / "more.json")
    exact = bl.load(tmp_path / "more.json", model)
    for ask in (exact.loo, *(lambda x=x: exact.draw(include=x) for x in GROUPS if x != "prior")):
        with pytest.raises(ValueError, match="after update"):
            ask()
    with pytest.warns(UserWarning, match="covers 4 of the 44 rows"):
        pm.compute_log_likelihood(
            exact.draw(5, include="prior"), model=model, progressbar=False, backend="FAST_COMPILE"
        )


def test_documents_are_scored_at_once(never_again):
    counts = RNG.poisson(1, (30, 5))
    exact = bl.solve(word_counts.model(counts[:10]))
    right = stats.dirichlet_multinomial(1 + counts[:10].sum(axis=0), counts.sum(axis=1)).logpmf(counts)
    np.testing.assert_allclose(exact.score(y=counts, pointwise=True), right)


@pytest.mark.parametrize("shape", [(), (3,)])
def test_the_cells_of_a_row_are_scored_jointly(shape):
    def body():
        variance = pm.InverseGamma("variance", 2, 2, shape=shape)
        pm.Normal("y", pm.Normal("mu", 0, variance**0.5, shape=3), variance**0.5, observed=Y.reshape(4, 3))

    exact, rows = bl.solve(build(body)), X.reshape(4, 3)
    np.testing.assert_allclose(exact.score(y=rows, pointwise=True), [exact.score(y=row[None]) for row in rows])


def test_a_tables_scores_stay_in_its_order():
    exact = bl.solve(coin.model([1, 1, 0], by=list("BBC")))
    table = pd.DataFrame({"y": [1, None, 0, 1], "by": list("CBAB")})
    np.testing.assert_allclose(np.exp(exact.score(table, pointwise=True)), [1 / 3, np.nan, 1 / 2, 3 / 4])


def test_a_far_row_is_scored_as_it_is_alone():
    exact, y = bl.solve(build(lambda: pm.Normal("y", 0, pm.HalfCauchy("sigma", 1), observed=Y))), [0.5, 8, 1e6]
    np.testing.assert_allclose(exact.score(y=y, pointwise=True), [exact.score(y=x) for x in y], atol=2e-6)


@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in SLOW])
def test_grids_and_groups_equal_pymcs_density(name):
    count, body = FAMILIES[name][0](np.random.default_rng(1))
    exact = bl.solve(model := build(lambda: body(np.arange(count))))
    tree = exact.draw(3, 1, random_seed=0, include=GROUPS[:2])
    grid = {name: tree.posterior[name].values[0] for name in exact}
    points = [{name: x[i] for name, x in grid.items()} for i in range(3)]
    right = list(map(log_joint(model, only="y"), points))
    np.testing.assert_allclose(exact.log_likelihood(grid), right, 1e-7)
    np.testing.assert_allclose(tree.log_likelihood["y"].sum("y_dim_0")[0], right, 1e-7)
    assert np.ptp(list(map(log_joint(model), points)) - exact.logp(grid)) < 1e-7
    assert tree.posterior_predictive["y"].shape == (1, 3, *tree.observed_data["y"].shape)


def test_a_grid_broadcasts_and_may_leave_the_support():
    exact = bl.solve(build(lambda: pm.Normal("y", pm.Uniform("mu", 0, 1), pm.HalfNormal("sigma"), observed=Y)))
    mu, sigma = np.array([[-1], [0.5]]), np.array([-1, 0, 1, 2])
    right = np.nan_to_num(stats.norm.logpdf(Y[:, None, None], mu, np.where(sigma, sigma, -1)).sum(axis=0), nan=-np.inf)
    np.testing.assert_allclose(exact.log_likelihood({"mu": mu, "sigma": sigma}), right)
    assert np.array_equal(np.isfinite(exact.logp({"mu": mu, "sigma": sigma})), (mu > 0) & (sigma > 0))
    flips = bl.solve(coin.model([1, 1])).update(y=[1])
    np.testing.assert_allclose(np.exp(flips.log_likelihood({"theta": [-1, 0, 0.5, 1, 2]})), [0, 0, 1 / 8, 1, 0])


def pooled():
    rate = pm.Gamma("rate", pm.LogNormal("shape", 0, 0.5), 1, shape=2)
    pm.Poisson("y", rate[pm.Data("which", [0, 0, 1])], observed=[2, 4, 9])


def test_simulated_groups_have_their_exact_distributions():
    tree = check_simulations(bl.solve(build(pooled)), {"which": [0, 0, 1]}, Judge(), np.random.default_rng(0))
    residuals = tree.prior_predictive["y"].values[..., 2] - tree.prior["rate"].values[..., 1]
    assert residuals.var() == pytest.approx(tree.prior["rate"].mean(), rel=0.25)


def test_a_prior_that_is_really_the_posterior_is_caught(monkeypatch):
    monkeypatch.setattr(arviz_groups, "_prior_draws", lambda posterior, *given: posterior.draw(*given))
    with pytest.raises(AssertionError, match="the prior of"):
        check_simulations(bl.solve(build(pooled)), {"which": [0, 0, 1]}, Judge(), np.random.default_rng(0))


def test_pymc_simulates_what_has_no_law_here():
    def body():
        pm.Censored("y", pm.Normal.dist(pm.Gumbel("mu", 1, 2), 1e-3), -np.inf, 3, observed=[0.5, 0.5])

    tree = bl.solve(build(body)).draw(300, 1, random_seed=0, include=GROUPS)
    mu = tree.prior["mu"].values[0]
    assert stats.kstest(mu, stats.gumbel_r(1, 2).cdf).pvalue > 1e-3
    np.testing.assert_allclose(tree.prior_predictive["y"].values[0, :, 1], np.minimum(mu, 3), atol=0.01)


def test_a_prior_that_is_improper_or_unclear_is_not_drawn_from():
    def tilted():
        pm.Potential("tilt", -pt.abs(pm.Normal("mu")))

    with pytest.raises(bl.ImproperPosterior, match="mu"):
        bl.solve(build(lambda: pm.Normal("y", pm.Flat("mu"), observed=[1]))).draw(include="prior")
    with pytest.raises(bl.NoExactSolution, match="tilt"):
        bl.solve(build(tilted)).draw(include="prior")


def test_arviz_plots_the_groups():
    tree = bl.solve(robust()).draw(50, 2, random_seed=0, include=GROUPS)
    assert "predictive_dist" in az.plot_ppc_dist(tree, num_samples=5).viz
    assert "dist" in az.plot_prior_posterior(tree).viz


def refitted_last(body, y):
    """The last row's density by leave-one-out, and as a ratio of evidences."""
    exact, without = (bl.solve(build(lambda n=n: body(np.array(y[:n])))) for n in (len(y), len(y) - 1))
    return exact.loo().elpd_i.values[-1], exact.log_evidence - without.log_evidence


@pytest.mark.parametrize(("link", "last"), [(lambda m: m, 2.0), (lambda m: 50 * pt.maximum(-m, 0), 0.0)])
def test_a_peak_that_one_row_rules_out_returns_though_the_scale_is_unknown(link, last):
    def body(y):
        m, is_last = pm.Normal("m", 0, 3), np.arange(len(y)) == 3
        pm.Normal("y", ~is_last * m**2 + is_last * link(m), pm.LogNormal("sigma", -3, 0.2), observed=y)

    found, right = refitted_last(body, [4.1, 3.9, 4.0, last])
    assert found == pytest.approx(right, abs=4e-6)


@pytest.mark.parametrize(
    "body",
    [
        lambda y: pm.Gamma("y", pm.Gamma("alpha", 2, 1), pm.Gamma("beta", 2, 1), observed=y),
        lambda y: pm.Binomial("y", pm.DiscreteUniform("n", 1, 30), pm.Beta("p", 2, 2), observed=y),
    ],
)
def test_rows_are_left_out_where_a_pairs_known_parameter_is_integrated(body):
    found, right = refitted_last(body, [3, 4, 2, 3])
    assert found == pytest.approx(right, abs=4e-6)


def test_a_grid_follows_the_name_of_an_unknowns_dimension():
    exact = bl.solve(build(lambda: pm.Binomial("y", 10, pm.Beta("p", 1, 1, dims="g"), observed=[1, 9]), g=["b", "a"]))
    p = xr.DataArray([[0.1, 0.2], [0.9, 0.7]], {"g": ["b", "a"]}, ("g", "step"))
    np.testing.assert_allclose(exact.log_likelihood({"p": p}), stats.binom.logpmf([1, 9], 10, p.T).sum(axis=1))
    with pytest.raises(ValueError, match="on its last axis"):
        exact.logp({"p": p.to_pandas()})


def test_a_grid_whose_labels_pair_it_otherwise_is_refused():
    exact = bl.solve(build(lambda: pm.Normal("y", pm.Normal("mu"), pm.HalfNormal("sigma"), observed=1.0)))
    mu, sigma = xr.DataArray([0.0, 1], dims="mu"), xr.DataArray([1.0, 2], dims="sigma")
    wide_mu, wide_sigma = xr.broadcast(mu, sigma)
    right = stats.norm.logpdf(1, wide_mu, wide_sigma)
    np.testing.assert_allclose(exact.log_likelihood({"mu": wide_mu, "sigma": wide_sigma}), right)
    for pair in (mu, sigma), (wide_mu, wide_sigma.T), (pd.Series([0.0, 1], [1, 0]), pd.Series([1.0, 2])):
        with pytest.raises(ValueError, match=r"same dimensions|different orders"):
            exact.log_likelihood(dict(zip(("mu", "sigma"), pair, strict=True)))


@pytest.mark.parametrize("shape", [(6,), (2, 3)])
def test_arviz_pairs_the_groups_where_rows_are_missing(shape):
    y, z = np.array([0.3, np.nan, -1, 0.5, 1.2, 0]), np.array([np.nan, 1, 0, 2, 0.1, -0.4])
    dims = ("row", "column")[: len(shape)]

    def body():
        mu = pm.Normal("mu")
        pm.Normal("y", mu, 1, observed=y.reshape(shape), dims=dims)
        pm.Normal("z", mu, 1, observed=z.reshape(shape), dims=dims)

    exact = bl.solve(build(body, **dict(zip(dims, map(range, shape), strict=True))))
    pit = az.loo_pit(exact.draw(4000, random_seed=0, include=GROUPS))["y"]
    present, total = y[~np.isnan(y)], np.nansum(y) + np.nansum(z)
    np.testing.assert_allclose(pit, stats.norm.cdf(present, (total - present) / 10, 1.1**0.5), atol=0.02)
