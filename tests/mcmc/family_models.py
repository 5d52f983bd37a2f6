"""One small model for each form that the collapsed sampler's target can take."""

import numpy as np
import pymc as pm

from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts

RNG = np.random.default_rng(0)
X = np.column_stack([np.ones(12), RNG.normal(2, 1, 12)])
Y = X @ [1.0, -0.5] + RNG.normal(size=12)
PAIRS = RNG.normal(size=(12, 2)) @ [[1.0, 0.6], [0.0, 1.5]] + 3
BY = np.array(list("abb") * 4)


def written(body):
    def make():
        with pm.Model() as model:
            body()
        return model

    return make


@written
def poisson():
    pm.Poisson("y", pm.Gamma("rate", 2, 3) * np.array([1.0, 2.5]), observed=[3, 4])


@written
def small_shapes():
    pm.Poisson("y", pm.Gamma("rate", 0.2, 3), observed=[0, 0])
    pm.Bernoulli("z", pm.Beta("p", 0.3, 0.6), observed=[1])
    pm.Beta("q", 0.4, 0.7)


@written
def log_rate():
    pm.Poisson("y", pm.math.exp(pm.Flat("log_rate")), observed=[3, 4])


@written
def known_mean():
    pm.Normal("y", 1.0, pm.HalfFlat("sigma"), observed=Y)


@written
def line():
    pm.Normal("y", X @ pm.Normal("beta", 0, 5, shape=2), 1, observed=Y)


@written
def normal_gamma_regression():
    tau = pm.Gamma("tau", 2, 3)
    pm.Normal("y", X @ pm.Normal("beta", 0.5, tau=0.1 * tau, shape=2), tau=tau, observed=Y)


@written
def hierarchy():
    pm.Normal("y", pm.Normal("theta", pm.Normal("mu", 1, 5), 2, shape=3), [1, 2, 3], observed=Y[:3])


@written
def wishart_known_mean():
    pm.MvNormal("y", [3, 2.5], tau=pm.Wishart("precision", nu=3, V=[[1, 0.3], [0.3, 2]]), observed=PAIRS)


@written
def chain():
    level = pm.GaussianRandomWalk("level", pm.Normal("drift"), 0.5, init_dist=pm.Normal.dist(), shape=36)
    pm.Normal("y", level + pm.ZeroSumNormal("season", shape=3)[np.arange(36) % 3], 1, observed=np.tile(Y, 3))


FAMILIES = {
    "Beta": coin.example,
    "Beta by group": lambda: coin.model(Y > 0, 2, 5, by=BY),
    "Dirichlet": dice.example,
    "Dirichlet by group": lambda: word_counts.model([[1, 0, 4], [2, 2, 0]], 0.7, by=["a", "b"]),
    "Gamma": poisson,
    "small shapes": small_shapes,
    "log of a Gamma": log_rate,
    "sd": known_mean,
    "Pareto": uniform.example,
    "Pareto by group": lambda: uniform.model(np.abs(Y), by=BY),
    "Normal": gaussian_mean.example,
    "line": line,
    "hierarchy": hierarchy,
    "chain": chain,
    "Normal-Inverse-Gamma": gaussian.example,
    "Jeffreys by group": lambda: gaussian.model(Y, by=BY),
    "Normal-Gamma regression": normal_gamma_regression,
    "Wishart": wishart_known_mean,
    "Normal-Wishart": multivariate_gaussian.example,
    "Jeffreys Wishart by group": lambda: multivariate_gaussian.model(PAIRS, by=BY),
}
