"""Whether a point is a maximum. Any higher point proves that it is not, so the search need not be complete."""

from itertools import product

import numpy as np

# The docs give estimates no tolerance of their own. At a Gaussian peak these two say about the same.
NATS, SDS = 1e-6, 1e-3


def _steps(sds, lengths):
    directions = [signs for signs in product([-1, 0, 1], repeat=len(sds)) if any(signs)]
    return (np.multiply.outer(lengths, directions) * sds).reshape(-1, len(sds))


def climb(log_density, start, sds, rounds):
    """The highest point, and its height, that steps of every length and direction lead to."""
    steps = np.vstack([0 * sds, _steps(sds, 3.0 ** -np.arange(10))])
    point = start
    for _ in range(rounds):
        heights = log_density(*(point + steps).T)
        point = point + steps[heights.argmax()]
        if heights.argmax() == 0:
            break
    return point, heights.max()


def assert_highest(what, estimate, log_density, rival, sds, rounds=12):
    height = log_density(*estimate[:, None])[0]
    for start in (estimate, rival):
        point, top = climb(log_density, start, sds, rounds)
        is_as_high = np.isclose(height, top, rtol=1e-14, atol=NATS) or height > top
        is_near = np.all(np.abs(point - estimate) <= SDS * sds)
        assert is_as_high or is_near, f"{what} is {estimate}, but {point} is higher by {top - height:.3g} nats"


def is_level(log_density, point, sds):
    """Whether the density is no lower a short step away, as on a plateau or on the way to infinity."""
    heights = log_density(*np.vstack([point, point + _steps(sds, [0.03])]).T)
    return np.isfinite(heights[0]) and heights[1:].max() >= heights[0] - 1e-11


def has_clear_peak(log_density, start, sds):
    """Whether a climb ends on one smooth summit, so that an estimate ought to exist."""
    point, top = climb(log_density, start, sds, rounds=12)
    drops = top - log_density(*(point + _steps(sds, [0.03])).T)
    return bool(np.all((drops > 1e-6) & (drops < 0.1)))
