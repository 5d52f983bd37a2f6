"""Later rows give the same posterior by `as_prior`, by `update` and in the model built on all the rows.

The later rows' evidence under `as_prior` must be their `score`, which any lost correlation would change.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.traversal import ancestors

import bayes_lecture as bl

from . import Outcome
from .draws_predictions import OF_GROUPS, hierarchy

LEAST_SOLVED = 1.0
COORDS = {"group": ["C", "A", "B"], "term": ["one", "x"], "other": ["one", "x"]}


# Each family is its priors, and its likelihood at given unknowns v, groups g and a matrix x of ones and a covariate.
def beta(rng):
    pm.Beta("p", *rng.uniform(0.5, 3, 2), dims="group")
    return lambda v, g, x: partial(pm.Binomial, n=9, p=v["p"][g]), lambda n: rng.integers(0, 10, n)


def dirichlet(rng):
    pm.Dirichlet("p", rng.uniform(0.5, 3, 2), dims=("group", "term"))
    return lambda v, g, x: partial(pm.Categorical, p=v["p"][g]), lambda n: rng.integers(0, 2, n)


def gamma(rng):
    pm.Gamma("rate", 2, 1, dims="group") if rng.random() < 0.5 else pm.HalfFlat("rate", dims="group")
    return lambda v, g, x: partial(pm.Poisson, mu=v["rate"][g] * np.exp(x[:, 1])), lambda n: rng.poisson(3, n)


def pareto(rng):
    pm.Pareto("top", 2, 1, dims="group")
    return lambda v, g, x: partial(pm.Uniform, lower=0, upper=v["top"][g]), lambda n: rng.uniform(0, 3, n)


def gaussian(mean, sigma, rng):
    return lambda v, g, x: partial(pm.Normal, mu=mean(v, g, x), sigma=sigma(v, g)), lambda n: rng.normal(2, 3, n)


def hierarchy_with_known_scales(rng):
    pm.Normal("level", pm.Normal("mu", 0, 5), 2, dims="group")
    pm.Normal("slope", 0, 1)
    return gaussian(lambda v, g, x: v["level"][g] + v["slope"] * x[:, 1], lambda v, g: 1.5, rng)


def normal_inverse_gamma(rng):
    sd = pm.InverseGamma("variance", 2, 1) ** 0.5
    pm.Normal("a", 0, 3 * sd, dims="group")
    pm.Normal("b", 1, 2 * sd, dims="term")
    return gaussian(lambda v, g, x: v["a"][g] + x @ v["b"], lambda v, g: v["variance"] ** 0.5, rng)


def line_for_each_group(rng):
    sd = pm.Gamma("tau", 2, 1, dims="group") ** -0.5
    if rng.random() < 0.5:
        pm.Normal("b", 0, 3 * sd[:, None], dims=("group", "term"))
        return gaussian(lambda v, g, x: (v["b"][g] * x).sum(axis=1), lambda v, g: v["tau"][g] ** -0.5, rng)
    pm.Normal("b", 0, 3 * sd, dims=("term", "group"))
    return gaussian(lambda v, g, x: (v["b"].T[g] * x).sum(axis=1), lambda v, g: v["tau"][g] ** -0.5, rng)


def flat_line(rng):
    pm.Flat("a"), pm.Flat("b")
    is_log = rng.random() < 0.5
    pm.Flat("s") if is_log else pm.HalfFlat("s")
    return gaussian(lambda v, g, x: v["a"] + v["b"] * x[:, 1], lambda v, g: np.exp(v["s"]) if is_log else v["s"], rng)


def structured(rng):
    pm.ZeroSumNormal("effect", 2, dims="group")
    pm.GaussianRandomWalk("walk", sigma=1, init_dist=pm.Normal.dist(0, 3), dims=("term", "group"))
    return gaussian(lambda v, g, x: v["effect"][g] + (v["walk"].T[g] * x).sum(axis=1), lambda v, g: 2.0, rng)


def wishart(rng):
    groups = ("group",) * (rng.random() < 0.5)
    precision = pm.Wishart("precision", pt.as_tensor(3.5), np.eye(2), dims=(*groups, "term", "other"))
    pm.MvNormal("mu", np.zeros(2), pt.linalg.inv(precision) / 0.5, dims=(*groups, "term"))

    def likelihood(v, g, x):
        mu, cov = v["mu"], pt.linalg.inv(v["precision"])
        return partial(pm.MvNormal, mu=mu[g] if groups else mu, cov=cov[g] if groups else cov)

    return likelihood, lambda n: rng.normal(1, 2, (n, 2))


def finite(rng):
    pm.DiscreteUniform("k", lowest := int(rng.choice([0, 2])), lowest + 4)
    return lambda v, g, x: partial(pm.Poisson, mu=v["k"] + 1.5), lambda n: rng.poisson(4, n)


def mixture_prior(rng):
    pm.Mixture("p", [0.3, 0.7], [pm.Beta.dist(20, 20), pm.Beta.dist(1, 2)])
    return lambda v, g, x: partial(pm.Bernoulli, p=v["p"]), lambda n: rng.integers(0, 2, n)


FAMILIES = [
    *(beta, dirichlet, gamma, pareto, hierarchy_with_known_scales, normal_inverse_gamma),
    *(line_for_each_group, flat_line, structured, wishart, finite, mixture_prior),
]
CASES = [*FAMILIES * 4, "known prior", "learned prior", "sampled"]


def examine(seed):
    rng, case = np.random.default_rng([12, seed]), CASES[seed % len(CASES)]
    with warnings.catch_warnings(action="ignore"):
        if case in FAMILIES:
            require_same(*by_prior_and_by_update(case, rng))
        elif case == "sampled":
            require_sampled(FAMILIES[seed // len(CASES) % len(FAMILIES)], rng)
        else:
            require_same(*with_an_unseen_group(str(rng.choice(list(OF_GROUPS))), case == "learned prior", rng))
    return Outcome.SOLVED


def by_prior_and_by_update(family, rng):
    """Two solutions of all the rows, and the later rows' log density by each route."""
    before, model, rows = with_later_rows(family, rng)
    after = bl.solve(model)
    return after, before.update(**rows), after.log_evidence, before.score(**rows)


