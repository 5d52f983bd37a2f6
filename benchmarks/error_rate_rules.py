"""Models that need enumeration or cubature, with Gibbs samplers that are quick enough for hundreds of runs.

Each sampler takes a model and a seed, as `calibrate` asks, and shares nothing with the solver.
"""

from collections.abc import Callable

import numpy as np
import pymc as pm

type Draws = dict[str, np.ndarray]
type Gibbs = Callable[[pm.Model, int], Draws]

CHAINS, WARM_UP, DRAWS = 4, 100, 1000
YEARS = np.arange(20)
X = np.column_stack([np.ones(20), np.linspace(-1, 2, 20)])
DEGREES = 5


def changepoint() -> pm.Model:
    counts = np.random.default_rng(0).poisson(np.where(YEARS <= 8, 4, 2))
    with pm.Model() as model:
        rate = pm.Gamma("rate", 6, 2, shape=2)
        pm.Poisson("y", pm.math.switch(pm.DiscreteUniform("last", 0, 18) >= YEARS, rate[0], rate[1]), observed=counts)
    return model


def changepoint_gibbs(model: pm.Model, seed: int) -> Draws:
    rng, y = np.random.default_rng(seed), model.rvs_to_values[model["y"]].eval(mode="FAST_COMPILE")
    # For each place of the change, on either side of it.
    events = np.column_stack([y.cumsum(), y.sum() - y.cumsum()])[:-1]
    years = np.column_stack([YEARS + 1, YEARS[::-1]])[:-1]
    last, steps = rng.integers(len(years), size=CHAINS), []
    for noise in rng.gumbel(size=(WARM_UP + DRAWS, CHAINS, len(years))):
        rate = rng.gamma(6 + events[last], 1 / (2 + years[last]))
        last = (np.log(rate) @ events.T - rate @ years.T + noise).argmax(axis=1)
        steps.append({"rate": rate, "last": last})
    return _stacked(steps)


def robust_line() -> pm.Model:
    y = X @ [1, 0.5] + np.random.default_rng(0).standard_t(DEGREES, len(X))
    with pm.Model() as model:
        sigma = pm.math.sqrt(pm.InverseGamma("variance", 4, 3))
        pm.StudentT("y", DEGREES, mu=X @ pm.Normal("beta", 0, 2, shape=2), sigma=sigma, observed=y)
    return model


def robust_line_gibbs(model: pm.Model, seed: int) -> Draws:
    """A Student-t row is a Normal one with a Gamma weight."""
    rng, y = np.random.default_rng(seed), model.rvs_to_values[model["y"]].eval(mode="FAST_COMPILE")
    weights, variance, steps = np.ones((CHAINS, len(y))), np.ones((CHAINS, 1)), []
    for noise in rng.normal(size=(WARM_UP + DRAWS, CHAINS, 2)):
        weighted = X.T * (weights / variance)[:, None]
        covariance = np.linalg.inv(weighted @ X + np.eye(2) / 4)
        beta = np.matvec(covariance, weighted @ y) + np.matvec(np.linalg.cholesky(covariance), noise)
        squares = (y - beta @ X.T) ** 2
        variance = 1 / rng.gamma(4 + len(y) / 2, 1 / (3 + (weights * squares).sum(axis=1, keepdims=True) / 2))
        weights = rng.gamma((DEGREES + 1) / 2, 2 / (DEGREES + squares / variance))
        steps.append({"beta": beta, "variance": variance[:, 0]})
    return _stacked(steps)


def _stacked(steps: list[Draws]) -> Draws:
    return {name: np.stack([step[name] for step in steps[WARM_UP:]], axis=1) for name in steps[0]}


def shifted(sampler: Gibbs, name: str) -> Gibbs:
    """With the first element of one unknown too high by 0.15 sd."""

    def faulty(model: pm.Model, seed: int) -> Draws:
        draws = sampler(model, seed)
        draws[name][..., 0] += 0.15 * draws[name][..., 0].std()
        return draws

    return faulty


# Each with its sampler, and the unknown that a fault shifts.
RULES: dict[str, tuple[Callable[[], pm.Model], Gibbs, str]] = {
    "Changepoint (enumeration)": (changepoint, changepoint_gibbs, "rate"),
    "Robust line (cubature)": (robust_line, robust_line_gibbs, "beta"),
}
