"""Three to twenty scalars: `solve` and `summary` beside a warm `pm.sample` and `az.summary`, in CPU time."""

import gc
import statistics
import time
from dataclasses import replace
from functools import partial
from unittest import mock

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pymc as pm
from measure import Measured, Row, against
from scipy import special

import bayes_lecture as bl
from bayes_lecture.checking.own_sampler import own_draws

QUICK = 0.5
SAMPLERS = {"nutpie": "nutpie", "NumPyro": "numpyro"}


def robust_line(rows):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    with pm.Model() as model:
        mean = pm.Normal("intercept", 0, 5) + pm.Normal("slope", 0, 5) * pm.Data("x", x)
        pm.StudentT("y", 3, mu=mean, sigma=pm.HalfCauchy("sigma", 5), observed=1 + 2 * x + rng.standard_t(3, rows))
    return model


def two_student_groups(rows):
    rng = np.random.default_rng(0)
    with pm.Model() as model:
        nu = pm.Exponential("nu", 1 / 29) + 1
        for group, y in (("a", rng.normal(102, 3, rows // 2)), ("b", rng.normal(100, 2, rows // 2))):
            mean, sigma = pm.Normal(f"mean_{group}", 101, 6), pm.Uniform(f"sigma_{group}", 0.1, 10)
            pm.StudentT(group, nu, mu=mean, sigma=sigma, observed=y)
    return model


def covariance(rows):
    y = np.random.default_rng(0).multivariate_normal([1, -2], [[0.5, -0.3], [-0.3, 1]], rows)
    with pm.Model() as model:
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1, shape=2))
        pm.MvNormal("y", pm.Normal("mu", 0, 1.5, shape=2), chol=chol, observed=y)
    return model


def logistic(rows, slopes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, slopes))
    y = rng.binomial(1, special.expit(0.3 + x @ rng.normal(0, 0.5, slopes)))
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 2), pm.Normal("b", 0, 2, shape=slopes)
        pm.Bernoulli("y", logit_p=a + pm.Data("x", x) @ b, observed=y)
    return model


def varying_slopes(rows, groups):
    rng = np.random.default_rng(0)
    group, x = rng.integers(groups, size=rows), rng.integers(2, size=rows)
    y = rng.normal(rng.normal(1.5, 0.4, groups)[group] + rng.normal(-0.6, 0.3, groups)[group] * x, 0.7)
    with pm.Model() as model:
        # Not centred, since NUTS would otherwise stick in the funnel of few groups, and give another answer.
        a, b = (
            pm.Normal(f"mu_{x}", 0, 10) + pm.Exponential(f"sd_{x}", 1) * pm.Normal(f"z_{x}", shape=groups) for x in "ab"
        )
        group, x = pm.Data("group", group), pm.Data("x", x)
        pm.Normal("y", a[group] + b[group] * x, pm.Exponential("sigma", 1), observed=y)
    return model


MODELS = {
    "Robust line, 40 rows": partial(robust_line, 40),
    "Robust line, 3,000 rows": partial(robust_line, 3000),
    "Robust line, 100,000 rows": partial(robust_line, 100_000),
    "Two Student-t groups, 50 rows": partial(two_student_groups, 50),
    "Two Student-t groups, 3,000 rows": partial(two_student_groups, 3000),
    "LKJ covariance, 40 rows": partial(covariance, 40),
    "Logistic, 3,000 rows × 4": partial(logistic, 3000, 3),
    "Logistic, 3,000 rows × 10": partial(logistic, 3000, 9),
    "Logistic, 100,000 rows × 4": partial(logistic, 100_000, 3),
    "Varying slopes, 8 groups": partial(varying_slopes, 64, 8),
    "Varying slopes, 85 groups": partial(varying_slopes, 919, 85),
    "Varying slopes, 1,000 groups": partial(varying_slopes, 20_000, 1000),
}


def once(call):
    # Or else one route pays for collecting what the other has left.
    gc.collect()
    start = time.process_time()
    answer = call()
    return Measured(time.process_time() - start, np.nan, answer)


def sampled(model, sampler, **changes):
    settings = {"chains": 4, "cores": 1, "progressbar": False, "quiet": True, "random_seed": 0}
    return pm.sample(model=model, nuts_sampler=sampler, **settings, **changes)


def by_each_sampler(model, answer):
    """The time to an `answer` from draws, after a short run that fills the compile caches."""
    found = {}
    for name, sampler in ({"`pm.sample`": None} if model.discrete_value_vars else SAMPLERS).items():
        sampled(model, sampler, draws=5, tune=5, compute_convergence_checks=False)
        found[name] = once(lambda sampler=sampler: answer(sampled(model, sampler)))
    return found


def summaries(job, model, target):
    """The means must agree to a quarter of a posterior sd."""
    # The first run loads the compiled loops.
    bl.solve(model).summary()
    ours = once(lambda: bl.solve(model).summary())
    peers = by_each_sampler(model, partial(az.summary, round_to="none"))
    sds = ours.answer["sd"][ours.answer["sd"] > 1e-9]

    def in_sds(found):
        return replace(found, answer=found.answer["mean"][sds.index] / sds)

    return against(job, in_sds(ours), {name: in_sds(x) for name, x in peers.items()}, target, rtol=0, atol=0.25)


def with_their_mean(models, worst, on_average):
    """A row for each model, and then one for the geometric mean. The last two arguments are the targets."""
    rows = []
    for name, make in models.items():
        rows.append(summaries(name, make(), worst))
        yield rows[-1]
    ours, peer = (statistics.geometric_mean(getattr(x, side).seconds for x in rows) for side in ("ours", "peer"))
    yield Row("Geometric mean", Measured(ours, np.nan), "the faster sampler", Measured(peer, np.nan), on_average)


def cubature():
    yield from with_their_mean(MODELS, worst=1, on_average=2)


def afterwards(name, model):
    def solved():
        exact = bl.solve(model)
        exact.summary()
        return exact

    # Loading the compiled loops must not count towards the time that the later calls are allowed.
    solved()
    warm = once(solved)
    exact, allowed = warm.answer, Measured(max(warm.seconds, QUICK), np.nan)
    rows = {data.name: data.get_value()[:100] for data in model.data_vars}
    calls = {"`loo`": exact.loo, "`predictive`": lambda: exact.predictive("y", **rows).interval(0.9)}
    calls |= {"`draw`": exact.draw, "`plot`": exact.plot, "Printing": lambda: (repr(exact), exact._repr_html_())}
    for call_name, call in calls.items():
        yield Row(f"{call_name}; {name}", once(call), f"`solve` and `summary`, or {QUICK} s", allowed, 1)
    plt.close("all")
    # The first call compiles.
    bl.check(exact, random_seed=0)
    sampling = []

    def timed_draws(*arguments):
        sampling.append(once(lambda: own_draws(*arguments)))
        return sampling[-1].answer

    with mock.patch("bayes_lecture.checking.check.own_draws", timed_draws):
        checked = once(lambda: bl.check(exact, random_seed=0))
    yield Row(f"`check`; {name}", checked, "its sampling", Measured(sum(x.seconds for x in sampling), np.nan), 1 / 1.5)


def after_cubature():
    for name in ("Robust line, 40 rows", "Logistic, 3,000 rows × 4", "Varying slopes, 85 groups"):
        yield from afterwards(name, MODELS[name]())


JOBS = (cubature, after_cubature)
