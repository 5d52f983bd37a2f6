"""Predictives at new inputs agree with rows that NumPy simulates from `draw`, and with PyMC's density in `score`.

The cases are truncated, censored and mixed likelihoods, the successes in several trials, a Deterministic at new
inputs, and a group that a hierarchy has not seen. The inputs come as keywords or as a table.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pymc as pm
from scipy import special, stats

import bayes_lecture as bl

from . import Outcome
from .draws_bounds import Judge
from .refusals import Refused, ask

LEAST_SOLVED = 0.9
DRAWS = 40_000
LEVELS = np.array([0.002, 0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95, 0.998])[:, None]
Normal, Poisson = pm.Normal.dist, pm.Poisson.dist


def between(law, lower, upper, rng):
    start = law.cdf(lower - 1e-9)
    return law.ppf(start + rng.random(np.shape(start)) * (law.cdf(upper) - start))


def sometimes(chance, values, otherwise, rng):
    return np.where(rng.random(values.shape) < chance, values, otherwise)


# Each is written for PyMC and for NumPy, with any number m and a number s between 0 and 1.
LIKELIHOODS = {
    "censored Normal": (
        lambda m, s, **y: pm.Censored("y", Normal(m, 2 * s), -0.5, 1.5, **y),
        lambda m, s, rng: rng.normal(m, 2 * s).clip(-0.5, 1.5),
    ),
    "censored Weibull": (
        lambda m, s, **y: pm.Censored("y", pm.Weibull.dist(1 + s, np.exp(m)), upper=2.0, **y),
        lambda m, s, rng: np.minimum(np.exp(m) * rng.weibull(1 + s), 2),
    ),
    "censored Poisson": (
        lambda m, s, **y: pm.Censored("y", Poisson(np.exp(m) + s), lower=1, upper=4, **y),
        lambda m, s, rng: rng.poisson(np.exp(m) + s).clip(1, 4),
    ),
    "truncated Normal": (
        lambda m, s, **y: pm.TruncatedNormal("y", m, 0.5 + s, lower=0, **y),
        lambda m, s, rng: between(stats.norm(m, 0.5 + s), 0, np.inf, rng),
    ),
    "truncated LogNormal": (
        lambda m, s, **y: pm.Truncated("y", pm.LogNormal.dist(m, 0.5 + s), 0.5, 6, **y),
        lambda m, s, rng: between(stats.lognorm(0.5 + s, scale=np.exp(m)), 0.5, 6, rng),
    ),
    "truncated Poisson": (
        lambda m, s, **y: pm.Truncated("y", Poisson(np.exp(m) + s), lower=2, **y),
        lambda m, s, rng: between(stats.poisson(np.exp(m) + s), 2, np.inf, rng).astype(int),
    ),
    "zero-inflated Poisson": (
        lambda m, s, **y: pm.ZeroInflatedPoisson("y", s, np.exp(m), **y),
        lambda m, s, rng: sometimes(s, rng.poisson(np.exp(m)), 0, rng),
    ),
    "zero-inflated Binomial": (
        lambda m, s, **y: pm.ZeroInflatedBinomial("y", s, 8, pm.math.sigmoid(m), **y),
        lambda m, s, rng: sometimes(s, rng.binomial(8, special.expit(m)), 0, rng),
    ),
    "hurdle Poisson": (
        lambda m, s, **y: pm.HurdlePoisson("y", s, np.exp(m), **y),
        lambda m, s, rng: sometimes(s, between(stats.poisson(np.exp(m)), 1, np.inf, rng).astype(int), 0, rng),
    ),
    "hurdle Gamma": (
        lambda m, s, **y: pm.HurdleGamma("y", s, alpha=2, beta=np.exp(-m), **y),
        lambda m, s, rng: sometimes(s, rng.gamma(2, np.exp(m)), 0, rng),
    ),
    "outliers": (
        lambda m, s, **y: pm.Mixture("y", [s, 1 - s], [Normal(m, 0.5), pm.Laplace.dist(0, 3)], **y),
        lambda m, s, rng: sometimes(s, rng.normal(m, 0.5), rng.laplace(0, 3, m.shape), rng),
    ),
    "stacked Normals": (
        lambda m, s, **y: pm.NormalMixture("y", [s, 1 - s], m[:, None] + np.array([0, 4]), [0.5, 1], **y),
        lambda m, s, rng: sometimes(s, rng.normal(m, 0.5), rng.normal(m + 4), rng),
    ),
}
OF_GROUPS = {
    "logistic": (
        lambda m, s, **y: pm.Binomial("y", 6, logit_p=m, **y),
        lambda m, s, rng: rng.binomial(6, special.expit(m)),
    ),
    "Poisson": (
        lambda m, s, **y: pm.Poisson("y", pm.math.log1pexp(m), **y),
        lambda m, s, rng: rng.poisson(np.logaddexp(0, m)),
    ),
    "Student-t": (
        lambda m, s, **y: pm.StudentT("y", 7, mu=m, sigma=1, **y),
        lambda m, s, rng: m + rng.standard_t(7, m.shape),
    ),
}


@dataclass
class Case:
    """`simulate(draws)` gives `name` at the `inputs`, as (draw, row). Only rows as observed have a score."""

    model: pm.Model
    inputs: dict
    simulate: Callable
    name: str = "y"
    more: dict = field(default_factory=dict)


def line(rng, declare, simulate, has_intercept):
    """Two unknowns are left to quadrature, and three to cubature."""
    x, new_x = rng.uniform(-1, 1, 30), np.array([-0.7, 1.5])
    with pm.Model() as model:
        a = pm.Normal("a", 0.5, 0.5) if has_intercept else 0.5
        m = pm.Deterministic("m", a + pm.Normal("b", 0, 0.5) * pm.Data("x", x))
        declare(m, pm.Beta("s", 6, 5), observed=simulate(0.5 + 0.4 * x, np.full(30, 0.6), rng))

    def mean(v):
        return v.get("a", 0.5) + v["b"] * new_x

    return Case(model, {"x": new_x}, lambda v: simulate(mean(v), v["s"] + 0 * new_x, rng)), mean


def compound(rng, likelihood, has_intercept):
    return line(rng, *LIKELIHOODS[likelihood], has_intercept)[0]


def deterministic(rng, has_intercept):
    case, mean = line(
        rng, lambda m, s, **y: pm.Normal("y", m, s, **y), lambda m, s, rng: rng.normal(m, s), has_intercept
    )
    return Case(case.model, case.inputs, mean, "m")


def successes(rng, has_intercept):
    case, mean = line(
        rng,
        lambda m, s, **y: pm.Bernoulli("y", s * pm.math.sigmoid(m), **y),
        lambda m, s, rng: rng.binomial(1, s * special.expit(m)),
        has_intercept,
    )
    return Case(
        case.model, case.inputs, lambda v: rng.binomial(12, v["s"] * special.expit(mean(v))), more={"trials": 12}
    )


def hierarchy(likelihood, labels, group, y, is_learned=True):
    with pm.Model(coords={"group": labels}) as model:
        shared = (pm.Normal("mu", 0, 0.7), pm.Gamma("tau", 8, 20)) if is_learned else (0, 0.8)
        effect = pm.Normal("effect", *shared, dims="group")
        index = pm.Data("which", pd.Index(labels).get_indexer(group))
        OF_GROUPS[likelihood][0](effect[index], None, observed=y)
    return model


def unseen_group(rng, likelihood):
    """The new group sorts first, so every other one moves."""
    labels, simulate = list("BCDE"), OF_GROUPS[likelihood][1]
    group = np.repeat(np.arange(4), 4)
    model = hierarchy(likelihood, labels, np.take(labels, group), simulate(rng.normal(0, 0.6, 4)[group], None, rng))

    def new_rows(v):
        return simulate(np.hstack([v["effect"][:, [1]], rng.normal(v["mu"], v["tau"])]), None, rng)

    return Case(model, {"which": np.array(["C", "A"])}, new_rows)


CASES = [
    *((compound, name, has_intercept) for has_intercept in (False, True) for name in LIKELIHOODS),
    *((kind, has_intercept) for kind in (deterministic, successes) for has_intercept in (False, True)),
    *((unseen_group, name) for name in OF_GROUPS),
]


def examine(seed):
    rng = np.random.default_rng([11, seed])
    kind, *arguments = CASES[seed % len(CASES)]
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        case = kind(rng, *arguments)
        try:
            exact = ask(bl.solve, case.model)
        except Refused:
            return Outcome.REFUSED
        predictive, sample = predicted_and_simulated(case, exact, rng)
        hold_against(predictive, sample)
        if case.name == "y" and not case.more:
            # Censored rows have a probability at their outermost values, and a density within.
            y = np.sort(sample, axis=0)[int(rng.choice([0.05, 0.5, 0.95]) * DRAWS)]
            score = exact.score(y=y[-1:], **{key: x[-1:] for key, x in case.inputs.items()})
            assert abs(predictive.log_density(y)[-1] - score) <= 6 * exact.error + 1e-5, "the density is not PyMC's"
    return Outcome.SOLVED


def predicted_and_simulated(case, exact, rng):
    draws = exact.draw(DRAWS, 1, random_seed=rng, var_names=list(exact)).posterior
    sample = case.simulate({name: draws[name].to_numpy().reshape(DRAWS, -1) for name in exact})
    if rng.random() < 0.5:
        return exact.predictive(case.name, pd.DataFrame(case.inputs), **case.more), sample
    return exact.predictive(case.name, **case.inputs, **case.more), sample


def hold_against(predictive, sample):
    judge, error = Judge(), 2 * predictive.error + 1e-6
    points = predictive.ppf(LEVELS)
    cdf, just_below = predictive.cdf(points), predictive.cdf(points - 1e-7)
    assert np.all((just_below - error <= LEVELS) & (cdf + error >= LEVELS)), "the quantiles do not fit the cdf"
    for what, values in [("the draws", sample), ("its own rvs", predictive.rvs(len(sample), 0))]:
        judge.frequency(f"the cdf against {what}", (values <= points[:, None]).sum(axis=1), len(values), cdf, error)
        judge.frequency(
            f"the atoms against {what}",
            (values == points[:, None]).sum(axis=1),
            len(values),
            cdf - just_below,
            error + 1e-5,
        )
    # These tails are light, so seven standard errors are never passed by chance.
    mean, sd = predictive.mean(), predictive.std()
    for what, values, claimed in [("mean", (sample - mean) / sd, 0), ("variance", ((sample - mean) / sd) ** 2, 1)]:
        leeway = 7 * values.std(axis=0) / np.sqrt(len(sample)) + 2 * error
        assert np.all(np.abs(values.mean(axis=0) - claimed) <= leeway), f"the {what} does not fit the draws"
