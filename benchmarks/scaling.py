"""Times every public call on every family, at one size and at ten times that size.

    python benchmarks/scaling.py [FAMILY ...]

A ratio well above 10 means that some call grows faster than its job.
"""

import sys
import time
import warnings

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
from measure import duration

import bayes_lecture as bl
from bayes_lecture.models import coin, dice, gaussian, gaussian_mean, multivariate_gaussian, uniform, word_counts
from bayes_lecture.solution.solution import posterior_of

SIZES, SIZES_OF_INTEGRALS = (3_000, 30_000), (30, 300)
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
    "robust_groups": written(robust_groups, RNG.standard_normal),
    "logistic_effects": written(logistic_effects, lambda n: RNG.integers(0, 2, n)),
}


def calls(make, size):
    build, rows = make(size)
    inputs = {key: value for key, value in rows.items() if key != "y"}
    yield "model", build
    model = build()
    yield "solve", lambda: bl.solve(model)
    exact = bl.solve(model)
    name = max(exact, key=lambda name: np.prod(posterior_of(exact).problem.shapes[name]))
    yield "summary", exact.summary
    yield "hdi", lambda: exact[name].hdi(0.9)
    yield "rank", lambda: exact.rank(name)
    yield "draw 100", lambda: exact.draw(100, 1, random_seed=0)
    yield "predictive", lambda: exact.predictive("y", **inputs).mean()
    yield "score", lambda: exact.score(**rows)
    yield "loo", exact.loo
    yield "update", lambda: exact.update(**rows)[name]
    yield "explain", lambda: str(exact.explain())
    yield "display", exact._repr_html_
    yield "plot", lambda: plt.close(exact.plot())


def seconds(call):
    start = time.perf_counter()
    try:
        call()
    except (ValueError, bl.NoExactSolution):
        return None
    return time.perf_counter() - start


if __name__ == "__main__":
    matplotlib.use("agg")
    warnings.simplefilter("ignore", bl.UndefinedEstimateWarning)
    for family in sys.argv[1:] or FAMILIES | INTEGRALS:
        sizes = SIZES_OF_INTEGRALS if family in INTEGRALS else SIZES
        make = (FAMILIES | INTEGRALS)[family]
        small, large = ({name: seconds(call) for name, call in calls(make, size)} for size in sizes)
        print(f"{family}, at {sizes[0]:,} and {sizes[1]:,} groups or categories")
        for name in small:
            times = ["refused" if x is None else duration(x) for x in (small[name], large[name])]
            ratio = f"{large[name] / small[name]:.1f}×" if small[name] and large[name] else ""
            print(f"  {name:<12}{times[0]:>10}{times[1]:>10}{ratio:>8}", flush=True)
