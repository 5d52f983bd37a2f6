"""The models on which the cross-check is measured, and the correct samplers that run on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pymc as pm

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform

type Sampler = Callable[[int], Any]
"""From a seed to 4 chains of 1,000 draws."""


def groups(count: int) -> pm.Model:
    wins = np.random.default_rng(0).binomial(20, np.linspace(0.05, 0.95, count))
    return coin.model(wins, trials=20, by=np.arange(count))


def normal_mean() -> pm.Model:
    return gaussian_mean.model([0.3, 1.9, -0.4, 1.1], sigma=1, sigma0=3)


def poisson() -> pm.Model:
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 0.5, 1), observed=[0, 1, 0])
    return model


def heavy_tails() -> pm.Model:
    """The mean is Student-t with 2 degrees of freedom, and the variance has no mean."""
    return gaussian.model([0.4, 1.9, 1.1])


def regression() -> pm.Model:
    """An uncentred covariate correlates the intercept and its slope at about -0.9."""
    rng = np.random.default_rng(0)
    x = np.column_stack([np.ones(30), rng.normal(2, 1, 30), rng.normal(0, 1, 30)])
    with pm.Model() as model:
        sigma = pm.math.sqrt(pm.InverseGamma("variance", 2, 2))
        beta = pm.Normal("beta", 0, 5 * sigma, shape=3)
        pm.Normal("y", x @ beta, sigma, observed=x @ [1, 0.5, -1] + rng.normal(size=30))
    return model


def half_normal_noise() -> pm.Model:
    with pm.Model() as model:
        mu, sigma = pm.Normal("mu", 0, 10), pm.HalfNormal("sigma", 2)
        pm.Normal("y", mu, sigma, observed=[4.1, 5.3, 3.8, 6.0, 5.1])
    return model


def eight_schools(centred: bool = False) -> pm.Model:
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = pm.Normal("theta", mu, tau, shape=8) if centred else mu + tau * pm.Normal("z", shape=8)
        pm.Normal("y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    return model


def collapsed(model: pm.Model) -> Sampler:
    exact = bl.solve(model)
    return lambda seed: bl.sample(exact, random_seed=seed, cores=1, progressbar=False)


def as_written(model: pm.Model) -> Callable[..., Any]:
    """What `pm.sample` runs by default, but compiled only once."""
    compiled = nutpie.compile_pymc_model(model)
    settings = {"chains": 4, "cores": 1, "tune": 400, "progress_bar": False, "save_warmup": False}
    return lambda seed, **changes: nutpie.sample(compiled, seed=seed, **settings | changes)


# Each with its sampler and its number of runs.
CORRECT: dict[str, tuple[Callable[[], pm.Model], Callable[[pm.Model], Sampler], int]] = {
    "Beta": (coin.example, collapsed, 150),
    "Beta, 500 groups": (lambda: groups(500), collapsed, 20),
    "Dirichlet": (dice.example, collapsed, 150),
    "Gamma": (poisson, collapsed, 150),
    "Pareto": (uniform.example, collapsed, 150),
    "Normal-Inverse-Gamma, heavy tails": (heavy_tails, collapsed, 150),
    "Regression": (regression, collapsed, 150),
    "Normal-Wishart": (multivariate_gaussian.example, collapsed, 150),
    "Beta, as written": (coin.example, as_written, 200),
    "Beta, 500 groups, as written": (lambda: groups(500), as_written, 10),
    "Gamma, as written": (poisson, as_written, 200),
    "Normal, as written": (normal_mean, as_written, 150),
    "Heavy tails, as written": (heavy_tails, as_written, 100),
    "Regression, as written": (regression, as_written, 150),
    "HalfNormal noise (quadrature), as written": (half_normal_noise, as_written, 100),
    "Non-centred eight schools (quadrature), as written": (eight_schools, as_written, 100),
}
