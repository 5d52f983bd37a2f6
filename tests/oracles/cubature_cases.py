"""Models with three to twenty scalars, whose posteriors are known because each is a simple one in disguise.

Each kind builds its model in the current context. It returns the truth of some elements, and the log evidence.
"""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import interpolate, special, stats

from .cubature_truths import Truth, normal_mixture, on_grid, weighted_sum


def hidden(name, distribution, *parameters, observed):
    """The same likelihood, in a form in which no conjugate pair is recognised."""

    def logp(value, *parameters):
        return pm.logp(distribution.dist(*parameters), value)

    pm.CustomDist(name, *parameters, logp=logp, observed=observed)


def rotated_glm(rng):
    """Each row of the design is one of some orthonormal vectors, along which the posterior factorises."""
    size, rows = rng.choice([3, 3, 4, 5, 6, 8, 12, 20]), rng.choice([2, 5, 15])
    directions, spread = stats.ortho_group.rvs(size, random_state=rng), rng.choice([1, 2.5, 5])
    units = 10.0 ** rng.integers(-3, 4, size)
    beta = pm.Normal("beta", 0, spread * units)
    eta = np.repeat(directions / units, rows, axis=0) @ beta
    true, grid = rng.normal(size=(size, 1)), np.linspace(-9 * spread, 9 * spread, 12001)[:, None]
    match rng.choice(["logistic", "poisson", "student", "laplace"]):
        case "logistic":
            y = rng.binomial(3, special.expit(true), (size, rows))
            pm.Binomial("y", 3, logit_p=eta, observed=y.ravel())
            likelihood = stats.binom(3, special.expit(grid)).logpmf
        case "poisson":
            y = rng.poisson(np.exp(true + 1), (size, rows))
            pm.Poisson("y", pt.exp(eta), observed=y.ravel())
            likelihood = stats.poisson(np.exp(grid)).logpmf
        case "student":
            y = true + rng.standard_t(4, (size, rows))
            pm.StudentT("y", 4, mu=eta, sigma=1, observed=y.ravel())
            likelihood = stats.t(4, grid).logpdf
        case _:
            y = rng.laplace(true, 1, (size, rows))
            pm.Laplace("y", eta, 1, observed=y.ravel())
            likelihood = stats.laplace(grid).logpdf
    prior = stats.norm(0, spread).logpdf(grid[:, 0])
    along, evidences = zip(*(on_grid(grid[:, 0], prior + likelihood(own).sum(axis=1)) for own in y), strict=True)
    return {
        "beta": [weighted_sum(along, unit * column) for unit, column in zip(units, directions.T, strict=True)]
    }, sum(evidences)


def small_regression(rng):
    """A Normal-Inverse-Gamma with so few rows that it has a funnel, and may lack moments."""
    size = int(rng.integers(2, 6))
    rows = size + rng.choice([-1, 0, 2, 6, 30])
    x = rng.normal(rng.choice([0, 5]), 1, (rows, size))
    y = x @ rng.normal(size=size) + rng.normal(size=rows)
    a, b, spread = rng.choice([0.6, 1.1, 3]), rng.uniform(0.5, 2), rng.choice([1, 10])
    variance = pm.InverseGamma("variance", a, b)
    beta = pm.Normal("beta", 0, spread * pt.sqrt(variance), shape=size)
    hidden("y", pm.Normal, x @ beta, pt.sqrt(variance), observed=y)

    covariance = np.linalg.inv(x.T @ x + np.eye(size) / spread**2)
    mean = covariance @ x.T @ y
    shape, rate = a + rows / 2, b + (y @ y - y @ x @ mean) / 2
    slopes = [
        Truth.of(stats.t(2 * shape, m, (v * rate / shape) ** 0.5))
        for m, v in zip(mean, np.diag(covariance), strict=True)
    ]
    evidence = stats.multivariate_t(None, b / a * (np.eye(rows) + spread**2 * x @ x.T), 2 * a).logpdf(y)
    return {"variance": [Truth.of(stats.invgamma(shape, scale=rate))], "beta": slopes}, evidence


def die(rng):
    size = rng.integers(3, 9)
    prior, counts = rng.choice([0.5, 1, 3], size), rng.poisson(rng.choice([1, 10, 1000]), size)
    p = pm.Dirichlet("p", prior)
    pm.Potential("counts", pt.sum(counts * pt.log(p)) + 0 * pt.sum(pt.sqrt(p)))
    after = prior + counts
    evidence = special.gammaln(after).sum() - special.gammaln(after.sum())
    evidence -= special.gammaln(prior).sum() - special.gammaln(prior.sum())
    return {"p": [Truth.of(stats.beta(own, after.sum() - own)) for own in after]}, evidence


