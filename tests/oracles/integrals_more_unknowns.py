"""Kinds of model with two or three unknowns. Each function writes one into the current `pm.Model`."""

from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special

from .integrals_grid import Axis
from .integrals_one_unknown import times_and_unknown


def gaussian(case):
    centre = case.origin()
    y = centre + case.noise(case.count(6, 15))
    y[0] += case.pick(0, case.unit * case.size(3, 30))
    mu = case.real("mu", y.mean(), y.std(), case.pick("Normal", "Normal", "Flat"))
    pm.Normal("y", mu, case.positive("sigma", y.std(), case.pick(None, "HalfCauchy")), observed=y)


def learned_prior(case):
    rate = 1 / case.unit
    case.axes["rate"] = Axis(rate, rate, lower=0)
    strength = case.size(2, 20)
    unknown = pm.Gamma("rate", strength, strength / case.positive("typical", rate, case.pick("Gamma", "LogNormal")))
    exposure = case.size(1, 1000) * np.ones(3)
    pm.Poisson("y", unknown * (case.unit * exposure), observed=case.rng.poisson(exposure))


def conflicting_regression(case):
    """The prior's slope with a wide noise, or the data's slope with a narrow one."""
    x = case.rng.uniform(40, 100, 5) * case.rng.choice([-1, 1], 5) / case.unit
    slope, strength = case.unit * case.rng.uniform(4, 9), case.rng.uniform(60, 120)
    case.axes = {"b": Axis(slope, slope, lower=0), "s": Axis(0, 1, 0, 1)}
    b, s = pm.Gamma("b", strength, 0.9 * strength / case.unit), pm.Beta("s", *[case.rng.uniform(30, 60)] * 2)
    pm.Normal("y", b * x, tau=s, observed=slope * x + case.rng.normal(size=5))


def robust(case):
    centre = case.origin()
    y = centre + case.noise(case.count(6, 10))
    y[0] += case.unit * case.size(1, 1e4)
    mu, sigma = case.real("mu", centre, case.unit), case.positive("sigma", case.unit)
    pm.StudentT("y", case.size(2, 8), mu=mu, sigma=sigma, observed=y)


def dose_response(case):
    """The classes may be separated, which leaves no MLE."""
    x, trials = case.rng.normal(case.rng.normal(), 1, 4), case.count(2, 30)
    y = case.rng.binomial(trials, special.expit(case.size(0.3, 4) * x))
    a, b = case.real("a", 0, 0.3, "Normal"), case.real("b", 0, 0.3 / case.unit, "Normal")
    pm.Binomial("y", trials, logit_p=a + b * (x * case.unit), observed=y)


def censored_gaussian(case):
    y, limit = case.noise(case.count(7, 10)), case.unit * case.size(0.5, 2)
    y[:3] = -np.abs(y[:3])
    latent = pm.Normal.dist(case.real("mu", 0, case.unit, "Normal"), case.positive("sigma", case.unit))
    pm.Censored("y", latent, None, limit, observed=np.minimum(y, limit))


def changepoint_of_unknown_size(case):
    x, c, truth = times_and_unknown(case, 10)
    case.mark("c", x)
    step = case.real("step", 2, 0.5, "Normal")
    pm.Normal("y", pt.switch(x > c, step, 0), 1, observed=case.rng.normal(2.0 * (x > truth)))


def hinge_of_unknown_slope(case):
    x, c, truth = times_and_unknown(case, 6)
    case.mark("c", x)
    slope = case.real("slope", 0.3 / case.unit, 0.05 / case.unit, "Normal")
    y = case.rng.normal(0.3 / case.unit * np.maximum(x - truth, 0))
    pm.Normal("y", slope * pt.maximum(x - c, 0), 1, observed=y)


def conflicting_mean(case):
    """The prior's mean with a wide noise, or the data's mean with a narrow one."""
    distance = case.unit * case.size(10, 1e4)
    y = distance + case.noise(case.count(6, 12))
    case.axes["mu"] = Axis(distance, case.unit)
    mu = pm.Normal("mu", 0, distance / case.size(3, 20))
    pm.Normal("y", mu, case.positive("sigma", case.unit, case.pick("HalfCauchy", "LogNormal")), observed=y)


