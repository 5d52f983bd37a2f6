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

SIZES = (3_000, 30_000)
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
    "quadrature": written(unknown_spread, RNG.standard_normal),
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
    for family in sys.argv[1:] or FAMILIES:
        sizes = [size // 10 for size in SIZES] if family == "quadrature" else SIZES
        small, large = ({name: seconds(call) for name, call in calls(FAMILIES[family], size)} for size in sizes)
        print(f"{family}, at {sizes[0]:,} and {sizes[1]:,} groups or categories")
        for name in small:
            times = ["refused" if x is None else duration(x) for x in (small[name], large[name])]
            ratio = f"{large[name] / small[name]:.1f}×" if small[name] and large[name] else ""
            print(f"  {name:<12}{times[0]:>10}{times[1]:>10}{ratio:>8}", flush=True)
