"""Random models for the oracle of enumeration. Each returns the values to visit for each of its unknowns."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

BINARY = range(2)
LINE = np.linspace(-12, 12, 161)
LOGS = np.linspace(-15, 4.5, 151)
LOG_ODDS = np.linspace(-30, 30, 601)


def pick(rng, *options):
    return options[rng.integers(len(options))]


def grid_prior(rng):
    count = rng.integers(2, 9)
    prior = rng.dirichlet(np.ones(count))
    chance = pm.Deterministic("chance", pt.as_tensor(rng.random(count))[pm.Categorical("k", prior)])
    pm.Binomial("y", 12, chance, observed=rng.integers(0, 13, 3))
    return {"k": range(count)}


def network(rng):
    a = pm.Bernoulli("a", rng.random())
    b = pm.Categorical("b", pt.as_tensor(rng.dirichlet(np.ones(3), 2))[a])
    c = pm.Bernoulli("c", pt.as_tensor(rng.random((2, 3)))[a, b])
    pm.Deterministic("either", a | c)
    pm.Categorical("y", pt.as_tensor(rng.dirichlet(np.ones(4), (3, 2)))[b, c], observed=rng.integers(0, 4, 2))
    if rng.random() < 0.5:
        pm.Potential("rule", pt.switch(a + b > 2, -np.inf, rng.normal() * c))
    return {"a": BINARY, "b": range(3), "c": BINARY}


def nested_ranges(rng):
    first = pm.DiscreteUniform("first", -2, 4)
    second = pick(rng, lambda: pm.DiscreteUniform("second", first, 6), lambda: pm.Binomial("second", first + 2, 0.4))()
    pm.Deterministic("gap", second - first)
    pm.StudentT("y", 4, mu=second - 0.5 * first, sigma=1.0, observed=rng.normal(2, 2, 3))
    return {"first": range(-2, 5), "second": range(-2, 8)}


def other_laws(rng):
    k = pick(
        rng,
        lambda: pm.BetaBinomial("k", 2.0, 3.0, 9),
        lambda: pm.HyperGeometric("k", 20, 9, 12),
        lambda: pm.Truncated("k", pm.Poisson.dist(4.0), lower=2, upper=11),
        lambda: pm.Truncated("k", pm.Binomial.dist(10, 0.4), lower=3),
    )()
    pm.Poisson("y", k + 0.5, observed=rng.poisson(4, 2))
    return {"k": range(14)}


def unbounded(rng):
    n = pick(
        rng,
        lambda: pm.Poisson("n", rng.uniform(1, 20)),
        lambda: pm.Geometric("n", rng.uniform(0.25, 0.6)),
        lambda: pm.NegativeBinomial("n", mu=3.0, alpha=rng.uniform(0.9, 5)),
        lambda: pm.Truncated("n", pm.Poisson.dist(6.0), lower=3),
    )()
    if rng.random() < 0.5:
        pm.Binomial("y", n, rng.uniform(0.3, 0.9), observed=rng.binomial(rng.integers(3, 60), 0.5, 3))
    else:
        pm.Normal("y", n, 0.7, observed=rng.normal(rng.uniform(0, 60), 1, 4))
    return {"n": range(300)}


def unknown_trials(rng):
    n = pm.Poisson("n", rng.uniform(5, 15))
    pm.Binomial("y", n, pm.Beta("p", *rng.uniform(2, 5, 2)), observed=rng.binomial(12, 0.5, 3))
    return {"n": range(70), "p": LOG_ODDS}


def fair_or_loaded(rng):
    loaded, bias = pm.Bernoulli("loaded", rng.random()), pm.Beta("bias", *rng.uniform(1.5, 4, 2))
    chance = pick(rng, pt.switch(loaded, bias, 0.5), pt.stack([0.5, bias])[loaded], loaded * bias)
    pm.Bernoulli("y", chance, observed=rng.random(8) < rng.random() ** 2)
    return {"loaded": BINARY, "bias": LOG_ODDS}


def labels(rng):
    z = pm.Categorical("z", rng.dirichlet(np.ones(3), 4))
    centre = pm.Deterministic("centre", pt.as_tensor(rng.normal(0, 2, 3))[z])
    owner = rng.integers(0, 4, 7)
    pm.Normal("y", centre[owner], 1 + 0.5 * z[owner], observed=rng.normal(0, 2, 7))
    return {"z": range(3)}


def labels_under_a_state(rng):
    k = pm.Categorical("k", rng.dirichlet(np.ones(3)))
    z = pm.Bernoulli("z", pt.as_tensor(rng.random(3))[k], shape=3)
    w = pm.Bernoulli("w", 0.2 + 0.5 * z, shape=3)
    pm.Deterministic("total", z + w * k)
    pm.Normal("y", z + 2 * w, 1.0, observed=rng.normal(1, 1, 3))
    pm.Poisson("other", k + 1, observed=2)
    return {"k": range(3), "z": BINARY, "w": BINARY}


def tied_labels(rng):
    z = pm.Bernoulli("z", rng.random(5))
    pm.Normal(
        "y", pick(rng, z[1:] + z[:-1], z[::-1][:4] * z[:4], z.sum() * np.ones(4)), 0.8, observed=rng.normal(1, 1, 4)
    )
    return {"z": BINARY}


def _is_early(rng, times):
    switchpoint = pm.DiscreteUniform("switchpoint", 1, 5)
    return pick(rng, switchpoint >= times, times < switchpoint, switchpoint < times, 2 * switchpoint > times)


def switching_rate(rng):
    times = rng.integers(0, 8, 7)
    early, late = (pm.Gamma(name, rng.uniform(2, 4), 1.5) for name in ("early", "late"))
    is_early = _is_early(rng, times)
    rate = pm.Deterministic("rate", pick(rng, pt.switch(is_early, early, late), pt.stack([late, early])[1 * is_early]))
    pm.Poisson("y", rate * rng.uniform(0.5, 2, 7), observed=rng.poisson(2, 7))
    return {"switchpoint": range(1, 6), "early": LOGS, "late": LOGS}


def switching_mean(rng):
    times = rng.integers(0, 8, 7) + pick(rng, 0, 0.5)
    early, late = pm.Normal("early", 1, 1.2), pm.Normal("late", 0, 1.0)
    mean = pt.switch(_is_early(rng, times), early, pick(rng, late, early + late, 0.5 * late * times / 4))
    pm.Normal("y", mean, 1.0, observed=rng.normal(0, 1.5, 7))
    return {"switchpoint": range(1, 6), "early": LINE, "late": LINE}


def switching_from_a_known_chance(rng):
    chance = pt.switch(_is_early(rng, np.arange(7)), 0.3, pm.Beta("late", 2, 3))
    pm.Binomial("y", 4, chance, observed=rng.integers(0, 5, 7))
    return {"switchpoint": range(1, 6), "late": LOG_ODDS}


def indicators(rng):
    x = rng.uniform(-1.3, 1.3, (6, 2))
    included, slopes = pm.Bernoulli("included", rng.random(), shape=2), pm.Normal("slopes", 0.3, 1.2, shape=2)
    pm.Normal("y", pt.dot(x, included * slopes), 1.0, observed=x[:, 0] + rng.normal(size=6))
    return {"included": BINARY, "slopes": LINE}


def state_in_a_prior(rng):
    k = pm.Categorical("k", rng.dirichlet(np.ones(3)))
    if rng.random() < 0.5:
        mean = pm.Normal("x", pt.as_tensor(rng.normal(size=3))[k], pt.as_tensor(rng.uniform(0.4, 1.2, 3))[k])
        pm.Normal("y", mean + pick(rng, 0, k), 1.0, observed=rng.normal(size=4))
        return {"k": range(3), "x": LINE}
    pm.Poisson("y", pm.Gamma("x", 2 + k, 1.0), observed=rng.poisson(3, 4))
    return {"k": range(3), "x": LOGS}


def labels_under_a_share(rng):
    z = pm.Bernoulli("z", pm.Beta("share", *rng.uniform(2, 4, 2)), shape=4)
    pm.Deterministic("centre", 2.5 * z)
    pm.Normal("y", 2.5 * z, 1.0, observed=rng.normal(1, 1.5, 4))
    return {"z": BINARY, "share": LOG_ODDS}


def labels_under_two_means(rng):
    means = pm.Logistic("means", [-1, 1], 0.4, shape=2)
    pm.Normal("y", means[pm.Categorical("z", rng.dirichlet([3, 3]), shape=3)], 1.0, observed=rng.normal(0, 2, 3))
    return {"z": BINARY, "means": LINE}


def state_under_a_scale(rng):
    k, scale = pm.DiscreteUniform("k", -2, 3), pm.LogNormal("scale", 0, 0.6)
    pick(rng, pm.Normal, pm.Logistic)("y", pick(rng, k, k * scale), scale, observed=rng.normal(1, 1, 4))
    return {"k": range(-2, 4), "scale": LOGS}


def state_in_an_integrated_prior(rng):
    k = pm.Bernoulli("k", rng.random())
    pm.Poisson("y", pm.LogNormal("rate", k, 0.7 - 0.3 * k), observed=rng.poisson(2, 3))
    return {"k": BINARY, "rate": LOGS}


def unbounded_under_a_chance(rng):
    chance = pm.math.sigmoid(pm.Normal("log_odds", 0, 1))
    pm.Binomial("y", pm.Poisson("n", rng.uniform(3, 12)), chance, observed=rng.binomial(10, 0.5, 3))
    return {"n": range(70), "log_odds": LINE}


def switching_mean_under_a_scale(rng):
    mean = pt.switch(_is_early(rng, np.arange(7)), 0.5, pm.Normal("late", 0, 1.0))
    pm.Normal("y", mean, pm.LogNormal("scale", 0.4, 0.15), observed=rng.normal(0, 1.5, 7))
    return {"switchpoint": range(1, 6), "late": LINE, "scale": np.linspace(-1.2, 2, 65)}


def switching_groups(rng):
    """Each group's rows begin and end at other times, so the cells of the running totals come and go."""
    times, group = rng.integers(0, 8, 9), rng.integers(0, 2, 9)
    means = pm.Normal("means", 0.2, 1.1, shape=2)
    is_early = _is_early(rng, times)
    mean = pt.switch(is_early, means[group], pick(rng, 0.3, -means[group], 0.2 * times * means[1 - group]))
    sigma = pick(rng, 1.0, pt.switch(is_early, 0.8, 1.4), rng.uniform(0.8, 1.5, 9))
    pick(rng, pm.Normal, pm.LogNormal)("y", mean, sigma, observed=rng.gamma(2, 0.6, 9))
    return {"switchpoint": range(1, 6), "means": LINE}


