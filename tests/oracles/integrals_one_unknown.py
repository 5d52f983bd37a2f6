"""Kinds of model with one unknown. Each function writes one into the current `pm.Model`."""

from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special

from .integrals_grid import Axis


def location(case):
    """Often with outliers."""
    centre = case.origin()
    y = centre + case.noise(case.count(4, 40))
    family = case.pick("Normal", "StudentT", "Cauchy", "Laplace", "Logistic")
    y[0] += case.pick(0, 1, -1) * case.unit * case.size(5, 100 if family == "Normal" else 1e5)
    mu = case.real("mu", centre, case.unit, case.pick(None, None, None, "Flat", "Cauchy"))
    if family == "StudentT":
        pm.StudentT("y", case.size(1, 30), mu=mu, sigma=case.unit, observed=y)
    else:
        getattr(pm, family)("y", mu, case.unit, observed=y)
    if family == "Laplace":
        case.mark("mu", y)


def spread(case):
    y = np.abs(case.noise(case.count(4, 40)))
    y[0] *= case.pick(1, 1, case.size(3, 300))
    scale = case.positive("scale", case.unit, case.pick(None, None, "HalfCauchy"))
    case.pick(
        lambda: pm.Normal("y", 0, scale, observed=y),
        lambda: pm.Laplace("y", 0, scale, observed=y),
        lambda: pm.Exponential("y", scale=scale, observed=y),
        lambda: pm.Gamma("y", 2.5, 1 / scale, observed=y),
        lambda: pm.Weibull("y", 1.5, scale, observed=y),
        lambda: pm.HalfCauchy("y", scale, observed=y),
    )()


def shape(case):
    rows, truth = case.count(3, 30), case.size(0.7, 20)
    k = case.positive("k", truth, case.pick("HalfNormal", "Exponential", "Gamma", "LogNormal"))
    case.pick(
        lambda: pm.Gamma("y", k, 1 / case.unit, observed=case.rng.gamma(truth, case.unit, rows)),
        lambda: pm.Weibull("y", k, case.unit, observed=case.unit * case.rng.weibull(truth, rows)),
        lambda: pm.Beta("y", k, 2, observed=case.rng.beta(truth, 2, rows)),
    )()


def counts(case):
    """From no events at all to millions."""
    exposure = case.size(0.05, 1e6) * case.rng.uniform(0.5, 2, case.count(1, 12))
    y = case.rng.poisson(exposure)
    if case.pick(True, False):
        rate = pm.math.exp(case.real("log_rate", -np.log(case.unit), 0.3))
    else:
        rate = case.positive("rate", 1 / case.unit)
    pm.Poisson("y", rate * (exposure * case.unit), observed=y)


def proportion(case):
    """Seen through a test that errs, so the likelihood may peak at either end."""
    trials, false_positives = case.count(3, 1e6), case.size(1e-4, 0.1)
    p = case.probability("p")
    positives = case.rng.binomial(trials, case.size(1e-3, 0.95))
    pm.Binomial("y", trials, false_positives + p * (0.97 - false_positives), observed=positives)


def conflict(case):
    """The data lie far out in the prior's tail, and either side may give way."""
    distance, width = case.unit * case.size(8, 3000), case.unit * case.size(0.03, 3)
    y = distance + case.noise(case.count(1, 30))
    case.axes["mu"] = Axis(distance, case.unit)
    if case.pick(True, False):
        mu = pm.Normal("mu", 0, width * distance / case.unit / 20)
    else:
        mu = pm.StudentT("mu", case.size(4, 100), mu=0, sigma=width)
    pm.StudentT("y", case.size(3, 100), mu=mu, sigma=case.unit, observed=y)


def hidden_conflict(case):
    """As `conflict`, but the likelihood peaks at no number that the model mentions."""
    x = case.rng.uniform(0.5, 2, case.count(3, 20)) * case.size(1e-3, 1e3)
    slope = case.unit * case.size(30, 1e4) / x.mean()
    case.axes["b"] = Axis(slope, case.unit / x.mean())
    b = pm.StudentT("b", case.size(4, 60), mu=0, sigma=slope / case.size(10, 1000))
    pm.StudentT("y", case.size(2, 10), mu=b * x, sigma=case.unit, observed=slope * x + case.noise(len(x)))


def several_modes(case):
    centre, gap = case.origin(), case.unit * case.size(5, 1e4)
    clusters = centre + gap * case.rng.normal(size=case.count(2, 5))
    y = np.repeat(clusters, case.count(1, 3))
    mu = case.real("mu", centre, gap, case.pick("Normal", "Logistic"))
    case.mark("mu", clusters)
    pm.Cauchy("y", mu, case.unit, observed=y + case.noise(len(y)))


