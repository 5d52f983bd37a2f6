"""Studies in plain PyMC. `rng` gives the facts, and so is drawn from alike in every wording."""

import numpy as np
import pymc as pm

from .invariance_study import Quantity, Study


def _declare(wording, *declarations):
    """Makes variables that do not depend on each other, in any order."""
    made = {i: declarations[i]() for i in wording.order(len(declarations))}
    return [made[i] for i in range(len(declarations))]


class Arms:
    """Groups along a dimension whose labels come in any order."""

    def __init__(self, wording, count):
        self.dim, self.labels, self.order = wording.name("arm"), wording.labels(count), wording.order(count)
        self.coords = {self.dim: [self.labels[i] for i in self.order]}

    def positions(self, arms):
        return np.argsort(self.order)[arms]


def rates(rng, wording):
    """The exposure is in any unit of time."""
    count, unit = rng.integers(2, 5), wording.unit()
    arms, rows = Arms(wording, count), wording.order(12)
    arm, exposure = rng.integers(count, size=12)[rows], unit * rng.uniform(0.5, 5, 12)[rows]
    shape, y = rng.uniform(1, 5, count)[arms.order], rng.poisson(3, 12)[rows]
    name, observed, index, time = map(wording.name, ["rate", "y", "which", "time"])
    with pm.Model(coords=arms.coords) as model:
        rate = pm.Gamma(name, shape, unit, dims=arms.dim)
        pm.Poisson(observed, rate[pm.Data(index, arms.positions(arm))] * pm.Data(time, exposure), observed=y)
    with pm.Model() as rival:
        pm.Poisson(observed, pm.Exponential(name, unit) * exposure, observed=y)
    # Numbers under the index's name could be positions, so such labels go under the dimension's.
    keyword = index if isinstance(arms.labels[0], str) else arms.dim
    rate, new_row = Quantity(name, 1 / unit), {"new_inputs": {keyword: arms.labels[0], time: unit}, "new_value": 2}
    return Study(model, [rate], {arms.dim: arms.labels}, rate, rival, observed=observed, **new_row)


def ties(rng, wording):
    """A Deterministic in which arms tie with some probability, and arms that may be alike."""
    count = rng.integers(2, 4)
    arms, wins = Arms(wording, count), rng.integers(1, 4, count)
    floor, unit = rng.uniform(0.2, 0.5), wording.unit()
    gain = [lambda p: pm.math.maximum(p - floor, 0), lambda p: p > floor, lambda p: pm.math.floor(4 * p)][
        rng.integers(3)
    ]
    name, ranked = wording.name("p"), wording.name("gain")
    with pm.Model(coords=arms.coords) as model:
        p = pm.Beta(name, 1, 1, dims=arms.dim)
        pm.Deterministic(ranked, unit * gain(p), dims=arms.dim)
        pm.Binomial(wording.name("y"), 10, p, observed=wins[arms.order])
    return Study(model, [Quantity(name)], {arms.dim: arms.labels}, Quantity(ranked, unit))


def regression(rng, wording, noise="conjugate"):
    """x and y each have a unit, and y has an origin."""
    unit, x_unit, rows = wording.unit(), wording.unit(), wording.order(10)
    origin, x = wording.origin(unit), rng.normal(rng.normal(), 1, 10)
    x, y = x_unit * x[rows], origin + unit * rng.normal(x)[rows]
    is_flat = rng.random() < 0.3
    a, b, spread, observed, predictor = map(wording.name, ["a", "b", "spread", "y", "x"])

    def coefficient(name, mean, sd):
        return lambda: pm.Flat(name) if is_flat else pm.Normal(name, mean, sd)

    with pm.Model() as model:
        if noise == "conjugate":
            sigma = width = pm.math.sqrt(pm.InverseGamma(spread, 3, 2 * unit**2))
        else:
            sigma, width = pm.HalfNormal(spread, 2 * unit), unit
        intercept, slope = _declare(wording, coefficient(a, origin, 3 * width), coefficient(b, 0, 2 * width / x_unit))
        pm.Normal(observed, intercept + slope * pm.Data(predictor, x), sigma, observed=y)
    quantities = [Quantity(a, unit, origin), Quantity(b, unit / x_unit)]
    quantities.append(Quantity(spread, unit**2 if noise == "conjugate" else unit))
    new_row = {"new_inputs": {predictor: x_unit}, "new_value": origin + unit, "new_log_jacobian": np.log(unit)}
    return Study(model, quantities, observed=observed, log_jacobian=10 * np.log(unit), **new_row)