def switching_variance(rng):
    early, late = (pm.InverseGamma(name, rng.uniform(6, 8), 5) for name in ("early", "late"))
    sigma = pt.switch(_is_early(rng, rng.integers(0, 8, 7)), early**0.5, pick(rng, late**0.5, 2 * early**0.5))
    pm.Normal("y", 0.5, sigma, observed=rng.normal(0, 1.5, 7))
    return {"switchpoint": range(1, 6)} | dict.fromkeys(("early", "late"), np.linspace(-4, 12, 161))


def two_switchpoints(rng):
    first = pm.DiscreteUniform("first", 0, 3)
    is_inside = (np.arange(6) >= first) & (np.arange(6) < pm.DiscreteUniform("last", first, 6))
    chance = pt.switch(is_inside, pm.Beta("inside", 3, 2), pick(rng, 0.3, 0.8))
    pm.Binomial("y", 5, chance, observed=rng.integers(0, 6, 6))
    return {"first": range(4), "last": range(7), "inside": LOG_ODDS}


def indicators_spelled_otherwise(rng):
    x = rng.uniform(-1.3, 1.3, (6, 2))
    included = pick(
        rng, lambda: pm.Bernoulli("included", 0.4, shape=2), lambda: pm.DiscreteUniform("included", 0, 1, shape=2)
    )()
    slopes = pm.Normal("slopes", 0.3, pick(rng, 1.2, pt.switch(included, 1.2, 0.4)), shape=2)
    means = (
        (x * included) @ slopes,
        (x * slopes * included[::-1]).sum(axis=1),
        x @ pt.switch(included, slopes, 0),
        x @ ((slopes + 0.5) * included),
        (included * slopes)[rng.integers(0, 2, 6)],
        x @ included * slopes[0] + slopes[1],
    )
    pm.Normal("y", pick(rng, *means), 1.0, observed=x[:, 0] + rng.normal(size=6))
    return {"included": BINARY, "slopes": LINE}


