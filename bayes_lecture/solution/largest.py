"""The largest of some independent numbers, by integrating over their cdfs.

With H = ∏ Fᵢ, the cdf of the maximum, P(i is the largest) = ∫ H d log Fᵢ, and the expected loss from choosing i
is ∫ (Fᵢ − H) dx. No density is used, so one that is infinite at an edge does no harm.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from bayes_lecture import limits
from bayes_lecture.distributions import Distribution
from bayes_lecture.errors import NoExactSolution

MOST_CONTENDERS = 5_000
BEYOND_FLOATS = "These posteriors lie closer to the end of their range than floating point can rank."
_TAIL = 1e-13
# An interval is halved while the rise of H across it, times that of log H, is above this.
_LARGEST_STEP = 1e-5


class _Grid(NamedTuple):
    """Points `x`, and log F as (group, point) at those and halfway between them."""

    x: np.ndarray
    at_points: np.ndarray
    at_middles: np.ndarray


def rank_independent(marginal: Distribution) -> tuple[np.ndarray, np.ndarray]:
    """Each element's probability of being the largest, and its expected loss."""
    elements = marginal.elementwise().taken(np.arange(math.prod(marginal.shape)))
    means = np.ravel(elements.mean())
    highest = np.ravel(elements.isf(_TAIL))
    surely_exceeded = np.max(elements.ppf(_TAIL))
    contenders = np.flatnonzero(highest >= surely_exceeded)
    advice = "Rank a selection of them."
    limits.require_within("groups that could be the largest", len(contenders), MOST_CONTENDERS, advice)
    groups = elements.map_parameters(lambda x: x[contenders, None])
    favourite = int(np.argmax(groups.median()))

    # The maximum lies among the quantiles of the favourite, and of the group that reaches furthest.
    leaders = elements.map_parameters(lambda x: x[[contenders[favourite], highest.argmax()]])
    levels = special.expit(np.linspace(-30, 30, 481))
    quantiles = np.unique(leaders.ppf(levels[:, None]))
    grid = _refined(groups, quantiles[np.isfinite(quantiles)])

    probabilities = np.zeros(len(means))
    probabilities[contenders] = _probabilities(grid)
    if not np.isfinite(means).all():
        return probabilities, np.full(len(means), np.nan)
    # A loss is E max − E own, so two losses differ by as much as the means do.
    behind_favourite = means[contenders[favourite]] - means
    return probabilities, _loss(grid, favourite) + behind_favourite


def _refined(groups: Distribution, x: np.ndarray) -> _Grid:
    """A grid that starts from `x`, and has more points wherever H rises fast."""

    def log_cdfs(points: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(groups.cdf(points), 1e-300))

    logs = log_cdfs(x)
    while True:
        middles = (x[:-1] + x[1:]) / 2
        log_h = logs.sum(axis=0)
        is_coarse = np.diff(np.exp(log_h)) * np.minimum(np.diff(log_h), 1) > _LARGEST_STEP
        has_room = (x[:-1] < middles) & (middles < x[1:])
        added = middles[is_coarse & has_room]
        if not len(added):
            break
        x = np.concatenate([x, added])
        logs = np.concatenate([logs, log_cdfs(added)], axis=1)
        order = np.argsort(x)
        x, logs = x[order], logs[:, order]
    misses_a_tail = log_h[0] > -16 or log_h[-1] < -1e-7
    if is_coarse.any() or misses_a_tail:
        raise NoExactSolution(BEYOND_FLOATS)
    return _Grid(x, logs, log_cdfs(middles))


def _probabilities(grid: _Grid) -> np.ndarray:
    """Richardson's extrapolation, from whole steps and half steps."""
    left, right = grid.at_points[:, :-1], grid.at_points[:, 1:]
    by_wholes = _shares(left, right)
    by_halves = _shares(left, grid.at_middles) + _shares(grid.at_middles, right)
    return np.clip(by_halves + (by_halves - by_wholes) / 3, 0, 1)


def _shares(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Each step of H, divided among the groups in proportion to their steps in log F."""
    steps = np.maximum(right - left, 0)
    rise = np.exp(right.sum(axis=0)) - np.exp(left.sum(axis=0))
    return steps @ (rise / np.maximum(steps.sum(axis=0), 1e-300))


def _loss(grid: _Grid, group: int) -> float:
    """∫ (F − H) dx for one group, by Simpson's rule."""

    def integrand(logs: np.ndarray) -> np.ndarray:
        log_of_others = np.delete(logs, group, axis=0).sum(axis=0)
        return -np.exp(logs[group]) * np.expm1(log_of_others)

    ends, middles = integrand(grid.at_points), integrand(grid.at_middles)
    return np.diff(grid.x) @ (ends[:-1] + 4 * middles + ends[1:]) / 6
