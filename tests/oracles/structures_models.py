"""Models that need more of an integral than its nodes: correlated slopes, loops, wide spreads and far tails.

Each kind builds its model in the current context. It returns the truth of some elements, and the log evidence, from a
density that is written out in NumPy on a lattice.
"""

import itertools
import math

import mpmath
import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from scipy import interpolate, signal, special, stats

from .cubature_truths import normal_mixture, on_grid


def _along(axes, log_joint, axis, value=np.asarray):
    """The truth of an increasing function of one axis of an even lattice."""
    others = tuple(other for other in range(len(axes)) if other != axis)
    logs = special.logsumexp(log_joint, axis=others)
    fine = np.linspace(axes[axis][0], axes[axis][-1], 8001)
    x = value(fine)
    return on_grid(x, interpolate.CubicSpline(axes[axis], logs)(fine) - np.log(np.gradient(x, fine)))[0]


def _log_total(axes, log_joint):
    return special.logsumexp(log_joint) + sum(np.log(x[1] - x[0]) for x in axes)


def correlated_slopes(rng):
    """Every subject is seen at the same times, so each one's own least-squares line is Normal about the common one."""
    subjects, times, noise = int(rng.integers(6, 40)), np.arange(4.0) + rng.choice([-1.5, 0]), rng.choice([0.3, 1])
    design, eta, centre = np.column_stack([np.ones(4), times]), rng.choice([1, 2, 4]), rng.normal(size=2)
    rho = rng.uniform(-0.9, 0.9)
    lines = rng.multivariate_normal([1, 0], [[1, rho / 2], [rho / 2, 0.25]], subjects)
    y = lines @ design.T + rng.normal(0, noise, (subjects, 4))

    chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=eta, sd_dist=pm.LogNormal.dist(-0.3, 0.5, shape=2))
    mu = pm.Normal("mu", 0, 3, shape=2)
    match rng.integers(3):
        case 0:
            effects = pm.MvNormal("lines", centre + mu, chol=chol, shape=(subjects, 2))
        case 1:
            effects = centre + mu + pt.dot(chol, pm.Normal("z", shape=(2, subjects))).T
        case _:
            effects = centre + mu + pm.Normal("z", shape=(subjects, 2)) @ chol.T
    subject = np.repeat(np.arange(subjects), 4)
    pm.Normal("y", effects[subject, 0] + effects[subject, 1] * np.tile(times, subjects), noise, observed=y.ravel())

    axes = np.linspace(-3.5, 2, 111), np.linspace(-3.5, 2, 111), np.linspace(-7, 7, 141)
    a, b, t = np.meshgrid(*axes, indexing="ij", sparse=True)
    r, of_fit = np.tanh(t), noise**2 * np.linalg.inv(design.T @ design)
    entries = np.broadcast_arrays(np.exp(2 * a), r * np.exp(a + b), r * np.exp(a + b), np.exp(2 * b))
    spread = np.stack(entries, axis=-1).reshape(*entries[0].shape, 2, 2) + of_fit
    fits = np.linalg.lstsq(design, y.T)[0].T
    mean, scatter = fits.mean(axis=0) - centre, subjects * np.cov(fits.T, ddof=0)
    of_mean = spread / subjects + 9 * np.eye(2)
    log_joint = (
        stats.norm.logpdf(y, fits @ design.T, noise).sum()
        + subjects * np.linalg.slogdet(of_fit)[1] / 2
        - np.log(subjects)
        - ((subjects - 1) * np.linalg.slogdet(spread)[1] + (np.linalg.inv(spread) * scatter).sum(axis=(-2, -1))) / 2
        - (np.linalg.slogdet(of_mean)[1] + np.linalg.inv(of_mean) @ mean @ mean) / 2
        + stats.norm(-0.3, 0.5).logpdf(a)
        + stats.norm(-0.3, 0.5).logpdf(b)
        + stats.beta(eta, eta, -1, 2).logpdf(r)
        + np.log1p(-(r**2))
    )
    weights, gain = special.softmax(log_joint).ravel(), 9 * np.linalg.inv(of_mean).reshape(-1, 2, 2)
    truths = {
        "chol_stds": [_along(axes, log_joint, axis, np.exp) for axis in (0, 1)],
        "mu": [normal_mixture(weights, gain[:, i] @ mean, 9 * (1 - gain[:, i, i])) for i in (0, 1)],
    }
    return truths, _log_total(axes, log_joint)