def order_statistics(rng):
    """Exchangeable unknowns, sorted by a transform."""
    size, y = int(rng.integers(2, 7)), rng.normal(3, 1)
    is_positive = rng.random() < 0.5
    ordered = {"shape": size, "transform": pm.distributions.transforms.ordered, "initval": np.arange(1.0, size + 1)}
    x = pm.Gamma("x", 2, 1, **ordered) if is_positive else pm.Normal("x", 0, 2, **ordered)
    pm.Normal("y", x, 1, observed=np.full(size, y))
    grid = np.linspace(0 if is_positive else -10, 15, 20001)
    prior = stats.gamma(2) if is_positive else stats.norm(0, 2)
    log_density = prior.logpdf(grid) + stats.norm.logpdf(y, grid)
    below = on_grid(grid, log_density)[0].cdf(grid)
    ranks = (stats.beta(rank, size + 1 - rank).logpdf(below) for rank in range(1, size + 1))
    return {"x": [on_grid(grid, log_density + rank)[0] for rank in ranks]}, None


def nested_bounds(rng):
    """Each unknown is a share of the one before, and those shares are independent Betas."""
    upper, truths, logs, evidence, moments = 1.0, {}, [], 0.0, np.ones(2)
    for name in "abcd"[: rng.integers(2, 5)]:
        trials = rng.choice([3, 30, 300])
        successes = rng.binomial(trials, rng.uniform(0.1, 0.9))
        value = pm.Uniform(name, 0, upper)
        pm.Binomial(f"y_{name}", trials, value / upper, observed=successes)
        upper, share = value, stats.beta(1 + successes, 1 + trials - successes)
        grid = np.linspace(-25, -1e-9, 200001)
        logs.append(on_grid(grid, share.logpdf(np.exp(grid)) + grid)[0])
        total, moments = weighted_sum(logs, np.ones(len(logs))), moments * [share.moment(1), share.moment(2)]
        sd = (moments[1] - moments[0] ** 2) ** 0.5
        truths[name] = [Truth(moments[0], sd, lambda x, t=total: t.cdf(np.log(x)), lambda q, t=total: np.exp(t.ppf(q)))]
        evidence -= np.log(trials + 1)
    return truths, evidence


def several_hierarchies(rng):
    """Sets of groups that share only their noise, given which each set's spread is a problem of one number."""
    logs = np.linspace(-12, 5, 681)
    noise, spread = np.exp(logs[360:620, None]), np.exp(logs)
    sigma = pm.HalfNormal("sigma", 2)
    log_weights, sets = [], []
    for number in range(rng.integers(2, 6)):
        groups, rows = int(rng.choice([3, 8])), rng.choice([3, 6])
        y = rng.normal(rng.normal(0, rng.choice([0.1, 1, 3]), (groups, 1)), 1, (groups, rows))
        tau = pm.Exponential(f"tau{number}", 0.5)
        theta = pm.Normal(f"theta{number}", 0, tau, shape=groups)
        pm.Normal(f"y{number}", theta[np.repeat(np.arange(groups), rows)], sigma, observed=y.ravel())
        means, total = y.mean(axis=1), spread**2 + noise**2 / rows
        within = (
            -((y - means[:, None]) ** 2).sum() / (2 * noise**2) - groups * (rows - 1) * np.log(2 * np.pi * noise**2) / 2
        )
        between = -(means**2).sum() / (2 * total) - groups * np.log(2 * np.pi * rows * total) / 2
        log_weights.append(within + between + stats.expon(scale=2).logpdf(spread) + logs + np.log(0.025))
        sets.append((means[0], spread**2 / total, noise**2 / rows))
    of_sets = [special.logsumexp(each, axis=1, keepdims=True) for each in log_weights]
    of_noise = sum(of_sets) + stats.halfnorm(scale=2).logpdf(noise) + np.log(0.025 * noise)
    evidence = special.logsumexp(of_noise)
    truths = {"sigma": [_from_lattice(np.log(noise[:, 0]), of_noise[:, 0])]}
    for number, (mean, shrinkage, variance) in enumerate(sets):
        joint = log_weights[number] - of_sets[number] + of_noise - evidence
        truths[f"tau{number}"] = [_from_lattice(logs, special.logsumexp(joint, axis=0))]
        truths[f"theta{number}"] = [normal_mixture(np.exp(joint), shrinkage * mean, shrinkage * variance)]
    return truths, evidence


