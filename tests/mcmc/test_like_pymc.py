"""`bl.sample` takes what `pm.sample` takes, and gives what it gives."""

import pickle
import runpy

import numba
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from mcmc.family_models import FAMILIES
from oracle import build
from pytensor.compile.mode import Mode
from scipy import stats

import bayes_lecture as bl
from bayes_lecture.mcmc import kernel
from bayes_lecture.mcmc import sample as sample_module
from bayes_lecture.models import coin, gaussian, uniform

QUIETLY = {"cores": 1, "random_seed": 0, "progressbar": False}
PRECISIONS = np.array([[[2, 0.5], [0.5, 1]], [[1, -0.3], [-0.3, 4]]])
PAIRS = np.array([[1.0, 2], [0, -1]])


@pytest.fixture
def handed_over(monkeypatch):
    """`pm.sample` gives back its arguments, and the log density where it would start."""

    def sample(model, **settings):
        start = pm.initial_point.make_initial_point_fn(model=model, overrides=settings.get("initvals"))(0)
        return settings, model.compile_logp(mode=Mode("py", None))(start)

    monkeypatch.setattr(pm, "sample", sample)


@pytest.mark.parametrize("largest", [3, 30])
def test_a_start_is_found_above_the_data(handed_over, largest):
    model = build(lambda: pm.Uniform("y", 0, pm.HalfNormal("t", 2), observed=[1, 2, 0.5, largest]))
    assert np.isfinite(bl.sample(model)[1])


@pytest.mark.parametrize(
    "body",
    [
        lambda: pm.Normal("y", 0, pm.Normal("s"), observed=[1.0]),
        lambda: pm.Normal("y", 0, pm.Normal("s", 0.1), observed=[1.0]),
        lambda: pm.Gamma("y", 1, pm.HalfNormal("s"), observed=[0, 1.0]),
    ],
)
def test_a_parameter_or_a_value_at_the_edge_of_its_range_is_no_obstacle(handed_over, body):
    assert np.isfinite(bl.sample(build(body))[1])


def test_a_fraction_that_pymc_would_cut_off_is_still_refused(handed_over):
    with pytest.raises(ValueError, match="0 or 1"):
        bl.sample(build(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=pm.Data("x", [0.9]))))


def test_many_cliffs_are_not_jittered_over(handed_over):
    settings, logp = bl.sample(uniform.model(np.full(4000, 9.0), by=np.arange(4000) % 40), collapse=False)
    assert np.isfinite(logp)
    assert settings["init"] == "adapt_diag"
    assert not {"init", "initvals"} & bl.sample(coin.example(), collapse=False)[0].keys()


def test_a_model_that_the_solver_cannot_read_goes_to_pymc(handed_over, monkeypatch):
    monkeypatch.setattr(sample_module, "read", lambda model: model.no_such_attribute)
    assert np.isfinite(bl.sample(coin.example())[1])


def test_so_does_a_lazy_branch(handed_over):
    def body():
        mu = pm.Normal("mu")
        pm.Normal("y", pytensor.ifelse(mu > 0, mu, 2 * mu), observed=1.0)

    assert bl.sample(build(body))[1] == pytest.approx(stats.norm.logpdf([0, 1]).sum())


def batched_precision():
    pm.MvNormal("y", np.zeros(2), tau=pm.HalfNormal("k", initval=1) * PRECISIONS, observed=PAIRS)


def test_a_batch_of_precisions_has_its_right_density(handed_over):
    model = build(batched_precision)
    rows = [stats.multivariate_normal(cov=np.linalg.inv(x)).logpdf(y) for x, y in zip(PRECISIONS, PAIRS, strict=True)]
    assert bl.sample(model)[1] == pytest.approx(sum(rows) + stats.halfnorm.logpdf(1))
    with pytest.raises(ValueError, match="batch of matrices as tau"):
        bl.sample(model, step=object())


def test_and_so_it_has_inside_a_derived_distribution():
    def exponentiated(k, size):
        return pt.exp(pm.MvNormal.dist(np.zeros(2), tau=k * PRECISIONS))

    derived = build(
        lambda: pm.CustomDist("y", pm.HalfNormal("k"), dist=exponentiated, signature="()->(n)", observed=np.exp(PAIRS))
    )
    assert bl.solve(derived)["k"].mean() == pytest.approx(bl.solve(build(batched_precision))["k"].mean())


def test_single_precision():
    with pytensor.config.change_flags(floatX="float32"):
        model = build(lambda: pm.Normal("y", pm.Normal("mu", 0.1, 3), pm.HalfNormal("s", 2), observed=[1.1, 2, 0.3]))
        assert bl.check(model, bl.solve(model).draw(random_seed=0))
        assert bl.check(gaussian.example(), random_seed=0)