def indicators_under_a_scale(rng):
    x = rng.uniform(-1, 1, (6, 2))
    effects = pm.Bernoulli("included", rng.random(), shape=2) * pm.Normal("slope", 0.3, 1.0)
    pm.Normal("y", x @ effects, pm.LogNormal("scale", 0.4, 0.15), observed=rng.normal(0, 1.5, 6))
    return {"included": BINARY, "slope": LINE, "scale": np.linspace(-1.2, 2, 65)}


def abundance(rng):
    rate, chance = pm.Gamma("rate", 12, 4), pm.Beta("chance", *rng.uniform(3, 5, 2))
    counts = pm.Poisson("counts", rate * rng.uniform(0.5, 1.2))
    pm.Binomial("y", counts, chance * rng.uniform(0.5, 1, 3), observed=rng.binomial(4, 0.5, 3))
    return {"counts": range(45), "rate": np.linspace(-1.5, 3, 46), "chance": np.linspace(-9, 11, 61)}


def abundance_at_three_sites(rng):
    counts, site = pm.Poisson("counts", rng.uniform(0.05, 0.3, 3)), rng.integers(0, 3, 5)
    pm.Binomial("y", counts[site], rng.uniform(0.3, 0.9, 5), observed=rng.integers(0, 3, 5))
    return {"counts": range(12)}


