"""Samplers that share nothing with the solver."""

import emcee
import numpy as np
import nutpie
import pymc as pm
import pytest
from mcmc.family_models import X, Y, line

import bayes_lecture as bl


def eight_schools(centred):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, shape=8) if centred else mu + tau * pm.Normal("z", shape=8)
        pm.Normal("y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    return model


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.slow
def test_eight_schools_passes_only_when_it_is_not_centred(centred):
    model = eight_schools(centred)
    exact, compiled = bl.solve(model), nutpie.compile_pymc_model(model)
    for seed, draws, target_accept in [(0, 1000, 0.8), (1, 1000, 0.95), (2, 4000, 0.9)]:
        settings = {"chains": 4, "cores": 1, "progress_bar": False, "target_accept": target_accept}
        tree = nutpie.sample(compiled, draws=draws, seed=seed, **settings)
        assert bl.check(exact, tree["posterior"]).passed != centred


def test_emcees_walkers_pass_as_chains():
    def log_density(beta):
        return -((beta @ X.T - Y) ** 2).sum(axis=1) / 2 - (beta**2).sum(axis=1) / 50

    sampler = emcee.EnsembleSampler(16, 2, log_density, vectorize=True)
    start = np.random.default_rng(0).normal(size=(16, 2))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(0).get_state()), 2300)
    bl.testing.assert_matches_exact(line(), {"beta": sampler.get_chain(discard=300).swapaxes(0, 1)})


def test_the_best_mean_field_approximation_fails_on_a_correlated_regression():
    """It is where ADVI converges: the right means, and each variance given the other coefficient."""
    precision = X.T @ X + np.eye(2) / 25
    mean, sd = np.linalg.solve(precision, X.T @ Y), np.diag(precision) ** -0.5
    report = bl.check(line(), {"beta": np.random.default_rng(0).normal(mean, sd, (1, 4000, 2))})
    assert report.verdict == "fail"
    assert "as wide as it should be" in report.reasons[0]
