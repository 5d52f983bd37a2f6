"""Models of every pair and every rule, each as a function of the rows that it keeps.

A family takes a generator, and returns the number of rows and `body(keep)`, which writes the model on those rows.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from .draws_models import pick

FAMILIES = {}


def family(method):
    def listed(function):
        FAMILIES[function.__name__] = function, method
        return function

    return listed


def groups_of(rng, count):
    """The last group has one row."""
    return np.append(rng.integers(0, 2, count - 1), 2)


def with_outlier(rng, y):
    y[0] += pick(rng, 0, 8, 60)
    return y


@family("conjugate")
def trials(rng, count=7):
    group, n, flip = groups_of(rng, count), rng.integers(1, 30, count), rng.random(count) < 0.3
    y, a = rng.binomial(n, 0.4), pick(rng, 1.0, 0.01, 1e-9)
    observe = pick(
        rng,
        lambda p, keep: pm.Binomial("y", n[keep], p, observed=y[keep]),
        lambda p, keep: pm.Bernoulli("y", p, observed=y[keep] % 2),
        lambda p, keep: pm.Geometric("y", p, observed=y[keep] + 1),
        lambda p, keep: pm.NegativeBinomial("y", n=n[keep], p=p, observed=y[keep]),
    )

    def body(keep):
        p = pm.Beta("p", a, 2, shape=3)[group[keep]]
        observe(flip[keep] + (1 - 2 * flip[keep]) * p, keep)

    return count, body


@family("conjugate")
def rates(rng, count=7):
    group, w, y = groups_of(rng, count), rng.uniform(0.5, 2, count), with_outlier(rng, rng.gamma(2, 2, count))
    observe = pick(
        rng,
        lambda rate, keep: pm.Poisson("y", rate, observed=y[keep].round()),
        lambda rate, keep: pm.Exponential("y", rate, observed=y[keep]),
        lambda rate, keep: pm.Gamma("y", 2.5, rate, observed=y[keep]),
        lambda rate, keep: pm.InverseGamma("y", 2.5, rate, observed=y[keep]),
        lambda rate, keep: pm.Pareto("y", rate, 0.5, observed=y[keep] + 0.5),
        lambda rate, keep: pm.Normal("y", 1, tau=rate, observed=y[keep]),
    )
    return count, lambda keep: observe(w[keep] * pm.Gamma("rate", 2, 0.5, shape=3)[group[keep]], keep)


@family("conjugate")
def categories(rng, count=6):
    group, counts, as_counts = groups_of(rng, count), rng.integers(0, 5, (count, 4)), rng.random() < 0.5

    def body(keep):
        p = pm.Dirichlet("p", np.full((3, 4), 0.5))[group[keep]]
        if as_counts:
            pm.Multinomial("y", counts[keep].sum(axis=1), p, observed=counts[keep])
        else:
            pm.Categorical("y", p, observed=counts[keep].argmax(axis=1))

    return count, body


@family("conjugate")
def largest(rng, count=6):
    group, y = groups_of(rng, count), rng.uniform(0, 5, count).round(pick(rng, 0, 3))
    return count, lambda keep: pm.Uniform("y", 0, 2 * pm.Pareto("top", 2, 0.7, shape=3)[group[keep]], observed=y[keep])


@family("conjugate")
def regression(rng, count=8):
    x = np.column_stack([np.ones(count), rng.normal(size=count)])
    x[1, 1] = pick(rng, 1, 50, 1e5)
    y, prior = with_outlier(rng, rng.normal(size=count)), pick(rng, "known", "scaled", "flat")
    likelihood, values = pick(rng, (pm.Normal, y), (pm.LogNormal, np.exp(y)))

    def body(keep):
        sigma = 1.5 if prior == "known" else pm.InverseGamma("variance", 2, 2) ** 0.5
        b = pm.Flat("b", shape=2) if prior == "flat" else pm.Normal("b", 0, 3 * sigma, shape=2)
        likelihood("y", x[keep] @ b, sigma, observed=values[keep])

    return count, body


@family("conjugate")
def vectors(rng, count=7):
    y, cov = with_outlier(rng, rng.normal(size=(count, 2))), np.array([[2, 0.6], [0.6, 1]])
    noise = pick(rng, "known", "scaled", "wishart", "about zero")

    def body(keep):
        if noise in ("known", "scaled"):
            scale = 1.0 if noise == "known" else pm.InverseGamma("variance", 2, 2)
            pm.MvNormal("y", pm.Normal("mu", 0, 2 * scale**0.5, shape=2), scale * cov, observed=y[keep])
            return
        tau = pm.Wishart("tau", nu=4, V=cov)
        mu = pm.MvNormal("mu", np.zeros(2), tau=0.5 * tau) if noise == "wishart" else np.zeros(2)
        pm.MvNormal("y", mu, tau=tau, observed=y[keep])

    return count, body


def batch_of_series(rng, count):
    """A row is a whole series. The function that observes them takes each one's drift."""
    y, cov = with_outlier(rng, rng.normal(size=(count, 5, 2))), np.array([[2, 0.6], [0.6, 1]])

    def walk(drift, keep):
        start = pm.Normal.dist(drift, 3)
        pm.GaussianRandomWalk("y", drift, 1.5, init_dist=start, observed=y[keep, :, 0])

    def vector_walk(drift, keep):
        start = pm.MvNormal.dist(np.zeros(2), 9 * cov)
        pm.MvGaussianRandomWalk("y", drift[:, None] * [1, -2], cov=cov, init_dist=start, observed=y[keep])

    def autoregression(drift, keep):
        rho = pt.stack([drift, pm.Normal("slope", 0, 0.5) * np.ones(len(keep))], axis=-1)
        pm.AR("y", rho, 1.5, constant=True, ar_order=1, init_dist=pm.Normal.dist(0, 3), observed=y[keep, :, 0])

    return pick(rng, walk, vector_walk, autoregression)