def shared_mean(rng, wording):
    """Arms that depend on each other."""
    count, unit = rng.integers(2, 5), wording.unit()
    arms, origin = Arms(wording, count), wording.origin(unit)
    y, errors = origin + unit * rng.normal(size=count), unit * rng.uniform(0.5, 2, count)
    top, name = wording.name("mu"), wording.name("theta")
    with pm.Model(coords=arms.coords) as model:
        theta = pm.Normal(name, pm.Normal(top, origin, 5 * unit), unit, dims=arms.dim)
        pm.Normal(wording.name("y"), theta, errors[arms.order], observed=y[arms.order])
    theta, mu = Quantity(name, unit, origin), Quantity(top, unit, origin)
    return Study(model, [theta, mu], {arms.dim: arms.labels}, theta, log_jacobian=count * np.log(unit))


def lifetimes(rng, wording):
    """Two families for the same times."""
    unit, rows = wording.unit(), wording.order(8)
    y = unit * rng.gamma(2, 1, 8)[rows]
    name, observed = wording.name("rate"), wording.name("y")
    with pm.Model() as model:
        pm.Exponential(observed, pm.Gamma(name, 2, unit), observed=y)
    with pm.Model() as rival:
        pm.LogNormal(observed, pm.Normal(name, np.log(unit), 1), 0.7, observed=y[wording.order(8)])
    new_row = {"new_inputs": {}, "new_value": unit, "new_log_jacobian": np.log(unit)}
    quantities = [Quantity(name, 1 / unit)]
    return Study(model, quantities, rival=rival, observed=observed, log_jacobian=8 * np.log(unit), **new_row)


def regression_by_quadrature(rng, wording):
    return regression(rng, wording, noise="half-normal")


def robust(rng, wording):
    unit, rows = wording.unit(), wording.order(8)
    origin, name = wording.origin(unit), wording.name("mu")
    y = origin + unit * rng.standard_t(2, 8)[rows]
    with pm.Model() as model:
        pm.StudentT(wording.name("y"), 4, mu=pm.Normal(name, origin, 5 * unit), sigma=unit, observed=y)
    return Study(model, [Quantity(name, unit, origin)], log_jacobian=8 * np.log(unit))


def censored(rng, wording):
    """A row at the limit has a probability, and no unit. A rival with another limit gives that row a density."""
    unit, rows = wording.unit(), wording.order(8)
    origin, name, observed = wording.origin(unit), wording.name("mu"), wording.name("y")
    plain = np.minimum(np.r_[0, 1, rng.normal(size=6)], 1)[rows]
    same_limit = rng.random() < 0.5

    def model(sigma, limit):
        with pm.Model() as written:
            latent = pm.Normal.dist(pm.Normal(name, origin, 3 * unit), sigma)
            pm.Censored(observed, latent, None, origin + unit * limit, observed=origin + unit * plain)
        return written

    rival = {"rival": model(2 * unit, 1 if same_limit else 5), "rival_is_comparable": same_limit}
    log_jacobian = np.sum(plain < 1) * np.log(unit)
    return Study(model(unit, 1), [Quantity(name, unit, origin)], log_jacobian=log_jacobian, **rival)


CLOSED_FORMS = [rates, ties, regression, shared_mean, lifetimes]
QUADRATURES = [regression_by_quadrature, robust, censored]
