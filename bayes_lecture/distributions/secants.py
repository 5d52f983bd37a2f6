"""Quantiles of a costly cdf. Its normal score is nearly straight, so secants take half the steps of a bracket."""

from collections.abc import Callable

import numpy as np

_MOST_SECANTS = 10

type Excess = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From points, and the positions of the quantiles that they stand for, to how far each point's score is too high."""


@np.errstate(all="ignore")
def by_secants(excess: Excess, lower: np.ndarray, upper: np.ndarray, close: float) -> np.ndarray:
    """The points between the bounds at which the `excess` is `close` to 0, or NaN where a few steps find none.

    They start from 0 with a slope of 1, so the points should be measured from a guess, in units like the score's.
    """
    roots, waiting = np.full(len(lower), np.nan), np.arange(len(lower))
    z, slope = np.zeros(len(lower)), np.ones(len(lower))
    gap = excess(z, waiting)
    for steps_left in reversed(range(_MOST_SECANTS)):
        is_close = np.abs(gap) <= close
        roots[waiting[is_close]] = z[is_close]
        goes_on = ~is_close & (slope > 0) & np.isfinite(gap)
        waiting, z, gap, slope = waiting[goes_on], z[goes_on], gap[goes_on], slope[goes_on]
        if not (steps_left and len(waiting)):
            break
        # A step stops short of the bounds, beyond which a cdf may say nothing.
        step = np.clip(-gap / slope, 0.9 * (lower[waiting] - z), 0.9 * (upper[waiting] - z))
        z, before, gap = z + step, gap, excess(z + step, waiting)
        slope = (gap - before) / step
    return roots
