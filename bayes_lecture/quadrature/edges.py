"""The limit of a density at an end of its support, where it cannot be evaluated.

It is followed over many orders of magnitude. A limit is given only if it has settled, or climbs or falls as a power
of the distance does, or faster. Nothing is extrapolated.
"""

import numpy as np

_STEPS = 12
# Distances go from the median's down to this power of two, or up to its inverse. Quadrature reaches a little further.
_DEEPEST = -200
_SETTLED = 1e-6
_ROUNDING = 1e-13


def ladder(edge: np.ndarray, median: np.ndarray) -> np.ndarray:
    """Points on the way to the edge, along a first axis. Their distances are powers of two, and so are exact."""
    is_end = np.isfinite(edge)
    distance = np.where(is_end, np.abs(median - edge), np.maximum(np.abs(median), 2.0**-60))
    start = np.round(np.log2(distance))
    stop = np.where(is_end, np.maximum(np.log2(np.spacing(np.abs(edge))) + 4, _DEEPEST), -_DEEPEST)
    exponents = start + np.multiply.outer(np.arange(1, _STEPS + 1), np.trunc((stop - start) / _STEPS))
    points = np.where(is_end, edge + np.sign(median - edge) * 2.0**exponents, np.sign(edge) * 2.0**exponents)
    has_room = np.where(is_end, start - stop, stop - start) >= _STEPS
    return np.where(has_room, points, np.nan)


def limit(log_density: np.ndarray, log_slope: np.ndarray | float) -> np.ndarray:
    """Of their difference along a `ladder`, or NaN. A density of zero may be underflow, so finite ones come first."""
    logs = log_density - log_slope
    finite = np.logical_and.accumulate(np.isfinite(logs), axis=0).sum(axis=0)
    last_three = np.maximum(finite - np.array([3, 2, 1]).reshape(3, *[1] * finite.ndim), 0)
    first, second, third = np.take_along_axis(logs, last_three, axis=0)
    sizes = np.abs(np.broadcast_to(log_density, logs.shape))
    noise = _ROUNDING * np.take_along_axis(sizes, last_three, axis=0).max(axis=0)
    before, step = second - first, third - second

    has_settled = np.abs(step) + noise < _SETTLED
    keeps_going = (before * step > 0) & (np.abs(step) - noise > 0.999 * np.abs(before)) & (np.abs(before) > 1e3 * noise)
    found = np.select([has_settled, keeps_going], [third, np.sign(step) * np.inf], np.nan)
    return np.where(finite >= 3, found, np.where((logs[-_STEPS + 2 :] == -np.inf).all(axis=0), -np.inf, np.nan))