def arma(rng):
    """The shocks come from a scan in the model, and from a loop in long floats here."""
    y = signal.lfilter([1, rng.uniform(0, 0.6)], [1, -rng.uniform(0, 0.7)], rng.normal(size=rng.choice([20, 60])))
    phi, theta, sigma = pm.Normal("phi", 0, 0.4), pm.Normal("theta", 0, 0.4), pm.LogNormal("sigma", 0, 0.5)
    surprises = y - phi * np.append(0, y[:-1])
    shocks = pytensor.scan(
        lambda x, last, theta: x - theta * last, surprises, pt.zeros(()), theta, return_updates=False
    )
    pm.Potential("y", pm.logp(pm.Normal.dist(0, sigma), shocks))

    # Where |θ| > 1 the shocks explode, but for a sliver of φ that no lattice would find. They are linear in φ.
    # At a root of the series' own polynomial they explode for no φ, which makes a spike in θ.
    roots = [-x.real for x in np.roots(y) if x.imag == 0 and 1 < abs(x) < 2.9]
    beside = np.add.outer(roots, np.outer([-1, 1], np.geomspace(1e-13, 0.1, 400)))
    axes = np.union1d(np.linspace(-3, 3, 1501), beside), np.linspace(-1.5, 2, 71)
    fits = np.array([_fit_of_lags(y, b) for b in axes[0]]).T[..., None]
    (best, log_curvature, squares), variance = fits, np.exp(2 * axes[1])
    of_fit = variance * np.exp(-log_curvature)
    log_joint = stats.norm.logpdf(axes[0], 0, 0.4)[:, None] + stats.norm.logpdf(axes[1], 0, 0.5)
    log_joint += -len(y) * np.log(2 * np.pi * variance) / 2 - squares / variance / 2
    log_joint += (np.log(2 * np.pi * variance) - log_curvature) / 2 + stats.norm.logpdf(best, 0, np.sqrt(0.16 + of_fit))
    log_joint, pull = np.maximum(log_joint, log_joint.max() - 200), 0.16 / (0.16 + of_fit)
    log_masses = log_joint + np.log(np.gradient(axes[0]) * (axes[1][1] - axes[1][0]))[:, None]
    truths = {
        "phi": [normal_mixture(special.softmax(log_masses).ravel(), (pull * best).ravel(), (pull * of_fit).ravel())],
        "theta": [on_grid(axes[0], special.logsumexp(log_joint, axis=1))[0]],
        "sigma": [_along(axes, log_masses, 1, np.exp)],
    }
    return truths, special.logsumexp(log_masses)


@mpmath.workdps(80)
def _fit_of_lags(y, theta):
    """The φ with the least squared shocks, the log of their curvature in φ, and those squares."""
    filtered = list(itertools.accumulate(map(mpmath.mpf, y), lambda last, x: x - float(theta) * last))
    cross, curvature = mpmath.fdot(filtered[1:], filtered[:-1]), mpmath.fdot(filtered[:-1], filtered[:-1])
    squares = mpmath.fdot(filtered, filtered) - cross**2 / curvature
    return float(cross / curvature), float(mpmath.log(curvature)), float(squares)


def sparse_groups(rng):
    """Few rows in each group, some of which have no successes or no failures, under a spread with a heavy tail."""
    groups, rows = int(rng.integers(8, 30)), int(rng.integers(3, 7))
    true, shift = rng.normal(0, rng.choice([0.5, 2]), (groups, 1)), rng.normal(0, 0.5, (groups, rows))
    mu, sigma = pm.Normal("mu", 0, 1), pm.HalfCauchy("sigma", 1)
    is_centred = rng.random() < 0.5
    effect = pm.Normal("theta", mu, sigma, shape=groups) if is_centred else mu + sigma * pm.Normal("z", shape=groups)
    match rng.integers(3):
        case 0:
            y = rng.binomial(1, special.expit(true + shift))
            pm.Bernoulli("y", logit_p=effect[:, None] + shift, observed=y)

            def log_likelihood(theta):
                return special.log_expit((2 * y - 1) * (theta[..., None, None] + shift)).sum(axis=-1)
        case kind:
            y = rng.negative_binomial(3, 3 / (3 + np.exp(true + shift)))
            rate = np.exp(shift) * pt.exp(effect)[:, None]
            if kind == 1:
                pm.NegativeBinomial("y", mu=rate, alpha=3, observed=y)
            else:
                pm.Poisson("y", rate, observed=y)

            def log_likelihood(theta):
                rate = np.exp(np.clip(theta, -200, 200)[..., None, None] + shift)
                return (stats.nbinom(3, 3 / (3 + rate)) if kind == 1 else stats.poisson(rate)).logpmf(y).sum(axis=-1)

    # Steps of θ are short where the likelihoods bend, and long where they are level or nothing.
    # Large counts make a narrow likelihood.
    t = np.linspace(-12, 12, 2400 * math.ceil(math.sqrt(1 + y.sum(axis=1).max()) / 12) + 1)
    theta, lengths = 2 * np.sinh(t), 2 * np.cosh(t) * (t[1] - t[0])
    axes = np.linspace(-5, 5, 201), np.linspace(-12, 8, 201)
    likelihoods, of_groups = np.exp(log_likelihood(theta)), []
    for spread in np.exp(axes[1]):
        if spread > 0.05:
            of_groups.append(stats.norm.pdf(theta, axes[0][:, None], spread) * lengths @ likelihoods)
        else:
            z, weights = special.roots_hermitenorm(5)
            of_groups.append(weights @ np.exp(log_likelihood(axes[0][:, None] + spread * z)) / weights.sum())
    log_joint = np.log(np.stack(of_groups, axis=1) + 1e-300).sum(axis=-1) + stats.norm.logpdf(axes[0])[:, None]
    log_joint += stats.halfcauchy.logpdf(np.exp(axes[1])) + axes[1]
    truths = {"mu": [_along(axes, log_joint, 0)], "sigma": [_along(axes, log_joint, 1, np.exp)]}
    return truths, _log_total(axes, log_joint)