def require_sampled(family, rng):
    _, model, _ = with_later_rows(family, rng)
    idata = pm.sample(model=model, chains=2, cores=1, target_accept=0.9, random_seed=rng, progressbar=False)
    report = bl.check(model, idata, false_alarm_rate=1e-5)
    assert report.verdict != "fail", report


def with_later_rows(family, rng):
    """The solution of the earlier rows, a model of the later ones that has it as its prior, and those rows."""

    def observe(variables, count):
        rows = {"g": np.arange(count) % 3, "x": np.column_stack([np.ones(count), rng.normal(1, 1, count)])}
        law = likelihood(variables, pm.Data("g", rows["g"]), pm.Data("x", rows["x"]))
        y = law("y", observed=(values := simulate(count)))
        used = {x.name for x in ancestors([y], blockers=variables.values())}
        return {key: x for key, x in rows.items() if key in used} | {"y": values}

    with pm.Model(coords=COORDS) as model:
        likelihood, simulate = family(rng)
        count = int(rng.integers(9, 30))
        # Wisharts can be declared only if their groups are of one size.
        observe(dict(model.named_vars), count - count % 3 if family is wishart else count)
        before = bl.solve()
    with pm.Model() as later:
        rows = observe(before.as_prior(), int(rng.integers(2, 12)))
    return before, later, rows


def with_an_unseen_group(likelihood, is_learned, rng):
    """Rows that are kept whole, in two updates. The second moves the groups of the first."""
    groups = [*np.repeat(list("BDE"), 4), *"CCD", *"AAE"]
    y = OF_GROUPS[likelihood][1](rng.normal(0, 0.6, 5)[pd.Index(list("ABCDE")).get_indexer(groups)], None, rng)
    first = bl.solve(hierarchy(likelihood, list("BDE"), groups[:12], y[:12], is_learned))
    updated = first.update(y=y[12:15], which=groups[12:15]).update(pd.DataFrame({"y": y[15:], "which": groups[15:]}))
    whole = bl.solve(hierarchy(likelihood, list("ABCDE"), groups, y, is_learned))
    return updated, whole, first.score(y=y[12:], which=groups[12:]), whole.log_evidence - first.log_evidence


def require_same(found, right, found_score, right_score):
    error = 2 * (found.error + right.error) + 1e-8
    assert abs(found_score - right_score) <= error, f"the later rows score {found_score}, and not {right_score}"
    for name in right:
        ours, theirs = found[name], right[name]
        assert ours.dims == theirs.dims
        assert all(np.array_equal(ours.coords[dim], theirs.coords[dim]) for dim in ours.dims), f"{name}'s labels differ"
        gaps = np.array([ours.mean() - theirs.mean(), ours.std() - theirs.std()]) / theirs.std()
        assert np.all(np.abs(gaps) <= error), f"the posterior of {name} differs"