def labels_under_dirichlet_weights(rng):
    z = pm.Categorical("z", pm.Dirichlet("weights", rng.uniform(3, 6, 3)), shape=3)
    pm.Normal("y", pt.as_tensor([-2.0, 0, 2])[z], 1.0, observed=rng.normal(0, 2, 3))
    return {"z": range(3), "weights": np.linspace(-5, 5, 51)}


def labels_under_three_scalars(rng):
    means, z = pm.Logistic("means", [-1, 1], 0.3, shape=2), pm.Bernoulli("z", pm.Beta("share", 4, 4), shape=2)
    pm.Normal("y", means[z], 1.0, observed=rng.normal(0, 2, 2))
    return {"z": BINARY, "means": np.linspace(-6, 6, 41), "share": np.linspace(-5, 5, 21)}


def state_under_three_scalars(rng):
    k = pm.Categorical("k", rng.dirichlet([3, 3, 3]))
    x = pm.Normal("x", pick(rng, 0, 0.5 * k), 0.8, shape=3)
    pm.Poisson("y", pt.exp(0.5 * x + 0.3 * k), observed=rng.poisson(2, 3))
    return {"k": range(3), "x": np.linspace(-5, 6, 31)}


def mixture_of_betas(rng):
    shape, alphas, betas = pick(rng, (), (2,)), rng.uniform(2, 9, 3), rng.uniform(2, 9, 3)
    components = pick(rng, pm.Beta.dist(alphas, betas), list(map(pm.Beta.dist, alphas, betas)))
    chance = pm.Mixture("chance", rng.dirichlet(np.ones(3)), components, shape=shape)
    pm.Deterministic("percent", 100 * chance)
    pm.Binomial("y", 9, chance, observed=rng.integers(0, 10, (2, *shape)))
    return {"chance": np.linspace(-16, 16, 161)}


def mixture_of_rates(rng):
    components = [pm.Gamma.dist(rng.uniform(2, 9), 2.0), pick(rng, pm.Exponential.dist(0.5), pm.Gamma.dist(2.0, 1.0))]
    pm.Poisson("y", pm.Mixture("rate", rng.dirichlet(np.ones(2)), components), observed=1 + rng.poisson(2, 4))
    return {"rate": LOGS}


def mixture_of_normals(rng):
    means = pm.NormalMixture("means", rng.dirichlet(np.ones(2)), rng.normal(0, 2, 2), rng.uniform(0.4, 1, 2), shape=2)
    mean = pick(rng, means[rng.integers(0, 2, 5)], pt.dot(rng.uniform(-1, 1, (5, 2)), means))
    pm.Normal("y", mean, 1.0, observed=rng.normal(size=5))
    return {"means": LINE}


KINDS = (
    *(grid_prior, network, nested_ranges, other_laws, unbounded, unknown_trials, fair_or_loaded),
    *(labels, labels_under_a_state, tied_labels, indicators, state_in_a_prior),
    *(switching_rate, switching_mean, switching_from_a_known_chance),
    *(labels_under_a_share, labels_under_two_means, unbounded_under_a_chance),
    *(state_under_a_scale, state_in_an_integrated_prior, switching_mean_under_a_scale),
    *(mixture_of_betas, mixture_of_rates, mixture_of_normals),
    *(switching_groups, switching_variance, two_switchpoints, indicators_spelled_otherwise, indicators_under_a_scale),
    *(abundance, abundance_at_three_sites),
    *(labels_under_dirichlet_weights, labels_under_three_scalars, state_under_three_scalars),
)
