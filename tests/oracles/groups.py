"""Many groups integrated at once, against each group solved alone, which the oracle for integrals vouches for.

The joint evidence is also held to PyMC's own log density, by Bayes' identity.
"""

import warnings
from contextlib import suppress

import numpy as np
import pymc as pm
from oracle import identity_gap

import bayes_lecture as bl

from . import Outcome

LEAST_SOLVED = 0.8


def robust(rng, unit, centres):
    nu, y = rng.uniform(1, 8), unit * (centres + rng.standard_cauchy(len(centres)))
    return y, lambda of: pm.StudentT.dist(nu, mu=of(pm.Normal, "mu", 0, 20 * unit), sigma=unit)


def kinked(rng, unit, centres):
    return unit * rng.laplace(centres), lambda of: pm.Laplace.dist(of(pm.Logistic, "mu", 0, 5 * unit), unit)


def heavy_prior(rng, unit, centres):
    return unit * rng.normal(5 * centres), lambda of: pm.Normal.dist(of(pm.Cauchy, "mu", 0, unit / 10), unit)


def own_mean_and_sd(rng, unit, centres):
    def rows(of):
        return pm.Normal.dist(of(pm.Normal, "mu", 0, 10 * unit), of(pm.Gamma, "sd", 3, 2 / unit))

    return unit * rng.normal(centres), rows


def counts(rng, unit, centres):
    return rng.poisson(np.exp(centres / 3)), lambda of: pm.Poisson.dist(unit * of(pm.LogNormal, "rate", -np.log(unit)))


def proportions(rng, unit, centres):
    y = rng.binomial(12, 1 / (1 + np.exp(-centres)))
    if rng.random() < 0.5:
        return y, lambda of: pm.Binomial.dist(12, of(pm.Kumaraswamy, "p", 2, 3))
    return y, lambda of: pm.Binomial.dist(12, logit_p=of(pm.Normal, "b", 0, 2 * unit) / unit)


def bounds(rng, unit, centres):
    y = unit * rng.uniform(0, 1 + np.abs(centres))
    if rng.random() < 0.5:
        return y, lambda of: pm.Uniform.dist(0, of(pm.HalfNormal, "top", 5 * unit))
    return y, lambda of: pm.Uniform.dist((mu := of(pm.Normal, "mu", 0, 9 * unit)) - 9 * unit, mu + 9 * unit)


def scale_that_may_be_negative(rng, unit, centres):
    return unit * rng.normal(0, 1, len(centres)), lambda of: pm.Logistic.dist(0, of(pm.Normal, "s", unit, unit))


def two_roots(rng, unit, centres):
    return rng.normal(centres**2), lambda of: pm.Normal.dist((of(pm.Normal, "c", unit, 3 * unit) / unit) ** 2, 1)


def spike_and_slab(rng, unit, centres):
    def rows(of):
        return pm.Normal.dist(of(pm.Laplace, "c", 0, unit), unit)

    def mixed(of):
        return pm.StudentT.dist(4, mu=of(pm.NormalMixture, "c", [0.5, 0.5], [unit, 0], [unit / 1e4, unit]), sigma=unit)

    return unit * rng.normal(centres / 3), mixed if rng.random() < 0.7 else rows


KINDS = [robust, kinked, heavy_prior, own_mean_and_sd, counts, proportions, bounds]
KINDS += [scale_that_may_be_negative, two_roots, spike_and_slab]


def model_of(rows, y, index, count):
    """With a `count` of None, the unknowns are scalars."""
    with pm.Model() as model:
        picked = None if count is None else pm.Data("index", index)

        def of(prior, name, *parameters):
            unknown = prior(name, *parameters, shape=count)
            return unknown if count is None else unknown[picked]

        distribution = pm.distributions.shape_utils.change_dist_size(rows(of), (len(y),))
        model.register_rv(distribution, "y", observed=y)
    return model


def examine(seed):
    rng = np.random.default_rng(seed)
    unit, count = 10 ** rng.uniform(-6, 9) if rng.random() < 0.5 else 1.0, rng.integers(3, 7)
    index = rng.permutation(np.repeat(np.arange(count), rng.integers(1, 7, count)))
    y, rows = KINDS[seed % len(KINDS)](rng, unit, rng.normal(0, 3, count)[index])
    model = model_of(rows, y, index, int(count))
    with warnings.catch_warnings(action="ignore", category=bl.UndefinedEstimateWarning):
        try:
            exact = bl.solve(model)
            alone = [bl.solve(model_of(rows, y[index == group], None, None)) for group in range(count)]
        except bl.NoExactSolution:
            return Outcome.REFUSED
        assert identity_gap(model, exact) < 1e-7
        assert_close("the log evidence", exact.log_evidence, sum(x.log_evidence for x in alone), 2 * exact.error)
        compare(exact, alone, y)
    return Outcome.SOLVED


def compare(exact, alone, y):
    def marginals(name):
        return exact[name], [each[name] for each in alone]

    pairs = {name: marginals(name) for name in exact}
    with suppress(bl.NoExactSolution, ValueError):
        pairs["y"] = exact.predictive("y", index=np.arange(len(alone))), [each.predictive("y") for each in alone]
    for name, (together, apart) in pairs.items():
        # A model of one group predicts each of its rows alike.
        mean, sd = (np.array([np.ravel(getattr(x, moment)())[0] for x in apart]) for moment in ("mean", "std"))
        width = np.where(np.isfinite(sd), sd, np.abs(y).max())
        assert_close(f"the mean of {name}", together.mean(), mean, 2e-6 * width)
        assert_close(f"the sd of {name}", together.std(), sd, 2e-6 * width)
        if name == "y":
            continue
        places = together.ppf(0.3)
        assert_close(f"the cdf of {name}", [x.cdf(at) for x, at in zip(apart, places, strict=True)], 0.3, 2e-6)
        assert_close(f"the mode of {name}", together.mode(), [x.mode() for x in apart], 2e-3 * width)
        assert_close(f"the MAP of {name}", exact.map[name], [x.map[name] for x in alone], 2e-3 * width)
        assert_close(f"the MLE of {name}", exact.mle[name], [x.mle[name] for x in alone], 2e-3 * width)


def assert_close(what, got, right, tolerance):
    got, right = np.broadcast_arrays(np.asarray(got, float), right)
    with np.errstate(invalid="ignore"):
        agree = (np.abs(got - right) <= tolerance) | (got == right) | (np.isnan(got) & np.isnan(right))
    assert agree.all(), f"{what} is {got}, but the groups alone give {right}"
