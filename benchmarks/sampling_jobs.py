"""NUTS and the check, beside PyMC, NumPyro and ArviZ. Each sampler runs in a process of its own."""

import json
import os
import statistics
import tempfile
from pathlib import Path

import arviz as az
import numpy as np
from measure import Measured, against, in_process, timed

import bayes_lecture as bl
from bayes_lecture import models
from bayes_lecture.models import coin

SCRIPT = Path(__file__).with_name("sampling_models.py")
PEERS = {"pymc": "`pm.sample`", "numpyro": "NumPyro"}


def calls(sampler, job, count, cache):
    """The results of a new process's first `count` calls, and its peak memory. `cache` holds all compiled code."""
    caches = {"PYTENSOR_FLAGS": f"base_compiledir={cache}/pytensor", "NUMBA_CACHE_DIR": f"{cache}/numba"}
    process = in_process(SCRIPT, sampler, job, str(count), env=os.environ | caches)
    return json.loads(process.answer.splitlines()[-1]), process.megabytes


def row(job, runs, pick, target, per_ess=False):
    """The median of the calls that `pick` slices out. Means must agree to a quarter of a posterior sd."""

    def measured(results, megabytes):
        seconds = [x["seconds"] * (1000 / x["ess"] if per_ess else 1) for x in results[pick]]
        return Measured(statistics.median(seconds), megabytes, results[pick][0]["mean"])

    peers = {PEERS[name]: measured(*run) for name, run in runs.items() if name != "ours"}
    return against(job, measured(*runs["ours"]), peers, target, atol=runs["ours"][0][0]["sd"] / 4)


def new_data():
    first, later = slice(1), slice(1, None)
    with tempfile.TemporaryDirectory() as cache:

        def runs(job, count):
            # A call of milliseconds needs more repeats than one of many seconds.
            return {name: calls(name, job, 8 if name == "ours" else count, cache) for name in ("ours", *PEERS)}

        yield row("`sample` again, coin with new data; time per 1,000 ESS", runs("small", 8), later, 15, per_ess=True)
        for job, title, targets in [
            ("groups", "100,000 Bernoulli rows in 20 groups", (10, 200)),
            ("wide", "regression, 100,000 × 10", (5, 100)),
        ]:
            results = runs(job, 2)
            yield row(f"First `sample`; {title}", results, first, targets[0])
            yield row(f"`sample` again; {title}", results, later, targets[1])


def first_samples():
    for name in models.NAMES:
        with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
            for state in ("empty", "warm"):
                results = {"ours": calls("ours", name, 1, ours), "pymc": calls("pymc", name, 1, theirs)}
                yield row(f"First `sample`, {state} compile cache; {name}", results, slice(1), 2)


def check_of_draws():
    rng = np.random.default_rng(0)
    model = coin.model(rng.integers(0, 2, 20_000), by=rng.permutation(np.arange(20_000) % 1000))
    draws = bl.sample(model, random_seed=0, progressbar=False)
    ours = timed(lambda: bl.check(model, draws).table[["sampled_mean", "ess_bulk"]].to_numpy())
    peer = timed(lambda: az.summary(draws)[["mean", "ess_bulk"]].to_numpy(float))
    yield against("`check` of 1,000 parameters × 4,000 draws", ours, {"`az.summary`": peer}, 1, rtol=1e-6)


JOBS = (new_data, first_samples, check_of_draws)
