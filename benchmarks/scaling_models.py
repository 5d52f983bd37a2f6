"""A model of every family and rule. Each is a function from a size to its builder and some new rows."""

import numpy as np
import pymc as pm

from bayes_lecture.models import (
    coin,
    dice,
    gaussian,
    gaussian_mean,
    multivariate_gaussian,
    poisson,
    regression,
    uniform,
    word_counts,
)

ROWS_PER_GROUP = 12
RNG = np.random.default_rng(0)


def grouped(model, draw, **options):
    def make(size):
        by = RNG.permutation(np.arange(size * ROWS_PER_GROUP) % size)
        y = draw(len(by))
        return lambda: model(y, by=by, **options), {"y": y[:size], "by": by[:size]}

    return make


def vocabulary(size):
    y = RNG.poisson(0.3, (20, size))
    return lambda: word_counts.model(y), {"y": y, "trials": y.sum(axis=1)}


def many_faces(size):
    y = RNG.integers(0, size, size * ROWS_PER_GROUP)
    return lambda: dice.model(y, categories=range(size)), {"y": y}


def lines(size):
    by, x = RNG.permutation(np.arange(size * ROWS_PER_GROUP) % size), RNG.standard_normal((size * ROWS_PER_GROUP, 2))
    y = RNG.normal(x.sum(axis=1))
    return lambda: regression.model(x, y, by=by), {"y": y[:size], "x": x[:size], "by": by[:size]}


def written(body, draw):
    def make(size):
        g, x = RNG.permutation(np.arange(size * ROWS_PER_GROUP) % size), RNG.uniform(1, 2, size * ROWS_PER_GROUP)
        y = draw(len(g))

        def model():
            with pm.Model() as model:
                body(size, pm.Data("g", g), pm.Data("x", x), y)
            return model

        return model, {"y": y[:size], "g": g[:size], "x": x[:size]}

    return make


def exposure(size, g, x, y):
    pm.Poisson("y", pm.Gamma("rate", 2, 1, shape=size)[g] * x, observed=y)


def hierarchy(size, g, x, y):
    pm.Normal("y", pm.Normal("a", pm.Flat("mu"), 1, shape=size)[g] + pm.Flat("b") * x, pm.Data("sd", 1.0), observed=y)


def unknown_spread(size, g, x, y):
    a = pm.Normal("a", 0, pm.HalfNormal("tau"), shape=size)
    pm.Normal("y", a[g] + pm.Normal("b") * x, 1, observed=y)


def two_scales(size, g, x, y):
    a = pm.Normal("a", 0, pm.HalfNormal("tau"), shape=size)
    pm.Normal("y", a[g] + pm.Normal("b") * x, pm.HalfNormal("sigma"), observed=y)


def three_scales(size, g, x, y):
    a, b = (pm.Normal(name, 0, pm.HalfNormal(f"sd_{name}"), shape=size) for name in "ab")
    pm.Normal("y", a[g] + b[g] * x, pm.HalfNormal("sigma"), observed=y)


def robust_line(size, g, x, y):
    mean = pm.Normal("a") + pm.Normal("b") * x + pm.Normal("c") * g / size
    pm.StudentT("y", 3, mu=mean, sigma=pm.HalfNormal("sigma"), observed=y)


def ordered_pair(size, g, x, y):
    ends = pm.Normal("ends", shape=2, transform=pm.distributions.transforms.ordered, initval=[0, 1])
    pm.StudentT("y", 3, mu=ends[0] + ends[1] * x * g / size, observed=y)


def robust_groups(size, g, x, y):
    pm.StudentT("y", 3, mu=pm.Normal("a", shape=size)[g] + x, observed=y)


def logistic_effects(size, g, x, y):
    a = pm.Normal("a", 0, pm.HalfNormal("tau"), shape=size)
    pm.Bernoulli("y", logit_p=a[g] + pm.Normal("b") * x, observed=y)


def walk(size, g, x, y):
    level = pm.GaussianRandomWalk("level", sigma=0.1, init_dist=pm.Normal.dist(), shape=size)
    pm.Normal("y", level[g] + pm.Normal("b") * x, 1, observed=y)


def mixture_prior(size, g, x, y):
    rate = pm.Mixture("rate", [0.5, 0.5], [pm.Gamma.dist(2, 1), pm.Gamma.dist(30, 10)], shape=size)
    pm.Poisson("y", rate[g] * x, observed=y)


def labels(size, g, x, y):
    pm.Normal("y", pm.Bernoulli("z", 0.3, shape=size)[g] * x, 1, observed=y)


def switchpoint(size, g, x, y):
    is_early = pm.DiscreteUniform("s", 0, size - 1) >= g
    pm.Poisson("y", pm.math.switch(is_early, pm.Exponential("early"), pm.Exponential("late")) * x, observed=y)


FAMILIES = {
    "coin": grouped(coin.model, lambda n: RNG.integers(0, 2, n)),
    "dice": grouped(dice.model, lambda n: RNG.integers(0, 6, n)),
    "many_faces": many_faces,
    "word_counts": vocabulary,
    "uniform": grouped(uniform.model, RNG.random),
    "gaussian_mean": grouped(gaussian_mean.model, RNG.standard_normal, sigma=1),
    "gaussian": grouped(gaussian.model, RNG.standard_normal),
    "multivariate_gaussian": grouped(multivariate_gaussian.model, lambda n: RNG.standard_normal((n, 2))),
    "regression": lines,
    "poisson": written(exposure, lambda n: RNG.poisson(3, n)),
    "hierarchy": written(hierarchy, RNG.standard_normal),
    "walk": written(walk, RNG.standard_normal),
    "mixture_prior": written(mixture_prior, lambda n: RNG.poisson(3, n)),
    "labels": written(labels, RNG.standard_normal),
    "switchpoint": written(switchpoint, lambda n: RNG.poisson(3, n)),
}
# Each of these evaluates its rows at thousands of nodes, so it starts from fewer groups.
INTEGRALS = {
    "one_scale": written(unknown_spread, RNG.standard_normal),
    "two_scales": written(two_scales, RNG.standard_normal),
    "three_scales": written(three_scales, RNG.standard_normal),
    "pooled_coin": grouped(coin.model, lambda n: RNG.integers(0, 2, n), pooled=True),
    "pooled_poisson": grouped(poisson.model, lambda n: RNG.poisson(3, n), pooled=True),
    "pooled_gaussian": grouped(gaussian.model, RNG.standard_normal, pooled=True),
    "ordered_pair": written(ordered_pair, RNG.standard_normal),
    "robust_line": written(robust_line, RNG.standard_normal),
    "robust_groups": written(robust_groups, RNG.standard_normal),
    "logistic_effects": written(logistic_effects, lambda n: RNG.integers(0, 2, n)),
}
