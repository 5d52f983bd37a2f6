"""Series, crossed effects and Gaussian processes, beside `pm.sample`. Each route runs once, in CPU time."""

import numpy as np
import pymc as pm
from cubature_jobs import by_each_sampler, once, summaries
from measure import against

import bayes_lecture as bl


def local_level_model(steps):
    rng = np.random.default_rng(0)
    y = rng.normal(0, 0.5, steps).cumsum() + rng.normal(size=steps)
    with pm.Model() as model:
        level = pm.GaussianRandomWalk(
            "level", sigma=pm.HalfNormal("step"), init_dist=pm.Normal.dist(0, 10), shape=steps
        )
        pm.Normal("y", level, pm.HalfNormal("noise", 2), observed=y)
    return model


def crossed_model(rows, students, items):
    rng = np.random.default_rng(0)
    student, item = rng.integers(students, size=rows), rng.integers(items, size=rows)
    y = 1 + rng.normal(0, 0.7, students)[student] + rng.normal(0, 0.4, items)[item] + rng.normal(size=rows)
    with pm.Model() as model:
        skill = pm.Normal("skill", 0, pm.HalfNormal("of_skill"), shape=students)
        ease = pm.Normal("ease", 0, pm.HalfNormal("of_ease"), shape=items)
        pm.Normal("y", pm.Normal("mu", 0, 5) + skill[student] + ease[item], pm.HalfNormal("noise"), observed=y)
    return model


def gp_model(points):
    x = np.linspace(0, 10, points)
    y = np.random.default_rng(0).normal(2 * np.sin(x), 0.5)
    with pm.Model() as model:
        kernel = pm.HalfCauchy("eta", 5) ** 2 * pm.gp.cov.Matern52(1, pm.Gamma("ell", 2, 1))
        pm.gp.Marginal(cov_func=kernel).marginal_likelihood("y", x[:, None], y, sigma=pm.HalfCauchy("noise", 5))
    return model


def solved(model):
    marginal = bl.solve(model)["level"]
    return np.array([marginal.mean(), marginal.std()])


def from_draws(idata):
    draws = idata.posterior["level"].values
    return np.array([draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))])


def local_level():
    """The means and sds must agree to a quarter of a posterior sd."""
    model = local_level_model(1000)
    # The first run compiles.
    solved(local_level_model(900))
    ours = once(lambda: solved(model))
    job = "Local level, 1,000 steps, two scales; every state"
    yield against(job, ours, by_each_sampler(model, from_draws), 20, atol=ours.answer[1].max() / 4)


def crossed_effects():
    yield summaries("Crossed effects, 300 × 200 on 5,000 rows, three scales", crossed_model(5000, 300, 200), 1)


def gaussian_process():
    yield summaries("Gaussian process, 200 points, three hyperparameters", gp_model(200), 1)


JOBS = (local_level, crossed_effects, gaussian_process)
