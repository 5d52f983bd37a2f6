"""Numerical searches for where a continuous density is highest: its mode and its shortest interval."""

import numpy as np
from scipy import special

from . import solvers
from .base import Bounds
from .expectations import flatten
from .sliding import Bracket, bracket_shortest, narrowed
from .special import Values
from .univariate import Univariate

# Both ends of the support, and quantiles that reach far into each tail.
_PROBABILITIES = np.concatenate([[0], special.expit(np.linspace(-16, 16, 129)), [1]])[:, None]
# Log densities closer than this are level.
_LEVEL = 1e-11
_CELLS_OF_SHARES = 32


def is_u_shaped(distribution: Univariate) -> Values:
    """Whether the density climbs towards both ends of its support."""
    lower, upper = distribution._support()
    if not np.any(np.isfinite(lower) & np.isfinite(upper)):
        return False
    shape, (flat,) = flatten(distribution)
    outermost = _PROBABILITIES[[[0, -1], [1, -2], [2, -3]]]
    at_ends, near_ends, further_in = np.asarray(flat._log_density_anywhere(flat._ppf_anywhere(outermost)))
    climbs = (at_ends == np.inf) | (near_ends > further_in + _LEVEL)
    return climbs.all(0).reshape(shape)


def find_mode(distribution: Univariate) -> Values:
    """The top of the density; NaN if it is flat there, or has several peaks."""
    shape, (flat,) = flatten(distribution)
    # Beside a spike, numerical quantiles may be out of order, or just outside the support.
    x = np.sort(np.clip(flat._ppf_anywhere(_PROBABILITIES), *flat._support()), axis=0)
    heights = _with_known_ends(flat, x, flat._log_density_anywhere(x))
    top, index = heights.argmax(0), np.arange(x.shape[1])
    highest = heights[top, index]
    steps = np.diff(heights, axis=0)
    before_top = np.arange(len(x) - 1)[:, None] < top
    several = np.where(before_top, steps < -_LEVEL, steps > _LEVEL).any(0)
    far_from_top = abs(_PROBABILITIES - _PROBABILITIES[top, 0]) > 0.01
    level = (heights > highest - _LEVEL) & far_from_top

    def depth(offset: np.ndarray, i: np.ndarray) -> Values:
        i = i.astype(int)
        height = flat._at(i)._log_density_anywhere(x[top[i], i] + offset)
        return -np.exp(height - highest[i])

    mode = x[top, index]
    inner = np.flatnonzero((top > 0) & (top < len(x) - 1) & np.isfinite(highest))
    if inner.size:
        # As offsets, so that the solver's relative tolerance does not depend on the location.
        bracket = [x[top[inner] + side, inner] - mode[inner] for side in (-1, 0, 1)]
        mode[inner] += solvers.find_minimum(depth, bracket, args=(inner,)).x
    return np.where(several | level.any(0) | np.isnan(highest), np.nan, mode).reshape(shape)


def _with_known_ends(flat: Univariate, x: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """An end whose density is not known counts for nothing, if the density is still falling very close to it."""
    for end, inner in ((0, 1), (-1, -2)):
        if (is_unknown := np.isnan(heights[end])).any():
            close = flat._log_density_anywhere(x[end] + (x[inner] - x[end]) * np.array([[1e-30], [1e-15]]))
            closer, close = np.asarray(close)
            heights[end, is_unknown & (closer <= close) & (close < heights[inner])] = -np.inf
    return heights


def shortest_interval(distribution: Univariate, prob: Values, unimodal: bool) -> Bounds:
    """Slide an interval of probability `prob` until the density is equal at its ends, or it meets an edge."""
    shape, (flat, outside) = flatten(distribution, 1 - prob)
    index = np.arange(outside.size)

    def ends(share_below: Values, i: np.ndarray) -> Bounds:
        some = flat._at(i)
        return some._ppf_anywhere(share_below * outside[i]), some._isf_anywhere((1 - share_below) * outside[i])

    def imbalance(share_below: Values, i: np.ndarray) -> Values:
        i = i.astype(int)
        lower, upper = map(flat._at(i)._log_density_anywhere, ends(share_below, i))
        # An edge whose density is not known is approached from within.
        lower, upper = (np.where(np.isnan(x), -np.inf, x) for x in (lower, upper))
        # Bounded, because the log density at an edge is often infinite.
        return np.where(lower == upper, 0.0, np.tanh((lower - upper) / 4))

    start, stop = np.zeros(outside.size), np.ones(outside.size)
    if not unimodal:
        rough = bracket_shortest(lambda shares: ends(shares, index), 1 - outside, _CELLS_OF_SHARES)
        start, best, stop, _ = rough
        # A spike at an edge (the exponential of a Student-t has one) must not pass for the best interval.
        start = np.where((start == 0) & (best > 1e-9), 1e-9, start)

    at_start = imbalance(start, index) >= -_LEVEL
    at_stop = imbalance(stop, index) <= _LEVEL
    share = np.select([at_start & at_stop, at_start], [(start + stop) / 2, start], stop)
    inner = np.flatnonzero(~at_start & ~at_stop)
    if inner.size:
        bracket = start[inner], stop[inner]
        # Beyond the digits that a numerical density has, the search would only chase noise.
        tolerances = {"xatol": 1e-14, "xrtol": 1e-12, "fatol": distribution.error / 100}
        share[inner] = solvers.find_root(imbalance, bracket, args=(inner,), tolerances=tolerances).x
    lower, upper = ends(share, index)
    # Equal densities may have led across a gap.
    if not unimodal and len(misled := np.flatnonzero(rough.beats(upper - lower, distribution.error))):
        own = Bracket(*(x[misled] for x in rough))
        share[misled] = narrowed(lambda shares: ends(shares, misled), own, distribution.error)
        lower, upper = ends(share, index)
    return np.reshape(lower, shape), np.reshape(upper, shape)
