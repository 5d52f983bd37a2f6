"""Finds a shortest interval by its width alone, which needs neither a single peak nor a smooth density.

An interval of a given probability is placed by its share: how much of the probability outside it lies below it.
Its width leaps where an end crosses a gap in the mass, and a comparison of the densities at its ends cannot see that.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .base import Bounds
from .special import Values

type Ends = Callable[[np.ndarray], Bounds]
"""The intervals at shares that have the axes (candidate, element)."""

_EIGHTHS = np.arange(1, 8)[:, None] / 8
_MOST_ROUNDS = 8
# A search for a better place stops when none could be shorter by more than this share of the width.
_SLACK = 0.02


class Bracket(NamedTuple):
    """For each element: the `best` share so far, its neighbours, and the `width` of its interval."""

    start: np.ndarray
    best: np.ndarray
    stop: np.ndarray
    width: np.ndarray

    def beats(self, width: Values, error: float) -> np.ndarray:
        """Whether it is shorter by more than the error of a quantile explains."""
        return self.width * (1 + 1e-4 + 2 * error) < width


def bracket_shortest(ends: Ends, prob: np.ndarray, cells: int) -> Bracket:
    """Tries evenly spaced shares, and then more wherever a clearly shorter interval could hide between two."""
    each = np.arange(len(prob))
    shares = np.tile(np.linspace(0, 1, cells + 1)[:, None], len(prob))
    lower, upper = map(np.asarray, ends(shares))
    # Even under a level density, the ends move by this much of the width across a cell.
    movement = (1 - prob) / cells / prob
    for _ in range(_MOST_ROUNDS):
        # Both ends rise with the share, so no interval in a cell is shorter than this.
        floors = upper[:-1] - lower[1:]
        if not np.any(floors.min(axis=0) < (upper - lower).min(axis=0) * (1 - _SLACK - 2 * movement)):
            break
        cell = floors.argmin(axis=0)
        more = _between(shares[cell, each], shares[cell + 1, each])
        joined = [np.vstack(pair) for pair in zip((shares, lower, upper), (more, *ends(more)), strict=True)]
        order = np.argsort(joined[0], axis=0)
        shares, lower, upper = (np.take_along_axis(x, order, axis=0) for x in joined)
    return _around_shortest(shares, upper - lower)


def narrowed(ends: Ends, bracket: Bracket, error: float) -> np.ndarray:
    """The share of the shortest interval in the bracket, as closely as quantiles with this error can tell."""
    while np.any(bracket.stop - bracket.start > max(error / 4, 1e-12)):
        start, best, stop, _ = bracket
        shares = np.vstack([start, _between(start, best), best, _between(best, stop), stop])
        lower, upper = ends(shares)
        bracket = _around_shortest(shares, np.asarray(upper - lower))
    return bracket.best


def _between(start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    return start + _EIGHTHS * (stop - start)


def _around_shortest(shares: np.ndarray, widths: np.ndarray) -> Bracket:
    best = shares[widths.argmin(axis=0), np.arange(shares.shape[1])]
    # A share may occur twice, so its neighbours are found by value.
    start = shares.max(axis=0, where=shares < best, initial=-np.inf)
    stop = shares.min(axis=0, where=shares > best, initial=np.inf)
    return Bracket(np.maximum(start, shares[0]), best, np.minimum(stop, shares[-1]), widths.min(axis=0))