@family("conjugate")
def series(rng, count=4):
    group, observe = groups_of(rng, count), batch_of_series(rng, count)
    return count, lambda keep: observe(pm.Normal("drift", 0, 2, shape=3)[group[keep]], keep)


@family("quadrature")
def pooled_series(rng, count=4):
    group, observe = groups_of(rng, count), batch_of_series(rng, count)

    def body(keep):
        drift = pm.Normal("drift", 0, pm.HalfNormal("spread", 2), shape=3)
        observe(drift[group[keep]], keep)

    return count, body


@family("conjugate")
def mixture_prior(rng, count=6):
    group, y, shape = groups_of(rng, count), rng.binomial(9, 0.8, count), pick(rng, (), (3,))

    def body(keep):
        p = pm.Mixture("p", [0.7, 0.3], [pm.Beta.dist(20, 20), pm.Beta.dist(1, 1)], shape=shape)
        pm.Binomial("y", 9, p[group[keep]] if shape else p, observed=y[keep])

    return count, body


@family("enumeration")
def changepoint(rng, count=8):
    time = np.arange(count)
    y = rng.poisson(np.where(time < 4, 2, 9))

    def body(keep):
        rate = pt.switch(time[keep] < pm.DiscreteUniform("at", 0, count), *(pm.Gamma(x, 1, 0.2) for x in "ab"))
        pm.Poisson("y", rate, observed=y[keep])

    return count, body


@family("enumeration")
def unknown_trials(rng, count=5):
    y, is_endless = rng.binomial(12, 0.5, count), rng.random() < 0.5

    def body(keep):
        n = pm.Poisson("n", 6) if is_endless else pm.DiscreteUniform("n", 0, 30)
        pm.Binomial("y", n, 0.6, observed=y[keep])

    return count, body


