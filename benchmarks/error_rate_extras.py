"""The cross-check beyond its main table: other samplers, a funnel, sampling by itself, calibration and speed."""

import logging
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any
from unittest import mock

import arviz as az
import numpy as np
import pymc as pm
from error_rate_models import as_written, eight_schools, groups, normal_mean, regression

import bayes_lecture as bl
from bayes_lecture.models import coin

X = np.column_stack([np.ones(20), np.linspace(0, 2, 20)])
Y = X @ [1.0, 0.5] + np.random.default_rng(0).normal(size=20)


def print_verdicts(name: str, reports: Iterable[bl.Report]) -> None:
    reports = list(reports)
    example = next((report.reasons[0] for report in reports if not report), "")
    print(f"{name}: {dict(Counter(report.verdict for report in reports))} {example}", flush=True)


def seeds(count: int, rng: np.random.Generator) -> list[int]:
    return rng.integers(2**31, size=count).tolist()


def line() -> pm.Model:
    """The intercept and the slope are correlated at -0.85."""
    with pm.Model() as model:
        pm.Normal("y", X @ pm.Normal("beta", 0, 5, shape=2), 1, observed=Y)
    return model


def by_emcee(seed: int) -> dict[str, np.ndarray]:
    import emcee

    def log_density(beta: np.ndarray) -> np.ndarray:
        return -((beta @ X.T - Y) ** 2).sum(axis=1) / 2 - (beta**2).sum(axis=1) / 50

    sampler = emcee.EnsembleSampler(16, 2, log_density, vectorize=True)
    start = np.random.default_rng(seed).normal(size=(16, 2))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(seed).get_state()), 2300)
    return {"beta": sampler.get_chain(discard=300).swapaxes(0, 1)}


def numpyro_sampler() -> Callable[[int], dict[str, Any]]:
    import jax
    import numpyro
    from numpyro import distributions, infer

    def model() -> None:
        beta = numpyro.sample("beta", distributions.Normal(0, 5).expand([2]))
        numpyro.sample("y", distributions.Normal(X @ beta, 1), obs=Y)

    def run(key: Any) -> dict[str, Any]:
        mcmc = infer.MCMC(infer.NUTS(model), num_warmup=500, num_samples=1000, progress_bar=False)
        mcmc.run(key)
        return mcmc.get_samples()

    chains = jax.jit(jax.vmap(run))
    return lambda seed: chains(jax.random.split(jax.random.PRNGKey(seed), 4))


def samplers(rng: np.random.Generator) -> None:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    model = line()

    def by_pymc(step: Callable[..., Any], draws: int) -> Callable[[int], Any]:
        settings = {"chains": 4, "cores": 1, "progressbar": False, "compute_convergence_checks": False}
        return lambda seed: pm.sample(draws, step=step(model=model), model=model, random_seed=seed, **settings)

    def by_advi(seed: int) -> Any:
        with model:
            return pm.fit(20_000, random_seed=seed, progressbar=False).sample(4000, random_seed=seed)

    for name, sampler, runs in [
        ("emcee, 16 walkers × 2,000", by_emcee, 20),
        ("NumPyro in float32", numpyro_sampler(), 20),
        ("PyMC's NUTS", by_pymc(pm.NUTS, 1000), 1),
        ("Metropolis, 4 × 6,000", by_pymc(pm.Metropolis, 6000), 1),
        ("Slice", by_pymc(pm.Slice, 1000), 1),
        ("ADVI", by_advi, 1),
    ]:
        print_verdicts(name, (bl.check(model, sampler(seed)) for seed in seeds(runs, rng)))


def funnel(rng: np.random.Generator) -> None:
    """The sampler's statistics are withheld, so divergences play no part."""
    model = eight_schools(centred=True)
    exact, sampler = bl.solve(model), as_written(model)
    for draws, target_accept in [(300, 0.8), (1000, 0.8), (5000, 0.8), (1000, 0.95), (5000, 0.95), (5000, 0.99)]:
        trees = (sampler(seed, draws=draws, target_accept=target_accept) for seed in seeds(10, rng))
        name = f"Centred eight schools, 4 × {draws:,}, target_accept {target_accept}"
        print_verdicts(name, (bl.check(exact, tree["posterior"]) for tree in trees))


def by_itself(rng: np.random.Generator) -> None:
    for name, model, unknown in [("Normal", normal_mean(), "mu"), ("Regression", regression(), "variance")]:
        exact = bl.solve(model)

        def biased(*args: Any, exact: bl.Solution = exact, unknown: str = unknown, **kwargs: Any) -> Any:
            tree = bl.sample(*args, cores=1, **kwargs)
            tree["posterior"][unknown] += 0.05 * exact[unknown].std()
            return tree

        with mock.patch("bayes_lecture.checking.check.sample", biased):
            print_verdicts(f"{name}, off by 0.05 sd", (bl.check(exact, random_seed=x) for x in seeds(15, rng)))


def calibration(rng: np.random.Generator) -> None:
    import simuk

    logging.getLogger("pymc").setLevel(logging.ERROR)
    model = coin.example()
    bl.calibrate(model, replications=1)
    ours = seconds(lambda: bl.calibrate(model, replications=200, progressbar=False)) / 200
    with warnings.catch_warnings(action="ignore"):
        settings = {"draws": 1000, "chains": 4, "progressbar": False}
        simuk.SBC(model, num_simulations=1, sample_kwargs=settings, progress_bar=False).run_simulations()
        theirs = seconds(
            simuk.SBC(model, num_simulations=5, sample_kwargs=settings, progress_bar=False).run_simulations
        )
    print(f"One replication of the coin: {ours * 1000:.0f} ms, and {theirs / 5 * 1000:.0f} ms in simuk", flush=True)
    # At the default level, a false alarm is too rare to count.
    reports = (bl.calibrate(model, None, 10, seed, 0.1, progressbar=False) for seed in seeds(50, rng))
    print_verdicts("Calibration over 10 data sets, at a false-alarm rate of 10%", reports)


def speed(rng: np.random.Generator) -> None:
    model = groups(1000)
    draws = bl.solve(model).draw(random_seed=rng)
    ours, theirs = (
        min(seconds(run) for _ in range(2)) for run in (lambda: bl.check(model, draws), lambda: az.summary(draws))
    )
    print(f"1,000 parameters × 4,000 draws: check {ours:.1f} s, az.summary {theirs:.1f} s", flush=True)


def seconds(run: Callable[[], Any]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


EXTRAS = {part.__name__: part for part in (samplers, funnel, by_itself, calibration, speed)}
