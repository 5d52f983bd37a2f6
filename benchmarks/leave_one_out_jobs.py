"""`solve` and `loo`, beside `pm.sample`, `pm.compute_log_likelihood` and `az.loo`."""

from functools import partial

import arviz as az
import numpy as np
import pymc as pm
from measure import against, timed

import bayes_lecture as bl


def line(rng):
    x = rng.normal(size=(1000, 5))
    with pm.Model() as model:
        mu = pm.Data("x", x) @ pm.Normal("b", 0, 5, shape=5)
        pm.Normal("y", mu, pm.HalfNormal("sigma", 2), observed=rng.normal(x.sum(axis=1)))
    return model


def groups(rng):
    group = rng.integers(0, 85, 919)
    y = rng.normal(rng.normal(1.5, 0.3, 85)[group], 0.75)
    with pm.Model() as model:
        level = pm.Normal("level", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 1), shape=85)
        pm.Normal("y", level[pm.Data("group", group)], pm.HalfNormal("sigma", 1), observed=y)
    return model


def counts(rng):
    group = rng.integers(0, 20, 1000)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", 2, 0.5, shape=20)[pm.Data("group", group)], observed=rng.poisson(1 + group))
    return model


def by_pymc(model):
    tree = pm.sample(model=model, chains=4, random_seed=0, progressbar=False, compute_convergence_checks=False)
    pm.compute_log_likelihood(tree, model=model, progressbar=False)
    return az.loo(tree, pointwise=True).elpd_i.values


def exactly(model):
    return bl.solve(model).loo().elpd_i.values


def leave_one_out():
    titles = {
        counts: "1,000 counts in 20 groups",
        line: "regression, 1,000 × 5",
        groups: "919 rows in 85 pooled groups",
    }
    for write, title in titles.items():
        model = write(np.random.default_rng(0))
        ours, peer = (timed(partial(route, model), memory=False) for route in (exactly, by_pymc))
        yield against(f"`solve` and `loo`; {title}", ours, {"`pm.sample` and `az.loo`": peer}, 10, atol=0.1)


JOBS = (leave_one_out,)