def two_roots(case):
    root = case.size(1, 300)
    c = case.real("c", 0, root, case.pick("Normal", "StudentT", "Logistic"))
    case.mark("c", [-root, 0, root])
    link = case.pick(lambda c: c**2 / root, abs)
    pm.Normal("y", case.unit * link(c), case.unit, observed=case.unit * root + case.noise(case.count(1, 20)))


def hidden_roots(case):
    """Each row may be a precise reading of a cubic in c, which makes a spike at every root."""
    cubic, noise = np.polynomial.Polynomial.fromroots(case.rng.normal(0, 1.5, 3)), case.size(1e-3, 0.02)
    y = case.rng.normal(0, 4, case.count(2, 5))
    roots = np.concatenate([(cubic - value).roots() for value in y])
    places = roots[roots.imag == 0].real
    around = np.outer(noise / np.abs(cubic.deriv()(places)), [-8, -2, 2, 8]) + places[:, None]
    case.axes["c"] = Axis(0, case.unit, marks=tuple(case.unit * around.ravel()))
    z = pm.Normal("c", 0, 2 * case.unit) / case.unit
    reading = sum(coefficient * z**power for power, coefficient in enumerate(cubic.coef))
    pm.NormalMixture("y", [0.3, 0.7], pt.stack([reading, 0]), sigma=[noise, 10], observed=y)


def _log_odds_of_probit(z):
    normal = pm.Normal.dist()
    return pm.logcdf(normal, z) - pm.logcdf(normal, -z)


# Each link as people write it, its log odds written so as not to round, and the z at which it rounds to 1.
LINKS = [
    (lambda z: 1 / (1 + pt.exp(-z)), lambda z: z, 37),
    (lambda z: pt.exp(z) / (1 + pt.exp(z)), lambda z: z, 37),
    (pm.math.sigmoid, lambda z: z, 37),
    (lambda z: (1 + pt.tanh(z)) / 2, lambda z: 2 * z, 19),
    (pm.math.invprobit, _log_odds_of_probit, 8.3),
    (lambda z: 1 - pt.exp(-pt.exp(z)), lambda z: pt.exp(z) + pt.log(-pt.expm1(-pt.exp(z))), 3.6),
]


def saturating_link(case):
    """Many rows that agree, and one that does not, at an x where the link may round to 1."""
    link, log_odds, saturation = case.pick(*LINKS)
    x = np.array([-1, 1, case.size(0.5, 3) * saturation**0.7]) / case.unit
    y, repeats = np.array([0, 1, 0]), np.array([1, 1, 0]) * case.count(30, 1500) + [0, 0, 1]
    width = case.unit * case.size(2, 10)
    case.axes["c"] = Axis(0, case.unit)
    pm.Bernoulli("y", link(pm.Normal("c", 0, width) * x.repeat(repeats)), observed=y.repeat(repeats))
    with pm.Model(model=None) as case.stable_model:
        row = pm.Bernoulli.dist(logit_p=log_odds(pm.Normal("c", 0, width) * x))
        pm.Potential("y", repeats * pm.logp(row, y))


def spike_and_slab(case):
    place, spike = case.pick(0, case.unit * case.rng.normal()), case.unit * case.size(1e-6, 0.03)
    share = case.rng.uniform(0.05, 0.95)
    case.axes["c"] = Axis(place, spike)
    c = pm.NormalMixture("c", [share, 1 - share], [place, 0], sigma=[spike, 2 * case.unit])
    y = case.unit * case.rng.uniform(0, 2) + case.noise(case.count(1, 6))
    # Under Normal noise this has a closed form, and otherwise the search must find the spike.
    case.pick(pm.Normal, partial(pm.StudentT, nu=8))("y", mu=c, sigma=case.unit, observed=y)


def narrow_likelihood(case):
    """Each row allows an interval, and the posterior lives where they overlap."""
    x = case.rng.uniform(0.5, 3, case.count(3, 60))
    slope, half = case.unit * case.rng.normal(0, 5), case.unit * case.size(1e-4, 1)
    y = slope * x + case.rng.uniform(-half, half, len(x))
    c = case.real("c", slope, case.unit, case.pick("Normal", "StudentT", "Logistic"))
    case.mark("c", [np.max((y - half) / x), np.min((y + half) / x)])
    pm.Uniform("y", c * x - half, c * x + half, observed=y)


def narrow_prior(case):
    """The data may lie far outside it."""
    lower = case.unit * case.rng.normal(0, 10)
    mu = case.between("mu", lower, lower + case.unit * case.size(1e-5, 1))
    y = lower + case.unit * case.rng.normal(0, 10) + case.noise(case.count(1, 20))
    case.pick(pm.Normal, pm.Logistic)("y", mu, case.unit, observed=y)


