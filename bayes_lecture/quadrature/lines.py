"""Searches along straight lines. A batch of points costs little more than one, so many lines go at once."""

from collections.abc import Callable

import numpy as np

type Height = Callable[[np.ndarray], np.ndarray]
"""A log density at points in u."""

# A width is narrowed down among powers of two. The first look is at one in every 36, and at all the usual ones.
_NARROWEST, _WIDEST = -216, 216
_FIRST_EXPONENTS = np.union1d(np.arange(_NARROWEST + 36, _WIDEST, 36), np.arange(-8, 3))
# In widths: near a peak they double, and far from it they grow faster.
_STRIDES = 2.0 ** np.concatenate([np.arange(-3, 8), np.arange(8, 60, 3)])
_NEAR_STRIDES = 7
_BRACKET = np.array([-1, 0, 1])
_MOST_ROUNDS = 40
# A crest is found to within this much in log density, or this share of its distance below the highest one.
_ROUGHLY = 0.25
OF_DEFICIT = 0.05


def axis_directions(ndim: int) -> np.ndarray:
    """A unit step along each axis. It leaves a point in its group."""
    return np.eye(ndim, ndim + 1)


@np.errstate(invalid="ignore")
def widths(height: Height, points: np.ndarray, levels: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Within a factor of two, how far the log density stays within ½ of each point's level, on its wider side."""
    points, directions = np.broadcast_arrays(np.atleast_2d(points), np.atleast_2d(directions))
    level, sides = levels[:, None, None], np.array([[1], [-1]])
    # For each point and side, the first exponent at which the height has changed, and the last before it.
    changed_at, below = np.full((len(points), 2), _WIDEST), np.full((len(points), 2), _NARROWEST)
    exponents = np.tile(_FIRST_EXPONENTS, (len(points), 2, 1))
    while exponents.size:
        heights = along(height, points, directions, (sides * 2.0**exponents).reshape(len(points), -1))
        has_changed = ~(np.abs(heights.reshape(exponents.shape) - level) < 0.5)
        changed_at = np.where(has_changed, exponents, changed_at[..., None]).min(axis=-1)
        below = np.where(exponents < changed_at[..., None], exponents, below[..., None]).max(axis=-1)
        pieces = min((changed_at - below).max(), 6)
        exponents = below[..., None] + (changed_at - below)[..., None] * np.arange(1, pieces) // pieces
    # A side that never changes says nothing.
    widest = np.where(changed_at < _WIDEST, 2.0**changed_at, 0).max(axis=1)
    return np.where(widest > 0, widest, 1.0)


def along(height: Height, points: np.ndarray, directions: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The heights at each point + step × direction, as (point, step)."""
    lines = points[:, None] + steps[..., None] * directions[..., None, :]
    return height(lines.reshape(-1, points.shape[1])).reshape(lines.shape[:2])


def tops(heights: np.ndarray) -> np.ndarray:
    """Where the heights have a local maximum along their last axis. A plateau counts once, at its start."""
    padded = np.pad(heights, [(0, 0)] * (heights.ndim - 1) + [(1, 1)], constant_values=-np.inf)
    return (heights > padded[..., :-2]) & (heights >= padded[..., 2:])


def crests(
    height: Height, lines: np.ndarray, heights: np.ndarray, axis: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each line's `most` highest local maxima, as points (line, crest), and their heights, which are −∞ for none.

    `lines` has points as (line, point). Its points run along `axis` in order, and have these `heights`.
    """
    candidates = np.where(tops(heights), heights, -np.inf)
    best = np.argsort(-candidates, axis=1, kind="stable")[:, :most]
    points = np.take_along_axis(lines, best[..., None], axis=1)
    levels = np.take_along_axis(candidates, best, axis=1)
    line, crest = np.nonzero(levels > -np.inf)
    around = np.clip(best[line, crest, None] + _BRACKET, 0, heights.shape[1] - 1)
    origins, direction = points[line, crest], np.eye(lines.shape[2])[axis]
    origins[:, axis] = 0

    def tolerance(level: np.ndarray) -> np.ndarray:
        return _ROUGHLY + OF_DEFICIT * (level.max(initial=-np.inf) - level)

    brackets = lines[line[:, None], around, axis], heights[line[:, None], around]
    points[line, crest, axis], levels[line, crest] = zoom(height, origins, direction, *brackets, tolerance)
    return points, levels


@np.errstate(invalid="ignore")
def zoom(
    height: Height,
    origins: np.ndarray,
    directions: np.ndarray,
    steps: np.ndarray,
    heights: np.ndarray,
    tolerance: Callable[[np.ndarray], np.ndarray | float],
) -> tuple[np.ndarray, np.ndarray]:
    """The step to the maximum in each bracket, and its height.

    A bracket is three `steps` from an origin, whose middle one is the highest. It shrinks until a round gains less
    than the `tolerance` at that level, and a neighbour is that close to the top.
    """
    steps, heights, directions = steps.copy(), heights.copy(), np.broadcast_to(directions, origins.shape)
    active = np.arange(len(steps))
    for _ in range(_MOST_ROUNDS):
        if not len(active):
            break
        count = int(np.clip(16 // len(active), 2, 16))
        finer = np.hstack([np.linspace(steps[active, end], steps[active, end + 1], count + 2).T for end in (0, 1)])
        finer = np.delete(finer, count + 1, axis=1)
        is_new = np.arange(finer.shape[1]) % (count + 1) > 0
        levels = np.empty(finer.shape)
        levels[:, ~is_new] = heights[active]
        levels[:, is_new] = along(height, origins[active], directions[active], finer[:, is_new])
        around = 1 + levels[:, 1:-1].argmax(axis=1)[:, None] + _BRACKET
        before = heights[:, 1].copy()
        steps[active], heights[active] = (np.take_along_axis(x, around, axis=1) for x in (finer, levels))
        # One side is enough, since the other may be a jump.
        gain, drop = heights[:, 1] - before, heights[:, 1] - _nearer_side(steps, heights)
        uneven = np.maximum(gain, drop) > tolerance(heights[:, 1])
        has_room = steps[:, 2] - steps[:, 0] > 4 * np.spacing(np.abs(steps[:, 1]))
        active = active[(uneven & has_room)[active]]
    return steps[:, 1], heights[:, 1]


def _nearer_side(steps: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """The higher end of each bracket. An end that is the middle itself says nothing."""
    return np.where(steps[:, ::2] != steps[:, 1:2], heights[:, ::2], -np.inf).max(axis=1)


@np.errstate(invalid="ignore")
def nearest_maxima(
    height: Height, points: np.ndarray, units: np.ndarray, tolerance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first maximum uphill of each point along its unit, and its height."""
    steps = np.concatenate([-_STRIDES[::-1], [0], _STRIDES])
    heights, middle = np.full((len(points), len(steps)), -np.inf), len(_STRIDES)
    # The far strides are tried only if some line still rises at the last of the near ones.
    is_near = np.abs(steps) <= _STRIDES[_NEAR_STRIDES - 1]
    for chosen in (is_near, ~is_near):
        heights[:, chosen] = along(height, points, units, steps[chosen])
        way = np.where(heights[:, middle + 1] > heights[:, middle - 1], 1, -1)
        ahead = np.where(way[:, None] > 0, heights[:, middle:-1], heights[:, middle:0:-1])
        rises = np.logical_and.accumulate(np.diff(ahead) > 0, axis=1).sum(axis=1)
        if np.all(rises < _NEAR_STRIDES):
            break
    around = (middle + way * rises)[:, None] + _BRACKET
    step, top = zoom(height, points, units, steps[around], np.take_along_axis(heights, around, 1), lambda _: tolerance)
    return points + step[:, None] * units, top
