"""Distributions of one number, known from a fine grid or from SciPy, and those of their sums."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import integrate, signal, special


@dataclass(frozen=True)
class Truth:
    """A mean or an sd that does not exist is not finite."""

    mean: float
    sd: float
    cdf: Callable
    ppf: Callable

    @classmethod
    def of(cls, frozen):
        return cls(frozen.mean(), frozen.std(), frozen.cdf, frozen.ppf)

    @classmethod
    def tabulated(cls, x, cdf, mean, sd):
        return cls(mean, sd, lambda at: np.interp(at, x, cdf), lambda q: np.interp(q, cdf, x))


def on_grid(x, log_density):
    """The truth, and the log of the total, by the trapezoid rule."""
    top = log_density.max()
    density = np.exp(log_density - top)
    below = integrate.cumulative_trapezoid(density, x, initial=0)
    mean = np.trapezoid(x * density, x) / below[-1]
    sd = (np.trapezoid((x - mean) ** 2 * density, x) / below[-1]) ** 0.5
    return Truth.tabulated(x, below / below[-1], mean, sd), top + np.log(below[-1])


def weighted_sum(truths, factors):
    """Of independent numbers, by convolving their masses on a common lattice."""
    mean = sum(factor * truth.mean for truth, factor in zip(truths, factors, strict=True))
    sd = sum((factor * truth.sd) ** 2 for truth, factor in zip(truths, factors, strict=True)) ** 0.5
    step, start, masses = sd / 500, 0.0, np.ones(1)
    for truth, factor in zip(truths, factors, strict=True):
        low, high = np.sort(factor * truth.ppf(np.array([1e-8, 1 - 1e-8])))
        edges = np.arange(low - step, high + 2 * step, step)
        masses = signal.fftconvolve(masses, np.abs(np.diff(truth.cdf(edges / factor))))
        start += edges[0] + step / 2
    return Truth.tabulated(start + step * (np.arange(len(masses)) + 0.5), np.cumsum(masses.clip(0)), mean, sd)


def normal_mixture(weights, means, variances):
    mean = np.sum(weights * means)
    sd = np.sum(weights * (variances + (means - mean) ** 2)) ** 0.5
    kept = weights > 1e-12
    weights, means, variances = weights[kept], means[kept], variances[kept]
    x = mean + sd * np.linspace(-3, 3, 25)
    # Exact at these points, which are the only ones that its ppf gives.
    cdf = special.ndtr((x[:, None] - means) / np.sqrt(variances)) @ weights
    return Truth(mean, sd, lambda at: np.interp(at, x, cdf), lambda q: x)
