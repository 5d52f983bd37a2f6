"""Where a function of two scalars may pass a level on so small an island that it could lie between two lines.

An island with one smooth border has a summit or a pit in it, and an island with several has corners.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from bayes_lecture.model.graph.thresholds import COMPARISONS

from .quantiles import Unresolved
from .terms import Term, combined

_MOST_BORDERS = 8
_MOST_PITS = 12
_ZOOMS = 6
# Panels narrow towards each place, so that they resolve an island of any size that matters.
_AROUND = np.array([-1e-2, -3e-4, 0, 3e-4, 1e-2])
# A dip that is shallower than this share of the surface's height along a line is rounding.
# One that is as many times deeper than the height is a pole.
_LEAST_DEPTH = 1e-7


def surfaces(term: Term) -> Iterator[Term]:
    """Functions of both scalars that have a summit or a pit at each island of the term."""
    steps = (x for x in term.walk() if x.scalars and x.name in (*COMPARISONS, "maximum", "minimum"))
    borders = [combined(np.subtract, *pair) for x in steps for pair in combinations(x.inputs, 2)]
    rounded = [x.inputs[0] for x in term.walk() if x.is_discrete and len(x.inputs) == 1]
    smooth = [x for x in (term, *borders, *rounded) if len(x.scalars) > 1 and not x.is_discrete]
    yield from smooth
    # A border in one scalar runs along the lines or across them all, and where it does is known.
    slanted = [x for x in borders if len(x.scalars) > 1]
    if slanted and len(borders) > _MOST_BORDERS:
        raise Unresolved("it has too many borders")
    for pair in combinations(borders, 2):
        if any(x in slanted for x in pair):
            yield combined(np.maximum, *(Term("abs", (x,), np.abs) for x in pair))


def edges_at_islands(on_lines: Callable[[np.ndarray], np.ndarray], grid: np.ndarray) -> np.ndarray:
    """Scores across the lines. `on_lines` gives a surface as (line, knot), for lines at any such scores."""
    heights = on_lines(grid)
    pits, summits = _pits(on_lines, grid, heights), _pits(lambda z: -on_lines(z), grid, -heights)
    return np.add.outer(np.append(pits, summits), _AROUND).ravel()


def _pits(on_lines: Callable[[np.ndarray], np.ndarray], grid: np.ndarray, heights: np.ndarray) -> np.ndarray:
    lowest = np.fmin.reduce(heights, axis=1)
    before, own, after = lowest[:-2], lowest[1:-1], lowest[2:]
    height = np.median(np.abs(heights[1:-1]), axis=1)
    depth = (np.maximum(before, after) - own) / height
    is_pit = (own < before) & (own <= after) & (depth > _LEAST_DEPTH) & (depth < 1 / _LEAST_DEPTH)
    if is_pit.sum() > _MOST_PITS:
        raise Unresolved("it has too many summits or pits")
    low, high = grid[:-2][is_pit], grid[2:][is_pit]
    for _ in range(_ZOOMS if is_pit.any() else 0):
        z = np.linspace(low, high, 9, axis=1)
        best = np.fmin.reduce(on_lines(z.ravel()), axis=1).reshape(z.shape).argmin(axis=1)
        low, high = (z[np.arange(len(z)), np.clip(best + side, 0, 8)] for side in (-1, 1))
    return (low + high) / 2