def two_components(case):
    """Either mean may take either cluster."""
    gap = case.unit * case.size(2, 15)
    y = gap * np.array([-1, -1, -1, 1, 1]) + case.noise(5)
    means = [case.real(name, 0, gap / 4, "Normal") for name in ("first", "second")]
    pm.NormalMixture("y", [0.4, 0.6], pt.stack(means), sigma=case.unit, observed=y)


def spike_and_unknown_noise(case):
    spike = case.unit * case.size(1e-4, 0.03)
    case.axes["c"] = Axis(0, spike)
    c = pm.NormalMixture("c", [0.5, 0.5], [0, 0], sigma=[spike, 2 * case.unit])
    sigma, y = case.positive("sigma", case.unit), case.unit + case.noise(6)
    case.pick(pm.Normal, partial(pm.StudentT, nu=8))("y", mu=c, sigma=sigma, observed=y)


def two_bounds(case):
    y = case.origin() + case.unit * case.rng.uniform(size=case.count(4, 30))
    lower, upper = case.real("lower", y.min(), case.unit, "Normal"), case.real("upper", y.max(), case.unit, "Normal")
    case.mark("lower", [y.min()])
    case.mark("upper", [y.max()])
    pm.Uniform("y", lower, upper, observed=y)


def decay(case):
    x = np.linspace(0, 3, 5)
    height = case.real("height", 5 * case.unit, case.unit, "Normal")
    rate = case.positive("rate", 1 / case.unit, "Gamma")
    y = 5 * case.unit * np.exp(-x) + case.noise(5) / 2
    pm.Normal("y", height * pt.exp(-rate * (case.unit * x)), case.unit / 2, observed=y)


def regression(case):
    x = case.rng.normal(size=8)
    x += case.rng.uniform(-0.3, 0.3) - x.mean()
    a, b = case.real("a", 0, case.unit / 2, "Normal"), case.real("b", case.unit, case.unit / 2, "Normal")
    sigma = case.positive("sigma", case.unit, case.pick("Gamma", "HalfNormal"))
    pm.Normal("y", a + b * x, sigma, observed=case.unit * x + case.noise(8))


def hierarchy(case):
    y = case.noise(2)
    tau = case.positive("tau", case.unit, "Gamma")
    case.axes |= {"first": Axis(0, case.unit / 2), "second": Axis(0, case.unit / 2)}
    pm.Normal("y", pt.stack([pm.Normal("first", 0, tau), pm.Normal("second", 0, tau)]), case.unit, observed=y)


def improper(case):
    case.is_improper = True
    same = np.full(case.count(2, 3), case.unit)

    def effect_size():
        case.real("log_sigma", 0, 1, "Flat")
        sigma = pt.exp(case.model["log_sigma"])
        pm.Normal("y", pm.Cauchy("delta", 0, 0.707) * sigma, sigma, observed=same)

    def identical_rows():
        pm.Normal("y", case.real("mu", case.unit, case.unit, "Normal"), pm.HalfNormal("s", case.unit), observed=same)

    def separated_classes():
        pm.Bernoulli("y", logit_p=case.real("b", 0, 1, "Flat") * np.r_[-same, same], observed=np.r_[-same, same] > 0)

    def all_censored():
        pm.Censored("y", pm.Normal.dist(case.real("mu", 0, 1, "Flat"), case.unit), None, case.unit, observed=same)

    case.pick(effect_size, identical_rows, separated_classes, all_censored)()


# One unknown is conjugate given the other, and the rows reduce to statistics.
CHEAP = [gaussian, learned_prior]
DEAR = [
    *(conflicting_regression, robust, dose_response, censored_gaussian, changepoint_of_unknown_size),
    *(conflicting_mean, two_components, spike_and_unknown_noise, two_bounds),
    *(regression, hierarchy, improper),
]
# The library reads the rows again for each value of one unknown.
DEAREST = [hinge_of_unknown_slope, decay]
