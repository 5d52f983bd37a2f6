"""Solutions of every form, for the tests of everything that shows one."""

from functools import cache

import numpy as np
import pymc as pm

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts

AWKWARD = ["$5 or $6", "<b>bold</b>", "_hidden", 'it\'s "x" `y` |z|', r"$\frac{$"]


def counts(alpha=3, y=(2, 0, 4)):
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", alpha, 5), observed=list(y))
    return model


def regression():
    x = np.linspace(0, 4, 20)
    with pm.Model() as model:
        sigma = pm.math.sqrt(pm.InverseGamma("variance", 2, 1))
        line = pm.Normal("a", 0, 10 * sigma) + pm.Normal("b", 0, 10 * sigma) * pm.Data("x", x)
        pm.Normal("y", line, sigma, observed=1 + 2 * x + np.random.default_rng(0).normal(size=20))
    return model


def known_mean():
    with pm.Model() as model:
        pm.Normal("y", 1, tau=pm.Gamma("tau", 2, 1), observed=[0.3, 1.9, 1.2])
    return model


def half_normal_scale():
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", 0, 10), pm.HalfNormal("sigma", 2), observed=[4.1, 5.3, 3.8, 6.0, 5.1])
    return model


def scaled_probability():
    with pm.Model() as model:
        pm.Bernoulli("y", pm.Beta("p", 1, 1) / 2, observed=[0, 1, 0, 0])
    return model


def eight_schools():
    with pm.Model() as model:
        theta = pm.Normal("theta", pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5), shape=8)
        pm.Normal("y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    return model


def fair_coin():
    with pm.Model() as model:
        pm.Bernoulli("y", 0.5, observed=[0, 1])
    return model


MODELS = {
    "coin": coin.example,
    "two coins": lambda: coin.model([12, 30], trials=[100, 150], by=["A", "B"]),
    "U-shaped": lambda: coin.model([], 0.5, 0.5),
    "spike at zero": lambda: coin.model([0, 0, 0], 0.001, 1),
    "narrow": lambda: coin.model([4e11], trials=1e12),
    "awkward labels": lambda: coin.model([1, 0, 1, 1, 0], by=AWKWARD),
    "many groups": lambda: coin.model(np.arange(100) % 11, trials=10, by=np.arange(100)),
    "die": dice.example,
    "three categories": lambda: dice.model("AABACABBA"),
    "flat triangle": lambda: dice.model([], categories="ABC"),
    "corners": lambda: dice.model([], 0.001, categories="ABC"),
    "words": word_counts.example,
    "counts": counts,
    "tiny shape": lambda: counts(0.001, [0]),
    "bound": uniform.example,
    "heavy bound": lambda: uniform.model([3.0]),
    "mean": gaussian_mean.example,
    "no data yet": lambda: gaussian_mean.model([], sigma=1),
    "known mean": known_mean,
    "mean and variance": gaussian.example,
    "Cauchy": lambda: gaussian.model([1.0, 2.0]),
    "far from zero": lambda: gaussian.model(1e9 + np.array([-1, 1, -1, 1, 0.5])),
    "improper group": lambda: gaussian.model([5, 1, 2, 4, 3], by=list("abbbb")),
    "bivariate": multivariate_gaussian.example,
    "too few rows": lambda: multivariate_gaussian.model([[1, 2, 3], [2, 1, 0]], kappa0=1, nu0=5, V0=1),
    "improper matrix": lambda: multivariate_gaussian.model([[1, 2]]),
    "regression": regression,
    "quadrature": half_normal_scale,
    "kept rows": scaled_probability,
    "eight schools": eight_schools,
    "no unknowns": fair_coin,
}


@cache
def solved(case):
    return bl.solve(MODELS[case]())