@family("quadrature")
def occupancy(rng, count=8):
    site, y = np.arange(count) // 2, rng.integers(0, 2, count)
    chance = pick(rng, lambda: pm.Beta("p", 2, 2), lambda: pm.LogitNormal("p", 0, 1))

    def body(keep):
        is_there = pm.Bernoulli("is_there", 0.6, shape=count // 2)
        pm.Bernoulli("y", is_there[site[keep]] * chance(), observed=y[keep])

    return count, body


@family("quadrature")
def abundance(rng, count=7):
    site, y = groups_of(rng, count), rng.poisson(3, count)
    rate = pick(rng, lambda: 6.0, lambda: pm.Gamma("rate", 6, 1))

    def body(keep):
        n = pm.Poisson("n", rate(), shape=3)
        pm.Binomial("y", n[site[keep]], pm.Beta("p", 4, 4), observed=y[keep])

    return count, body


@family("quadrature")
def hierarchy(rng, count=6):
    y, error = with_outlier(rng, rng.normal(0, 3, count)), rng.uniform(1, 3, count)

    def body(keep):
        theta = pm.Normal("theta", pm.Normal("mu", 0, 10), pm.HalfCauchy("tau", 5), shape=count)
        pm.Normal("y", theta[keep], error[keep], observed=y[keep])

    return count, body


@family("quadrature")
def unknown_noise(rng, count=7):
    x, y = rng.normal(size=count), rng.normal(size=count)
    x[1], y[0] = pick(rng, 1, 30), pick(rng, 1, 10, 1e4)

    def body(keep):
        mu = pm.Normal("a", 0, 5) + pm.Normal("b", 0, 5) * x[keep]
        pm.Normal("y", mu, pm.HalfCauchy("sigma", 2), observed=y[keep])

    return count, body


@family("quadrature")
def pooled_rates(rng, count=6):
    group, y = groups_of(rng, count), rng.poisson(4, count)

    def body(keep):
        pm.Poisson("y", pm.Gamma("rate", pm.LogNormal("shape", 0, 1), 1, shape=3)[group[keep]], observed=y[keep])

    return count, body


@family("quadrature")
def decay(rng, count=5):
    x = rng.uniform(0, 3, count)
    y = rng.normal(3 * np.exp(-x), 0.3)

    def body(keep):
        pm.Normal("y", pm.Normal("a", 0, 5) * pt.exp(-pm.HalfNormal("k", 2) * x[keep]), 0.3, observed=y[keep])

    return count, body


@family("quadrature")
def edge(rng, count=5):
    y = np.sort(rng.uniform(0, 4, count))
    return count, lambda keep: pm.Uniform("y", 0, pm.LogNormal("top", 1, 1), observed=y[keep])


@family("quadrature")
def simplex(rng, count=6):
    y = rng.normal(rng.integers(0, 3, count) * 2)

    def body(keep):
        pm.NormalMixture("y", pm.Dirichlet("w", np.full(3, 2.0)), np.array([0.0, 2, 4]), 1, observed=y[keep])

    return count, body


@family("quadrature")
def mirrored(rng, count=6):
    """Only the last row tells a peak from its mirror image."""
    is_plain, sigma = (
        np.arange(count) == count - 1,
        np.append(np.full(count - 1, 0.1), pick(rng, 0.003, 0.008, 0.3, 2.0)),
    )
    y = rng.normal(np.where(is_plain, 5, 25), sigma)

    def body(keep):
        root = pm.Normal("root", 0, 10)
        pm.Normal("y", pt.switch(is_plain[keep], root, root**2), sigma[keep], observed=y[keep])

    return count, body


@family("quadrature")
def position(rng, count=3):
    """Any two distances leave two places."""
    beacons = rng.normal(0, 5, (count, 2))
    y = rng.normal(np.hypot(*beacons.T), 0.1)

    def body(keep):
        distance = ((pm.Normal("place", 0, 10, shape=2) - beacons[keep]) ** 2).sum(axis=1) ** 0.5
        pm.Normal("y", distance, 0.1, observed=y[keep])

    return count, body


@family("quadrature")
def two_scales(rng, count=150):
    group = np.append(rng.integers(0, 14, count - 1), 14)
    y = with_outlier(rng, rng.normal(rng.normal(size=15)[group]))

    def body(keep):
        level = pm.Normal("level", pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 2), shape=15)
        pm.Normal("y", level[group[keep]], pm.HalfNormal("sigma", 2), observed=y[keep])

    return count, body


@family("quadrature")
def separate_groups(rng, count=7):
    group, y = groups_of(rng, count), rng.poisson(5, count)
    return count, lambda keep: pm.Poisson("y", pt.exp(pm.Normal("b", 0, 2, shape=3)[group[keep]]), observed=y[keep])


@family("cubature")
def logistic(rng, count=14):
    x, y = rng.normal(size=(count, 3)), rng.integers(0, 2, count)
    x[0] *= pick(rng, 1, 10)
    return count, lambda keep: pm.Bernoulli("y", logit_p=x[keep] @ pm.Normal("b", 0, 2, shape=3), observed=y[keep])


@family("cubature")
def effects(rng, count=26):
    group = np.append(np.arange(24), [0, 0])
    y = rng.poisson(np.exp(rng.normal(1.5, 0.8, 24))[group])

    def body(keep):
        level = pm.Normal("level", pm.Normal("mu", 0, 2), pm.LogNormal("tau", 0, 0.5), shape=24)
        pm.Poisson("y", pt.exp(level[group[keep]]), observed=y[keep])

    return count, body