def threshold(case):
    """The likelihood ends at the smallest or the largest row."""
    y = case.unit * (1 + case.rng.exponential(size=case.count(2, 40)))
    bound = case.positive("bound", case.unit)
    case.mark("bound", [y.min(), y.max()])
    case.pick(lambda: pm.Uniform("y", 0, bound, observed=y), lambda: pm.Pareto("y", 2.5, bound, observed=y))()


def times_and_unknown(case, most):
    """Times in order, and an unknown time among them."""
    x = case.origin() + case.unit * np.sort(case.rng.uniform(0, 10, case.count(5, most)))
    c = case.real("c", x.mean(), 3 * case.unit, case.pick("Uniform", "Normal"))
    return x, c, case.rng.uniform(x[1], x[-2])


def changepoint(case):
    x, c, truth = times_and_unknown(case, 40)
    step, half = case.size(0.5, 5), case.unit * case.size(0.3, 2)
    is_raised, jumps = case.pick((lambda c: x > c, x), (lambda c: abs(x - c) < half, [*(x - half), *(x + half)]))
    case.mark("c", jumps)
    pm.Poisson("y", pt.switch(is_raised(c), 2 + step, 2), observed=case.rng.poisson(2 + step * is_raised(truth)))


def hinge(case):
    x, c, truth = times_and_unknown(case, 20)
    slope = case.size(0.2, 5) / case.unit
    case.mark("c", x)
    pm.Normal("y", slope * pt.maximum(x - c, 0), 1, observed=case.rng.normal(slope * np.maximum(x - truth, 0)))


def censored(case):
    rows, limit = case.count(3, 30), case.unit * case.size(0.2, 3)
    if case.pick(True, False):
        latent, y = pm.Normal.dist(case.real("mu", 0, case.unit), case.unit), case.noise(rows)
        pm.Censored("y", latent, -case.unit, limit, observed=np.clip(y, -case.unit, limit))
    else:
        latent, y = pm.Exponential.dist(case.positive("rate", 1 / case.unit)), case.rng.exponential(case.unit, rows)
        pm.Censored("y", latent, None, limit, observed=np.minimum(y, limit))


def truncated(case):
    lower = case.origin()
    y = lower + np.abs(case.noise(case.count(3, 30)))
    mu = case.real("mu", lower, case.unit, case.pick("Normal", "Uniform"))
    upper = case.pick(None, y.max() + case.unit)
    pm.Truncated("y", pm.Normal.dist(mu, case.unit), lower, upper, observed=y)


def mixture(case):
    rows, gap = case.count(4, 30), case.unit * case.size(1, 30)
    y = gap * case.rng.integers(2, size=rows) + case.noise(rows)
    if case.pick(True, False):
        share, mu = case.probability("share"), gap
    else:
        share, mu = case.rng.uniform(0.1, 0.9), case.real("mu", gap, gap)
    pm.NormalMixture("y", pt.stack([1 - share, share]), pt.stack([0.0, mu]), sigma=case.unit, observed=y)


def steep_sigmoid(case):
    """A changepoint that is smooth, but only just."""
    x, c, truth = times_and_unknown(case, 10)
    width = case.unit * case.size(1e-3, 1)
    case.mark("c", np.add.outer(x, width * np.array([-20, 0, 20])).ravel())
    pm.Normal("y", 2 * pm.math.sigmoid((x - c) / width), 1, observed=case.rng.normal(2.0 * (x > truth)))


def underflowing_rate(case):
    """One event at an x where the rate that the other rows ask for rounds to zero."""
    x = np.array([0.5, 1, -case.size(100, 1000)]) / case.unit
    exposure = np.array([1, 1, 0]) * case.size(30, 3000) + 1
    y = np.r_[case.rng.poisson(exposure[:2] * np.exp([1.5, 3])), 1]
    case.axes["c"] = Axis(0, case.unit)
    pm.Poisson("y", exposure * pt.exp(pm.Normal("c", 0, 5 * case.unit) * x), observed=y)
    with pm.Model(model=None) as case.stable_model:
        log_rate = np.log(exposure) + pm.Normal("c", 0, 5 * case.unit) * x
        pm.Potential("y", y * log_rate - pt.exp(log_rate) - special.gammaln(y + 1))


def censored_outlier(case):
    """One row lies beyond a limit so remote that its probability rounds to zero."""
    limit = case.unit * case.size(5, 100)
    y, side = np.r_[case.noise(case.count(5, 40)), limit], case.pick(1, -1)
    latent = pm.Normal.dist(case.real("mu", 0, case.unit, "Normal"), case.unit)
    pm.Censored("y", latent, -limit, limit, observed=side * y)


KINDS = [
    *(location, spread, shape, counts, proportion, conflict, hidden_conflict, several_modes, two_roots, hidden_roots),
    *(saturating_link, spike_and_slab, narrow_likelihood, narrow_prior, threshold, changepoint, hinge),
    *(censored, truncated, mixture, steep_sigmoid, underflowing_rate, censored_outlier),
]
