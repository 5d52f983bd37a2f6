"""Draws are rounded, and near an end of the support one float can stand for much of the mass."""

import numpy as np

from .distributions import Distribution


def randomised_cdf(distribution: Distribution, draws: np.ndarray, tiny: float, rng: np.random.Generator) -> np.ndarray:
    """Each element's cdf at a random point of the mass that its draw stands for, so that ties are uniform too.

    `tiny` is the least normal number of the type that the sampler worked in, and so also tells its precision.
    """
    precision = np.finfo(np.float32 if tiny > 1e-300 else np.float64).eps
    lower, upper = distribution.support()
    step = np.maximum(np.spacing(np.abs(draws)) * (precision / np.finfo(float).eps / 2), tiny)
    with np.errstate(all="ignore"):
        room = np.minimum(np.minimum(draws - lower, upper - draws), np.ptp(draws, axis=0))
    if np.all(room > 1e5 * step):
        return distribution.cdf(draws)
    overflowed = np.abs(draws) >= 1 / tiny
    low, high = (
        distribution.cdf(np.where(overflowed, np.where(draws > 0, 1 / tiny, -np.inf), draws - step)),
        distribution.cdf(np.where(overflowed, np.where(draws > 0, np.inf, -1 / tiny), draws + step)),
    )
    return low + rng.random(draws.shape) * (high - low)