def test_no_tuning_and_no_number_of_chains():
    assert bl.sample(coin.example(), 10, tune=0, chains=None)["posterior"]["theta"].shape == (4, 10)


@pytest.mark.parametrize("family", FAMILIES)
def test_logp_is_the_models(family):
    model = FAMILIES[family]()
    tree = bl.sample(model, 3, chains=2, random_seed=0, var_names=list(bl.solve(model)))
    logp = model.compile_logp(mode=Mode("py", None))
    for draw in range(3):
        values = {name: x.values[1, draw] for name, x in tree["posterior"].items()}
        point = pm.initial_point.make_initial_point_fn(model=model, overrides=values)(0)
        assert tree["sample_stats"]["logp"][1, draw].item() == pytest.approx(logp(point), abs=1e-6)
    assert pickle.loads(pickle.dumps(tree)).equals(tree.copy(deep=True))


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_missing_values_are_drawn_for_pymcs_log_likelihood():
    model = build(lambda: pm.Normal("y", pm.Normal("mu"), 2, observed=[1, np.nan, 3]))
    tree = bl.sample(model, random_seed=0)
    noise = (tree["posterior"]["y_unobserved"] - tree["posterior"]["mu"]).values.ravel()
    assert stats.kstest(noise, stats.norm(0, 2).cdf).pvalue > 1e-3
    pm.compute_log_likelihood(tree, model=model, progressbar=False, compile_kwargs={"mode": "FAST_COMPILE"})
    expected = stats.norm.logpdf([1, 3], tree["posterior"]["mu"].values[..., None], 2)
    np.testing.assert_allclose(tree["log_likelihood"]["y_observed"], expected)


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning")
def test_so_are_those_that_depend_on_no_unknown():
    model = build(lambda: (pm.Beta("p", 1, 1), pm.Normal("y", observed=[1, np.nan])))
    assert (
        stats.kstest(bl.sample(model, random_seed=0)["posterior"]["y_unobserved"].values.ravel(), "norm").pvalue > 1e-3
    )


def test_a_solution_keeps_the_groups_that_were_asked_for():
    exact = bl.solve(gaussian.model([1, 2, 4, 5], kappa0=1, alpha0=2, beta0=1, by=list("aabb")))
    options = {"log_likelihood": True, "include_transformed": True}
    settings = {"tune": 30, "chains": 2, "compile_kwargs": {"mode": "FAST_COMPILE"}, "nuts": {"max_treedepth": 2}}
    tree = bl.sample(exact, 20, idata_kwargs=options, discard_tuned_samples=False, **settings, **QUIETLY)
    assert "warmup_sample_stats" in tree.children
    np.testing.assert_allclose(np.exp(tree["posterior"]["variance_log__"]), tree["posterior"]["variance"])
    assert tree["warmup_posterior"]["sigma"].sel(group="b").shape == (2, 30)
    mu, sigma = (tree["posterior"][name].values[..., [0, 0, 1, 1]] for name in ("mu", "sigma"))
    np.testing.assert_allclose(tree["log_likelihood"]["y"], stats.norm.logpdf([1, 2, 4, 5], mu, sigma))
    with pytest.raises(ValueError, match="after update"):
        bl.sample(exact.update(y=[1], by=["a"]), idata_kwargs=options)


def test_the_kernel_compiles_where_no_folder_is_writable(monkeypatch):
    monkeypatch.setattr(numba.core.caching.CacheImpl, "_locator_classes", [])
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.cfunc("int64()", cache=True)(lambda: 0)
    assert runpy.run_path(kernel.__file__, run_name=kernel.__name__)["log_density"].address


def test_the_collapsed_sampler_records_what_pymc_does():
    model = build(lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[1, 0, 1]))
    ours, theirs = (bl.sample(model, 20, tune=20, chains=1, progressbar=False, collapse=x) for x in (True, False))
    assert {key: x.dtype for key, x in ours["sample_stats"].items()} == {
        key: x.dtype for key, x in theirs["sample_stats"].items()
    }
    for group in ("posterior", "sample_stats"):
        assert ours[group].attrs.keys() >= theirs[group].attrs.keys()


def test_complex_numbers_are_named_where_pymc_fails_on_them():
    with pm.Model() as model:
        pm.Normal("y", abs(pm.Normal("x") + 1j), 1, observed=[1.0])
    with pytest.raises(ValueError, match="A complex number is computed from an unknown"):
        bl.sample(model)