def _from_lattice(logs, log_masses):
    """A positive number, from the masses at evenly spaced values of its logarithm."""
    fine = np.linspace(logs[0], logs[-1], 40001)
    return on_grid(np.exp(fine), interpolate.CubicSpline(logs, log_masses)(fine) - fine)[0]


def plates(rng):
    """An effect for each of many groups of counts. Given the mean and the spread, each is a problem of one number."""
    groups, size = int(rng.integers(20, 30)), rng.choice([2, 10, 60])
    true, theta = rng.normal(rng.normal(), rng.choice([0.4, 1.5]), groups), np.linspace(-25, 25, 2501)
    mu, sigma = pm.Normal("mu", 0, 1), pm.LogNormal("sigma", 0, 0.5)
    if rng.random() < 0.5:
        effect = pm.Normal("theta", mu, sigma, shape=groups)
    else:
        effect = pm.Deterministic("theta", mu + sigma * pm.Normal("z", shape=groups))
    if rng.random() < 0.5:
        y = rng.binomial(size, special.expit(true))
        pm.Binomial("y", size, logit_p=effect, observed=y)
        likelihoods = stats.binom(size, special.expit(theta[:, None])).pmf(y)
    else:
        y = rng.poisson(np.exp(true))
        pm.Poisson("y", pt.exp(effect), observed=y)
        likelihoods = stats.poisson(np.exp(theta[:, None])).pmf(y)

    means, logs = np.linspace(-4, 4, 161), np.linspace(-2.8, 1.8, 47)
    priors = stats.norm.pdf(theta, means[:, None, None], np.exp(logs)[:, None]) * 0.02
    of_groups = priors @ likelihoods + 1e-300
    joint = np.log(of_groups).sum(axis=-1) + stats.norm.logpdf(means)[:, None] + stats.norm(0, 0.5).logpdf(logs)
    evidence = special.logsumexp(joint)
    fine = np.linspace(-4, 4, 8001)
    of_mean = interpolate.CubicSpline(means, special.logsumexp(joint, axis=1))(fine)
    of_effects = np.tensordot(priors, np.exp(joint - evidence)[..., None] / of_groups, ([0, 1], [0, 1])) * likelihoods
    truths = {
        "mu": [on_grid(fine, of_mean)[0]],
        "sigma": [_from_lattice(logs, special.logsumexp(joint, axis=0))],
        "theta": [on_grid(theta, np.log(density))[0] for density in of_effects.T],
    }
    return truths, evidence + np.log(0.05 * 0.1)


def _line(*centres):
    """A grid that is fine near each centre on every scale, and reaches very far."""
    return np.unique([centre + 1e-7 * np.sinh(np.linspace(-45, 45, 60001)) for centre in centres])