def groups_of_one(rng):
    """So few rows that the noise has a heavy tail, far out in which a group's mean crosses its typical value."""
    group = np.array([0, 0, 1, 1, 2, *rng.integers(3, size=rng.integers(2))])
    y = rng.normal(0, 2, 3)[group] + rng.normal(size=len(group))
    variance = pm.HalfFlat("variance")
    pm.Potential("jeffreys", -pt.log(variance))
    spread = pm.LogNormal("spread", pt.log(pt.sqrt(variance)) - 0.5, 1.25)
    pm.Normal("y", pm.Normal("mu", pm.Flat("overall"), spread, shape=3)[group], pt.sqrt(variance), observed=y)

    sizes = np.bincount(group)
    means = np.bincount(group, y) / sizes
    log_sigma, log_ratio = (x.reshape(-1, 1) for x in np.meshgrid(np.arange(-5, 12, 0.1), np.arange(-9, 9, 0.2)))
    within, between = np.exp(2 * log_sigma) / sizes, np.exp(2 * (log_sigma + log_ratio))
    of_overall = 1 / (1 / (within + between)).sum(axis=1, keepdims=True)
    overall = of_overall * (means / (within + between)).sum(axis=1, keepdims=True)
    log_joint = (
        stats.norm.logpdf(means, overall, np.sqrt(within + between)).sum(axis=1, keepdims=True)
        + np.log(of_overall) / 2
        - (len(y) - 3) * log_sigma
        - np.sum((y - means[group]) ** 2) / 2 * np.exp(-2 * log_sigma)
        + stats.norm.logpdf(log_ratio, -0.5, 1.25)
    )
    pull = within / (within + between)
    centres, variances = means + pull * (overall - means), pull * between + pull**2 * of_overall
    weights = special.softmax(log_joint).ravel()
    return {"mu": [normal_mixture(weights, centres[:, i], variances[:, i]) for i in range(3)]}, None


def rare_events(rng):
    """A few successes in very many trials, whose log factorials cancel. Whole numbers give the coefficients here."""
    trials, y = int(10 ** rng.uniform(7, 9.3)), rng.poisson(5, 30)
    pm.Binomial("y", trials, logit_p=pm.Normal("a", 0, 20), observed=y)

    a = np.log(5 / trials) + np.linspace(-2, 2, 401)
    log_joint = y.sum() * a - len(y) * trials * np.logaddexp(0, a) + stats.norm.logpdf(a, 0, 20)
    return {}, _log_total([a], log_joint) + sum(math.log(math.comb(trials, k)) for k in y)


def vague_saturation(rng):
    """The likelihood levels off, so the moments' tails rise far beyond any grid before a wide LogNormal ends them."""
    x, width = np.array([0.02, 0.06, 0.2, 0.6, 1.1]), rng.uniform(9, 20)
    y = rng.normal(200 * x / (0.06 + x), 3)
    pm.Normal("y", 200 * x / (pm.LogNormal("k", 0, width) + x), 3, observed=y)

    u = np.log(0.06) + np.linspace(-0.6, 0.6, 801)
    log_joint = stats.norm.logpdf(y, 200 * x / (np.exp(u)[:, None] + x), 3).sum(axis=1) + stats.norm.logpdf(u, 0, width)
    return {"k": [_along([u], log_joint, 0, np.exp)]}, _log_total([u], log_joint)


KINDS = [correlated_slopes, arma, sparse_groups, groups_of_one, rare_events, vague_saturation]
