"""The models that are sampled, in PyMC and in NumPyro. Run as a script, it times a process's first `sample`."""

import importlib
import json
import sys
import time
from functools import partial

import numpy as np

CHAINS, DRAWS = 4, 1000


def data(job, seed):
    rng = np.random.default_rng(seed)
    if job == "small":
        return (rng.permutation(np.arange(100) < 55 + seed % 5).astype(int),)
    if job == "groups":
        group = rng.integers(0, 20, 100_000)
        return (rng.random(len(group)) < (group + 1) / 22).astype(int), group
    x = rng.normal(size=(100_000, 10))
    return x @ np.arange(10) + rng.normal(size=len(x)), x


def in_pymc(job, y, *inputs):
    import pymc as pm

    with pm.Model() as model:
        if job == "wide":
            sd = pm.InverseGamma("variance", 2, 2) ** 0.5
            pm.Normal("y", inputs[0] @ pm.Normal("theta", 0, 10 * sd, shape=10), sd, observed=y)
        else:
            theta = pm.Beta("theta", 2, 2, shape=20 if inputs else ())
            pm.Bernoulli("y", theta[inputs[0]] if inputs else theta, observed=y)
    return model


def numpyro_sampler(job):
    """One MCMC object, which keeps its compiled code for new data."""
    import numpyro

    numpyro.set_host_device_count(CHAINS)
    import jax
    from numpyro import distributions as d
    from numpyro.infer import MCMC, NUTS

    def model(y, *inputs):
        if job == "wide":
            sd = numpyro.sample("variance", d.InverseGamma(2, 2)) ** 0.5
            numpyro.sample(
                "y", d.Normal(inputs[0] @ numpyro.sample("theta", d.Normal(0, 10 * sd).expand([10])), sd), obs=y
            )
        else:
            theta = numpyro.sample("theta", d.Beta(2, 2).expand([20] if inputs else []))
            numpyro.sample("y", d.Bernoulli(theta[inputs[0]] if inputs else theta), obs=y)

    mcmc = MCMC(
        NUTS(model), num_warmup=400, num_samples=DRAWS, num_chains=CHAINS, progress_bar=False, jit_model_args=True
    )

    def run(*arrays):
        mcmc.run(jax.random.key(0), *arrays)
        return np.asarray(mcmc.get_samples(group_by_chain=True)["theta"])

    return lambda *arrays: partial(run, *arrays)


def sampler(name, job):
    """A function from data to the call that samples. Imports and writing the model come before that call."""
    if name == "numpyro":
        return numpyro_sampler(job)
    import arviz  # noqa: F401
    import nutpie  # noqa: F401
    import pymc as pm

    import bayes_lecture as bl

    def prepare(*arrays):
        lesson = None if arrays else importlib.import_module(f"bayes_lecture.models.{job}")
        return partial(run, lesson.example() if lesson else in_pymc(job, *arrays))

    def run(model):
        options = {"draws": DRAWS, "chains": CHAINS, "random_seed": 0, "progressbar": False}
        if name == "ours":
            tree = bl.sample(model, **options)
        else:
            # PyMC's own start lies below the largest value, where a uniform has no density.
            start = {"initvals": {"theta": 10.0}} if job == "uniform" else {}
            tree = pm.sample(model=model, compute_convergence_checks=False, quiet=True, **options, **start)
        return tree.posterior["theta" if "theta" in tree.posterior else model.free_RVs[-1].name].values

    return prepare


if __name__ == "__main__":
    name, job, calls = sys.argv[1:]
    prepare, results = sampler(name, job), []
    from arviz_stats.base import array_stats

    for seed in range(int(calls)):
        arrays = data(job, seed) if job in ("small", "groups", "wide") else ()
        run = prepare(*arrays)
        start = time.perf_counter()
        draws = run()
        seconds = time.perf_counter() - start
        ess = float(np.min(array_stats.ess(draws, chain_axis=0, draw_axis=1)))
        results.append(
            {
                "seconds": seconds,
                "ess": ess,
                "mean": draws.mean(axis=(0, 1)).tolist(),
                "sd": float(draws.std(axis=(0, 1)).max()),
            }
        )
    print(json.dumps(results))
