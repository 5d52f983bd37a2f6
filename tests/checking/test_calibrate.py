import re

import numpy as np
import pymc as pm
import pytest
from mcmc.family_models import FAMILIES, X, Y, written

import bayes_lecture as bl
from bayes_lecture.models import coin, gaussian, gaussian_mean


def exact_sampler(model, seed):
    """It sees only the model that it is handed, so it passes only if that holds the simulated data."""
    return bl.solve(model).draw(250, random_seed=seed)


def normal_mean():
    return gaussian_mean.model([0.3, 1.9], sigma=1, sigma0=3)


def shifted_by(shift):
    def sampler(model, seed):
        posterior = bl.solve(model)["mu"]
        return {"mu": posterior.rvs((4, 250), seed) + shift(seed) * posterior.std()}

    return sampler


def with_data_and_dims():
    with pm.Model(coords={"row": range(12), "term": ["one", "x"]}) as model:
        beta = pm.Normal("beta", 0, 5, dims="term")
        pm.Normal("y", pm.Data("x", X, dims=("row", "term")) @ beta, 1, observed=pm.Data("seen", Y), dims="row")
    return model


MODELS = {
    "pm.Data and dims": with_data_and_dims,
    "an initval": written(lambda: pm.Normal("y", pm.Normal("mu", initval=1.0), observed=Y)),
    "groups": FAMILIES["Beta by group"],
    "trials": lambda: coin.model([3, 5], trials=[10, 7], by=["a", "b"]),
    "counts in a float pm.Data": written(
        lambda: pm.Poisson("y", pm.Gamma("rate", 5, 1), observed=pm.Data("n", [1.0, 2]))
    ),
    "missing values": written(
        lambda: pm.Normal("y", X @ pm.Normal("beta", shape=2), observed=np.where(Y > 0, Y, np.nan))
    ),
    "missing flips": written(lambda: pm.Bernoulli("y", pm.Beta("p", 2, 2), observed=[1, np.nan, 0, 1])),
    "two observed variables": FAMILIES["small shapes"],
    "Dirichlet by group": FAMILIES["Dirichlet by group"],
    "Normal-Wishart": FAMILIES["Normal-Wishart"],
    "quadrature": written(lambda: pm.Normal("y", pm.Normal("mu"), pm.HalfNormal("sigma"), observed=Y)),
}


@pytest.mark.filterwarnings("ignore::pymc.exceptions.ImputationWarning", "ignore:invalid value encountered in cast")
@pytest.mark.parametrize("name", MODELS)
def test_a_users_correct_sampler_passes(name):
    model = MODELS[name]()
    evidence = bl.solve(model).log_evidence
    report = bl.calibrate(model, exact_sampler, 10, random_seed=0)
    assert report, report.reasons
    assert len(report.table) == 10
    assert bl.solve(model).log_evidence == evidence


def test_the_default_sampler_passes_and_a_seed_repeats_it():
    first, second = (bl.calibrate(gaussian.example(), replications=15, random_seed=0) for _ in range(2))
    assert first
    assert first.table.equals(second.table)


def test_a_sampler_that_ignores_the_new_data_fails():
    draws = exact_sampler(coin.example(), 0)
    assert bl.calibrate(coin.example(), lambda model, seed: draws, 10, random_seed=0).verdict == "fail"


@pytest.mark.parametrize("shift", [0.05, 0.5])
def test_a_steady_shift_is_named_with_its_size(shift):
    report = bl.calibrate(normal_mean(), shifted_by(lambda seed: shift), 40, random_seed=0)
    assert report.verdict == "fail"
    assert float(re.fullmatch(r"mu is ([\d.]+) sd too high\.", report.reasons[0])[1]) == pytest.approx(shift, abs=0.02)


def test_a_shift_that_averages_out_fails():
    report = bl.calibrate(normal_mean(), shifted_by(lambda seed: 0.12 * (-1) ** seed), 40, random_seed=0)
    assert report.verdict == "fail"


def test_one_bad_replication_fails():
    shifts = iter([0] * 7 + [np.nan] + [0] * 12)
    report = bl.calibrate(normal_mean(), shifted_by(lambda seed: next(shifts)), 20, random_seed=0)
    assert report.verdict == "fail"
    assert report.reasons[0].startswith("In replication 7: mu is NaN")


def test_short_runs_are_inconclusive():
    report = bl.calibrate(coin.example(), lambda model, seed: bl.solve(model).draw(5, 4, seed), 10, random_seed=0)
    assert report.verdict == "inconclusive"


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gaussian.model(Y), "needs a proper one"),
        (written(lambda: pm.Exponential("y", pm.Gamma("rate", 0.001, 0.001), observed=[1.0])), "too vague"),
        (written(lambda: pm.Normal("y", pm.Normal("mu"), observed=pm.Data("seen", [1, 2]))), "Give it float64"),
    ],
)
def test_what_cannot_be_simulated_is_refused(make, words):
    with pytest.raises(ValueError, match=words):
        bl.calibrate(make(), exact_sampler, 20, random_seed=0)
