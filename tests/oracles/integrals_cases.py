"""The kinds of model that are integrated. Each function writes one into the current `pm.Model`."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import special

from .integrals_draft import Case
from .integrals_grid import Axis

# One unknown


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
    pm.Normal("y", c, case.unit, observed=case.unit * case.rng.uniform(0, 2) + case.noise(case.count(1, 6)))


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


def _times(case, most):
    """Times in order, and an unknown time among them."""
    x = case.origin() + case.unit * np.sort(case.rng.uniform(0, 10, case.count(5, most)))
    c = case.real("c", x.mean(), 3 * case.unit, case.pick("Uniform", "Normal"))
    return x, c, case.rng.uniform(x[1], x[-2])


def changepoint(case):
    x, c, truth = _times(case, 40)
    step, half = case.size(0.5, 5), case.unit * case.size(0.3, 2)
    if case.pick(True, False):
        is_raised = lambda c: x > c  # noqa: E731
        case.mark("c", x)
    else:
        is_raised = lambda c: abs(x - c) < half  # noqa: E731
        case.mark("c", [*(x - half), *(x + half)])
    pm.Poisson("y", pt.switch(is_raised(c), 2 + step, 2), observed=case.rng.poisson(2 + step * is_raised(truth)))


def hinge(case):
    x, c, truth = _times(case, 20)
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


# Two unknowns, of which one is conjugate given the other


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


# Dearer kinds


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
    x, c, truth = _times(case, 10)
    case.mark("c", x)
    step = case.real("step", 2, 0.5, "Normal")
    pm.Normal("y", pt.switch(x > c, step, 0), 1, observed=case.rng.normal(2.0 * (x > truth)))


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


CHEAP = [
    *(location, spread, shape, counts, proportion, conflict, hidden_conflict, several_modes, two_roots),
    *(saturating_link, spike_and_slab, narrow_likelihood, narrow_prior, threshold, changepoint, hinge),
    *(censored, truncated, mixture, gaussian, learned_prior),
]
DEAR = [
    *(conflicting_regression, robust, dose_response, censored_gaussian, changepoint_of_unknown_size),
    *(regression, hierarchy, improper),
]
# The kinds take turns, so the first seeds meet each of them once.
TURNS = CHEAP + DEAR + 2 * CHEAP


def generate(seed):
    rng = np.random.default_rng(seed)
    write = TURNS[seed % len(TURNS)]
    unit = 10 ** rng.uniform(-9, 12) if rng.random() < 0.6 else 1.0
    case = Case(write.__name__, rng, unit)
    with case.model:
        write(case)
    return case
