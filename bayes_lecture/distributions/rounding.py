"""Draws are rounded, and near an end of the support one float can stand for much of the mass."""

import numpy as np

from . import Distribution

# With this many floats between a draw and an edge, and across the draws, rounding cannot be seen.
_AMPLE_FLOATS = 1e5


def precision_of(tiny: float) -> float:
    """The relative spacing of the float type whose least normal number is `tiny`."""
    return float(np.finfo(np.float32 if tiny > np.finfo(float).tiny else float).eps)


def half_spacing(draws: np.ndarray, tiny: float) -> np.ndarray:
    """How far rounding can have moved each draw."""
    with np.errstate(invalid="ignore", over="ignore"):
        spacing = np.spacing(np.abs(draws)) * (precision_of(tiny) / np.finfo(float).eps)
    return np.fmax(spacing / 2, tiny)


def randomised_cdf(distribution: Distribution, draws: np.ndarray, tiny: float, rng: np.random.Generator) -> np.ndarray:
    """Each element's cdf at a random point of the mass that its draw stands for, so that ties are uniform too.

    `tiny` is the least normal number of the type that the sampler worked in.
    """
    lower, upper = distribution.support()
    huge = 1 / tiny
    with np.errstate(all="ignore"):
        room = np.minimum(np.minimum(draws - lower, upper - draws), np.ptp(draws, axis=0))
        size = np.abs(draws)
        spacing = np.maximum(size * precision_of(tiny), tiny)
        if np.all(room > _AMPLE_FLOATS * spacing) and size.max() < huge:
            return distribution.cdf(draws)
        step = half_spacing(draws, tiny)
        below, above = draws - step, draws + step
    # A draw that has overflowed stands for the whole tail.
    low = distribution.cdf(np.where(draws <= -huge, -np.inf, np.minimum(below, huge)))
    high = distribution.cdf(np.where(draws >= huge, np.inf, np.maximum(above, -huge)))
    return low + rng.random(draws.shape) * (high - low)
