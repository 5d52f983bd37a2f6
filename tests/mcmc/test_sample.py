import arviz as az
import numpy as np
import pymc as pm
import pytest
import xarray as xr
from mcmc.family_models import FAMILIES

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian, multivariate_gaussian, uniform


@pytest.mark.parametrize("family", FAMILIES)
def test_draws_pass_the_check(family):
    model = FAMILIES[family]()
    bl.testing.assert_matches_exact(model, bl.sample(model, random_seed=0, cores=1))


def test_the_uniforms_cliff_causes_no_divergence():
    for seed in range(5):
        assert not bl.sample(uniform.example(), random_seed=seed)["sample_stats"]["diverging"].any()


def test_no_chain_sticks_in_a_symmetric_vague_beta():
    with pm.Model():
        pm.Beta("theta", 0.001, 0.001)
        exact = bl.solve()
    for seed in range(10):
        heads = bl.sample(exact, random_seed=seed)["posterior"]["theta"].mean("draw")
        np.testing.assert_allclose(heads, 0.5, atol=0.2)


def test_a_seed_fixes_the_draws_on_any_number_of_cores():
    one, two, other = (
        bl.sample(gaussian.example(), 50, random_seed=seed, cores=cores)["posterior"].to_dataset()
        for seed, cores in [(1, 1), (1, 2), (2, 1)]
    )
    assert one.equals(two)
    assert not one.equals(other)
    assert len(np.unique(one["mu"][:, 0])) == 4


def test_takes_pymcs_arguments_and_the_enclosing_model():
    with gaussian.example():
        tree = bl.sample(
            draws=30,
            tune=100,
            chains=2,
            cores=1,
            random_seed=np.random.default_rng(0),
            progressbar=False,
            target_accept=0.95,
            var_names=["sigma"],
        )
    assert list(tree["posterior"].data_vars) == ["sigma"]
    assert tree["posterior"]["sigma"].shape == tree["sample_stats"]["diverging"].shape == (2, 30)
    assert tree["posterior"].attrs["tuning_steps"] == 100


def test_results_survive_netcdf_and_arviz(tmp_path):
    model = multivariate_gaussian.example()
    tree = bl.sample(model, random_seed=0)
    tree.to_netcdf(tmp_path / "draws.nc", engine="h5netcdf")
    loaded = xr.load_datatree(tmp_path / "draws.nc")
    assert loaded.equals(tree)
    assert len(az.summary(loaded)) == 2 + 4 + 4


def test_samples_all_that_a_solution_has_seen():
    exact = bl.solve(coin.example()).update(y=np.ones(40))
    tree = bl.sample(exact, random_seed=0)
    assert bl.check(exact, tree)
    assert bl.check(coin.example(), tree).verdict == "fail"


def test_without_collapsing_the_uniform_starts_above_its_data_and_the_model_is_unchanged():
    model = uniform.example()
    before = dict(model.named_vars), dict(model.rvs_to_transforms), dict(model.rvs_to_initial_values)
    tree = bl.sample(model, 200, chains=2, cores=1, random_seed=0, progressbar=False, collapse=False)
    assert "collapsed" not in tree["posterior"].attrs
    assert tree["posterior"]["theta"].min() >= 8.6
    bl.check(model, random_seed=0)
    bl.calibrate(model, lambda copy, seed: bl.solve(copy).draw(100, random_seed=seed), 2, random_seed=0)
    assert (dict(model.named_vars), dict(model.rvs_to_transforms), dict(model.rvs_to_initial_values)) == before
    assert bl.solve(model)["theta"].m == 8.6


@pytest.mark.slow
def test_samples_an_updated_solution_by_quadrature():
    """One variable has statistics and one keeps its rows, so both ways into the rebuilt model are taken."""
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 10), pm.HalfNormal("sigma", 2)
        pm.Normal("y", mu, sigma, observed=[4.1, 5.3, 3.8])
        pm.Laplace("z", 0, sigma * pm.Data("x", [1.0, 2.0]), observed=[0.3, -2.0])
    exact = bl.solve(model).update(y=[6.0, 9.1, 7.7, 8.0], z=[4.0, 1.0, -9.0], x=[1.0, 0.5, 2.0])
    tree = bl.sample(exact, cores=1, random_seed=0, progressbar=False)
    bl.testing.assert_matches_exact(exact, tree)
    assert bl.check(model, tree).verdict == "fail"


@pytest.mark.parametrize("collapse", [True, False])
@pytest.mark.parametrize(
    "body",
    [
        lambda: pm.Bernoulli("y", pm.Beta("p", -1, 1), observed=[1]),
        lambda: pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[2]),
        lambda: pm.Binomial("y", 5, pm.Beta("p", 1, 1), observed=[9]),
        lambda: pm.Normal("y", pm.Normal("p"), observed=[np.inf]),
        lambda: pm.Normal("y", pm.Flat("p"), pm.HalfFlat("s"), observed=[1.0]),
        lambda: pm.Weibull("y", 2, pm.HalfNormal("p", shape=3), observed=[1, -1, 2]),
        lambda: pm.Potential("y", pm.math.log(-pm.HalfNormal("p", shape=3))),
        lambda: pm.Normal("y", observed=[1.0]),
    ],
)
def test_an_invalid_model_is_refused_before_nutpie_starts(body, collapse):
    with pm.Model():
        body()
        with pytest.raises(ValueError, match=r"\b[yps]\b|no unknowns"):
            bl.sample(collapse=collapse)


def test_a_density_that_is_all_rounding_is_refused():
    with pm.Model():
        pm.Poisson("y", pm.Gamma("rate", 1, 1), observed=[10**15])
        with pytest.raises(ValueError, match="too large for floating point"):
            bl.sample()


@pytest.mark.parametrize(
    "argument", [{"draws": 0}, {"chains": 1.5}, {"tune": -1}, {"target_accept": 1.5}, {"cores": 0}]
)
def test_bad_arguments_are_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        bl.sample(coin.example(), **argument)
