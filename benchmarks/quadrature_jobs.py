"""Enumeration, and one or two scalars: `solve` and `summary` beside `pm.sample` and `az.summary`, in CPU time."""

from functools import partial

import numpy as np
import pymc as pm
from cubature_jobs import afterwards, logistic, with_their_mean


def line(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    with pm.Model() as model:
        mean = pm.Normal("intercept", 0, 20) + pm.Normal("slope", 0, 20) * x
        pm.Normal("y", mean, pm.HalfCauchy("sigma", 10), observed=rng.normal(1 + 2 * x, 0.5))
    return model


def eight_schools():
    with pm.Model() as model:
        theta = pm.Normal("mu", 0, 5) + pm.HalfCauchy("tau", 5) * pm.Normal("z", shape=8)
        pm.Normal("y", theta, [15, 10, 16, 11, 9, 11, 10, 18], observed=[28, 8, -3, 7, -1, 1, 18, 12])
    return model


def varying_intercepts(rows, groups):
    rng = np.random.default_rng(0)
    group, x = rng.integers(groups, size=rows), rng.integers(2, size=rows)
    y = rng.normal(rng.normal(1.5, 0.5, groups)[group] - 0.7 * x, 0.7)
    with pm.Model() as model:
        a = pm.Normal("a", pm.Normal("mu", 0, 10), pm.Exponential("tau", 1), shape=groups)
        group, x = pm.Data("group", group), pm.Data("x", x)
        pm.Normal("y", a[group] + pm.Normal("b", 0, 10) * x, pm.Exponential("sigma", 1), observed=y)
    return model


def pooled_rates(groups):
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        mean, strength = pm.Uniform("mean", 0, 1), pm.LogNormal("strength", 3, 1)
        rate = pm.Beta("rate", mean * strength, (1 - mean) * strength, shape=groups)
        pm.Binomial("y", 45, rate, observed=rng.binomial(45, rng.beta(8, 22, groups)))
    return model


def pooled_rates_with_derived(groups):
    """Its Deterministics read both integrated scalars at once."""
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        alpha, beta = pm.HalfNormal("alpha", 10), pm.HalfNormal("beta", 10)
        pm.Deterministic("log_odds", pm.math.log(alpha / beta))
        pm.Deterministic("log_strength", pm.math.log(alpha + beta))
        rate = pm.Beta("rate", alpha, beta, shape=groups)
        pm.Binomial("y", 30, rate, observed=rng.binomial(30, rng.beta(2, 12, groups)))
    return model


def pooled_rates_with_heavy_tail(groups):
    """Its strength has a Pareto prior and no variance, and its density has no highest point."""
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        mean, strength = pm.Uniform("mean", 0, 1), pm.math.exp(pm.Exponential("log_strength", 1.5))
        pm.Deterministic("strength", strength)
        rate = pm.Beta("rate", mean * strength, (1 - mean) * strength, shape=groups)
        pm.Binomial("y", 45, rate, observed=rng.binomial(45, rng.beta(8, 22, groups)))
    return model


def switchpoint(length):
    years = np.arange(length)
    counts = np.random.default_rng(0).poisson(np.where(years < length // 3, 3, 1))
    with pm.Model() as model:
        is_early = pm.DiscreteUniform("switchpoint", 0, length - 1) >= years
        rate = pm.math.switch(is_early, pm.Exponential("early", 1), pm.Exponential("late", 1))
        pm.Poisson("y", rate, observed=counts)
    return model


MODELS = {
    "Switchpoint, 111 rows": partial(switchpoint, 111),
    "Line, 40 rows": partial(line, 40),
    "Line, 100,000 rows": partial(line, 100_000),
    "Eight schools": eight_schools,
    "Varying intercepts, 8 groups": partial(varying_intercepts, 64, 8),
    "Varying intercepts, 85 groups": partial(varying_intercepts, 919, 85),
    "Varying intercepts, 1,000 groups": partial(varying_intercepts, 20_000, 1000),
    "Beta hierarchy, 18 groups": partial(pooled_rates, 18),
    "Beta hierarchy, 1,000 groups": partial(pooled_rates, 1000),
    "Beta hierarchy, 20 groups, with two Deterministics": partial(pooled_rates_with_derived, 20),
    "Beta hierarchy, 18 groups, with a heavy tail": partial(pooled_rates_with_heavy_tail, 18),
    "Logistic, 60 rows × 2": partial(logistic, 60, 1),
    "Logistic, 3,000 rows × 2": partial(logistic, 3000, 1),
    "Logistic, 100,000 rows × 2": partial(logistic, 100_000, 1),
}


def quadrature():
    yield from with_their_mean(MODELS, worst=3, on_average=20)


def after_quadrature():
    for name in ("Varying intercepts, 85 groups", "Beta hierarchy, 18 groups", "Logistic, 3,000 rows × 2"):
        yield from afterwards(name, MODELS[name]())


JOBS = (quadrature, after_quadrature)