def _awkward_scalar(name, kind, rng):
    """One unknown with its data: its grid, its log density there, and how many moments it has."""
    positive = np.geomspace(1e-60, 1e14, 300001)
    match kind:
        case "conflict":
            y, width = rng.choice([8, 50, 1000]), rng.choice([0.03, 1])
            x = pm.StudentT(name, 3, mu=0, sigma=1)
            pm.StudentT(f"y_{name}", 3, mu=x, sigma=width, observed=y)
            grid = _line(0, y)
            return x, grid, stats.t(3).logpdf(grid) + stats.t(3, grid, width).logpdf(y), 2
        case "sign":
            y, centre = rng.choice([0.5, 4, 100]), rng.choice([0, 0.3])
            x = pm.Normal(name, centre, 4)
            pm.Normal(f"y_{name}", x**2, 0.5, observed=y)
            grid = _line(-(y**0.5), y**0.5)
            return x, grid, stats.norm(centre, 4).logpdf(grid) + stats.norm(grid**2, 0.5).logpdf(y), 2
        case "spike":
            y, place, width = rng.normal(1, 1), rng.choice([0, 0.731]), rng.choice([1e-1, 1e-3, 1e-5])
            x = pm.NormalMixture(name, [0.3, 0.7], mu=[place, 0], sigma=[width, 3])
            pm.Normal(f"y_{name}", x, 1, observed=y)
            grid = _line(place)
            prior = np.logaddexp(
                np.log(0.3) + stats.norm(place, width).logpdf(grid), np.log(0.7) + stats.norm(0, 3).logpdf(grid)
            )
            return x, grid, prior + stats.norm(grid).logpdf(y), 2
        case "heavy":
            y = rng.normal(size=rng.integers(1, 5))
            x = pm.HalfCauchy(name, 1)
            pm.Normal(f"y_{name}", 0, x, observed=y)
            return (
                x,
                positive,
                stats.halfcauchy.logpdf(positive) + stats.norm(0, positive[:, None]).logpdf(y).sum(axis=1),
                len(y),
            )
        case "plateau":
            # The likelihood levels off, so the prior's tail, which has no mean, goes on at a tiny height.
            y = rng.choice([3, 6, 40])
            x = pm.HalfCauchy(name, 1)
            pm.Normal(f"y_{name}", y / (1 + x), 1, observed=y)
            return x, positive, stats.halfcauchy.logpdf(positive) + stats.norm(y / (1 + positive)).logpdf(y), 0
        case "near zero":
            shape = rng.choice([0.2, 0.5, 1])
            x = pm.Gamma(name, shape, 1)
            pm.Poisson(f"y_{name}", x + 0.5, observed=1)
            return x, positive, stats.gamma(shape).logpdf(positive) + stats.poisson(positive + 0.5).logpmf(1), 2
        case "wall":
            y = rng.normal(1, 1)
            x = pm.Normal(name, 0, 2)
            pm.Potential(f"wall_{name}", pt.where(x > 0.5, 0, -np.inf))
            pm.Normal(f"y_{name}", x, 1, observed=y)
            grid = np.linspace(0.5, 12, 20001)
            return x, grid, stats.norm(0, 2).logpdf(grid) + stats.norm(grid).logpdf(y), 2
    y = rng.choice([0, 1e4]) + rng.normal(size=3)
    x = pm.Normal(name, 0, 1e4)
    pm.Logistic(f"y_{name}", x, 1, observed=y)
    grid = y.mean() + np.linspace(-20, 20, 20001)
    return x, grid, stats.norm(0, 1e4).logpdf(grid) + stats.logistic(grid[:, None]).logpdf(y).sum(axis=1), 2


def awkward_scalars(rng):
    """Independent unknowns with several modes, spikes, walls or heavy tails, tied by a term that is always 0."""
    kinds = ["conflict", "sign", "spike", "heavy", "plateau", "near zero", "wall", "plain", "plain"]
    unknowns, truths, evidence = [], {}, 0.0
    for number, kind in enumerate(rng.choice(kinds, rng.integers(3, 5))):
        name = f"{kind} {number}"
        x, grid, log_density, moments = _awkward_scalar(name, kind, rng)
        truth, own_evidence = on_grid(grid, log_density)
        truths[name] = [replace(truth, mean=truth.mean if moments else np.inf, sd=truth.sd if moments > 1 else np.inf)]
        unknowns.append(x)
        evidence += own_evidence
    pm.Potential("tie", 0 * pt.tanh(sum(unknowns)))
    return truths, evidence


def switching_labels(rng):
    """Clusters so far apart that each belongs to one component, in any of the orders."""
    size, rows = int(rng.choice([3, 3, 4])), 6
    y = rng.normal(12.0 * np.arange(size)[:, None] + rng.normal(), 0.5, (size, rows))
    pm.NormalMixture("y", np.ones(size) / size, pm.Normal("mu", 6 * size, 15, shape=size), 0.5, observed=y.ravel())
    variance = 1 / (15**-2 + rows / 0.25)
    means = variance * (6 * size / 15**2 + y.sum(axis=1) / 0.25)
    cluster = stats.multivariate_normal(np.full(rows, 6 * size), 0.25 * np.eye(rows) + 15**2)
    evidence = special.gammaln(size + 1) + cluster.logpdf(y).sum() - y.size * np.log(size)
    grid = np.linspace(-10, 60, 70001)
    return {
        "mu": [on_grid(grid, special.logsumexp(stats.norm(means, variance**0.5).logpdf(grid[:, None]), axis=1))[0]]
        * size
    }, evidence


KINDS = [
    rotated_glm,
    small_regression,
    awkward_scalars,
    die,
    several_hierarchies,
    order_statistics,
    awkward_scalars,
    nested_bounds,
    plates,
    switching_labels,
]
